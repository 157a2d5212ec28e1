-- 32-bit arithmetic on the host, the same under both interpreters. Words are whole numbers, 0 to 2^32 - 1.
-- Brackets keep calls from being tail calls, of which LuaJIT compiles only a few in a trace.
local words = {}

local SPAN, SIGN = 4294967296, 2147483648
local floor = math.floor

---@param n number a whole number
---@return integer word
function words.unsigned(n)
  return (floor(n % SPAN))
end
local unsigned = words.unsigned

---@param n number a whole number
---@return integer n its low 32 bits, with a sign
function words.signed(n)
  n = unsigned(n)
  return n >= SIGN and n - SPAN or n
end

---@return fun(a: integer, b: integer): integer
local function bitwise(name, symbol)
  local native = load("local a, b = ... return a " .. symbol .. " b") or require("bit")[name]
  return function(a, b)
    return (unsigned(native(unsigned(a), unsigned(b))))
  end
end

words.band, words.bor, words.bxor = bitwise("band", "&"), bitwise("bor", "|"), bitwise("bxor", "~")

---@param a integer
---@param b integer
---@return integer low, integer high the two words of the unsigned product
function words.multiply(a, b)
  a, b = unsigned(a), unsigned(b)
  local upper, lower = floor(a / 65536) * b, a % 65536 * b
  return unsigned(upper % 65536 * 65536 + lower), floor((upper + floor(lower / 65536)) / 65536)
end

local bit = not load("return 1 ~ 2") and require("bit")

---One step of `hash`, from a word and a whole number to a word. Noise on the host spends its time here, so it is
---written for each interpreter's own integers.
---@type fun(h: integer, n: number): integer
words.mix = bit
    and function(h, n)
      -- A double holds a word's product with half a word.
      h = bit.tobit(bit.bxor(h, floor(n % SPAN)) + 0x9E3779B9)
      h = bit.bxor(h, bit.rshift(h, 16))
      h = bit.tobit(bit.lshift(h * 0x7FEB, 16) + h * 0x352D)
      h = bit.bxor(h, bit.rshift(h, 15))
      h = bit.tobit(bit.lshift(h * 0x846C, 16) + h * 0xA68B)
      return bit.bxor(h, bit.rshift(h, 16), SIGN) + SIGN
    end
  or assert(load(
    [[
    local floor, math_type = math.floor, math.type
    return function(h, n)
      h = (h ~ (math_type(n) == "integer" and n or floor(n % 0x100000000))) + 0x9E3779B9 & 0xFFFFFFFF
      h = (h ~ h >> 16) * 0x7FEB352D & 0xFFFFFFFF
      h = (h ~ h >> 15) * 0x846CA68B & 0xFFFFFFFF
      return h ~ h >> 16
    end
  ]],
    "=hash"
  ))()

---@param word integer
---@param count integer to the left; negative for the right
---@return integer
function words.shift(word, count)
  if count <= -32 or count >= 32 then
    return 0
  end
  return count >= 0 and words.multiply(word, 2 ^ count) or floor(unsigned(word) * 2 ^ count)
end

---@param x number
---@return integer word the bits of the nearest 32-bit float
function words.float_bits(x)
  if x ~= x then
    return 0x7FC00000
  end
  local sign = (x < 0 or 1 / x < 0) and SIGN or 0
  x = math.abs(x + 0.0)
  if x >= 2 ^ 128 then
    return sign + 0x7F800000
  end
  local exponent = x < 2 ^ -126 and -126 or floor(math.log(x) / math.log(2) + 0.5)
  exponent = math.max(x < 2 ^ exponent and exponent - 1 or exponent, -126)
  local scaled = x * 2 ^ (23 - exponent)
  local mantissa = floor(scaled + 0.5)
  if mantissa - scaled == 0.5 and mantissa % 2 == 1 then
    mantissa = mantissa - 1
  end
  return sign + (exponent + 126) * 0x800000 + mantissa
end

---@param word integer
---@return number
function words.bits_float(word)
  word = unsigned(word)
  local sign, exponent, mantissa = word >= SIGN and -1 or 1, floor(word / 0x800000) % 256, word % 0x800000
  if exponent == 255 then
    return mantissa == 0 and sign * math.huge or 0 / 0
  end
  return sign * (exponent == 0 and mantissa * 2 ^ -149 or (mantissa + 0x800000) * 2 ^ (exponent - 150))
end

---@param x number
---@return number nearest 32-bit float
function words.round(x)
  return words.bits_float(words.float_bits(x))
end

---@param high integer
---@param low integer
---@return string text of the signed 64-bit integer with these words, which LuaJIT's numbers cannot hold
function words.long_text(high, low)
  if high >= SIGN and (high > SIGN or low > 0) then
    return "-" .. words.long_text(unsigned(-high - (low > 0 and 1 or 0)), unsigned(-low))
  end
  local rest = high % 1e6 * SPAN + low
  local upper = floor(high / 1e6) * SPAN + floor(rest / 1e6)
  local digits = upper > 0 and ("%.0f%06.0f"):format(upper, rest % 1e6) or ("%.0f"):format(rest)
  return (high == SIGN and "-" or "") .. digits
end

---Lua 5.4's `a % b` of floats, kept short of `b` even once it is rounded to 32 bits.
---@param a number
---@param b number
---@return number
function words.float_modulo(a, b)
  local rest = math.fmod(a + 0.0, b + 0.0)
  rest = rest ~= 0 and (rest < 0) ~= (b < 0) and rest + b or rest
  local is_near = rest / b > 0.9999999 and words.round(rest) == words.round(b)
  return is_near and words.bits_float(words.float_bits(b) - 1) or rest
end

---@param x number a 32-bit float
---@return string text the fewest digits that give it back, in any locale
function words.float_text(x)
  if x ~= x or math.abs(x) == math.huge then
    return x ~= x and "nan" or x > 0 and "inf" or "-inf"
  end
  local text
  for digits = 6, 9 do
    text = ("%." .. digits .. "g"):format(x):gsub("[^%de+-]+", ".")
    if words.round(tonumber(text) or 0) == x then
      break
    end
  end
  return text:find("[.e]") and text or text .. ".0"
end

return words
