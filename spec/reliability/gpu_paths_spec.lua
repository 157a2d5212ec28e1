local support = require "spec.support"

describe("the transfers that only a GPU takes, on gl", function()
  it("pass the specs of buffers and images, with Mesa under another name #cpu", function()
    local variables = "force_gl_renderer=disguised SPEC_GL_DEVICE=disguised"
    local command = "%s timeout 600 %s spec/support/busted.lua --filter='on gl' %s"
    local output, status = support.shell(
      command:format(
        variables,
        support.interpreter,
        "spec/memory/buffer_spec.lua spec/memory/image_spec.lua spec/memory/pool_spec.lua"
      )
    )
    assert.equal(0, status, output)
    assert.matches("%d%d successes / 0 failures / 0 errors", output)
  end)
end)
