-- Numbers with 32 bits on each side of the point. A far origin is multiplied by a frequency in these, since a
-- float would lose the fraction, and they give the same bits on the host and on every device. The whole part
-- wraps, which no hash can tell.
local lang = require "computeshader.lang"

local fixed = {}

local imul, int, mul_high, uint = lang.imul, lang.int, lang.mul_high, lang.uint

---@class cs.Fixed
---@field whole integer
---@field fraction integer in units of 2^-32

---@param x number not negative; the host rounds it to the 32 bits that a kernel has
---@return cs.Fixed
function fixed.new(x)
  local rounded = lang.bits_float(lang.float_bits(lang.float(x)))
  return { whole = uint(rounded), fraction = uint((rounded - math.floor(rounded)) * 4294967296.0) }
end

local function add(a, b)
  local sum = uint(a + b)
  return sum, sum < uint(a) and 1 or 0
end

---@param a cs.Fixed
---@param b cs.Fixed
---@return cs.Fixed
function fixed.multiply(a, b)
  local middle, carry = add(imul(a.whole, b.fraction), imul(a.fraction, b.whole))
  local fraction, second_carry = add(middle, mul_high(a.fraction, b.fraction))
  local whole = imul(a.whole, b.whole) + mul_high(a.whole, b.fraction) + mul_high(a.fraction, b.whole)
  return { whole = uint(whole + carry + second_carry), fraction = fraction }
end

---@param a cs.Fixed
---@param count integer
---@return integer whole, number fraction of their product
function fixed.times(a, count)
  local word = uint(count)
  local borrow = count < 0 and a.fraction or uint(0)
  local whole = imul(word, a.whole) + mul_high(word, a.fraction) - borrow
  return int(whole), uint(imul(word, a.fraction)) * 2 ^ -32
end

return fixed
