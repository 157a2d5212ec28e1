-- Has the device look for lost updates where the data chooses the place. An item notes where it reads and what it
-- finds. It stores the new value by an exchange, and faults if another item has changed the place meanwhile.
-- That is quicker than tracking every access, and needs no memory.
local effects = require "computeshader.compiler.races.effects"
local ir = require "computeshader.compiler.ir.build"
local nodes = require "computeshader.compiler.ir.nodes"
local places = require "computeshader.compiler.races.places"
local trees = require "computeshader.compiler.ir.trees"
local types = require "computeshader.compiler.ir.types"

local watches = {}

---A store to watch. An update is one.
---@class cs.Watch
---@field load cs.Node the read of its place that it follows
---@field is_monotone? boolean

---What an item remembers of one read.
---@class cs.ReadNote
---@field numbers cs.PlacedNumber[]
---@field at cs.Node the variable that has its index
---@field seen table<string, cs.Node> the variables that have the bits of its numbers, by their keys

local uint, bool, bits_of = types.uint, types.bool, places.bits
local MESSAGE = "several items update index %%s of '%s' at once, so updates are lost; "
  .. "use atomic_add, or another atomic"
local NOWHERE = ir.literal(-1, uint)

---@param place cs.Node in a buffer or a shared array
---@return cs.Node? step the first from the element to the place that has a run-time index
local function open_step(place)
  if place[1].resource then
    return nil
  end
  return open_step(place[1]) or place.op == "index" and not place[2].constant and place or nil
end

---@return cs.Node whole the least part of its element that is sure to hold the place
local function enclosing(place)
  local step = open_step(place)
  return step and step[1] or place
end

---@return cs.Node place with a constant for the step's index
local function with_index(place, step, at)
  local copy = nodes.copy(place)
  if place == step then
    copy[2] = ir.literal(at)
  else
    copy[1] = with_index(place[1], step, at)
  end
  return copy
end

---@param place cs.Node in a buffer or a shared array, with no open step
---@param value cs.Node of its type
---@return cs.PlacedNumber[]? numbers nil if the place is too large, or cannot be followed
local function numbers_of(place, value)
  local element, path, key = effects.element(place), {}, ""
  local positions = place.positions and place.positions[2] and place.positions
  local inner = positions and place[1] or place
  while inner ~= element do
    local at = inner.positions and not inner.positions[2] and inner.positions[1] - 1
      or inner[2] and inner[2].constant
    if not (at or inner.name) then
      return nil
    end
    table.insert(path, 1, at and ir.element(inner[1], ir.literal(at)) or inner)
    key, inner = (at and (".%d"):format(at) or "." .. inner.name) .. key, inner[1]
  end
  local is_small = element.op == "index" and types.words(place.type) <= places.MOST_WORDS
  return is_small and places.numbers(value, path, key, positions) or nil
end

local function equal(a, b)
  return ir.binary("==", bool, a, b)
end

---@return cs.PlacedNumber[]? numbers of the least part of its element that is sure to hold the place
local function numbers_around(place)
  local whole = enclosing(place)
  return numbers_of(whole, whole)
end

---@param body cs.Node gains the declarations
---@return cs.ReadNote
local function new_note(body, load)
  local note = { numbers = numbers_around(load), at = trees.variable(body, "read_at", NOWHERE), seen = {} }
  for _, number in ipairs(note.numbers) do
    note.seen[number.key] = note.seen[number.key] or trees.variable(body, "seen", ir.word(0))
  end
  return note
end

---The place is read a second time, just before the statement, which drivers merge with the statement's own read.
---@param note cs.ReadNote
local function noting(note, load)
  local block = { op = "block", ir.assign(note.at, ir.bits(effects.element(load)[2])) }
  for _, number in ipairs(note.numbers) do
    block[#block + 1] = ir.assign(note.seen[number.key], bits_of(number.value))
  end
  return block
end

---@return boolean has whether the item might write the same buffer under another name, which its notes would miss
local function has_twin(unit, buffer)
  for _, other in ipairs(unit.races.written) do
    if other ~= buffer and other.type.element == buffer.type.element then
      return true
    end
  end
  return false
end

---@param update cs.Watch
---@return cs.Node block that exchanges each number of the place, and checks what they were
local function exchanges(state, update, element, numbers, index)
  local block, note, is_unchanged = { op = "block" }, state.notes[update.load], nil
  local site = {
    place = element.place or state.unit.place,
    format = MESSAGE:format(element[1].resource.name),
    types = { types.int },
  }
  -- Atomics are slow, so the numbers that are stored as they were read are left out.
  local may_skip = numbers[2] and not has_twin(state.unit, element[1].resource)
  for _, number in ipairs(numbers) do
    local seen, found = note.seen[number.key], ir.variable({ name = "found", type = number.value.type })
    block[#block + 1] = { op = "declare", variable = found.variable, number.value }
    block[#block + 1] = ir.when(may_skip and ir.negate(equal(seen, bits_of(number.value))) or nil, {
      op = "atomic",
      action = "exchange",
      result = found,
      path = number.path,
      place = site.place,
      element[1],
      element[2],
      number.value,
    })
    local is_same = equal(bits_of(found), seen)
    if update.is_monotone then
      -- Another item may have stored the same value first.
      is_same = ir.either(is_same, equal(bits_of(found), bits_of(number.value)))
    end
    is_unchanged = ir.both(is_unchanged, is_same)
  end
  block[#block + 1] = { op = "evaluate", { op = "check", type = bool, site = site, is_unchanged, index } }
  return block
end

---@param update cs.Watch
---@return cs.Node block
local function lower_store(state, store, update)
  local place, step, element = store[1], open_step(store[1]), effects.element(store[1])
  local value = ir.variable({ name = "stored", type = place.type })
  local block = { op = "block", { op = "declare", variable = value.variable, store[2] } }
  if step then
    -- An atomic's path into its element is fixed, so there is a store for each value of the index.
    local chosen = trees.pin(block, "part", ir.bits(step[2]))
    for at = 0, step[1].type.count - 1 do
      local fixed = lower_store(state, ir.assign(with_index(place, step, at), value), update)
      block[#block + 1] = ir.when(equal(chosen, ir.literal(at, uint)), fixed)
    end
    return block
  end
  local index, plain = trees.pin(block, "index", ir.bits(element[2])), nodes.copy(store)
  plain[2] = value
  local watched = exchanges(state, update, element, numbers_of(place, value), index)
  block[#block + 1] =
    { op = "if", equal(state.notes[update.load].at, index), watched, { op = "block", plain } }
  return block
end

local function lower(state, node)
  if node.op ~= "block" then
    return state.updates[node] and lower_store(state, node, state.updates[node])
      or nodes.map(node, function(operand)
        return operand.op == "block" and lower(state, operand) or operand
      end)
  end
  local block = { op = "block" }
  for _, statement in ipairs(node) do
    places.each_input(statement, function(load, guard)
      local note = state.notes[load]
      if note and guard then
        block[#block + 1] = ir.assign(note.at, NOWHERE) -- it may be left from a loop's last turn
      end
      block[#block + 1] = note and ir.when(guard, noting(note, load))
    end)
    block[#block + 1] = lower(state, statement)
  end
  return block
end

---@param store cs.Node
---@return boolean
function watches.can_watch(store)
  return numbers_around(store[1]) ~= nil
end

---@param unit cs.Translation
---@param updates table<cs.Node, cs.Watch> to watch, by their stores
---@return cs.Node body
function watches.add(unit, updates)
  local state, body = { unit = unit, updates = updates, notes = {} }, { op = "block" }
  nodes.each_statement(unit.body, function(store)
    local load = updates[store] and updates[store].load
    if load then
      state.notes[load] = state.notes[load] or new_note(body, load)
    end
  end)
  return body[1] and nodes.append(body, lower(state, unit.body)) or unit.body
end

return watches
