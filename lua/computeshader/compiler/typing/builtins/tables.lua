-- Built-ins on tables, and on values of any type.
local access = require "computeshader.compiler.typing.access"
local conversions = require "computeshader.compiler.typing.conversions"
local families = require "computeshader.compiler.typing.families"
local flow = require "computeshader.compiler.typing.flow"
local ir = require "computeshader.compiler.ir.build"
local registry = require "computeshader.compiler.typing.builtins.registry"
local types = require "computeshader.compiler.ir.types"
local values = require "computeshader.compiler.typing.values"

local define, literal = registry.define, ir.literal
local unpack = rawget(table, "unpack") or rawget(_G, "unpack")
local MOST_UNPACKED = 64

define("copy", 1, 1, function(c, arguments)
  return conversions.copy(c, arguments[1])
end, true)

define("setmetatable", 2, 2, function(c, arguments)
  local node, metatable = arguments[1], arguments[2]
  if node.op ~= "table" or type(metatable.host) ~= "table" then
    c:fail(
      "setmetatable takes a table that the kernel makes, and a captured metatable, made outside the kernel"
    )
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

---@return cs.Node count of the arguments, less the first few
local function count_of(c, arguments, skipped, name)
  local last = arguments[1] and arguments[#arguments].optional
  if last and last.may_be_missing then
    c:fail(
      "%s cannot count the results of a function that returns more on some paths; return nil for those",
      name
    )
  end
  return literal(#arguments - skipped)
end

define("select", 1, 250, function(c, arguments)
  if arguments[1].host == "#" then
    return count_of(c, arguments, 1, "select")
  elseif (arguments[1].constant or 0) < 0 then
    count_of(c, arguments, 1, "select") -- which refuses a count that is not known
  end
  local first = c:whole_constant(arguments[1], "the first argument of select")
  first = first < 0 and #arguments + first or first
  return unpack(
    arguments,
    1 + (first > 0 and first or c:fail("the first argument of select is out of range"))
  )
end, true)

local function metatable_of(c, node)
  node = node.type.family and families.as_choice(c, node) or node
  if node.optional then
    return flow.branch(c, node.optional.is_present, function()
      return { metatable_of(c, node.optional.value) }
    end)[1]
  elseif node.options then
    return flow.each_option(c, node, function(option)
      return { metatable_of(c, option) }
    end)[1]
  elseif node.type ~= types.static and node.type.kind ~= "scalar" then
    c:fail("%s has no metatable in a kernel", node)
  end
  return node.metatable or node.host and ir.static(getmetatable(node.host), "metatable") or values.NIL
end

define("getmetatable", 1, 1, function(c, arguments)
  return metatable_of(c, arguments[1])
end, true)

define("unpack", 1, 3, function(c, arguments)
  local entries = access.entries(c, arguments[1], "the list to unpack")
    or c:fail("unpack takes a list, not %s", arguments[1])
  local first = arguments[2] and c:whole_constant(arguments[2], "the start for unpack") or 1
  local last = arguments[3] and c:whole_constant(arguments[3], "the end for unpack") or #entries
  if last - first >= MOST_UNPACKED then
    c:fail("unpack gives at most %d values", MOST_UNPACKED)
  end
  for key = first, last do
    entries[key] = entries[key] or values.load(access.index(c, arguments[1], literal(key)))
  end
  return unpack(entries, first, last)
end)

define("pack", 0, 250, function(c, arguments)
  local list = values.new_table(c)
  for i, argument in ipairs(arguments) do
    values.cell_of(list, i).value = values.hold(c, argument, "entry")
  end
  values.cell_of(list, "n").value = count_of(c, arguments, 0, "table.pack")
  return list
end, true)
