local core = require "computeshader.core"
local errors = require "computeshader.base.errors"
local launch = require "computeshader.run.launch"
local objects = require "computeshader.base.objects"
local plan = require "computeshader.run.plan"

local kernel = {}

---@class cs.Kernel: cs.Object
---@field name string
---@field parameters { name: string, kind: string, type: cs.TypeSpec }[]
---@field group_size? integer[] nil if a run may choose
---@field source string
---@field device cs.Device
---@field program cs.Program
---@field plan cs.Plan
local Kernel = objects.class("Kernel", function(_, fields)
  local parts = {}
  for i, parameter in ipairs(fields.parameters) do
    parts[i] = parameter.name .. ": " .. tostring(parameter.type)
  end
  return ("%s(%s)"):format(fields.name, table.concat(parts, ", "))
end)

---@param program cs.Program
---@param name string
---@return cs.Kernel
function kernel.new(program, name)
  local gpu = program.device
  local known = program.interfaces and program.interfaces[name]
  local object, reflection = errors.check(core.kernel(program, program.entry or name, known and known.slots))
  local signature = program.describe(name, reflection)
  local own_plan = plan.new(gpu, name == "main" and program.name or name, signature, reflection.group_size)
  local parameters, size = {}, own_plan.group_size
  for i, parameter in ipairs(own_plan.parameters) do
    parameters[i] = { name = parameter.name, kind = parameter.kind, type = parameter.type }
  end
  return objects.adopt(object, {
    name = name,
    parameters = parameters,
    group_size = size and { size[1], size[2], size[3] },
    source = program.source,
    device = gpu,
    program = program,
    plan = own_plan,
  })
end

local inspect, bind = core.inspect, plan.bind

---Enqueues the kernel. Every run gives all its arguments, by name or as a list.
---@param size cs.Size
---@param arguments? table
---@param options? cs.RunOptions
---@return cs.ProfileEvent? profile
function Kernel:run(size, arguments, options)
  local fields, _, alive = inspect(self) -- quicker than objects.fields, which is left to raise
  local own_plan = alive and fields.plan or objects.fields(self, "Kernel").plan
  if
    arguments == nil
    and type(size) == "table"
    and own_plan.by_key[next(size) or 0]
    and type(size[1]) ~= "number"
  then
    errors.raise("argument", "the size comes before the arguments: run(size, { ... })")
  end
  bind(own_plan, arguments)
  local profile = launch(self, own_plan, size, options) -- no tail call: `arguments` keeps the objects alive
  if profile then
    return profile
  elseif profile == false then
    own_plan.second = own_plan.second or objects.own(self, own_plan.for_any_size())
    own_plan.second.plan.is_step = own_plan.is_step
    return own_plan.second:run(size, arguments, options)
  end
end

---An OpenCL query, by its name in lower case: "work_group_size", "private_mem_size".
---@param name string
---@return any
function Kernel:info(name)
  return require("computeshader.opencl.info").kernel(self, name)
end

return kernel
