-- How a table of arguments reaches a kernel's slots. It is worked out once a kernel, so that a run is cheap.
local core = require "computeshader.core"
local errors = require "computeshader.base.errors"
local geometry = require "computeshader.run.geometry"
local hidden = require "computeshader.data.hidden"
local objects = require "computeshader.base.objects"
local reports = require "computeshader.commands.reports"

local plan = {}

---What a kernel takes. A kernel may have several variants, each a build with a signature of its own.
---@class cs.Signature
---@field parameters cs.Parameter[]
---@field whole_groups boolean no item of a group can be left out
---@field group_size? integer[] where the driver does not reflect one, or reflects another
---@field tile? { size: integer[], group_size: integer[] } the items that a group of work items takes, and that group
---@field codecs? userdata[] for slots that a parameter fills besides its own
---@field reporter? cs.Reporter
---@field counts_in_ints? boolean its items work out their own ids, as ints from 0
---@field variant? any the key of this build
---@field build_variant? fun(variant: any, is_async?: boolean): cs.Program
---@field replacement? cs.Program to be used instead, since the driver cannot run this build
---@field before_run? cs.BeforeRun
---@field live? { slot: integer, capture: cs.Capture, of?: function }[] the captured values that are arguments
---@field before_launch? fun(on: cs.Queue, values: any[]) enqueues what must precede the kernel, in the same command
---@field axes? integer the highest that it asks about, if that is known

---Called once the arguments are bound. It may raise, fill hidden slots, and name the variant that must take the run.
---After a trial, no run follows.
---@alias cs.BeforeRun fun(values: any[], items: integer[], is_trial?: boolean): any

---@class cs.Plan: cs.Signature
---@field name string
---@field device cs.Device
---@field main_queue cs.Queue
---@field object? cs.Kernel the driver's kernel, for a variant other than the first
---@field parameters cs.Parameter[] those that users give
---@field by_key table<string|integer, cs.Parameter|false> false where two claim the key
---@field names string[] by parameter
---@field positions (integer|false)[] by parameter; false where that has none to itself
---@field plain_slots (integer|false)[] by parameter; false where that has a `bind`
---@field values any[] by slot; weak, so that it keeps no argument alive
---@field bound any[] by parameter, the object that its slots hold already; weak
---@field counters? cs.Parameter[]
---@field report_slot? integer of `hidden.REPORT`
---@field takes_size? boolean it is given `hidden.SIZE`, and leaves out the items beyond it
---@field base_slot? integer of `hidden.BASE`, which holds bytes
---@field group_count integer[] the device's limit
---@field geometry cs.Geometry that of the last run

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
  elseif parameter.name == hidden.SIZE then
    self.takes_size, self.values[parameter.slot or 0] = true, self.geometry.launch
  elseif parameter.name == hidden.BASE then
    self.base_slot = parameter.slot or 0
    self.values[self.base_slot], self.codecs[self.base_slot] = geometry.NO_BASE, nil
  elseif parameter.name == hidden.REPORT then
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
  parameter.label, parameter.keys = ('argument "%s"'):format(parameter.name), {}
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
    values = setmetatable({}, { __mode = "v" }),
    bound = setmetatable({}, { __mode = "v" }),
    codecs = signature.codecs or {},
    whole_groups = signature.whole_groups,
    counts_in_ints = signature.counts_in_ints,
    variant = signature.variant,
    build_variant = signature.build_variant,
    before_run = signature.before_run,
    before_launch = signature.before_launch,
    axes = signature.axes,
    group_size = not signature.tile and group_size or signature.group_size,
    tile = signature.tile,
    reporter = signature.reporter or loop_reporter(name),
    group_count = gpu.limits.group_count,
    names = {},
    positions = {},
    plain_slots = {},
  }
  self.geometry = geometry.new(self.reporter.origin)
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
    if parameter then
      table.insert(parameter.keys, key)
    end
  end
  for i, parameter in ipairs(self.parameters) do
    self.names[i], self.plain_slots[i] = parameter.name, not parameter.bind and parameter.slot
    self.positions[i] = self.by_key[parameter.position] == parameter and parameter.position
  end
  return self
end

---@param self cs.Plan
---@return string
local function names_of(self)
  return table.concat(self.names, ", ")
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

---An argument that is given under another key than the usual one, or not at all.
---@param self cs.Plan
---@param parameter cs.Parameter
---@param arguments table
---@return any value
local function find_argument(self, parameter, arguments)
  for _, key in ipairs(parameter.keys) do
    if arguments[key] ~= nil then
      return arguments[key]
    end
  end
  if not parameter.optional then
    check_keys(self, arguments)
    errors.raise("argument", "%s is missing; %s takes (%s)", parameter.label, self.name, names_of(self))
  end
  return nil
end

local NO_ARGUMENTS, NOTHING, count_keys = {}, {}, core.count_keys

---Puts one run's arguments into `values`.
---@param self cs.Plan
---@param arguments any
function plan.bind(self, arguments)
  local given = count_keys(arguments)
  if arguments == nil then
    arguments, given = NO_ARGUMENTS, 0
  elseif not given then
    local hint = objects.type_name(arguments) and "; put braces around them" or ""
    errors.raise("argument", "the arguments must be one table, not %s%s", errors.describe(arguments), hint)
  end
  local values, bound, plain_slots = self.values, self.bound, self.plain_slots
  local keys = arguments[1] == nil and self.names or self.positions
  local count = #keys
  for i = 1, count do
    local value, slot = arguments[keys[i]], plain_slots[i]
    if value == nil then
      value, bound[i] = find_argument(self, self.parameters[i], arguments), NOTHING
      given = value == nil and given + 1 or given
    end
    if slot then
      values[slot] = value
    elseif value ~= bound[i] then
      local parameter = self.parameters[i]
      bound[i] = NOTHING -- in case it raises half way
      if parameter.bind(values, value, parameter.label) then
        bound[i] = value
      end
    end
  end
  if given ~= count then
    check_keys(self, arguments)
  end
  if self.counters then
    check_counters(self)
  end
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
