local support = require "spec.support"

local function assert_pass(backend, variables)
  local command = "%s timeout 600 %s spec/support/busted.lua --filter='on %s' %s"
  local output, status = support.shell(
    command:format(
      variables,
      support.interpreter,
      backend,
      "spec/memory/buffer_spec.lua spec/memory/image_spec.lua spec/memory/pool_spec.lua"
    )
  )
  assert.equal(0, status, output)
  assert.matches("%d%d successes / 0 failures / 0 errors", output)
end

describe("the transfers that only a GPU takes, on gl #long", function()
  it("pass the specs of buffers and images, with Mesa under NVIDIA's name #cpu", function()
    -- Zink may reorder copies, so it must not pass for NVIDIA's driver.
    local vendor = support.device("gl").name:find("^zink") and "" or " force_gl_vendor=NVIDIA"
    assert_pass("gl", "force_gl_renderer=disguised SPEC_GL_DEVICE=disguised" .. vendor)
  end)
end)

describe("the transfers that only a GPU takes, on cl #long", function()
  it("pass the specs of buffers and images, with a layer that calls the device a GPU #cpu #pocl", function()
    assert_pass("cl", "OPENCL_LAYERS=" .. support.quote(support.double("cl_gpu")))
  end)
end)
