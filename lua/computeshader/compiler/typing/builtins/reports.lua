-- Built-ins that send word to the host.
local ir = require "computeshader.compiler.ir.build"
local types = require "computeshader.compiler.ir.types"
local operators = require "computeshader.compiler.typing.operators"
local registry = require "computeshader.compiler.typing.builtins.registry"
local scalars = require "computeshader.compiler.typing.scalars"
local values = require "computeshader.compiler.typing.values"

local MOST_PRINTED, MOST_ASSERTED = 14, 6

---@return string[] formats one for each argument; %l takes two words, and %w a whole float
---@return cs.Node[] shown
local function describe(c, arguments, first, name, most)
  local formats, shown, room = {}, {}, most
  for i = first, #arguments do
    room = room - (types.scalar(arguments[i].type) and types.width(arguments[i].type) or 0)
  end
  for i = first, #arguments do
    local argument, data_type = arguments[i], arguments[i].type
    local is_wide = scalars.is_wide(c, argument) or c.program.checked and argument.may_be_negative
    if type(argument.host) == "string" or ir.is_nil(argument) then
      formats[#formats + 1] = tostring(argument.host):gsub("%%", "%%%%")
    elseif argument.is_rounded and c.program.checked then
      formats[#formats + 1], shown[#shown + 1] = "%w", argument.as_float
    elseif is_wide and room > 0 then
      argument, room = c:simple(scalars.value_of(argument)), room - 1
      formats[#formats + 1], shown[#shown + 1] = "%l", operators.arithmetic(c, ">>", argument, ir.literal(32))
      shown[#shown + 1] = argument
    elseif types.scalar(data_type) then
      argument = c:simple(argument)
      formats[#formats + 1] = data_type.count
          and data_type.name .. "(" .. ("%s"):rep(data_type.count, ", ") .. ")"
        or "%s"
      for position = 1, types.width(data_type) do
        shown[#shown + 1] = scalars.fit(c, ir.component(argument, position))
      end
    else
      c:fail("%s shows numbers, booleans, vectors and strings, not %s", name, argument)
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

registry.define("assert", 1, 64, function(c, arguments, name)
  local formats, shown = describe(c, arguments, 2, name, MOST_ASSERTED)
  local format = #formats > 0 and "assertion failed: " .. table.concat(formats, " ") or "assertion failed!"
  local value = values.hold(c, arguments[1], "asserted")
  local check = c:check(values.truth(value), format, shown)
  if check then
    c:add({ op = "evaluate", check })
  end
  return value.optional and value.optional.value or value
end)

-- Unlike a check, it stays in an unchecked kernel.
registry.define("error", 0, 64, function(c, arguments, name)
  local formats, shown = describe(c, arguments, 1, name, MOST_ASSERTED)
  local site =
    { place = c:place(), format = formats[1] and table.concat(formats, " ") or "error()", types = {} }
  local check = { op = "check", type = types.bool, site = site, ir.literal(false) }
  for i, value in ipairs(shown) do
    check[i + 1], site.types[i] = ir.bits(value), value.type
  end
  c:effect({ op = "error", check })
  c.is_unreachable = true
end)
