-- No fault is lost, and none costs a command that did no wrong.
local algorithms = require "computeshader.algorithms"
local core = require "computeshader.core"
local cs = require "computeshader"
local helpers = require "spec.compiler.helpers"
local support = require "spec.support"

local raises = support.raises

local function pause(seconds)
  local start = core.now()
  repeat
  until core.now() - start > seconds
end

support.on_each_backend("A Lua kernel's fault", function(gpu)
  local function stray(options)
    local kernel = gpu:kernel({ "int[]" }, "function(out) out[global_id(0)] = 1 end")
    local out = gpu:buffer("int", 3)
    return (kernel:run(4, { out }, options))
  end

  local function finish()
    gpu:finish()
  end

  it("comes once, as does a printed line, whatever waits and runs are around it", function()
    local random, own = support.random(7), cs.open(gpu.backend)
    local text = "function(out) if global_id(0) == 3 then print(1) end out[global_id(0)] = 1 end"
    local kernels = { own:kernel({ "int[]" }, text), own:kernel({ "int[]" }, text) }
    local out, places = own:buffer("int", 3), { {}, { queue = own:queue() } }
    -- stylua: ignore
    local steps = {
      function() own.main_queue:sync_event() end,
      function() own.main_queue:sync_event():wait() end,
      function() out:read_async() end,
      function() kernels[random(1, 2)]:run(3, { out }) end,
      function() kernels[random(1, 2)]:run(3, { out }, places[random(1, 2)]) end,
    }
    local function drop_a_run()
      local gate = own:user_event()
      own.main_queue:sync_event()
      out:fill(0, { after = { gate } })
      if random(1, 2) == 1 then
        out:read_async()
      end
      local ok, message = pcall(kernels[1].run, kernels[1], 3, { out })
      gate:fail()
      return ok or error(message, 0)
    end
    local function play(round)
      local faults, faulty = 0, random(1, 6)
      local function attempt(...)
        local ok, message = pcall(...)
        faults = faults + (ok and 0 or assert(message:find("index 3"), message) and 1)
      end
      steps[6] = round > 200 and own.features.opencl and drop_a_run or nil
      for step = 1, 6 do
        if step == faulty then
          attempt(kernels[1].run, kernels[1], 4, { out })
        end
        attempt(steps[random(1, #steps)])
      end
      attempt(own.finish, own)
      assert.equal(1, faults)
    end
    for round = 1, 400 do
      local lines = helpers.printed(function()
        play(round)
      end)
      assert.equal(1, #lines)
    end
    own:release()
  end)

  it("outlives its queue, whether released or dropped", function()
    local queue = gpu:queue()
    stray({ queue = queue })
    queue:release()
    raises("kernel", "index 3", finish)
    stray({ queue = gpu:queue() })
    support.collect()
    raises("kernel", "index 3", finish)
  end)

  for _, ending in ipairs({
    "",
    "gpu.main_queue:sync_event()",
    "os.exit(0, true)",
    "gpu:release()",
    "gpu, kernel = nil; collectgarbage()",
  }) do
    it("is printed once if it is still pending at: " .. ending, function()
      local code = [[
        gpu = require("computeshader").open({ backend = %q, name = %q })
        kernel = gpu:kernel({ "int[]" }, "function(out) out[global_id(0)] = 1 end")
        kernel:run(4, { gpu:buffer("int", 3) }, { queue = gpu:queue() })
      ]]
      local to_stderr_only = [[sh -c '"$@" >/dev/null' sh]]
      local output, status = support.run_lua(code:format(gpu.backend, gpu.name) .. ending, to_stderr_only)
      assert.same({ 1, 0 }, { select(2, output:gsub("kernel error: [^\n]*index 3", "")), status })
    end)
  end

  it("comes from a read of what it wrote, on another queue", function()
    local kernel = gpu:kernel({ "int[]", "int" }, "function(out, at) out[at] = 1 end")
    for _, length in ipairs({ 3, 2 ^ 23 }) do
      local out, other = gpu:buffer("int", length), gpu:queue()
      for _, read in ipairs({
        out.read,
        function()
          out:read_async():read()
        end,
      }) do
        kernel:run(1, { out, -1 }, { queue = other })
        raises("kernel", "index -1", function()
          read(out)
        end)
      end
    end
  end)

  it("comes from a wait for its profile", function()
    raises("kernel", "index 3", function()
      stray({ profile = true }):time_elapsed()
    end)
  end)

  it("does not cost the run that raises it", function()
    local count = gpu:kernel({ "int[]", "int" }, "function(out, at) out[at] = out[at] + 1 end")
    local counter, runs = gpu:buffer("int", 1), 0
    stray()
    repeat
      pause(0.011)
      runs = runs + 1
    until not pcall(count.run, count, 1, { counter, 0 }) or runs == 5000
    assert.equal(runs, counter:get(0))
  end)

  it("does not cut a sort short", function()
    local keys = gpu:buffer("uint", 150000)
    algorithms.sort(keys)
    algorithms.random(keys, 2)
    stray()
    pause(0.011)
    gpu.main_queue:sync_event()
    algorithms.sort(keys)
    raises("kernel", "index 3", finish)
    local list = keys:totable()
    for i = 2, #list do
      assert(list[i - 1] <= list[i])
    end
  end)
end)

support.on_each_backend("A Lua kernel's arguments", function(gpu)
  it("may not be one image that is read and written", function()
    local kernel = gpu:kernel({ "image", "image" }, "function(from, to) to:set(0, 0, from:get(1, 0)) end")
    local a, b = gpu:image("r32f", { 2, 1 }, { data = { 1, 2 } }), gpu:image("r32f", { 2, 1 })
    raises("argument", '"from" and "to" are one image', function()
      kernel:run(1, { a, a })
    end)
    kernel:run(1, { a, b })
    kernel:run(1, { b, a })
    raises("argument", '"from" and "to" are one image', function()
      kernel:run(1, { b, b })
    end)
    assert.same({ { 0, 2 }, { 2, 0 } }, { a:totable(), b:totable() })
  end)

  it("bring their own lengths each time that they come back", function()
    local kernel = gpu:kernel({ "int[]" }, "function(out) out[global_id(0)] = #out end")
    local short, long = gpu:buffer("int", 2), gpu:buffer("int", 3)
    for _ = 1, 2 do
      kernel:run(2, { short })
      kernel:run(3, { out = long })
      assert.same({ { 2, 2 }, { 3, 3, 3 } }, { short:totable(), long:totable() })
    end
    raises("kernel", "index 2", function()
      kernel:run(3, { short })
      gpu:finish()
    end)
  end)

  it("may not have a struct's fields in another order", function()
    local Point = cs.struct { { "x", "float" }, { "y", "float" } }
    local kernel = gpu:kernel({ cs.array(Point) }, "function(points) points[0].x = 1 end")
    raises("argument", 'the field "y"', function()
      kernel:run(1, { gpu:buffer(cs.struct { { "y", "float" }, { "x", "float" } }, 1) })
    end)
    local renamed = gpu:buffer(cs.struct { { "u", "float" }, { "v", "float" } }, 1)
    kernel:run(1, { renamed })
    assert.same({ u = 1, v = 0 }, renamed:get(0))
  end)

  it("may not be bytes where the kernel takes other elements", function()
    for _, spec in ipairs({ "float[]", "uint[]" }) do
      local kernel = gpu:kernel({ spec }, "function(out) out[0] = 1 end")
      raises("argument", { "not of uint8", "from the same bytes" }, function()
        kernel:run(1, { gpu:buffer("uint8", 8) })
      end)
    end
  end)

  it("go by the user's names in errors", function()
    local kernel = gpu:kernel({ "int[]" }, "function(input) input[0] = math.maxinteger end")
    local whole = gpu:buffer("int", 64)
    raises("argument", 'argument "input" is a slice', function()
      kernel:run(1, { whole:slice(1) })
    end)
    kernel:run(1, { whole })
    assert.equal(2147483647, whole:get(0))
    raises("compile", ": the predicate must return a boolean", function()
      algorithms.compact(whole, function(value)
        return value % 2
      end)
    end)
  end)
end)
