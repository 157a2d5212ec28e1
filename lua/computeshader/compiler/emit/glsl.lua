-- What is particular to GLSL.
local expressions = require "computeshader.compiler.emit.expressions"
local ir = require "computeshader.compiler.ir.build"
local statements = require "computeshader.compiler.emit.statements"
local types = require "computeshader.compiler.ir.types"
local words = require "computeshader.lang.words"

local text = expressions.text

---@class cs.GLSLLanguage: cs.TargetLanguage
local glsl = {
  title = "GLSL",
  most_blocks = 16, -- what the OpenGL drivers in use allow
  header = "#version 430",
  function_prefix = "",
  round_to_even = "roundEven",
  precise = "precise ",
  long = types.vector(types.uint, 2),
  cast = "%1(",
  struct = "struct $1 {$2};",
  stored_bool = "bool",
  shared_barrier = "memoryBarrierShared(); barrier();",
  full_barrier = "groupMemoryBarrier(); barrier();",
  axes = { "x", "y", "z" },
  words = {
    float_bits = "floatBitsToUint($1)",
    bits_float = "uintBitsToFloat($1)",
    outcome = "(uint($1) != 0u)", -- these three are for passes/nvidia_tests.lua
    both = "all(bvec2($1, $2))",
    either = "any(bvec2($1, $2))",
    rsqrt = "inversesqrt($1)",
    fabs = "abs($1)",
    fmin = "min($1, $2)",
    fmax = "max($1, $2)",
    is_nan = "((floatBitsToUint($1) & 0x7FFFFFFFu) > 0x7F800000u)", -- drivers take isnan for false
    popcount = "bitCount(int($1))", -- NVIDIA takes the count of a uint for a uint in min and max
    leading_zeros = "(31 - findMSB($1))",
    bit_field = "bitfieldExtract($1, $2, $3)",
    pack_half = "packHalf2x16(vec2($1, 0.0f))",
    unpack_half = "unpackHalf2x16($1).x",
    from_half = "($1)",
    memory_fence = "memoryBarrier()",
    group_id = "gl_WorkGroupID.$1",
    group_count = "gl_NumWorkGroups.$1",
    local_id = "gl_LocalInvocationID.$1",
    atomic_add = "atomicAdd($1, $2)",
    atomic_min = "atomicMin($1, $2)",
    atomic_max = "atomicMax($1, $2)",
    atomic_and = "atomicAnd($1, $2)",
    atomic_or = "atomicOr($1, $2)",
    atomic_xor = "atomicXor($1, $2)",
    atomic_exchange = "atomicExchange($1, $2)",
    atomic_compare_exchange = "atomicCompSwap($1, $2, $3)",
    lane = "int(gl_SubgroupInvocationID)",
    subgroup_id = "int(gl_SubgroupID)",
    subgroup_barrier = "subgroupBarrier()",
    ballot = "subgroupBallot($1).x",
    shuffle = "subgroupShuffle($1, $2)",
    shuffle_xor = "subgroupShuffleXor($1, $2)",
  },
  extensions = {
    lane = "GL_KHR_shader_subgroup_basic",
    subgroup_id = "GL_KHR_shader_subgroup_basic",
    subgroup_barrier = "GL_KHR_shader_subgroup_basic",
    ballot = "GL_KHR_shader_subgroup_ballot",
    shuffle = "GL_KHR_shader_subgroup_shuffle",
    shuffle_xor = "GL_KHR_shader_subgroup_shuffle",
  },
  initialiser = text,
  forms = { zero = expressions.zero },
}

local forms = glsl.forms

function glsl.spell(w, data_type)
  return data_type.kind == "array"
      and w:declarator(data_type.element, ("[%d]"):format(data_type.count)):gsub(" ", "")
    or types.widened(data_type).name -- see passes/narrow.lua
end

function glsl.non_finite(w, value)
  return w:word("bits_float", { ("%.0fu"):format(words.float_bits(value)) })
end

function glsl.element(_, _, base, index)
  return base .. index
end

function forms.construct(w, node)
  return w:type(node.type) .. "(" .. table.concat(expressions.operands(w, node), ", ") .. ")"
end

forms.cast = forms.construct

local PRECISE_NAMES =
  { ["+"] = "add", ["-"] = "subtract", ["*"] = "multiply", ["/"] = "quotient", fma = "fma" }
for symbol, name in pairs({
  ["<"] = "lt",
  ["<="] = "le",
  [">"] = "gt",
  [">="] = "ge",
  ["=="] = "eq",
  ["!="] = "ne",
}) do
  PRECISE_NAMES[symbol] = name
end

---Only a variable can be `precise`, so an operation whose result goes elsewhere becomes a function.
function forms.precise(w, node)
  local operation, parameters = node[1], {}
  for i, operand in ipairs(operation) do
    parameters[i] = w:declarator(operand.type, ("abc"):sub(i, i))
  end
  local name, result = "cs_" .. PRECISE_NAMES[operation.symbol or operation.name], w:type(node.type)
  local head = ("%s(%s)"):format(name, table.concat(parameters, ", "))
  local body = operation.symbol and "a " .. operation.symbol .. " b" or "fma(a, b, c)"
  w:helper(head, ("%s %s { precise %s r = %s; return r; }"):format(result, head, result, body))
  return name .. "(" .. table.concat(expressions.operands(w, operation), ", ") .. ")"
end

function forms.wide(w, node)
  return node[1].resource.view_names[node.type.count] .. "[" .. text(w, node[2]) .. "]"
end

local function size_of(w, image, name)
  return image.is_stored and "imageSize(" .. w.name_of[image] .. ")"
    or "textureSize(" .. (name or w.name_of[image]) .. ", 0)"
end

function forms.extent(w, node)
  return size_of(w, node[1].resource) .. "." .. glsl.axes[node.axis]
end

function forms.texel(w, node)
  local image = node[1].resource
  if node.action == "get" then
    return ("texelFetch(%s, %s, 0)"):format(w.name_of[image], text(w, node[2]))
  elseif node.action == "set" then
    return ("imageStore(%s, %s, %s)"):format(w.name_of[image], text(w, node[2]), text(w, node[3]))
  end
  -- A GLSL sampler has no mode for coordinates in pixels; the sampler's uniform says when to scale.
  local texture, vector = image.texture_names[node[3].resource], w:type(node[2].type)
  local scale = ("(%s ? %s(%s) : %s(1.0f))"):format(
    text(w, node[3]),
    vector,
    size_of(w, image, texture),
    vector
  )
  return ("textureLod(%s, %s / %s, 0.0f)"):format(texture, text(w, node[2], expressions.PREFIX), scale)
end

---An array of floats can be declared as their bits, but a float in a vector or a struct cannot. NVIDIA's float
---atomics reach those, but its compiler fails on one in a matrix.
function glsl.can_exchange(target, data_type, path)
  for _, step in ipairs(path) do
    if step[1].type.kind == "matrix" then
      return false
    end
  end
  return types.is_integer(data_type) or data_type == types.float and (not path[1] or target.float_atomics)
end

function forms.atomic(w, node)
  local resource, data_type, place = node[1].resource, node[1].type.element, ir.atomic_place(node)
  if node.action == "store" then
    return statements.list(w, { ir.assign(place, node[3]) })
  elseif place[1] ~= node[1] then
    w.extensions.GL_NV_shader_atomic_float = place.type == types.float
      or w.extensions.GL_NV_shader_atomic_float
    return statements.atomic(w, node, expressions.place(w, place))
  elseif node.action ~= "load" then
    return statements.atomic(w, node, expressions.element(w, place), resource.as_bits)
  end
  local value = expressions.element(w, place)
  if resource.kind == "shared" and not data_type.count then
    value = w:word("atomic_or", { value, data_type == types.int and "0" or "0u" }) -- shared memory cannot be volatile
  end
  w:line(
    text(w, node.result) .. " = " .. (resource.as_bits and w:word("bits_float", { value }) or value) .. ";"
  )
end

---GLSL's atomics work on floats only by extension, and then not all of them.
---@return boolean is_needed whether the floats of a buffer or a shared array must be declared as their bits
local function needs_bits(w, resource)
  local is_needed = false
  for action in pairs(resource.type.element == types.float and resource.atomics or {}) do
    local is_plain = action == "store" or action == "load" and resource.kind == "buffer"
    local is_extended = w.target.float_atomics and (action == "add" or action == "exchange")
    w.extensions.GL_NV_shader_atomic_float = is_extended or w.extensions.GL_NV_shader_atomic_float
    is_needed = is_needed or not (is_plain or is_extended)
  end
  return is_needed
end

local function binding(w, class)
  w.bindings[class] = (w.bindings[class] or -1) + 1
  return "binding = " .. w.bindings[class]
end

local declarers = {}

function declarers.buffer(w, resource)
  local atomics, lines = resource.atomics or {}, {}
  -- Mesa takes two blocks for two memories, and so drops a write that only a read by the other name needs.
  local is_aliased = w.target.is_mesa and w.unit.may_overlap and not resource.is_ours
  local qualifiers = ((atomics.load or atomics.store or is_aliased) and "coherent volatile " or "")
    .. (resource.is_stored and "" or "readonly ")
    .. (w.unit.is_disjoint and not (resource.is_ours or resource.views) and "restrict " or "")
  local function block(element, name)
    local block_name, member = w.names:take(name, "cs_block_"), w:declarator(element, name .. "[]")
    w.slots[#w.slots + 1] = { resource = resource, name = block_name }
    lines[#lines + 1] = ("layout(std430, %s) %sbuffer %s { %s; };"):format(
      binding(w, "buffer"),
      qualifiers,
      block_name,
      member
    )
  end
  w.extensions.GL_NV_gpu_shader5 = (resource.stored_as or types.uint) ~= types.uint
    or w.extensions.GL_NV_gpu_shader5
    or nil
  block(resource.as_bits and types.uint or resource.stored_as or resource.type.element, w.name_of[resource])
  resource.view_names = {}
  for width = 2, 4, 2 do
    if resource.views and resource.views[width] then
      resource.view_names[width] = w.names:take(resource.name .. "_by_" .. width)
      block(resource.views[width], resource.view_names[width])
    end
  end
  return table.concat(lines, "\n")
end

function declarers.image(w, resource)
  local prefix, lines = ({ float = "", int = "i", uint = "u" })[resource.scalar.name], {}
  local class, qualifier =
    resource.is_stored and "image" or "sampler", resource.is_stored and "writeonly " or ""
  local function uniform(name, sampler)
    w.slots[#w.slots + 1] = { resource = resource, name = name, sampler = sampler }
    lines[#lines + 1] = ("layout(%s) %suniform %s%s%dD %s;"):format(
      binding(w, class),
      qualifier,
      prefix,
      class,
      resource.axes,
      name
    )
  end
  uniform(w.name_of[resource])
  resource.texture_names = {}
  for _, sampler in ipairs(resource.samplers) do
    resource.texture_names[sampler] = w.names:take(resource.name .. "_by_" .. sampler.name)
    uniform(resource.texture_names[sampler], sampler)
  end
  return table.concat(lines, "\n")
end

function declarers.table(w, resource)
  return "const " .. expressions.constant_array(w, w.name_of[resource], resource.parts)
end

function declarers.shared(w, resource)
  return "shared " .. w:array_declarator(resource) .. ";"
end

function declarers.private(w, resource)
  return w:array_declarator(resource) .. " = " .. text(w, ir.zero(resource.type)) .. ";"
end

function glsl.declare(w, resource)
  local name, kind = w.name_of[resource], resource.kind
  resource.as_bits = resource.atomics and needs_bits(w, resource)
  if declarers[kind] then
    return declarers[kind](w, resource)
  elseif kind ~= "computed" then
    w.slots[#w.slots + 1] = { resource = resource, name = name }
    return "uniform " .. w:declarator(kind == "sampler" and types.bool or resource.type, name) .. ";"
  end
end

function glsl.open_kernel(w)
  local size = w.unit.geometry.group_size
  w:line(
    ("layout(local_size_x = %d, local_size_y = %d, local_size_z = %d) in;"):format(size[1], size[2], size[3])
  )
  return w:open("void main()"), "main"
end

return glsl
