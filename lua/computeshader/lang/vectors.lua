-- Vectors and matrices on the host, so that a helper gives the same values there as in a kernel.
local errors = require "computeshader.base.errors"

local vectors = {}

---@class cs.Vector
---@field x number
---@field y number
---@field z number
---@field w number
---@field [integer|string] any components from 0, and swizzles
---@operator add(cs.Vector|number): cs.Vector
---@operator sub(cs.Vector|number): cs.Vector
---@operator mul(any): cs.Vector
---@operator div(cs.Vector|number): cs.Vector
---@operator unm: cs.Vector

---@class cs.Matrix
---@field [integer] cs.Vector columns from 0
---@operator mul(any): any

---@type table<string, any>, table<string, any>
local Vector, Matrix = { __name = "Vector" }, { __name = "Matrix" }
local AXES = { "x", "y", "z", "w" }
local POSITIONS = { x = 1, y = 2, z = 3, w = 4, r = 1, g = 2, b = 3, a = 4 }
local unpack = rawget(table, "unpack") or rawget(_G, "unpack")

---@param name any
---@param count integer
---@return integer[]? positions from 1, of a swizzle such as "zyx" on `count` components
function vectors.swizzle(name, count)
  if type(name) ~= "string" or #name > 4 or not (name:find("^[xyzw]+$") or name:find("^[rgba]+$")) then
    return nil
  end
  local positions = {}
  for i = 1, #name do
    positions[i] = POSITIONS[name:sub(i, i)]
    if positions[i] > count then
      return nil
    end
  end
  return positions
end

---@param list number[]
---@return cs.Vector
function vectors.new(list)
  return setmetatable({ x = list[1], y = list[2], z = list[3], w = list[4] }, Vector)
end

---@param columns cs.Vector[]
---@return cs.Matrix
function vectors.matrix(columns)
  return setmetatable({ [0] = columns[1], columns[2], columns[3], columns[4] }, Matrix)
end

---@param value any
---@return any[]? parts a vector's numbers or a matrix's columns, from 1
---@return boolean? is_matrix
function vectors.parts(value)
  local metatable = getmetatable(value)
  if metatable == Vector then
    return { value.x, value.y, rawget(value, "z"), rawget(value, "w") }, false
  elseif metatable == Matrix then
    return { value[0], value[1], value[2], value[3] }, true
  end
  return nil
end
local parts = vectors.parts

---@param ... any numbers, vectors and matrices
---@return number[]
function vectors.flatten(...)
  local list = {}
  for _, value in ipairs({ ... }) do
    for _, number in ipairs(parts(value) and vectors.flatten(unpack((parts(value)))) or { value }) do
      list[#list + 1] = number
    end
  end
  return list
end

---@param fn function on numbers
---@return function fn that also takes vectors, component by component
function vectors.lift(fn)
  local function lifted(...)
    local shape, is_matrix
    for i = 1, select("#", ...) do
      local value = select(i, ...)
      if type(value) == "table" then
        shape, is_matrix = parts(value)
      end
    end
    if not shape then
      return fn(...)
    end
    local results = {}
    for i = 1, #shape do
      local arguments = { ... }
      for j, value in ipairs(arguments) do
        local list = parts(value)
        if list and #list ~= #shape then
          errors.raise("argument", "vectors of %d and %d components do not go together", #list, #shape)
        end
        arguments[j] = list and list[i] or value
      end
      results[i] = lifted(unpack(arguments))
    end
    return is_matrix and vectors.matrix(results) or vectors.new(results)
  end
  return lifted
end

local function positions_of(self, key)
  return type(key) == "number" and AXES[key + 1] and key < #parts(self) and { key + 1 }
    or vectors.swizzle(key, #parts(self))
end

function Vector:__index(key)
  local list, picked = parts(self) or {}, {}
  for i, position in ipairs(positions_of(self, key) or {}) do
    picked[i] = list[position]
  end
  return #picked > 1 and vectors.new(picked) or picked[1]
end

function Vector:__newindex(key, value)
  local numbers = vectors.flatten(value)
  for i, position in ipairs(positions_of(self, key) or errors.unknown("component", key, self) or {}) do
    rawset(self, AXES[position], numbers[i])
  end
end

for event, symbol in pairs({ add = "+", sub = "-", mul = "*", div = "/", mod = "%", pow = "^", idiv = "//" }) do
  local operate = load("local a, b = ... return a " .. symbol .. " b")
  Vector["__" .. event] = operate and vectors.lift(operate)
  Matrix["__" .. event] = Vector["__" .. event]
end

---@param a any
---@param b any
---@return number
function vectors.dot(a, b)
  local sum = 0
  for _, product in ipairs(vectors.flatten(a * b)) do
    sum = sum + product
  end
  return sum
end

local scale = Vector.__mul
local function multiply(a, b)
  local left, left_is_matrix = parts(a)
  local right, right_is_matrix = parts(b)
  if not (left and right and (left_is_matrix or right_is_matrix)) then
    return scale(a, b)
  end
  local results, sum = {}, 0
  for i, part in ipairs(right) do
    if right_is_matrix then
      results[i] = left_is_matrix and multiply(a, part) or vectors.dot(a, part)
    else
      sum = sum + left[i] * part
    end
  end
  return not right_is_matrix and sum or left_is_matrix and vectors.matrix(results) or vectors.new(results)
end

local function negate(self)
  return self * -1
end

local function equal(a, b)
  local left, right = parts(a) or {}, parts(b) or {}
  for i = 1, 4 do
    if left[i] ~= right[i] then
      return false
    end
  end
  return true
end

local function length(self)
  return #parts(self)
end

local function describe(self)
  local list, is_matrix = parts(self)
  local texts = {}
  for i, part in ipairs(list or {}) do
    texts[i] = tostring(part)
  end
  return ("%s%d(%s)"):format(is_matrix and "mat" or "vec", #texts, table.concat(texts, ", "))
end

for _, class in ipairs({ Vector, Matrix }) do
  class.__mul, class.__unm, class.__eq, class.__len, class.__tostring =
    multiply, negate, equal, length, describe
end

return vectors
