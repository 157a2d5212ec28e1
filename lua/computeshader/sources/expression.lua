-- Constant integer expressions: the conditions of #if, and the lengths of arrays.
local tokens = require "computeshader.sources.tokens"

local DEEPEST = 64

---@param value boolean
---@return integer
local function truth(value)
  return value and 1 or 0
end

---@param a number
---@param b number
---@return number? both the bits that they share; unknown for negative numbers
local function common_bits(a, b)
  if a < 0 or b < 0 or a + b > 2 ^ 53 then
    return nil
  end
  local result, bit = 0, 1
  while a > 0 and b > 0 do
    result = result + (a % 2) * (b % 2) * bit
    a, b, bit = math.floor(a / 2), math.floor(b / 2), bit * 2
  end
  return result
end

---@param times integer how often a + b counts the shared bits more than the operator does
---@return fun(a: number, b: number): number?
local function bitwise(times)
  return function(a, b)
    local both = common_bits(a, b)
    return both and a + b - times * both
  end
end

-- stylua: ignore
local BINARY = {
  ["||"] = { 1, function(a, b) return truth(a ~= 0 or b ~= 0) end },
  ["&&"] = { 2, function(a, b) return truth(a ~= 0 and b ~= 0) end },
  ["|"] = { 3, bitwise(1) },
  ["^"] = { 4, bitwise(2) },
  ["&"] = { 5, common_bits },
  ["=="] = { 6, function(a, b) return truth(a == b) end },
  ["!="] = { 6, function(a, b) return truth(a ~= b) end },
  ["<"] = { 7, function(a, b) return truth(a < b) end },
  [">"] = { 7, function(a, b) return truth(a > b) end },
  ["<="] = { 7, function(a, b) return truth(a <= b) end },
  [">="] = { 7, function(a, b) return truth(a >= b) end },
  ["<<"] = { 8, function(a, b) return a * 2 ^ b end },
  [">>"] = { 8, function(a, b) return math.floor(a / 2 ^ b) end },
  ["+"] = { 9, function(a, b) return a + b end },
  ["-"] = { 9, function(a, b) return a - b end },
  ["*"] = { 10, function(a, b) return a * 1.0 * b end },
  ["/"] = { 10, function(a, b) return b ~= 0 and (a - math.fmod(a, b)) / b or nil end },
  ["%"] = { 10, function(a, b) return b ~= 0 and math.fmod(a, b) or nil end },
}

-- stylua: ignore
local UNARY = {
  ["-"] = function(a) return -a end,
  ["+"] = function(a) return a end,
  ["!"] = function(a) return truth(a == 0) end,
  ["~"] = function(a) return -a - 1 end,
}

local CASTS = { int = true, uint = true, long = true, ulong = true, size_t = true }

---@param token string
---@return number?
local function literal(token)
  local digits = token:match("^(%x-)[uUlL]*$") or token:match("^(0[xX]%x+)[uUlL]*$")
  if not digits or #digits > 15 or not (digits:find("^%d+$") or digits:find("^0[xX]")) then
    return nil
  end
  return digits:find("^0%d") and tonumber(digits, 8) or tonumber(digits)
end

---@param list string[]
---@param lookup fun(name: string, inner?: string[]): number? a name's value, or with `inner` a call's
---@return integer? value nil if the tokens are anything that we cannot work out
return function(list, lookup)
  local at = 1
  local conditional

  local function accept(token)
    local found = list[at] == token
    at = found and at + 1 or at
    return found
  end

  local function operand(depth)
    local token = list[at]
    at = at + 1
    if not token or depth > DEEPEST then
      return nil
    elseif UNARY[token] then
      local value = operand(depth + 1)
      return value and UNARY[token](value)
    elseif token == "(" and CASTS[list[at]] and list[at + 1] == ")" then
      at = at + 2
      return operand(depth + 1)
    elseif token == "(" or CASTS[token] and accept("(") then
      local value = conditional(depth + 1)
      return accept(")") and value or nil
    elseif not tokens.is_name(token) then
      return literal(token)
    elseif list[at] ~= "(" then
      return lookup(token)
    end
    local inner, after = {}, tokens.skip(list, at)
    for i = at + 1, after - 2 do
      inner[#inner + 1] = list[i]
    end
    at = after
    return lookup(token, inner)
  end

  local function binary(weakest, depth)
    local value = operand(depth)
    while value and BINARY[list[at]] and BINARY[list[at]][1] >= weakest do
      local operator = BINARY[list[at]]
      at = at + 1
      local right = binary(operator[1] + 1, depth + 1)
      value = right and operator[2](value, right)
      value = value and math.abs(value) <= 2 ^ 53 and value % 1 == 0 and value or nil
    end
    return value
  end

  function conditional(depth)
    local value = binary(1, depth)
    if not (value and accept("?")) then
      return value
    end
    local yes = conditional(depth + 1)
    local no = accept(":") and conditional(depth + 1)
    return yes and no and (value ~= 0 and yes or no) or nil
  end

  local value = conditional(0)
  return value and not list[at] and math.floor(value) or nil
end
