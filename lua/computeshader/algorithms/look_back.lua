-- Decoupled look-back: how a tile of a scan learns the sum of the tiles before it, within one run.
--
-- Tiles are the leaves of a tree with 32 branches a node. Each tile posts its total, and the last tile under
-- a node posts the node's. A tile adds up the earlier siblings of each of its ancestors, with one sub-group for each level.
-- So no long chain of waits forms, and floats are added in the same order every time.
local groups = require "computeshader.algorithms.groups"
local lang = require "computeshader.lang"

local look_back = {}

local count_to = groups.count_to
local LANES, LANE_BITS, LEVELS = groups.LANES, 5, 4
local barrier, local_id, rshift, bxor = lang.barrier, lang.local_id, lang.rshift, lang.bxor

---How many runs each board has served. Entries are stamped with that number, so a board needs no clearing.
local runs = setmetatable({}, { __mode = "k" })

---@param job cs.Job
---@param tiles integer at most 2^20
---@return cs.Buffer board that totals are posted on
---@return integer run
function look_back.prepare(job, tiles)
  local board = job:scratch("board", "uvec2", LEVELS * tiles)
  if runs[board] == 0xFFFFFFFF then
    board:fill({ 0, 0 }, job.options)
    runs[board] = 0
  end
  runs[board] = (runs[board] or 0) + 1
  return board, runs[board]
end

---Tiles go to groups in the order that they start, so a group only ever waits for one that is running.
---@param tickets cs.Memory a zeroed counter
---@return integer tile
function look_back.take_tile(tickets)
  local ticket = lang.shared("int", 1)
  if local_id(0) == 0 then
    ticket[0] = count_to(tickets, lang.group_count(0))
  end
  barrier()
  return ticket[0]
end

-- An entry is a word, and that word mixed with the run's stamp. An old or half-written entry fails the test.
local function post(board, stamp, level, node, word)
  lang.atomic_store(board, level * lang.group_count(0) + node, lang.uvec2(word, bxor(word, stamp)))
end

local function await(board, stamp, level, node)
  while true do
    local pair = lang.atomic_load(board, level * lang.group_count(0) + node)
    if bxor(pair.x, pair.y) == stamp then
      return pair.x
    end
  end
end

---@param board cs.Memory
---@param run integer from `prepare`
---@param sums cs.Memory shared, with an element for each sub-group; there are at least four
---@param tile integer
---@param total number the tile's
---@param to_bits function
---@param from_bits function
---@return number sum of the earlier tiles
function look_back.sum_before(board, run, sums, tile, total, to_bits, from_bits)
  local stamp = run * 0x9E3779B9
  local level, lane, is_first = lang.subgroup_id(), lang.subgroup_lane(), local_id(0) == 0
  if is_first then
    post(board, stamp, 0, tile, to_bits(total))
  end
  local node, word = rshift(tile, LANE_BITS * level), lang.uint(0)
  if lane < node % LANES then
    word = await(board, stamp, level, node - node % LANES + lane)
  end
  local sum = lang.subgroup_reduce(from_bits(word))
  if is_first and tile % LANES == LANES - 1 then
    post(board, stamp, 1, rshift(tile, LANE_BITS), to_bits(sum + total))
  end
  if lane == 0 then
    sums[level] = sum
  end
  barrier()
  local before = sums[0]
  for above = 2, lang.unroll(LEVELS) do
    before = before + sums[above - 1]
    if above < LEVELS and is_first and (tile + 1) % lang.lshift(1, LANE_BITS * above) == 0 then
      post(board, stamp, above, rshift(tile, LANE_BITS * above), to_bits(before + total))
    end
  end
  return before
end

return look_back
