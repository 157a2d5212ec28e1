-- Whole numbers that the host can work out before a run: expressions of its size, scalars and lengths.
-- Each term has a value for one sample run. What is true of the sample may be assumed; the assumption is then
-- a guard, which every run of that build must pass.
local operate = require "computeshader.base.operate"

---@alias cs.Quantity number|cs.Term

---@class cs.Term
---@field op string "input", or an operation of src/binding/formulas.c
---@field input? cs.Input
---@field a cs.Quantity
---@field b cs.Quantity
---@field least number in any run
---@field most number
---@field value number in the sample run

---@class cs.Input
---@field kind "size"|"scalar"|"extent"|"overlap" an indirect run has the largest size; overlap is 0 or 1
---@field resource? cs.Resource
---@field axis? integer
---@field least number
---@field most number

---@class cs.Terms
---@field sample fun(input: cs.Input): number
---@field known table
---@field guards cs.Term[] comparisons that a run must pass
---@field wishes cs.Term[] comparisons without which the build is right but slow
local Terms = {}
Terms.__index = Terms

local HUGE, min, max = math.huge, math.min, math.max
---Doubles add and multiply exactly up to here, with room to spare.
local EXACT = 2 ^ 48
Terms.EXACT = EXACT

local function least(term)
  return type(term) == "number" and term or term.least
end

local function most(term)
  return type(term) == "number" and term or term.most
end

local function value(term)
  return type(term) == "number" and term or term.value
end

Terms.least, Terms.most, Terms.value = least, most, value

---@return number low that is exact, and no greater
local function round_down(low)
  return low > EXACT and EXACT or low >= -EXACT and low or -HUGE
end

local function round_up(high)
  return -round_down(-high)
end

---@param sample fun(input: cs.Input): number
---@return cs.Terms
function Terms.new(sample)
  return setmetatable({ sample = sample, known = {}, guards = {}, wishes = {} }, Terms)
end

local function slot(self, op, a)
  local by_operand = self.known[op] or {}
  self.known[op], by_operand[a] = by_operand, by_operand[a] or {}
  return by_operand[a]
end

---Equal terms are one object.
---@param op string
---@param a cs.Quantity
---@param b cs.Quantity
---@param low number
---@param high number
---@return cs.Term
function Terms:make(op, a, b, low, high)
  local known = slot(self, op, a)
  known[b] = known[b]
    or {
      op = op,
      a = a,
      b = b,
      least = round_down(low),
      most = round_up(high),
      value = operate(op, value(a), value(b)),
    }
  return known[b]
end

---@param input cs.Input
---@return cs.Term
function Terms:input(input)
  local known, axis = slot(self, input.kind, input.resource or input.kind), input.axis or 0
  known[axis] = known[axis]
    or { op = "input", input = input, least = input.least, most = input.most, value = self.sample(input) }
  return known[axis]
end

---@return cs.Term? base, number scale, number offset
local function split(term)
  if type(term) == "number" then
    return nil, 0.0, term
  end
  local offset = 0.0
  if term.op == "+" and type(term.b) == "number" then
    term, offset = term.a, term.b
  end
  if term.op == "*" and type(term.b) == "number" then
    return term.a, term.b, offset
  end
  return term, 1.0, offset
end

local function times(a, b)
  return (a == 0 or b == 0) and 0.0 or a * b
end

local function span_of_product(a_low, a_high, b_low, b_high)
  local p, q, r, s = times(a_low, b_low), times(a_low, b_high), times(a_high, b_low), times(a_high, b_high)
  return min(p, q, r, s), max(p, q, r, s)
end

local function product(self, a, b)
  return self:make("*", a, b, span_of_product(least(a), most(a), least(b), most(b)))
end

local function sum(self, a, b)
  return self:make("+", a, b, least(a) + least(b), most(a) + most(b))
end

local function join(self, base, scale, offset)
  if not base or scale == 0 or offset == HUGE or offset == -HUGE then
    return offset
  end
  base = scale == 1 and base or product(self, base, scale)
  return offset == 0 and base or sum(self, base, offset)
end

---@param a cs.Quantity
---@param b cs.Quantity
---@return cs.Quantity
function Terms:add(a, b)
  if type(a) == "number" and type(b) == "number" then
    return a + b
  elseif a == 0 or b == 0 then
    return a == 0 and b or a
  end
  local a_base, a_scale, a_offset = split(a)
  local b_base, b_scale, b_offset = split(b)
  if a_base and b_base and a_base ~= b_base then
    local both = sum(self, join(self, a_base, a_scale, 0), join(self, b_base, b_scale, 0))
    return join(self, both, 1, a_offset + b_offset)
  end
  return join(self, a_base or b_base, a_scale + b_scale, a_offset + b_offset)
end

---@param a cs.Quantity
---@param b cs.Quantity
---@return cs.Quantity product which, of two numbers, may be inexact
function Terms:multiply(a, b)
  if type(a) == "number" then
    a, b = b, a
  end
  if type(a) == "number" then
    return times(a, b)
  elseif b == 0 or b == 1 then
    return b == 1 and a or 0.0
  elseif type(b) == "number" then
    local base, scale, offset = split(a)
    if math.abs(b) * max(math.abs(scale), math.abs(offset)) <= EXACT then
      return join(self, base, scale * b, offset * b)
    end
  end
  return slot(self, "*", b)[a] or product(self, a, b)
end

---@param a cs.Quantity
---@param b cs.Quantity
---@return cs.Quantity
function Terms:subtract(a, b)
  return self:add(a, self:multiply(b, -1.0))
end

---@param a cs.Quantity
---@param b cs.Quantity
---@return boolean holds whether a <= b in every run, as far as is plain to see
local function is_at_most(a, b)
  if a == b or most(a) <= least(b) then
    return true
  end
  local a_base, a_scale, a_offset = split(a)
  local b_base, b_scale, b_offset = split(b)
  return a_base == b_base and a_scale == b_scale and a_offset <= b_offset
end
Terms.is_at_most = is_at_most

---@param a cs.Quantity
---@param b cs.Quantity
---@return cs.Quantity
function Terms:min(a, b)
  return is_at_most(a, b) and a
    or is_at_most(b, a) and b
    or self:make("min", a, b, min(least(a), least(b)), min(most(a), most(b)))
end

---@param a cs.Quantity
---@param b cs.Quantity
---@return cs.Quantity
function Terms:max(a, b)
  return is_at_most(b, a) and a
    or is_at_most(a, b) and b
    or self:make("max", a, b, max(least(a), least(b)), max(most(a), most(b)))
end

---@param a cs.Quantity
---@param divisor cs.Quantity which is taken as at least 1
---@return cs.Quantity
function Terms:floor_divide(a, divisor)
  divisor = self:max(divisor, 1.0)
  if a == 0 or a == HUGE or a == -HUGE or divisor == 1 then
    return a
  elseif type(a) == "number" and type(divisor) == "number" then
    return operate("//", a, divisor)
  end
  local low, high = least(a) / least(divisor), most(a) / least(divisor)
  return self:make("//", a, divisor, min(0, low - low % 1), max(0, high))
end

local function outward(low, high)
  return type(low) == "number" and round_down(low) or low, type(high) == "number" and round_up(high) or high
end

---@param a_low cs.Quantity
---@param a_high cs.Quantity
---@param b_low cs.Quantity
---@param b_high cs.Quantity
---@return cs.Quantity low, cs.Quantity high of the product of two ranges
function Terms:product(a_low, a_high, b_low, b_high)
  if a_low == a_high and type(a_low) == "number" and math.abs(a_low) == 1 then
    if a_low == 1 then
      return b_low, b_high
    end
    return self:multiply(b_high, -1.0), self:multiply(b_low, -1.0)
  elseif a_low == -HUGE or b_low == -HUGE or a_high == HUGE or b_high == HUGE then
    return outward(span_of_product(least(a_low), most(a_high), least(b_low), most(b_high)))
  end
  local p, s = self:multiply(a_low, b_low), self:multiply(a_high, b_high)
  if least(a_low) >= 0 and (least(b_low) >= 0 or a_low == a_high) then
    return outward(p, s)
  end
  local q, r = self:multiply(a_low, b_high), self:multiply(a_high, b_low)
  return outward(self:min(self:min(p, r), self:min(q, s)), self:max(self:max(p, r), self:max(q, s)))
end

---Makes a <= b a condition of this build, if the sample run meets it.
---@param a cs.Quantity
---@param b cs.Quantity
---@param is_likely? boolean real runs will meet it, even if the sample does not
---@return boolean holds
function Terms:assume(a, b, is_likely)
  if is_at_most(a, b) then
    return true
  elseif is_likely or value(a) <= value(b) then
    self.guards[#self.guards + 1] = self:make("<=", a, b, 0, 1)
    return true
  end
  return false
end

---Notes that the build is slow unless a <= b.
---@param a cs.Quantity
---@param b cs.Quantity
---@param is_guess? boolean the sample is no real run, and so tells nothing
---@return boolean holds
function Terms:wish(a, b, is_guess)
  local holds = is_guess or value(a) <= value(b)
  self.wishes[#self.wishes + 1] = holds and self:make("<=", a, b, 0, 1) or nil
  return holds
end

---Assumes both limits, or neither.
---@param low cs.Quantity
---@param high cs.Quantity
---@param from cs.Quantity
---@param to cs.Quantity
---@return boolean holds
function Terms:assume_within(low, high, from, to)
  return (is_at_most(high, to) or value(high) <= value(to))
    and self:assume(from, low)
    and self:assume(high, to)
end

return Terms
