-- Has the device look for the races that depend on data. An item notes where it reads and what it finds. When it
-- stores to such a place it does so by an exchange, and faults if another item has changed the place meanwhile.
local effects = require "computeshader.compiler.races.effects"
local ir = require "computeshader.compiler.ir.build"
local nodes = require "computeshader.compiler.ir.nodes"
local set_of = require "computeshader.base.word_set"
local trees = require "computeshader.compiler.ir.trees"
local types = require "computeshader.compiler.ir.types"
local variation = require "computeshader.compiler.races.variation"

---A store to watch.
---@class cs.Watch
---@field kind "update"|"claim"
---@field load? cs.Node the read that it follows; nil if that may be any at a place that the data chooses
---@field may_repeat? boolean another item may have stored the same value first

---A read of a watched array.
---@class cs.WatchedRead
---@field load cs.Node
---@field numbers table[] as `numbers_of` gives them
---@field turns integer of the short loops around it

---What an item remembers of one read.
---@class cs.ReadNote
---@field read cs.WatchedRead
---@field at cs.Node the variable that has its index
---@field seen table<string, cs.Node> the variables that have the bits of its numbers, by their keys
---@field is_kept_up? boolean it follows the item's own stores

local uint, bool = types.uint, types.bool
local MESSAGES = {
  update = "several items update index %%s of '%s' at once, so updates are lost; "
    .. "use atomic_add, or another atomic",
  claim = "several items read index %%s of '%s' and then write it, each unaware of the other; "
    .. "take it with atomic_compare_exchange, or write to a second buffer",
}
local NOWHERE = ir.literal(-1, uint)
---Each store is compared with each note, so these keep the code small. A loop's read has a note for each turn.
local MOST_WORDS, MOST_NOTED, MOST_STORES, MOST_TURNS = 32, 96, 32, 9
---After these, as after a barrier, an item may rightly find what others have written.
local ACQUIRES = set_of "compare_exchange exchange load"

---Lists each number of `value`, with the steps that lead to it from the element.
local function add_numbers(list, value, path, key, positions)
  local data_type = value.type
  if data_type.kind == "scalar" then
    list[#list + 1] = { value = value, path = path, key = key }
  end
  for _, field in ipairs(data_type.fields or {}) do
    local part = { op = "field", type = field.type, name = field.name, value }
    add_numbers(list, part, nodes.append(nodes.append({}, path), { part }), key .. "." .. field.name)
  end
  for i = 1, data_type.count or 0 do
    local at = (positions and positions[i] or i) - 1
    local part = data_type.kind == "vector" and ir.swizzle(value, { i }) or ir.element(value, ir.literal(at))
    local step = ir.element(value, ir.literal(at))
    add_numbers(list, part, nodes.append(nodes.append({}, path), { step }), ("%s.%d"):format(key, at))
  end
  return list
end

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
---@return { value: cs.Node, path: cs.Node[], key: string }[]? numbers nil if the place is too large, or cannot be followed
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
  local is_small = element.op == "index" and types.words(place.type) <= MOST_WORDS
  return is_small and add_numbers({}, value, path, key, positions) or nil
end

local function bits_of(number)
  return ir.bits(number.type.name == "half" and ir.intrinsic("from_half", types.float, number) or number)
end

local function equal(a, b)
  return ir.binary("==", bool, a, b)
end

---@return table[]? numbers of the least part of its element that is sure to hold the place
local function numbers_around(place)
  local whole = enclosing(place)
  return numbers_of(whole, whole)
end

---Visits the places in memory that an expression reads.
---@param guard? cs.Node under which it is evaluated
---@param visit fun(load: cs.Node, guard?: cs.Node)
---@param is_part? boolean of a place that has been dealt with
local function each_load(node, guard, visit, is_part)
  local is_place = nodes.PARTS[node.op] and ir.root(node).resource ~= nil
  for i = 1, #node do
    local inner = guard
    if i > 1 and trees.is_choice(node) then
      inner = ir.both(guard, (i == 3 or node.symbol == "||") and ir.negate(node[1]) or node[1])
    end
    each_load(node[i], inner, visit, is_place and i == 1)
  end
  if is_place and not is_part then
    visit(node, guard)
  end
end

---The same for a statement, leaving out the statements inside it.
local function each_own_load(statement, visit)
  for i, operand in ipairs(statement) do
    if not nodes.STATEMENTS[operand.op] then
      each_load(operand, nil, visit, i == 1 and statement.op == "assign")
    end
  end
end

---@param turns integer of the short loops around it
local function survey(state, statement, turns)
  each_own_load(statement, function(load)
    local array = state.arrays[ir.root(load).resource]
    local numbers = array and not array.reads[load] and numbers_around(load)
    if numbers then
      array.reads[load], array.reads[#array.reads + 1] =
        true, { load = load, numbers = numbers, turns = turns }
    end
  end)
  local array = statement.op == "assign" and state.arrays[ir.root(statement[1]).resource]
  if array then
    array.store_count = array.store_count + 1
  end
  local own = statement.op == "for" and trees.turns(statement) or 1
  for _, inner in ipairs(statement) do
    if nodes.STATEMENTS[inner.op] then
      survey(state, inner, own <= MOST_TURNS and math.min(turns * math.max(own, 1), MOST_TURNS) or turns)
    end
  end
end

---@param read cs.WatchedRead
local function add_note(state, read, is_kept_up)
  local function variable(name, value)
    local node = ir.variable({ name = name, type = uint })
    state.body[#state.body + 1] = { op = "declare", variable = node.variable, value }
    return node
  end
  local note = { read = read, at = variable("read_at", NOWHERE), seen = {}, is_kept_up = is_kept_up }
  for _, number in ipairs(read.numbers) do
    note.seen[number.key] = note.seen[number.key] or variable("seen", ir.literal(0, uint))
  end
  state.notes[read.load] = nodes.append(state.notes[read.load] or {}, { note })
  return note
end

---An update's own read needs no place in `array.notes`, since no store or barrier comes between the two.
local function add_notes(state, array)
  local scattered, noted, noted_in_turns = {}, 0, 0
  for _, read in ipairs(array.wants_all and array.store_count <= MOST_STORES and array.reads or {}) do
    if variation.of(state.variation, effects.element(read.load)[2]) == variation.SCATTERED then
      scattered[#scattered + 1] = read
      noted, noted_in_turns = noted + #read.numbers, noted_in_turns + #read.numbers * read.turns
    end
  end
  for _, read in ipairs(noted <= MOST_NOTED and scattered or {}) do
    for _ = 1, noted_in_turns <= MOST_NOTED and read.turns or 1 do
      array.notes[#array.notes + 1] = add_note(state, read, true)
    end
  end
  for _, read in ipairs(array.reads) do
    if array.wanted[read.load] and not state.notes[read.load] then
      add_note(state, read)
    end
  end
end

---The place is read a second time, just before the statement, which drivers merge with the statement's own read.
---@param notes cs.ReadNote[] the newest first
local function noting(notes)
  local load, numbers, block = notes[1].read.load, notes[1].read.numbers, { op = "block" }
  for i = #notes, 1, -1 do
    local newer = notes[i - 1]
    block[#block + 1] = ir.assign(notes[i].at, newer and newer.at or ir.bits(effects.element(load)[2]))
    for _, number in ipairs(numbers) do
      block[#block + 1] =
        ir.assign(notes[i].seen[number.key], newer and newer.seen[number.key] or bits_of(number.value))
    end
  end
  return block
end

local function forget(block, array)
  for _, note in ipairs(array.notes) do
    block[#block + 1] = ir.assign(note.at, NOWHERE)
  end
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

---@return cs.Node? condition under which the store is to a place that was read
---@return cs.Node block that exchanges each of its numbers, and checks what they were
local function exchanges(state, watch, element, numbers, index)
  local block, array, is_read, is_safe = { op = "block" }, state.arrays[element[1].resource], nil, nil
  local site = {
    place = element.place or state.unit.place,
    format = MESSAGES[watch.kind]:format(element[1].resource.name),
    types = { types.int },
  }
  local notes, found = watch.load and state.notes[watch.load] or array.notes, {}
  -- Atomics are slow, and most of a struct is usually stored as it was read, so those numbers are left out.
  local may_skip = numbers[2] and not has_twin(state.unit, element[1].resource)
  for i, number in ipairs(numbers) do
    local is_new
    for _, note in ipairs(may_skip and notes or {}) do
      local seen = note.seen[number.key]
      local is_as_read = seen and ir.both(equal(note.at, index), equal(seen, bits_of(number.value)))
      is_new = ir.both(is_new, is_as_read and ir.negate(is_as_read))
    end
    found[i] = ir.variable({ name = "found", type = number.value.type })
    block[#block + 1] = { op = "declare", variable = found[i].variable, number.value }
    block[#block + 1] = ir.when(is_new, {
      op = "atomic",
      action = "exchange",
      result = found[i],
      path = number.path,
      place = site.place,
      element[1],
      element[2],
      number.value,
    })
  end
  for _, note in ipairs(notes) do
    local is_unchanged
    for i, number in ipairs(numbers) do
      local is_same = note.seen[number.key] and equal(bits_of(found[i]), note.seen[number.key])
      if is_same and watch.may_repeat then
        is_same = ir.either(is_same, equal(bits_of(found[i]), bits_of(number.value)))
      end
      is_unchanged = ir.both(is_unchanged, is_same)
    end
    if is_unchanged then
      is_read = ir.either(is_read, equal(note.at, index))
      is_safe = ir.both(is_safe, ir.either(ir.negate(equal(note.at, index)), is_unchanged))
    end
  end
  block[#block + 1] = { op = "evaluate", { op = "check", type = bool, site = site, is_safe, index } }
  return is_read, block
end

---@return cs.Node block that stores, watched or not, and keeps the item's notes up with its own write
local function lower_store(state, store, array, watch)
  local block, place = { op = "block" }, store[1]
  local value = ir.variable({ name = "stored", type = place.type })
  local whole, step, element = enclosing(place), open_step(place), effects.element(place)
  local numbers = numbers_of(whole, step and whole or value)
  if not numbers then
    block[1] = store
    forget(block, array)
    return block
  end
  block[1] = { op = "declare", variable = value.variable, store[2] }
  if step then
    -- An atomic's path into its element is fixed, so there is a store for each value of the index.
    local chosen = trees.pin(block, "part", ir.bits(step[2]))
    for at = 0, whole.type.count - 1 do
      local fixed = lower_store(state, ir.assign(with_index(place, step, at), value), array, watch)
      block[#block + 1] = ir.when(equal(chosen, ir.literal(at, uint)), fixed)
    end
    return block
  end
  local index, plain = trees.pin(block, "index", ir.bits(element[2])), nodes.copy(store)
  local is_read, watched
  plain[2] = value
  if watch then
    is_read, watched = exchanges(state, watch, element, numbers, index)
  end
  block[#block + 1] = is_read and { op = "if", is_read, watched, { op = "block", plain } } or plain
  for _, note in ipairs(array.notes) do
    for _, number in ipairs(numbers) do
      local seen = note.seen[number.key]
      block[#block + 1] = seen
        and ir.assign(seen, ir.select(equal(note.at, index), bits_of(number.value), seen))
    end
  end
  return block
end

local function lower(state, node)
  if node.op ~= "block" then
    local array = node.op == "assign" and state.arrays[ir.root(node[1]).resource]
    return array
        and (array.notes[1] or state.watches[node])
        and lower_store(state, node, array, state.watches[node])
      or nodes.map(node, function(operand)
        return operand.op == "block" and lower(state, operand) or operand
      end)
  end
  local block = { op = "block" }
  for _, statement in ipairs(node) do
    each_own_load(statement, function(load, guard)
      local notes = state.notes[load]
      if notes and guard and not notes[1].is_kept_up then
        block[#block + 1] = ir.assign(notes[1].at, NOWHERE) -- it may be left from a loop's last turn
      end
      block[#block + 1] = notes and ir.when(guard, noting(notes))
    end)
    block[#block + 1] = lower(state, statement)
    local atomic = statement.op == "atomic" and statement[1].resource
    for _, array in ipairs(state.arrays) do
      if statement.needs or atomic and (state.arrays[atomic] == array or ACQUIRES[statement.action]) then
        forget(block, array)
      end
    end
  end
  return block
end

---@param unit cs.Translation
---@param watches table<cs.Node, cs.Watch> by their stores
---@param varies table from `variation.find`
---@return cs.Node body
return function(unit, watches, varies)
  local state =
    { unit = unit, watches = {}, variation = varies, arrays = {}, notes = {}, body = { op = "block" } }
  nodes.each_statement(unit.body, function(store)
    local watch = watches[store]
    if watch and numbers_around(store[1]) then
      local resource = ir.root(store[1]).resource
      local array = state.arrays[resource]
      if not array then
        array = { reads = {}, wanted = {}, notes = {}, store_count = 0 }
        state.arrays[resource], state.arrays[#state.arrays + 1] = array, array
      end
      state.watches[store] = watch
      if watch.load then
        array.wanted[watch.load] = true
      else
        array.wants_all = true
      end
    end
  end)
  survey(state, unit.body, 1)
  for _, array in ipairs(state.arrays) do
    add_notes(state, array)
  end
  return state.body[1] and nodes.append(state.body, lower(state, unit.body)) or unit.body
end
