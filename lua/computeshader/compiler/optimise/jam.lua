-- Runs several items as one stream of statements, on a GPU. Items run in any order, so all can do their reading
-- before any writes, and no write then holds back a load. A loop that is the same for all of them runs once,
-- with every item's turn in its body, so that they share what it loads.
local ir = require "computeshader.compiler.ir.build"
local levels = require "computeshader.compiler.ir.levels"
local nodes = require "computeshader.compiler.ir.nodes"
local trees = require "computeshader.compiler.ir.trees"
local with_shared_loads = require "computeshader.compiler.optimise.sharing"
local without_dead_code = require "computeshader.compiler.optimise.dead_code"

local jam = {}

---The operand of a statement that is worked out before the statement writes anything.
local FIRST_READ = { assign = 2, ["if"] = 1 }

local function has_loop(statement)
  return trees.find(statement, trees.is_rolled)
end

---@return boolean is_shared whether the node surely loads an element that is the same for all the items
local function has_shared_load(found, node)
  local is_shared = false
  trees.each_sure_load(node, function(element)
    is_shared = is_shared or levels.of(found, element) == nodes.GROUP
  end)
  return is_shared
end

---@return boolean is_in_step whether all the items take the same turns of each loop in it, and gain by that
local function keeps_in_step(found, node)
  if not has_loop(node) then
    return true
  elseif node.op == "loop" or node.op == "scope" or node.unroll == true then
    return false
  end
  for _, part in ipairs(node) do
    local is_statement = nodes.STATEMENTS[part.op]
    if
      is_statement and not keeps_in_step(found, part)
      or not is_statement and levels.of(found, part) ~= nodes.GROUP
    then
      return false
    end
  end
  local is_left = node.op == "for" and trees.has_exit(node, node.label)
  return node.op ~= "for" or not is_left and (has_loop(node[4]) or has_shared_load(found, node[4]))
end

---@param body cs.Node of one item
---@param ids cs.Resource[]
---@return boolean can whether its loops can serve several neighbours along the second axis at once
function jam.takes_loops(body, ids)
  local given = { [ids[1]] = nodes.GROUP, [ids[2]] = nodes.ITEM, [ids[3]] = nodes.GROUP }
  local found, has_written = levels.find(body, given), false
  for _, statement in ipairs(trees.statements(body)) do
    has_written = has_written or trees.has_effect(statement)
    if has_loop(statement) and (has_written or not keeps_in_step(found, statement)) then
      return false
    end
  end
  return true
end

---Adds a statement to the block, for each item or once for all.
---@param maps table[] by item, for `trees.clone`
local function add(block, node, maps)
  if not has_loop(node) then
    for _, map in ipairs(maps) do
      block[#block + 1] = trees.clone(node, map)
    end
    return
  end
  local copy = node.op == "block" and { op = "block" } or nodes.copy(node)
  for _, map in ipairs(node.variable and maps or {}) do
    map[node.variable] = node.variable
  end
  for i, part in ipairs(node) do
    if node.op == "block" then
      add(copy, part, maps)
    elseif part.op == "block" then
      copy[i] = { op = "block" }
      for _, statement in ipairs(part) do
        add(copy[i], statement, maps)
      end
    else
      copy[i] = trees.clone(part, maps[1])
    end
  end
  block[#block + 1] = copy
end

---@param block cs.Node that declares the items' ids
---@param body cs.Node of one item
---@param maps table[] by item, the node to put for each id
---@param exists table<integer, cs.Node> by item, a condition for its writes, such as that it lies inside the run
---@param unwritten? table<cs.Resource, true> buffers whose loads may be made ahead of any branch or write
---@return cs.Node block
function jam.run(block, body, maps, exists, unwritten)
  local writes, late = { op = "block" }, { op = "block" }
  for _, statement in ipairs(trees.statements(body)) do
    local is_late = writes[1] ~= nil or trees.has_effect(statement)
    if is_late and not writes[1] then
      local first = FIRST_READ[statement.op]
      if first and not ir.is_stable(statement[first]) then
        local declaration, result = trees.declare("result", statement[first])
        add(block, declaration, maps)
        statement = nodes.copy(statement)
        statement[first] = result
      end
    end
    if is_late then
      writes[#writes + 1] = statement
    else
      add(block, statement, maps)
    end
  end
  for i, map in ipairs(maps) do
    late[i] = ir.when(exists[i], trees.clone(writes, map))
  end
  return without_dead_code(with_shared_loads(block, late, unwritten or {}))
end

return jam
