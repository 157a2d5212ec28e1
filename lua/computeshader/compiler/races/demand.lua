-- Finds which parts of each value that a kernel loads it goes on to use. An item that copies a whole struct to
-- look at one field does not race with another that writes a different field.
local ir = require "computeshader.compiler.ir.build"
local nodes = require "computeshader.compiler.ir.nodes"
local places = require "computeshader.compiler.races.places"

---The steps to a part of a value: the names of fields, and indices from 0.
---@alias cs.Path (string|integer)[]

local WHOLE = {}

local function behind(step, path)
  return nodes.append({ step }, path)
end

---@param holder cs.Variable|cs.Node a variable, or a place in memory
local function add(state, holder, path)
  local paths, key = state.paths[holder] or {}, table.concat(path, ".")
  if not paths[key] then
    state.paths[holder], paths[key], paths[#paths + 1] = paths, true, path
    for _, source in ipairs(state.sources[holder] or {}) do
      state.pending[#state.pending + 1] = { source.value, source.is_whole and path or WHOLE }
    end
  end
end

---@return cs.Node? operand of a `construct` that is its part at that step
local function operand_at(node, step)
  for i, field in ipairs(node.type.fields or {}) do
    if field.name == step then
      return node[i]
    end
  end
  return #node == node.type.count and node[step + 1] or nil
end

local need

local function need_indices(state, place)
  while nodes.PARTS[place.op] do
    if place[2] then
      need(state, place[2], WHOLE)
    end
    place = place[1]
  end
end

---@param node cs.Node an expression
---@param path cs.Path to the part of it that is used
function need(state, node, path)
  local op = node.op
  if op == "variable" then
    add(state, node.variable, path)
  elseif places.is_in_memory(node) then
    add(state, node, path)
    need_indices(state, node)
  elseif op == "field" then
    need(state, node[1], behind(node.name, path))
  elseif op == "swizzle" then
    for i, position in ipairs(node.positions) do
      if (path[1] or i - 1) == i - 1 then
        need(state, node[1], { position - 1 })
      end
    end
  elseif op == "index" and node[2].constant then
    need(state, node[1], behind(node[2].constant, path))
  elseif op == "construct" and path[1] and operand_at(node, path[1]) then
    need(state, operand_at(node, path[1]) --[[@as cs.Node]], nodes.append({}, path, 2))
  else
    for i, operand in ipairs(node) do
      local keeps_parts = op == "select" and i > 1
        or places.is_by_component(node) and operand.type.kind == "vector"
      need(state, operand, keeps_parts and path or WHOLE)
    end
  end
end

---@param body cs.Node
---@return table<cs.Node, cs.Path[]> paths by load; none for one whose value is never used
return function(body)
  local state, uses = { paths = {}, sources = {}, pending = {} }, {}
  nodes.each_statement(body, function(node)
    local variable = node.op == "declare" and not node.needs and node.variable
      or node.op == "assign" and ir.root(node[1]).variable
    if variable and node[1] then
      state.sources[variable] = state.sources[variable] or {}
      table.insert(
        state.sources[variable],
        { value = node[#node], is_whole = not node[2] or node[1].op == "variable" }
      )
    end
    uses[#uses + 1] = { statement = node, is_kept = variable }
  end)
  for _, use in ipairs(uses) do
    for i, operand in ipairs(use.statement) do
      if i == 1 and use.statement.op == "assign" then
        need_indices(state, operand)
      elseif not (use.is_kept or nodes.STATEMENTS[operand.op]) then
        need(state, operand, WHOLE)
      end
    end
  end
  -- A chain of variables may be too long for recursion.
  while state.pending[1] do
    local next_need = table.remove(state.pending)
    need(state, next_need[1], next_need[2])
  end
  return state.paths
end
