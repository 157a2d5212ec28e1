local support = require "spec.support"

local function assert_survived(backend, what)
  support.in_folder({}, function(folder)
    local output, status = support.shell(
      ("timeout 600 %s spec/reliability/fail_in_turn.lua %s %s %s"):format(
        support.interpreter,
        backend,
        what,
        support.quote(folder)
      )
    )
    assert.equal(0, status, output)
    assert.is_true(tonumber(output:match("(%d+) failures\n$")) > 200, output)
  end)
end

for _, backend in ipairs(support.BACKENDS) do
  describe("a failure on " .. backend .. " #long", function()
    it(
      "of each driver call and allocation in turn gives an error or the right result, and no leak",
      function()
        assert_survived(backend, "driver")
      end
    )

    -- LuaJIT itself crashes when some of its allocations fail.
    if not support.is_luajit then
      it("of each of Lua's allocations does likewise", function()
        assert_survived(backend, "lua")
      end)
    end
  end)
end
