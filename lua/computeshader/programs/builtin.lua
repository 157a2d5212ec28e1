-- An OpenCL device's built-in kernels.
local build = require "computeshader.programs.build"
local errors = require "computeshader.base.errors"
local expect = require "computeshader.base.expect"
local objects = require "computeshader.base.objects"
local prototype = require "computeshader.sources.cl_prototype"
local scanner = require "computeshader.sources.scanner"
local tokens = require "computeshader.sources.tokens"

local KEYS = expect.set("name")

---The device's built-in kernels of those names. Each name may have its parameters after it.
---@param gpu cs.Device
---@param wanted any
---@param options? { name?: string }
---@return cs.Program
return function(gpu, wanted, options)
  objects.opencl_fields(gpu, "a built-in kernel")
  local name = expect.optional(expect.options(options, KEYS).name, "string", "`name`") or "built-in"
  local offered, names = {}, {}
  for _, each in ipairs(gpu:info("built_in_kernels")) do
    offered[each] = true
  end
  if not next(offered) then
    errors.raise("unsupported", "%s has no built-in kernels", gpu.name)
  end
  wanted = type(wanted) == "string" and { wanted } or wanted
  local interfaces = {}
  for i = 1, expect.list(wanted, "`builtin`, if not a string,") do
    for entry in expect.text(wanted[i], "a built-in kernel"):gmatch("[^;%s][^;]*") do
      local each, parameters = entry:match("^([^%s(]*)%s*(.*)$")
      names[#names + 1] = expect.choice(each, offered, "built-in kernel") and each or nil
      offered[each] = false
      if parameters:find("^%b()%s*$") then
        local scanned = scanner.scan(tokens.split(parameters), "cl")
        interfaces[#interfaces + 1] = gpu.dialect.declare(each, prototype(scanned, 1), scanned)
      elseif parameters ~= "" then
        errors.raise(
          "argument",
          "after %s must come its parameters in OpenCL C, in brackets, or nothing",
          each
        )
      end
    end
  end
  if #names == 0 then
    errors.raise("argument", '`builtin` names no kernel; gpu:info("built_in_kernels") lists them')
  end
  local input = { kind = "builtin", code = table.concat(names, ";"), name = name, flags = "" }
  input.interfaces, input.scanned = interfaces, scanner.scan({}, "cl")
  return objects.adopt(build(gpu, input), { kernel_names = names, flags = false })
end
