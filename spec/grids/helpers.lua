-- What the specs of the grids share. A map is a flat list with a `size`, and the references work on maps in plain Lua.
local support = require "spec.support"

local helpers = {}

---@param size integer[]
---@param value_at fun(x: integer, y: integer, z: integer): any
function helpers.map(size, value_at)
  local map = {}
  for z = 0, (size[3] or 1) - 1 do
    for y = 0, size[2] - 1 do
      for x = 0, size[1] - 1 do
        map[#map + 1] = value_at(x, y, z)
      end
    end
  end
  return setmetatable(map, { __index = { size = size, name = table.concat(size, "x") } })
end

---@return integer? index in the map, or nil outside it
function helpers.index(map, x, y, z)
  local size = map.size
  if x >= 0 and x < size[1] and y >= 0 and y < size[2] and z >= 0 and z < (size[3] or 1) then
    return (z * size[2] + y) * size[1] + x + 1
  end
end

function helpers.upload(gpu, element, map)
  return gpu:grid(element, map.size, { data = map })
end

---Ones, in about `percent` of the cells, and zeros.
function helpers.speckles(size, percent)
  local random = support.random(size[1] * 1000 + size[2] + percent)
  return helpers.map(size, function()
    return random(0, 9999) < percent * 100 and 1 or 0
  end)
end

---Eighths from `least` to `most`, which a float holds exactly.
function helpers.bumps(size, least, most)
  local random = support.random(size[1] * 1000 + size[2])
  return helpers.map(size, function()
    return random(least * 8, most * 8) / 8
  end)
end

---One corridor of ones, which winds from the first cell to the middle.
function helpers.spiral(width, height)
  return helpers.map({ width, height }, function(x, y)
    local ring = math.min(x, y, width - 1 - x, height - 1 - y)
    local is_gap = x == ring and y == ring + 1
    return (ring % 2 == 0) ~= is_gap and 1 or 0
  end)
end

---@return integer[][] steps `{ dx, dy, dz }` to each neighbour
function helpers.steps(corners)
  local steps = {}
  for _, step in
    ipairs(helpers.map({ 3, 3, 3 }, function(x, y, z)
      return { x - 1, y - 1, z - 1 }
    end))
  do
    local axes = step[1] ^ 2 + step[2] ^ 2 + step[3] ^ 2
    steps[#steps + 1] = (axes == 1 or corners and axes > 1) and step or nil
  end
  return steps
end

---Each number is within `tolerance` of the expected one, relative to it where that is over 1.
function helpers.assert_close(expected, found, tolerance)
  assert(#expected == #found, "the lengths differ")
  for i, value in ipairs(expected) do
    local allowed = value < math.huge and tolerance * math.max(1, math.abs(value)) or 0
    if found[i] ~= value and not (math.abs(found[i] - value) <= allowed) then -- luacheck: ignore 581
      error(("%s: element %d is %s, not %s"):format(expected.name or "", i - 1, found[i], value), 2)
    end
  end
end

return helpers
