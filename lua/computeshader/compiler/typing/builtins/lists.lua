-- `table.insert`, `remove` and `sort`, on lists that the kernel makes. Each moves entries by swapping two cells.
local access = require "computeshader.compiler.typing.access"
local assignments = require "computeshader.compiler.typing.assignments"
local compare = require "computeshader.compiler.typing.compare"
local expressions = require "computeshader.compiler.typing.expressions"
local flow = require "computeshader.compiler.typing.flow"
local ir = require "computeshader.compiler.ir.build"
local operators = require "computeshader.compiler.typing.operators"
local registry = require "computeshader.compiler.typing.builtins.registry"
local tables = require "computeshader.compiler.typing.tables"
local values = require "computeshader.compiler.typing.values"

local literal = ir.literal
---A sort is written out in full, and this many entries take 543 comparisons.
local MOST_SORTED = 64

---@param lower fun(c: cs.Context, list: cs.Node, length: cs.Node, a?: cs.Node, b?: cs.Node): cs.Node?
local function define(name, least, most, lower)
  registry.define(name, least, most, function(c, arguments)
    local list = values.present(c, arguments[1])
    local a, b = arguments[2], arguments[3]
    if list.options then
      a, b = a and expressions.keep(c, a), b and expressions.keep(c, b)
    end
    local function apply(option)
      if option.op ~= "table" then
        local advice = ir.is_list(option) and "; change a copy(...) of it"
          or option.type.kind == "array" and "; its length is fixed, so write a loop over its elements"
          or ""
        c:fail("table.%s takes a list that the kernel makes, not %s%s", name, option, advice)
      end
      return { lower(c, option, access.length(c, option), a, b) }
    end
    return (list.options and flow.each_option(c, list, apply) or apply(list))[1]
  end, true)
end

local function most_of(node)
  return math.floor(select(2, ir.range(node)))
end

local function swap_if(c, condition, list, i, j)
  flow.branch(c, condition, function()
    local first, second = tables.peek(list, i), tables.peek(list, j)
    tables.set(c, list, i, second)
    tables.set(c, list, j, first)
  end)
end

---@return cs.Node holds whether `low <= key` and `key <= high`
local function is_between(c, low, key, high)
  local is_above, is_below = compare(c, "<=", low, key), compare(c, "<=", key, high)
  return is_below.constant == false and is_below or ir.both(is_above, is_below) --[[@as cs.Node]]
end

local function position_in(c, node, first, last, name)
  c:prefer_constant(node)
  local position = c:pin(access.list_index(c, node), "position")
  local format = ("position %%s is out of bounds for table.%s, in a list of %%s"):format(name)
  local length = operators.arithmetic(c, "-", last, literal(1))
  local check = c:check(is_between(c, first, position, last), format, { position, length })
  c:add(check and { op = "evaluate", check })
  return position
end

define("insert", 2, 3, function(c, list, length, a, b)
  local last = operators.arithmetic(c, "+", length, literal(1))
  local position = b and position_in(c, a, literal(1), last, "insert")
  assignments.store_entry(c, list, last, b or a)
  for key = position and most_of(length) or 0, 1, -1 do
    swap_if(c, is_between(c, position, literal(key), length), list, key, key + 1)
  end
end)

define("remove", 1, 2, function(c, list, length, at)
  local position, after = length, operators.arithmetic(c, "+", length, literal(1))
  if at and not ir.is_nil(at) then
    position = position_in(c, at, operators.arithmetic(c, "min", length, literal(1)), after, "remove")
  end
  local removed = values.hold(c, access.index(c, list, position), "removed")
  for key = 2, position ~= length and most_of(length) or 0 do
    local next_to = operators.arithmetic(c, "+", position, literal(1))
    swap_if(c, is_between(c, next_to, literal(key), length), list, key - 1, key)
  end
  for key = math.max(list.cells[0] and 0 or 1, math.floor((ir.range(length)))), most_of(length) do
    flow.branch(c, is_between(c, position, length, literal(key)), function()
      tables.set(c, list, key, values.NIL)
    end)
  end
  return values.read(c, { name = "removed", value = removed, born = 0 }, "the removed entry")
end)

---Batcher's network, in which the lower position always gets the lesser entry. Missing entries so stay at the end.
---@param visit fun(i: integer, j: integer) with positions from 1
local function each_comparison(count, visit)
  local run = 1
  while run < count do
    local gap = run
    while gap >= 1 do
      for start = gap % run, count - gap - 1, 2 * gap do
        for i = start, math.min(start + gap, count - gap) - 1 do
          if math.floor(i / (2 * run)) == math.floor((i + gap) / (2 * run)) then
            visit(i + 1, i + gap + 1)
          end
        end
      end
      gap = math.floor(gap / 2)
    end
    run = 2 * run
  end
end

define("sort", 1, 2, function(c, list, length, order)
  if most_of(length) > MOST_SORTED then
    c:fail("table.sort in a kernel takes up to %d entries; sort a buffer with algorithms.sort", MOST_SORTED)
  end
  local function entry(key)
    local node = tables.get(c, list, key)
    return node.optional and node.optional.absent == nil and node.optional.value or node
  end
  each_comparison(most_of(length), function(i, j)
    flow.branch(c, compare(c, "<=", literal(j), length), function()
      local a, b = entry(j), entry(i)
      local is_less = order
          and not ir.is_nil(order)
          and (c.program.apply(c, order, { a, b })[1] or values.NIL)
        or expressions.operate(c, "<", a, b)
      swap_if(c, values.truth(is_less), list, i, j)
    end)
  end)
end)
