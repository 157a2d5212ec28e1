-- Parallel algorithms on buffers of int, uint and float. Every argument is checked here, before anything runs.
local cs = require "computeshader" -- first: in a packed LÖVE game, it is what finds the C modules

local compact = require "computeshader.algorithms.compact"
local errors = require "computeshader.base.errors"
local expect = require "computeshader.base.expect"
local fold = require "computeshader.algorithms.fold"
local jobs = require "computeshader.algorithms.jobs"
local matmul = require "computeshader.algorithms.matmul"
local random = require "computeshader.algorithms.random"
local reduce = require "computeshader.algorithms.reduce"
local scan = require "computeshader.algorithms.scan"
local sort = require "computeshader.algorithms.sort"

local algorithms = {}

local MAX_ELEMENTS, MAX_SEED = 2 ^ 31 - 1, 2 ^ 53 - 1
local ELEMENTS = expect.set("int", "uint", "float")
local COMMAND_KEYS = expect.set("queue", "after", "profile")
local SCAN_KEYS = expect.set("queue", "after", "profile", "out", "exclusive")
local SORT_KEYS = expect.set("queue", "after", "profile", "values", "bits")
local MATMUL_KEYS = expect.set("queue", "after", "profile", "m", "n", "k", "out")

---@param buffer any
---@param what string
---@param use "read"|"write"|"readwrite"
---@param gpu? cs.Device the device that it must be on
---@return cs.Device
local function check_buffer(buffer, what, use, gpu)
  if cs.type(buffer) ~= "Buffer" then
    errors.raise("argument", "%s must be a Buffer, not %s", what, errors.describe(buffer))
  elseif #buffer > MAX_ELEMENTS then
    errors.raise("argument", "%s has %d elements, and the limit is 2^31 - 1; pass slices", what, #buffer)
  elseif gpu and buffer.device ~= gpu then
    errors.raise("argument", "%s belongs to another device; make it on this one", what)
  elseif not ELEMENTS[buffer.type] then
    errors.raise("argument", "%s must hold int, uint or float, not %s", what, tostring(buffer.type))
  elseif buffer.access ~= "readwrite" and buffer.access ~= use then
    local format = '%s has access "%s", and this needs "%s"; leave `access` out'
    errors.raise("argument", format, what, buffer.access, use)
  end
  return buffer.device
end

---@param buffer cs.Buffer
---@param what string
---@param length number
---@param reason string
local function check_length(buffer, what, length, reason)
  if #buffer ~= length then
    errors.raise("argument", "%s has %d elements, and must have %.0f (%s)", what, #buffer, length, reason)
  end
end

---@param buffer cs.Buffer
---@param what string
---@param element cs.TypeSpec
local function check_element(buffer, what, element)
  if buffer.type ~= element then
    errors.raise("argument", "%s must hold %s, not %s", what, element, buffer.type)
  end
end

---@param a cs.Buffer
---@param b cs.Buffer
---@param names string
local function check_apart(a, b, names)
  local from_a, from_b = a.start or 0, b.start or 0
  local overlap = math.min(from_a + a.size, from_b + b.size) - math.max(from_a, from_b)
  if (a.whole or a) == (b.whole or b) and overlap > 0 then
    errors.raise("argument", "%s share memory; give each a buffer of its own", names)
  end
end

---@type table<string, function>
local from_text = setmetatable({}, { __mode = "v" })

---@param fn any
---@param what string
---@return function
local function function_of(fn, what)
  if type(fn) ~= "string" then
    return expect.type(fn, "function", what)
  end
  local defined = from_text[fn] or cs.func(fn)
  from_text[fn] = defined
  return defined
end

---Waits for the sum. Integers are added in 64 bits.
---@param buffer cs.Buffer
---@param options? cs.CommandOptions
---@return number sum
---@return cs.ProfileEvent? profile
function algorithms.sum(buffer, options)
  local gpu = check_buffer(buffer, "the buffer", "read")
  return jobs.perform(gpu, expect.options(options, COMMAND_KEYS), reduce.sum, buffer)
end

---@param name "min"|"max"
---@return fun(buffer: cs.Buffer, options?: cs.CommandOptions): number, cs.ProfileEvent?
local function extreme(name)
  return function(buffer, options)
    local gpu = check_buffer(buffer, "the buffer", "read")
    if #buffer == 0 then
      errors.raise("argument", "an empty buffer has no %s; test #buffer first", name)
    end
    return jobs.perform(gpu, expect.options(options, COMMAND_KEYS), reduce.extreme, buffer, name)
  end
end

---Waits for the least element, which is NaN if any element is.
algorithms.min = extreme("min")
---Waits for the greatest element, which is NaN if any element is.
algorithms.max = extreme("max")

---Combines the elements in order, and waits for the result.
---@param buffer cs.Buffer
---@param fn function|string associative, and in the kernel language
---@param identity number `fn(identity, a)` must be `a`
---@param options? cs.CommandOptions
---@return number result
---@return cs.ProfileEvent? profile
function algorithms.reduce(buffer, fn, identity, options)
  local gpu = check_buffer(buffer, "the buffer", "read")
  fn = function_of(fn, "the function")
  expect.type(identity, "number", "the identity")
  identity = gpu:unpack(buffer.type, gpu:pack(buffer.type, identity, "the identity"))
  return jobs.perform(gpu, expect.options(options, COMMAND_KEYS), fold, buffer, fn, identity)
end

---@class cs.ScanOptions: cs.CommandOptions
---@field out? cs.Buffer the buffer itself by default
---@field exclusive? boolean leaves each element out of its own sum

---Prefix sums. A sum of ints that overflows is a `kernel` error.
---@param buffer cs.Buffer
---@param options? cs.ScanOptions
---@return cs.Buffer out
---@return cs.ProfileEvent? profile
function algorithms.scan(buffer, options)
  options = expect.options(options, SCAN_KEYS)
  local out = options.out == nil and buffer or options.out
  local gpu = check_buffer(buffer, "the buffer", out == buffer and "readwrite" or "read")
  if out ~= buffer then
    check_buffer(out, "`out`", "write", gpu)
    check_element(out, "`out`", buffer.type)
    check_length(out, "`out`", #buffer, "as the buffer has")
    if (out.start or 0) ~= (buffer.start or 0) then
      check_apart(out, buffer, "`out` and the buffer")
    end
  end
  local exclusive = expect.optional(options.exclusive, "boolean", "`exclusive`") or false
  return jobs.perform(gpu, options, scan, out, buffer, #buffer, exclusive, buffer.type == "int")
end

---A new buffer of the elements that `predicate` is true of, in order. It waits.
---@param buffer cs.Buffer
---@param predicate function|string in the kernel language
---@param options? cs.CommandOptions
---@return cs.Buffer kept
---@return cs.ProfileEvent? profile
function algorithms.compact(buffer, predicate, options)
  local gpu = check_buffer(buffer, "the buffer", "read")
  predicate = function_of(predicate, "the predicate")
  return jobs.perform(gpu, expect.options(options, COMMAND_KEYS), compact, buffer, predicate)
end

---@class cs.SortOptions: cs.CommandOptions
---@field values? cs.Buffer moved with the keys
---@field bits? integer how many of an integer key's low bits to compare

---Sorts in place: stable, ascending, and with NaN last.
---@param keys cs.Buffer
---@param options? cs.SortOptions
---@return cs.Buffer keys
---@return cs.ProfileEvent? profile
function algorithms.sort(keys, options)
  local gpu = check_buffer(keys, "`keys`", "readwrite")
  options = expect.options(options, SORT_KEYS)
  local values, bits =
    options.values, options.bits == nil and 32 or expect.whole(options.bits, "`bits`", 1, 32)
  if bits < 32 and keys.type == "float" then
    errors.raise("argument", "`bits` is for integer keys; leave it out for floats")
  elseif values ~= nil then
    check_buffer(values, "`values`", "readwrite", gpu)
    check_length(values, "`values`", #keys, "one for each key")
    check_apart(values, keys, "`values` and `keys`")
  end
  return jobs.perform(gpu, options, sort, keys, values, bits)
end

---Fills a buffer with floats from 0 up to 1, or integers of any value: the same on every device.
---@param buffer cs.Buffer
---@param seed integer
---@param options? cs.CommandOptions
---@return cs.Buffer buffer
---@return cs.ProfileEvent? profile
function algorithms.random(buffer, seed, options)
  local gpu = check_buffer(buffer, "the buffer", "write")
  seed = expect.whole(seed, "the seed", -MAX_SEED)
  return jobs.perform(gpu, expect.options(options, COMMAND_KEYS), random, buffer, seed)
end

---@class cs.MatmulOptions: cs.CommandOptions
---@field m integer rows of `a`
---@field n integer columns of `b`
---@field k integer columns of `a`, and rows of `b`
---@field out? cs.Buffer a new one by default

---The product of two row-major float matrices.
---@param a cs.Buffer
---@param b cs.Buffer
---@param options cs.MatmulOptions
---@return cs.Buffer out
---@return cs.ProfileEvent? profile
function algorithms.matmul(a, b, options)
  local gpu = check_buffer(a, "`a`", "read")
  options = expect.options(options, MATMUL_KEYS)
  local m = expect.whole(options.m, "`m`", 0, MAX_ELEMENTS)
  local n = expect.whole(options.n, "`n`", 0, MAX_ELEMENTS)
  local k = expect.whole(options.k, "`k`", 0, MAX_ELEMENTS)
  local function check_matrix(buffer, what, use, length, reason)
    check_buffer(buffer, what, use, gpu)
    check_element(buffer, what, "float")
    check_length(buffer, what, length, reason)
  end
  check_matrix(a, "`a`", "read", m * k, "m * k")
  check_matrix(b, "`b`", "read", k * n, "k * n")
  local out = options.out
  if out ~= nil then
    check_matrix(out, "`out`", "write", m * n, "m * n")
    check_apart(out, a, "`out` and `a`")
    check_apart(out, b, "`out` and `b`")
  elseif m * n > MAX_ELEMENTS then
    errors.raise("argument", "the product would have %.0f elements, and the limit is 2^31 - 1", m * n)
  end
  return jobs.perform(gpu, options, matmul, out or gpu:buffer("float", m * n), a, b, m, n, k)
end

return algorithms
