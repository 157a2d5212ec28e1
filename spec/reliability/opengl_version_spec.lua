local support = require "spec.support"

-- Each is behind a check of the version or an extension.
local CHECKED = {
  "^glBufferStorage$",
  "^glClearTexSubImage$",
  "^glGetTextureSubImage$",
  "^glMaxShaderCompilerThreadsKHR$",
  "^glGetGraphicsResetStatusARB$",
  "i64vARB$",
  "^glSpecializeShaderARB$",
}

describe("the OpenGL backend", function()
  it("calls nothing newer than 4.3 but what it checks for #cpu", function()
    local core = support.read_file("/usr/include/GL/glcorearb.h"):match("^(.-)#ifndef GL_VERSION_4_4")
    local imports, count, newer = table.concat(support.epoxy_calls(), " "), 0, {}
    for name in imports:gmatch("epoxy_(gl%u[%w_]+)") do
      local is_known = core:find(" " .. name .. " (", 1, true)
      for _, pattern in ipairs(CHECKED) do
        is_known = is_known or name:find(pattern)
      end
      count, newer[#newer + 1] = count + 1, not is_known and name or nil
    end
    assert.is_true(count > 100)
    assert.same({}, newer)
  end)
end)
