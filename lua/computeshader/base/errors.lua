-- The one place that raises, and the wording that messages share.
local errors = {}

---@alias cs.ErrorKind "argument"|"compile"|"link"|"kernel"|"memory"|"device"|"unsupported"|"lifetime"|"io"

-- On Windows, either slash may follow the library's folder.
local FOLDER = debug.getinfo(1, "S").source:gsub("[/\\]base[/\\]errors%.lua$", "")
local IN_LIBRARY = "^" .. FOLDER:gsub("%p", "%%%0") .. "[/\\]"
local LONGEST_QUOTE = 60

---@return string position "file:line: " of the nearest caller outside the library
local function caller_position()
  for level = 3, math.huge do
    local frame = debug.getinfo(level, "Sl")
    if not frame then
      break
    elseif frame.currentline > 0 and not frame.source:find(IN_LIBRARY) then
      return frame.short_src .. ":" .. frame.currentline .. ": "
    end
  end
  return ""
end

---Raises "file:line: kind error: message" at the user's line.
---@param kind cs.ErrorKind
---@param format string users' text goes in the arguments, never here
---@param ... any
function errors.raise(kind, format, ...)
  error(caller_position() .. kind .. " error: " .. format:format(...), 0)
end

---Passes on the results of a C function, or raises its `nil, kind, message`.
---@generic T
---@param result T|nil
---@param ... any
---@return T, any ...
function errors.check(result, ...)
  if result == nil then
    local kind, message = ...
    errors.raise(kind, "%s", message)
  end
  return result, ...
end

---A short description of any value. It runs no metamethod of the user's.
---@param value any
---@return string
function errors.describe(value)
  local type_name = type(value)
  if type_name == "string" then
    if #value > LONGEST_QUOTE or value:find("%c") then
      return ("a string of %d bytes"):format(#value)
    end
    return '"' .. value .. '"'
  elseif type_name == "number" or type_name == "boolean" or type_name == "nil" then
    return tostring(value)
  end
  local metatable = type_name == "userdata" and debug.getmetatable(value)
  local name = metatable and rawget(metatable, "__name")
  if metatable and rawget(metatable, "typeOf") then
    return "an object of LÖVE's (computeshader.love's wrap takes a Canvas, an Image or a Mesh)"
  end
  name = type(name) == "string" and name or type_name
  return (name:find("^[AEIOU]") and "an " or "a ") .. name
end

---@param a string
---@param b string
---@return integer
local function edit_distance(a, b)
  local row = {}
  for j = 0, #b do
    row[j] = j
  end
  for i = 1, #a do
    local diagonal = row[0]
    row[0] = i
    for j = 1, #b do
      local replaced = diagonal + (a:byte(i) == b:byte(j) and 0 or 1)
      diagonal = row[j]
      row[j] = math.min(replaced, row[j] + 1, row[j - 1] + 1)
    end
  end
  return row[#b]
end

---@param set table
---@return string[] names its string keys, in order
function errors.names(set)
  local names = {}
  for name in pairs(set) do
    if type(name) == "string" then
      names[#names + 1] = name
    end
  end
  table.sort(names)
  return names
end

---@param name any
---@param set table keyed by the right names
---@return string? nearest
---@return integer? distance
function errors.nearest(name, set)
  if type(name) ~= "string" or #name > 2 * LONGEST_QUOTE then
    return nil
  end
  local nearest, least
  for _, candidate in ipairs(errors.names(set)) do
    local distance = edit_distance(name:lower(), candidate:lower())
    if not least or distance < least then
      nearest, least = candidate, distance
    end
  end
  return nearest, least
end

---Raises an `argument` error for a name that is not in `set`, with the nearest one that is.
---@param what string
---@param name any
---@param set table keyed by the right names
function errors.unknown(what, name, set)
  local nearest, names = errors.nearest(name, set), errors.names(set)
  local hint = nearest and ('; did you mean "%s"?'):format(nearest) or ""
  if #names <= 20 then
    hint = hint .. " (known: " .. (#names > 0 and table.concat(names, ", ") or "none") .. ")"
  end
  errors.raise("argument", "unknown %s %s%s", what, errors.describe(name), hint)
end

return errors
