-- How a table of arguments reaches a kernel's slots. It is worked out once a kernel, so that a run is cheap.
local core = require "computeshader.core"
local errors = require "computeshader.base.errors"
local geometry = require "computeshader.run.geometry"
local hidden = require "computeshader.data.hidden"
local reports = require "computeshader.commands.reports"

local plan = {}

---What a kernel takes. A kernel may have several variants, each a build with a signature of its own.
---@class cs.Signature
---@field parameters cs.Parameter[]
---@field whole_groups boolean no item of a group can be left out
---@field group_size? integer[] where the driver does not reflect one, or reflects another
---@field tile? { size: integer[], group_size: integer[] } the items that a group of work items takes, and that group
---@field codecs? userdata[] for slots that a parameter fills besides its own
---@field table_slot? integer of the buffer that holds captured tables
---@field reporter? cs.Reporter
---@field counts_in_ints? boolean its items work out their own ids, as ints from 0
---@field variant? any the key of this build
---@field build_variant? fun(variant: any, is_async?: boolean): cs.Program
---@field replacement? cs.Program to be used instead, since the driver cannot run this build
---@field before_run? cs.BeforeRun
---@field checks? cs.Checks what `before_run` went by, for the runs that repeat this one
---@field extras? cs.Extra[]
---@field is_current? fun(): boolean reads the captured values again; false if they rule this build out
---@field draw? fun() draws the random numbers of a run
---@field take_draw? fun(values: any[]) puts them into their slots
---@field live? { slot: integer, capture: cs.Capture, of?: function }[] the captured values that are arguments
---@field before_launch? fun(on: cs.Queue, values: any[], items: integer[]) enqueues what must precede the kernel, in the same command
---@field needs_size? boolean the host must know the size of a run, even one that comes from a buffer
---@field axes? integer the highest that it asks about, if that is known

---Called once the arguments are bound. It may raise, fill hidden slots, and name the variant that must take the run.
---@alias cs.BeforeRun fun(values: any[], items: integer[]): any

---A value that a run takes from elsewhere than its arguments. With no layout, a change needs a full run.
---@alias cs.Extra { holder: { current: any }, slot?: integer, layout?: cs.Layout, is_counted?: boolean }

---@class cs.Plan: cs.Signature
---@field name string
---@field device cs.Device
---@field main_queue cs.Queue
---@field object? cs.Kernel the driver's kernel, for a variant other than the first
---@field parameters cs.Parameter[] those that users give
---@field by_key table<string|integer, cs.Parameter|false> false where two claim the key
---@field owner cs.Kernel|false while this is the variant that runs
---@field run function `Kernel:run`, for the owner. Given the plan instead, it only puts the arguments into `values`.
---@field can_repeat boolean
---@field make_run function what made `run`, which is kept for as long as some plan holds it
---@field extras cs.Extra[]
---@field offer function hands a run's values to the core, as a repeat
---@field repeater? userdata
---@field repeats_with? cs.Formulas those that the repeater was made for
---@field given any[] by parameter and then by extra, as the last full run had them; weak
---@field binds function[] by parameter, of those that have one
---@field values any[] by slot; weak, so that it keeps no argument alive
---@field bound table by parameter, the object that its slots hold already, and that run's `channel`; weak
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
  if parameter.extra then
    table.insert(self.extras, parameter.extra)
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
    given = setmetatable({}, { __mode = "v" }),
    owner = false,
    offer = core.repeat_run,
    codecs = signature.codecs or {},
    whole_groups = signature.whole_groups,
    counts_in_ints = signature.counts_in_ints,
    variant = signature.variant,
    build_variant = signature.build_variant,
    before_run = signature.before_run,
    checks = signature.checks,
    extras = signature.extras or {},
    is_current = signature.is_current,
    draw = signature.draw,
    take_draw = signature.take_draw,
    before_launch = signature.before_launch,
    needs_size = signature.needs_size,
    axes = signature.axes,
    group_size = not signature.tile and group_size or signature.group_size,
    tile = signature.tile,
    reporter = signature.reporter or loop_reporter(name),
    group_count = gpu.limits.group_count,
    binds = {},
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
    self.binds[i] = parameter.bind
  end
  return self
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
