-- The cheapest cost from any source to each cell. Tiles lower their cells until nothing changes, and wake the tiles
-- beside a cell that did. They take turns by colour, as on a chessboard, so no tile reads a cell that is being written.
local errors = require "computeshader.base.errors"
local lang = require "computeshader.lang"

local global_id, unroll, idiv, bor, band = lang.global_id, lang.unroll, lang.idiv, lang.bor, lang.band
local min, max = math.min, math.max

local DIAGONAL = math.sqrt(2)
local LEFT, RIGHT, TOP, BOTTOM, ANY = 1, 2, 4, 8, 16
local GPU_TILE, GPU_ROWS, CPU_TILE = 32, 4, 16
---A tile that has not settled after so many passes goes on in its next turn. That keeps within llvmpipe's loops.
local GPU_PASSES, CPU_PASSES = 256, 32
local MOST_ROUNDS_UNSEEN = 128

---Copies the costs as floats, with walls infinite, and notes the first that is no cost.
---@type cs.KernelMaker
local function cost_reader(_, element)
  local function read_costs(steps, costs, status)
    local i = global_id(0)
    local cost = lang.float(costs[i])
    if cost < 0 or lang.is_nan(cost) then
      lang.atomic_min(status, 0, i)
    end
    steps[i] = cost > 0 and cost or math.huge
  end
  return { "float[]", element .. "[]", "int[]" }, read_costs, { unchecked = true }
end

---@type cs.KernelMaker
local function grid_starter(_, element)
  local function start_at_cells(totals, sources)
    totals[global_id(0)] = sources[global_id(0)] ~= 0 and 0 or math.huge
  end
  return { "float[]", element .. "[]" }, start_at_cells, { unchecked = true }
end

---@type cs.KernelMaker
local function list_starter()
  local function start_at_places(totals, places)
    lang.atomic_store(totals, places[global_id(0)], 0)
  end
  return { "float[]", "int[]" }, start_at_places, { unchecked = true }
end

---@param total_at fun(dx: integer, dy: integer): number
---@return number total of reaching a cell from its cheapest neighbour
local function by_neighbours(total_at, step, corners)
  local total = min(min(total_at(0, -1), total_at(0, 1)), min(total_at(-1, 0), total_at(1, 0))) + step
  if corners then
    local nearest = min(min(total_at(-1, -1), total_at(1, -1)), min(total_at(-1, 1), total_at(1, 1)))
    total = min(total, nearest + DIAGONAL * step)
  end
  return total
end

---@return integer sides of a tile that one of its cells lies on
local function sides_of(x, y, tile)
  return bor(
    x == 0 and LEFT or 0,
    x == tile - 1 and RIGHT or 0,
    y == 0 and TOP or 0,
    y == tile - 1 and BOTTOM or 0,
    ANY
  )
end

---@return integer x, integer y of the tile that has this place among those whose turn it is
local function tile_of(column, row, round, corners)
  if corners then
    return 2 * column + round % 2, 2 * row + idiv(round, 2) % 2
  end
  return 2 * column + (row + round) % 2, row
end

---Wakes the tiles beyond the sides that changed. `status` keeps the last round in which any was woken.
local function wake(awake, status, tiles, x, y, sides, is_settled, round, corners)
  awake[y * tiles.x + x] = is_settled and 0 or 1
  local woke = not is_settled
  for dy = -1, unroll(1) do
    for dx = -1, unroll(1) do
      local needed = (dx < 0 and LEFT or dx > 0 and RIGHT or 0) + (dy < 0 and TOP or dy > 0 and BOTTOM or 0)
      if needed > 0 and (corners or dx * dy == 0) then
        if
          band(sides, needed) == needed
          and x + dx >= 0
          and x + dx < tiles.x
          and y + dy >= 0
          and y + dy < tiles.y
        then
          lang.atomic_store(awake, (y + dy) * tiles.x + x + dx, 1)
          woke = true
        end
      end
    end
  end
  if woke then
    lang.atomic_store(status, 0, round)
  end
end

local TYPES = { "float[]", "float[]", "int[]", "int[]", "ivec2", "ivec2", "int" }

---Each item sweeps a tile from each of its corners in turn.
---@type cs.KernelMaker
local function by_items(shape, corners)
  local function sweep_tiles(totals, steps, awake, status, size, tiles, round)
    local tile_x, tile_y = tile_of(global_id(0), global_id(1), round, corners)
    if tile_x >= tiles.x or tile_y >= tiles.y or awake[tile_y * tiles.x + tile_x] == 0 then
      return
    end
    local left, top = tile_x * CPU_TILE, tile_y * CPU_TILE
    local columns, rows = min(CPU_TILE, size.x - left), min(CPU_TILE, size.y - top)
    local sides, pass, last_change = 0, 0, 0
    repeat
      for row = 0, rows - 1 do
        local y = top + (pass % 2 == 0 and row or rows - 1 - row)
        for column = 0, columns - 1 do
          local x = left + ((pass + idiv(pass, 2)) % 2 == 0 and column or columns - 1 - column)
          -- Beyond an edge this reads the cell itself or one beside it, which is never cheaper.
          local total = by_neighbours(function(dx, dy)
            local to_x = dx < 0 and max(x - 1, 0) or dx > 0 and min(x + 1, size.x - 1) or x
            local to_y = dy < 0 and max(y - 1, 0) or dy > 0 and min(y + 1, size.y - 1) or y
            return totals[to_y * size.x + to_x]
          end, steps[y * size.x + x], corners)
          if total < totals[y * size.x + x] then
            totals[y * size.x + x] = total
            sides, last_change = bor(sides, sides_of(x - left, y - top, CPU_TILE)), pass + 1
          end
        end
      end
      pass = pass + 1
    until last_change < pass or pass == CPU_PASSES
    wake(awake, status, tiles, tile_x, tile_y, sides, last_change < pass, round, corners)
  end
  local side = shape.items > 1 and { 4, 2 } or { 4, 4 }
  return TYPES, sweep_tiles, { group_size = side, unchecked = true }
end

---Each group holds a tile and its rim in shared memory, and each item a few cells of one column.
---@type cs.KernelMaker
local function by_groups(_, corners)
  local SIDE, ITEMS = GPU_TILE + 2, GPU_TILE * idiv(GPU_TILE, GPU_ROWS)
  local function relax_tiles(totals, steps, awake, status, size, tiles, round)
    local tile_x, tile_y = tile_of(lang.group_id(0), lang.group_id(1), round, corners)
    if tile_x >= tiles.x or tile_y >= tiles.y or awake[tile_y * tiles.x + tile_x] == 0 then
      return
    end
    local item, left, top = lang.local_id(0), tile_x * GPU_TILE, tile_y * GPU_TILE
    local near, news = lang.shared("float", SIDE * SIDE), lang.shared("int", 2)
    local function read(cells, x, y)
      return x >= 0 and x < size.x and y >= 0 and y < size.y and cells[y * size.x + x] or math.huge
    end
    for i = item, SIDE * SIDE - 1, ITEMS do
      local x, y = i % SIDE - 1, idiv(i, SIDE) - 1
      if corners or (x >= 0 and x < GPU_TILE) or (y >= 0 and y < GPU_TILE) then
        near[i] = read(totals, left + x, top + y)
      end
    end
    local x, y = item % GPU_TILE, idiv(item, GPU_TILE) * GPU_ROWS
    local first, own, costs =
      (y + 1) * SIDE + x + 1, lang.array("float", GPU_ROWS), lang.array("float", GPU_ROWS)
    for k = 0, unroll(GPU_ROWS - 1) do
      own[k], costs[k] = read(totals, left + x, top + y + k), read(steps, left + x, top + y + k)
    end
    if item < 2 then
      news[item] = 0 -- the last pass that changed a cell, and the sides that changed
    end
    lang.barrier()
    local sides, pass = 0, 0
    repeat
      local changed = 0
      pass = pass + 1
      for turn = 0, unroll(2 * GPU_ROWS - 2) do
        local k = turn < GPU_ROWS and turn or 2 * GPU_ROWS - 2 - turn
        local total = by_neighbours(function(dx, dy)
          if dx == 0 and k + dy >= 0 and k + dy < GPU_ROWS then
            return own[k + dy]
          end
          return near[first + (k + dy) * SIDE + dx]
        end, costs[k], corners)
        if total < own[k] then
          own[k], changed = total, bor(changed, sides_of(x, y + k, GPU_TILE))
        end
      end
      lang.barrier()
      if changed ~= 0 then
        for k = 0, unroll(GPU_ROWS - 1) do
          near[first + k * SIDE] = own[k]
        end
        news[0], sides = pass, bor(sides, changed)
      end
      lang.barrier()
    until news[0] < pass or pass == GPU_PASSES
    if sides ~= 0 then
      lang.atomic_or(news, 1, sides)
      for k = 0, unroll(GPU_ROWS - 1) do
        if top + y + k < size.y then
          totals[(top + y + k) * size.x + left + x] = own[k]
        end
      end
    end
    lang.barrier()
    if item == 0 then
      wake(awake, status, tiles, tile_x, tile_y, news[1], news[0] < pass, round, corners)
    end
  end
  return TYPES, relax_tiles, { group_size = { ITEMS, 1 }, unchecked = true }
end

---@param job cs.Job
---@param costs cs.Grid
---@param status cs.Buffer
---@return cs.Buffer steps
local function checked_steps(job, costs, status)
  local steps = job:scratch("cells", "float", #costs)
  status:fill(#costs, job.options)
  job:run(job:kernel(cost_reader, costs.type), #costs, { steps, costs, status })
  local wrong = job:fetch(status, 0)
  if wrong < #costs then
    local format = "the cost of cell (%d, %d) is negative or NaN; give a wall 0 or math.huge"
    errors.raise("argument", format, wrong % costs.width, math.floor(wrong / costs.width))
  end
  return steps
end

---@param job cs.Job
---@param out cs.Grid it may be `costs` or `sources`
---@param costs cs.Grid
---@param sources cs.Grid|integer[] a grid, or the indices of cells
---@param corners boolean
---@return cs.Grid out
return function(job, out, costs, sources, corners)
  local together, status = job.shape.cooperates, job:scratch("status", "int", 1)
  local steps, side = checked_steps(job, costs, status), together and GPU_TILE or CPU_TILE
  local tiles = { math.ceil(costs.width / side), math.ceil(costs.height / side) }
  local awake = job:scratch("words", "int", tiles[1] * tiles[2])
  if type(sources) == "table" and not sources.width then
    local places = job:scratch("places", "int", max(#sources, 1))
    places:write(sources, job.options)
    out:fill(math.huge, job.options)
    job:run(job:kernel(list_starter), #sources, { out, places })
  else
    job:run(job:kernel(grid_starter, sources.type), #out, { out, sources })
  end
  awake:fill(1, { count = tiles[1] * tiles[2], queue = job.queue })
  status:fill(0, job.options)

  local kernel, colours = job:kernel(together and by_groups or by_items, corners), corners and 4 or 2
  local turn = { math.ceil(tiles[1] / 2), corners and math.ceil(tiles[2] / 2) or tiles[2] }
  local size = together and { groups = turn } or turn
  local arguments, round = { out, steps, awake, status, { costs.width, costs.height }, tiles, 0 }, 0
  repeat
    for _ = 1, lang.clamp(idiv(round, 2), 4 * colours, MOST_ROUNDS_UNSEEN) do
      round = round + 1
      arguments[7] = round
      job:run(kernel, size, arguments)
    end
  until job:fetch(status, 0) <= round - colours
  return out
end
