-- Checks on the plain values that users pass.
local errors = require "computeshader.base.errors"

local expect = {}

---The largest whole number that both interpreters hold exactly.
local LARGEST = 2 ^ 53 - 1
local NO_OPTIONS = {}

---@param value any
---@param type_name type
---@param what string
---@return any value
function expect.type(value, type_name, what)
  if type(value) ~= type_name then
    errors.raise("argument", "%s must be a %s, not %s", what, type_name, errors.describe(value))
  end
  return value
end

---@param value any
---@param type_name type
---@param what string
---@return any value
function expect.optional(value, type_name, what)
  if value ~= nil then
    expect.type(value, type_name, what)
  end
  return value
end

---A string that C will read up to its first zero byte: a path or a name.
---@param value any
---@param what string
---@return string
function expect.text(value, what)
  if expect.type(value, "string", what):find("\0", 1, true) then
    errors.raise("argument", "%s must not hold a zero byte", what)
  end
  return value
end

---@param value any
---@param what string
---@param least? number 0 by default
---@param most? number
---@return integer
function expect.whole(value, what, least, most)
  least, most = least or 0, most or LARGEST
  if type(value) == "number" and value >= least and value <= most and value % 1 == 0 then
    return math.floor(value)
  end
  local range = ("from %.0f to %s"):format(least, most == LARGEST and "2^53 - 1" or ("%.0f"):format(most))
  errors.raise("argument", "%s must be a whole number %s, not %s", what, range, errors.describe(value))
  return 0
end

---@param value any
---@param what string
---@return integer length of a table with the keys 1 to n and no other
function expect.list(value, what)
  local length = 0
  for _ in next, expect.type(value, "table", what) do
    length = length + 1
    if rawget(value, length) == nil then
      errors.raise("argument", "%s must be a list, with no names and no gaps", what)
    end
  end
  return length
end

---@param value table
---@return table list the components of a vector such as `{ x = 1, y = 2 }`; any other table as it is
function expect.components(value)
  local names = rawget(value, "y") ~= nil and "xyzw" or rawget(value, "g") ~= nil and "rgba"
  if not names or rawget(value, 1) ~= nil then
    return value
  end
  local list = {}
  for i = 1, 4 do
    list[i] = rawget(value, names:sub(i, i))
  end
  return list
end

---One to three whole numbers, as a list, a vector or a lone number.
---@param value any
---@param what string
---@param least integer
---@param default integer for the axes left out
---@return integer x, integer y, integer z, integer axes
function expect.triple(value, what, least, default)
  if type(value) ~= "table" then
    return expect.whole(value, what, least), default, default, 1
  end
  value = rawget(value, 1) == nil and expect.components(value) or value
  local axes = expect.list(value, what)
  if axes < 1 or axes > 3 then
    errors.raise("argument", "%s must list 1 to 3 numbers, not %d", what, axes)
  end
  return expect.whole(value[1], what, least),
    axes > 1 and expect.whole(value[2], what, least) or default,
    axes > 2 and expect.whole(value[3], what, least) or default,
    axes
end

---@generic T
---@param value any
---@param choices table<string, T>
---@param what string
---@return T
function expect.choice(value, choices, what)
  if choices[value] == nil then
    errors.unknown(what, value, choices)
  end
  return choices[value]
end

---@param ... string
---@return table<string, true>
function expect.set(...)
  local set = {}
  for _, name in ipairs({ ... }) do
    set[name] = true
  end
  return set
end

---@param options any
---@param known table<string, any>
---@return table options an empty table for nil; do not write to it
function expect.options(options, known)
  if options == nil then
    return NO_OPTIONS
  end
  for key in next, expect.type(options, "table", "the options") do
    if not known[key] then
      errors.unknown("option", key, known)
    end
  end
  return options
end

return expect
