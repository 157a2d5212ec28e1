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
---@field package plan cs.Plan of the variant that ran last
---@field package variants table<any, cs.Plan>
local Kernel = objects.class("Kernel", function(_, fields)
  local parts = {}
  for i, parameter in ipairs(fields.parameters) do
    parts[i] = parameter.name .. ": " .. tostring(parameter.type)
  end
  return ("%s(%s)"):format(fields.name, table.concat(parts, ", "))
end)

---@param program cs.Program
---@param name string
---@return cs.Kernel object with no fields yet
---@return cs.Plan
local function create(program, name)
  local known = program.interfaces and program.interfaces[name]
  local object, reflection = errors.check(core.kernel(program, program.entry or name, known and known.slots))
  local signature = program.describe(name, reflection)
  return object,
    plans.new(program.device, name == "main" and program.name or name, signature, reflection.group_size)
end

---@param program cs.Program
---@param name string
---@return cs.Kernel
function kernel.new(program, name)
  local object, plan = create(program, name)
  local parameters, size = {}, plan.group_size
  for i, parameter in ipairs(plan.parameters) do
    parameters[i] = { name = parameter.name, kind = parameter.kind, type = parameter.type }
  end
  return objects.adopt(object, {
    name = name,
    parameters = parameters,
    group_size = size and { size[1], size[2], size[3] },
    source = program.source,
    device = program.device,
    program = program,
    plan = plan,
    variants = { [plan.variant or false] = plan },
  })
end

---Makes that variant the one that runs. It is built when a run first needs it.
---@param self cs.Kernel
---@param fields cs.Kernel
---@param variant any
local function switch_to(self, fields, variant)
  if not fields.variants[variant] then
    local object, plan = create(objects.own(self, fields.plan.build_variant(variant)), fields.name)
    plan.object, fields.variants[variant] = objects.own(self, object), plan
  end
  fields.plan = fields.variants[variant]
end

local KEYS = queue.option_keys("group_size", "offset")
local inspect, now, run, bind, update_geometry = core.inspect, core.now, core.run, plans.bind, geometry.update

---@param on cs.Queue
---@param object cs.Kernel
---@param plan cs.Plan
---@param indirect? cs.Buffer
local function launch(on, object, plan, indirect)
  local ok, kind, message, slot = run(object, on, plan.values, plan.codecs, plan.geometry.launch, indirect)
  if not ok then
    plans.raise(plan, kind, message, slot)
  end
end

local function launch_in_parts(on, object, plan, indirect)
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
  local fields, _, alive = inspect(self) -- quicker than objects.fields, which is left to raise
  local plan = alive and fields.plan or objects.fields(self, "Kernel").plan
  if
    arguments == nil
    and type(size) == "table"
    and plan.by_key[next(size) or 0]
    and type(size[1]) ~= "number"
  then
    errors.raise("argument", "the size comes before the arguments: run(size, { ... })")
  end
  bind(plan, arguments)
  local shape, on, indirect, profile = plan.geometry, plan.main_queue, nil, nil
  if options ~= nil then
    expect.options(options, KEYS)
    indirect = update_geometry(plan, size, options.group_size, options.offset)
  elseif size ~= shape.size then
    indirect = update_geometry(plan, size)
  end
  local before_run = plan.before_run
  local variant = before_run and before_run(plan.values, shape.items)
  if variant and variant ~= plan.variant then
    switch_to(self, fields, variant)
    return self:run(size, arguments, options)
  elseif options and (options.queue ~= nil or options.after ~= nil or options.profile ~= nil) then
    on = queue.choose(plan.device, options)
  end
  local channel = plan.reporter.channel
  if plan.report_slot and not (channel and channel.queue == on) then
    channel = reports.channel_for(on, plan.reporter)
    plan.values[plan.report_slot] = channel.buffer
  end
  local work = shape.split and launch_in_parts or launch
  if options and options.profile then
    profile = queue.perform(on, options, work, plan.object or self, plan, indirect)
  else
    work(on, plan.object or self, plan, indirect)
  end
  if channel and now() > channel.inbox.next_poll then
    reports.poll(channel.inbox)
  end
  if profile then
    return profile
  end
end

return kernel
