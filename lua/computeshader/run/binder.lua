-- Writes a plan's `run`. It takes the arguments out of their table, and offers them to the core as a repeat of an
-- earlier run. If that is declined, it binds them and goes on to the full run. Lua 5.4 takes twice as long over a
-- loop that does the same. The text holds nothing of any one kernel, so kernels with like parameters share it.
local core = require "computeshader.core"
local errors = require "computeshader.base.errors"
local objects = require "computeshader.base.objects"
local repeater = require "computeshader.run.repeater"
local reports = require "computeshader.commands.reports"

local OPENING = [[
local count_keys, offer_shared, no_table, find_argument, check_keys, check_counters, reports = ...
return function(plan, steps, inbox)
local values, given, bound, binds, extras = plan.values, plan.given, plan.bound, plan.binds, plan.extras
local parameters, reporter, is_current, draw = plan.parameters, plan.reporter, plan.is_current, plan.draw
return function(self, size, arguments, options)
  if self ~= plan.owner and self ~= plan then return steps.run_another(self, size, arguments, options) end
  local count = count_keys(arguments)
  if not count then arguments, count = no_table(plan, arguments, size), 0 end
]]
local FIND = [[
  $local $value = arguments[$name] or arguments[$position]
  if not $value then $value, count = find_argument(plan, $index, arguments, count) end
]]
local CHECK_COUNT = [[
  if count ~= $count then check_keys(plan, arguments) end
]]
local DRAW = [[
  if self ~= plan then draw() end
]]
local EXPECT_REPORTS = [[
  if not reporter.channel and bound.channel then reports.channel_for(bound.channel.queue, reporter) end
]]
local REPEAT = [[
  local is_done, kind, message = plan.offer(plan.repeater, $self, size, options$values)
  if is_done then $poll return end
  if kind then steps.fail(plan, self, kind, message) end
]]
local POLL = [[
    local left = inbox.runs_to_skip - 1
    inbox.runs_to_skip = left
    if left < 0 then reports.poll(inbox) end
]]
local SET = [[
  given[$index], values[$slot] = $value, $value
]]
-- No argument equals `bound` itself, which is what stays there if the parameter raises half way.
local BIND = [[
  given[$index] = $offered
  if $value ~= bound[$index] then
    bound[$index] = bound
    local is_own = binds[$index](values, $value, $label)
    if is_own then bound[$index] = $value elseif is_own == false then plan.offer = offer_shared end
  end
]]
local CLOSING = [[
  if self ~= plan then return steps.run_in_full(self, plan, size, arguments, options) end
end end
]]

---@param plan cs.Plan
---@return string
local function names_of(plan)
  local names = {}
  for i, parameter in ipairs(plan.parameters) do
    names[i] = parameter.name
  end
  return table.concat(names, ", ")
end

local NO_ARGUMENTS = {}

---Raises unless the arguments were left out.
---@param plan cs.Plan
---@param arguments any
---@param size any
---@return table
local function no_table(plan, arguments, size)
  if arguments ~= nil then
    local hint = objects.type_name(arguments) and "; put braces around them" or ""
    errors.raise("argument", "the arguments must be one table, not %s%s", errors.describe(arguments), hint)
  elseif type(size) == "table" and plan.by_key[next(size) or 0] and type(size[1]) ~= "number" then
    errors.raise("argument", "the size comes before the arguments: run(size, { ... })")
  end
  return NO_ARGUMENTS
end

---Raises for a key that names no parameter, or one that another key names too.
---@param plan cs.Plan
---@param arguments table
local function check_keys(plan, arguments)
  local seen = {}
  for key in next, arguments do
    local parameter = plan.by_key[key]
    if parameter == false then
      local shared = type(key) == "number" and ("binding or location %d"):format(key - 1)
        or ("the name %q"):format(key)
      errors.raise(
        "argument",
        "several parameters have %s; give the arguments by these names: %s",
        shared,
        names_of(plan)
      )
    elseif not parameter and type(key) == "number" then
      errors.raise(
        "argument",
        "%s has no parameter for list entry %s; it takes (%s)",
        plan.name,
        key,
        names_of(plan)
      )
    elseif not parameter then
      errors.unknown("argument", key, plan.by_key)
    elseif seen[parameter] then
      errors.raise("argument", "%s is given twice", parameter.label)
    end
    seen[parameter] = true
  end
end

---Counters at one binding lie in one buffer, each at its own offset.
---@param plan cs.Plan
local function check_counters(plan)
  for _, a in ipairs(plan.counters) do
    for _, b in ipairs(plan.counters) do
      if a.counter_binding == b.counter_binding and plan.values[a.slot] ~= plan.values[b.slot] then
        errors.raise("argument", '"%s" and "%s" share a binding; give both the same buffer', a.name, b.name)
      end
    end
  end
end

---An argument that is false, or given under an alias, or not at all.
---@param plan cs.Plan
---@param index integer
---@param arguments table
---@param given integer how many keys there are, and optional arguments that were left out
---@return any value
---@return integer given
local function find_argument(plan, index, arguments, given)
  local parameter = plan.parameters[index]
  for _, key in ipairs(parameter.keys) do
    if arguments[key] ~= nil then
      return arguments[key], given
    end
  end
  if not parameter.optional then
    check_keys(plan, arguments)
    errors.raise("argument", "%s is missing; %s takes (%s)", parameter.label, plan.name, names_of(plan))
  end
  plan.bound[index] = plan.bound -- so that nil is bound too
  return nil, given + 1
end

---@param plan cs.Plan
---@param values string[] the expression for each argument
---@return string
local function write_repeat(plan, values)
  for i = 1, #plan.extras do
    values[#values + 1] = ("extras[%d].holder.current"):format(i)
  end
  return (plan.report_slot and EXPECT_REPORTS or "")
    .. REPEAT:gsub("%$(%a+)", {
      self = plan.is_current and "is_current() and self" or "self",
      values = (values[1] and ", " or "") .. table.concat(values, ", "),
      poll = plan.report_slot and POLL or "",
    })
end

---@param plan cs.Plan
---@return string
local function write(plan)
  local can_repeat, finds, binds, values = plan.can_repeat, {}, {}, {}
  for index, parameter in ipairs(plan.parameters) do
    local value = (can_repeat and "v%d" or "given[%d]"):format(index)
    values[index] = can_repeat and parameter.unwrap and ("(parameters[%d].unwrap(%s))"):format(index, value)
      or value
    local words = {
      ["local"] = can_repeat and "local" or "",
      value = value,
      offered = values[index],
      index = index,
      slot = parameter.slot,
      name = ("%q"):format(parameter.name),
      label = ("%q"):format(parameter.label),
      position = plan.by_key[parameter.position] == parameter and parameter.position or "nil",
    }
    finds[index] = FIND:gsub("%$(%a+)", words)
    binds[index] = (parameter.bind and BIND or SET):gsub("%$(%a+)", words)
  end
  return table.concat({
    OPENING,
    table.concat(finds),
    (CHECK_COUNT:gsub("%$count", #plan.parameters)),
    plan.draw and DRAW or "",
    can_repeat and write_repeat(plan, values) or "",
    table.concat(binds),
    plan.counters and "  check_counters(plan)\n" or "",
    CLOSING,
  })
end

local by_text = setmetatable({}, { __mode = "v" })
-- With this file's name, errors skip the function's frame as they do the rest of the library's.
local CHUNK_NAME = debug.getinfo(1, "S").source .. " (generated)"

---@param text string
---@return function make that gives a plan its `run`
local function compile(text)
  local chunk = assert(load(text, CHUNK_NAME, "t"))
  local make = chunk(
    core.count_keys,
    repeater.offer_shared,
    no_table,
    find_argument,
    check_keys,
    check_counters,
    reports
  )
  -- A trace of LuaJIT's holds on to a closure, and so to its device, unless three have been made of that function.
  for _ = 1, 2 do
    make({})
  end
  return make
end

---The rest of a run, which the generated function calls.
---@class cs.RunSteps
---@field run_another function `Kernel:run`, for any kernel
---@field run_in_full fun(self: cs.Kernel, plan: cs.Plan, size: any, arguments: any, options: any): cs.ProfileEvent?
---@field fail fun(plan: cs.Plan, object: cs.Kernel, kind: cs.ErrorKind, message: string)

---@param plan cs.Plan
---@param steps cs.RunSteps
---@return function run
return function(plan, steps)
  plan.can_repeat = repeater.can_repeat(plan)
  local text = write(plan)
  local make = by_text[text] or compile(text)
  by_text[text], plan.make_run = make, make
  return make(plan, steps, plan.report_slot and reports.inbox(plan.device))
end
