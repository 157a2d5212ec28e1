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
  fields.plan.is_repeat = false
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
local count_keys, run, update_geometry = core.count_keys, core.run, geometry.update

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

---A launch with commands of its own before it, or in several parts.
local function launch_in_full(on, object, plan, indirect)
  if plan.before_launch then
    plan.before_launch(on, plan.values)
  end
  if not plan.geometry.split then
    return launch(on, object, plan, indirect)
  end
  geometry.split(plan, function()
    launch(on, object, plan, indirect)
  end)
end

---Enqueues the kernel. Every run gives all its arguments, by name or as a list.
---@param size cs.Size
---@param arguments? table
---@param options? cs.RunOptions
---@return cs.ProfileEvent? profile
function Kernel:run(size, arguments, options)
  local plan = current_plans[self] or plan_of(self)
  plan.bind(plan, arguments, size)
  local shape, on = plan.geometry, plan.main_queue
  local indirect, profile, group_size, offset, is_routed
  if options ~= nil then
    local is_lone = count_keys(options) == 1 -- the commonest options need no further check
    group_size = is_lone and options.group_size or nil
    if not group_size then
      options = is_lone and options.queue ~= nil and options or expect.options(options, KEYS)
      group_size, offset, is_routed = options.group_size, options.offset, true
    end
  end
  if size ~= shape.size or group_size ~= shape.requested or offset ~= nil then
    indirect = update_geometry(plan, size, group_size, offset)
  end
  local before_run = plan.before_run
  if before_run then
    local is_repeat = plan.is_repeat
    plan.is_repeat = false -- in case it raises
    local variant = before_run(plan.values, shape.items, false, is_repeat)
    if variant and variant ~= plan.variant then
      switch_to(self, variant)
      return self:run(size, arguments, options)
    end
    plan.is_repeat = true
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
      plan.values[plan.report_slot] = channel.buffer
    end
    inbox = channel.inbox
  end
  if is_routed and options.profile then
    profile = queue.perform(on, options, launch_in_full, plan.object or self, plan, indirect)
  elseif shape.split or plan.before_launch then
    launch_in_full(on, plan.object or self, plan, indirect)
  else
    launch(on, plan.object or self, plan, indirect)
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
    plan.bind(plan, arguments, size)
    update_geometry(plan, size, options.group_size, options.offset)
    plan.is_repeat = false
    local variant = plan.before_run and plan.before_run(plan.values, plan.geometry.items, true)
    if not variant or variant == plan.variant then
      break
    end
    plan = switch_to(self, variant, true)
  end
  return plan ~= nil
end

return kernel
