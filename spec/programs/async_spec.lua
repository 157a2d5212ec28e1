local core = require "computeshader.core"
local kernels = require "spec.support.kernels"
local support = require "spec.support"

local raises = support.raises

local function wait_until_ready(object, ...)
  local deadline = core.now() + 200
  while not object:ready(...) do
    assert(core.now() < deadline, "it never became ready")
  end
end

-- Drivers keep what they have built on disk, so a slow build needs a source that is new to them.
local function unique()
  return tonumber(support.shell("date +%N"):match("%d+"))
end

support.on_each_backend("A build in the background", function(gpu)
  local function filler(value, options)
    return gpu:kernel({ "int[]" }, ("function(out) out[global_id(0)] = %d end"):format(value), options)
  end

  it("gives a Lua kernel that is described at once, and runs when it is ready", function()
    local value, out = unique(), gpu:buffer("int", 2)
    local kernel = filler(value, { async = true, group_size = 8 })
    assert.same({ "Kernel(kernel(out: int[]))", { 8, 1, 1 } }, { tostring(kernel), kernel.group_size })
    if gpu.backend == "cl" then
      assert.is_false(kernel:ready())
    end
    wait_until_ready(kernel)
    kernel:run(2, { out })
    assert.same({ value, value }, out:totable())
  end)

  it("is waited for by a run, and by another kernel of the same source", function()
    local value, out = unique(), gpu:buffer("int", 2)
    local first = filler(value, { async = true })
    filler(value):run(1, { out })
    assert.is_true(first:ready())
    filler(value + 1, { async = true }):run(2, { out:slice(0) })
    assert.same({ value + 1, value + 1 }, out:totable())
  end)

  it("covers the variant that a given run needs, and runs nothing", function()
    local kernel, out = filler(unique()), gpu:buffer("int", 2)
    wait_until_ready(kernel, 3, { out })
    assert.same({ 0, 0 }, out:totable())
    local program = core.program
    core.program = nil
    local ok, problem = pcall(kernel.run, kernel, 3, { out })
    core.program = program
    assert(ok, problem)
    raises("kernel", "index 2", function()
      gpu:finish()
    end)
  end)

  it("gives a program from text, whose kernels wait for it", function()
    local y = gpu:buffer("float", { 1 })
    local polled = gpu:program(kernels.saxpy, { async = true, defines = { UNIQUE = unique() } })
    wait_until_ready(polled)
    assert.equal(1, #polled.kernel_names)
    polled:run(1, { y, y, 1 })
    gpu:program(kernels.saxpy, { async = true }):run(1, { y, y, 2 })
    assert.equal(6, y:get(0))
  end)

  it("raises its failure at each use, with the user's line, until a reload mends it", function()
    local source = kernels.saxpy[gpu.shading_language]
    support.in_folder({ saxpy = "float broken = missing;\n" .. source }, function(folder)
      -- A driver that has no threads for it fails at once.
      local ok, program = pcall(gpu.load, gpu, folder .. "/saxpy", { async = true })
      if not ok then
        return assert.matches("compile error.*saxpy:1", program)
      end
      for _, use in ipairs({ wait_until_ready, program.kernel, program.binary }) do
        raises("compile", { "saxpy:1", "missing" }, function()
          use(program)
        end)
      end
      support.write_file(folder .. "/saxpy", source)
      assert.same({ true, true }, { program:reload(), program:ready() })
    end)
  end)

  for _, ending in ipairs({ "", "os.exit(0)", "gpu:release()", "program:release()" }) do
    it("does not crash a script that ends with: " .. ending, function()
      local code = [[
        gpu = require("computeshader").open({ backend = %q, name = %q })
        program = gpu:program(require("spec.support.kernels").saxpy, { async = true, defines = { UNIQUE = %d } })
      ]]
      assert.same({ "", 0 }, { support.run_lua(code:format(gpu.backend, gpu.name, unique()) .. ending) })
    end)
  end
end)

support.on_each_backend("A driver's own limit for one kernel", function(gpu)
  it("makes the default group smaller", function()
    local create = core.kernel
    core.kernel = function(...)
      local object, reflection = create(...)
      reflection.group_limit = 16
      return object, reflection
    end
    local ok, kernel =
      pcall(gpu.kernel, gpu, { "int[]" }, "function(out) out[global_id(0)] = local_id(0) end")
    core.kernel = create
    assert(ok, kernel)
    local out = gpu:buffer("int", 20)
    kernel:run(out, { out })
    assert.same({ { 16, 1, 1 }, 3 }, { kernel.group_size, out:get(19) })
  end)
end)
