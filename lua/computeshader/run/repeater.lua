-- Tells the core which runs may skip the checks in Lua, since they repeat a run that has just passed them.
-- A repeat may have other numbers, another size, and objects like those that the parameters have accepted.
-- For a Lua kernel it must also lead to the same build, and give the search for races nothing new.
local core = require "computeshader.core"
local geometry = require "computeshader.run.geometry"

local repeater = {}

---What the checks of a Lua kernel went by, in its last full run.
---@class cs.Checks
---@field formulas cs.Formulas
---@field choice integer their result, for a run that this build should take
---@field keeps "overlap"|"shape"|"numbers" what a repeat must have in common with that run

-- "overlap" is which objects share memory. "shape" adds whether each axis has no item, one or several. With
-- "numbers", the size, the lengths and the integers must also be those of some recent full run.
local STRICTNESS = { overlap = 1, shape = 2, numbers = 3 }
---They are passed in one call, and a Lua function has room for 200 variables.
local MOST_VALUES = 100

local inspect, learn_run, SCALARS = core.inspect, core.learn_run, core.scalar_numbers()

---@param plan cs.Plan
---@return boolean
function repeater.can_repeat(plan)
  return not plan.before_launch and #plan.parameters + #plan.extras <= MOST_VALUES
end

local function append(list, ...)
  for i = 1, select("#", ...) do
    list[#list + 1] = select(i, ...)
  end
end

---@param layout? cs.Layout
---@return string? name nil unless it is a scalar's
local function scalar_of(layout)
  return layout and layout.type.kind == "scalar" and layout.type.name or nil
end

---@param parameter cs.Parameter|cs.Extra
---@param formulas? cs.Formulas
---@return table description in the form that src/binding/repeater.c reads, where slots count from 0
local function describe_parameter(parameter, formulas)
  local layout, pieces, slots, readings = parameter.layout, {}, parameter.slots and {}, {}
  local given = parameter.pieces or { parameter.slot or 0, 0 }
  for i = 1, layout and #given or 0, 2 do
    if given[i] > 0 then
      append(pieces, given[i] - 1, given[i + 1])
    end
  end
  for _, slot in ipairs(parameter.slots or {}) do
    slots[#slots + 1] = slot > 0 and slot - 1 or nil
  end
  for _, input in ipairs(formulas and formulas.inputs or {}) do
    local reading = input.reading
    if reading and reading.source == (parameter.holder or parameter) then
      local scalar = scalar_of(parameter.holder and layout or reading.layout)
      if slots or scalar then
        append(readings, input.index, reading.offset or 0, slots and 0 or SCALARS[scalar])
      end
    end
  end
  return {
    codec = layout and layout.codec,
    is_counted = parameter.is_counted or not parameter.holder and (scalar_of(layout) or "float") ~= "float",
    pieces = pieces,
    slots = slots,
    readings = readings,
  }
end

---@param plan cs.Plan
---@param object cs.Kernel
---@param formulas? cs.Formulas
---@return userdata?
local function new(plan, object, formulas)
  local description = {
    kernel = object,
    main_queue = plan.main_queue,
    launch = plan.geometry.launch,
    group_size = plan.group_size,
    tile = plan.tile and plan.tile.size,
    needs_whole_groups = plan.whole_groups or not plan.takes_size,
    most_items = geometry.most_items(plan),
    outputs = {},
  }
  for _, list in ipairs({ plan.parameters, plan.extras }) do
    for _, parameter in ipairs(list) do
      table.insert(description, describe_parameter(parameter, formulas))
    end
  end
  if formulas then
    description.formulas, description.choice_cell = formulas.program, formulas.result.index
    description.choice = plan.checks.choice
    for _, output in ipairs(formulas.outputs) do
      for i, cell in ipairs(output.cells) do
        append(
          description.outputs,
          cell.index,
          output.slot - 1,
          4 * (i - 1),
          output.scalar == "uint" and 1 or 0
        )
      end
    end
  end
  return core.repeater(description)
end

---`core.repeat_run` for a kernel that has been given an object of a host such as LÖVE, which has work to do first.
function repeater.offer_shared(own, kernel, size, options, ...)
  for i = 1, select("#", ...) do
    local fields, _, is_alive = inspect((select(i, ...)))
    if is_alive and fields.before_use then
      fields.before_use()
    end
  end
  return core.repeat_run(own, kernel, size, options, ...)
end

---Lets later runs repeat the one that has just been launched.
---@param plan cs.Plan
---@param object cs.Kernel
---@param queue cs.Queue
---@param size any
function repeater.learn(plan, object, queue, size)
  local given, extras, count = plan.given, plan.extras, #plan.parameters
  for i, extra in ipairs(extras) do
    given[count + i] = extra.holder.current
  end
  local checks, shape = plan.checks, plan.geometry
  local formulas = checks and checks.formulas
  if not plan.repeater or formulas ~= plan.repeats_with then
    plan.repeater, plan.repeats_with = new(plan, object, formulas), formulas
  end
  if plan.repeater then
    learn_run(
      plan.repeater,
      queue,
      size,
      shape.item_axes,
      shape.group_axes,
      checks and STRICTNESS[checks.keeps],
      given
    )
  end
end

return repeater
