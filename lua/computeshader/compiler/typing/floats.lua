-- Arithmetic on floats and vectors of them. Constants are folded with all of Lua's 53 bits.
local folds = require "computeshader.compiler.ir.folds"
local intervals = require "computeshader.compiler.ir.intervals"
local ir = require "computeshader.compiler.ir.build"
local types = require "computeshader.compiler.ir.types"
local words = require "computeshader.lang.words"

local floats = {}

local float = types.float
local literal, binary, intrinsic = ir.literal, ir.binary, ir.intrinsic

local function round_down(x)
  return math.abs(x) < 2 ^ 53 and x ~= 0 and math.floor(x) + 0.0 or x
end

---@param x cs.Node
---@param direction "floor"|"ceil"
---@return cs.Node floats
function floats.round(x, direction)
  local number = ir.number(x)
  if number then
    return literal(direction == "floor" and round_down(number) or -round_down(-number), float)
  end
  return intrinsic(direction, x.type, x)
end

local FOLD = folds({
  ["/"] = function(a, b)
    return a / b
  end,
  ["^"] = function(a, b)
    return a ^ b
  end,
  ["//"] = function(a, b)
    return round_down(a / b)
  end,
  remainder = math.fmod,
})

local function by_component(name)
  return function(c, _, a, b)
    return c:lift(function(_, x, y)
      return intrinsic(name, float, x, y)
    end, a, b)
  end
end

local function plain(_, symbol, a, b)
  return binary(symbol, a.type.count and a.type or b.type, a, b)
end

local function divide(c, _, a, b)
  if b.constant == 0 then
    return plain(c, "*", a, literal(1 / b.constant, float)) -- Mesa folds 1 / 0 into 0
  elseif intervals.exponent_of(b.constant) or c.program.target.is_cpu then
    return plain(c, "/", a, b)
  end
  return by_component("divide")(c, nil, a, b)
end

local function floor_divide(c, _, a, b)
  return c:lift(function(_, x, y)
    return floats.round(floats.operate(c, "/", x, y), "floor")
  end, a, b)
end

local function modulo(c, _, a, b)
  return c:lift(function(_, x, y)
    if x.constant and y.constant then
      return literal(words.float_modulo(ir.number(x), ir.number(y)), float)
    elseif (intervals.exponent_of(y.constant) or -1) >= 0 then
      return intrinsic("binary_modulo", float, x, y, literal(1 / y.constant, float))
    end
    return intrinsic("float_modulo", float, x, y)
  end, a, b)
end

local function power(c, _, a, b)
  if b.constant == 0.5 then
    return intrinsic("sqrt", a.type, a)
  elseif b.constant == 2 or b.constant == 3 then
    a = c:simple(a, "base")
    local square = binary("*", a.type, a, a)
    return b.constant == 2 and square or binary("*", a.type, square, a)
  end
  local result = by_component("power")(c, nil, a, b)
  result.is_power_of_two = a.constant == 2 or nil
  return result
end

---As in Lua, the first is kept unless the second is beyond it, so a NaN counts only if it comes first.
local function extreme(c, name, left, right)
  return c:lift(function(_, a, b)
    if a.constant and b.constant then
      local x, y = ir.number(a), ir.number(b)
      return (name == "min" and y < x or name == "max" and x < y) and b or a
    elseif a.constant and a.constant == a.constant and not c.program.target.is_cpu then
      return intrinsic("f" .. name, float, a, b)
    end
    return intrinsic(name == "min" and "lesser" or "greater", float, a, b)
  end, left, right)
end

local OPERATIONS = {
  ["+"] = plain,
  ["-"] = plain,
  ["*"] = plain,
  ["/"] = divide,
  ["//"] = floor_divide,
  ["%"] = modulo,
  ["^"] = power,
  remainder = by_component("float_remainder"),
  min = extreme,
  max = extreme,
}

---@param c cs.Context
---@param symbol string one of Lua's operators, or `remainder`, `min` or `max`
---@param a cs.Node a float, or a vector of them
---@param b cs.Node
---@return cs.Node
function floats.operate(c, symbol, a, b)
  if a.constant and b.constant and FOLD[symbol] then
    return literal(FOLD[symbol](ir.number(a), ir.number(b)), float)
  end
  return OPERATIONS[symbol](c, symbol, a, b)
end

return floats
