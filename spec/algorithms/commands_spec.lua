-- What all the algorithms share: refusals, queues, kernels and scratch memory.
local algorithms = require "computeshader.algorithms"
local core = require "computeshader.core"
local cs = require "computeshader"
local support = require "spec.support"

local function is_positive(value)
  return value > 0
end

---Calls `body()` while `core[name]` is `replacement(original, ...)`.
local function with_core(name, replacement, body)
  local original = core[name]
  core[name] = function(...)
    return replacement(original, ...)
  end
  local ok, problem = pcall(body)
  core[name] = original
  assert(ok, problem)
end

local function run_all(buffer, options)
  return {
    { algorithms.random(buffer, 1, options) },
    { algorithms.sum(buffer, options) },
    { algorithms.max(buffer, options) },
    { algorithms.reduce(buffer, math.min, 1, options) },
    { algorithms.sort(buffer, options) },
    { algorithms.scan(buffer, options) },
    { algorithms.compact(buffer, is_positive, options) },
  }
end

support.on_each_backend("Algorithms", function(gpu)
  it("refuse bad input, and leave the buffers as they were", function()
    local ints, floats = gpu:buffer("int", { 3, 1, 2, 0 }), gpu:buffer("float", { 4, 3, 2, 1 })
    local vectors, short = gpu:buffer("vec2", 4), gpu:buffer("float", 3)
    local fixed = gpu:buffer("int", { 2, 1, 0, 0 }, { access = "read" })
    local other = cs.open(gpu.backend)
    local half = gpu.limits.slice_alignment / 4
    local long = gpu:buffer("int", 3 * half)
    for _, case in ipairs({
      { "must hold int, uint or float, not vec2", "sum", vectors },
      { "not uint8", "sort", gpu:buffer("uint8", 4) },
      { "not double", "random", gpu:buffer("double", 4), 1 },
      { "must be a Buffer, not a table", "scan", { 1, 2 } },
      { "an empty buffer has no min", "min", gpu:buffer("int", 0) },
      { "an empty buffer has no max", "max", gpu:buffer("float", 0) },
      { "the identity must be a number, not nil", "reduce", ints, math.max },
      { "the identity: expected a whole number", "reduce", ints, math.max, 0.5 },
      { "the predicate must be a function", "compact", ints, 5 },
      { 'did you mean "exclusive"', "scan", ints, { exclusiv = true } },
      { "`exclusive` must be a boolean", "scan", ints, { exclusive = 1 } },
      { "`out` must hold int, not float", "scan", ints, { out = floats } },
      { "`out` has 3 elements, and must have 4", "scan", floats, { out = short } },
      { "share memory", "scan", long:slice(0, 2 * half), { out = long:slice(half) } },
      { 'has access "read"', "scan", fixed },
      { "`values` has 3 elements, and must have 4", "sort", ints, { values = short } },
      { '`values` has access "read"', "sort", ints, { values = fixed } },
      { "another device", "sort", ints, { values = other:buffer("int", 4) } },
      { "share memory", "sort", ints, { values = ints:slice(0) } },
      { "`bits` must be a whole number from 1 to 32", "sort", ints, { bits = 33 } },
      { "`bits` is for integer keys", "sort", floats, { bits = 8 } },
      { "the seed must be a whole number", "random", floats, 0.5 },
      { "`k` must be a whole number", "matmul", floats, floats, { m = 2, n = 2 } },
      { "`b` has 3 elements, and must have 4 (k * n)", "matmul", floats, short, { m = 2, n = 2, k = 2 } },
      { "`a` must hold float, not int", "matmul", ints, floats, { m = 2, n = 2, k = 2 } },
      { "share memory", "matmul", floats, floats, { m = 2, n = 2, k = 2, out = floats } },
      {
        "the limit is 2^31 - 1",
        "matmul",
        short:slice(0, 0),
        short:slice(0, 0),
        { m = 2 ^ 20, n = 2 ^ 20, k = 0 },
      },
    }) do
      support.raises("argument", case[1], function()
        algorithms[case[2]](support.unpack(case, 3))
      end)
    end
    other:release()
    assert.same({ { 3, 1, 2, 0 }, { 4, 3, 2, 1 } }, { ints:totable(), floats:totable() })
    ints:release()
    support.raises("lifetime", "released", function()
      algorithms.sum(ints)
    end)
  end)

  it("report mistakes in the user's function at its line", function()
    local buffer, allowed = gpu:buffer("int", { 1, 5 }), { 1, 0 }
    support.raises("compile", "commands_spec.lua", function()
      algorithms.compact(buffer, function(value)
        return #tostring(value) > 1
      end)
    end)
    support.raises("kernel", { "commands_spec.lua", "index 5" }, function()
      algorithms.compact(buffer, function(value)
        return allowed[value] > 0
      end)
    end)
  end)

  it("leave the buffers as they were when any allocation fails", function()
    local keys, values = algorithms.random(gpu:buffer("uint", 70001), 1), gpu:buffer("float", 70001)
    algorithms.random(values, 2)
    for _, command in ipairs({ algorithms.sort, algorithms.scan, algorithms.sum }) do
      local before, allowed, ok = keys:read() .. values:read(), 0, false
      while not ok do
        local options, left =
          { queue = gpu:queue(), values = command == algorithms.sort and values or nil }, allowed
        with_core("buffer", function(allocate, ...)
          left = left - 1
          if left < 0 then
            return nil, "memory", "the device is full"
          end
          return allocate(...)
        end, function()
          local message
          ok, message = pcall(command, keys, options)
          options.queue:finish()
          if not ok then
            assert.matches("memory error: the device is full", message)
            assert.is_true(before == keys:read() .. values:read())
          end
        end)
        allowed = allowed + 1
      end
      assert.is_true(allowed > 1)
    end
  end)

  it("take a queue, events and `profile`", function()
    local buffer = gpu:buffer("float", 5000)
    local expected = run_all(buffer)[7][1]:read()
    local queue = gpu:queue()
    local results =
      run_all(buffer, { queue = queue, after = { gpu.main_queue:sync_event() }, profile = true })
    queue:finish()
    assert.is_true(expected == results[7][1]:read())
    for _, result in ipairs(results) do
      assert.is_true(result[2]:time_elapsed() >= 0)
    end
  end)

  it("compile once a device, also for new closures of the same code", function()
    local function run(length)
      local buffer = gpu:buffer("float", length)
      run_all(buffer)
      algorithms.compact(buffer, function(value)
        return value < 2
      end)
    end
    run(300000)
    support.collect()
    with_core("program", function()
      error("a kernel was compiled again")
    end, function()
      run(290001)
    end)
  end)

  it("compile nothing when a captured threshold changes", function()
    local buffer = gpu:buffer("float", { 1, 2, 3, 4 })
    local function count_below(threshold)
      return #algorithms.compact(buffer, function(value)
        return value < threshold
      end)
    end
    assert.equal(0, count_below(0.5))
    with_core("program", function()
      error("a kernel was compiled again")
    end, function()
      assert.same({ 1, 2, 4, 2 }, { count_below(1.5), count_below(2.25), count_below(9.5), count_below(3) })
    end)
  end)

  it("keep within their scratch memory, and give it up when idle", function()
    local fresh = cs.open({ backend = gpu.backend, name = gpu.name })
    local keys = algorithms.random(fresh:buffer("uint", 2 ^ 21), 1)
    local function run(buffer, options, names)
      for name in names:gmatch("%a+") do
        algorithms[name](buffer, options)
      end
      fresh:finish()
    end
    local function scratch_of(names)
      local queue = fresh:queue()
      run(keys:slice(0, 1), { queue = queue }, names)
      local before = core.held_bytes(fresh)
      run(keys, { queue = queue }, names)
      return (core.held_bytes(fresh) - before) / keys.size, queue
    end
    run(keys, { queue = fresh:queue() }, "sum scan sort")
    support.collect()
    local small, kept = scratch_of("sum scan")
    local large, queue = scratch_of("sort")
    assert.is_true(small > 0 and small < 0.01 and large > 1 and large < 1.05, small .. " " .. large)
    local held = core.held_bytes(fresh)
    with_core("now", function(now)
      return now() + 2
    end, support.collect)
    assert.is_true(core.held_bytes(fresh) <= held - keys.size)
    kept:release()
    queue:release()
    fresh:release()
  end)
end)

describe("a predicate that returns no boolean", function()
  it("is blamed, and not the library, when that is installed under a long path", function()
    support.in_folder({}, function(folder)
      local library = folder .. "/" .. ("long"):rep(20)
      support.shell(("ln -s %s %s"):format(support.quote(support.root .. "/lua"), support.quote(library)))
      local output = support.run_lua(
        ([[
        package.path = %q .. package.path
        local cs, algorithms = require "computeshader", require "computeshader.algorithms"
        algorithms.compact(cs.open():buffer("int", 4), cs.func("function(x) return x %% 2 end"))]]):format(
          library .. "/?.lua;" .. library .. "/?/init.lua;"
        )
      )
      assert.matches("compile error: [text]:1: the predicate must return a boolean", output, 1, true)
    end)
  end)
end)
