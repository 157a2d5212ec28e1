-- Marching squares and cubes. Each word of a mask counts its pieces, which are lines or triangles, and after a scan
-- lists them. Then each vertex has an item. A vertex depends on its edge alone, so cells that share it give the same bits.
local algorithms = require "computeshader.algorithms"
local cases = require "computeshader.grids.cases"
local errors = require "computeshader.base.errors"
local lang = require "computeshader.lang"
local masks = require "computeshader.grids.masks"

local global_id, unroll, idiv, uint = lang.global_id, lang.unroll, lang.idiv, lang.uint
local band, bor, lshift, rshift, vec3, ivec3 =
  lang.band, lang.bor, lang.lshift, lang.rshift, lang.vec3, lang.ivec3
local place, through, without_lowest, STRIDE = masks.place, masks.through, masks.without_lowest, cases.STRIDE

local MAX_VERTICES = 2 ^ 31 - 1

local function new_cases(gpu, axes)
  return gpu:buffer("int", cases.list(axes))
end

---Counts each word's pieces. With `lists`, the counts have been summed, and each piece gets its word, and its bit with
---its first entry among the cases.
---@type cs.KernelMaker
local function cell_visitor(_, axes)
  local CORNERS = axes == 2 and 4 or 8
  local function visit_cells(counts, pieces, mask, entries, size, columns, lists)
    local word = global_id(0)
    local column, y, z = place(word, columns, size.y)
    local count, cells = lists and counts[word] or 0, math.min(32, size.x - 1 - column * 32)
    if cells > 0 and y < size.y - 1 and (axes == 2 or z < size.z - 1) then
      local corners, any, all = lang.array("uint", CORNERS), uint(0), uint(0xFFFFFFFF)
      for row = 0, unroll(idiv(CORNERS, 2) - 1) do
        local at = word + (row % 2 + idiv(row, 2) * size.y) * columns
        local bits = mask[at]
        local following = bor(rshift(bits, 1), column + 1 < columns and lshift(mask[at + 1], 31) or 0)
        corners[2 * row], corners[2 * row + 1] = bits, following
        any, all = bor(any, bits, following), band(all, bits, following)
      end
      local crossed = band(any, lang.bnot(all), through(cells - 1))
      while crossed ~= 0 do
        local bit, case = lang.trailing_zeros(crossed), 0
        for corner = 0, unroll(CORNERS - 1) do
          case = case + lshift(lang.int(band(rshift(corners[corner], bit), 1)), corner)
        end
        local found = entries[case * STRIDE]
        for piece = 0, lists and found - 1 or -1 do
          pieces[count + piece] = lang.ivec2(word, (case * STRIDE + 1 + piece * axes) * 32 + bit)
        end
        count, crossed = count + found, without_lowest(crossed)
      end
    end
    if not lists then
      counts[word] = count
    end
  end
  return { "int[]", "ivec2[]", "uint[]", "int[]", "ivec3", "int", "bool" }, visit_cells, { unchecked = true }
end

local function along(axis)
  return ivec3(axis == 0 and 1 or 0, axis == 1 and 1 or 0, axis == 2 and 1 or 0)
end

---@type cs.KernelMaker
local function vertex_placer(_, axes, element, vertex)
  local function place_vertices(out, field, pieces, entries, size, margin, columns, level)
    local function value_at(p)
      return lang.float(field[(p.z * size.y + p.y) * size.x + p.x])
    end
    local function slope_at(p)
      local slope = vec3(0)
      for axis = 0, unroll(2) do
        local low, high = lang.max(p - along(axis), 0), lang.min(p + along(axis), size - 1)
        slope[axis] = (value_at(high) - value_at(low)) * (high[axis] - low[axis] == 2 and 0.5 or 1)
      end
      return slope
    end
    local i = global_id(0)
    local piece = pieces[idiv(i, axes)]
    local edge = entries[idiv(piece.y, 32) + i % axes]
    local column, y, z = place(piece.x, columns, size.y + 2 * margin.y)
    local corner, step = ivec3(edge % 2, idiv(edge, 2) % 2, idiv(edge, 4) % 2), along(idiv(edge, 8))
    local start = ivec3(column * 32 + piece.y % 32, y, z) + corner - margin
    local from, to = lang.max(start, 0), lang.min(start + step, size - 1)
    local a, b = value_at(from), value_at(to)
    -- An edge that leaves the grid, or has an end that is not finite, is cut in the middle.
    local is_measured = math.abs(b - a) > 0 and math.abs(b - a) < math.huge
    local part = is_measured and lang.clamp((level - a) / (b - a), 0, 1) or 0.5
    local position = vec3(start) + part * vec3(step)
    if axes == 2 then
      out[i] = position.xy
    else
      local slope = lang.mix(slope_at(from), slope_at(to), part)
      local steepest = math.max(math.abs(slope.x), math.abs(slope.y), math.abs(slope.z))
      local is_inside = a > level and start.x >= 0 and start.y >= 0 and start.z >= 0
      local normal = vec3(step) * (is_inside and 1 or -1)
      if
        is_measured
        and steepest > 1e-30
        and steepest < 1e30
        and not lang.is_nan(slope.x + slope.y + slope.z)
      then
        normal = -lang.normalize(slope / steepest)
      end
      out[i] =
        { position = { position.x, position.y, position.z }, normal = { normal.x, normal.y, normal.z } }
    end
  end
  local types = { vertex, element .. "[]", "ivec2[]", "int[]", "ivec3", "ivec3", "int", "float" }
  return types, place_vertices, { unchecked = true }
end

---@class cs.Marching
---@field level number
---@field closed boolean
---@field vertex cs.TypeSpec
---@field vertices cs.TypeSpec a buffer of them
---@field out? cs.Buffer

---@param job cs.Job
---@param field cs.Grid
---@param how cs.Marching
---@return { [1]: cs.Buffer, [2]: integer } result the vertices, and how many there are
return function(job, field, how)
  local axes, rim = field.dimensions, how.closed and 1 or 0
  local margin, entries = { rim, rim, axes == 3 and rim or 0 }, job.gpu:cached(new_cases, axes)
  local mask = masks.pack(job, field, "above", how.level, margin)
  local words, visit_cells = mask.words, job:kernel(cell_visitor, axes)
  local counts = job:exact_scratch("words", "int", words + 1)
  local arguments =
    { counts, job:scratch("cells", "ivec2", 1), mask.bits, entries, mask.size, mask.columns, false }
  job:run(visit_cells, words, arguments)
  algorithms.scan(counts, { exclusive = true, queue = job.queue })
  local piece_count = job:fetch(counts, words)
  local count = piece_count * axes
  if count > MAX_VERTICES then
    errors.raise("argument", "the result would have %.0f vertices, and the limit is 2^31 - 1", count)
  elseif how.out and #how.out < count then
    errors.raise("argument", "`out` has room for %d vertices, and the result has %d", #how.out, count)
  end
  local pieces = job:scratch("cells", "ivec2", math.max(piece_count, 1))
  local out = how.out or job.gpu:buffer(how.vertex, count, { zeroed = false })
  if count > 0 then
    arguments[2], arguments[7] = pieces, true
    job:run(visit_cells, words, arguments)
    local size = { field.width, field.height, field.depth }
    local kernel = job:kernel(vertex_placer, axes, field.type, how.vertices)
    -- A Mesh's own type has the same layout under other names. A copy saves a kernel for each such type.
    local to = out.type == how.vertex and not out.whole and out
      or job:scratch("more cells", how.vertex, count)
    job:run(kernel, count, { to, field, pieces, entries, size, margin, mask.columns, how.level })
    if to ~= out then
      out:copy(to, { count = count, queue = job.queue })
    end
  end
  return { out, count }
end
