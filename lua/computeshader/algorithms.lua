-- Parallel algorithms on buffers and grids. Every argument is checked here, before anything runs.
local cs = require "computeshader" -- first: in a packed LÖVE game, it is what finds the C modules

local checks = require "computeshader.toolbox.checks"
local errors = require "computeshader.base.errors"
local expect = require "computeshader.base.expect"
local jobs = require "computeshader.toolbox.jobs"
local map = require "computeshader.algorithms.map"
local neighbours = require "computeshader.algorithms.neighbours"
local reduce = require "computeshader.algorithms.reduce"
local slices = require "computeshader.algorithms.slices"
local vectors = require "computeshader.lang.vectors"

local algorithms = {}

local MAX_ELEMENTS, MAX_SEED = checks.MAX_ELEMENTS, 2 ^ 53 - 1
local MAX_BINS, MAX_OPERANDS = 2 ^ 24, 32
local COMMAND_KEYS = expect.set("queue", "after", "profile")
local OUT_KEYS = expect.set("queue", "after", "profile", "out")
local HISTOGRAM_KEYS = expect.set("queue", "after", "profile", "out", "range")
local SCAN_KEYS = expect.set("queue", "after", "profile", "out", "exclusive")
local SORT_KEYS = expect.set("queue", "after", "profile", "values", "bits")
local MATMUL_KEYS = expect.set("queue", "after", "profile", "m", "n", "k", "out")

local check_buffer, check_numbers, check_length = checks.buffer, checks.numbers, checks.length

local sum, extreme_of, place_of = reduce.sum, reduce.extreme, reduce.place
-- Each other algorithm, made to take any slice.
local compact = slices.allow(require "computeshader.algorithms.compact", "read")
local fft = slices.allow(require "computeshader.algorithms.fft", "write", "read")
local fold = slices.allow(require "computeshader.algorithms.fold", "read")
local histogram = slices.allow(require "computeshader.algorithms.histogram", "write", "read")
local index_points = slices.allow(neighbours.index, "read")
local matmul = slices.allow(require "computeshader.algorithms.matmul", "write", "read", "read")
local random = slices.allow(require "computeshader.algorithms.random", "write")
local scan = slices.allow(require "computeshader.algorithms.scan", "write", "read")
local sort = slices.allow(require "computeshader.algorithms.sort", "readwrite", "readwrite")

---Waits for the sum. Integers are added in 64 bits.
---@param buffer cs.Buffer
---@param options? cs.CommandOptions
---@return number sum
---@return cs.ProfileEvent? profile
function algorithms.sum(buffer, options)
  local gpu = check_numbers(buffer, "the buffer", "read")
  return jobs.perform(gpu, expect.options(options, COMMAND_KEYS), sum, buffer)
end

---@param buffer any
---@param name string
---@return cs.Device
local function check_not_empty(buffer, name)
  local gpu, fields = check_numbers(buffer, "the buffer", "read")
  if fields.length == 0 then
    errors.raise("argument", "an empty buffer has no %s; test #buffer first", name)
  end
  return gpu
end

---@param name "min"|"max"
---@return fun(buffer: cs.Buffer, options?: cs.CommandOptions): number, cs.ProfileEvent?
local function extreme(name)
  return function(buffer, options)
    local gpu = check_not_empty(buffer, name)
    return jobs.perform(gpu, expect.options(options, COMMAND_KEYS), extreme_of, buffer, name)
  end
end

---Waits for the least element, which is NaN if any element is.
algorithms.min = extreme("min")
---Waits for the greatest element, which is NaN if any element is.
algorithms.max = extreme("max")

---@param name "min"|"max"
---@return fun(buffer: cs.Buffer, options?: cs.CommandOptions): integer, number, cs.ProfileEvent?
local function place(name)
  return function(buffer, options)
    local gpu = check_not_empty(buffer, name)
    local found, profile = jobs.perform(gpu, expect.options(options, COMMAND_KEYS), place_of, buffer, name)
    if profile then
      return found[1], found[2], profile
    end
    return found[1], found[2]
  end
end

---Waits for the first index of the least element, from 0, and that element.
algorithms.argmin = place("min")
---Waits for the first index of the greatest element, from 0, and that element.
algorithms.argmax = place("max")

---For each type of number, the last identity that was found to fit it.
local last_identity = {}

---Combines the elements in order, and waits for the result.
---@param buffer cs.Buffer
---@param fn function|string associative, and in the kernel language
---@param identity any `fn(identity, a)` must be `a`
---@param options? cs.CommandOptions
---@return any result
---@return cs.ProfileEvent? profile
function algorithms.reduce(buffer, fn, identity, options)
  local gpu, fields = check_buffer(buffer, "the buffer", "read")
  fn = checks.func(fn, "the function")
  local is_number = fields.list_type.element.kind == "scalar"
  if is_number then
    check_numbers(buffer, "the buffer", "read") -- a narrow type could not hold the partial results
  end
  expect.type(identity, is_number and "number" or "table", "the identity")
  if identity ~= last_identity[fields.type] then
    identity = gpu:unpack(fields.type, gpu:pack(fields.type, identity, "the identity"))
    last_identity[fields.type] = is_number and identity or nil
  end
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
  local gpu, fields = check_numbers(buffer, "the buffer", out == buffer and "readwrite" or "read")
  if out ~= buffer then
    local _, out_fields = check_numbers(out, "`out`", "write", gpu)
    checks.element(out_fields, "`out`", fields.type)
    check_length(out_fields, "`out`", fields.length, "as the buffer has")
    checks.same_or_apart(out, buffer, "`out` and the buffer")
  end
  local exclusive = expect.optional(options.exclusive, "boolean", "`exclusive`") or false
  return jobs.perform(gpu, options, scan, out, buffer, fields.length, exclusive, fields.type == "int")
end

---A new buffer of the elements that `predicate` is true of, in order. It waits.
---@param buffer cs.Buffer
---@param predicate function|string in the kernel language
---@param options? cs.CommandOptions
---@return cs.Buffer kept
---@return cs.ProfileEvent? profile
function algorithms.compact(buffer, predicate, options)
  local gpu = check_buffer(buffer, "the buffer", "read")
  predicate = checks.func(predicate, "the predicate")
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
  local gpu = check_numbers(keys, "`keys`", "readwrite")
  options = expect.options(options, SORT_KEYS)
  local values, bits =
    options.values, options.bits == nil and 32 or expect.whole(options.bits, "`bits`", 1, 32)
  if bits < 32 and keys.type == "float" then
    errors.raise("argument", "`bits` is for integer keys; leave it out for floats")
  elseif values ~= nil then
    check_buffer(values, "`values`", "readwrite", gpu)
    check_length(values, "`values`", #keys, "one for each key")
    checks.apart(values, keys, "`values` and `keys`")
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
  local gpu = check_numbers(buffer, "the buffer", "write")
  seed = expect.whole(seed, "the seed", -MAX_SEED)
  return jobs.perform(gpu, expect.options(options, COMMAND_KEYS), random, buffer, seed)
end

local function check_matrix(gpu, buffer, what, use, length, reason)
  local _, fields = check_numbers(buffer, what, use, gpu)
  checks.element(fields, what, "float")
  check_length(fields, what, length, reason)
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
  local gpu, a_fields = check_numbers(a, "`a`", "read")
  options = expect.options(options, MATMUL_KEYS)
  local m = expect.whole(options.m, "`m`", 0, MAX_ELEMENTS)
  local n = expect.whole(options.n, "`n`", 0, MAX_ELEMENTS)
  local k = expect.whole(options.k, "`k`", 0, MAX_ELEMENTS)
  checks.element(a_fields, "`a`", "float")
  check_length(a_fields, "`a`", m * k, "m * k")
  check_matrix(gpu, b, "`b`", "read", k * n, "k * n")
  local out = options.out
  if out ~= nil then
    check_matrix(gpu, out, "`out`", "write", m * n, "m * n")
    checks.apart(out, a, "`out` and `a`")
    checks.apart(out, b, "`out` and `b`")
  elseif m * n > MAX_ELEMENTS then
    errors.raise("argument", "the product would have %.0f elements, and the limit is 2^31 - 1", m * n)
  end
  return jobs.perform(
    gpu,
    options,
    matmul,
    out or gpu:buffer("float", m * n, jobs.unfilled("float")),
    a,
    b,
    m,
    n,
    k
  )
end

---@class cs.OutOptions: cs.CommandOptions
---@field out? cs.Buffer a new one by default

local OPERAND_NAMES = {}
for i = 1, MAX_OPERANDS do
  OPERAND_NAMES[i] = "operand " .. i
end

---@return any model the first grid among the operands and `out`, or else the first buffer
---@return (cs.Buffer|false)[] fields of each operand that is a buffer
---@return cs.Device
local function check_operands(operands, count, out)
  ---@type any, any, string, any, any
  local model, model_fields, model_name, gpu, fields_of = nil, nil, "", nil, {}
  for i = 1, out == nil and count or count + 1 do
    ---@type any, string, any
    local operand, what, fields = out, "`out`", false
    if i <= count then
      operand, what = operands[i], OPERAND_NAMES[i]
    end
    local form = type(operand)
    if i > count or form == "userdata" and cs.type(operand) then
      gpu, fields = check_buffer(operand, what, i > count and "write" or "read", gpu)
      ---@cast fields cs.Buffer|cs.Grid
      if model then
        checks.shape(fields, what, model_fields, model_name)
      end
      if not model or fields.dimensions and not model_fields.dimensions then
        model, model_fields, model_name = operand, fields, what
      end
    elseif form ~= "number" and form ~= "boolean" and not vectors.parts(operand) then
      local format = "%s must be a Buffer, a grid, a number, a boolean or a vector, not %s"
      errors.raise("argument", format, what, errors.describe(operand))
    end
    fields_of[i] = fields
  end
  for i = 1, out and count or 0 do
    if fields_of[i] then
      checks.same_or_apart(out, operands[i], "`out` and " .. OPERAND_NAMES[i])
    end
  end
  if not model then
    errors.raise("argument", "map needs a Buffer or a grid, as an operand or as `out`")
  end
  return model, fields_of, gpu
end

---Calls `fn` on the elements at each place of some buffers or grids, in one kernel. Other operands are passed as they are.
---@param fn function|string in the kernel language
---@param ... any the operands, and then perhaps a cs.OutOptions
---@return cs.Buffer out a new buffer or grid by default, of the type that `fn` returns
---@return cs.ProfileEvent? profile
function algorithms.map(fn, ...)
  fn = checks.func(fn, "the function")
  local operands, count, options = { ... }, select("#", ...), nil
  local last = operands[count]
  if count > 0 and (last == nil or type(last) == "table" and not getmetatable(last) and last[1] == nil) then
    options, operands[count], count = last, nil, count - 1
  end
  options = expect.options(options, OUT_KEYS)
  if count > MAX_OPERANDS then
    errors.raise("argument", "map takes up to %d operands, not %d", MAX_OPERANDS, count)
  end
  local model, fields_of, gpu = check_operands(operands, count, options.out)
  return jobs.perform(gpu, options, map, fn, operands, fields_of, model, options.out)
end

---@class cs.HistogramOptions: cs.OutOptions
---@field range? number[] the lowest and the highest value that are counted; by default those of the buffer

local function histogram_of_all(job, counts, buffer)
  local low, high = 0, 1
  if #buffer > 0 then
    low, high = extreme_of(job, buffer, "min"), extreme_of(job, buffer, "max")
  end
  if high - low ~= high - low or high - low == math.huge then
    errors.raise("argument", "the buffer holds NaN or an infinity, so the histogram needs a `range`")
  elseif low == high then
    local half = math.max(0.5, math.abs(low) * 2 ^ -24)
    low, high = low - half, high + half
  end
  return histogram(job, counts, buffer, low, high)
end

---Counts the elements in each of some equal bins. A bin holds its lower edge, and the last one its upper edge too.
---@param buffer cs.Buffer
---@param bins integer
---@param options? cs.HistogramOptions
---@return cs.Buffer counts of int
---@return cs.ProfileEvent? profile
function algorithms.histogram(buffer, bins, options)
  local gpu = check_numbers(buffer, "the buffer", "read")
  bins, options =
    expect.whole(bins, "the number of bins", 1, MAX_BINS), expect.options(options, HISTOGRAM_KEYS)
  local out, range = options.out, options.range
  if out ~= nil then
    check_buffer(out, "`out`", "readwrite", gpu)
    checks.element(out, "`out`", "int")
    check_length(out, "`out`", bins, "one for each bin")
    checks.apart(out, buffer, "`out` and the buffer")
  end
  if
    range ~= nil
    and (
      expect.list(range, "`range`") ~= 2
      or checks.finite(range[1], "the start of `range`") >= checks.finite(range[2], "the end of `range`")
    )
  then
    errors.raise("argument", "`range` must be a low and a higher number, like { 0, 1 }")
  end
  out = out or gpu:buffer("int", bins, jobs.unfilled("int"))
  if range == nil then
    return jobs.perform(gpu, options, histogram_of_all, out, buffer)
  end
  return jobs.perform(gpu, options, histogram, out, buffer, range[1], range[2])
end

local POWERS_OF_TWO = {}
for bits = 0, 30 do
  POWERS_OF_TWO[2 ^ bits] = true
end

---@param is_inverse boolean
---@return fun(values: cs.Buffer|cs.Grid, options?: cs.OutOptions): cs.Buffer, cs.ProfileEvent?
local function fourier(is_inverse)
  return function(values, options)
    local gpu, fields = check_buffer(values, "the buffer", "read")
    ---@cast fields cs.Buffer|cs.Grid
    checks.element(fields, "the buffer", "vec2", "float")
    options = expect.options(options, OUT_KEYS)
    local out, length = options.out, fields.length
    if fields.dimensions == 3 or not POWERS_OF_TWO[length] then
      local format = "a Fourier transform takes one or two axes, each a power of two long, not %s"
      errors.raise(
        "argument",
        format,
        table.concat(fields.dimensions and checks.size_of(fields) or { length }, "x")
      )
    elseif out ~= nil then
      check_buffer(out, "`out`", "readwrite", gpu)
      checks.element(out, "`out`", "vec2")
      checks.shape(out, "`out`", values, "the input")
      checks.same_or_apart(out, values, "`out` and the buffer")
    end
    out = out or jobs.new_like(fields, "vec2")
    return jobs.perform(gpu, options, fft, out, values, length, fields.width or length, is_inverse)
  end
end

---The discrete Fourier transform of a buffer or a 2D grid, of `vec2` as complex numbers or of `float`.
algorithms.fft = fourier(false)
---Undoes `fft`.
algorithms.inverse_fft = fourier(true)

---Sorts points into cells, for `each_neighbour`.
---@param points cs.Buffer of vec2 or vec3
---@param radius number
---@param options? cs.CommandOptions
---@return cs.Buffer index which a kernel takes as "int[]"
---@return cs.ProfileEvent? profile
function algorithms.neighbours(points, radius, options)
  local gpu = check_buffer(points, "`points`", "read")
  checks.element(points, "`points`", "vec2", "vec3")
  if checks.finite(radius, "the radius") < 1e-18 or radius > 1e18 then
    errors.raise("argument", "the radius must be from 1e-18 to 1e18, not %s", tostring(radius))
  elseif #points > neighbours.MAX_POINTS then
    errors.raise("argument", "there are %d points, and the limit is 2^28", #points)
  end
  return jobs.perform(gpu, expect.options(options, COMMAND_KEYS), index_points, points, radius)
end

algorithms.each_neighbour = neighbours.each

return algorithms
