-- Kernels. A full run binds its arguments, works out its groups, and makes one call into the core.
local binder = require "computeshader.run.binder"
local core = require "computeshader.core"
local errors = require "computeshader.base.errors"
local expect = require "computeshader.base.expect"
local geometry = require "computeshader.run.geometry"
local objects = require "computeshader.base.objects"
local plans = require "computeshader.run.plan"
local queue = require "computeshader.commands.queue"
local repeater = require "computeshader.run.repeater"
local reports = require "computeshader.commands.reports"

local kernel = {}

---Gives a kernel a table of methods of its own, which is quicker to reach than those that all kernels share.
---@param object cs.Kernel
local function give_own_methods(object)
  local metatable, shared = {}, core.metatables.Kernel.__index
  for key, value in pairs(core.metatables.Kernel) do
    metatable[key] = value
  end
  metatable.__index = setmetatable({}, {
    __index = function(_, key)
      return shared(object, key)
    end,
  })
  debug.setmetatable(object, metatable)
end
objects.keep_untraced(give_own_methods)

---Leaves the kernel's next run to `Kernel.run`.
---@param object cs.Kernel
local function suspend(object)
  local plan = core.inspect(object).plan
  if plan and plan.owner then
    plan.owner, getmetatable(object).__index.run = false, nil
  end
end

---@class cs.RunOptions: cs.CommandOptions
---@field group_size? integer|integer[]
---@field offset? integer|integer[] OpenCL's global offset

---@class cs.Kernel: cs.Object
---@field name string
---@field parameters { name: string, kind: string, type: cs.TypeSpec }[]
---@field group_size? integer[] nil if a run may choose
---@field source string
---@field device cs.Device
---@field program cs.Program
---@field package plan? cs.Plan of the variant that ran last; nil until the first is built
---@field package variants table<any, cs.Plan>
---@field package programs table<any, cs.Program> by variant
local Kernel = objects.class("Kernel", function(_, fields)
  local parts = {}
  for i, parameter in ipairs(fields.parameters) do
    parts[i] = parameter.name .. ": " .. tostring(parameter.type)
  end
  return ("%s(%s)"):format(fields.name, table.concat(parts, ", "))
end, suspend)

-- The variant that a kernel starts with.
local FIRST = {}

---@param program cs.Program
---@param name string
---@return cs.Kernel object with no fields yet
---@return cs.Plan
---@return cs.Program that it came from
local function create(program, name)
  if program.finish then
    program.finish()
  end
  local known = program.interfaces[name]
  local object, reflection = errors.check(core.kernel(program, program.entry or name, known and known.slots))
  local signature = program.describe(name, reflection)
  if signature.replacement then
    core.release(object)
    return create(signature.replacement, name)
  end
  core.note_read_only(object, signature.table_slot or 0)
  for _, parameter in ipairs(signature.parameters) do
    for _, slot in ipairs(parameter.is_read_only and parameter.slots or {}) do
      core.note_read_only(object, slot)
    end
  end
  return object,
    plans.new(program.device, name == "main" and program.name or name, signature, reflection.group_size),
    program
end

---@param object cs.Kernel
---@param plan cs.Plan
local function publish_signature(object, plan)
  local parameters, size = {}, plan.group_size
  for i, parameter in ipairs(plan.parameters) do
    parameters[i] = { name = parameter.name, kind = parameter.kind, type = parameter.type }
  end
  objects.adopt(object, { parameters = parameters, group_size = size and { size[1], size[2], size[3] } })
end

---@param program cs.Program one that is still being built must be able to describe a kernel with no slots
---@param name string
---@return cs.Kernel
function kernel.new(program, name)
  local object, plan, built
  if program.finish then
    object = errors.check(core.kernel_placeholder(program))
    publish_signature(object, plans.new(program.device, name, program.describe(name, { slots = {} })))
  else
    object, plan, built = create(program, name)
    publish_signature(object, plan)
  end
  give_own_methods(object)
  return objects.adopt(object, {
    name = name,
    source = (built or program).source,
    device = program.device,
    program = program,
    plan = plan,
    variants = { [plan and plan.variant or FIRST] = plan },
    programs = { [FIRST] = program },
  })
end

local steps = {}

---Makes the plan's own function the kernel's `run`.
---@param self cs.Kernel
---@param plan cs.Plan
---@return cs.Plan
local function resume(self, plan)
  plan.owner, plan.run = self, plan.run or binder(plan, steps)
  getmetatable(self).__index.run = plan.run
  return plan
end

---Makes that variant the one that runs. It is built when it is first needed.
---@param self cs.Kernel
---@param variant any
---@param is_async? boolean
---@return cs.Plan? plan nil while it is being built in the background
local function switch_to(self, variant, is_async)
  local fields = objects.fields(self, "Kernel")
  if not fields.variants[variant] then
    local program = fields.programs[variant]
      or objects.own(self, fields.plan.build_variant(variant, is_async))
    fields.programs[variant] = program
    if is_async and not errors.check(core.program_ready(program)) then
      return nil
    end
    local object, plan = create(program, fields.name)
    plan.object, fields.variants[variant] = objects.own(self, object), plan
    for key, old in pairs(fields.variants) do
      if type(key) == "table" and key.is_retired and fields.programs[key] then
        old.object:release()
        fields.programs[key]:release()
        fields.variants[key], fields.programs[key] = nil, nil
      end
    end
    if variant == FIRST then
      fields.variants[plan.variant or FIRST] = plan
      publish_signature(self, plan)
    end
  end
  suspend(self)
  fields.plan = fields.variants[variant]
  return resume(self, fields.plan)
end

---It waits for a build in the background.
---@param self cs.Kernel
---@return cs.Plan
local function plan_of(self)
  local plan = objects.fields(self, "Kernel").plan
  return plan and resume(self, plan) or switch_to(self, FIRST)
end

---Gives each the other's code and fields.
---@param a cs.Kernel
---@param b cs.Kernel
function kernel.exchange(a, b)
  suspend(a)
  suspend(b)
  core.exchange(a, b)
end

---What the driver knows the kernel as.
---@param self cs.Kernel
---@return cs.Kernel
function kernel.built_object(self)
  return plan_of(self).object or self
end

local KEYS = queue.option_keys("group_size", "offset")
local count_keys, run, update_geometry = core.count_keys, core.run, geometry.update

---@param plan cs.Plan
---@param object cs.Kernel
---@param kind cs.ErrorKind
---@param message string
---@param slot? integer
function steps.fail(plan, object, kind, message, slot)
  objects.fields(object, "Kernel") -- its device may be gone
  plans.raise(plan, kind, message, slot)
end

---@param on cs.Queue
---@param object cs.Kernel
---@param plan cs.Plan
---@param indirect? cs.Buffer
local function launch(on, object, plan, indirect)
  local ok, kind, message, slot = run(object, on, plan.values, plan.codecs, plan.geometry.launch, indirect)
  if not ok then
    steps.fail(plan, object, kind, message, slot)
  end
end

---A launch with commands of its own before it, or in several parts.
local function launch_in_full(on, object, plan, indirect)
  if plan.before_launch then
    plan.before_launch(on, plan.values, plan.geometry.items)
  end
  if not plan.geometry.split then
    return launch(on, object, plan, indirect)
  end
  geometry.split(plan, function()
    launch(on, object, plan, indirect)
  end)
end

---Finds the variant for a run whose arguments the plan has bound, and leaves that ready to launch.
---@param self cs.Kernel
---@param plan cs.Plan
---@param is_async? boolean
---@return cs.Plan? plan nil while it is being built in the background
---@return cs.Buffer? indirect
local function prepare(self, plan, size, arguments, group_size, offset, is_async)
  local shape, indirect = plan.geometry, nil
  if size ~= shape.size or group_size ~= shape.requested or offset ~= nil then
    indirect = update_geometry(plan, size, group_size, offset)
  end
  local variant = plan.before_run and plan.before_run(plan.values, shape.items)
  if not variant or variant == plan.variant then
    return plan, indirect
  end
  local other = switch_to(self, variant, is_async)
  if not other then
    return nil
  end
  other.run(other, size, arguments)
  return prepare(self, other, size, arguments, group_size, offset, is_async)
end

---Every check of a run, and then its launch.
---@param self cs.Kernel
---@param first cs.Plan that has bound the arguments
---@return cs.ProfileEvent? profile
function steps.run_in_full(self, first, size, arguments, options)
  local profile, group_size, offset, is_routed
  if options ~= nil then
    local is_lone = count_keys(options) == 1 -- the commonest options need no further check
    group_size = is_lone and options.group_size or nil
    if not group_size then
      options = is_lone and options.queue ~= nil and options or expect.options(options, KEYS)
      group_size, offset, is_routed = options.group_size, options.offset, true
    end
  end
  local plan, indirect = prepare(self, first, size, arguments, group_size, offset)
  ---@cast plan cs.Plan
  if indirect and plan.needs_size then
    plan, indirect =
      prepare(self, plan, geometry.read_indirect(plan.device, indirect), arguments, group_size, offset)
    ---@cast plan cs.Plan
  end
  local shape, on = plan.geometry, plan.main_queue
  if plan.draw then
    if not first.draw then
      plan.draw()
    end
    plan.take_draw(plan.values)
  end
  ---@cast options cs.RunOptions
  if is_routed then
    on = queue.choose(plan.device, options)
  end
  local inbox
  if indirect and plan.device.dialect.check_indirect then
    indirect, inbox = plan.device.dialect.check_indirect(on, indirect), reports.inbox(plan.device)
  end
  if plan.report_slot then
    local channel = plan.reporter.channel
    if not channel or channel.queue ~= on then
      channel = reports.channel_for(on, plan.reporter)
    end
    plan.values[plan.report_slot], plan.bound.channel, inbox = channel.buffer, channel, channel.inbox
  end
  if is_routed and options.profile then
    profile = queue.perform(on, options, launch_in_full, plan.object or self, plan, indirect)
  elseif shape.split or plan.before_launch then
    launch_in_full(on, plan.object or self, plan, indirect)
  else
    launch(on, plan.object or self, plan, indirect)
    if plan.can_repeat and not indirect and offset == nil and not (is_routed and options.after) then
      repeater.learn(plan, plan.object or self, on, size)
    end
  end
  if inbox then
    local left = inbox.runs_to_skip - 1
    inbox.runs_to_skip = left
    if left < 0 then
      reports.poll(inbox)
    end
  end
  if profile then
    return profile
  end
end

---Enqueues the kernel. Every run gives all its arguments, by name or as a list.
---@param size cs.Size
---@param arguments? table
---@param options? cs.RunOptions
---@return cs.ProfileEvent? profile
function Kernel:run(size, arguments, options)
  return plan_of(self).run(self, size, arguments, options)
end
steps.run_another = Kernel.run

---Whether a run would start without waiting for a build. Given the arguments of a run, it asks about the
---variant that this run needs, and starts to build that in the background. It raises if a build failed.
---@param size? cs.Size
---@param arguments? table
---@param options? cs.RunOptions
---@return boolean
function Kernel:ready(size, arguments, options)
  local plan = objects.fields(self, "Kernel").plan or switch_to(self, FIRST, true)
  options = expect.options(options, KEYS)
  if plan and size ~= nil then
    resume(self, plan).run(plan, size, arguments)
    plan = prepare(self, plan, size, arguments, options.group_size, options.offset, true)
  end
  return plan ~= nil
end

return kernel
