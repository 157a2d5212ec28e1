-- Small rewrites that drivers do not make by themselves, or not surely: reciprocals and their roots, loads that a loop
-- repeats, and the removal of variables that nothing reads.
local ir = require "computeshader.compiler.ir.build"
local nodes = require "computeshader.compiler.ir.nodes"
local trees = require "computeshader.compiler.ir.trees"
local types = require "computeshader.compiler.ir.types"
local without_dead_code = require "computeshader.compiler.optimise.dead_code"
local words = require "computeshader.lang.words"

local float = types.float
---A GPU's loop of up to this many nodes runs several turns at a time. Fewer do in GLSL, which is slow to build them.
local SMALL_LOOP, TURNS_AT_A_TIME = 120, { cl = 8, glsl = 4 }
---A driver knows best how to unroll a constant loop that is shorter.
local LONG_LOOP = 64

---A quotient of two numbers is rounded with care, so that 6 / 2 is 3. A reciprocal and `normalize` do without.
local function with_reciprocal_root(node, roots)
  local a, b = node[1], node[2]
  local square = b and (b.op == "intrinsic" and b.name == "sqrt" and b[1] or roots[b.variable])
  if not (square and (node.symbol == "/" or node.name == "divide" and a.constant == 1)) then
    return nil
  end
  local root = ir.intrinsic("rsqrt", b.type, square)
  return a.constant == 1 and root or ir.binary("*", node.type, a, root)
end

---A constant's reciprocal in two parts is so near that one rounding gives the quotient. They have the same sign,
---so that infinity and zero keep theirs.
local function with_reciprocal(node)
  local divisor = node.name == "divide" and node[2].constant
  if divisor and math.abs(divisor) > 2 ^ -20 and math.abs(divisor) < 2 ^ 40 then
    local high = words.round(1 / divisor)
    high = high * divisor > 1 and words.bits_float(words.float_bits(high) - 1) or high
    return ir.intrinsic(
      "divide_by",
      float,
      node[1],
      ir.literal(high, float),
      ir.literal(1 / divisor - high, float)
    )
  end
end

local function may_change(node)
  return node.variable and not node.variable.fixed
    or node.op == "index"
    or node.op == "wide"
    or node.op == "check"
end

local function is_plain_loop(loop)
  return not trees.has_effect(loop)
    and not trees.find(loop[4], function(node)
      return node.op == "exit" or nodes.is_loop(node)
    end)
end

---Moves ahead of a loop the loads that each of its turns makes, of one element that it cannot change.
local function hoisted(loop)
  local inner, ahead, known = { [loop.variable] = true }, { op = "block" }, {}
  nodes.each_statement(loop[4], function(node)
    local changed = node.op == "declare" and node or node.op == "assign" and ir.root(node[1])
    inner[changed and changed.variable or loop] = true
  end)
  local function hoist(node)
    if node.op == "if" or node.op == "select" or node.symbol == "&&" or node.symbol == "||" then
      return node
    elseif
      not trees.is_element(node)
      or types.words(node.type) > 16
      or node.type ~= types.widened_throughout(node.type)
    then
      return nodes.map(node, hoist)
    end
    local is_repeated = not trees.may_fault(node[2])
      and not trees.find(node[2], function(part)
        return inner[part.variable]
      end)
    if is_repeated and not known[node] then
      ahead[#ahead + 1], known[node] = trees.declare(node[1].resource.name .. "_element", node)
    end
    return known[node] or node
  end
  local result = nodes.copy(loop)
  result[4] = hoist(loop[4])
  ahead[#ahead + 1] = result
  return ahead[2] and ir.when(ir.binary("<=", types.bool, loop[1], loop[2]), ahead) or loop
end

---@param unit cs.Translation
return function(unit)
  if not unit.terms then
    return
  end
  local is_gpu, roots = not (unit.target.is_cpu or unit.target.is_llvmpipe), {}
  local can_fuse = unit.language.is_accurate or not unit.target.is_mesa
  local function cheaper(node)
    local exponent = node.name == "power" and unit.target.is_cpu and node[2].constant
    if exponent and exponent % 1 ~= 0 and math.abs(exponent) < math.huge then
      return ir.intrinsic("pow", float, node[1], node[2]) -- which has a form for vectors
    end
    return is_gpu
        and types.scalar(node.type or types.bool) == float
        and (with_reciprocal_root(node, roots) or can_fuse and with_reciprocal(node))
      or nil
  end
  local body = nodes.rewrite(unit.body, {
    binary = cheaper,
    intrinsic = cheaper,
    declare = function(node)
      local value = node[1]
      if is_gpu and node.variable.fixed and value and value.name == "sqrt" and value.op == "intrinsic" then
        roots[node.variable] = not trees.find(value, may_change) and value[1] or nil
      end
    end,
    ["for"] = function(node)
      if node.unroll or node[3].constant ~= 1 or not is_plain_loop(node) then
        return nil
      elseif is_gpu and (trees.turns(node) or math.huge) >= LONG_LOOP and trees.size(node) <= SMALL_LOOP then
        node = nodes.copy(node)
        node.unroll, node.is_plain = TURNS_AT_A_TIME[unit.target.language], true
      end
      return ir.is_stable(node[1]) and ir.is_stable(node[2]) and hoisted(node) or node
    end,
  })
  unit.body = without_dead_code(body)
end
