-- The pass that types a kernel: from its syntax tree to one block of typed statements.
local Context = require "computeshader.compiler.typing.context"
local calls = require "computeshader.compiler.typing.calls"
local captures = require "computeshader.compiler.typing.captures"
local copies = require "computeshader.compiler.typing.copies"
local ir = require "computeshader.compiler.ir.build"
local nodes = require "computeshader.compiler.ir.nodes"
local result_type = require "computeshader.compiler.typing.results"
local signature = require "computeshader.compiler.typing.signature"
local values = require "computeshader.compiler.typing.values"
local work_item = require "computeshader.compiler.ir.work_item"

---By how many axes the kernel asks about.
local GROUP_SIZES = { { 256, 1, 1 }, { 32, 8, 1 }, { 8, 8, 4 } }

local function default_group_size(axes, limits)
  local size, room = {}, limits.group_size
  for axis, extent in ipairs(GROUP_SIZES[axes]) do
    size[axis] = math.max(1, math.min(extent, room, limits.group_extent[axis]))
    room = math.floor(room / size[axis])
  end
  return size
end

---Puts the stores of each edge in line with the statements around them.
local function splice_edges(node)
  local list = {}
  for i, child in ipairs(node) do
    if child.is_edge then
      nodes.append(list, child)
    else
      list[#list + 1] = nodes.STATEMENTS[child.op] and splice_edges(child) or child
    end
    node[i] = nil
  end
  return nodes.append(node, list)
end

---@param unit cs.Translation
---@param program table
local function type_kernel(unit, program)
  local definition, arguments = unit.definition, {}
  local c = Context.new(program, definition)
  for i, parameter in ipairs(unit.parameters) do
    arguments[i] = values.load(ir.resource(parameter))
  end
  local closure = { definition = definition, owner = ir.static(definition.closure), bindings = {} }
  if unit.options.is_helper then
    local place = { source = definition.source, line = definition.syntax.line }
    unit.result_type = result_type(c, calls.inline(c, closure, arguments, place)[1])
  else
    calls.inline(c, closure, arguments)
    copies.verify(c)
  end
  unit.body, unit.place = splice_edges(c.block), c:place()
  unit.whole_groups, unit.captures = program.uses_subgroups or false, program.captures
end

local function new_program(unit, axes)
  local options = unit.options
  unit.group_size = options.group_size or default_group_size(axes, unit.target.limits)
  unit.geometry = work_item.new(unit.group_size)
  return {
    target = unit.target,
    language = unit.language,
    checked = not options.unchecked,
    is_live = options.live,
    history = options.history or captures.new_history(),
    geometry = unit.geometry,
    parameters = unit.parameters,
    sources = unit.sources,
    call = calls.call,
    apply = calls.apply,
    definitions = {},
    captures = {},
    needed_captures = {},
    live_count = 0,
    families = {},
    characters = {},
    followed = {},
    shared_arrays = {},
    numbers = {},
    number_count = 0,
    steps = 0,
    axes = options.group_size and 3 or axes,
  }
end

---A live value may turn out to be needed while the kernel is compiled, as an array's length is.
---@return boolean is_worth_retrying
local function make_constant(program)
  local is_constant, has_changed = program.history.is_constant, false
  local function mark(list)
    for _, capture in ipairs(list) do
      if capture.node and not is_constant[capture.path] then
        is_constant[capture.path], has_changed = true, true
      end
    end
    return has_changed
  end
  return mark(program.needed_captures) or mark(program.captures)
end

---Typing starts again when the kernel asks about a higher axis, since the default group size depends on that.
---@param unit cs.Translation
return function(unit)
  unit.parameters = signature(unit.definition, unit.specs)
  local axes = 1
  while true do
    local program = new_program(unit, axes)
    local ok, failure = pcall(type_kernel, unit, program)
    if ok then
      return
    elseif type(failure) == "table" and failure.wants_axes then
      axes = failure.wants_axes
    elseif not make_constant(program) then
      error(failure, 0)
    end
  end
end
