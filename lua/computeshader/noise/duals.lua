-- Dual numbers: a value with its gradient. Arithmetic on them applies the chain rule, so the code that gives
-- a noise gives its exact gradient too. In a kernel the tables cost nothing.
local duals = {}

---@alias cs.Real any a number, or a dual number

local Dual = {}

---@param value number
---@param gradient cs.Numeric
---@return cs.Real
function duals.new(value, gradient)
  return setmetatable({ value = value, gradient = gradient }, Dual)
end
local new = duals.new

function Dual.__add(a, b)
  if type(a) == "number" then
    return new(a + b.value, b.gradient)
  elseif type(b) == "number" then
    return new(a.value + b, a.gradient)
  end
  return new(a.value + b.value, a.gradient + b.gradient)
end

function Dual.__unm(a)
  return new(-a.value, -a.gradient)
end

function Dual.__sub(a, b)
  return a + -b
end

function Dual.__mul(a, b)
  if type(a) == "number" then
    return new(a * b.value, a * b.gradient)
  elseif type(b) == "number" then
    return new(a.value * b, a.gradient * b)
  end
  return new(a.value * b.value, a.gradient * b.value + a.value * b.gradient)
end

function Dual.__div(a, number)
  return new(a.value / number, a.gradient / number)
end

---@param x cs.Real
---@return number
function duals.value(x)
  if type(x) == "number" then
    return x
  end
  return x.value
end

---@param x cs.Real
---@return cs.Real x or 0 if it is negative
function duals.positive(x)
  if type(x) == "number" then
    return math.max(0.0, x)
  end
  return x * (x.value > 0 and 1.0 or 0.0)
end

---@param x cs.Real
---@return cs.Real
function duals.abs(x)
  return x * (duals.value(x) < 0 and -1.0 or 1.0)
end

return duals
