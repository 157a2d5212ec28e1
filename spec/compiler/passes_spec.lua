-- The compiler's passes, one at a time, with no device.
local generator = require "spec.compiler.generator"
local helpers = require "spec.compiler.helpers"
local nodes = require "computeshader.compiler.ir.nodes"
local translate = require "computeshader.compiler.translate"

local LIMITS = { group_size = 1024, group_extent = { 1024, 1024, 64 }, local_memory = 32768 }

local function after(pass, body, target)
  local text = "function(out, n)\n" .. body .. "\nend"
  return translate(
    text,
    { "int[]", "int" },
    target or { language = "glsl", limits = LIMITS },
    { stop_after = pass }
  )
end

local function count(unit, op)
  local found = 0
  nodes.each(unit.body, function(node)
    found = found + (node.op == op and 1 or 0)
  end)
  return found
end

local function verify(node)
  local declared = nodes.EXPRESSIONS[node.op]
    or nodes.STATEMENTS[node.op]
    or error("undeclared: " .. tostring(node.op))
  local _, most = declared.operands:gsub("%S+", "")
  local least = declared.operands:find("[?.]$") and most - 1 or most
  if #node < least or #node > most and not declared.operands:find("%.$") then
    error(("%s has %d operands"):format(node.op, #node))
  end
  for field in (declared.fields or ""):gmatch("%S+") do
    if node[field] == nil then
      error(("%s has no %s"):format(node.op, field))
    end
  end
end

describe("The compiler", function()
  it("parses a function and ties each name to its declaration", function()
    local unit = after("parse", "local i = n\ni = i + 1")
    local body = unit.definition.syntax.body
    assert.is_nil(unit.body)
    assert.same({ "local", "assign", 3 }, { body[1].tag, body[2].tag, body[2].line })
    assert.equal(body[1].declarations[1], body[2].targets[1].declaration)
    assert.is_true(body[1].declarations[1].assigned)
  end)

  it("types checks as nodes, and none that it can see to be true", function()
    assert.equal(1, count(after("type", "out[n] = 1"), "check"))
    assert.equal(0, count(after("type", "local t = array('int', 4) t[n & 3] = 1"), "check"))
  end)

  it("turns prints into stores, and exits into breaks and returns", function()
    local body = "for i = 0, n & 7 do if i == 3 then return end print(i) end"
    assert.same({ 1, 0 }, { count(after("type", body), "print"), count(after("reports", body), "print") })
    assert.same({ 1, 0 }, { count(after("reports", body), "exit"), count(after("reports", body), "return") })
    assert.same({ 0, 1 }, { count(after("exits", body), "exit"), count(after("exits", body), "return") })
  end)

  it("makes only the nodes that are declared", function()
    local seen = 0
    for _, target in ipairs({
      { language = "cl", ptx = true, subgroups = true },
      { language = "glsl", is_llvmpipe = true },
    }) do
      target.limits = LIMITS
      for _, pass in ipairs({ "type", "render" }) do
        nodes.each(after(pass, helpers.SUBGROUP_BODY .. "print(n)", target).body, verify)
        for seed = 1, 90, 3 do -- tame ones, which all compile
          local text =
            "%s\nlocal program = %s\nreturn function(out)\nout[0] = program(1, 2, uint(3), 4.0, out[1])\nend"
          local fn = load(
            text:format(generator.PRELUDE, generator.program(seed)),
            nil,
            "t",
            { math = math, ipairs = ipairs }
          )()
          nodes.each(translate(fn, { "float[]" }, target, { stop_after = pass }).body, function(node)
            seen = seen + 1
            verify(node)
          end)
        end
      end
    end
    assert.is_true(seen > 10000)
  end)
end)
