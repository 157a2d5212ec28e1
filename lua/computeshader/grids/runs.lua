-- Joins the runs of a mask into trees, by union-find without locks.
--
-- A run is some neighbouring bits of one word, and a word has a slot in `parents` for each run that it could hold.
-- A parent is never after its child, so the root of a region is its first run. A GPU joins within tiles in shared
-- memory first, which leaves few and short paths for the joins between tiles. A CPU does so within strips of rows.
local lang = require "computeshader.lang"
local masks = require "computeshader.grids.masks"

local band, bnot, lshift, rshift, idiv = lang.band, lang.bnot, lang.lshift, lang.rshift, lang.idiv
local popcount = lang.popcount
local place, through, without_lowest = masks.place, masks.through, masks.without_lowest

local runs = {}

local MOST_RUNS, TILE_COLUMNS, TILE_ROWS = 16, 4, 64

---@return integer starts the first bit of each run
local function starts_of(bits)
  return band(bits, bnot(lshift(bits, 1)))
end

---@return integer run which run of its word holds a bit, from 0
local function run_at(bits, bit)
  return popcount(band(starts_of(bits), through(bit))) - 1
end
runs.starts_of, runs.run_at = starts_of, run_at

---The earlier words that a word may touch. Its bit `i` touches their bit `i + shift`.
---@return { column: integer, y: integer, z: integer, shift: integer }[]
local function links_for(axes, corners)
  local links = { { column = -1, y = 0, z = 0, shift = 31 } }
  local rows = corners and { { -1, 0 }, { -1, -1 }, { 0, -1 }, { 1, -1 } } or { { -1, 0 }, { 0, -1 } }
  local shifts = corners and { { 0, 0 }, { 0, -1 }, { 0, 1 }, { -1, 31 }, { 1, -31 } } or { { 0, 0 } }
  for i = 1, axes == 2 and 1 or #rows do
    for _, shift in ipairs(shifts) do
      links[#links + 1] = { column = shift[1], y = rows[i][1], z = rows[i][2], shift = shift[2] }
    end
  end
  return links
end

---How an item reads a parent, lowers one, and hangs a root on another, which fails if it is a root no longer.
local SHARED = {
  load = lang.atomic_load,
  lower = lang.atomic_min,
  hang = function(parents, root, on)
    return lang.atomic_compare_exchange(parents, root, root, on) == root
  end,
}

local function store(parents, run, parent)
  parents[run] = parent
  return true
end

---The same for runs that no other item touches, which is several times quicker on a CPU.
local OWN = {
  load = function(parents, run)
    return parents[run]
  end,
  lower = store,
  hang = store,
}

---Finds a root, and halves the path to it.
local function root_of(parents, access, run)
  local at, parent = run, access.load(parents, run)
  while parent ~= at do
    local above = access.load(parents, parent)
    if above ~= parent then
      access.lower(parents, at, above)
    end
    at, parent = parent, above
  end
  return at
end

local function unite(parents, access, one, other)
  local a, b = one, other
  repeat
    a, b = root_of(parents, access, a), root_of(parents, access, b)
    a, b = math.max(a, b), math.min(a, b)
  until a == b or access.hang(parents, a, b)
end

---Unites the runs of a word with those that they touch.
---@param slot_of fun(column: integer, row: integer): integer the first slot of a word, or -1 to leave it out
local function join_word(parents, access, mask, size, links, word, own_slot, slot_of)
  local bits, column, y, z = mask[word], place(word, size.x, size.y)
  for i = 1, bits ~= 0 and #links or 0 do
    local link = links[i]
    local to_column, to_y, to_z, shift = column + link.column, y + link.y, z + link.z, link.shift
    local row = to_z * size.y + to_y
    local slot = slot_of(to_column, row)
    if slot >= 0 and to_column >= 0 and to_column < size.x and to_y >= 0 and to_y < size.y and to_z >= 0 then
      local other = mask[row * size.x + to_column]
      local touching = band(bits, lshift(rshift(other, math.max(shift, 0)), math.max(-shift, 0)))
      -- A corner adds nothing where the edge beside it touches too.
      touching = starts_of(math.abs(shift) == 1 and band(touching, bnot(other)) or touching)
      while touching ~= 0 do
        local bit = lang.trailing_zeros(touching)
        unite(parents, access, own_slot + run_at(bits, bit), slot + run_at(other, bit + shift))
        touching = without_lowest(touching)
      end
    end
  end
end

local TYPES = { "int[]", "uint[]", "ivec2", "int", "int" }

local function plant(parents, first, bits)
  for slot = first, first + popcount(starts_of(bits)) - 1 do
    parents[slot] = slot
  end
end

---Joins nothing. A strip could take more turns of its loops than llvmpipe allows.
---@type cs.KernelMaker
local function within_words()
  local function plant_runs(parents, mask, _size, slots, _rows)
    plant(parents, lang.global_id(0) * slots, mask[lang.global_id(0)])
  end
  return TYPES, plant_runs, { unchecked = true }
end

---@type cs.KernelMaker
local function within_strips(_, axes, corners)
  local LINKS = links_for(axes, corners)
  local function join_in_strips(parents, mask, size, slots, rows)
    local top = lang.global_id(0) * TILE_ROWS
    for word = top * size.x, math.min(top + TILE_ROWS, rows) * size.x - 1 do
      plant(parents, word * slots, mask[word])
      join_word(parents, OWN, mask, size, LINKS, word, word * slots, function(column, row)
        return row >= top and (row * size.x + column) * slots or -1
      end)
    end
  end
  return TYPES, join_in_strips, { group_size = 1, unchecked = true }
end

---@type cs.KernelMaker
local function within_tiles(_, axes, corners)
  local LINKS, ITEMS = links_for(axes, corners), TILE_COLUMNS * TILE_ROWS
  local function join_in_tiles(parents, mask, size, slots, rows)
    local item, across = lang.local_id(0), idiv(size.x + TILE_COLUMNS - 1, TILE_COLUMNS)
    local left, top = lang.group_id(0) % across * TILE_COLUMNS, idiv(lang.group_id(0), across) * TILE_ROWS
    local function word_of(member)
      return (top + idiv(member, TILE_COLUMNS)) * size.x + left + member % TILE_COLUMNS
    end
    -- One slot more than a word needs puts neighbouring words in different banks.
    local near, own = lang.shared("int", ITEMS * (MOST_RUNS + 1)), item * (MOST_RUNS + 1)
    local is_word = left + item % TILE_COLUMNS < size.x and top + idiv(item, TILE_COLUMNS) < rows
    local count = is_word and popcount(starts_of(mask[word_of(item)])) or 0
    for slot = own, own + count - 1 do
      near[slot] = slot
    end
    lang.barrier()
    if count > 0 then
      join_word(near, SHARED, mask, size, LINKS, word_of(item), own, function(column, row)
        local is_near = column >= left and column < left + TILE_COLUMNS and row >= top
        return is_near and ((row - top) * TILE_COLUMNS + column - left) * (MOST_RUNS + 1) or -1
      end)
    end
    lang.barrier()
    for run = 0, count - 1 do
      local root = root_of(near, SHARED, own + run)
      parents[word_of(item) * slots + run] = word_of(idiv(root, MOST_RUNS + 1)) * slots
        + root % (MOST_RUNS + 1)
    end
  end
  return TYPES, join_in_tiles, { group_size = ITEMS, unchecked = true }
end

---Makes the joins that `within` left.
---@type cs.KernelMaker
local function between(_, within, axes, corners)
  local LINKS, HAS_TILES, HAS_STRIPS =
    links_for(axes, corners), within == within_tiles, within == within_strips
  local function join_runs(parents, mask, size, slots, _rows)
    local word = lang.global_id(0)
    local left, top =
      idiv(word % size.x, TILE_COLUMNS) * TILE_COLUMNS, idiv(idiv(word, size.x), TILE_ROWS) * TILE_ROWS
    join_word(parents, SHARED, mask, size, LINKS, word, word * slots, function(column, row)
      local is_joined = row >= top
        and (HAS_STRIPS or HAS_TILES and column >= left and column < left + TILE_COLUMNS)
      return is_joined and -1 or (row * size.x + column) * slots
    end)
  end
  return TYPES, join_runs, { unchecked = true }
end

---@param job cs.Job
---@param mask cs.Mask
---@param corners boolean
---@return cs.Buffer parents
---@return integer slots for each word
function runs.join(job, mask, corners)
  local slots, rows = math.min(MOST_RUNS, math.ceil(mask.size[1] / 2)), mask.size[2] * mask.size[3]
  local parents, axes = job:scratch("cells", "int", mask.words * slots), mask.size[3] > 1 and 3 or 2
  local arguments = { parents, mask.bits, { mask.columns, mask.size[2] }, slots, rows }
  local within, groups = within_strips, math.ceil(rows / TILE_ROWS)
  if job.shape.cooperates then
    within, groups = within_tiles, groups * math.ceil(mask.columns / TILE_COLUMNS)
  elseif job.gpu.features.loop_limit or job.gpu.type ~= "cpu" then
    within = within_words
  end
  job:run(
    job:kernel(within, axes, corners),
    within == within_words and mask.words or { groups = groups },
    arguments
  )
  job:run(job:kernel(between, within, axes, corners), mask.words, arguments)
  return parents, slots
end

return runs
