-- What kernels need to know about each type of element.
local lang = require "computeshader.lang"

local uint, band, bxor, arshift, bor = lang.uint, lang.band, lang.bxor, lang.arshift, lang.bor
local SIGN, MAGNITUDE, INFINITY, ALL = 0x80000000, 0x7FFFFFFF, 0x7F800000, 0xFFFFFFFF

local function rank_of_int(bits)
  return bxor(bits, SIGN)
end

---Both zeros get the same rank, and so do all NaNs.
local function rank_of_float(bits)
  local magnitude = band(bits, MAGNITUDE)
  local rank = bxor(bits, bor(arshift(bits, 31), SIGN))
  return magnitude > INFINITY and ALL or magnitude == 0 and SIGN or rank
end

local function int_of_rank(rank)
  return rank - SIGN
end

local function float_of_rank(rank, is_negative)
  local is_positive = rank > SIGN or rank == SIGN and not is_negative
  return lang.bits_float(is_positive and rank - SIGN or math.max(ALL - rank, SIGN))
end

---@class cs.Element
---@field to_bits function
---@field from_bits function
---@field vector string the type of four of them
---@field four function makes such a vector
---@field rank function from its bits to a uint that sorts as it should
---@field from_rank fun(rank: integer, is_negative: boolean): number on the host; the sign tells the zeros apart
---@field last integer the bits of the value that sorts last

---@type table<cs.TypeSpec, cs.Element>
return {
  uint = {
    to_bits = uint,
    from_bits = uint,
    vector = "uvec4",
    four = lang.uvec4,
    rank = uint,
    from_rank = math.floor,
    last = ALL,
  },
  int = {
    to_bits = uint,
    from_bits = lang.int,
    vector = "ivec4",
    four = lang.ivec4,
    rank = rank_of_int,
    from_rank = int_of_rank,
    last = MAGNITUDE,
  },
  float = {
    to_bits = lang.float_bits,
    from_bits = lang.bits_float,
    vector = "vec4",
    four = lang.vec4,
    rank = rank_of_float,
    from_rank = float_of_rank,
    last = ALL,
  },
}
