-- Which values and branches differ between the items that run as the lanes of one vector.
-- Statements that a vector loop cannot hold, such as loops, are "split": they stay outside it, with lane loops inside.
local ir = require "computeshader.compiler.ir.build"
local trees = require "computeshader.compiler.ir.trees"

---@class cs.Divergence
---@field varying table<any, true> the variables that differ, and the labels that only some lanes may leave by
---@field assigned table<cs.Variable, true>
---@field wide_calls table<string, any>
---@field splits table<cs.Node, boolean>
---@field has_changed? boolean
local Divergence = {}
Divergence.__index = Divergence

local PLAIN = { declare = true, assign = true, evaluate = true, exit = true }
local COMPOUND = { block = true, ["if"] = true, scope = true, loop = true, ["for"] = true }

---@param node cs.Node an expression
---@return boolean
function Divergence:varies(node)
  if node.variable or node.op == "check" or node.resource then
    return node.op == "check" or self.varying[node.variable or node.resource] or false
  end
  for i = 1, #node do
    if self:varies(node[i]) then
      return true
    end
  end
  return false
end

---@param node cs.Node a statement
---@return boolean is_serial whether the lanes must take it one by one, as they do an atomic
function Divergence.is_serial(node)
  return not (PLAIN[node.op] or COMPOUND[node.op])
end

---@param node cs.Node a statement
---@return boolean
function Divergence:is_wide_call(node)
  local call = node.op == "declare" and node[1]
  return call and call.op == "intrinsic" and self.wide_calls[call.name] ~= nil or false
end

---@return boolean
local function holds_split(self, node)
  if self.splits[node] == nil then
    local holds = trees.is_rolled(node) or Divergence.is_serial(node)
    for _, part in ipairs(COMPOUND[node.op] and node or {}) do
      holds = holds or (node.op == "block" or part.op == "block") and holds_split(self, part)
    end
    self.splits[node] = holds or self:is_wide_call(node)
  end
  return self.splits[node]
end

local function ends_with_exit(block)
  return block[1] ~= nil and block[#block].op == "exit"
end

---@param node cs.Node a statement that is not inside a lane loop
---@return boolean
function Divergence:is_split(node)
  if not COMPOUND[node.op] then
    return false
  end
  -- A test by which all lanes leave a loop together keeps that loop's variables uniform.
  return holds_split(self, node) or node.op == "if" and ends_with_exit(node[2]) and not self:varies(node[1])
end

local function mark(self, key)
  self.has_changed, self.varying[key] = self.has_changed or not self.varying[key], true
end

---@param parted integer the depth of the innermost statement around here at which the lanes may have parted
---@param in_lanes boolean? it lies inside a lane loop
local function walk(self, node, depth, parted, in_lanes)
  local op, depths = node.op, self.depths
  if op == "block" then
    for _, statement in ipairs(node) do
      walk(self, statement, depth, parted, in_lanes)
    end
  elseif COMPOUND[op] then
    in_lanes, depth = in_lanes or not self:is_split(node), depth + 1
    local parts = in_lanes or self.varying[node.label or node]
    for i = 1, op == "if" and 1 or #node - 1 do
      if self:varies(node[i]) or in_lanes and op == "for" then
        parts = true
        mark(self, node.label or node)
        mark(self, node.variable or node)
      end
    end
    depths[node.label or node] = depth
    for i = op == "if" and 2 or #node, #node do
      walk(self, node[i], depth, parts and depth or parted, in_lanes)
    end
  elseif op == "exit" and parted > depths[node.label] then
    mark(self, node.label)
  elseif op == "declare" then
    depths[node.variable] = depth
    if in_lanes or node[1] and self:varies(node[1]) then
      mark(self, node.variable)
    end
  elseif op == "assign" and node[1].variable then
    self.assigned[node[1].variable] = true
    if parted > depths[node[1].variable] or self:varies(node[2]) then
      mark(self, node[1].variable)
    end
  elseif node.result then
    self.assigned[node.result.variable] = true
    mark(self, node.result.variable)
  elseif op == "assign" then
    mark(self, ir.root(node[1]).resource) -- each lane may then read back a value of its own
  end
end

---@param body cs.Node with no vectors, and no blocks directly in blocks
---@param seeds any[] the variables and resources that differ to begin with
---@param wide_calls table<string, any>
---@return cs.Divergence
function Divergence.new(body, seeds, wide_calls)
  local self = setmetatable(
    { varying = {}, assigned = {}, splits = {}, depths = {}, wide_calls = wide_calls },
    Divergence
  )
  for _, seed in ipairs(seeds) do
    mark(self, seed)
  end
  while self.has_changed do
    self.has_changed = false
    walk(self, body, 0, 0)
  end
  return self
end

return Divergence
