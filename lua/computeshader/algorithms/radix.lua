-- What the radix sorts share. They go from the lowest byte up. Each pass counts the digits in every span of keys,
-- adds up the counts to find where each span's keys of each digit go, and moves them there.
local elements = require "computeshader.toolbox.elements"
local lang = require "computeshader.lang"

local radix = { BITS = 8, DIGITS = 256 }

---@param key cs.TypeSpec
---@return fun(bits: integer, shift: integer, mask: integer): integer
function radix.digit_reader(key)
  local rank = elements[key].rank
  return function(bits, shift, mask)
    return lang.int(lang.band(lang.rshift(rank(bits), lang.band(shift, 31)), mask))
  end
end

---@param bits integer how many the sort compares
---@param shift integer
---@return integer mask of the digit that starts at bit `shift`
function radix.mask(bits, shift)
  return bits - shift >= radix.BITS and radix.DIGITS - 1 or lang.lshift(1, bits - shift) - 1
end

return radix
