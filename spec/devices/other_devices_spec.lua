-- Machines that are unlike ours.
local core = require "computeshader.core"
local cs = require "computeshader"
local support = require "spec.support"

describe("a laptop with two GPUs", function()
  -- The devices of `cs.devices()`, and the one that `cs.open()` tries, if the drivers list these.
  local function order_of(listed)
    local list_devices, open_device, opened = core.list_devices, core.open_device, nil
    finally(function()
      core.list_devices, core.open_device = list_devices, open_device
    end)
    function core.list_devices(instance)
      local list = {}
      for i, name in ipairs(listed[instance.backend]) do
        local discrete = instance.backend == "cl" and name == "gfx1032"
        list[i] = {
          backend = instance.backend,
          name = name,
          vendor = "",
          type = "gpu",
          index = i - 1,
          discrete = discrete,
        }
      end
      return list
    end
    function core.open_device(instance, index)
      opened = listed[instance.backend][index + 1]
      return nil, "device", "it is not there"
    end
    assert.is_false(pcall(cs.open, {}))
    return { cs.devices()[1].name, opened }
  end

  local IRIS, ARC = "Mesa Intel(R) Xe Graphics (TGL GT2)", "Mesa Intel(R) Arc(tm) A370M Graphics (DG2)"
  local RADEON, GEFORCE =
    "AMD Radeon RX 6600M (navi23, LLVM 15.0.6)", "NVIDIA GeForce RTX 3050 Laptop GPU/PCIe/SSE2"
  local VEGA = "AMD Radeon(TM) RX Vega 10 Graphics (raven, LLVM 15.0.6)"
  for best, listed in pairs({
    gfx1032 = { cl = { "gfx90c", "gfx1032" }, gl = { VEGA, RADEON } },
    [GEFORCE] = { cl = { "Iris" }, gl = { IRIS, GEFORCE } },
    [RADEON] = { cl = {}, gl = { VEGA, RADEON } },
    [ARC] = { cl = {}, gl = { IRIS, ARC } },
    Iris = { cl = { "Iris" }, gl = { IRIS } },
  }) do
    it("prefers " .. best, function()
      assert.same({ best, best }, order_of(listed))
    end)
  end
end)

describe("an OpenCL 1.1 device #cpu", function()
  it("is named by the doctor, with what to do on an AMD GPU", function()
    local layer = "SPEC_OLD_DEVICE=1 OPENCL_LAYERS=" .. support.quote(support.double("cl_other_platform"))
    local output = support.run_lua('print(require("computeshader").doctor())', layer)
    assert.matches(support.device("cl").name .. " has only OpenCL 1.1 Mesa", output, 1, true)
    assert.is_true(support.is_windows or output:find('cs.open%("gl"%).*ROCm.*RUSTICL_ENABLE') ~= nil, output)
  end)
end)

describe("a device with groups of 24 items #cpu #pocl", function()
  it("runs random and matmul", function()
    local code = [[
      local algorithms, cs = require "computeshader.algorithms", require "computeshader"
      local gpu = cs.open("cl")
      local numbers = gpu:buffer("uint", 1000)
      algorithms.random(numbers, 7)
      local a, b = gpu:buffer("float", 40 * 30), gpu:buffer("float", 30 * 50)
      a:fill(2)
      b:fill(3)
      local c = algorithms.matmul(a, b, { m = 40, n = 50, k = 30 })
      print(numbers:get(999), c:read() == gpu:pack("float", 180):rep(2000), gpu.limits.group_size)]]
    local numbers = support.device("cl"):buffer("uint", 1000)
    require("computeshader.algorithms").random(numbers, 7)
    assert.equal(numbers:get(999) .. "\ttrue\t24\n", (support.run_lua(code, "POCL_MAX_WORK_GROUP_SIZE=24")))
  end)
end)

support.on_backend("gl", "a device's storage blocks", function(gpu)
  local function kernel_of(count)
    local names = table.concat(
      support.list(count, function(i)
        return "b" .. i
      end),
      ", "
    )
    local body = names:gsub("(%w+),?", "%1[0] = 1")
    return support.list(count, function()
      return "int[]"
    end),
      ("function(%s) %s end"):format(names, body)
  end

  it("are as many as the driver says, which may be the 8 that OpenGL 4.3 promises", function()
    local describe_device = core.describe_device
    finally(function()
      core.describe_device = describe_device
    end)
    function core.describe_device(device)
      local facts = describe_device(device)
      assert.is_true(facts.limits.storage_blocks >= 8)
      facts.limits.storage_blocks = 8
      return facts
    end
    local least = cs.open({ backend = "gl", name = gpu.name })
    assert.equal(7, #least:kernel(kernel_of(7)).parameters)
    support.raises("compile", "over 8 storage blocks", function()
      least:kernel(kernel_of(8))
    end)
    least:release()
  end)
end)
