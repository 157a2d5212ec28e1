-- Kernels. A run binds its arguments, works out its groups, and makes one call into the core.
local core = require "computeshader.core"
local errors = require "computeshader.base.errors"
local expect = require "computeshader.base.expect"
local geometry = require "computeshader.run.geometry"
local objects = require "computeshader.base.objects"
local plans = require "computeshader.run.plan"
local queue = require "computeshader.commands.queue"
local reports = require "computeshader.commands.reports"

local kernel = {}

-- The plan of each kernel that has run, since a table is quicker to reach than a userdata's fields.
local current_plans = setmetatable({}, { __mode = "kv" })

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
end, function(object)
  current_plans[object] = nil
end)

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
  fields.plan = fields.variants[variant]
  current_plans[self] = fields.plan
  return fields.plan
end

---It waits for a build in the background.
---@param self cs.Kernel
---@return cs.Plan
local function plan_of(self)
  current_plans[self] = objects.fields(self, "Kernel").plan or switch_to(self, FIRST)
  return current_plans[self]
end

---Gives each the other's code and fields.
---@param a cs.Kernel
---@param b cs.Kernel
function kernel.exchange(a, b)
  current_plans[a], current_plans[b] = nil, nil
  core.exchange(a, b)
end

---What the driver knows the kernel as.
---@param self cs.Kernel
---@return cs.Kernel
function kernel.built_object(self)
  return plan_of(self).object or self
end

local KEYS = queue.option_keys("group_size", "offset")
local count_keys, run, bind, update_geometry = core.count_keys, core.run, plans.bind, geometry.update

---@param on cs.Queue
---@param object cs.Kernel
---@param plan cs.Plan
---@param indirect? cs.Buffer
local function launch(on, object, plan, indirect)
  local ok, kind, message, slot = run(object, on, plan.values, plan.codecs, plan.geometry.launch, indirect)
  if not ok then
    objects.fields(object, "Kernel") -- its device may be gone
    plans.raise(plan, kind, message, slot)
  end
end

local function launch_in_parts(on, object, plan, indirect)
  geometry.split(plan, function()
    launch(on, object, plan, indirect)
  end)
end

local function prepare_and_launch(on, object, plan, indirect)
  plan.before_launch(on, plan.values)
  return (plan.geometry.split and launch_in_parts or launch)(on, object, plan, indirect)
end

---Enqueues the kernel. Every run gives all its arguments, by name or as a list.
---@param size cs.Size
---@param arguments? table
---@param options? cs.RunOptions
---@return cs.ProfileEvent? profile
function Kernel:run(size, arguments, options)
  local plan = current_plans[self] or plan_of(self)
  if
    arguments == nil
    and type(size) == "table"
    and plan.by_key[next(size) or 0]
    and type(size[1]) ~= "number"
  then
    errors.raise("argument", "the size comes before the arguments: run(size, { ... })")
  end
  bind(plan, arguments)
  local shape, on, indirect, profile, group_size, offset = plan.geometry, plan.main_queue, nil, nil, nil, nil
  if options ~= nil then
    if count_keys(options) ~= 1 or options.group_size == nil and options.queue == nil then
      expect.options(options, KEYS) -- the commonest options need no such check
    end
    group_size, offset = options.group_size, options.offset
  end
  if size ~= shape.size or group_size ~= shape.requested or offset ~= nil then
    indirect = update_geometry(plan, size, group_size, offset)
  end
  local before_run = plan.before_run
  local variant = before_run and before_run(plan.values, shape.items)
  if variant and variant ~= plan.variant then
    switch_to(self, variant)
    return self:run(size, arguments, options)
  elseif options and (options.queue ~= nil or options.after ~= nil or options.profile ~= nil) then
    on = queue.choose(plan.device, options)
  end
  if indirect and plan.device.dialect.check_indirect then
    indirect = plan.device.dialect.check_indirect(on, indirect)
  end
  local channel = plan.reporter.channel
  if plan.report_slot and not (channel and channel.queue == on) then
    channel = reports.channel_for(on, plan.reporter)
    plan.values[plan.report_slot] = channel.buffer
  end
  local work = plan.before_launch and prepare_and_launch or shape.split and launch_in_parts or launch
  if options and options.profile then
    profile = queue.perform(on, options, work, plan.object or self, plan, indirect)
  else
    work(on, plan.object or self, plan, indirect)
  end
  local inbox = channel and channel.inbox or indirect and reports.inbox(plan.device)
  if inbox then
    inbox.runs_to_skip = inbox.runs_to_skip - 1
    if inbox.runs_to_skip < 0 then
      reports.poll(inbox)
    end
  end
  if profile then
    return profile
  end
end

---Whether a run would start without waiting for a build. Given the arguments of a run, it asks about the
---variant that this run needs, and starts to build that in the background. It raises if a build failed.
---@param size? cs.Size
---@param arguments? table
---@param options? cs.RunOptions
---@return boolean
function Kernel:ready(size, arguments, options)
  local plan = objects.fields(self, "Kernel").plan or switch_to(self, FIRST, true)
  options = expect.options(options, KEYS)
  while plan and size ~= nil do
    bind(plan, arguments)
    update_geometry(plan, size, options.group_size, options.offset)
    local variant = plan.before_run and plan.before_run(plan.values, plan.geometry.items, true)
    if not variant or variant == plan.variant then
      break
    end
    plan = switch_to(self, variant, true)
  end
  return plan ~= nil
end

return kernel
