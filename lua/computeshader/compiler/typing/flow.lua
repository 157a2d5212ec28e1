-- Branches, loops and early exits, and what the cells hold on each path through them.
-- An assignment only notes a cell's new value, so a local has the type, the range and perhaps the constant of
-- what it was last given. Only where paths meet does it need a variable; merge.lua makes those.
local ir = require "computeshader.compiler.ir.build"
local merge = require "computeshader.compiler.typing.merge"
local types = require "computeshader.compiler.ir.types"
local values = require "computeshader.compiler.typing.values"

local flow = {}

---A point where paths meet: the end of an `if` or of a scope, or the start of a loop's turn.
---@class cs.Join
---@field clock integer when its paths parted
---@field mark integer the length of the trail then
---@field edges cs.Edge[]
---@field cells cs.Cell[] the older ones that some path changes; it is also a set of them
---@field label table
---@field place cs.Place
---@field is_loop? boolean
---@field has_grown? boolean a shape has widened
---@field [string] any

---@param c cs.Context
---@param cell cs.Cell
---@param value cs.Node as `values.hold` gives it
function flow.set(c, cell, value)
  c.trail[#c.trail + 1], cell.value = { cell, cell.value }, value
end

local function open(c)
  local join = { clock = c:tick(), mark = #c.trail, edges = {}, cells = {}, label = {}, place = c:place() }
  c.joins[#c.joins + 1] = join
  return join
end

local function new_edge(c, results)
  local edge = { block = { op = "block", is_edge = true }, values = {}, seen = {}, results = results }
  c:add(edge.block)
  return edge
end

---Notes that the path so far reaches the join.
local function arrive(c, join, results)
  if c.is_unreachable then
    return
  end
  local edge = new_edge(c, results)
  for i = join.mark + 1, #c.trail do
    local cell = c.trail[i][1]
    edge.values[cell] = cell.value
    if cell.born < join.clock and not cell.is_fact and not join.cells[cell] then
      join.cells[cell], join.cells[#join.cells + 1] = true, cell
    end
  end
  join.edges[#join.edges + 1] = edge
end

local function store_on(c, edge, holders, value_of)
  local outer, stores = c.block, {}
  c.block = edge.block
  for i, holder in ipairs(holders) do
    merge.store(c, holder, value_of(i, edge), edge, stores)
  end
  merge.assign(c, stores)
  c.block = outer
end

---@return cs.Node? value if it is on every edge, and was there before they parted
local function unchanged(join, list, cell)
  for _, node in ipairs(list) do
    if node ~= list[1] then
      return nil
    end
  end
  return cell and list[1] == cell.value and list[1]
    or list[1].op == "static" and not list[1].born and list[1]
    or list[1].op == "table" and list[1].born < join.clock and list[1]
    or nil
end

---Gives each cell, and each result, one value for all the paths. The statement that holds them comes next.
---@return cs.Node[] results
local function close(c, join, name)
  local edges, cells, count = join.edges, join.cells, 0
  local fewest = math.huge
  c:rewind(join.mark)
  c.joins[#c.joins], c.is_unreachable = nil, #edges == 0
  for _, edge in ipairs(edges) do
    local given = edge.results or {}
    local last = given[1] and given[#given].optional
    count, fewest = math.max(count, #given), math.min(fewest, last and last.may_be_missing and 0 or #given)
  end
  -- Two names for the same new tables get the same holder, and so stay two names for one table.
  local merged, shapes, lists, shape_of = {}, {}, {}, {}
  for i = 1, edges[1] and #cells + count or 0 do
    local list, key = {}, {}
    for j, edge in ipairs(edges) do
      list[j] = cells[i] and (edge.values[cells[i]] or cells[i].value)
        or (edge.results or {})[i - #cells]
        or values.NIL
      key[j] = values.is_reference(list[j]) and types.serial(list[j].variable or list[j]) or -i
    end
    local text = table.concat(key, " ")
    merged[i] = unchanged(join, list, cells[i]) or shape_of[text]
    if not merged[i] then
      local shape = merge.shape(cells[i] and cells[i].name or name, join)
      for j, edge in ipairs(edges) do
        merge.absorb(c, shape, list[j], edge)
      end
      merged[i], shape_of[text], shapes[#shapes + 1], lists[#lists + 1] = shape, shape, shape, list
    end
  end
  local holders, results = {}, {}
  for i, shape in ipairs(shapes) do
    holders[i] = merge.holder(c, shape)
    shape_of[shape] = holders[i].value
  end
  for j, edge in ipairs(edges) do
    store_on(c, edge, holders, function(i)
      return lists[i][j]
    end)
  end
  for i, value in ipairs(merged) do
    value = shape_of[value] or value
    if cells[i] then
      flow.set(c, cells[i], value)
    else
      results[i - #cells] = values.read(c, { name = name, value = value, born = 0 }, name)
    end
  end
  local last = fewest < count and results[count].optional
  if last then
    last.may_be_missing = true
  end
  return results
end

---Notes what a condition shows about boolean variables, so that a value known to be there is not checked.
local function assume(c, condition, holds)
  local variable = condition.variable
  if condition.symbol == "!" then
    assume(c, condition[1], not holds)
  elseif condition.symbol == (holds and "&&" or "||") then
    assume(c, condition[1], holds)
    assume(c, condition[2], holds)
  elseif variable and ir.is_stable(condition) then
    variable.fact = variable.fact or { name = variable.name, value = values.NIL, born = 0, is_fact = true }
    flow.set(c, variable.fact, ir.literal(holds))
  end
end

---Types something that may or may not run.
---@return cs.Node block
---@return cs.Node[]? results
local function branch(c, condition, holds, fn)
  local function attempt()
    assume(c, condition, holds)
    return fn and fn(c)
  end
  local loop = c.unsettled_loop
  if not loop then
    return c:capture(attempt)
  end
  -- A local that is nil before a loop has a value in later turns, so a mistake here may be none once that is known.
  local state = c:save()
  local ok, block, results = pcall(c.capture, c, attempt)
  if not ok then
    c:restore(state)
    loop.failure, block, c.is_unreachable = loop.failure or block, { op = "block" }, true
  end
  return block, results
end

local function held(c, results, name)
  local list = {}
  for i, node in ipairs(not c.is_unreachable and results or {}) do
    list[i] = values.hold(c, node, name)
  end
  return list
end

local function arrive_from(c, join, block, results, name)
  local outer = c.block
  c.block = block
  arrive(c, join, held(c, results, name))
  c.block, c.is_unreachable = outer, false
  c:rewind(join.mark)
end

---@return cs.Node? value that needs no statements, where both branches are plain expressions
local function as_expression(c, condition, a, b)
  if not (a and b) or a.optional or b.optional or values.is_reference(a) or values.is_reference(b) then
    return nil
  elseif a.constant ~= nil and a.constant == b.constant and a.type == b.type and a.constant ~= 0 then
    return a
  elseif a.type == types.bool and b.type == types.bool then
    return b.constant == false and ir.both(condition, a)
      or a.constant == true and ir.binary("||", types.bool, condition, b)
      or ir.select(condition, a, b)
  end
  return merge.select(c, condition, a, b)
end

local function changes_nothing(c, join, block)
  for i = join.mark + 1, #c.trail do
    if not c.trail[i][1].is_fact then
      return false
    end
  end
  return #block == 0 and not c.is_unreachable
end

---Types `if condition then yes() else no() end`. Each may give a list of results.
---@param c cs.Context
---@param condition cs.Node
---@param yes? fun(c: cs.Context): cs.Node[]?
---@param no? fun(c: cs.Context): cs.Node[]?
---@param name? string for the results
---@return cs.Node[] results
function flow.branch(c, condition, yes, no, name)
  condition, name = values.known(condition), name or "chosen"
  if condition.constant ~= nil then
    local taken = condition.constant and yes or not condition.constant and no
    return taken and taken(c) or {}
  end
  local join = open(c)
  local yes_block, a = branch(c, condition, true, yes)
  if c.is_unreachable then
    -- Nothing comes out of that branch, so the other simply follows it.
    c:rewind(join.mark)
    c.joins[#c.joins], c.is_unreachable = nil, false
    c:add({ op = "if", place = join.place, condition, yes_block, { op = "block" } })
    assume(c, condition, false)
    return no and no(c) or {}
  end
  local is_plain = changes_nothing(c, join, yes_block)
  arrive_from(c, join, yes_block, a, name)
  local no_block, b = branch(c, condition, false, no)
  is_plain = is_plain and changes_nothing(c, join, no_block)
  local value = is_plain and a and b and #a == 1 and #b == 1 and as_expression(c, condition, a[1], b[1])
  if value then
    c:rewind(join.mark)
    c.joins[#c.joins] = nil
    return { value }
  end
  arrive_from(c, join, no_block, b, name)
  local results = close(c, join, name)
  c:add({ op = "if", place = join.place, condition, yes_block, no_block })
  return results
end

---Types one case for each value of a selector, which must have one of those values.
---@param c cs.Context
---@param selector cs.Node
---@param numbers cs.Node[]
---@param fn fun(c: cs.Context, i: integer): cs.Node[]?
---@param name? string
---@return cs.Node[] results
function flow.cases(c, selector, numbers, fn, name)
  -- By halves, so that many cases do not nest deep. The numbers are in rising order.
  local function among(first, last)
    if first == last then
      return fn(c, first)
    end
    local middle = math.floor((first + last) / 2)
    return flow.branch(c, ir.binary("<=", types.bool, selector, numbers[middle]), function()
      return among(first, middle)
    end, function()
      return among(middle + 1, last)
    end, name)
  end
  return among(1, #numbers) or {}
end

---Applies `fn` to whichever option a choice is at run time.
---@param c cs.Context
---@param node cs.Node
---@param fn fun(option: cs.Node): cs.Node[]?
---@param name? string
---@return cs.Node[] results
function flow.each_option(c, node, fn, name)
  local numbers, options = {}, {}
  for i, option in ipairs(node.options) do
    numbers[i] = values.number_of(c, option)
    options[numbers[i].constant] = option
  end
  table.sort(numbers, function(a, b)
    return a.constant < b.constant
  end)
  return flow.cases(c, c:pin(node.selector, "which"), numbers, function(_, i)
    return fn(options[numbers[i].constant])
  end, name)
end

---Leaves a scope or a loop.
---@param c cs.Context
---@param join cs.Join
---@param results? cs.Node[]
function flow.exit(c, join, results)
  if c.is_unreachable then
    return
  end
  results = held(c, results, join.name)
  if c.block == join.body and not join.edges[1] and not join.is_loop then
    join.results = results -- the only way out needs no jump
  else
    arrive(c, join, results)
    c:add({ op = "exit", label = join.label })
  end
  c.is_unreachable = true
end

---Types statements that `flow.exit` can leave: a helper, an unrolled loop, or what a `goto` skips.
---@param c cs.Context
---@param name string for the results
---@param fn fun(join: cs.Join)
---@return cs.Node[] results
function flow.scope(c, name, fn)
  local join = open(c)
  local body = c:capture(function()
    join.name, join.body = name, c.block
    fn(join)
    if join.edges[1] then
      arrive(c, join)
    end
  end)
  if join.edges[1] then
    local results = close(c, join, name)
    c:add({ op = "scope", label = join.label, place = join.place, body })
    return results
  end
  c.joins[#c.joins], c.is_unreachable = nil, c.is_unreachable and not join.results
  for _, statement in ipairs(body) do
    c:add(statement)
  end
  local results = {}
  for i, node in ipairs(join.results or {}) do
    results[i] = values.read(c, { name = name, value = node, born = 0 }, name)
  end
  return results
end

---Gives each carried cell its variables, which start with the value from before the loop.
local function enter_loop(c, join, carried, shapes)
  local entry, holders = { values = {}, seen = {} }, {}
  for _, cell in ipairs(carried) do
    shapes[cell] = shapes[cell] or merge.shape(cell.name, join)
    merge.absorb(c, shapes[cell], cell.value, entry)
  end
  for i, cell in ipairs(carried) do
    holders[i] = merge.holder(c, shapes[cell])
  end
  store_on(c, new_edge(c), holders, function(i)
    return carried[i].value
  end)
  for i, cell in ipairs(carried) do
    flow.set(c, cell, holders[i].value)
    c.unsettled_loop = ir.is_nil(cell.value) and join or c.unsettled_loop
  end
  return holders
end

---Types a loop's body until the shapes of the cells that it changes stop growing. A `break` stores into the
---same variables as the end of a turn does, so they serve after the loop too.
---@param c cs.Context
---@param carried table the cells that are known to change
---@param fn fun(join: cs.Join)
---@return cs.Node body
---@return cs.Join join
function flow.loop(c, carried, fn)
  local state, shapes, join = c:save(), {}, nil
  for _, cell in ipairs(carried) do
    carried[cell] = true
  end
  while true do
    join = join or open(c)
    c.joins[state.join_count + 1], c.loops[#c.loops + 1] = join, join
    join.is_loop, join.edges, join.cells, join.failure, join.is_left = true, {}, {}, nil, false
    local holders = enter_loop(c, join, carried, shapes)
    join.mark, join.has_grown = #c.trail, false
    local body = c:capture(function()
      fn(join)
      join.is_left = join.edges[1] ~= nil
      arrive(c, join)
    end)
    c:rewind(join.mark)
    for _, cell in ipairs(join.cells) do
      if not carried[cell] then
        carried[cell], carried[#carried + 1], join.has_grown = true, cell, true
        shapes[cell] = merge.shape(cell.name, join)
      end
    end
    for _, edge in ipairs(join.edges) do
      for _, cell in ipairs(carried) do
        merge.absorb(c, shapes[cell], edge.values[cell] or cell.value, edge)
      end
    end
    if not join.has_grown then
      for _, edge in ipairs(join.failure and error(join.failure, 0) or join.edges) do
        store_on(c, edge, holders, function(i)
          return edge.values[carried[i]] or carried[i].value
        end)
      end
      c.joins[#c.joins], c.loops[#c.loops], c.is_unreachable, c.unsettled_loop =
        nil, nil, false, state.unsettled_loop
      return body, join
    end
    c:restore(state)
  end
end

return flow
