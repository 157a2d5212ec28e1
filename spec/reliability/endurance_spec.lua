-- `make soak` sets SPEC_SCALE to 1, for a million dispatches and 100,000 cycles.
local support = require "spec.support"

local SCALE = tonumber(os.getenv("SPEC_SCALE") or 0.05)

support.on_each_backend("memory #long", function(gpu)
  -- Runs `turn` so often, and returns by how many MiB the host's and the device's memory rose after a tenth of that.
  local function growth(turns, turn)
    local output = support.run_lua(
      support.RESIDENT
        .. ([[
      local core, kernels = require "computeshader.core", dofile "spec/support/kernels.lua"
      local gpu, turns = require("computeshader").open(%q), %d
      local x, y = gpu:buffer("float", 4096), gpu:buffer("float", 4096)
      local saxpy = gpu:program(kernels.saxpy):kernel()
      local churn, state = gpu:program(kernels.churn):kernel(), gpu:buffer("uint", 256)
      local checked = gpu:kernel({ "float[]" }, "function(y) y[global_id(0)] = 1 end")
      local early, late = { 0, 0 }, { 0, 0 }
      for i = 1, turns do
        %s
        if i %% 50 == 0 then
          local most = i <= turns / 10 and early or late
          most[1], most[2] = math.max(most[1], resident()), math.max(most[2], core.held_bytes(gpu) / 2 ^ 20)
        end
      end
      gpu:finish()
      print(late[1] - early[1], late[2] - early[2])]]):format(
          gpu.backend,
          math.floor(turns * SCALE),
          turn
        )
    )
    local host, device = output:match("^(%S+)\t(%S+)\n$")
    return tonumber(host) or math.huge, tonumber(device) or math.huge, output
  end

  it("stays flat over dispatches that are never waited for #memory", function()
    -- The host may get 32,768 commands ahead of a GPU's OpenCL, which must happen in the first tenth.
    local turns = gpu.type == "gpu" and 8e6 or 1e6
    local host, device, output =
      growth(turns, "if i % 2 == 0 then churn:run(256, { state, 50 }) else checked:run(4096, { y }) end")
    assert.is_true(host < 16 and device < 4, output)
  end)

  it("stays flat over buffers that are dropped while their runs still wait #memory", function()
    local host, _, output = growth(1e4, 'churn:run(256, { gpu:buffer("uint", 1e6), 5000 })')
    assert.is_true(host < 300, output)
  end)

  it("stays flat over objects of every kind that are made and dropped #memory", function()
    local host, device, output = growth(
      1e5,
      [[local fresh = gpu:buffer("float", 4096)
        saxpy.program:kernel():run(64, { fresh:slice(0, 64), x, 1 }, { profile = true })
        fresh:read_async()
        gpu:image("rgba8", { 16, 16 })
        gpu:sampler()
        gpu:queue():sync_event()]]
    )
    assert.is_true(host < 32 and device < 32, output)
  end)
end)

support.on_backend("cl", "a buffer above 4 GiB", function(gpu)
  it("is exact at its far end #memory", function()
    local count = 2 ^ 30 + 2 ^ 20
    if SCALE < 1 or gpu.limits.buffer_size < 4 * count then
      return pending("it needs `make soak`, and a device with room for it")
    end
    local buffer = gpu:buffer("uint", count)
    local number = gpu:kernel({ "uint[]" }, "function(y) y[global_id(0)] = global_id(0) end")
    number:run(buffer, { buffer })
    assert.same({ 2 ^ 30 - 1, 2 ^ 30 }, buffer:totable({ offset = 2 ^ 30 - 1, count = 2 }))
    buffer:copy(buffer, { offset = count - 3, source_offset = 2 ^ 30 + 5, count = 1 })
    buffer:slice(count - 2):fill(7)
    buffer:write({ 9 }, { offset = count - 1 })
    assert.same({ count - 4, 2 ^ 30 + 5, 7, 9 }, buffer:read_async({ offset = count - 4 }):totable())
    assert.same({ 0, 1 }, buffer:totable({ count = 2 }))
    buffer:release()
  end)
end)
