-- What marching squares and cubes draw in a cell, for each set of its corners that are inside.
--
-- A corner's number has a bit for each axis. An edge is `lower corner + 8 * axis`. Where a face has two opposite corners
-- inside, each is cut off alone. Both cubes at a face see the same corners, so their triangles meet.
local lang = require "computeshader.lang"

local cases = {}

---A case's entries: the number of lines or triangles, and then the edge of each vertex.
cases.STRIDE = 16

local AXIS_OF = { [1] = 0, [2] = 1, [4] = 2 }

local function edge_between(a, b)
  return math.min(a, b) + 8 * AXIS_OF[math.abs(a - b)]
end

---@param case integer
---@param face integer[] its corners, anticlockwise
---@return integer[][] lines each from the edge where a walk round the face goes in, to that where it next comes out
local function lines_on(case, face)
  local function corner(i)
    return face[i % 4 + 1]
  end
  local function is_inside(i)
    return lang.band(lang.rshift(case, corner(i)), 1) == 1
  end
  local lines = {}
  for i = 0, 3 do
    if is_inside(i + 1) and not is_inside(i) then
      local last = i + 1
      while is_inside(last + 1) do
        last = last + 1
      end
      lines[#lines + 1] =
        { edge_between(corner(i), corner(i + 1)), edge_between(corner(last), corner(last + 1)) }
    end
  end
  return lines
end

---A cube's faces, as seen from outside it.
local FACES =
  { { 0, 2, 3, 1 }, { 4, 5, 7, 6 }, { 0, 1, 5, 4 }, { 2, 6, 7, 3 }, { 0, 4, 6, 2 }, { 1, 3, 7, 5 } }

---Adds a fan of triangles with no diagonal in a face of the cube, where the next cube might have the same one.
---@param edges integer[]
---@param loop integer[]
---@param faces_of table<integer, integer> a bit for each face that an edge is on
local function add_fan(edges, loop, faces_of)
  local function fits()
    for i = 3, #loop - 1 do
      if lang.band(faces_of[loop[1]], faces_of[loop[i]]) ~= 0 then
        return false
      end
    end
    return true
  end
  while not fits() do
    table.insert(loop, table.remove(loop, 1))
  end
  for i = 2, #loop - 1 do
    edges[#edges + 1], edges[#edges + 2], edges[#edges + 3] = loop[1], loop[i], loop[i + 1]
  end
end

local function cube_edges(case)
  local following, faces_of, edges = {}, {}, {}
  for i, face in ipairs(FACES) do
    for _, line in ipairs(lines_on(case, face)) do
      following[line[1]] = line[2]
      for _, edge in ipairs(line) do
        faces_of[edge] = lang.bor(faces_of[edge] or 0, lang.lshift(1, i))
      end
    end
  end
  for start = 0, 23 do
    local loop, edge = {}, start
    while following[edge] do
      local after = following[edge]
      loop[#loop + 1], following[edge] = edge, nil
      edge = after
    end
    add_fan(edges, loop, faces_of)
  end
  return edges
end

local function square_edges(case)
  local edges = {}
  for _, line in ipairs(lines_on(case, FACES[1])) do
    edges[#edges + 1], edges[#edges + 2] = line[1], line[2]
  end
  return edges
end

---@param axes 2|3
---@return integer[] entries of every case
function cases.list(axes)
  local entries = {}
  for case = 0, axes == 2 and 15 or 255 do
    local edges = (axes == 2 and square_edges or cube_edges)(case)
    entries[#entries + 1] = math.floor(#edges / axes)
    for i = 1, cases.STRIDE - 1 do
      entries[#entries + 1] = edges[i] or 0
    end
  end
  return entries
end

return cases
