-- The specs of a caller's objects again, on drivers that are made to differ.
local support = require "spec.support"

local function run_objects_spec(variables)
  local command =
    "%s timeout 300 %s spec/support/busted.lua --helper=spec/support/init.lua spec/graphics/objects_spec.lua"
  local output, status = support.shell(command:format(variables, support.interpreter))
  assert.equal(0, status, output)
  assert.matches("%d%d successes / 0 failures / 0 errors", output)
  return output
end

describe("a caller's objects", function()
  it("are copied in a context of OpenGL 3.3", function()
    run_objects_spec("SPEC_CONTEXT=old MESA_GL_VERSION_OVERRIDE=3.3 COMPUTESHADER_SHARING=copy")
  end)

  it("are shared with a second context", function()
    run_objects_spec("SPEC_CONTEXT=core SPEC_BACKEND=gl COMPUTESHADER_SHARING=second_context")
  end)

  for title, variable in pairs({ ["a finish"] = "", cl_khr_gl_event = "SHARING_HAS_EVENT=1" }) do
    it("are shared by the rules of cl_khr_gl_sharing, in an order kept by " .. title .. " #pocl", function()
      local layer = support.quote(support.double("cl_gl_sharing"))
      local output = run_objects_spec(("SPEC_CONTEXT=core OPENCL_LAYERS=%s %s"):format(layer, variable))
      assert.is_true(tonumber(output:match("(%d+) acquisitions")) > 20, output)
    end)
  end
end)
