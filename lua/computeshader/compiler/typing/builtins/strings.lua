-- Lua's functions on strings. They run while the kernel is compiled, except for a look at one character.
local access = require "computeshader.compiler.typing.access"
local compare = require "computeshader.compiler.typing.compare"
local flow = require "computeshader.compiler.typing.flow"
local ir = require "computeshader.compiler.ir.build"
local registry = require "computeshader.compiler.typing.builtins.registry"
local snapshots = require "computeshader.compiler.typing.snapshots"
local strings = require "computeshader.compiler.typing.strings"
local types = require "computeshader.compiler.ir.types"
local values = require "computeshader.compiler.typing.values"

local unpack = rawget(table, "unpack") or rawget(_G, "unpack")

---@param at_run_time? fun(c: cs.Context, arguments: cs.Node[], name: string): cs.Node?
local function define(names, at_run_time)
  for name in names:gmatch("%S+") do
    local fn = string[name:match("^string%.(.*)")] or _G[name]
    registry.define(name, 1, 64, function(c, arguments)
      local results = strings.fold(c, fn, arguments)
        or {
          at_run_time and at_run_time(c, arguments, name)
            or strings.refuse(c, arguments, "%s takes only what is known when the kernel is compiled", name),
        }
      return unpack(results)
    end)
  end
end

define("string.len string.find string.match string.lower string.upper string.reverse string.char")

---A run-time position indexes a constant table of the string's characters.
---@return cs.Node? entry which is nil beyond the string's ends
local function character(c, arguments, name)
  local text, first, last = arguments[1].host, arguments[2], arguments[3]
  if type(text) ~= "string" or not last and name == "string.sub" then
    return nil
  end
  first = c:pin(access.list_index(c, first), "position")
  local is_one = last and compare(c, "==", first, access.list_index(c, last))
  local check = is_one and c:check(is_one, name .. " gives only one character at a run-time position", {})
  c:add(check and { op = "evaluate", check } or nil)
  local lists, has_negative = c.program.characters, ir.range(first) < 0
  local key = name .. (has_negative and "-" or "+") .. text
  if not lists[key] then
    lists[key] = snapshots.never_changes({})
    for position = has_negative and -#text or 1, #text do
      lists[key][position] = position ~= 0 and string[name:match("%l+$")](text, position, position) or nil
    end
  end
  return access.index(c, ir.static(lists[key], arguments[1].label or "text"), first)
end

define("string.byte", character)

define("string.sub", function(c, arguments, name)
  local entry = character(c, arguments, name)
  return entry
    and flow.branch(c, values.truth(entry), function()
      return { entry.optional and entry.optional.value or entry }
    end, function()
      return { ir.static("") }
    end)[1]
end)

define("tonumber", function(_, arguments)
  local node = arguments[1]
  return not arguments[2] and node.type.kind == "scalar" and types.is_numeric(node.type) and node or nil
end)

define("tostring", function(c, arguments)
  return strings.is_message(c, c.call) and strings.message(c, { arguments[1] }) or nil
end)

define("string.format", function(c, arguments)
  local format, list, count = arguments[1].host, {}, 1
  if type(format) ~= "string" or not strings.is_message(c, c.call) then
    return nil
  end
  list[1] = format:match("^[^%%]*")
  for conversion, text in format:gmatch("%%([-+ #%d.]*.?)([^%%]*)") do
    count = count + (conversion == "%" and 0 or 1)
    local node = arguments[count] or c:fail("string.format has no value for '%%%s'", conversion)
    list[#list + 1] = conversion == "%" and "%" or { node = node, conversion = conversion }
    list[#list + 1] = text
  end
  return strings.message(c, list)
end)
