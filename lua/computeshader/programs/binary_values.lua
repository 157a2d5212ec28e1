-- Plain data and Types as bytes. docs/opencl.md gives the encoding, which stored binaries depend on.
local errors = require "computeshader.base.errors"
local types = require "computeshader.data.types"

local values = {}

local TYPE = getmetatable(types.find("int"))
-- A Type's other fields are worked out from these.
local TYPE_KEYS =
  { "alignment", "axes", "count", "element", "fields", "kind", "name", "packed", "size", "stride" }

---@param value any
---@return string
function values.encode(value)
  local parts, numbers, count = {}, {}, 0
  local function add(item)
    local is_type = getmetatable(item) == TYPE
    if type(item) == "boolean" then
      parts[#parts + 1] = item and "+" or "-"
    elseif type(item) == "number" then
      parts[#parts + 1] = ("i%.0f:"):format(item)
    elseif type(item) == "string" then
      parts[#parts + 1] = ("s%d:"):format(#item) .. item
    elseif is_type and types.find(item.name) == item then
      parts[#parts + 1] = ("t%d:%s"):format(#item.name, item.name)
    elseif numbers[item] then
      parts[#parts + 1] = ("r%d:"):format(numbers[item])
    else
      parts[#parts + 1] = is_type and "<" or "{"
      for i, entry in ipairs(item) do
        add(i)
        add(entry)
      end
      for _, key in ipairs(is_type and TYPE_KEYS or errors.names(item)) do
        if item[key] ~= nil then
          add(key)
          add(item[key])
        end
      end
      count = count + 1
      parts[#parts + 1], numbers[item] = "}", count
    end
  end
  add(value)
  return table.concat(parts)
end

---Raises a bare error for what `encode` did not write.
---@param bytes string
---@return any value
function values.decode(bytes)
  local at, tables = 1, {}
  local function take()
    local tag = bytes:sub(at, at)
    at = at + 1
    if tag == "+" or tag == "-" then
      return tag == "+"
    elseif tag == "{" or tag == "<" then
      local item = {}
      while bytes:sub(at, at) ~= "}" do
        local key = take()
        item[key] = take()
      end
      at, tables[#tables + 1] = at + 1, tag == "<" and types.new(item) or item
      return item
    end
    local digits, after = bytes:match("^(%-?%d+):()", at)
    local number = assert(tonumber(digits))
    if tag == "i" or tag == "r" then
      at = after
      return tag == "i" and number or assert(tables[number])
    end
    assert(number >= 0 and number <= #bytes and (tag == "s" or tag == "t"))
    at = after + number
    return tag == "s" and bytes:sub(after, at - 1) or assert(types.find(bytes:sub(after, at - 1)))
  end
  local value = take()
  assert(at == #bytes + 1)
  return value
end

return values
