-- The type of a buffer that could hold what a function returns.
local access = require "computeshader.compiler.typing.access"
local captures = require "computeshader.compiler.typing.captures"
local conversions = require "computeshader.compiler.typing.conversions"
local data_types = require "computeshader.data.types"
local ir = require "computeshader.compiler.ir.build"
local types = require "computeshader.compiler.ir.types"
local values = require "computeshader.compiler.typing.values"

local type_of

---@return cs.Type? struct among the parameters' types that has exactly these fields
local function struct_with(parameters, keys)
  local has = {}
  for _, key in ipairs(keys) do
    has[key] = true
  end
  for _, parameter in ipairs(parameters) do
    local fields = parameter.declared and parameter.declared.fields or {}
    local matches = #fields == #keys
    for _, field in ipairs(fields) do
      matches = matches and has[field.name]
    end
    if matches then
      return parameter.declared
    end
  end
end

---A value that is one of several tables takes its keys from the first, so the others must have no more.
local function check_alike(c, node)
  local first
  for _, member in ipairs(node.type.family and node.type.family.members or node.options or {}) do
    local keys = conversions.keys(node.options and member or ir.static(member))
    first = first or keys[1] and #keys
    if keys[1] and #keys ~= first then
      c:fail("the function returns tables of %d and of %d entries; give them all the same", first, #keys)
    end
  end
end

local function type_of_table(c, node, depth)
  check_alike(c, node)
  local keys, entries, fields, element = {}, {}, {}, nil
  for _, key in ipairs(conversions.keys(node.options and node.options[1] or node)) do
    local entry = values.load(access.index(c, node, captures.constant(key)))
    -- A record's label, such as `name = "sand"`, is left out wherever the record is stored.
    if type((entry.options and entry.options[1] or entry).host) ~= "string" then
      keys[#keys + 1], entries[#keys + 1] = key, entry
    end
  end
  local struct = keys[1] and struct_with(c.program.parameters, keys)
  if struct then
    return struct
  end
  for i, key in ipairs(keys) do
    local entry = type_of(c, entries[i], depth + 1)
    entry = types.of(entry) --[[@as cs.KernelType]]
    if type(key) == "string" and key:find("^[%a_][%w_]*$") then
      fields[#fields + 1] = { name = key, type = entry }
    elseif type(key) == "number" and entry.kind == "scalar" then
      element = i == 1 and entry or element and types.wider(element, entry)
    end
  end
  if #fields == #keys and keys[1] then
    if not node.keys then -- a captured table has no order
      table.sort(fields, function(a, b)
        return a.name < b.name
      end)
    end
    return types.struct(fields)
  elseif not element or fields[1] or #keys < 2 or #keys > 4 then
    c:fail("a table that the function returns must have named fields, or be a list of 2 to 4 numbers")
  end
  return types.vector(element --[[@as cs.KernelType]], #keys)
end

---@param c cs.Context
---@param node cs.Node
---@param depth integer
---@return cs.Type
function type_of(c, node, depth)
  node = values.present(c, node)
  if ir.is_list(node) and depth < data_types.MAX_DEPTH then
    return type_of_table(c, node, depth)
  elseif node.type == types.static or node.type == types.bool or ir.is_static(node) then
    c:fail("the function must return a number, a vector, or a table of those, not %s", node)
  end
  return node.type
end

---@param c cs.Context
---@param node? cs.Node
---@return cs.TypeSpec
return function(c, node)
  return data_types.spec(type_of(c, node or values.NIL, 0))
end
