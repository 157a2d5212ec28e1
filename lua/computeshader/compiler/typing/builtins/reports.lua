-- Built-ins that send word to the host.
local ir = require "computeshader.compiler.ir.build"
local types = require "computeshader.compiler.ir.types"
local operators = require "computeshader.compiler.typing.operators"
local registry = require "computeshader.compiler.typing.builtins.registry"
local scalars = require "computeshader.compiler.typing.scalars"
local strings = require "computeshader.compiler.typing.strings"
local values = require "computeshader.compiler.typing.values"

local MOST_PRINTED, MOST_ASSERTED = 14, 6

---Adds a value's numbers to `shown`.
---@return string format in which %l takes two words, %w a whole float, and %{ gives the next one's conversion
local function format_of(c, piece, shown, name)
  local argument = piece.node or ir.static(piece)
  local data_type, conversion = argument.type, "%{" .. (piece.conversion or "")
  local is_wide = scalars.is_wide(c, argument) or c.program.checked and argument.may_be_negative
  conversion = piece.conversion and not data_type.count and conversion or ""
  if type(argument.host) == "string" or ir.is_nil(argument) then
    return (tostring(argument.host):gsub("%%", "%%%%"))
  elseif argument.is_rounded and c.program.checked then
    shown[#shown + 1] = argument.as_float
    return conversion .. "%w"
  elseif is_wide and shown.room > 0 then
    argument, shown.room = c:simple(scalars.value_of(argument)), shown.room - 1
    shown[#shown + 1] = operators.arithmetic(c, ">>", argument, ir.literal(32))
    shown[#shown + 1] = argument
    return conversion .. "%l"
  elseif not types.scalar(data_type) then
    c:fail("%s shows numbers, booleans, vectors and strings, not %s", name, argument)
  end
  argument = c:simple(argument)
  for position = 1, types.width(data_type) do
    shown[#shown + 1] = scalars.fit(c, ir.component(argument, position))
  end
  return data_type.count and data_type.name .. "(" .. ("%s"):rep(data_type.count, ", ") .. ")"
    or conversion .. "%s"
end

---@return string[] formats one for each argument
---@return cs.Node[] shown
local function describe(c, arguments, first, name, most)
  local formats, shown, lists = {}, { room = most }, {}
  for i = first, #arguments do
    lists[#lists + 1] = strings.pieces(arguments[i]) or { { node = arguments[i] } }
    for _, piece in ipairs(lists[#lists]) do
      local data_type = piece.node and piece.node.type
      shown.room = shown.room - (data_type and types.scalar(data_type) and types.width(data_type) or 0)
    end
  end
  for i, pieces in ipairs(lists) do
    formats[i] = ""
    for _, piece in ipairs(pieces) do
      formats[i] = formats[i] .. format_of(c, piece, shown, name)
    end
  end
  if #shown > most then
    c:fail("%s shows at most %d numbers at once, not %d", name, most, #shown)
  end
  return formats, shown
end

registry.define("print", 0, 64, function(c, arguments, name)
  local formats, shown = describe(c, arguments, 1, name, MOST_PRINTED)
  local statement =
    { op = "print", site = { place = c:place(), format = table.concat(formats, "\t"), types = {} } }
  for i, value in ipairs(shown) do
    statement[i], statement.site.types[i] = ir.bits(value), value.type
  end
  c:effect(statement)
end)

---Faults and ends the item. Unlike a check, it stays in an unchecked kernel.
local function stop(c, format, shown)
  local site = { place = c:place(), format = format, types = {} }
  local check = { op = "check", type = types.bool, site = site, ir.literal(false) }
  for i, value in ipairs(shown) do
    check[i + 1], site.types[i] = ir.bits(value), value.type
  end
  c:effect({ op = "error", check })
  c.is_unreachable = true
end

registry.define("assert", 1, 64, function(c, arguments, name)
  local formats, shown = describe(c, arguments, 2, name, MOST_ASSERTED)
  local format = #formats > 0 and "assertion failed: " .. table.concat(formats, " ") or "assertion failed!"
  local value = values.hold(c, arguments[1], "asserted")
  if ir.is_nil(value) then
    return stop(c, format, shown) -- there is no value to go on with
  end
  local check = c:check(values.truth(value), format, shown)
  if check then
    c:add({ op = "evaluate", check })
  end
  return value.optional and value.optional.value or value
end)

registry.define("error", 0, 64, function(c, arguments, name)
  local level = #arguments == 2 and c.call.arguments[2]
  if level and level.tag == "number" and level.text:find("^%d$") then
    arguments[2] = nil -- Lua's level, which is no part of the message
  end
  local formats, shown = describe(c, arguments, 1, name, MOST_ASSERTED)
  stop(c, formats[1] and table.concat(formats, " ") or "error()", shown)
end)
