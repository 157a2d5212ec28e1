-- The product of row-major matrices. Each item keeps a block of sums in registers.
-- Rows and columns past an edge repeat the last one, and their sums are never stored.
local lang = require "computeshader.lang"

local array, shared, barrier, unroll, idiv = lang.array, lang.shared, lang.barrier, lang.unroll, lang.idiv
local load4, store4, vec4, fma, min = lang.load4, lang.store4, lang.vec4, lang.fma, math.min
local global_id, group_id, local_id = lang.global_id, lang.group_id, lang.local_id

---@class cs.MatmulShape
---@field down integer items in a group
---@field across integer
---@field rows integer in an item's block; on a GPU, a multiple of 4
---@field columns integer a multiple of 4
---@field depth integer terms that are added at a time

---Columns `4 * quad` to `4 * quad + 3` of a row.
local function load_columns(matrix, row, quad, n, is_aligned)
  if is_aligned then
    return load4(matrix, row * idiv(n, 4) + min(quad, idiv(n, 4) - 1))
  end
  local four = vec4(0)
  for i = 0, unroll(3) do
    four[i] = matrix[row * n + min(4 * min(quad, idiv(n, 4)) + i, n - 1)]
  end
  return four
end

local function store_columns(matrix, row, quad, n, is_aligned, four)
  if not is_aligned then
    for i = 0, unroll(3) do
      if quad <= idiv(n - 1 - i, 4) then
        matrix[row * n + 4 * quad + i] = four[i]
      end
    end
  elseif quad < idiv(n, 4) then
    store4(matrix, row * idiv(n, 4) + quad, four)
  end
end

---Adds `depth` terms to each sum, from the term `first` on.
---@type cs.KernelMaker
local function by_items(_, block, is_aligned)
  local ROWS, QUADS, DEPTH = block.rows, idiv(block.columns, 4), block.depth
  local function multiply_blocks(out, a, b, m, n, k, first)
    local top, left = global_id(1) * ROWS, global_id(0) * QUADS
    local sums, from_b = array("vec4", ROWS * QUADS), array("vec4", QUADS)
    for term = first, first + min(DEPTH, k - first) - 1 do
      for quad = 0, unroll(QUADS - 1) do
        from_b[quad] = load_columns(b, term, left + quad, n, is_aligned)
      end
      for row = 0, unroll(ROWS - 1) do
        local from_a = a[min(top + row, m - 1) * k + term]
        for quad = 0, unroll(QUADS - 1) do
          sums[row * QUADS + quad] = sums[row * QUADS + quad] + from_a * from_b[quad]
        end
      end
    end
    for row = 0, unroll(ROWS - 1) do
      if top + row < m then
        for quad = 0, unroll(QUADS - 1) do
          local earlier = first > 0 and load_columns(out, top + row, left + quad, n, is_aligned) or vec4(0)
          store_columns(out, top + row, left + quad, n, is_aligned, earlier + sums[row * QUADS + quad])
        end
      end
    end
  end
  local types = { "float[]", "float[]", "float[]", "int", "int", "int", "int" }
  return types, multiply_blocks, { group_size = { block.across, block.down }, unchecked = true }
end

---A group multiplies one slab of `depth` terms in shared memory, while it fetches the next for a second copy.
---@type cs.KernelMaker
local function by_groups(_, block, is_aligned)
  local DOWN, ACROSS, DEPTH, ITEMS = block.down, block.across, block.depth, block.down * block.across
  local ROWS, QUADS = block.rows, idiv(block.columns, 4)
  -- A slab has a line of vec4s for each term. Those of `a` are padded, to spread the terms over the banks.
  local HEIGHT, WIDTH = idiv(DOWN * ROWS, 4), ACROSS * QUADS
  local A_LINE, A_FOURS, B_FOURS = HEIGHT + 1, idiv(HEIGHT * DEPTH, ITEMS), idiv(WIDTH * DEPTH, ITEMS)
  -- An item fetches A_FOURS neighbouring terms from each of four rows of `a`.
  local STEPS, loads_pairs = idiv(DEPTH, A_FOURS), is_aligned and A_FOURS == 2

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
          next_a[j][i] = (is_aligned or term < k) and a[row * k + term] or 0.0
        end
      end
    end
    for j = 0, unroll(B_FOURS - 1) do
      local term = first + idiv(local_id(0), WIDTH) + j * idiv(ITEMS, WIDTH)
      local quad = group_id(0) * WIDTH + local_id(0) % WIDTH
      next_b[j] = (is_aligned or term < k) and load_columns(b, term, quad, n, is_aligned) or vec4(0)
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

  local function multiply_tiles(out, a, b, m, n, k)
    local slab_a, slab_b = shared("vec4", 2 * DEPTH * A_LINE), shared("vec4", 2 * DEPTH * WIDTH)
    local next_a, next_b, sums = array("vec4", A_FOURS), array("vec4", B_FOURS), array("vec4", ROWS * QUADS)
    -- 32 neighbouring items cover an 8 x 4 patch rather than a strip, and so read fewer different values.
    local item, last = local_id(0), idiv(k - 1, DEPTH)
    local x = item % 8 + idiv(item, 32) % idiv(ACROSS, 8) * 8
    local y = idiv(item % 32, 8) + idiv(item, 4 * ACROSS) * 4
    fetch(next_a, next_b, a, b, m, n, k, 0)
    stage(slab_a, slab_b, next_a, next_b, 0)
    for slab = 0, last do
      fetch(next_a, next_b, a, b, m, n, k, min(slab + 1, last) * DEPTH)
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
            row,
            group_id(0) * WIDTH + quad * ACROSS + x,
            n,
            is_aligned,
            sums[i * QUADS + quad]
          )
        end
      end
    end
  end
  local types = { "float[]", "float[]", "float[]", "int", "int", "int" }
  return types, multiply_tiles, { group_size = ITEMS, unchecked = true }
end

---@param block cs.MatmulShape
---@return integer across, integer down
local function count_groups(block, m, n)
  return math.ceil(n / (block.across * block.columns)), math.ceil(m / (block.down * block.rows))
end

---@param job cs.Job
---@param out cs.Buffer
---@param a cs.Buffer
---@param b cs.Buffer
---@param m integer
---@param n integer
---@param k integer
---@return cs.Buffer out
return function(job, out, a, b, m, n, k)
  local shape, block = job.shape, job.shape.matmul
  if k == 0 or #out == 0 then
    out:fill(0, job.options)
  elseif shape.cooperates then
    block = #out < shape.small_matmul.below and shape.small_matmul or block
    local kernel = job:kernel(by_groups, block, n % 4 == 0 and k % block.depth == 0)
    job:run(kernel, { groups = { count_groups(block, m, n) } }, { out, a, b, m, n, k })
  else
    local kernel = job:kernel(by_items, block, n % 4 == 0)
    local size = { math.ceil(n / block.columns), math.ceil(m / block.rows) }
    for first = 0, k - 1, block.depth do
      job:run(kernel, size, { out, a, b, m, n, k, first })
    end
  end
  return out
end
