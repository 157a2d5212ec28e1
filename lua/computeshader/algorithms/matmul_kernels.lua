-- The kernels that multiply row-major matrices. Each item keeps a block of sums in registers.
-- A run's third axis divides the terms into parts of `depth`, and each part writes a matrix of its own to `out`.
-- Rows and columns past an edge repeat the last ones, and their sums are never stored.
local groups = require "computeshader.algorithms.groups"
local lang = require "computeshader.lang"

local kernels = {}

local LANES = groups.LANES
local TYPES = { "float[]", "float[]", "float[]", "int", "int", "int", "int" }

local array, shared, barrier, unroll, idiv = lang.array, lang.shared, lang.barrier, lang.unroll, lang.idiv
local load4, store4, vec4, fma, min = lang.load4, lang.store4, lang.vec4, lang.fma, math.min
local global_id, group_id, local_id = lang.global_id, lang.group_id, lang.local_id

---@class cs.MatmulShape
---@field down integer items in a group
---@field across integer
---@field rows integer in an item's block; on a GPU, a multiple of 4
---@field columns integer a multiple of 4
---@field depth integer terms that are added at a time
---@field units? integer the device's, over which the groups are to be spread evenly
---@field terms? integer that an item working alone loads at once
---@field groups integer how many keep the device busy; with fewer, the terms are divided into parts

---How a kernel reaches four columns at once: "aligned" if `n` is a multiple of 4, and otherwise the lesser of `n` and 4.
---@alias cs.ColumnAccess "aligned"|integer

---Columns `4 * quad` to `4 * quad + 3` of a row. Near the edge they are the last four instead, which needs no test
---for each, and `store` writes only those that belong to the quad.
---@param access cs.ColumnAccess
---@return function load
---@return function store which adds to what is there if its last argument is true
local function columns_by(access)
  local is_aligned, WIDTH = access == "aligned", tonumber(access) or 4
  local function first_column(quad, n)
    return min(4 * min(quad, idiv(n, 4)), n - WIDTH)
  end
  local function load(matrix, row, quad, n)
    if is_aligned then
      return load4(matrix, row * idiv(n, 4) + min(quad, idiv(n, 4) - 1))
    end
    local first, four = lang.clamp(row * n + first_column(quad, n), 0, 0x7FFFFFFC), vec4(0)
    for i = 0, unroll(WIDTH - 1) do
      four[i] = matrix[first + i]
    end
    return four
  end
  local function store(matrix, row, quad, n, four, adds)
    if not is_aligned then
      for i = 0, unroll(WIDTH - 1) do
        local column = first_column(quad, n) + i
        if idiv(column, 4) == quad then
          matrix[row * n + column] = adds and matrix[row * n + column] + four[i] or four[i]
        end
      end
    elseif quad < idiv(n, 4) then
      local at = row * idiv(n, 4) + quad
      store4(matrix, at, adds and load4(matrix, at) + four or four)
    end
  end
  return load, store
end

---The same for a tile whose rows are not aligned. A quad's columns are `WIDTH` apart, so that neighbouring items
---still reach neighbouring elements.
---@param WIDTH integer quads across the tile
---@return function load
---@return function store
local function spread_columns(WIDTH)
  local function first_column(quad)
    return quad + 3 * WIDTH * group_id(0)
  end
  local function load(matrix, row, quad, n)
    local four = vec4(0)
    for i = 0, unroll(3) do
      four[i] = matrix[row * n + min(first_column(quad) + i * WIDTH, n - 1)]
    end
    return four
  end
  local function store(matrix, row, quad, n, four)
    for i = 0, unroll(3) do
      if first_column(quad) + i * WIDTH < n then
        matrix[row * n + first_column(quad) + i * WIDTH] = four[i]
      end
    end
  end
  return load, store
end

---Items work alone. A run from a `start` above 0 adds its terms to the sums that are there.
---@type cs.KernelMaker
function kernels.by_items(_, block, access)
  local load_columns, store_columns = columns_by(access)
  local ROWS, QUADS = block.rows, idiv(block.columns, 4)
  local TERMS = block.terms or 1
  local function add_terms(sums, a, b, m, n, k, first, COUNT)
    local top, left, from_b = global_id(1) * ROWS, global_id(0) * QUADS, array("vec4", COUNT * QUADS)
    for i = 0, unroll(COUNT * QUADS - 1) do
      from_b[i] = load_columns(b, first + idiv(i, QUADS), left + i % QUADS, n)
    end
    for i = 0, unroll(COUNT * ROWS - 1) do
      local term, row = idiv(i, ROWS), i % ROWS
      local from_a = a[min(top + row, m - 1) * k + first + term]
      for quad = 0, unroll(QUADS - 1) do
        sums[row * QUADS + quad] = sums[row * QUADS + quad] + from_a * from_b[term * QUADS + quad]
      end
    end
  end
  local function multiply_blocks(out, a, b, m, n, k, depth, start)
    local top, left, first = global_id(1) * ROWS, global_id(0) * QUADS, start + global_id(2) * depth
    local sums, stop = array("vec4", ROWS * QUADS), first + min(depth, k - first)
    if TERMS > 1 then
      for term = first, stop - TERMS, TERMS do
        add_terms(sums, a, b, m, n, k, term, TERMS)
      end
      first = stop - (stop - first) % TERMS
    end
    for term = first, stop - 1 do
      add_terms(sums, a, b, m, n, k, term, 1)
    end
    for row = 0, unroll(ROWS - 1) do
      if top + row < m then
        for quad = 0, unroll(QUADS - 1) do
          store_columns(
            out,
            global_id(2) * m + top + row,
            left + quad,
            n,
            sums[row * QUADS + quad],
            start > 0
          )
        end
      end
    end
  end
  local types = { "float[]", "float[]", "float[]", "int", "int", "int", "int", "int" }
  return types, multiply_blocks, { group_size = { block.across, block.down }, unchecked = true }
end

---A group multiplies one slab of `depth` terms in shared memory, while it fetches the next for a second copy.
---@type cs.KernelMaker
function kernels.by_groups(_, block, is_aligned, has_whole_slabs)
  local DOWN, ACROSS, DEPTH, ITEMS = block.down, block.across, block.depth, block.down * block.across
  local ROWS, QUADS = block.rows, idiv(block.columns, 4)
  -- A slab has a line of vec4s for each term. Those of `a` are padded, to spread the terms over the banks.
  local HEIGHT, WIDTH = idiv(DOWN * ROWS, 4), ACROSS * QUADS
  local load_columns, store_columns = spread_columns(WIDTH)
  if is_aligned then
    load_columns, store_columns = columns_by("aligned")
  end
  local A_LINE, A_FOURS, B_FOURS = HEIGHT + 1, idiv(HEIGHT * DEPTH, ITEMS), idiv(WIDTH * DEPTH, ITEMS)
  -- An item fetches A_FOURS neighbouring terms from each of four rows of `a`.
  local STEPS, loads_pairs = idiv(DEPTH, A_FOURS), has_whole_slabs and A_FOURS == 2

  local function fetch(next_a, next_b, a, b, m, n, k, first)
    local step, top = local_id(0) % STEPS, 4 * (group_id(1) * HEIGHT + idiv(local_id(0), STEPS))
    for i = 0, unroll(3) do
      local row = min(top + i, m - 1)
      if loads_pairs then
        local pair = lang.load2(a, row * idiv(k, 2) + idiv(first, 2) + step)
        next_a[0][i], next_a[1][i] = pair.x, pair.y
      else
        for j = 0, unroll(A_FOURS - 1) do
          local term = first + step * A_FOURS + j
          next_a[j][i] = (has_whole_slabs or term < k) and a[row * k + term] or 0.0
        end
      end
    end
    for j = 0, unroll(B_FOURS - 1) do
      local term = first + idiv(local_id(0), WIDTH) + j * idiv(ITEMS, WIDTH)
      local quad = group_id(0) * WIDTH + local_id(0) % WIDTH
      next_b[j] = (has_whole_slabs or term < k) and load_columns(b, term, quad, n) or vec4(0)
    end
  end

  local function stage(slab_a, slab_b, next_a, next_b, copy)
    for j = 0, unroll(A_FOURS - 1) do
      local line = copy * DEPTH + local_id(0) % STEPS * A_FOURS + j
      slab_a[line * A_LINE + idiv(local_id(0), STEPS)] = next_a[j]
    end
    for j = 0, unroll(B_FOURS - 1) do
      slab_b[copy * DEPTH * WIDTH + j * ITEMS + local_id(0)] = next_b[j]
    end
    barrier()
  end

  local function accumulate(sums, slab_a, slab_b, line, x, y)
    local from_a, from_b = array("vec4", idiv(ROWS, 4)), array("vec4", QUADS)
    for quad = 0, unroll(idiv(ROWS, 4) - 1) do
      from_a[quad] = slab_a[line * A_LINE + quad * DOWN + y]
    end
    for quad = 0, unroll(QUADS - 1) do
      from_b[quad] = slab_b[line * WIDTH + quad * ACROSS + x]
    end
    for i = 0, unroll(ROWS * QUADS - 1) do
      local row = idiv(i, QUADS)
      sums[i] = fma(vec4(from_a[idiv(row, 4)][row % 4]), from_b[i % QUADS], sums[i])
    end
  end

  local function multiply_tiles(out, a, b, m, n, k, depth)
    local slab_a, slab_b = shared("vec4", 2 * DEPTH * A_LINE), shared("vec4", 2 * DEPTH * WIDTH)
    local next_a, next_b, sums = array("vec4", A_FOURS), array("vec4", B_FOURS), array("vec4", ROWS * QUADS)
    -- 32 neighbouring items cover an 8 x 4 patch rather than a strip, and so read fewer different values.
    local item, first = local_id(0), group_id(2) * depth
    local last = idiv(min(depth, k - first) - 1, DEPTH)
    local x = item % 8 + idiv(item, 32) % idiv(ACROSS, 8) * 8
    local y = idiv(item % 32, 8) + idiv(item, 4 * ACROSS) * 4
    fetch(next_a, next_b, a, b, m, n, k, first)
    stage(slab_a, slab_b, next_a, next_b, 0)
    for slab = 0, last do
      fetch(next_a, next_b, a, b, m, n, k, first + min(slab + 1, last) * DEPTH)
      for term = 0, unroll(DEPTH - 1) do
        accumulate(sums, slab_a, slab_b, slab % 2 * DEPTH + term, x, y)
      end
      stage(slab_a, slab_b, next_a, next_b, 1 - slab % 2)
    end
    for i = 0, unroll(ROWS - 1) do
      local row = 4 * (group_id(1) * HEIGHT + idiv(i, 4) * DOWN + y) + i % 4
      if row < m then
        for quad = 0, unroll(QUADS - 1) do
          store_columns(
            out,
            group_id(2) * m + row,
            group_id(0) * WIDTH + quad * ACROSS + x,
            n,
            sums[i * QUADS + quad],
            false
          )
        end
      end
    end
  end
  return TYPES, multiply_tiles, { group_size = ITEMS, unchecked = true }
end

---A row of `a` times a few columns of `b`, for products with few columns. On a GPU the lanes of a sub-group share
---the terms, so that they read neighbouring elements of `a`.
---@type cs.KernelMaker
function kernels.by_rows(shape, access, loads_fours)
  local load_columns, store_columns = columns_by(access)
  local WIDTH = shape.cooperates and LANES or 1
  -- Each turn of the loop makes several loads, so that they overlap.
  local LOADS = 4
  local function multiply_rows(out, a, b, m, n, k, depth)
    local row, lane, first = idiv(global_id(0), WIDTH), global_id(0) % WIDTH, global_id(2) * depth
    local start, stop, sums = min(row, m - 1) * k, first + min(depth, k - first), vec4(0)
    if loads_fours then
      local last = idiv(stop, 4) - 1
      for top = idiv(first, 4) + lane, last, LOADS * WIDTH do
        for i = 0, unroll(LOADS - 1) do
          local quad = min(top + i * WIDTH, last)
          local products = load4(a, idiv(start, 4) + quad) * load4(b, quad)
          sums = sums + (top + i * WIDTH <= last and products or vec4(0))
        end
      end
    else
      for top = first + lane, stop - 1, 2 * LOADS * WIDTH do
        for i = 0, unroll(2 * LOADS - 1) do
          local term, is_inside = top + min(i * WIDTH, stop - 1 - top), i * WIDTH < stop - top
          if access == 1 then
            local product = a[start + term] * b[term]
            sums[i % 4] = sums[i % 4] + (is_inside and product or 0.0)
          else
            local products = a[start + term] * load_columns(b, term, global_id(1), n)
            sums = sums + (is_inside and products or vec4(0))
          end
        end
      end
    end
    if access == 1 then
      local sum = (sums.x + sums.y) + (sums.z + sums.w)
      sum = WIDTH > 1 and lang.subgroup_reduce(sum) or sum
      if lane == 0 and row < m then
        out[global_id(2) * m + row] = sum
      end
    else
      sums = WIDTH > 1 and lang.subgroup_reduce(sums) or sums
      if lane == 0 and row < m then
        store_columns(out, global_id(2) * m + row, global_id(1), n, sums, false)
      end
    end
  end
  return TYPES, multiply_rows, { group_size = shape.matmul_rows.items, unchecked = true }
end

---Adds each `fan` neighbouring matrices of `size` elements into one. It loads `LOADS` terms at once.
---@type cs.KernelMaker
function kernels.adder(shape, LOADS)
  local function add_parts(out, parts, size, count, fan)
    local at, first, sum = global_id(0), global_id(1) * fan, 0.0
    local last = min(first + fan, count) - 1
    for top = first, last, LOADS do
      for i = 0, unroll(LOADS - 1) do
        local term = parts[min(top + i, last) * size + at]
        sum = sum + (top + i <= last and term or 0.0)
      end
    end
    out[global_id(1) * size + at] = sum
  end
  return { "float[]", "float[]", "int", "int", "int" },
    add_parts,
    { group_size = shape.random.items, unchecked = true }
end

return kernels
