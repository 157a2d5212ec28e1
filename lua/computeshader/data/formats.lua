-- Image formats, and which of them a device really has.
local core = require "computeshader.core"
local errors = require "computeshader.base.errors"
local layouts = require "computeshader.data.layouts"
local objects = require "computeshader.base.objects"
local types = require "computeshader.data.types"

local formats = {}

---@alias cs.FormatName "r8"|"rg8"|"rgba8"|"r16"|"rgba16"|"r16f"|"rgba16f"|"r32f"|"rg32f"|"rgba32f"|"r8ui"|"rgba8ui"|"r32i"|"r32ui"|"rgba32i"|"rgba32ui"

---@class cs.Format
---@field name cs.FormatName
---@field scalar string
---@field channels integer
---@field class "float"|"int"|"uint" what kernels see
---@field cells cs.Cells

local NAMES =
  "r8 rg8 rgba8 r16 rgba16 r16f rgba16f r32f rg32f rgba32f r8ui rgba8ui r32i r32ui rgba32i rgba32ui"
---@type table<string, cs.Type>
local SCALARS = {
  ["8"] = types.new({ kind = "scalar", name = "unorm8", size = 1 }),
  ["16"] = types.new({ kind = "scalar", name = "unorm16", size = 2 }),
  ["16f"] = types.parse("half"),
  ["32f"] = types.parse("float"),
  ["8ui"] = types.parse("uint8"),
  ["32i"] = types.parse("int"),
  ["32ui"] = types.parse("uint"),
}

---@type table<string, cs.Format>
formats.by_name = {}
for name in NAMES:gmatch("%S+") do
  local letters, suffix = name:match("^(%a+)(.*)$")
  local scalar, channels = SCALARS[suffix], #letters
  local pixel = channels == 1 and scalar
    or types.new({ kind = "vector", name = name .. " pixel", element = scalar, count = channels })
  local layout = layouts.of(pixel, "tight")
  formats.by_name[name] = {
    name = name,
    scalar = scalar.name,
    channels = channels,
    class = suffix:find("ui") and "uint" or suffix:find("i") and "int" or "float",
    cells = { layout = layout, stride = layout.size },
  }
end

---PoCL lists half-float formats whose writes it loses, so those are tried once.
---@param gpu cs.Device
---@param format cs.Format
---@return boolean
local function keeps_writes(gpu, format)
  local probe = gpu.dialect.half_image_probe
  if not probe or format.scalar ~= "half" then
    return true
  end
  local key = "keeps " .. format.name
  if gpu.cache[key] == nil then
    local image = require("computeshader.memory.image").allocate(gpu, format, { 1, 1 }, nil, "write")
    local program, own_queue = gpu:program(probe), gpu:queue()
    program:run(1, { image }, { queue = own_queue })
    gpu.cache[key] = image:get(0, 0, { queue = own_queue }) == 0.5
    for _, object in ipairs({ image, program, own_queue }) do
      object:release()
    end
  end
  return gpu.cache[key]
end

---@param gpu cs.Device
---@param format cs.Format
---@param dimensions integer
---@return boolean
function formats.works(gpu, format, dimensions)
  local listed = errors.check(core.image_supported(gpu, format.scalar, format.channels, dimensions))
  return listed and keeps_writes(gpu, format)
end

---The image formats that work on this device.
---@param gpu cs.Device
---@return cs.FormatName[]
function formats.list(gpu)
  objects.fields(gpu, "Device")
  local list = {}
  for name in NAMES:gmatch("%S+") do
    list[#list + 1] = formats.works(gpu, formats.by_name[name], 2) and name or nil
  end
  return list
end

return formats
