-- The uniforms and blocks of OpenGL's SPIR-V, as the slots and declarations that GLSL would give.
local add_loop_check = require "computeshader.sources.spirv.loop_check"
local errors = require "computeshader.base.errors"
local glsl_block = require "computeshader.sources.glsl_block"
local hidden = require "computeshader.data.hidden"
local layouts = require "computeshader.data.layouts"
local types = require "computeshader.data.types"

local glsl = {}

local COMPUTE_MODEL = 5
local UNIFORM_CONSTANT, UNIFORM, PUSH_CONSTANT, ATOMIC_COUNTER, STORAGE_BUFFER = 0, 2, 9, 10, 12
local DIMENSIONS = { 2, 3 }
-- Past any driver's. Mesa sizes its tables by the module's numbers before it checks them.
local MOST_LOCATIONS, MOST_BINDINGS = 65536, 256
local FORMATS = {}
for name in
  ([[rgba32f rgba16f r32f rgba8 rgba8_snorm rg32f rg16f r11f_g11f_b10f r16f rgba16 rgb10_a2 rg16 rg8 r16 r8
  rgba16_snorm rg16_snorm rg8_snorm r16_snorm r8_snorm rgba32i rgba16i rgba8i r32i rg32i rg16i rg8i r16i r8i
  rgba32ui rgba16ui rgba8ui r32ui rgb10_a2ui rg32ui rg16ui rg8ui r16ui r8ui]]):gmatch("%S+")
do
  FORMATS[#FORMATS + 1] = name
end

---@class cs.SpirvReflection: cs.Interface
---@field module cs.SpirvModule
---@field names table<string, true> that are taken
---@field places table<string, string> who has each binding and location
---@field structs table<cs.SpirvItem, cs.Type>

---@param self cs.SpirvReflection
---@param format string
---@param ... any
local function refuse(self, format, ...)
  errors.raise("unsupported", "%s: %s", self.module.name, format:format(...))
end

---A type, with the offsets and strides that it has in a block.
---@param self cs.SpirvReflection
---@param item cs.SpirvItem
---@param member table the decorations of the member that it is part of
---@param depth integer
---@return cs.Type
local function data_type(self, item, member, depth)
  local module = self.module
  local result = self.structs[item] or module:plain_type(item)
  if depth >= types.MAX_DEPTH then
    refuse(self, "types nest at most %d deep", types.MAX_DEPTH)
  elseif result and result.kind == "matrix" and member.matrix_stride then
    local line = member.row_major and result.count or result.element.count
    if member.matrix_stride < line * result.element.element.size then
      module:fail(
        "a matrix's stride of %d bytes is less than its columns' or rows' size",
        member.matrix_stride
      )
    end
    return glsl_block.leaf({
      type = result.name,
      matrix_stride = member.matrix_stride,
      row_major = member.row_major,
    })
  elseif item.op == "runtime_array" or item.op == "array" and module:length(item) then
    local element = data_type(self, module:item(item[1], item), member, depth + 1)
    local stride, length = module:about(item.id).array_stride, module:length(item)
    if stride and stride < math.max(layouts.of(element, "std430").size, 1) then
      module:fail("an array's stride of %d bytes is less than its elements' size", stride)
    end
    return stride and glsl_block.array(element, length or 0, stride) or types.array(element, length)
  elseif item.op == "struct" and item[1] and not result then
    local fields, taken = {}, {}
    for i, id in ipairs(item) do
      local about = module:about(item.id, i - 1)
      local inner = data_type(self, module:item(id, item), about, depth + 1)
      fields[i] =
        { name = module.unique(about.name, "field" .. i, taken), type = inner, offset = about.offset }
    end
    local name = module.unique(module:about(item.id).name, "struct", {})
    result = types.new({ kind = "struct", name = name, fields = fields, size = fields[1].offset and 0 })
    self.structs[item] = result
  end
  if not result then
    refuse(self, "a uniform or a block has a type that cannot be passed from Lua (%s)", item.op)
  end
  return result --[[@as cs.Type]]
end

---@param self cs.SpirvReflection
---@param slot table
local function add_slot(self, slot)
  local word, most = "binding", MOST_BINDINGS
  if slot.kind == "value" then
    word, most = "location", MOST_LOCATIONS
  end
  if type(slot.position) ~= "number" or slot.position + (slot.count or 1) > most then
    refuse(self, "%s needs a %s below %d", slot.name, word, most)
  end
  -- Counters share a buffer. For the rest, one argument would hide the other.
  for i = 0, slot.kind == "counter" and -1 or (slot.count or 1) - 1 do
    local place = slot.kind .. slot.position + i
    if self.places[place] then
      refuse(
        self,
        "%s and %s share %s %d; give each its own",
        self.places[place],
        slot.name,
        word,
        slot.position + i
      )
    end
    self.places[place] = slot.name
  end
  table.insert(self.slots, slot)
end

---A plain uniform has a location for each scalar, vector and matrix in it, and a slot for each array of them.
---@param self cs.SpirvReflection
---@param path string
---@param value_type cs.Type
---@param location? integer
---@return integer? next_location
local function add_values(self, path, value_type, location)
  if value_type.depth > 1 or value_type.fields then
    for i = 1, value_type.count or #(value_type.fields or {}) do
      local field = value_type.fields and value_type.fields[i]
      local step = field and "." .. field.name or ("[%d]"):format(i - 1)
      local inner = field and field.type or value_type.element --[[@as cs.Type]]
      location = add_values(self, path .. step, inner, location)
    end
    return location
  end
  local is_array = value_type.kind == "array"
  local count = is_array and value_type.count or 1
  add_slot(self, {
    kind = "value",
    name = is_array and path .. "[0]" or path,
    type = (is_array and value_type.element or value_type).name,
    position = location,
    count = count,
    least_size = layouts.of(value_type, "tight").size,
    has_default = true,
  })
  return location + count
end

---@param self cs.SpirvReflection
---@param block cs.SpirvItem
---@param storage integer
---@param declared cs.Declaration
---@return table slot
local function block_slot(self, block, storage, declared)
  local module, struct = self.module, data_type(self, block, {}, 0)
  local is_storage = storage == STORAGE_BUFFER or module:about(block.id).buffer_block ~= nil
  declared.members = {}
  for i, field in ipairs(struct.fields or {}) do
    local about = module:about(block.id, i - 1)
    declared.members[i] = {
      name = field.name,
      lengths = {},
      qualifiers = { readonly = about.readonly, writeonly = about.writeonly },
    }
  end
  if is_storage then
    return { kind = "buffer", type = "block", data_type = struct, writes = true }
  end
  local size = layouts.of(struct, "std430").size
  size = size + -size % 16
  local padded = types.new({ kind = "struct", name = struct.name, fields = struct.fields, size = size })
  return { kind = "block", type = "block", data_type = padded, least_size = size }
end

---@param self cs.SpirvReflection
---@param item cs.SpirvItem
---@param declared cs.Declaration
---@return table slot
local function picture_slot(self, item, declared)
  local is_texture = item.op == "sampled_image"
  local image = is_texture and self.module:item(item[1]) or item
  local scalar, dimensions = self.module:plain_type(self.module:item(image[1])), DIMENSIONS[image[2]]
  if
    not (
      scalar
      and dimensions
      and image[3] ~= 1
      and image[4] == 0
      and image[5] == 0
      and (is_texture or image[6] == 2)
    )
  then
    refuse(self, "%s is not a plain 2D or 3D image or sampler", declared.name)
  end
  declared.qualifiers[FORMATS[image[7]] or "uniform"] = true
  local prefix = scalar and scalar.name:match("^[iu]") or ""
  return {
    kind = is_texture and "texture" or "image",
    type = ("%s%s%dD"):format(prefix, is_texture and "sampler" or "image", dimensions),
    dimensions = dimensions,
    writes = not is_texture,
  }
end

---@param self cs.SpirvReflection
---@param variable cs.SpirvItem
local function add_variable(self, variable)
  local module, storage = self.module, variable[1]
  local about, item = module:about(variable.id), module:item(module:item(variable.type_id)[2])
  local length = item.op == "array" and module:length(item)
  local element = length and module:item(item[1]) or item
  local qualifiers =
    { uniform = true, binding = about.binding, readonly = about.readonly, writeonly = about.writeonly }
  local declared = { qualifiers = qualifiers, lengths = { length or nil }, initialised = variable[2] ~= nil }
  local is_block = storage == UNIFORM or storage == STORAGE_BUFFER
  local fallback = about.binding and "binding" .. tostring(about.binding)
    or "location" .. tostring(about.location)
  table.insert(self.declarations, declared)
  -- A block with an empty name has no instance. One with none at all was stripped.
  declared.name = not (is_block and about.name == "") and module.unique(about.name, fallback, self.names)
    or nil
  if storage == ATOMIC_COUNTER then
    local size = (tonumber(about.offset) or 0) + 4 * (length or 1)
    return add_slot(self, {
      kind = "counter",
      name = declared.name,
      type = "atomic_uint",
      position = about.binding,
      least_size = size,
      writes = true,
    })
  elseif not is_block and not element.op:find("image") then
    declared.type, qualifiers.binding, qualifiers.location = data_type(self, item, {}, 0), nil, about.location
    return add_values(self, declared.name, declared.type, about.location)
  end
  declared.block = is_block and module.unique(module:about(element.id or 0).name, fallback, self.names) or nil
  for i = 0, (length or 1) - 1 do
    local slot = is_block and block_slot(self, element, storage, declared)
      or picture_slot(self, element, declared)
    slot.name = (declared.block or declared.name) .. (length and ("[%d]"):format(i) or "")
    slot.position = (tonumber(about.binding) or 0) + i
    add_slot(self, slot)
  end
end

---@param self cs.SpirvReflection
---@param kind string
---@return integer
local function free_place(self, kind)
  local place = 0
  while self.places[kind .. place] do
    place = place + 1
  end
  return place
end

---Gives the shader what sources/glsl.lua gives GLSL on a driver that cuts loops short.
---@param self cs.SpirvReflection
---@param entry integer
---@return string bytes
local function check_loops(self, entry)
  local binding, location = free_place(self, "buffer"), free_place(self, "value")
  local words = { name = "words", type = types.parse("uint[]"), offset = 0, qualifiers = {} }
  local report = types.new({ kind = "struct", name = hidden.REPORT, fields = { words } })
  add_slot(self, {
    kind = "buffer",
    name = hidden.REPORT,
    type = "block",
    position = binding,
    data_type = report,
    writes = true,
  })
  add_values(self, hidden.SIZE, types.parse("uvec4"), location)
  table.insert(
    self.declarations,
    { block = hidden.REPORT, members = { words }, qualifiers = {}, lengths = {} }
  )
  table.insert(self.declarations, { name = hidden.SIZE, qualifiers = { uniform = true }, lengths = {} })
  return add_loop_check(self.module, entry, binding, location)
end

---@param module cs.SpirvModule
---@return { id: integer, name: string }
function glsl.choose_entry(module)
  local chosen
  for _, entry in ipairs(module.entries) do
    chosen = entry.model == COMPUTE_MODEL and (not chosen or entry.name == "main") and entry or chosen
  end
  if not chosen then
    errors.raise(
      "unsupported",
      '%s has no compute shader; for an OpenCL kernel use cs.open("cl")',
      module.name
    )
  end
  return chosen
end

function glsl.prepare(gpu, module)
  local entry = glsl.choose_entry(module)
  local self = { module = module, slots = {}, declarations = {}, places = {}, structs = {} }
  self.names = { [hidden.SIZE] = true, [hidden.BASE] = true, [hidden.REPORT] = true }
  for _, item in ipairs(module.items) do
    local storage = item.op == "variable" and item[1]
    if storage == PUSH_CONSTANT or storage and (module:about(item.id).set or 0) ~= 0 then
      refuse(self, "push constants and descriptor sets are Vulkan's; compile it for OpenGL")
    elseif
      storage == UNIFORM_CONSTANT
      or storage == UNIFORM
      or storage == ATOMIC_COUNTER
      or storage == STORAGE_BUFFER
    then
      add_variable(self, item)
    end
  end
  local bytes = gpu.features.loop_limit and module.has_loops and check_loops(self, entry.id) or module.bytes
  return bytes,
    entry.name,
    { { name = "main", slots = self.slots, declarations = self.declarations, whole_groups = true } }
end

return glsl
