local support = require "spec.support"

local function opening(backend)
  return ([[
    cs, kernels = require "computeshader", dofile "spec/support/kernels.lua"
    function double(name) return assert(package.loadlib(%q, "process_" .. name)) end
    backend = %q
  ]]):format(support.double("process"), backend)
end

for _, backend in ipairs(support.BACKENDS) do
  describe("a process on " .. backend, function()
    it("has two Lua states in two threads work side by side", function()
      local work = opening(backend)
        .. [[
        local gpu = cs.open(backend)
        local add = gpu:kernel({ "int[]", "int" }, "function(y, a) y[global_id(0)] = y[global_id(0)] + a end")
        local y = gpu:buffer("int", 1000)
        for turn = 1, 300 do
          add:run(y, { y, STEP })
          assert(y:get(999) == turn * STEP and gpu:buffer("int", { turn }):get(0) == turn)
        end
        return tostring(y:get(0))]]
      local code = ("print(double 'threads'(%q, %q))"):format("STEP = 1 " .. work, "STEP = 7 " .. work)
      local loader = opening(backend):gsub('require "computeshader"', "nil") -- the threads are the first to load it
      assert.same({ "300\t2100\n", 0 }, { support.run_lua(loader .. code) })
    end)

    it("gives a forked child an error, and goes on itself", function()
      local output, status = support.run_lua(opening(backend) .. [[
        local gpu = cs.open(backend)
        local y, saxpy = gpu:buffer("float", { 1 }), gpu:program(kernels.saxpy)
        saxpy:run(1, { y, y, 1 })
        local pending = y:read_async()
        gpu:finish()
        local status = double "fork"()
        if not status then
          for _, call in ipairs({
            function() y:read() end,
            function() saxpy:run(1, { y, y, 1 }) end,
            function() pending:read() end,
            function() cs.open(backend) end,
          }) do
            print((select(2, pcall(call)):match("device error: .*(fork)")))
          end
          os.exit(3, true)
        end
        print(status, y:get(0) == 2)]])
      assert.same({ ("fork\n"):rep(4) .. 3 * 256 .. "\ttrue\n", 0 }, { output, status })
    end)

    it("has a device error from a fault on, until it opens a new device", function()
      local output, status = support.run_lua(opening(backend) .. [[
        local faults = require "spec.reliability.faults"
        faults.hook(backend)
        local gpu = cs.open(backend)
        local y, saxpy = gpu:buffer("float", { 1 }), gpu:program(kernels.saxpy)
        saxpy:run(1, { y, y, 1 })
        local first
        for call = 2, 9 do -- until the call that fails is no allocation
          first = select(3, faults.run(call, faults.DEVICE_LOST[backend], function() y:read() end))
          if first and not first:find("memory error") then break end
        end
        print(first:match("device error: .*(cs.open again)"))
        for _, call in ipairs({
          function() y:read() end,
          function() saxpy:run(1, { y, y, 1 }) end,
          function() gpu:buffer("int", 1) end,
          function() gpu:finish() end,
        }) do
          print(select(2, pcall(call)):match("device error: .*(cs.open again)"))
        end
        print(y)
        gpu:release()
        print(cs.open(backend):buffer("int", { 7 }))]])
      local expected = ("cs.open again\n"):rep(5) .. "Buffer(float[1]: unreadable)\nBuffer(int[1]: 7)\n"
      assert.same({ expected, 0 }, { output, status })
    end)
  end)
end

describe("a GPU that the system has reset, on cl", function()
  it("gives a device error that names the watchdog", function()
    local output, status = support.run_lua(opening("cl") .. [[
      local faults = require "spec.reliability.faults"
      faults.hook(backend, { clWaitForEvents = true, clEnqueueReadBuffer = true })
      local OUT_OF_RESOURCES = -5
      for _, method in ipairs({ "read", "finish" }) do
        local gpu = cs.open(backend)
        local y, saxpy = gpu:buffer("float", 1e5), gpu:program(kernels.saxpy)
        saxpy:run(1, { y, y, 1 })
        local object = method == "read" and y or gpu
        print(select(3, faults.run(1, OUT_OF_RESOURCES, function() object[method](object) end))
          :match("device error: .*(watchdog)"))
      end]])
    assert.same({ "watchdog\nwatchdog\n", 0 }, { output, status })
  end)
end)

-- llvmpipe runs a kernel inside the call that enqueues it, and ends its loops early, so it has no long wait.
describe("the REPL on cl", function()
  it("comes back from a long wait at Ctrl-C", function()
    local lines = {
      (opening("cl"):gsub("\n", " ")),
      [[gpu = cs.open "cl" state = gpu:buffer("uint", 1) churn = gpu:program(kernels.churn)]],
      [[for _ = 1, 8 do churn:run(1, { state, 2 ^ 30 }) end done = gpu.main_queue:sync_event()]],
      [[pid = io.open("/proc/self/stat"):read("*n")]],
      [[interrupt = io.popen("sleep 0.3; kill -INT " .. pid) gpu:finish()]],
      [[print("done:", done:ready()) io.stdout:flush() os.execute("kill -KILL " .. pid)]],
    }
    local script = support.quote(table.concat(lines, "\n"))
    local output =
      support.shell(("printf '%%s\\n' %s | timeout 120 %s -i"):format(script, support.interpreter))
    assert.matches("interrupted!.*done:\tfalse", output)
  end)
end)
