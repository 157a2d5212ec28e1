-- How a table of arguments reaches a kernel's slots. It is worked out once a kernel, so that a run is cheap.
local errors = require "computeshader.base.errors"
local objects = require "computeshader.base.objects"
local reports = require "computeshader.commands.reports"

local plan = {}

---@class cs.Signature
---@field parameters cs.Parameter[]
---@field whole_groups boolean no item of a group can be left out
---@field group_size? integer[] where the driver does not reflect one
---@field codecs? userdata[] for slots that a parameter fills besides its own
---@field reporter? cs.Reporter
---@field counts_in_ints? boolean its items work out their own ids, as ints from 0
---@field fits? fun(size: integer[]): boolean whether this build can take a run, with the arguments as bound
---@field for_any_size? fun(): cs.Kernel builds one that can
---@field check? fun()

---@class cs.Plan
---@field fits? fun(size: integer[]): boolean
---@field for_any_size? fun(): cs.Kernel
---@field second? cs.Kernel what that gave
---@field check? fun() raises if the arguments as bound do not go together
---@field is_step? boolean of a longer command, which an earlier kernel's fault must not cut short
---@field name string
---@field device cs.Device
---@field main_queue cs.Queue
---@field parameters cs.Parameter[] those that users give
---@field by_key table<string|integer, cs.Parameter|false> false where two claim the key
---@field slots table<string|integer, integer> by name and by position
---@field accepted_by_name table<string, true|table> each parameter's `accepted`; true if it takes anything
---@field accepted_by_position table<integer, true|table>
---@field values any[] by slot; weak, so that it keeps no argument alive
---@field codecs userdata[] by slot
---@field counters? cs.Parameter[]
---@field whole_groups boolean
---@field counts_in_ints? boolean
---@field group_size? integer[]
---@field reporter cs.Reporter
---@field report_slot? integer of `cs_report`
---@field size? integer[] the value of `cs_size`: the items asked for, and the reporter's origin
---@field base? integer[] the value of `cs_base`: the first group of a run that is split
---@field grid cs.Grid that of the last run

---@param name string
---@return cs.Reporter
local function loop_reporter(name)
  return reports.reporter(function()
    local advice = 'do less in one run, or use cs.open("cl") or a GPU'
    return ("%s: this driver cut a loop short, since it allows 65,535 iterations in all; %s"):format(
      name,
      advice
    )
  end)
end

---@param self cs.Plan
---@param parameter cs.Parameter
---@return boolean is_hidden
local function add_hidden(self, parameter)
  if parameter.is_users then
    return false
  elseif parameter.name == "cs_size" or parameter.name == "cs_base" then
    local value = { 0, 0, 0, self.reporter.origin }
    self[parameter.name:sub(4)] = value
    self.values[parameter.slot or 0] = value
  elseif parameter.name == "cs_report" then
    self.report_slot = parameter.slot
  else
    return false
  end
  return true
end

---@param self cs.Plan
---@param parameter cs.Parameter
local function add_parameter(self, parameter)
  local function claim(key)
    local holder = self.by_key[key]
    self.by_key[key] = (holder == nil or holder == parameter) and parameter
  end
  parameter.label = ('argument "%s"'):format(parameter.name)
  table.insert(self.parameters, parameter)
  claim(parameter.name)
  if parameter.position then
    claim(parameter.position)
  end
  if parameter.counter_binding then
    self.counters = self.counters or {}
    table.insert(self.counters, parameter)
  end
end

---@param gpu cs.Device
---@param name string what messages call the kernel
---@param signature cs.Signature
---@param group_size? integer[]
---@return cs.Plan
function plan.new(gpu, name, signature, group_size)
  local self = {
    name = name,
    device = gpu,
    main_queue = gpu.main_queue,
    parameters = {},
    by_key = {},
    slots = {},
    accepted_by_name = {},
    accepted_by_position = {},
    values = setmetatable({}, { __mode = "v" }),
    codecs = signature.codecs or {},
    whole_groups = signature.whole_groups,
    counts_in_ints = signature.counts_in_ints,
    check = signature.check,
    fits = signature.fits,
    for_any_size = signature.for_any_size,
    group_size = group_size or signature.group_size,
    reporter = signature.reporter or loop_reporter(name),
    grid = { items = {} },
  }
  for _, parameter in ipairs(signature.parameters) do
    self.codecs[parameter.slot or 0] = parameter.codec
    if not add_hidden(self, parameter) then
      add_parameter(self, parameter)
    end
  end
  -- An alias gives way to a name, and to another alias that is the same.
  local aliased = {}
  for _, parameter in ipairs(self.parameters) do
    for _, alias in ipairs(parameter.aliases or {}) do
      if self.by_key[alias] == nil or aliased[alias] and self.by_key[alias] ~= parameter then
        self.by_key[alias], aliased[alias] = not aliased[alias] and parameter, true
      end
    end
  end
  for key, parameter in pairs(self.by_key) do
    if parameter and key ~= parameter.name then
      parameter.other_keys = parameter.other_keys or {}
      table.insert(parameter.other_keys, key)
    end
    if
      parameter
      and not parameter.counter_binding
      and (key == parameter.name or key == parameter.position)
    then
      local accepted = key == parameter.name and self.accepted_by_name or self.accepted_by_position
      self.slots[key], accepted[key] = parameter.slot, not parameter.bind or parameter.accepted
    end
  end
  return self
end

---@param self cs.Plan
---@return string
local function names_of(self)
  local names = {}
  for i, parameter in ipairs(self.parameters) do
    names[i] = parameter.name
  end
  return table.concat(names, ", ")
end

---Raises for a key that names no parameter, or one that another key names too.
---@param self cs.Plan
---@param arguments table
local function check_keys(self, arguments)
  local seen = {}
  for key in next, arguments do
    local parameter = self.by_key[key]
    if parameter == false then
      local shared = type(key) == "number" and ("binding or location %d"):format(key - 1)
        or ("the name %q"):format(key)
      errors.raise(
        "argument",
        "several parameters have %s; give the arguments by these names: %s",
        shared,
        names_of(self)
      )
    elseif not parameter and type(key) == "number" then
      errors.raise(
        "argument",
        "%s has no parameter for list entry %s; it takes (%s)",
        self.name,
        key,
        names_of(self)
      )
    elseif not parameter then
      errors.unknown("argument", key, self.by_key)
    elseif seen[parameter] then
      errors.raise("argument", "%s is given twice", parameter.label)
    end
    seen[parameter] = true
  end
end

---Counters at one binding lie in one buffer, each at its own offset.
---@param self cs.Plan
local function check_counters(self)
  for _, a in ipairs(self.counters) do
    for _, b in ipairs(self.counters) do
      if a.counter_binding == b.counter_binding and self.values[a.slot] ~= self.values[b.slot] then
        errors.raise("argument", '"%s" and "%s" share a binding; give both the same buffer', a.name, b.name)
      end
    end
  end
end

local NO_KEYS = {}

---@param self cs.Plan
---@param arguments any
local function bind_each(self, arguments)
  if arguments == nil then
    arguments = NO_KEYS
  elseif type(arguments) ~= "table" then
    local given = objects.type_name(arguments) and "; put braces around them" or ""
    errors.raise("argument", "the arguments must be one table, not %s%s", errors.describe(arguments), given)
  end
  local list, values, unused_keys = self.parameters, self.values, 0
  for _ in next, arguments do
    unused_keys = unused_keys + 1
  end
  for i = 1, #list do
    local parameter = list[i]
    local value = arguments[parameter.name]
    if value == nil then
      local keys = parameter.other_keys or NO_KEYS
      for j = 1, #keys do
        if value == nil then
          value = arguments[keys[j]]
        end
      end
    end
    if value ~= nil then
      unused_keys = unused_keys - 1
    elseif not parameter.optional then
      check_keys(self, arguments)
      errors.raise("argument", "%s is missing; %s takes (%s)", parameter.label, self.name, names_of(self))
    end
    local bind, accepted = parameter.bind, parameter.accepted
    if not bind or accepted and accepted[value] then
      values[parameter.slot] = value
      if parameter.spread then
        parameter.spread(values, value)
      end
    else
      bind(values, value, parameter.label)
    end
  end
  if unused_keys ~= 0 then
    check_keys(self, arguments)
  end
  if self.counters then
    check_counters(self)
  end
  if self.check then
    self.check()
  end
end

---Puts one run's arguments into `values`. The usual run names them all or lists them all, and has no object
---that is new to its parameter. It takes one short loop.
---@param self cs.Plan
---@param arguments any
function plan.bind(self, arguments)
  if type(arguments) == "table" then
    local slots, values, left = self.slots, self.values, #self.parameters
    -- Names or positions, never both: an argument given twice would make up the count for a missing one.
    local accepted = #arguments == 0 and self.accepted_by_name or self.accepted_by_position
    for key, value in next, arguments do
      local passed = accepted[key]
      if passed ~= true then
        local spread = passed and passed[value]
        if not spread then
          return bind_each(self, arguments)
        elseif spread ~= true then
          spread(values, value)
        end
      end
      values[slots[key]], left = value, left - 1
    end
    if left == 0 then
      return self.check and self.check()
    end
  end
  return bind_each(self, arguments)
end

---Raises the core's complaint about the value in a slot, under the name that the user knows.
---@param self cs.Plan
---@param kind cs.ErrorKind
---@param message string
---@param slot? integer
function plan.raise(self, kind, message, slot)
  for _, parameter in ipairs(self.parameters) do
    if slot and parameter.slot == slot then
      message = parameter.label .. (message:find("^[:,]") and "" or ": ") .. message
    end
  end
  errors.raise(kind, "%s", message)
end

return plan
