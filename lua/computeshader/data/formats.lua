-- The formats of pixels.
local layouts = require "computeshader.data.layouts"
local types = require "computeshader.data.types"

local formats = {}

---@alias cs.FormatName "r8"|"rg8"|"rgba8"|"r16"|"rgba16"|"r16f"|"rg16f"|"rgba16f"|"r32f"|"rg32f"|"rgba32f"|"r8ui"|"rgba8ui"|"r32i"|"r32ui"|"rgba32i"|"rgba32ui"|"r8i"|"rgba8i"|"r16i"|"rgba16i"|"r16ui"|"rgba16ui"|"r8_snorm"|"rgba8_snorm"|"r16_snorm"|"rgba16_snorm"

---@class cs.Format
---@field name cs.FormatName
---@field scalar string
---@field channels integer
---@field class "float"|"int"|"uint" what kernels see
---@field cells cs.Cells

local NAMES = "r8 rg8 rgba8 r16 rgba16 r16f rg16f rgba16f r32f rg32f rgba32f r8ui rgba8ui r32i r32ui rgba32i rgba32ui "
  .. "r8i rgba8i r16i rgba16i r16ui rgba16ui r8_snorm rgba8_snorm r16_snorm rgba16_snorm"
---@type table<string, cs.Type>
local SCALARS = {
  ["8"] = types.new({ kind = "scalar", name = "unorm8", size = 1 }),
  ["16"] = types.new({ kind = "scalar", name = "unorm16", size = 2 }),
  ["8_snorm"] = types.new({ kind = "scalar", name = "snorm8", size = 1 }),
  ["16_snorm"] = types.new({ kind = "scalar", name = "snorm16", size = 2 }),
  ["16f"] = types.parse("half"),
  ["32f"] = types.parse("float"),
  ["8ui"] = types.parse("uint8"),
  ["8i"] = types.parse("int8"),
  ["16i"] = types.parse("int16"),
  ["16ui"] = types.parse("uint16"),
  ["32i"] = types.parse("int"),
  ["32ui"] = types.parse("uint"),
}

---@type table<string, cs.Format>
formats.by_name = {}
---@type cs.FormatName[]
formats.names = {}
for name in NAMES:gmatch("%S+") do
  local letters, suffix = name:match("^(%a+)(.*)$")
  local scalar, channels = SCALARS[suffix], #letters
  local pixel = channels == 1 and scalar
    or types.new({ kind = "vector", name = name .. " pixel", element = scalar, count = channels })
  local layout = layouts.of(pixel, "tight")
  table.insert(formats.names, name)
  formats.by_name[name] = {
    name = name,
    scalar = scalar.name,
    channels = channels,
    class = suffix:find("ui") and "uint" or suffix:find("i") and "int" or "float",
    cells = { layout = layout, stride = layout.size, format = name },
  }
end

return formats
