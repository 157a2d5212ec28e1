local cs = require "computeshader"
local kernels = require "spec.support.kernels"
local support = require "spec.support"

local raises = support.raises

local function one_of_each(gpu)
  local program, buffer = gpu:program(kernels.saxpy), gpu:buffer("float", { 1 })
  return {
    Queue = { gpu:queue(), "finish" },
    Program = { program, "kernel" },
    Kernel = { program:kernel(), "run" },
    Buffer = { buffer, "read" },
    Image = { gpu:image("r8", { 1, 1 }), "read" },
    Sampler = { gpu:sampler() },
    SyncEvent = { gpu.main_queue:sync_event(), "wait" },
    ProfileEvent = { buffer:fill(1, { profile = true }), "time_elapsed" },
  }
end

local function assert_released(objects)
  for name, entry in pairs(objects) do
    local object, method = entry[1], entry[2]
    assert.equal(name .. "(released)", tostring(object))
    if method then
      raises("lifetime", name, function()
        object[method](object)
      end)
    end
    object:release()
  end
end

support.on_each_backend("lifetimes", function(gpu)
  local function in_process(code)
    local opening = ("local cs = require 'computeshader' local backend = %q "):format(gpu.backend)
    return support.run_lua(
      opening .. "local kernels = dofile 'spec/support/kernels.lua' " .. support.RESIDENT .. code
    )
  end

  it("end at release, which may be repeated", function()
    support.collect()
    local before, objects = gpu:stats(), one_of_each(gpu)
    for name, entry in pairs(objects) do
      assert.same({ "userdata", name }, { type(entry[1]), tostring(entry[1]):match("^%a+") })
      entry[1]:release()
    end
    assert_released(objects)
    assert.same(before, gpu:stats())
  end)

  it("end with the device", function()
    local own = cs.open(gpu.backend)
    local objects = one_of_each(own)
    local readback = objects.Buffer[1]:read_async()
    own:release()
    objects.Device = { own, "finish" }
    assert_released(objects)
    raises("lifetime", "released", function()
      readback:read()
    end)
  end)

  if not support.is_luajit then
    it("end with the scope of a to-be-closed variable", function()
      local buffer = gpu:buffer("int", 1)
      load("local held <close> = ...")(buffer)
      assert.equal("Buffer(released)", tostring(buffer))
    end)
  end

  it("last as long as something needs them", function()
    local y = cs.open(gpu.backend):buffer("float", { 1 })
    local program = y.device:program(kernels.saxpy)
    local saxpy = program:kernel()
    program:release()
    support.collect()
    saxpy:run(1, { y, y, 2 })
    assert.equal(3, y:get(0))
    y.device:release()
  end)

  it("are apart for two devices used in turn", function()
    local a, b = cs.open(gpu.backend), cs.open(gpu.backend)
    local ys = { a:buffer("float", { 1 }), b:buffer("float", { 10 }) }
    local programs = { a:program(kernels.saxpy), b:program(kernels.saxpy) }
    for turn = 0, 5 do
      local y = ys[turn % 2 + 1]
      programs[turn % 2 + 1]:run(1, { y, y, 1 })
      a:buffer("float", 1)
      collectgarbage()
    end
    assert.equal(8, ys[1]:get(0))
    a:release()
    assert.equal(80, ys[2]:get(0))
    b:release()
  end)

  local DROP_A_DEVICE = [[
    local function work()
      local gpu = cs.open(backend)
      local y = gpu:buffer("float", 4):slice(0, 2)
      gpu:program(kernels.saxpy):run(y, { y, y, 1 }, { profile = true, queue = gpu:queue() })
      y:read_async()
    end
    work()
    for _ = 1, 4 do collectgarbage() end
    print(require("computeshader.core").live_objects())]]

  it("leave no object behind, in any order of collection", function()
    assert.same({ "0\n", 0 }, { in_process(DROP_A_DEVICE) })
  end)

  if support.is_luajit then
    it("leave no object behind in LuaJIT's traces #long", function()
      -- What gets traced depends on addresses, which differ in each process.
      for round = 1, 12 do
        local eager = ("jit.opt.start('hotloop=%d') "):format(round % 2 + 1)
        assert.same({ "0\n", 0 }, { in_process(eager .. DROP_A_DEVICE) })
      end
    end)
  end

  it("end cleanly at exit, with a kernel still being compiled or run", function()
    for _, ending in ipairs({ "", "os.exit(0)", "os.exit(0, true)", "gpu:release() os.exit(0)" }) do
      local code = [[
        gpu = cs.open(backend)
        state = gpu:buffer("uint", 4096)
        local source = { cl = kernels.churn.cl:gsub("1u", "(uint)(UNCACHED)"), glsl = kernels.churn.glsl }
        local unique = { defines = { UNCACHED = math.floor(require("computeshader.core").now() * 1e6) % 2 ^ 31 } }
        gpu:program(source, unique):run(state, { state, 1000 })
        pending = state:read_async()
      ]]
      assert.same({ "", 0 }, { in_process(code .. ending) })
    end
  end)

  it("keep memory flat over 10,000 dropped buffers of 4 MB #memory #long", function()
    local output = in_process([[
      local gpu, kept, most = cs.open(backend), {}, 0
      local start = resident()
      for i = 1, tonumber(os.getenv("SPEC_DROPPED_BUFFERS") or 10000) do
        kept[i % 8] = gpu:buffer("float", 1e6) -- each lives long enough to grow old
        most = math.max(most, gpu:stats().bytes / 2 ^ 20, i % 50 == 0 and resident() - start or 0)
      end
      print(most)]])
    assert.is_true((tonumber(output) or math.huge) < 300, output)
  end)

  it("keep memory flat over 300 dropped devices #memory #long", function()
    local output = in_process([[
      local start
      for i = 1, tonumber(os.getenv("SPEC_DROPPED_DEVICES") or 300) do
        cs.open(backend):buffer("float", 1e5):read()
        start = i == 10 and resident() or start
      end
      print(resident() - start)]])
    assert.is_true((tonumber(output) or math.huge) < 40, output)
  end)
end)
