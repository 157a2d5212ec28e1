local cs = require "computeshader"
local support = require "spec.support"

local FILE = [[
local SCALE = %d
local function scaled(i)
  return i * SCALE
end
return { "int[]" }, function(out)
  out[global_id(0)] = scaled(global_id(0))
end, { group_size = 4 }
]]

describe("The built-ins", function()
  it("are all declared as globals for editors", function()
    local declared =
      { assert = assert, error = error, print = print, bit = require("computeshader.lang").bit }
    local text = support.read_file("lua/computeshader/lang/globals.lua")
    load(text, "=globals", "t", setmetatable(declared, { __index = { require = require } }))()
    for name in pairs(require "computeshader.lang") do
      assert.is_not_nil(rawget(declared, name), name)
    end
  end)
end)

support.on_each_backend("The source of a Lua kernel", function(gpu)
  local function results(kernel)
    local out = gpu:buffer("int", 3)
    kernel:run(out, { out = out })
    return out:totable()
  end

  it("may be text, which sees globals and cs.func's helpers", function()
    _G.spec_offset, _G.spec_square = 10, cs.func "function(x) return max(x * x, 1) + spec_offset end"
    finally(function()
      _G.spec_offset, _G.spec_square = nil, nil
    end)
    for _, head in ipairs({ "function", "return function", "local function fill" }) do
      local text = head .. "(out) out[global_id(0)] = spec_square(global_id(0)) // 1 end"
      assert.same({ 11, 11, 14 }, results(gpu:kernel({ "int[]" }, text)))
    end
    assert.equal(19, _G.spec_square(3))
    assert.equal(2, cs.func("local function half(x) return x / 2 end")(4))
  end)

  it("may be a file that reloads, and keeps the old code after a mistake", function()
    support.in_folder({ ["fill.lua"] = FILE:format(2) }, function(folder)
      local path = folder .. "/fill.lua"
      local program = gpu:load(path)
      local kernel = program:kernel()
      assert.same({ "fill", { 4, 1, 1 }, { 0, 2, 4 } }, { kernel.name, kernel.group_size, results(kernel) })
      assert.is_false(program:reload())
      support.write_file(path, FILE:format(3))
      assert.is_true(program:reload())
      assert.same({ 0, 3, 6 }, results(kernel))
      for mistake, fragment in pairs({ ["i * 0.5"] = "fill.lua:6: ", ["i *"] = "fill.lua" }) do
        support.write_file(path, (FILE:format(4):gsub("i %* SCALE", mistake)))
        local ok, message = program:reload()
        assert.is_nil(ok)
        assert.matches("compile error: .*" .. fragment, message)
        assert.same({ 0, 3, 6 }, results(program))
      end
    end)
  end)

  it("may have a byte-order mark, a shebang and CRLF", function()
    local text = "\239\187\191#!/usr/bin/env lua\r\n" .. FILE:format(5):gsub("\n", "\r\n")
    support.in_folder({ ["fill.lua"] = text }, function(folder)
      assert.same({ 0, 5, 10 }, results(gpu:load(folder .. "/fill.lua")))
      assert.same({ 0, 5, 10 }, results(gpu:kernel(dofile(folder .. "/fill.lua"))))
    end)
  end)

  it("is told from others on its line by its parameters", function()
    local text =
      "return function(out) local function f(i) return 2 * i end out[global_id(0)] = f(global_id(0)) end"
    assert.same({ 0, 2, 4 }, results(gpu:kernel({ "int[]" }, load(text)())))
  end)

  it("is refused when it has changed, or is missing or ambiguous", function()
    support.in_folder({ ["fill.lua"] = FILE:format(2) }, function(folder)
      local specs, fn = dofile(folder .. "/fill.lua")
      support.write_file(folder .. "/fill.lua", (FILE:format(2):gsub("%* SCALE", "+ SCALE")))
      support.raises("compile", "has changed since the function at line 2", function()
        gpu:kernel(specs, fn)
      end)
      os.remove(folder .. "/fill.lua")
      support.raises("compile", "is missing; pass its text", function()
        gpu:kernel(specs, fn)
      end)
    end)
    for fragment, chunk in pairs({
      ["stdin:1 is missing"] = load("return function() end", "=stdin"),
      ["ambiguous"] = load("return function() end, function() end"),
    }) do
      support.raises("compile", fragment, function()
        gpu:kernel({}, (chunk()))
      end)
    end
  end)

  it("is refused when a file is absent or returns something else", function()
    support.in_folder({ ["empty.lua"] = "", ["raises.lua"] = "error('100%s')" }, function(folder)
      for name, case in pairs({
        absent = { "io", "cannot read" },
        empty = { "compile", "must return the types" },
        raises = { "compile", "100%s" },
      }) do
        support.raises(case[1], case[2], function()
          gpu:load(folder .. "/" .. name .. ".lua")
        end)
      end
    end)
  end)

  if not support.is_luajit then
    it("sees <const> numbers, which are no upvalues", function()
      local chunk = load([[
        local A <const> = 3
        local B <const> = A * 2.0
        return function(out)
          local C <const> = 1
          out[C] = B
        end]])
      assert.same({ 0, 6, 0 }, results(gpu:kernel({ "int[]" }, chunk())))
    end)
  end

  it("needs one type for each parameter, and known options", function()
    for fragment, call in pairs({
      ["'x' has no type"] = { {}, "function(x) end" },
      ["type for parameter 2"] = { { "int", "int" }, "function(x) end" },
      ['did you mean "x"'] = { { y = "int" }, "function(x) end" },
      ["two types"] = { { "int", x = "int" }, "function(x) end" },
      ['did you mean "float"'] = { { "flaot" }, "function(x) end" },
      ["a function or the text of one"] = { {} },
      ['did you mean "unchecked"'] = { {}, "function() end", { uncheked = true } },
      ["over this device's limits"] = { {}, "function() end", { group_size = { 1024, 1024 } } },
    }) do
      support.raises("argument", fragment, function()
        gpu:kernel(call[1], call[2], call[3])
      end)
    end
  end)
end)
