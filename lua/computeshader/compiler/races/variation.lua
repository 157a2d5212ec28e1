-- Works out how a value can differ from item to item.
local effects = require "computeshader.compiler.races.effects"
local ir = require "computeshader.compiler.ir.build"
local nodes = require "computeshader.compiler.ir.nodes"
local types = require "computeshader.compiler.ir.types"

local variation = {}

---In rising order. A value made from several has the highest of theirs.
variation.SAME = 0
---It differs only from group to group.
variation.BY_GROUP = 1
---It depends on the item through data, floats or a hash, so any items may agree on it, as on a histogram's bin.
variation.SCATTERED = 2
---It is whole-number arithmetic on the item's id, as the index of the item's own element is.
variation.BY_ID = 3
local SAME, BY_GROUP, SCATTERED, BY_ID =
  variation.SAME, variation.BY_GROUP, variation.SCATTERED, variation.BY_ID

local max = math.max

---@param found table<any, any>
---@param node cs.Node an expression
---@return integer
function variation.of(found, node)
  if node.variable then
    return found[node.variable] or SAME
  elseif node.resource then
    return node.resource.id_axis and found.by_id or node.resource.level == nodes.ITEM and SCATTERED or SAME
  elseif node.op == "id" then
    return node.name == "local_id" and found.by_id or node.name == "group_id" and BY_GROUP or SAME
  elseif node.op == "select" and node[1].op == "check" then
    return variation.of(found, node[2])
  end
  local kind = node.op == "intrinsic" and #node == 0 and found.by_id or SAME
  for i = 1, #node do
    kind = max(kind, variation.of(found, node[i]))
  end
  local is_read = node.op == "texel" or (node.op == "index" or node.op == "wide") and ir.root(node).resource
  local scatters = is_read
    or node.name == "hash"
    or not found.trusts_floats and node.type and types.scalar(node.type) == types.float
  return scatters and kind > SAME and SCATTERED or kind
end

---@param found table<any, any>
---@param condition cs.Node
---@return boolean is_scattered whether data decides which items it holds for
function variation.is_scattered(found, condition)
  if condition.op == "check" then
    return false
  elseif condition.op == "binary" and condition.type == types.bool or condition.symbol == "!" then
    return variation.is_scattered(found, condition[1])
      or condition[2] ~= nil and variation.is_scattered(found, condition[2])
  end
  return variation.of(found, condition) == SCATTERED
end

---@param found table<any, any>
---@param place cs.Node in a buffer or a shared array
---@return boolean is_scattered whether data chooses its element
function variation.is_scattered_place(found, place)
  return variation.of(found, effects.element(place)[2]) == SCATTERED
end

---@param body cs.Node
---@param view? "trust floats"|"trust no data" with the first, floats that come from the id alone are as good as the
---id. With the second, an id counts only as BY_GROUP, so that a value which data has any part in is SCATTERED.
---@return table<any, any> found the variation of each variable
function variation.find(body, view)
  local by_id = view == "trust no data" and BY_GROUP or BY_ID
  local found, has_changed = { trusts_floats = view == "trust floats", by_id = by_id }, true
  local function raise(variable, kind)
    if variable and kind > (found[variable] or SAME) then
      found[variable], has_changed = kind, true
    end
  end
  local function walk(node, control)
    if node.op == "declare" then
      raise(node.variable, node[1] and variation.of(found, node[1]) or SAME)
    elseif node.op == "assign" then
      raise(ir.root(node[1]).variable, max(control, variation.of(found, node[2])))
    elseif node.result then
      -- An atomic usually hands each item a place of its own.
      raise(node.result.variable, node.action == "add" and by_id or SCATTERED)
    elseif node.op == "for" then
      -- So does a loop that starts where the item's data says, as over a row of a sparse matrix.
      local first = variation.of(found, node[1])
      raise(node.variable, first == SCATTERED and max(first, by_id) or first)
      walk(node[4], control)
    elseif node.op == "if" then
      control = max(control, node[1].op == "check" and SAME or variation.of(found, node[1]))
      walk(node[2], control)
      walk(node[3], control)
    elseif node.op == "block" or node.label and node[1] then
      for i = 1, #node do
        walk(node[i], control)
      end
    end
  end
  while has_changed do
    has_changed = false
    walk(body, SAME)
  end
  return found
end

return variation
