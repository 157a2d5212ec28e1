-- What no driver here gives, through spec/doubles/cl_other_platform.c. PoCL lists built-in kernels, but cannot run them.
local support = require "spec.support"

local function output_of(code)
  local prelude = [[
    local gpu = require("computeshader").open("cl")
    local function refusal(...) print((select(2, pcall(...)):gsub("^.-: ", ""))) end
  ]]
  local output, status =
    support.run_lua(prelude .. code, "OPENCL_LAYERS=" .. support.quote(support.double("cl_other_platform")))
  assert.equal(0, status, output)
  return output
end

describe("an OpenCL 1.2 platform #cpu", function()
  it("is asked nothing newer, and says what each feature needs", function()
    local output = output_of([[
      for _, subject in ipairs({ "device", "platform" }) do
        for _, group in pairs(require("computeshader.opencl.queries")[subject]) do
          for name in pairs(group) do pcall(subject == "device" and gpu.info or gpu.platform_info, gpu, name) end
        end
      end
      refusal(gpu.info, gpu, "il_version")
      refusal(gpu.platform_info, gpu, "host_timer_resolution")
      refusal(gpu.pipe, gpu, "int", 1)
      refusal(gpu.program, gpu, { spirv = "" })]])
    assert.equal(4, select(2, output:gsub("unsupported error: [^\n]*needs? OpenCL 2", "")), output)
  end)

  it("has AMD's attributes decoded", function()
    local output = output_of([[
      local place = gpu:info("topology_amd")
      print(place.bus, place.device, place["function"], gpu:info("wavefront_width_amd"))
      print(table.concat(gpu:info("global_free_memory_amd"), " "))]])
    assert.equal("3\t2\t1\t64\n4096 1024\n", output)
  end)

  it("runs built-in kernels on buffers, or with the parameters that are stated", function()
    local output = output_of([[
      local program = gpu:program({ builtin = { "add; add", "scale(global int *data, float by)" } })
      local data = gpu:buffer("int", { 1, 2 })
      program:kernel("add"):run(2, { data, gpu:buffer("int", { 10, 20 }) })
      program:kernel("scale"):run(2, { data = data, by = 3 })
      print(program, program:kernel("add"), data)
      refusal(program.binary, program)
      refusal(gpu.program, gpu, { builtin = "scal" })
      refusal(gpu.program, gpu, { builtin = "scale(int" })]])
    assert.matches(
      "Program(built-in: add, scale)\tKernel(add(arg1: void*, arg2: void*))\tBuffer(int[2]: 33, 66)",
      output,
      1,
      true
    )
    assert.matches('unsupported error: .*did you mean "scale".*in brackets', output)
  end)
end)

describe("the OpenCL module #cpu", function()
  it("links against nothing newer than OpenCL 1.2", function()
    local module = package.searchpath("computeshader.cl", package.cpath):gsub("\\", "/")
    -- A DLL's imports have no versions, so those are looked up in Linux's loader.
    local command = support.is_windows
        and [[nm -D /usr/lib/*/libOpenCL.so.1 | tr -s @ | grep -w "$(objdump -p %s | grep -ow 'cl[A-Z]\w*')"]]
      or "nm -D --undefined-only %s"
    local symbols = support.shell(command:format(support.quote(module)))
    assert.matches("clLinkProgram@OPENCL_1.2", symbols, 1, true)
    assert.does_not_match("@OPENCL_[23]", symbols)
  end)
end)
