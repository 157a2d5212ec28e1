-- The least and the most that an integer operation of Lua's can give, from the same of its operands.
-- Bounds are floats. Beyond 2^53 they are rounded outwards.
local intervals = {}

local min, max, floor, abs = math.min, math.max, math.floor, math.abs

intervals.LEAST, intervals.MOST = -2 ^ 63, 2 ^ 63
local LEAST, MOST = intervals.LEAST, intervals.MOST

local function span(p, q, r, s)
  return min(p, q, r, s), max(p, q, r, s)
end

local function round_down(x)
  return x - x % 1
end

---@return number power the least power of two that is above `high` and at least `-low`
local function reach(low, high)
  local power = 1.0
  while power <= high or power < -low do
    power = power * 2
  end
  return power
end

local function either_bit(a_low, a_high, b_low, b_high)
  local power = reach(min(a_low, b_low), max(a_high, b_high))
  if a_low >= 0 and b_low >= 0 then
    return 0.0, min(power - 1, a_high + b_high)
  end
  return -power, power - 1
end

local function shifted_left(low, high, least, most)
  if least < 0 or most > 63 then
    return LEAST, MOST
  end
  return span(low * 2 ^ least, low * 2 ^ most, high * 2 ^ least, high * 2 ^ most)
end

local function shifted_right(low, high, least, most)
  if least < 0 or low < 0 and least == 0 then
    return LEAST, MOST
  elseif low < 0 then
    return 0.0, 2 ^ (64 - min(least, 64)) - 1
  end
  return round_down(low / 2 ^ min(most, 64)), round_down(high / 2 ^ min(least, 64))
end

---By operator, or by the name of an intrinsic.
---@type table<string, fun(a_low: number, a_high: number, b_low: number, b_high: number): number, number>
local RULES = {
  ["+"] = function(a_low, a_high, b_low, b_high)
    return a_low + b_low, a_high + b_high
  end,
  ["-"] = function(a_low, a_high, b_low, b_high)
    return a_low - b_high, a_high - b_low
  end,
  ["*"] = function(a_low, a_high, b_low, b_high)
    return span(a_low * b_low, a_low * b_high, a_high * b_low, a_high * b_high)
  end,
  ["&"] = function(a_low, a_high, b_low, b_high)
    if a_low >= 0 or b_low >= 0 then
      return 0.0, min(a_low >= 0 and a_high or MOST, b_low >= 0 and b_high or MOST)
    end
    return -reach(min(a_low, b_low), 0), max(a_high, b_high)
  end,
  ["|"] = either_bit,
  ["^"] = either_bit,
  shift_left = shifted_left,
  shift_right = shifted_right,
  floor_divide = function(a_low, a_high, b_low, b_high)
    if b_low < 0 then
      local size = max(-a_low, a_high)
      return -size, size
    end
    local least, most = max(b_low, 1), max(b_high, 1)
    local low, high = span(a_low / least, a_low / most, a_high / least, a_high / most)
    return min(round_down(low), b_low == 0 and 0 or MOST), max(round_down(high), b_low == 0 and 0 or LEAST)
  end,
  modulo = function(a_low, a_high, b_low, b_high)
    return min(b_low + 1, 0), min(max(b_high - 1, 0), a_low >= 0 and a_high or MOST)
  end,
  remainder = function(a_low, a_high, b_low, b_high)
    local size = max(-b_low, b_high, 1) - 1
    return max(min(a_low, 0), -size), min(max(a_high, 0), size)
  end,
  unsigned_if_large = function(low, high, large_low, large_high)
    if low >= 0 or large_high < 2 ^ 31 then
      return low, high
    end
    return large_low >= 2 ^ 31 and 0.0 or low, 2 ^ 32 - 1
  end,
  abs = function(low, high)
    return max(low, -high, 0), max(-low, high)
  end,
  min = function(a_low, a_high, b_low, b_high)
    return min(a_low, b_low), min(a_high, b_high)
  end,
  max = function(a_low, a_high, b_low, b_high)
    return max(a_low, b_low), max(a_high, b_high)
  end,
}

---These can pass the ends of a 64-bit integer, and then wrap.
local MAY_WRAP =
  { ["+"] = true, ["-"] = true, ["*"] = true, shift_left = true, abs = true, floor_divide = true }

local function outwards(bound, direction)
  return abs(bound) < 2 ^ 53 and bound + 0.0 or bound + direction * abs(bound) * 2 ^ -50
end

---@param operation string an operator or an intrinsic that `exact` nodes have
---@param a_low number
---@param a_high number
---@param b_low? number
---@param b_high? number
---@return number low, number high
function intervals.apply(operation, a_low, a_high, b_low, b_high)
  local low, high = RULES[operation](a_low, a_high, b_low or 0.0, b_high or 0.0)
  low, high = outwards(low, -1), outwards(high, 1)
  local shrinks = operation == "floor_divide" and (b_low or 0) >= 0
  if MAY_WRAP[operation] and not shrinks and (low <= LEAST or high >= MOST) then
    return LEAST, MOST
  end
  return max(low, LEAST), min(high, MOST)
end

---@param node cs.Node an int: a `binary` or an `intrinsic` with Lua's meaning, a `select` or a `fit`
---@param range_of fun(operand: cs.Node): number, number
---@return number low, number high
function intervals.of(node, range_of)
  if node.op == "select" then
    local a_low, a_high = range_of(node[2])
    local b_low, b_high = range_of(node[3])
    return min(a_low, b_low), max(a_high, b_high)
  end
  local low, high = range_of(node[1])
  if node.op == "fit" then
    return min(max(low, node.least), node.most), max(min(high, node.most), node.least)
  elseif node[2] then
    local b_low, b_high = range_of(node[2])
    return intervals.apply(node.symbol or node.name, low, high, b_low, b_high)
  end
  return intervals.apply(node.name, low, high)
end

---@param value number?
---@return integer? exponent if the value is a whole power of two
function intervals.exponent_of(value)
  local exponent = value and value > 0 and value < 2 ^ 128 and floor(math.log(value) / math.log(2) + 0.5)
  return exponent and 2 ^ exponent == value and exponent or nil
end

return intervals
