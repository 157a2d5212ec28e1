-- Loops that walk along a buffer, on a GPU. Left alone, each turn waits for memory. Where every item walks its own
-- stretch, it loads four numbers at once. Where all walk the same one, they fetch its next part between them.
local ir = require "computeshader.compiler.ir.build"
local levels = require "computeshader.compiler.ir.levels"
local nodes = require "computeshader.compiler.ir.nodes"
local set_of = require "computeshader.base.word_set"
local trees = require "computeshader.compiler.ir.trees"
local types = require "computeshader.compiler.ir.types"
local work_item = require "computeshader.compiler.ir.work_item"

local streams = {}

local int, uint, literal = types.int, types.uint, ir.literal
---A cache fetches so many words at a time.
local SECTOR_WORDS = 8
---A loop's counter must be able to pass its limit by a whole stretch.
local LAST_LIMIT = ir.INT_MAX - 2 ^ 16
local LARGEST_INDEX = 32
---By operator, how many of its operands it adds.
local ADDENDS = { ["+"] = 2, ["-"] = 1 }
local HARMLESS = set_of "literal resource variable convert swizzle field + - * << >> &"

---An element that each turn loads, whose index is the loop's counter plus `base`.
---@class cs.Stream
---@field element cs.Node
---@field base cs.Node which can be worked out ahead of the loop

local function apply(symbol, a, b)
  b = type(b) == "number" and literal(b) or b
  return ADDENDS[symbol] and b.constant == 0 and a
    or symbol == "+" and a.constant == 0 and b
    or ir.binary(symbol, int, a, b)
end

local function up_to(node, last)
  return ir.bounded(ir.intrinsic("min", int, node, last), -ir.INT_MAX - 1, LAST_LIMIT)
end

---@param values table<cs.Variable, cs.Node|false> of each variable that the loop sets, if it has just one
---@return cs.Node? same in terms of the counter and of what the loop leaves alone; nil if that is not short
local function expanded(node, values)
  local size = 0
  local function expand(part)
    size = size + 1
    local value = values[part.variable]
    if size > LARGEST_INDEX or value == false or not HARMLESS[part.symbol or part.op] then
      size = math.huge
      return part
    end
    return value and expand(value) or nodes.map(part, expand)
  end
  node = expand(node)
  return size <= LARGEST_INDEX and node or nil
end

---@return cs.Node? base that is added to the counter
local function base_of(node, counter)
  if node.variable or node.op == "convert" and types.is_integer(node[1].type) then
    return node.variable == counter and literal(0) or node[1] and base_of(node[1], counter) or nil
  end
  for side = 1, node.op == "binary" and ADDENDS[node.symbol] or 0 do
    local base, rest = base_of(node[side], counter), node[3 - side]
    local is_counted = trees.find(rest, function(part)
      return part.variable == counter
    end)
    if base and not is_counted then
      return apply(node.symbol, base, ir.convert(rest, int))
    end
  end
end

---@return cs.Stream[]
local function streams_of(loop)
  local values, list = {}, {}
  nodes.each_statement(loop[4], function(node)
    local changed = node.op == "declare" and node or node.op == "assign" and ir.root(node[1])
    if changed then
      values[changed.variable] = changed == node and node.variable.fixed and node[1] or false
    end
  end)
  trees.each_sure_load(loop[4], function(element)
    local index = element.op == "index" and expanded(element[2], values)
    local base = index and base_of(index, loop.variable)
    list[#list + 1] = base and { element = element, base = base } or nil
  end)
  return list
end

---@param change fun(loop: cs.Node, list: cs.Stream[], varies: fun(node: cs.Node): boolean): cs.Node?
local function change_loops(unit, change)
  local found
  ---Whether it differs between neighbours along the first axis, which the device runs together.
  local function varies(node)
    local ids = unit.geometry.ids
    found = found or levels.find(unit.body, { [ids[2]] = nodes.GROUP, [ids[3]] = nodes.GROUP })
    return levels.of(found, node) ~= nodes.GROUP
  end
  unit.body = nodes.rewrite(unit.body, {
    ["for"] = function(loop)
      local list = loop.is_plain and ir.within(loop[2], -math.huge, LAST_LIMIT) and streams_of(loop)
      local block = list and list[1] and change(loop, list, varies)
      return block and ir.when(ir.binary("<=", types.bool, loop[1], loop[2]), block) or nil
    end,
  }, nodes.STATEMENTS)
end

---@return cs.Node loop a copy that takes other turns
local function between(loop, first, last, unroll)
  local copy = trees.clone(loop, {})
  copy[1], copy[2], copy.unroll, copy.is_plain = first, last, unroll, nil
  return copy
end

local function replaced(node, parts)
  return parts[node] or nodes.map(node, replaced, parts)
end

---The turns before an index that is a multiple of four, and those after the last whole four, go one by one.
local function in_fours(loop, list)
  local block, turn, quads = { op = "block" }, { op = "block" }, {}
  local base, last = trees.pin(block, "base", list[1].base), loop[2]
  local lead = apply("&", apply("-", literal(0), apply("+", base, loop[1])), 3)
  local start = trees.pin(block, "start", apply("+", loop[1], lead))
  local whole = ir.intrinsic("max", int, apply(">>", apply("+", apply("-", last, start), 1), 2), literal(0))
  local count, quad =
    trees.pin(block, "quads", whole), ir.variable({ name = "quad", type = int, fixed = true })
  local index = apply("+", apply(">>", apply("+", base, start), 2), quad)
  for i, stream in ipairs(list) do
    local element = stream.element
    quads[i] =
      trees.pin(turn, "four", { op = "wide", type = types.vector(element.type, 4), element[1], index })
  end
  for k = 1, 4 do
    local parts, counter = {}, apply("+", apply("+", start, apply("*", quad, 4)), k - 1)
    for i, stream in ipairs(list) do
      parts[stream.element] = ir.swizzle(quads[i], { k })
    end
    local map = { [loop.variable] = trees.pin(turn, loop.variable.name, counter) }
    turn[#turn + 1] = trees.clone(replaced(loop[4], parts), map)
  end
  local last_quad = ir.bounded(apply("-", count, 1), -1, LAST_LIMIT)
  return nodes.append(block, {
    between(loop, loop[1], up_to(apply("-", start, 1), last), 1),
    { op = "for", label = {}, variable = quad.variable, unroll = 2, literal(0), last_quad, literal(1), turn },
    between(loop, apply("+", start, apply("*", count, 4)), last, 1),
  })
end

local function is_same(a, b)
  local same = a.op == b.op
    and #a == #b
    and a.symbol == b.symbol
    and a.constant == b.constant
    and a.name == b.name
  for i = 1, same and #a or 0 do
    same = same and is_same(a[i], b[i])
  end
  return same and a.variable == b.variable and a.resource == b.resource and not a.positions
end

---@return boolean has_room whether each buffer can have a storage block for each width, beside the library's own
local function has_room(unit)
  local blocks = 2
  for _, parameter in ipairs(unit.parameters) do
    blocks = blocks + (parameter.kind == "buffer" and 3 or 0)
  end
  local most = unit.language.most_blocks
  return not most or blocks <= (unit.target.limits.storage_blocks or most)
end

---@param unit cs.Translation
function streams.widen(unit)
  if not has_room(unit) then
    return
  end
  change_loops(unit, function(loop, list, varies)
    local seen = {}
    ---Neighbours whose stretches overlap load well as they are. Theirs do not if a product is in the index.
    local function is_spaced(node)
      local value = node.variable and node.variable.value
      if value and seen[value] == nil then
        seen[value] = trees.find(value, is_spaced) or false
      end
      return seen[value] or node.symbol == "*" and varies(node)
    end
    local own = {}
    for _, stream in ipairs(list) do
      local data_type, is_apart = stream.element.type, trees.find(apply("+", stream.base, loop[1]), is_spaced)
      local is_word = data_type == types.float or types.is_integer(data_type)
      own[#own + 1] = is_word and is_apart and is_same(stream.base, (own[1] or stream).base) and stream or nil
    end
    return own[1] and in_fours(loop, own)
  end)
end

---@return cs.Node? number the first in an element, if that is a word
local function first_word(place)
  local field = place.type.fields and place.type.fields[1]
  if field or place.type.kind == "vector" then
    return first_word(field and ir.field(place, field) or ir.swizzle(place, { 1 }))
  end
  return (place.type == types.float or types.is_integer(place.type)) and place or nil
end

---Before each stretch of turns, each lane loads one sector of the next, which then waits in the cache. Drivers would
---drop a load that nothing needs, so the next stretch starts later by a zero that is made from it.
local function with_look_ahead(unit, loop, stream)
  local spacing = math.max(1, math.floor(SECTOR_WORDS / types.words(stream.element.type)))
  local turns, last, block, body = spacing * work_item.LANES, loop[2], { op = "block" }, { op = "block" }
  local from, delay =
    ir.variable({ name = "from", type = int, fixed = true }), ir.variable({ name = "delay", type = int })
  local lane = apply("&", work_item.local_id(unit.geometry, 1), work_item.LANES - 1)
  local ahead = up_to(apply("+", apply("+", from, turns), apply("*", lane, spacing)), last)
  local word = first_word(ir.element(stream.element[1], apply("+", stream.base, ahead)))
  if not word then
    return nil
  end
  local zero =
    ir.binary("&", uint, ir.bits(trees.pin(body, "ahead", word)), work_item.opaque_zero(unit.geometry))
  body[2] = between(loop, apply("+", from, delay), up_to(apply("+", from, turns - 1), last), loop.unroll)
  body[3] = ir.assign(delay, ir.convert(zero, int))
  block[1] = { op = "declare", variable = delay.variable }
  block[2] =
    { op = "for", label = {}, variable = from.variable, unroll = 1, loop[1], last, literal(turns), body }
  return block
end

---Along several axes, many groups walk the same stretch one after another, and it is in the cache already.
---@param unit cs.Translation
function streams.look_ahead(unit)
  if (unit.geometry.axes or 1) > 1 then
    return
  end
  change_loops(unit, function(loop, list, varies)
    local is_shared = not (varies(loop[1]) or varies(loop[2]) or varies(list[1].base))
    return is_shared and with_look_ahead(unit, loop, list[1]) or nil
  end)
end

return streams
