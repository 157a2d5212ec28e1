-- The built-ins of kernels. Those that need no device also work on the host, with the same values.
local errors = require "computeshader.base.errors"
local geometry = require "computeshader.lang.geometry"
local vectors = require "computeshader.lang.vectors"
local words = require "computeshader.lang.words"

---@class cs.Lang
local lang = {}

---@alias cs.Numeric any a number, or a vector taken component by component
---@alias cs.KernelArray table<integer, any> a buffer, or an array from `shared`

local lift, floor, unsigned, signed = vectors.lift, math.floor, words.unsigned, words.signed
local math_type = rawget(math, "type") or type

---@return function
local function device_only(name)
  return function()
    errors.raise("unsupported", "%s works only inside a kernel", name)
  end
end

-- Where an item is.

---The item's position in the whole run, from 0. The axis is 0, 1 or 2.
---With no axis, this and the next five give x, y and z, to as many names as there are.
---@type fun(axis?: integer): integer, integer, integer
lang.global_id = device_only "global_id"
---How many items the run has along an axis.
---@type fun(axis?: integer): integer, integer, integer
lang.global_size = device_only "global_size"
---The item's position in its group, from 0.
---@type fun(axis?: integer): integer, integer, integer
lang.local_id = device_only "local_id"
---How many items a group has along an axis: a constant.
---@type fun(axis?: integer): integer, integer, integer
lang.local_size = device_only "local_size"
---The group's position in the run, from 0.
---@type fun(axis?: integer): integer, integer, integer
lang.group_id = device_only "group_id"
---How many groups the run has along an axis.
---@type fun(axis?: integer): integer, integer, integer
lang.group_count = device_only "group_count"

-- Memory.

---An array that the items of a group share, from 0.
---@type fun(type: cs.TypeSpec, count: integer): cs.KernelArray
lang.shared = device_only "shared"
---Waits for the whole group, and shows each item the others' writes.
---@type fun()
lang.barrier = device_only "barrier"
---Orders this item's earlier writes before its later ones, for the whole device.
---@type fun()
lang.memory_fence = device_only "memory_fence"
---Stores the values side by side from `list[count[0]]`, adds to that count, and returns the first one's index.
---@type fun(list: cs.KernelArray, count: cs.KernelArray, value: any, ...: any): integer
lang.append = device_only "append"

---@param name string
---@return fun(array: cs.KernelArray, i: integer, value: number): number atomic which returns the old value
local function atomic(name)
  return device_only(name)
end

lang.atomic_add = atomic "atomic_add"
lang.atomic_min = atomic "atomic_min"
lang.atomic_max = atomic "atomic_max"
lang.atomic_and = atomic "atomic_and"
lang.atomic_or = atomic "atomic_or"
lang.atomic_xor = atomic "atomic_xor"
lang.atomic_exchange = atomic "atomic_exchange"
---Stores `value` if the element has the bits of `expected`. Returns the old value.
---@type fun(array: cs.KernelArray, i: integer, expected: number, value: number): number
lang.atomic_compare_exchange = device_only "atomic_compare_exchange"
---@type fun(array: cs.KernelArray, i: integer): any
lang.atomic_load = device_only "atomic_load"
---@type fun(array: cs.KernelArray, i: integer, value: any)
lang.atomic_store = device_only "atomic_store"

---@param element cs.TypeSpec
---@param count integer
---@return table<integer, any> zeros from index 0
function lang.array(element, count)
  local types = require "computeshader.data.types"
  ---@return any
  local function zero(of)
    if of.kind == "scalar" then
      return of.name ~= "bool" and 0
    end
    local value = {}
    for _, field in ipairs(of.fields or {}) do
      value[field.name] = zero(field.type)
    end
    for i = 1, of.count or 0 do
      value[of.kind == "array" and i - 1 or i] = zero(of.element)
    end
    return of.kind == "vector" and vectors.new(value)
      or of.kind == "matrix" and vectors.matrix(value)
      or value
  end
  return setmetatable(zero(types.array(types.parse_sized(element), count)), {
    __len = function()
      return count
    end,
  })
end

---@param width integer
---@return fun(array: cs.KernelArray, i: integer): cs.Vector load
---@return fun(array: cs.KernelArray, i: integer, value: cs.Vector) store
local function wide_access(width)
  return function(array, i)
    local list = {}
    for j = 1, width do
      list[j] = array[i * width + j - 1]
    end
    return vectors.new(list)
  end, function(array, i, value)
    for j = 0, width - 1 do
      array[i * width + j] = value[j]
    end
  end
end

---Elements `2i` and `2i + 1`, in one access.
lang.load2, lang.store2 = wide_access(2)
---Elements `4i` to `4i + 3`, in one access.
lang.load4, lang.store4 = wide_access(4)

---A table with the same entries that shares no table with the original. Any other value is given back.
---@generic T
---@param value T
---@return T
function lang.copy(value)
  if type(value) ~= "table" then
    return value
  end
  local copy = {}
  for key, entry in next, value do
    copy[key] = lang.copy(entry)
  end
  return setmetatable(copy, getmetatable(value))
end

---Marks a loop for unrolling: `for k = 0, unroll(7) do`.
---@param limit integer
---@return integer
function lang.unroll(limit)
  return limit
end

-- Sub-groups: 32 neighbouring items of a group.

---@type fun(): integer
lang.subgroup_size = device_only "subgroup_size"
---@type fun(): integer
lang.subgroup_id = device_only "subgroup_id"
---@type fun(): integer
lang.subgroup_lane = device_only "subgroup_lane"
---@type fun()
lang.subgroup_barrier = device_only "subgroup_barrier"
---A bit for each lane whose condition holds.
---@type fun(condition: boolean): integer
lang.subgroup_ballot = device_only "subgroup_ballot"
---@type fun(condition: boolean): boolean
lang.subgroup_any = device_only "subgroup_any"
---@type fun(condition: boolean): boolean
lang.subgroup_all = device_only "subgroup_all"
---A bit for each lane whose value has the same low bits.
---@type fun(value: integer, bits?: integer): integer
lang.subgroup_match = device_only "subgroup_match"
---@type fun(value: cs.Numeric, lane: integer): cs.Numeric
lang.subgroup_shuffle = device_only "subgroup_shuffle"
---@type fun(value: cs.Numeric, distance: integer): cs.Numeric
lang.subgroup_shuffle_up = device_only "subgroup_shuffle_up"
---@type fun(value: cs.Numeric, distance: integer): cs.Numeric
lang.subgroup_shuffle_down = device_only "subgroup_shuffle_down"
---@type fun(value: cs.Numeric, mask: integer): cs.Numeric
lang.subgroup_shuffle_xor = device_only "subgroup_shuffle_xor"
---The total of the sub-group, in every lane.
---@type fun(value: cs.Numeric, combine?: function): cs.Numeric
lang.subgroup_reduce = device_only "subgroup_reduce"
---The inclusive prefix over the lanes.
---@type fun(value: cs.Numeric, combine?: function): cs.Numeric
lang.subgroup_scan = device_only "subgroup_scan"

-- Conversions and constructors.

local function truncate(x)
  if type(x) == "boolean" then
    return x and 1 or 0
  end
  return x ~= x and 0 or x < 0 and math.ceil(x) or floor(x)
end

---A kernel wraps an integer, and gives a float the nearest end. LuaJIT holds both alike, and so does 5.4 after
---`% 2^32`, so a number counts as a float only if it has a fraction, or is too large to be exact.
local function converter(wrap, most)
  return lift(function(x)
    local whole = truncate(x)
    if whole > most or whole < -2147483648 then
      whole = (whole ~= x or math.abs(x) >= 2 ^ 53 and math_type(x) ~= "integer")
          and (x > 0 and most or -2147483648)
        or whole
    end
    return wrap(whole)
  end)
end

---@type fun(x: cs.Numeric|boolean): any
lang.int = converter(signed, 2147483647)
---@type fun(x: cs.Numeric|boolean): any
lang.uint = converter(unsigned, 4294967295)
---@type fun(x: cs.Numeric|boolean): any
lang.float = lift(function(x)
  return (type(x) == "boolean" and truncate(x) or x) + 0.0
end)
---@type fun(x: cs.Numeric): any
lang.float_bits = lift(words.float_bits)
---@type fun(bits: cs.Numeric): any
lang.bits_float = lift(words.bits_float)

---@return fun(...: cs.Numeric): cs.Vector
local function vector_constructor(convert, count)
  return function(...)
    local given, list = vectors.flatten(...), {}
    if #given > 1 and #given ~= count and (#given < count or select("#", ...) > 1) then
      errors.raise("argument", "this vector takes 1 or %d numbers, not %d", count, #given)
    end
    for i = 1, count do
      list[i] = convert(given[i] or given[1] or 0)
    end
    return vectors.new(list)
  end
end

---@return fun(...: cs.Numeric): cs.Matrix
local function matrix_constructor(size)
  return function(...)
    local given, columns = vectors.flatten(...), {}
    if #given ~= 1 and #given ~= size * size then
      errors.raise("argument", "this matrix takes 1 or %d numbers, not %d", size * size, #given)
    end
    for column = 1, size do
      local list = {}
      for row = 1, size do
        list[row] = #given > 1 and given[(column - 1) * size + row] or row == column and given[1] or 0
      end
      columns[column] = lang.float(vectors.new(list))
    end
    return vectors.matrix(columns)
  end
end

---@alias cs.VectorConstructor fun(...: cs.Numeric): cs.Vector

---@return cs.VectorConstructor, cs.VectorConstructor, cs.VectorConstructor
local function each_size(convert)
  return vector_constructor(convert, 2), vector_constructor(convert, 3), vector_constructor(convert, 4)
end

lang.vec2, lang.vec3, lang.vec4 = each_size(lang.float)
lang.ivec2, lang.ivec3, lang.ivec4 = each_size(lang.int)
lang.uvec2, lang.uvec3, lang.uvec4 = each_size(lang.uint)
lang.mat2, lang.mat3, lang.mat4 = matrix_constructor(2), matrix_constructor(3), matrix_constructor(4)

-- Integers. The host has no uint, so a result is unsigned where an operand is 2^31 or more.

---@return fun(a: cs.Numeric, ...: cs.Numeric): any
local function integer_operation(operate)
  local function of_two(a, b)
    return (((a >= 2 ^ 31 or b >= 2 ^ 31) and unsigned or signed)((operate(a, b))))
  end
  local of_any = lift(function(a, ...)
    for i = 1, select("#", ...) do
      a = of_two(a, (select(i, ...)))
    end
    return a
  end)
  return function(a, b, ...)
    if type(a) == "number" and type(b) == "number" and ... == nil then
      return (of_two(a, b))
    end
    return b == nil and of_any(a) or of_any(a, b, ...)
  end
end

lang.band, lang.bor = integer_operation(words.band), integer_operation(words.bor)
lang.bxor, lang.imul = integer_operation(words.bxor), integer_operation(words.multiply)
lang.lshift = integer_operation(words.shift)
lang.rshift = integer_operation(function(a, count)
  return words.shift(a, -count)
end)
lang.arshift = integer_operation(function(a, count)
  return floor(signed(a) / 2 ^ math.min(unsigned(count), 31))
end)
lang.rol = integer_operation(function(a, count)
  return words.shift(a, count % 32) + words.shift(a, count % 32 - 32)
end)

---@param a cs.Numeric
---@param count cs.Numeric
---@return any
function lang.ror(a, count)
  return lang.rol(a, -count % 32)
end

---@param a cs.Numeric
---@return any
function lang.bnot(a)
  return lang.bxor(a, -1)
end

---@type fun(a: cs.Numeric, b: cs.Numeric): any
lang.idiv = lift(function(a, b)
  return floor(a / b)
end)

---The high word of the unsigned product.
---@type fun(a: cs.Numeric, b: cs.Numeric): any
lang.mul_high = lift(function(a, b)
  return select(2, words.multiply(a, b))
end)

---@return fun(a: cs.Numeric): any
local function bit_counter(count)
  return lift(function(a)
    local word, digits = unsigned(a), {}
    for i = 32, 1, -1 do
      digits[i], word = word % 2, floor(word / 2)
    end
    return count(table.concat(digits))
  end)
end

lang.popcount = bit_counter(function(digits)
  return #digits:gsub("0", "")
end)
lang.leading_zeros = bit_counter(function(digits)
  return #digits:match("^0*")
end)
lang.trailing_zeros = bit_counter(function(digits)
  return #digits:match("0*$")
end)

local stir = words.mix

local function absorb(h, n, ...)
  if n == nil then
    return h
  elseif type(n) == "number" then
    return absorb(stir(h, n), ...)
  end
  for _, part in ipairs(vectors.flatten(n)) do
    h = stir(h, part)
  end
  return absorb(h, ...)
end

---@param ... cs.Numeric integers
---@return integer bits well mixed, from 0 to 2^32 - 1
function lang.hash(...)
  -- Noise hashes up to three numbers at a time. LuaJIT compiles only a few tail calls in a trace, so these make none.
  local a, b, c, more = ...
  if more == nil and type(a) == "number" and type(b or 0) == "number" and type(c or 0) == "number" then
    local h = stir(0, a)
    return b and (c and stir(stir(h, b), c) or stir(h, b)) or h
  end
  return absorb(0, ...)
end

---LuaJIT's module, for kernels that Lua 5.4 loads.
lang.bit = { tobit = lang.int }
for name in ("band bor bxor bnot lshift rshift arshift rol ror"):gmatch("%a+") do
  lang.bit[name] = lang[name]
end

-- Lua's mathematics, on vectors too.

---@param fn function
---@return fun(x: cs.Numeric): any
local function of_one(fn)
  return lift(fn)
end

lang.abs, lang.floor, lang.ceil = of_one(math.abs), of_one(floor), of_one(math.ceil)
lang.sin, lang.cos, lang.tan = of_one(math.sin), of_one(math.cos), of_one(math.tan)
lang.asin, lang.acos = of_one(math.asin), of_one(math.acos)
lang.sqrt, lang.exp = of_one(math.sqrt), of_one(math.exp)
---@type fun(x: cs.Numeric, base?: number): any
lang.log = lift(math.log)
---@type fun(x: cs.Numeric, ...: cs.Numeric): any
lang.min = lift(math.min)
---@type fun(x: cs.Numeric, ...: cs.Numeric): any
lang.max = lift(math.max)
---@type fun(x: cs.Numeric, y: cs.Numeric): any
lang.fmod = lift(math.fmod)
lang.assert, lang.error, lang.print = assert, error, print

---@type fun(y: cs.Numeric, x?: cs.Numeric): any
lang.atan = lift(function(y, x)
  return (rawget(math, "atan2") or math.atan)(y, x or 1)
end)

lang.sinh = of_one(function(x)
  return math.abs(x) < 1e-5 and x + 0.0 or (math.exp(x) - math.exp(-x)) / 2
end)
lang.cosh = of_one(function(x)
  return (math.exp(x) + math.exp(-x)) / 2
end)
lang.tanh = of_one(function(x)
  return math.abs(x) < 1e-5 and x + 0.0 or 1 - 2 / (math.exp(2 * x) + 1)
end)

---The nearest integer; halves go up.
---@type fun(x: cs.Numeric): any
lang.round = lift(function(x)
  local whole = floor(x)
  return x - whole >= 0.5 and whole + 1 or whole
end)

---From 0 up to 1, which it never is.
---@type fun(x: cs.Numeric): any
lang.fract = lift(function(x)
  return words.float_modulo(x, 1.0) + 0.0 -- never -0, as on a device
end)

---@type fun(x: cs.Numeric): any
lang.sign = lift(function(x)
  return x > 0 and 1 or x < 0 and -1 or 0
end)

---@param x number
---@return boolean
function lang.is_nan(x)
  return x ~= x
end

---@param a cs.Numeric
---@param b cs.Numeric
---@param c cs.Numeric
---@return any
function lang.fma(a, b, c)
  return a * b + c
end

---@param x cs.Numeric
---@param low cs.Numeric
---@param high cs.Numeric
---@return any
function lang.clamp(x, low, high)
  return lang.min(lang.max(x, low), high)
end

local mix_numbers = lift(function(a, b, t)
  return t < 0.5 and a + (b - a) * t or b + (b - a) * (t - 1)
end)

---From `a` at 0 to `b` at 1. Two lists, such as colours, give a list.
---@param a cs.Numeric
---@param b cs.Numeric
---@param t cs.Numeric
---@return any
function lang.mix(a, b, t)
  if type(a) ~= "table" or type(b) ~= "table" or vectors.parts(a) or vectors.parts(b) then
    return mix_numbers(a, b, t)
  elseif #a ~= #b or #a == 0 then
    errors.raise("argument", "mix takes two lists of one length, not of %d and %d", #a, #b)
  end
  local list = {}
  for i = 1, #a do
    list[i] = lang.mix(a[i], b[i], t)
  end
  return list
end

---@type fun(edge: cs.Numeric, x: cs.Numeric): any
lang.step = lift(function(edge, x)
  return x < edge and 0.0 or 1.0
end)

---@param from cs.Numeric
---@param to cs.Numeric
---@param x cs.Numeric
---@return any
function lang.smoothstep(from, to, x)
  local t = lang.clamp((x - from) / (to - from), 0.0, 1.0)
  return t * t * (3 - 2 * t)
end

-- Geometry.

lang.dot, lang.cross = vectors.dot, geometry.cross
lang.length, lang.distance, lang.normalize = geometry.length, geometry.distance, geometry.normalize
lang.reflect, lang.refract = geometry.reflect, geometry.refract
lang.transpose, lang.determinant, lang.inverse = geometry.transpose, geometry.determinant, geometry.inverse

return lang
