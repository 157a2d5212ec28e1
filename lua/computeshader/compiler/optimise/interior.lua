-- Gives the interior of a run a body of its own, without the wraps, clamps and tests that only its edge needs.
-- The host works out where the interior lies. Small loops in that body are marked for unrolling.
local Terms = require "computeshader.compiler.optimise.terms"
local ir = require "computeshader.compiler.ir.build"
local nodes = require "computeshader.compiler.ir.nodes"
local trees = require "computeshader.compiler.ir.trees"
local types = require "computeshader.compiler.ir.types"

local int, bool = types.int, types.bool
---In nodes: the largest body that is worth having twice, and the largest loop once unrolled.
local LARGEST_BODY, LARGEST_UNROLLED = 2000, 2500
---A CPU's compiler compares every load of a vector loop with every other, which is slow beyond this.
local LARGEST_ON_CPU = 700
---On a GPU, a body above this size is split only where it saves one operation in so many nodes.
local SMALL_BODY, NODES_A_SAVING = 400, 100

local function simplified(node, map)
  local op, test = node.op, node[1] and node[1].constant
  if type(node.inside) == "boolean" then
    return ir.literal(node.inside)
  elseif node.subtracts then
    return ir.bounded(ir.binary("-", node.type, node[1], node.subtracts), 0, ir.INT_MAX)
  elseif node.inside then
    return node[node.inside]
  elseif op == "scope" then
    return not trees.has_exit(node, node.label) and node[1] or nil
  elseif node.symbol == "&&" or node.symbol == "||" then
    local neutral = node.symbol == "&&"
    return test == neutral and node[2] or (test ~= nil or node[2].constant == neutral) and node[1] or nil
  elseif type(test) ~= "boolean" then
    return nil
  elseif op == "select" or op == "if" then
    return node[test and 2 or 3]
  elseif op == "declare" and node.variable.fixed then
    map.constants[node.variable] = node[1]
  end
  return op == "check" and test and node[1]
    or op == "evaluate" and { op = "block" }
    or node.symbol == "!" and ir.negate(node[1])
    or nil
end

local function without_edges(body)
  return trees.clone(body, { constants = {} }, function(node, map)
    return node.variable and node.op == "variable" and map.constants[node.variable] or simplified(node, map)
  end)
end

local function with_unrolling(body, largest)
  return nodes.rewrite(body, {
    ["for"] = function(node)
      local turns = trees.turns(node)
      local is_plain = turns
        and not trees.find(node[4], function(part)
          return trees.is_rolled(part)
            or part.op == "check"
            or part.op == "exit" and part.label == node.label
            or part.needs
        end)
      if is_plain and turns * trees.size(node[4]) <= largest then
        node = nodes.copy(node)
        node.unroll = true
        return node
      end
    end,
  }, nodes.STATEMENTS)
end

local function count_savings(node)
  local savings = node.inside ~= nil and 1 or 0
  for i = 1, #node do
    savings = savings + count_savings(node[i])
  end
  return savings * (nodes.is_loop(node) and (trees.turns(node) or 8) or 1)
end

---@return table<integer, cs.Node> limits by axis, the first and the last id of the interior as an ivec2
local function interior_limits(unit)
  local terms, limits = unit.terms, {}
  for axis, size in ipairs(unit.sizes) do
    local first, last = unit.edges.first[axis], unit.edges.last[axis]
    if first or last then
      local top = terms:add(size, -1.0)
      first, last =
        terms:min(terms:max(first or 0.0, 0.0), size), terms:max(terms:min(last or top, top), -1.0)
      local width = terms:add(terms:subtract(last, first), 1.0)
      if Terms.value(width) ~= Terms.value(width) then
        return {}
      end
      terms.guards[#terms.guards + 1] = terms:make("<=", width, width, 0, 1) -- no term has lost its precision
      terms:wish(size, terms:multiply(width, 2.0), unit.sample.is_guess)
      local name = "cs_interior_" .. ("xyz"):sub(axis, axis)
      limits[axis] = ir.resource({
        kind = "hidden",
        name = name,
        is_ours = true,
        type = types.vector(int, 2),
        terms = { first, last },
      })
    end
  end
  return limits
end

---@param unit cs.Translation
return function(unit)
  if unit.target.is_llvmpipe or not unit.terms or unit.whole_groups then
    return -- llvmpipe runs both sides of every branch
  end
  local body, largest = unit.body, unit.target.is_cpu and LARGEST_ON_CPU or LARGEST_UNROLLED
  local savings = (next(unit.edges.first) or next(unit.edges.last)) and count_savings(body) or 0
  local size = savings > 0 and trees.size(body)
  local pays = size
    and not trees.find(body, trees.is_large_array)
    and size <= LARGEST_BODY
    and (unit.target.is_cpu or size <= SMALL_BODY or size <= savings * NODES_A_SAVING)
  local limits, is_inside = pays and interior_limits(unit) or {}, nil
  for axis, id in ipairs(unit.geometry.ids) do
    for side, symbol in ipairs(limits[axis] and { ">=", "<=" } or {}) do
      is_inside =
        ir.both(is_inside, ir.binary(symbol, bool, ir.resource(id), ir.swizzle(limits[axis], { side })))
    end
  end
  if not is_inside then
    unit.body = with_unrolling(body, largest)
    return
  end
  unit.interior = limits
  unit.body = {
    op = "block",
    { op = "if", is_interior = true, is_inside, with_unrolling(without_edges(body), largest), body },
  }
end
