-- What is particular to OpenCL C.
local data_types = require "computeshader.data.types"
local expressions = require "computeshader.compiler.emit.expressions"
local ir = require "computeshader.compiler.ir.build"
local statements = require "computeshader.compiler.emit.statements"
local types = require "computeshader.compiler.ir.types"
local work_item = require "computeshader.compiler.ir.work_item"

local text, PREFIX = expressions.text, expressions.PREFIX

---@class cs.OpenCLLanguage: cs.TargetLanguage
local opencl = {
  title = "OpenCL C",
  has_narrow_types = true,
  can_view_shared = true,
  has_relative_shuffles = true,
  overflow_is_undefined = true,
  is_accurate = true,
  has_constant_memory = true,
  has_bulk_stores = true,
  round_to_even = "rint",
  function_prefix = "static ",
  precise = "",
  long = data_types.new({ kind = "scalar", name = "ulong" }) --[[@as cs.KernelType]],
  cast = "(%1)(",
  struct = "typedef struct {$2} $1;",
  stored_bool = "int",
  fault_parameter = "uint* cs_fault",
  never_inlined = "__attribute__((noinline)) ",
  shared_barrier = "barrier(CLK_LOCAL_MEM_FENCE);",
  full_barrier = "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);",
  axes = { "0", "1", "2" },
  words = {
    float_bits = "as_$T($1)",
    bits_float = "as_$T($1)",
    to_int = "convert_int_sat($1)",
    angle = "atan2($1, $2)",
    binary_log = "log2($1)",
    positive_power = "pow($1, $2)",
    far_remainder = "fmod($1, $2)",
    is_nan = "(isnan($1) != 0)",
    mul_high = "(uint)((ulong)($1) * ($2) >> 32)", -- PoCL's mul_hi is many times slower
    popcount = "(int)popcount($1)",
    leading_zeros = "(int)clz($1)",
    memory_fence = "mem_fence(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE)",
    group_id = "(uint)get_group_id($1)",
    group_count = "(uint)get_num_groups($1)",
    local_id = "(uint)get_local_id($1)",
    atomic_add = "atomic_add(&$1, $2)",
    atomic_min = "atomic_min(&$1, $2)",
    atomic_max = "atomic_max(&$1, $2)",
    atomic_and = "atomic_and(&$1, $2)",
    atomic_or = "atomic_or(&$1, $2)",
    atomic_xor = "atomic_xor(&$1, $2)",
    atomic_exchange = "atomic_xchg(&$1, $2)",
    atomic_compare_exchange = "atomic_cmpxchg(&$1, $2, $3)",
  },
  extensions = {},
  forms = {},
}

---By intrinsic, the functions that a CPU's driver has only a slow form of for one number, and a quick one for many.
opencl.wide_calls = { angle = "atan2", binary_log = "log2" }
for name in ("sin cos tan asin acos atan sinh cosh tanh log pow"):gmatch("%S+") do
  opencl.wide_calls[name] = name
end
for name, call in pairs(opencl.wide_calls) do
  local second = (name == "angle" or name == "pow") and ", vload#(0, $3.at)" or ""
  local template = ("vstore#(%s(vload#(0, $2.at)%s), 0, $1.at)"):format(call, second)
  if name == "sin" or name == "cos" or name == "tan" then
    -- PoCL gets the small angles of a vector wrong if another is from 2^23 up.
    local one_by_one = ("for (int cs_k = 0; cs_k < #; cs_k++) $1.at[cs_k] = %s($2.at[cs_k]);"):format(call)
    template = ("if (!all(fabs(vload#(0, $2.at)) < 8388608.0f)) { %s } else %s"):format(one_by_one, template)
  end
  opencl.words["wide_" .. name] = template:gsub("#", work_item.CPU_LANES)
end

function opencl.loop_hint(loop)
  if loop.is_vector then
    return ("#pragma clang loop vectorize_width(%d) interleave_count(1) unroll(disable)"):format(
      work_item.CPU_LANES
    )
  end
  return loop.unroll == true and "#pragma unroll" or "#pragma unroll " .. loop.unroll
end

local forms = opencl.forms
local SCALARS = { int8 = "char", uint8 = "uchar", int16 = "short", uint16 = "ushort", half = "ushort" }
local SPACES = { buffer = "global ", shared = "local ", table = "constant ", private = "" }

---@return string qualifier of pointers into the resource
local function space(resource)
  return (SPACES[resource.kind] or "")
    .. (resource.kind == "buffer" and not resource.is_stored and "const " or "")
end

function opencl.spell(w, data_type)
  if data_type.kind == "array" or data_type.kind == "matrix" then
    -- C cannot assign a bare array.
    return w:struct(data_type, { w:declarator(data_type.element, ("at[%d]"):format(data_type.count), true) })
  end
  return data_type.count and w:type(data_type.element) .. data_type.count
    or SCALARS[data_type.name]
    or data_type.name
end

---NVIDIA's INFINITY and NAN are no constants, so a table could not hold them.
function opencl.non_finite(_, value)
  return ("(%d.0f / 0.0f)"):format(value ~= value and 0 or value > 0 and 1 or -1)
end

---An initialiser in braces is constant where its parts are.
function opencl.initialiser(w, node)
  if node.op == "zero" and node.type.kind ~= "vector" and node.type.kind ~= "opaque" then
    return "{ 0 }"
  elseif node.op ~= "construct" or node.type.kind == "vector" then
    return text(w, node)
  end
  local parts = {}
  for i, part in ipairs(node) do
    parts[i] = part.op == "zero" and text(w, part) or opencl.initialiser(w, part)
    if w.target.ptx and part.type.kind == "vector" and part.type.count == 3 then
      -- A constant initialiser becomes a table, and NVIDIA lays out those of such vectors wrongly.
      parts[i] = ("(%s).xyz"):format(parts[i])
    end
  end
  return (node.type.fields and "{ %s }" or "{ { %s } }"):format(table.concat(parts, ", "))
end

function opencl.element(w, node, base, index)
  local object = node[1]
  if node.has_offset then
    return ("(%s + %s)[%s]"):format(base, text(w, node[2][1], PREFIX), text(w, node[2][2]))
  elseif object.resource and SPACES[object.resource.kind] then
    return base .. index
  elseif object.type.kind ~= "vector" then
    return base .. ".at" .. index
  end
  local owner = ir.root(object).resource
  return ("((%s%s*)&%s)%s"):format(owner and space(owner) or "", w:type(node.type), base, index)
end

function forms.construct(w, node)
  local parts = node.type.kind == "vector" and "(" .. table.concat(expressions.operands(w, node), ", ") .. ")"
  return "(" .. w:type(node.type) .. ")" .. (parts or opencl.initialiser(w, node)), PREFIX
end

function forms.zero(w, node)
  if node.type.kind == "vector" or node.type.kind == "opaque" or node.type.kind == "scalar" then
    return expressions.zero(w, node)
  end
  return "(" .. w:type(node.type) .. "){ 0 }", PREFIX
end

function forms.cast(w, node)
  local name = w:type(node.type)
  if node.type.kind ~= "vector" then
    return "(" .. name .. ")" .. text(w, node[1], PREFIX), PREFIX
  end
  local keeps_bits = types.is_integer(node[1].type.element) and types.is_integer(node.type.element)
  return (keeps_bits and "as_" or "convert_") .. name .. "(" .. text(w, node[1]) .. ")"
end

function forms.wide(w, node)
  local resource = node[1].resource
  return ("((%s%s*)%s)[%s]"):format(space(resource), w:type(node.type), w.name_of[resource], text(w, node[2]))
end

---@return string name of a helper for one type in one kind of memory
local function typed_helper(w, template, verb, kind, data_type)
  local name = ("cs_%s_%s_%s"):format(verb, kind, w:type(data_type))
  w:helper(name, (template:gsub("%$(%u)", { T = w:type(data_type), N = name, S = SPACES[kind] })))
  return name
end

local GUARDED_READ = "$T $N(bool ok, $Sconst $T* place) {\n  return ok ? *place : 0;\n}"
local GUARDED_WRITE = "void $N(bool ok, $S$T* place, $T value) {\n  if (ok) *place = value;\n}"

function forms.guarded(w, node)
  local operands, kind = expressions.operands(w, node), node[2][1].resource.kind
  local template = opencl.never_inlined .. (node[3] and GUARDED_WRITE or GUARDED_READ)
  local name = typed_helper(w, template, node[3] and "write" or "read", kind, node[2].type)
  operands[2] = "&" .. operands[2]
  return name .. "(" .. table.concat(operands, ", ") .. ")"
end

function forms.guarded_assign(w, node)
  w:line(forms.guarded(w, node) .. ";")
end

function forms.landmark(w)
  w:line('__asm__ volatile("" :: "i"(__LINE__));')
end

function forms.extent(w, node)
  return ("get_image_%s(%s)"):format(({ "width", "height", "depth" })[node.axis], text(w, node[1]))
end

function forms.texel(w, node)
  local image, position, scalar = node[1].resource, text(w, node[2]), node[2].type.element
  if image.axes == 3 then
    position = ("(%s4)(%s, %s)"):format(scalar.name, position, text(w, ir.zero(scalar)))
  end
  local suffix, name = ({ float = "f", int = "i", uint = "ui" })[image.scalar.name], w.name_of[image]
  if node.action == "set" then
    return ("write_image%s(%s, %s, %s)"):format(suffix, name, position, text(w, node[3]))
  end
  return ("read_image%s(%s, %s%s)"):format(suffix, name, node[3] and text(w, node[3]) .. ", " or "", position)
end

---By OpenCL's rules a volatile access is a race. Only NVIDIA is known to keep one whole and uncached.
local function load_or_store(w, node, element)
  local data_type, qualifier, words = node[1].type.element, space(node[1].resource), {}
  local name, is_store = w:type(data_type), node.action == "store"
  local is_volatile = w.target.ptx or node.is_volatile
  if is_volatile then
    local word = data_type.count and "ulong" or "uint"
    words[1] = ("*(volatile %s%s*)&%s"):format(qualifier, word, element)
    if is_store then
      return w:line(("%s = as_%s(%s);"):format(words[1], word, text(w, node[3])))
    end
  end
  for i = 1, is_volatile and 0 or data_type.count or 1 do
    local word = ("((volatile %suint*)&%s)[%d]"):format(qualifier, element, i - 1)
    if is_store then
      w:line(w:word("atomic_exchange", { word, text(w, ir.bits(ir.component(node[3], i))) }) .. ";")
    end
    words[i] = w:word("atomic_or", { word, "0u" })
  end
  if not is_store then
    local bits = (words[2] and "(uint2)(%s)" or "%s"):format(table.concat(words, ", "))
    w:line(("%s = as_%s(%s);"):format(text(w, node.result), name, bits))
  end
end

local EXCHANGE_IN_WORD = [[
// Atomics work on whole words, and a buffer is padded to one.
$T $N(volatile $S$T* place, $T value) {
  uint offset = (uint)((size_t)place & 3);
  volatile $Suint* word = (volatile $Suint*)((volatile $Suchar*)place - offset);
  uint mask = ((1u << (8 * sizeof value)) - 1u) << (8 * offset), expected, seen = atomic_or(word, 0u);
  do {
    expected = seen;
    seen = atomic_cmpxchg(word, expected, (expected & ~mask) | (((uint)value << (8 * offset)) & mask));
  } while (seen != expected);
  return ($T)(seen >> (8 * offset));
}]]

function opencl.can_exchange()
  return true
end

function forms.atomic(w, node)
  local resource, action, place = node[1].resource, node.action, ir.atomic_place(node)
  local element = (place.op == "index" and expressions.element or expressions.place)(w, place)
  if action == "load" or action == "store" then
    return load_or_store(w, node, element)
  elseif SCALARS[place.type.name] then
    local name = typed_helper(w, EXCHANGE_IN_WORD, "exchange", resource.kind, place.type)
    return w:line(("%s = %s(&%s, %s);"):format(text(w, node.result), name, element, text(w, node[3])))
  elseif place.type ~= types.float then
    return statements.atomic(w, node, element, false)
  elseif action == "add" and w.target.ptx and resource.kind == "buffer" then
    return w:line(
      text(w, node.result) .. " = " .. w:word("add_float", { "&" .. element, text(w, node[3]) }) .. ";"
    )
  end
  statements.atomic(w, node, ("*(volatile %suint*)&%s"):format(space(resource), element), true)
end

---@param values cs.Node[] vectors of three, or matrices with such columns
---@return cs.Node[] vectors of four
local function padded(values)
  local list = {}
  for _, value in ipairs(values) do
    local is_matrix = value.type.kind == "matrix"
    for column = 1, is_matrix and value.type.count or 1 do
      local vector = not is_matrix and value or value[column] or ir.zero(value.type.element)
      local zero = ir.zero(vector.type.element)
      local parts = { vector[1] or zero, vector[2] or zero, vector[3] or zero, zero }
      list[#list + 1] = ir.construct(types.vector(zero.type, 4), parts)
    end
  end
  return list
end

local function declare_table(w, resource)
  local element, values, name = resource.type.element, resource.parts, w.name_of[resource]
  if (element.kind == "matrix" and element.element or element).count == 3 then
    -- NVIDIA leaves out the padding of constant vectors of three, and then reads them as if it were there.
    w.name_of[resource], values = ("((constant %s*)%s)"):format(w:type(element), name), padded(values)
  end
  return "constant " .. expressions.constant_array(w, name, values)
end

local IN_THE_KERNEL = { shared = true, private = true, computed = true }

function opencl.declare(w, resource)
  if resource.kind == "table" then
    return declare_table(w, resource)
  end
  w.slots[#w.slots + 1] = not IN_THE_KERNEL[resource.kind] and { resource = resource } or nil
  return resource.axes == 3
      and resource.is_stored
      and "#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable"
    or nil
end

local function parameter(w, resource)
  local name, kind = w.name_of[resource], resource.kind
  if kind == "buffer" then
    local pointer = w.unit.is_disjoint and not resource.is_ours and "* restrict " or "* "
    return space(resource) .. w:type(resource.type.element, true) .. pointer .. name
  elseif kind == "image" then
    return ("%s image%dd_t %s"):format(
      resource.is_stored and "write_only" or "read_only",
      resource.axes,
      name
    )
  end
  return kind == "sampler" and "sampler_t " .. name or w:declarator(resource.type, name, true)
end

---Writes a kernel that only calls its body. The ids are arguments, since the driver would inline a function that
---asked for them.
---@return string head of the body
local function call_body(w, head, parameters)
  local arguments, body_parameters = {}, {}
  for i, slot in ipairs(w.slots) do
    arguments[i], body_parameters[i] = w.name_of[slot.resource], parameters[i]
  end
  for _, name in ipairs({ "group_id", "group_count", "local_id" }) do
    for axis, number in ipairs(opencl.axes) do
      arguments[#arguments + 1] = w:word(name, { number })
      body_parameters[#arguments] = ("uint cs_%s_%d"):format(name, axis)
    end
  end
  local body_head = ("static %svoid cs_body(\n    %s)"):format(
    opencl.never_inlined,
    table.concat(body_parameters, ",\n    ")
  )
  w:line(body_head .. ";\n")
  local mark = w:open(head)
  w:line("cs_body(" .. table.concat(arguments, ", ") .. ");")
  w:close(mark, "\n")
  return body_head
end

function opencl.open_kernel(w)
  local parameters, name = {}, w.names:take(w.unit.name, "lua_")
  for i, slot in ipairs(w.slots) do
    parameters[i] = parameter(w, slot.resource)
  end
  local format = "__attribute__((reqd_work_group_size(%s)))\nkernel void %s(\n    %s)"
  local head =
    format:format(table.concat(w.unit.geometry.group_size, ", "), name, table.concat(parameters, ",\n    "))
  local mark = w:open(w.unit.is_out_of_line and call_body(w, head, parameters) or head)
  for _, resource in ipairs(w.unit.resources) do
    if resource.kind == "shared" then
      w:line("local " .. w:array_declarator(resource) .. " __attribute__((aligned(16)));")
    elseif resource.kind == "private" then
      w:line(w:array_declarator(resource) .. " = { 0 };")
    end
  end
  return mark, name
end

-- NVIDIA's mem_fence reaches only the group.
opencl.with_ptx = setmetatable({
  words = setmetatable(
    { memory_fence = '__asm__ volatile("membar.gl;" ::: "memory")' },
    { __index = opencl.words }
  ),
}, { __index = opencl })

return opencl
