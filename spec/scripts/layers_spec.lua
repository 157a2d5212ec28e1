local support = require "spec.support"

local function check(files)
  local output, status
  support.in_folder(files, function(folder)
    output, status = support.shell(support.interpreter .. " scripts/layers.lua " .. support.quote(folder))
    output = output:gsub(folder:gsub("%p", "%%%0") .. "/", "")
  end)
  return output, status
end

describe("the check of layers", function()
  it("passes requires that go down, and ignores comments and strings", function()
    local output, status = check({
      ["base/a.lua"] = [==[
        -- require "computeshader.run.c"
        --[[ require(x)
        ]] local text, ffi = "\" require(x) \\", require "ffi"
        return [[require "computeshader"]], 'require "computeshader.run.c"', text.require]==],
      ["data/b.lua"] = 'return require "computeshader.base.a", pcall(require, "computeshader.png")',
      ["run/c.lua"] = 'return require("computeshader.data." .. ...)',
      ["init.lua"] = 'return require "computeshader.run.c"',
      ["love.lua"] = 'return require "computeshader"',
    })
    assert.same({ "", 0 }, { output, status })
  end)

  for fault, files in pairs({
    ["base/a.lua:2: requires run.c, which lies in a higher layer"] = {
      ["base/a.lua"] = 'return function()\n  return require("computeshader.run.c").x\nend',
      ["run/c.lua"] = "",
    },
    ["data/a.lua:1: requires run.c, which lies in a higher layer"] = {
      ["data/a.lua"] = 'require("computeshader.run." .. x)',
      ["run/c.lua"] = "",
    },
    ["run/b.lua:1: closes a cycle: run.a -> run.b -> run.a"] = {
      ["run/a.lua"] = 'require "computeshader.run.b"',
      ["run/b.lua"] = 'pcall(require, "computeshader.run.a")',
    },
    ["run/a.lua:1: cannot tell what this requires"] = { ["run/a.lua"] = "require(NAMES[key])" },
    ["run/b.lua:1: cannot tell what this requires"] = { ["run/b.lua"] = 'require("computeshader." .. x)' },
    ["run/a.lua:1: there is no module base.gone"] = { ["run/a.lua"] = 'require "computeshader.base.gone"' },
    ["compiler/a.lua:1: the compiler knows no device"] = {
      ["compiler/a.lua"] = 'require "computeshader.core"',
    },
    ["grids/a.lua:1: requires algorithms.scan, which is private"] = {
      ["grids/a.lua"] = 'require "computeshader.algorithms.scan"',
      ["algorithms/scan.lua"] = "",
    },
    ["buffer.lua:1: only the modules that users require"] = { ["buffer.lua"] = "" },
    ["misc/a.lua:1: the folder misc is not among the layers"] = { ["misc/a.lua"] = "" },
  }) do
    it("reports " .. fault, function()
      local output, status = check(files)
      assert.same({ fault, 1 }, { output:sub(1, #fault), status })
    end)
  end
end)
