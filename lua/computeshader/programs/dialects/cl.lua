-- OpenCL C on a device: the parameters of its kernels, and the SPIR-V that it takes.
local errors = require "computeshader.base.errors"
local parameters = require "computeshader.run.parameters"
local signless_value = require "computeshader.programs.dialects.cl_signless"
local types = require "computeshader.data.types"

---@class cs.Dialect
local cl = setmetatable({
  value_rules = "cl",
  passes_whole_values = true,
  has_samplers = true,
  -- PoCL prints a count of its warnings, and none of them would be about the user's code.
  generated_options = " -w",
}, { __index = require "computeshader.sources.cl" })

---Lets a pointer take `false` for NULL. One that the kernel would follow untested refuses it, since that crashes.
---@param parameter cs.Parameter
---@param may_be_null? boolean
local function take_null(parameter, may_be_null)
  local bind_buffer = parameter.bind --[[@as function]]
  function parameter.bind(values, value, what)
    if value ~= false then
      return bind_buffer(values, value, what)
    elseif not may_be_null then
      errors.raise(
        "argument",
        "%s must be a Buffer, not false, since the kernel never tests it for NULL",
        what
      )
    end
    values[parameter.slot] = false
    return true
  end
end

function cl.describe(interface, _, gpu)
  local list = {}
  for index, slot in ipairs(interface.slots) do
    local data_type = slot.data_type
    local parameter
    if slot.kind == "buffer" then
      local sized = data_type and data_type.depth < types.MAX_DEPTH and types.array(data_type) or nil
      parameter =
        parameters.buffer(gpu, index, sized, slot.reads, slot.writes, slot.signless and "signless" or nil)
      parameter.type = parameter.type or slot.type
      take_null(parameter, slot.may_be_null)
    elseif slot.kind == "value" and data_type and slot.signless then
      parameter = signless_value(index, data_type)
    elseif slot.kind == "value" and data_type then
      parameter = parameters.value(index, data_type, "cl")
    elseif slot.kind == "image" then
      local wanted = { dimensions = slot.dimensions, class = slot.class }
      parameter = parameters.image(gpu, index, slot.type, wanted, slot.reads, slot.writes)
    elseif slot.kind == "sampler" then
      parameter = parameters.sampler(gpu, index)
    elseif slot.kind == "pipe" then
      parameter = parameters.pipe(gpu, index, data_type)
      parameter.type = parameter.type or slot.type
    elseif slot.kind == "local" then
      parameter = parameters.local_pointer(index, slot.type)
    else
      parameter = parameters.unsupported(slot.type)
    end
    parameter.name, parameter.position = slot.name, index
    list[index] = parameter
  end
  return { parameters = list, whole_groups = true }
end

---@class cs.SpirvTarget
local spirv = {
  needs = "OpenCL 2.1 or cl_khr_il_program, with an il_version",
  validator_options = "",
  instruction_sets = { ["OpenCL.std"] = true, ["OpenCL.DebugInfo.100"] = true, ["SPIRV.debug"] = true },
  extension_for_queries = "cl_khr_spirv_queries",
}
cl.spirv = spirv

local KERNEL_MODEL = 6

function spirv.check_device(gpu, module)
  local versions, bits = table.concat(gpu:info("il_version"), " "), gpu:info("address_bits")
  if module.entries[1].model ~= KERNEL_MODEL then
    errors.raise(
      "unsupported",
      '%s has no OpenCL kernel; for a compute shader use cs.open("gl")',
      module.name
    )
  elseif module.addressing ~= bits / 32 then
    errors.raise(
      "unsupported",
      "%s is not for a device of %d-bit addresses; compile it for spir%s",
      module.name,
      bits,
      bits == 64 and "64" or ""
    )
  elseif not versions:find("SPIR-V_" .. module.version, 1, true) then
    errors.raise(
      "unsupported",
      "%s is SPIR-V %s, and this device takes %s",
      module.name,
      module.version,
      versions
    )
  end
end

function spirv.prepare(gpu, module)
  return require("computeshader.sources.spirv.cl").prepare(gpu, module)
end

return cl
