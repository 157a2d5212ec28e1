-- Names in generated code: the user's own, changed only where a language or a neighbour has them.
local set_of = require "computeshader.base.word_set"

---@class cs.Names
---@field taken table<string, true>
---@field order string[]
---@field legal table<string, string>
---@field counts table<string, integer>
local Names = {}
Names.__index = Names

local LONGEST = 48

-- The keywords of both languages and of their dialects, their macros, and the functions that we call.
local RESERVED = set_of [[
  abs acos active all any asin asm at atan atan2 attribute auto barrier bool break buffer case cast ceil centroid
  char clamp class clz coherent column_major common compile complex const constant continue cos cosh cross decl
  default defined degrees determinant discard distance do dot double else emit enum equal exp exp2 explicit extern
  external fabs false filter fixed flat float floor fma fmax fmin fmod for fract friend generic get global goto half
  highp if imaginary in inline inout input int interface invariant inverse inversesqrt isinf isnan kernel layout
  length linux local log log2 long lowp main matrix max mediump min mix mod modf mul_hi namespace new noinline
  noise1 noise2 noise3 noise4 noperspective normalize not operator out output packed partition pass patch pipe
  popcount pow precise precision printf private protected public quad radians read_only read_write readonly reflect
  refract register resource restrict return round row_major sample select shared short sign signed sin sinh sizeof
  smooth smoothstep snorm sqrt static step string struct subroutine superp switch tan tanh technique template this
  transpose true trunc typedef typeof uchar uint ulong uniform union unix unorm unsigned ushort using varying
  vec_step vector
  void volatile while write_only writeonly bitCount findLSB findMSB floatBitsToUint uintBitsToFloat umulExtended
  texelFetch mem_fence kernel_exec atomic_uint devicecoherent workgroupcoherent subgroupcoherent queuefamilycoherent
  nonprivate nonuniformEXT pervertexNV perprimitiveNV perviewNV taskNV demote
]]

local RESERVED_PATTERNS = {
  "^%u[%u%d_]", -- macros
  "^u?char%d",
  "^u?short%d",
  "^u?int%d",
  "^u?long%d",
  "^float%d",
  "^double%d",
  "^half%d",
  "^bool%d",
  "^fixed%d",
  "^quad%d",
  "^%l?%d*vec%d",
  "^%l?%d*mat%d",
  "_t$",
  "^[iu]?%d*image%w*[%u%d]",
  "^[iu]?sampler",
  "^[iu]?texture",
  "^[iu]?subpass",
  "^atomic[%u_]",
  "^as_",
  "^convert_",
  "^get_",
  "^v?load_?half",
  "^vstore",
  "^read_image",
  "^write_image",
  "^subgroup%u",
  "[mM]emoryBarrier",
  "^cl[k_]",
  "^cles_",
  "^memory_",
  "^pocl_",
}

---@param wanted string
---@return string
local function legal(wanted)
  local name = wanted:gsub("[^A-Za-z0-9_]", ""):sub(1, LONGEST):gsub("_+", "_"):gsub("^_", ""):gsub("_$", "")
  if name == "" then
    return "unnamed"
  elseif name:find("^%d") or name:find("^[gG][lL]_") or name:find("^cs_") or name:find("^lua_") then
    return "my_" .. name
  end
  for _, pattern in ipairs(RESERVED[name] and { "" } or RESERVED_PATTERNS) do
    if name:find(pattern) then
      return name .. "_"
    end
  end
  return name
end

---@return cs.Names
function Names.new()
  return setmetatable({ taken = {}, order = {}, counts = {}, legal = {} }, Names)
end

---@param wanted string
---@param prefix? string that users' names never have
---@return string name that nothing in scope has
function Names:take(wanted, prefix)
  self.legal[wanted] = self.legal[wanted] or legal(wanted)
  local base = prefix and prefix .. self.legal[wanted]:gsub("_$", "") or self.legal[wanted]
  local name = base
  while self.taken[name] do
    self.counts[base] = (self.counts[base] or 1) + 1
    local stem, ending = base:match("^(.-)(_?)$")
    name = stem .. "_" .. self.counts[base] .. ending
  end
  self.taken[name], self.order[#self.order + 1] = true, name
  return name
end

---@param fields { name: string }[] of one struct
---@return table<string, string> names by the user's
function Names.of_fields(fields)
  local scope, names = Names.new(), {}
  for _, field in ipairs(fields) do
    names[field.name] = scope:take(field.name)
  end
  return names
end

---@return integer mark for `release`
function Names:mark()
  return #self.order
end

---Ends the scope of the names taken since the mark.
---@param mark integer
function Names:release(mark)
  for i = #self.order, mark + 1, -1 do
    self.taken[self.order[i]], self.order[i] = nil, nil
  end
end

return Names
