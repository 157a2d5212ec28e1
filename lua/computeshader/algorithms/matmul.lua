-- The product of row-major matrices. Each item keeps a block of sums in registers.
-- Rows and columns past an edge repeat the last one, and their sums are never stored.
local lang = require "computeshader.lang"

local array, shared, barrier, unroll, idiv = lang.array, lang.shared, lang.barrier, lang.unroll, lang.idiv
local load4, store4, vec4, fma, min = lang.load4, lang.store4, lang.vec4, lang.fma, math.min
local TYPES = { "float[]", "float[]", "float[]", "int", "int", "int", "int", "int" }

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

---Adds the terms from `first` to `last`.
---@type cs.KernelMaker
local function by_items(shape, is_aligned)
  local DOWN, ACROSS, ROWS, QUADS =
    shape.matmul.down, shape.matmul.across, shape.matmul.rows, idiv(shape.matmul.columns, 4)
  local function multiply_blocks(out, a, b, m, n, k, first, last)
    local top, left = lang.global_id(1) * ROWS, lang.global_id(0) * QUADS
    local sums = array("vec4", ROWS * QUADS)
    for term = first, last do
      local from_b = array("vec4", QUADS)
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
  return TYPES, multiply_blocks, { group_size = { ACROSS, DOWN }, unchecked = true }
end

---A group multiplies slabs of DEPTH terms in shared memory, while it fetches the next into a second copy.
---@type cs.KernelMaker
local function by_groups(shape, is_aligned)
  local DOWN, ACROSS, DEPTH = shape.matmul.down, shape.matmul.across, shape.matmul.depth
  local ROWS, QUADS, ITEMS = shape.matmul.rows, idiv(shape.matmul.columns, 4), DOWN * ACROSS
  -- A slab has a line of vec4s for each term. Those of `a` are padded, to spread its columns over the banks.
  local HEIGHT, WIDTH = idiv(DOWN * ROWS, 4), ACROSS * QUADS
  local A_LINE = HEIGHT + 1
  local RUN = is_aligned and (shape.matmul.run or 1) or 1
  local A_LOADS, B_LOADS = idiv(HEIGHT * DEPTH, ITEMS * RUN), idiv(WIDTH * DEPTH, ITEMS)
  local STEPS = idiv(DEPTH, RUN)
  local load_run = RUN == 4 and load4 or lang.load2
  local LANES_ACROSS = shape.matmul.lanes or 8

  local function fetch(next_a, next_b, a, b, m, n, k, first)
    local item = lang.local_id(0)
    for load = 0, unroll(A_LOADS - 1) do
      local step, quad = item % STEPS, idiv(item, STEPS) + load * idiv(ITEMS, STEPS)
      for i = 0, unroll(3) do
        local row = min(4 * (lang.group_id(1) * HEIGHT + quad) + i, m - 1)
        if RUN > 1 then
          local run = load_run(a, row * idiv(k, RUN) + idiv(first, RUN) + step)
          for j = 0, unroll(RUN - 1) do
            next_a[load * RUN + j][i] = run[j]
          end
        else
          next_a[load][i] = (is_aligned or first + step < k) and a[row * k + first + step] or 0.0
        end
      end
    end
    for load = 0, unroll(B_LOADS - 1) do
      local term, quad =
        first + idiv(item, WIDTH) + load * idiv(ITEMS, WIDTH), lang.group_id(0) * WIDTH + item % WIDTH
      next_b[load] = (is_aligned or term < k) and load_columns(b, term, quad, n, is_aligned) or vec4(0)
    end
  end

  local function stage(slab_a, slab_b, next_a, next_b, copy)
    local item = lang.local_id(0)
    for load = 0, unroll(A_LOADS - 1) do
      for j = 0, unroll(RUN - 1) do
        local term, quad = item % STEPS * RUN + j, idiv(item, STEPS) + load * idiv(ITEMS, STEPS)
        slab_a[(copy * DEPTH + term) * A_LINE + quad] = next_a[load * RUN + j]
      end
    end
    for load = 0, unroll(B_LOADS - 1) do
      slab_b[copy * DEPTH * WIDTH + load * ITEMS + item] = next_b[load]
    end
  end

  local function read(from_a, from_b, slab_a, slab_b, line, x, y)
    for quad = 0, unroll(idiv(ROWS, 4) - 1) do
      from_a[quad] = slab_a[line * A_LINE + quad * DOWN + y]
    end
    for quad = 0, unroll(QUADS - 1) do
      from_b[quad] = slab_b[line * WIDTH + quad * ACROSS + x]
    end
  end

  local function accumulate(sums, from_a, from_b)
    for row = 0, unroll(ROWS - 1) do
      for quad = 0, unroll(QUADS - 1) do
        sums[row * QUADS + quad] =
          fma(vec4(from_a[idiv(row, 4)][row % 4]), from_b[quad], sums[row * QUADS + quad])
      end
    end
  end
  local PIPE = shape.matmul.pipe or false

  local function multiply_tiles(out, a, b, m, n, k, first, last)
    local slab_a, slab_b = shared("vec4", 2 * DEPTH * A_LINE), shared("vec4", 2 * DEPTH * WIDTH)
    local next_a, next_b, sums =
      array("vec4", A_LOADS * RUN), array("vec4", B_LOADS), array("vec4", ROWS * QUADS)
    local item = lang.local_id(0)
    -- 32 neighbouring items cover a patch rather than a strip, and so read fewer different values.
    local x = item % LANES_ACROSS + idiv(item, 32) % idiv(ACROSS, LANES_ACROSS) * LANES_ACROSS
    local y = idiv(item % 32, LANES_ACROSS)
      + idiv(item, idiv(32 * ACROSS, LANES_ACROSS)) * idiv(32, LANES_ACROSS)
    local slabs = idiv(k - 1, DEPTH) + 1
    local from_a, from_b = array("vec4", idiv(ROWS, 4)), array("vec4", QUADS)
    fetch(next_a, next_b, a, b, m, n, k, 0)
    stage(slab_a, slab_b, next_a, next_b, 0)
    barrier()
    if PIPE then
      read(from_a, from_b, slab_a, slab_b, 0, x, y)
    end
    for slab = 0, slabs - 1 do
      local copy = slab % 2
      fetch(next_a, next_b, a, b, m, n, k, min(slab + 1, slabs - 1) * DEPTH)
      for term = 0, unroll(DEPTH - 1) do
        if PIPE then
          local later_a, later_b = array("vec4", idiv(ROWS, 4)), array("vec4", QUADS)
          if term == DEPTH - 1 then
            stage(slab_a, slab_b, next_a, next_b, 1 - copy)
            barrier()
          end
          read(
            later_a,
            later_b,
            slab_a,
            slab_b,
            term == DEPTH - 1 and (1 - copy) * DEPTH or copy * DEPTH + term + 1,
            x,
            y
          )
          accumulate(sums, from_a, from_b)
          for quad = 0, unroll(idiv(ROWS, 4) - 1) do
            from_a[quad] = later_a[quad]
          end
          for quad = 0, unroll(QUADS - 1) do
            from_b[quad] = later_b[quad]
          end
        else
          read(from_a, from_b, slab_a, slab_b, copy * DEPTH + term, x, y)
          accumulate(sums, from_a, from_b)
        end
      end
      if not PIPE then
        stage(slab_a, slab_b, next_a, next_b, 1 - copy)
        barrier()
      end
    end
    for i = 0, unroll(ROWS - 1) do
      local row = 4 * (lang.group_id(1) * HEIGHT + idiv(i, 4) * DOWN + y) + i % 4
      if row < m then
        for quad = 0, unroll(QUADS - 1) do
          store_columns(
            out,
            row,
            lang.group_id(0) * WIDTH + quad * ACROSS + x,
            n,
            is_aligned,
            sums[i * QUADS + quad]
          )
        end
      end
    end
  end
  return TYPES, multiply_tiles, { group_size = ITEMS, unchecked = true }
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
  local shape = job.shape.matmul
  local across, down = math.ceil(n / shape.columns), math.ceil(m / shape.rows)
  if k == 0 or #out == 0 then
    out:fill(0, job.on)
  elseif job.shape.cooperates then
    local kernel = job:kernel(by_groups, n % 4 == 0 and k % shape.depth == 0)
    local size = { groups = { math.ceil(across / shape.across), math.ceil(down / shape.down) } }
    job:run(kernel, size, { out, a, b, m, n, k, 0, 0 })
  else
    for first = 0, k - 1, shape.span do
      job:run(
        job:kernel(by_items, n % 4 == 0),
        { across, down },
        { out, a, b, m, n, k, first, min(first + shape.span, k) - 1 }
      )
    end
  end
  return out
end
