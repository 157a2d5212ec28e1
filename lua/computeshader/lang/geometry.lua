-- The built-ins of geometry, on the host. Kernels share the way to a determinant and an inverse.
local errors = require "computeshader.base.errors"
local vectors = require "computeshader.lang.vectors"

local geometry = {}

local dot = vectors.dot

---@param v cs.Numeric
---@return number
function geometry.length(v)
  return math.sqrt(dot(v, v))
end

---@param a cs.Numeric
---@param b cs.Numeric
---@return number
function geometry.distance(a, b)
  return geometry.length(a - b)
end

---@param v cs.Vector
---@return cs.Vector
function geometry.normalize(v)
  return v / geometry.length(v)
end

---@param a cs.Vector
---@param b cs.Vector
---@return cs.Vector
function geometry.cross(a, b)
  return a.yzx * b.zxy - a.zxy * b.yzx
end

---@param v cs.Vector
---@param normal cs.Vector
---@return cs.Vector
function geometry.reflect(v, normal)
  return v - normal * (2 * dot(v, normal))
end

---The direction of a ray after it crosses a surface, or zero where it is wholly reflected.
---@param v cs.Vector of length 1
---@param normal cs.Vector of length 1, facing the ray
---@param ratio number the index of refraction before the surface, over that beyond it
---@return cs.Vector
function geometry.refract(v, normal, ratio)
  local cosine = dot(v, normal)
  local square = 1 - ratio * ratio * (1 - cosine * cosine)
  return square < 0 and v * 0.0 or v * ratio - normal * (ratio * cosine + math.sqrt(square))
end

---@param m cs.Matrix
---@return cs.Matrix
function geometry.transpose(m)
  local rows = {}
  for row = 0, #vectors.parts(m[0]) - 1 do
    rows[row + 1] = vectors.new({ m[0][row], m[1][row], m[2] and m[2][row], m[3] and m[3][row] })
  end
  return vectors.matrix(rows)
end

---Expands a square matrix by its minors, each of which is worked out once.
---@generic T
---@param entries T[][] by column and then by row, from 1
---@param apply fun(symbol: "+"|"-"|"*"|"/", a: T|number, b: T): T
---@param wants_inverse boolean
---@return any result the determinant, or the entries of the inverse
function geometry.expand(entries, apply, wants_inverse)
  local all, known = ("1234"):sub(1, #entries), {}
  local function without(digits, i)
    return digits:sub(1, i - 1) .. digits:sub(i + 1)
  end
  local function minor(columns, rows)
    local column, key = entries[tonumber(columns:sub(1, 1))], columns .. rows
    for i = 1, known[key] and 0 or #rows do
      local entry = column[tonumber(rows:sub(i, i))]
      local term = #rows == 1 and entry or apply("*", entry, minor(columns:sub(2), without(rows, i)))
      known[key] = i == 1 and term or apply(i % 2 == 0 and "-" or "+", known[key], term)
    end
    return known[key]
  end
  if not wants_inverse then
    return minor(all, all)
  end
  local scales, inverse = { apply("/", 1.0, minor(all, all)) }, {}
  scales[2] = apply("*", -1.0, scales[1])
  for column = 1, #all do
    inverse[column] = {}
    for row = 1, #all do
      inverse[column][row] =
        apply("*", minor(without(all, row), without(all, column)), scales[(column + row) % 2 + 1])
    end
  end
  return inverse
end

local function apply(symbol, a, b)
  return symbol == "+" and a + b or symbol == "-" and a - b or symbol == "*" and a * b or a / b
end

local function entries_of(m, name)
  local columns, is_matrix = vectors.parts(m)
  if not (columns and is_matrix and #columns == #vectors.parts(columns[1])) then
    errors.raise("argument", "%s takes a square matrix, not %s", name, errors.describe(m))
  end
  local entries = {}
  for i, column in ipairs(columns or {}) do
    entries[i] = vectors.parts(column)
  end
  return entries
end

---@param m cs.Matrix
---@return number
function geometry.determinant(m)
  return geometry.expand(entries_of(m, "determinant"), apply, false)
end

---A matrix that has no inverse gives infinities or NaN.
---@param m cs.Matrix
---@return cs.Matrix
function geometry.inverse(m)
  local columns = geometry.expand(entries_of(m, "inverse"), apply, true)
  for i, column in ipairs(columns) do
    columns[i] = vectors.new(column)
  end
  return vectors.matrix(columns)
end

return geometry
