-- Built-ins about an item's place among the others: ids, barriers and sub-groups.
local compare = require "computeshader.compiler.typing.compare"
local expressions = require "computeshader.compiler.typing.expressions"
local ir = require "computeshader.compiler.ir.build"
local nodes = require "computeshader.compiler.ir.nodes"
local scalars = require "computeshader.compiler.typing.scalars"
local types = require "computeshader.compiler.ir.types"
local work_item = require "computeshader.compiler.ir.work_item"
local operators = require "computeshader.compiler.typing.operators"
local registry = require "computeshader.compiler.typing.builtins.registry"

local define, arithmetic, literal, intrinsic = registry.define, operators.arithmetic, ir.literal, ir.intrinsic
local int, uint, bool = types.int, types.uint, types.bool
local LANES = work_item.LANES

local groups = {}

---@param axis integer from 1
local function position(c, name, axis)
  local geometry = c.program.geometry
  if axis > c.program.axes then
    error({ wants_axes = axis })
  end
  geometry.axes = math.max(geometry.axes or 1, axis)
  return work_item[name](geometry, axis)
end

-- With no axis there is a result for each name that takes one. The default group has only the axes that the
-- kernel asks about, so results that nothing takes must not count.
define("global_id global_size local_id local_size group_id group_count", 0, 1, function(c, arguments, name)
  if not arguments[1] then
    local wanted = c.wanted or 1
    local z, y = wanted > 2 and position(c, name, 3) or nil, wanted > 1 and position(c, name, 2) or nil
    c.last_position = { call = c.call, name = name, first = position(c, name, 1) }
    return c.last_position.first, y, z
  end
  local axis = c:whole_constant(arguments[1], "the axis")
  if axis < 0 or axis > 2 then
    c:fail("the axis is 0, 1 or 2, not %d", axis)
  end
  return position(c, name, axis + 1)
end)

---@param c cs.Context
---@return integer axes the most that any of the kernel's grids and images has; 0 if it takes none
function groups.cell_axes(c)
  local most = 0
  for _, parameter in ipairs(c.program.parameters) do
    most = math.max(most, parameter.kind == "image" and parameter.axes or #(parameter.extents or {}))
  end
  return most
end

---Lets a last argument such as `global_id()` give all the coordinates that a call lacks.
---@param c cs.Context
---@param arguments cs.Node[]
---@param count integer how many the call takes
---@return cs.Node[] arguments
function groups.spread_ids(c, arguments, count)
  local last, given = c.last_position, #arguments
  if last and c.call.arguments[#c.call.arguments] == last.call then
    for i = given + 1, math.min(count, given + 2) do
      arguments[i] = position(c, last.name, i - given + 1)
    end
  end
  return arguments
end

local function synchronise(c, statement, name, level)
  statement.needs = { name = name, level = level, place = c:place() }
  c:effect(statement)
end

local function barrier(c, name)
  synchronise(c, { op = "barrier" }, name, nodes.GROUP)
end

define("barrier", 0, 0, function(c, _, name)
  barrier(c, name)
end)

---@return boolean is_native
local function use_subgroups(c, name)
  local geometry = c.program.geometry
  if geometry.items % LANES ~= 0 then
    c:fail(
      "%s needs groups of a multiple of %d items, not %d; change group_size",
      name,
      LANES,
      geometry.items
    )
  end
  c.program.uses_subgroups = true
  return c.program.target.subgroups ~= nil
end

local function lane(c)
  local native = c.program.target.subgroups and ir.bounded(intrinsic("lane", int), 0, LANES - 1)
  return native or arithmetic(c, "%", work_item.local_index(c.program.geometry), literal(LANES))
end

---Marks a value as the same in all the lanes of a sub-group.
local function uniform_in_subgroup(c, node)
  local level = c.program.geometry.items == LANES and nodes.GROUP or nodes.SUBGROUP
  return ir.bounded({ op = "convert", type = node.type, level = level, node }, ir.range(node))
end

define("subgroup_size", 0, 0, function()
  return literal(LANES)
end)

define("subgroup_lane", 0, 0, function(c, _, name)
  use_subgroups(c, name)
  return lane(c)
end)

define("subgroup_id", 0, 0, function(c, _, name)
  local geometry = c.program.geometry
  if use_subgroups(c, name) and c.program.language.words.subgroup_id then
    return uniform_in_subgroup(c, ir.bounded(intrinsic("subgroup_id", int), 0, geometry.items / LANES - 1))
  end
  return uniform_in_subgroup(c, arithmetic(c, "//", work_item.local_index(geometry), literal(LANES)))
end)

define("subgroup_barrier", 0, 0, function(c, _, name)
  if not use_subgroups(c, name) then
    return barrier(c, name)
  end
  synchronise(c, { op = "evaluate", intrinsic("subgroup_barrier") }, name, nodes.SUBGROUP)
end)

local function natively(c, name, operation, ...)
  local result =
    c:declare({ name = operation, type = uint, value = intrinsic(operation, uint, ...), fixed = true })
  synchronise(c, table.remove(c.block), name, nodes.SUBGROUP)
  return result
end

---Without sub-groups, lanes meet in shared memory.
---@param read fun(word_of: fun(lane: cs.Node): cs.Node): cs.Node
local function through_memory(c, name, word, read)
  local geometry = c.program.geometry
  geometry.lanes = geometry.lanes
    or {
      kind = "shared",
      name = "cs_lanes",
      is_ours = true,
      type = types.array(uint, geometry.items),
      place = c:place(),
    }
  local words, index = ir.resource(geometry.lanes), work_item.local_index(geometry)
  c:effect({ op = "assign", ir.element(words, index), word })
  barrier(c, name)
  local start = c:pin(arithmetic(c, "&", index, literal(-LANES)), "first_lane")
  local result = c:pin(read(function(other)
    return ir.element(words, arithmetic(c, "+", start, other))
  end))
  barrier(c, name)
  return result
end

local function ballot(c, condition, name)
  condition = expressions.truth(c, condition)
  if use_subgroups(c, name) then
    return uniform_in_subgroup(c, natively(c, name, "ballot", condition))
  end
  local mask = through_memory(c, name, arithmetic(c, "<<", ir.bits(condition), lane(c)), function(word_of)
    local all = word_of(literal(0))
    for other = 1, LANES - 1 do
      all = arithmetic(c, "|", all, word_of(literal(other)))
    end
    return all
  end)
  return uniform_in_subgroup(c, mask)
end

define("subgroup_ballot subgroup_any subgroup_all", 1, 1, function(c, arguments, name)
  local mask = ballot(c, arguments[1], name)
  return name == "subgroup_ballot" and mask
    or ir.binary(
      name == "subgroup_any" and "!=" or "==",
      bool,
      mask,
      literal(name == "subgroup_any" and 0 or -1, uint)
    )
end)

---The lanes whose `bit` is zero if this one's is, and otherwise those whose is not.
local function agreeing_lanes(c, name, bit)
  if c.program.target.ptx then
    return natively(c, name, "agree", bit)
  end
  local is_set = c:pin(ir.binary("!=", bool, bit, literal(0, uint)), "is_set")
  return arithmetic(c, "~", ballot(c, is_set, name), ir.select(is_set, literal(0, uint), literal(-1, uint)))
end

define("subgroup_match", 1, 2, function(c, arguments, name)
  local word, bits =
    c:pin(ir.bits(scalars.index(c, arguments[1], "the value to match"))),
    arguments[2] and c:whole_constant(arguments[2], "the count of bits")
  if bits and (bits < 1 or bits > 32) then
    c:fail("the count of bits is 1 to 32, not %d", bits)
  elseif not use_subgroups(c, name) then
    word = c:pin(arithmetic(c, "&", word, literal(2 ^ (bits or 32) - 1, uint)))
    return through_memory(c, name, word, function(word_of)
      local mask = literal(0, uint)
      for other = 0, LANES - 1 do
        local same = ir.binary("==", bool, word_of(literal(other)), word)
        mask = arithmetic(c, "|", ir.select(same, literal(2 ^ other, uint), literal(0, uint)), mask)
      end
      return mask
    end)
  end
  local mask
  for bit = 0, (bits or 32) - 1 do
    local agree = agreeing_lanes(c, name, arithmetic(c, "&", word, literal(2 ^ bit, uint)))
    mask = mask and arithmetic(c, "&", mask, agree) or agree
  end
  return mask
end)

local function source_lane(c, operation, distance)
  if operation == "shuffle" then
    return distance
  end
  local other =
    arithmetic(c, ({ shuffle_xor = "~", shuffle_up = "-", shuffle_down = "+" })[operation], lane(c), distance)
  return ir.select(ir.binary("<", bool, ir.bits(other), literal(LANES, uint)), other, lane(c))
end

local function shuffle(c, name, operation, value, distance)
  if not types.scalar(value.type) then
    c:fail("%s takes a number, a boolean or a vector, not %s", name, value)
  end
  distance = scalars.index(c, distance, "a lane")
  distance = ir.convert(distance, int)
  distance = c:pin(
    ir.within(distance, 0, LANES - 1) and distance or arithmetic(c, "&", distance, literal(LANES - 1)),
    "lane"
  )
  local is_native = use_subgroups(c, name)
  -- GLSL's relative shuffles give nothing certain past the ends.
  local is_direct = operation == "shuffle"
    or operation == "shuffle_xor"
    or c.program.language.has_relative_shuffles
  return c:lift(function(_, part)
    local word = ir.bits(scalars.fit(c, part))
    local result
    if not is_native then
      result = through_memory(c, name, word, function(word_of)
        return word_of(source_lane(c, operation, distance))
      end)
    elseif is_direct then
      result = natively(c, name, operation, word, ir.bits(distance))
    else
      result = natively(c, name, "shuffle", word, ir.bits(source_lane(c, operation, distance)))
    end
    return ir.from_bits(result, part.type)
  end, value)
end

define(
  "subgroup_shuffle subgroup_shuffle_up subgroup_shuffle_down subgroup_shuffle_xor",
  2,
  2,
  function(c, arguments, name)
    local result = shuffle(c, name, name:sub(#"subgroup_" + 1), arguments[1], arguments[2])
    return name == "subgroup_shuffle" and arguments[2].constant and uniform_in_subgroup(c, result) or result
  end
)

local function combine(c, fn, a, b, name)
  local result = (fn and c.program.apply(c, fn, { a, b }) or { arithmetic(c, "+", a, b) })[1]
  if not result or result.type ~= a.type then
    c:fail("the function given to %s must return %s, like its arguments", name, a)
  end
  return result
end

define("subgroup_reduce subgroup_scan", 1, 2, function(c, arguments, name)
  local value, fn = arguments[1], arguments[2] and not ir.is_nil(arguments[2]) and arguments[2] or nil
  for round = 0, 4 do
    local distance = literal(2 ^ round)
    value = c:pin(value, "partial")
    if name == "subgroup_scan" then
      local combined = combine(c, fn, shuffle(c, name, "shuffle_up", value, distance), value, name)
      value = ir.select(compare(c, ">=", lane(c), distance), combined, value)
    else
      value = combine(c, fn, value, shuffle(c, name, "shuffle_xor", value, distance), name)
    end
  end
  return name == "subgroup_scan" and value or uniform_in_subgroup(c, value)
end)

return groups
