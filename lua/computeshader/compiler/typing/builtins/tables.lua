-- Built-ins on tables, and on values of any type.
local access = require "computeshader.compiler.typing.access"
local assignments = require "computeshader.compiler.typing.assignments"
local conversions = require "computeshader.compiler.typing.conversions"
local flow = require "computeshader.compiler.typing.flow"
local ir = require "computeshader.compiler.ir.build"
local operators = require "computeshader.compiler.typing.operators"
local registry = require "computeshader.compiler.typing.builtins.registry"
local types = require "computeshader.compiler.ir.types"
local values = require "computeshader.compiler.typing.values"

local define, literal = registry.define, ir.literal
local unpack = rawget(table, "unpack") or rawget(_G, "unpack")

define("copy", 1, 1, function(c, arguments)
  return conversions.copy(c, arguments[1])
end, true)

define("setmetatable", 2, 2, function(c, arguments)
  local node, metatable = arguments[1], arguments[2]
  if node.op ~= "table" or type(metatable.host) ~= "table" then
    c:fail("setmetatable takes a table that the kernel makes, and a captured metatable")
  end
  for _, join in ipairs(c.joins) do
    if node.metatable or join.clock > node.born and (join.edges[1] or not join.body) then
      c:fail("a table's metatable can be set only once, where the table is made")
    end
  end
  node.metatable = metatable
  return node
end)

local function type_of(c, node)
  local optional = node.optional
  if optional then
    if optional.absent == "either" then
      c:fail("this may be nil or false, and the kernel cannot tell which; test it with 'not'")
    end
    return flow.branch(c, optional.is_present, function()
      return { type_of(c, optional.value) }
    end, function()
      return { ir.static(optional.absent == false and "boolean" or "nil") }
    end)[1]
  elseif node.options then
    return flow.each_option(c, node, function(option)
      return { type_of(c, option) }
    end)[1]
  end
  return ir.static(
    node.op == "static" and type(node.host)
      or node.type == types.bool and "boolean"
      or node.type.kind == "scalar" and "number"
      or ir.is_static(node) and node.resource.kind ~= "shared" and "userdata"
      or "table"
  )
end

define("_G.type", 1, 1, function(c, arguments)
  return type_of(c, arguments[1])
end, true)

define("select", 1, 250, function(c, arguments)
  local last = arguments[#arguments].optional
  if last and last.may_be_missing and (arguments[1].host == "#" or (arguments[1].constant or 0) < 0) then
    c:fail(
      "select cannot count the results of a function that returns more on some paths; return nil for those"
    )
  elseif arguments[1].host == "#" then
    return literal(#arguments - 1)
  end
  local first = c:whole_constant(arguments[1], "the first argument of select")
  first = first < 0 and #arguments + first or first
  return unpack(
    arguments,
    1 + (first > 0 and first or c:fail("the first argument of select is out of range"))
  )
end, true)

define("insert", 2, 3, function(c, arguments)
  if arguments[3] then
    c:fail("table.insert in a kernel adds to the end of a list, and takes no position")
  end
  local list = values.present(c, arguments[1])
  local key = operators.arithmetic(
    c,
    "+",
    access.length(c, ir.is_list(list) and list or c:fail("table.insert takes a list, not %s", list)),
    literal(1)
  )
  assignments.store_entry(c, list, key, arguments[2])
end, true)
