-- Conditions as NVIDIA's GLSL compiler needs them, to get NaN right and to do without branches.
local intervals = require "computeshader.compiler.ir.intervals"
local ir = require "computeshader.compiler.ir.build"
local nodes = require "computeshader.compiler.ir.nodes"
local set_of = require "computeshader.base.word_set"
local trees = require "computeshader.compiler.ir.trees"
local types = require "computeshader.compiler.ir.types"

local float, uint, bool = types.float, types.uint, types.bool
local ORDERS = set_of "< <= > >="
local EAGER, LARGEST_EAGER = { ["&&"] = "both", ["||"] = "either" }, 24
local HARMLESS = set_of "literal variable resource binary unary swizzle convert fma fabs outcome both either"

local function may_trap(node)
  return not (HARMLESS[node.op] or HARMLESS[node.name]) or node.symbol == "/" or node.symbol == "%"
end

local function is_float(node)
  return node.type == float
end

local RULES = {}

function RULES.binary(node)
  local a, b, symbol = node[1], node[2], node.symbol
  if ORDERS[symbol] and is_float(a) then
    -- It takes the opposite of `a >= b` for `a < b`, which differs at NaN, but not once the outcome is a number.
    return ir.intrinsic("outcome", bool, node)
  end
  -- It keeps the branch of `&&` if the second operand calls a function, as precise arithmetic does.
  local is_cheap = EAGER[symbol] and trees.size(b) <= LARGEST_EAGER and not trees.find(b, may_trap)
  return is_cheap and trees.find(b, is_float) and ir.intrinsic(EAGER[symbol], bool, a, b) or nil
end

---`bits % 4 < 2 and x or -x`, by which noise picks a gradient, moves one bit to the sign.
function RULES.select(node)
  local test, x, other = node[1], node[2], node[3]
  local is_negated = is_float(x) and x.variable and other.op == "unary" and other[1].variable == x.variable
  if not (is_negated and test.symbol == "<" and types.is_integer(test[1].type)) then
    return nil
  end
  local bit, masked =
    intervals.exponent_of(test[2].constant), test[1].op == "convert" and test[1][1] or test[1]
  if bit and bit < 31 and masked.symbol == "&" and masked[2].constant == 2 ^ (bit + 1) - 1 then
    local moved = ir.binary("<<", uint, ir.bits(masked[1]), ir.literal(31 - bit, uint))
    local sign = ir.binary("&", uint, moved, ir.literal(2 ^ 31, uint))
    return ir.from_bits(ir.binary("^", uint, ir.bits(x), sign), float)
  end
end

---@param unit cs.Translation
return function(unit)
  if unit.target.is_nvidia_glsl then
    unit.body = nodes.rewrite(unit.body, RULES)
  end
end
