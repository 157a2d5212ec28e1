-- A block's type, with the offsets and strides that the driver reflects for its flattened members.
local layouts = require "computeshader.data.layouts"
local types = require "computeshader.data.types"

---@param member table
---@return cs.Type
local function leaf_type(member)
  local leaf = types.find(member.type) or types.new({ kind = "opaque", name = member.type, size = 1 })
  if
    leaf.kind ~= "matrix"
    or not member.row_major and member.matrix_stride == layouts.of(leaf, "std430").step
  then
    return leaf
  end
  local column = leaf.element --[[@as cs.Type]]
  local step, size = member.matrix_stride, leaf.count * member.matrix_stride
  if member.row_major then
    local scalar = column.element --[[@as cs.Type]]
    local rows = column.count
    local span = (rows - 1) * step + scalar.size
    column = types.new({
      kind = "vector",
      name = column.name,
      element = scalar,
      count = rows,
      stride = step,
      size = span,
    })
    step, size = scalar.size, rows * step
  end
  return types.new({
    kind = "matrix",
    name = leaf.name,
    element = column,
    count = leaf.count,
    stride = step,
    size = size,
  })
end

---@param element cs.Type
---@param count integer 0 for as many as the buffer holds
---@param stride integer
---@return cs.Type
local function array_type(element, count, stride)
  local is_natural = stride == layouts.of(element, "std430").stride
  return types.array(element, count > 0 and count or nil, not is_natural and stride or nil)
end

---@param node table
---@return integer
local function start_of(node)
  local least = node.member and node.member.offset or math.huge
  for _, child in pairs(node.children) do
    least = math.min(least, start_of(child))
  end
  return least
end

local type_of

---@param node table
---@param start integer
---@param size integer 0 where no stride tells it
---@return cs.Type
local function struct_type(node, start, size)
  local fields, names = {}, {}
  for name, child in pairs(node.children) do
    fields[#fields + 1] = { name = name, type = type_of(child, 0), offset = start_of(child) - start }
  end
  table.sort(fields, function(a, b)
    return a.offset < b.offset
  end)
  for i, field in ipairs(fields) do
    names[i] = field.name
  end
  return types.new({
    kind = "struct",
    name = "struct{" .. table.concat(names, ", ") .. "}",
    fields = fields,
    size = size,
  })
end

---@param node table
---@param size integer
---@return cs.Type
function type_of(node, size)
  local first = node.children[0]
  if node.member then
    return leaf_type(node.member)
  elseif not first then
    return struct_type(node, start_of(node), size)
  elseif first.member then
    return array_type(leaf_type(first.member), first.member.count, first.member.stride)
  end
  -- A storage block lists only the first element of an outermost array. Any other array is listed whole.
  local count, stride = node.outer_count, node.outer_stride
  if not stride or stride == 0 then
    count = #node.children + 1
    stride = node.children[1] and start_of(node.children[1]) - start_of(first) or 0
  end
  local element = type_of(first, stride)
  return array_type(element, count, math.max(stride, layouts.of(element, "std430").size))
end

---@param slot table
---@return cs.Type struct
local function block_type(slot)
  local prefix, root = slot.name:match("^[^[]*") .. ".", { children = {} }
  for _, member in ipairs(slot.members) do
    local path = member.name:sub(1, #prefix) == prefix and member.name:sub(#prefix + 1) or member.name
    local node = root
    for step in path:gmatch("[%w_]+") do
      local key = step:find("^%d") and tonumber(step) or step
      local outer = node == root and member or {}
      node.children[key] = node.children[key]
        or { children = {}, outer_count = outer.outer_count, outer_stride = outer.outer_stride }
      node = node.children[key]
    end
    node.member = member
  end
  return struct_type(root, 0, slot.least_size)
end

return { of = block_type, leaf = leaf_type, array = array_type }
