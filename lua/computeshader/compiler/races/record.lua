-- The code that keeps the record of who has touched each cell of a tracked array. Two items race on a cell just
-- when more than one has touched it, and in more than one way: by reading, writing or adding. So an entry is one word:
-- a ticket that stands for an item, and a flag for each of those.
-- Each run has higher tickets than the last, so older entries need no clearing.
local hidden = require "computeshader.data.hidden"
local ir = require "computeshader.compiler.ir.build"
local nodes = require "computeshader.compiler.ir.nodes"
local trees = require "computeshader.compiler.ir.trees"
local types = require "computeshader.compiler.ir.types"
local work_item = require "computeshader.compiler.ir.work_item"

---Where one array's entries lie. The host works out `start` and `count` for each run.
---@class cs.RecordRegion
---@field array cs.Resource
---@field words integer for each element of a buffer, or for each group's copy of a shared array
---@field start cs.Resource its first word
---@field count cs.Resource how many of those elements or copies there is room for
---@field levels cs.Turn[] a cell has an entry for each
---@field found cs.Node the variable that has the index at which the item found a race

---Who may touch a cell together without a race.
---@class cs.Turn
---@field floor cs.Node an entry below this is left from an earlier run, or from before a barrier
---@field ticket cs.Node

---@class cs.Record
---@field [integer] cs.RecordRegion
---@field buffer cs.Resource
---@field floor? cs.Resource of the run. Where the items meet in groups there is none, and each run clears the record.
---@field tickets? cs.Resource how many the run may use
---@field start cs.Node the block that declares its variables
---@field has_shared? boolean it tracks a shared array, and so grows with the number of groups
---@field is_on cs.Node
---@field group cs.Node
---@field by_run cs.Turn
---@field by_barrier cs.Turn
---@field items integer in a group
local Record = {}
Record.__index = Record

local uint, bool = types.uint, types.bool
Record.READ, Record.WRITTEN, Record.ADDED = 1, 2, 4
local SEVERAL, ALL, TICKET = 8, 15, hidden.TICKET

local variable, word = trees.variable, ir.word

local function apply(symbol, a, b)
  b = type(b) == "number" and word(b) or b
  return ir.binary(symbol, nodes.COMPARISONS[symbol] and bool or uint, a, b)
end

local NOWHERE = word(-1)

---@return cs.Resource
local function argument(name)
  return { kind = "hidden", name = name, type = uint, is_for_record = true }
end

---@return cs.Node number of the item or the group in the run, x first
local function linear(geometry, id_along, count_along)
  local number = ir.bits(id_along(geometry, 3))
  for axis = 2, 1, -1 do
    number =
      apply("+", apply("*", number, ir.bits(count_along(geometry, axis))), ir.bits(id_along(geometry, axis)))
  end
  return number
end

---@param geometry cs.ItemLayout
---@param meeting? "group"|"subgroup" the fewest items that wait for each other or share an array, if any do
---@return cs.Record
function Record.new(geometry, meeting)
  local start = { op = "block" }
  local self = setmetatable({ start = start, items = geometry.items }, Record)
  self.buffer =
    { kind = "buffer", name = "cs_record", is_ours = true, is_record = true, type = types.array(uint) }
  self.is_on = variable(start, "is_tracking", ir.literal(true))
  local function turn(floor, number)
    return { floor = floor, ticket = variable(start, "ticket", apply("+", floor, apply("*", number, TICKET))) }
  end
  if not meeting then
    self.floor, self.tickets = argument("record_floor"), argument("record_tickets")
    local item = linear(geometry, work_item.global_id, work_item.global_size)
    self.by_run = turn(ir.resource(self.floor), apply("%", item, ir.resource(self.tickets)))
    return self
  end
  local member = ir.bits(work_item.local_index(geometry))
  self.group = trees.pin(start, "group", linear(geometry, work_item.group_id, work_item.group_count))
  self.by_run = turn(word(TICKET), apply("%", self.group, hidden.MOST_TICKETS))
  self.by_barrier = turn(
    variable(start, "floor", word(TICKET)),
    meeting == "subgroup" and apply("/", member, work_item.LANES) or member
  )
  return self
end

---@param array cs.Resource
---@param cells integer in each of its elements
---@return cs.RecordRegion
function Record:add_region(array, cells)
  local is_shared = array.kind == "shared"
  self.has_shared = self.has_shared or is_shared
  local levels = is_shared and { self.by_barrier } or { self.by_run, self.by_barrier }
  self[#self + 1] = {
    array = array,
    words = cells * #levels * (is_shared and array.type.count or 1),
    start = argument(array.name .. "_record"),
    count = argument(array.name .. "_recorded"),
    levels = levels,
    found = variable(self.start, "raced_at", NOWHERE),
  }
  return self[#self]
end

---Items that find an old entry replace it by `max`. If several do so at once, one may drop another's flags, and it
---then puts them back. So whichever item comes last sees them all, and no loop is needed.
---@param turn cs.Turn
---@param on_race cs.Node
local function enter(self, at, turn, flag, on_race)
  local buffer, block, adding = ir.resource(self.buffer), { op = "block" }, { op = "block" }
  local old = variable(block, "entry", word(0))
  local function atomic(action, value)
    return { op = "atomic", action = action, is_volatile = not value or nil, result = old, buffer, at, value }
  end
  block[#block + 1] = atomic("load")
  local was_stale = trees.pin(block, "was_stale", apply("<", old, turn.floor))
  block[#block + 1] = ir.when(was_stale, atomic("max", apply("|", turn.ticket, flag)))
  local others = ir.select(apply(">=", apply("^", old, turn.ticket), TICKET), word(SEVERAL), word(0))
  local flags = trees.pin(block, "flags", apply("|", apply("|", apply("&", old, ALL), flag), others))
  adding[1] = atomic("or", flags)
  -- Of the flags with SEVERAL, those with one way of touching are 9, 10 and 12.
  local all = trees.pin(adding, "all_flags", apply("&", apply("|", old, flags), ALL))
  adding[#adding + 1] = ir.when(ir.both(apply(">", all, 10), apply("!=", all, 12)), on_race)
  -- Many items may read one cell, and most of them have nothing to add.
  local has_news = ir.either(was_stale, apply("!=", flags, apply("&", old, ALL)))
  block[#block + 1] = ir.when(ir.both(apply(">=", old, turn.floor), has_news), adding)
  return block
end

---@param region cs.RecordRegion
---@param cell cs.Node its number in the array
---@param index cs.Node of its element
---@param flag integer READ, WRITTEN or ADDED
---@return cs.Node statement
function Record:touch(region, cell, index, flag)
  local entries, unit = { op = "block" }, index
  local offset = #region.levels > 1 and apply("*", cell, #region.levels) or cell
  if region.array.kind == "shared" then
    offset, unit = apply("+", offset, apply("*", self.group, region.words)), self.group
  end
  local first = trees.pin(entries, "entry_at", apply("+", ir.resource(region.start), offset))
  for i, turn in ipairs(region.levels) do
    local at = i == 1 and first or trees.pin(entries, "entry_at", apply("+", first, i - 1))
    entries[#entries + 1] = enter(self, at, turn, flag, ir.assign(region.found, index))
  end
  return ir.when(ir.both(self.is_on, apply("<", unit, ir.resource(region.count))), entries)
end

---@return cs.Node statement after which the item is tracked no more
function Record:stop()
  return ir.assign(self.is_on, ir.literal(false))
end

---@return cs.Node statement that gives the items new tickets after a barrier
function Record:pass_barrier()
  local turn, step = self.by_barrier, self.items * TICKET
  return {
    op = "block",
    ir.assign(turn.floor, apply("+", turn.floor, step)),
    ir.assign(turn.ticket, apply("+", turn.ticket, step)),
    ir.when(apply(">", turn.floor, hidden.MOST_TICKETS * TICKET), self:stop()),
  }
end

---@param region cs.RecordRegion
---@param site cs.Site
---@return cs.Node statement that faults if the item has found a race in that array
function Record.verdict(region, site)
  return {
    op = "evaluate",
    { op = "check", type = bool, site = site, apply("==", region.found, NOWHERE), region.found },
  }
end

return Record
