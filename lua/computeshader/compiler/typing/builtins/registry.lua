-- Which Lua functions are built-ins. They are known by value, so any name for one will do.
local lang = require "computeshader.lang"

local registry = {}

---@class cs.Builtin
---@field name string
---@field least integer arguments
---@field most integer
---@field takes_any? boolean
---@field lower fun(c: cs.Context, arguments: cs.Node[], name: string): cs.Node?, cs.Node?, cs.Node?

---@type table<function, cs.Builtin>
local builtins = {}
local BASIC = { ["_G.type"] = type, unpack = rawget(_G, "unpack") }
for name in ("select setmetatable getmetatable tonumber tostring"):gmatch("%l+") do
  BASIC[name] = _G[name]
end
for name, fn in pairs(string) do
  BASIC["string." .. name] = fn
end
local LIBRARIES = { lang, math, package.loaded.bit or {}, table, BASIC }

---@param names string of fields in `lang` or in Lua's libraries, separated by spaces
---@param least integer
---@param most integer
---@param lower fun(c: cs.Context, arguments: cs.Node[], name: string): cs.Node?, cs.Node?, cs.Node?
---@param takes_any? boolean its arguments may be nil, or choices among buffers
function registry.define(names, least, most, lower, takes_any)
  for name in names:gmatch("%S+") do
    for _, library in ipairs(LIBRARIES) do
      if library[name] then
        builtins[library[name]] =
          { name = name, least = least, most = most, lower = lower, takes_any = takes_any }
      end
    end
  end
end

---@param fn function
---@return cs.Builtin?
function registry.find(fn)
  return builtins[fn]
end

---@param c cs.Context
---@param builtin cs.Builtin
---@param arguments cs.Node[]
---@return cs.Node[] results
function registry.apply(c, builtin, arguments)
  local least, most = builtin.least, builtin.most
  if #arguments < least or #arguments > most then
    local count = least == most and tostring(least) or least .. " to " .. most
    c:fail("%s takes %s argument%s, not %d", builtin.name, count, count == "1" and "" or "s", #arguments)
  end
  return { builtin.lower(c, arguments, builtin.name) }
end

return registry
