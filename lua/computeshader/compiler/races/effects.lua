-- What a statement may do, whichever way it goes.
local ir = require "computeshader.compiler.ir.build"
local nodes = require "computeshader.compiler.ir.nodes"

local effects = {}

---@class cs.Effects
---@field variables cs.Variable[] that it assigns
---@field stored table<cs.Resource, true>
---@field exits table<any, true> the labels outside it that it may leave for
---@field synchronises? boolean
---@field has_atomic? boolean

local function gather(found, node, seen)
  local root = node.op == "assign" and ir.root(node[1]) or node.result or {}
  if root.variable and not seen[root.variable] then
    found.variables[#found.variables + 1], seen[root.variable] = root.variable, true
  end
  local resource = root.resource or node.op == "atomic" and node[1].resource
  if resource then
    found.stored[resource] = true
  end
  found.synchronises = found.synchronises or node.needs ~= nil
  found.has_atomic = found.has_atomic or node.op == "atomic"
  for i = 1, #node do
    if nodes.STATEMENTS[node[i].op] then
      gather(found, node[i], seen)
    end
  end
  if node.label then
    found.exits[node.label] = node.op == "exit" or nil
  end
end

---@param cache table<cs.Node, cs.Effects>
---@param statement cs.Node
---@return cs.Effects
function effects.of(cache, statement)
  if not cache[statement] then
    cache[statement] = { variables = {}, stored = {}, exits = {} }
    gather(cache[statement], statement, {})
  end
  return cache[statement]
end

---@param place cs.Node in a buffer or a shared array
---@return cs.Node element the whole element that it is, or is a part of
function effects.element(place)
  while not place[1].resource do
    place = place[1]
  end
  return place
end

---@param store cs.Node
---@return any constant that it stores, if it stores one
function effects.constant_stored(store)
  local value = store[2]
  return (value.op == "convert" and value[1] or value).constant
end

return effects
