-- Values as the REPL prints them: a table shows its contents, in Lua's syntax.
local errors = require "computeshader.base.errors"

local WIDTH, MOST_ENTRIES, MOST_DEPTH, MOST_VALUES = 100, 100, 6, 2000
local ESCAPES = { ['"'] = '\\"', ["\\"] = "\\\\", ["\n"] = "\\n", ["\t"] = "\\t" }

---@param text string
---@return string
local function quote(text)
  local escaped = text:gsub('[%c"\\]', function(character)
    return ESCAPES[character] or ("\\%03d"):format(character:byte())
  end)
  return '"' .. escaped .. '"'
end

---@param value table
---@return any[] keys the list's, then other numbers, then names, then the rest
---@return integer length of the list
local function keys_of(value)
  local keys, numbers, others = {}, {}, {}
  while rawget(value, #keys + 1) ~= nil do
    keys[#keys + 1] = #keys + 1
  end
  local length = #keys
  for key in next, value do
    if type(key) == "number" and keys[key] ~= key then
      numbers[#numbers + 1] = key
    elseif type(key) ~= "number" and type(key) ~= "string" then
      others[#others + 1] = key
    end
  end
  table.sort(numbers)
  for _, group in ipairs({ numbers, errors.names(value), others }) do
    for _, key in ipairs(group) do
      keys[#keys + 1] = key
    end
  end
  return keys, length
end

---On one line if they fit. Otherwise a list fills its lines, and anything else takes a line for each entry.
---@param parts string[]
---@param indent string
---@param is_list boolean
---@return string
local function arrange(parts, indent, is_list)
  local line = table.concat(parts, ", ")
  if #indent + #line + 4 <= WIDTH and not line:find("\n") then
    return #parts == 0 and "{}" or "{ " .. line .. " }"
  end
  local lines = {}
  for _, part in ipairs(parts) do
    local joined = is_list and lines[1] and lines[#lines] .. " " .. part .. ","
    if joined and #joined <= WIDTH and not joined:find("\n") then
      lines[#lines] = joined
    else
      lines[#lines + 1] = indent .. "  " .. part .. ","
    end
  end
  return "{\n" .. table.concat(lines, "\n") .. "\n" .. indent .. "}"
end

---@param value any
---@param depth integer
---@param state { open: table<table, true>, budget: integer } the tables on the way here, and the values left to show
---@return string
local function show(value, depth, state)
  local metatable = debug.getmetatable(value)
  state.budget = state.budget - 1
  if type(value) == "string" and depth > 0 then
    return quote(value)
  elseif type(value) ~= "table" or metatable and rawget(metatable, "__tostring") then
    return tostring(value)
  elseif state.open[value] then
    return "<cycle>"
  elseif depth >= MOST_DEPTH then
    return "{ ... }"
  end
  state.open[value] = true
  local parts, keys, length = {}, keys_of(value)
  for i, key in ipairs(keys) do
    if i > MOST_ENTRIES or state.budget <= 0 then
      parts[i] = ("... %d more"):format(#keys - i + 1)
      break
    end
    local is_name = type(key) == "string" and key:find("^[%a_][%w_]*$")
    local label = i <= length and ""
      or (is_name and key or "[" .. show(key, depth + 1, state) .. "]") .. " = "
    parts[i] = label .. show(rawget(value, key), depth + 1, state)
  end
  state.open[value] = nil
  return arrange(parts, ("  "):rep(depth), #keys == length)
end

---@param value any
---@return string
return function(value)
  return show(value, 0, { open = {}, budget = MOST_VALUES })
end
