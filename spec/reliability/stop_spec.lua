-- The host's side of stopping a kernel. The loop here polls the stop word by hand, and ends by itself in time.
local support = require "spec.support"

local OPENING = [=[
  cs, core = require "computeshader", require "computeshader.core"
  local buffer, hidden = require "computeshader.memory.buffer", require "computeshader.data.hidden"
  gpu = cs.open(%q)
  local loop = "uint i = 0u, x = 1u; for (; i < turns; i++) { x = x * x + i; "
    .. "if ((i & 16383u) == 0u) { if (words[STOP] != 0u) break; } } done[0] = x == 7u ? 0u : i;"
  spin = gpu:program({
    cl = "kernel void spin(global uint *done, volatile global uint *words, uint turns) {" .. loop .. "}",
    glsl = "layout(local_size_x = 1) in; buffer A { uint done[]; }; coherent volatile buffer B { uint words[]; };"
      .. "uniform uint turns; void main() {" .. loop .. "}",
  }, { defines = { STOP = hidden.STOP } })
  done = gpu:buffer("uint", 1)
  function start(turns, queue)
    queue = queue or gpu.main_queue
    local words = core.report_buffer(queue, 4 * (hidden.STOP + 1))
    buffer.adopt(words, buffer.describe(gpu, "uint"), hidden.STOP + 1, "readwrite")
    -- A CPU gets more groups than it has threads.
    spin:run(64, { done = done, words = words, turns = turns }, { queue = queue, group_size = 1 })
  end
  -- Minutes on a CPU, and seconds on a GPU.
  LONG = gpu.type == "gpu" and 2 ^ 29 or 2 ^ 32 - 1
  start(1)
  gpu:finish()
  function interrupt_soon()
    pipe = io.popen("sleep 0.5; kill -INT " .. io.open("/proc/self/stat"):read("*n"))
  end
]=]

for _, backend in ipairs(support.BACKENDS) do
  local it = require("spec.support.feature")(not support.device(backend).features.loop_limit, "endless loops")

  local function run(code)
    return support.run_lua(OPENING:format(backend) .. code, "timeout 60")
  end

  describe("a kernel that polls the stop word on " .. backend, function()
    for _, wait in ipairs({
      "gpu:finish()",
      "done:get(0)",
      "done:read_async():read()",
      "done:get(0, { queue = gpu:queue() })",
      "start(LONG) large:write(large_bytes) gpu:finish()",
    }) do
      it("is stopped by Ctrl-C in " .. wait .. ", and later runs are whole", function()
        local output, status = run([[
          large, large_bytes = gpu:buffer("uint8", 2 ^ 20), ("x"):rep(2 ^ 20)
          interrupt_soon()
          print(select(2, pcall(function() start(LONG) ]] .. wait .. [[ end)):match("interrupted!"))
          print(done:get(0) < LONG)
          start(100000)
          print(done:get(0))]])
        assert.same({ "interrupted!\ntrue\n100000\n", 0 }, { output, status })
      end)
    end
  end)
end

-- llvmpipe runs a kernel inside the call that enqueues it, so none is running when a script ends.
for _, backend in ipairs(support.BACKENDS) do
  local runs_on = backend == "cl" or support.device(backend).type == "gpu"
  local it = require("spec.support.feature")(runs_on, "kernels that outlast their call")
  describe("a kernel that is still running on " .. backend, function()
    it("is stopped by Ctrl-C during any driver call with which a wait begins", function()
      local preparation = [[
        local faults = require "spec.reliability.faults"
        faults.hook(%q)
        require("computeshader.core").rearm_interrupt() -- before PoCL's compiler sets a handler of its own
      ]]
      local code = (preparation .. OPENING):format(backend, backend)
        .. [[
        for call = 1, 5 do
          core.rearm_interrupt()
          start(LONG)
          local _, _, message = faults.run(call, faults.INTERRUPT, function() done:get(0) end)
          print(message:match("interrupted!"), done:get(0) < LONG)
        end]]
      assert.same({ ("interrupted!\ttrue\n"):rep(5), 0 }, { support.run_lua(code, "timeout 60") })
    end)

    it("is not stopped by a debugger that follows every instruction", function()
      local code = OPENING:format(backend)
        .. [[
        debug.sethook(function() end, "crl", 1)
        start(2 ^ 22)
        print(done:get(0))]]
      assert.same({ "4194304\n", 0 }, { support.run_lua(code, "timeout 60") })
    end)

    for _, ending in ipairs({ "return", "os.exit(0)", "gpu:release()", "queue:release()" }) do
      it("does not hold up a script that ends with " .. ending, function()
        local code = OPENING:format(backend) .. "queue = gpu:queue() start(LONG, queue) " .. ending
        assert.same(
          { "", 0 },
          { support.run_lua(code, support.device(backend).type == "gpu" and "timeout 12" or "timeout 30") }
        )
      end)
    end
  end)
end
