-- A bit for each cell of a grid, 32 to a word, with each row starting a new word.
-- Regions, distances and surfaces are found a word at a time from these.
local lang = require "computeshader.lang"

local masks = {}

local uint, idiv, bor, lshift = lang.uint, lang.idiv, lang.bor, lang.lshift

---@class cs.Mask
---@field bits cs.Buffer
---@field size integer[] the cells on each of three axes, with the margin
---@field columns integer words in a row
---@field words integer

local TESTS = {
  zero = function(value)
    return value == 0
  end,
  nonzero = function(value)
    return value ~= 0
  end,
  above = function(value, level)
    return lang.float(value) > level
  end,
}

---@return integer column, integer y, integer z of a word
function masks.place(word, columns, height)
  local row = idiv(word, columns)
  local z = idiv(row, height)
  return word - row * columns, row - z * height, z
end

---@return integer mask of the bits from 0 to `bit`
function masks.through(bit)
  return lang.rshift(uint(0xFFFFFFFF), 31 - bit)
end

---@return integer bits without the lowest that is set
function masks.without_lowest(bits)
  return lang.band(bits, bits - 1)
end

local place = masks.place

---@type cs.KernelMaker
local function packer(_, element, test)
  local function pack_rows(bits, cells, size, margin, columns, level)
    local word, found = lang.global_id(0), uint(0)
    local column, y, z = place(word, columns, size.y + 2 * margin.y)
    local x = column * 32 - margin.x
    y, z = y - margin.y, z - margin.z
    if y >= 0 and y < size.y and z >= 0 and z < size.z then
      local first = (z * size.y + y) * size.x + x
      if x >= 0 and x <= size.x - 32 then
        for bit = 0, lang.unroll(31) do
          found = bor(found, lshift(uint(test(cells[first + bit], level)), bit))
        end
      else
        for bit = math.max(0, -x), math.min(31, size.x - 1 - x) do
          found = bor(found, lshift(uint(test(cells[first + bit], level)), bit))
        end
      end
    end
    bits[word] = found
  end
  return { "uint[]", element .. "[]", "ivec3", "ivec3", "int", "float" }, pack_rows, { unchecked = true }
end

---@param job cs.Job
---@param grid cs.Grid
---@param test "zero"|"nonzero"|"above" which cells have their bit set
---@param level? number what "above" compares with
---@param margin? integer[] clear cells to add at both ends of each axis
---@return cs.Mask
function masks.pack(job, grid, test, level, margin)
  margin = margin or { 0, 0, 0 }
  local size = { grid.width + 2 * margin[1], grid.height + 2 * margin[2], grid.depth + 2 * margin[3] }
  local columns = math.ceil(size[1] / 32)
  local words = columns * size[2] * size[3]
  local bits = job:scratch("mask", "uint", words)
  local arguments = { bits, grid, { grid.width, grid.height, grid.depth }, margin, columns, level or 0 }
  job:run(job:kernel(packer, grid.type, TESTS[test]), words, arguments)
  return { bits = bits, size = size, columns = columns, words = words }
end

return masks
