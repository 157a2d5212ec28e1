-- Programs from SPIR-V. Drivers trust a module and crash on a bad one, so the Khronos validator sees it first.
local errors = require "computeshader.base.errors"
local expect = require "computeshader.base.expect"
local parse = require "computeshader.sources.spirv.parse"

local spirv = {}

---What differs between the two kinds of SPIR-V.
---@class cs.SpirvTarget
---@field needs string what a device must have
---@field validator_options string
---@field instruction_sets table<string, true> that every device has
---@field extension_for_queries? string without which `gpu.extensions` does not list those of SPIR-V
---@field check_device fun(gpu: cs.Device, module: cs.SpirvModule) raises for a module that is meant for another
---@field prepare fun(gpu: cs.Device, module: cs.SpirvModule): string, string, cs.Interface[] bytes, flags, kernels

local KEYS = expect.set("name", "unchecked")
local MOST_BYTES = 64 * 2 ^ 20
local NOT_FOUND = "127"

---@param bytes string
---@param options string
---@param name string
local function validate(bytes, options, name)
  local path = os.tmpname()
  local file, reason = io.open(path, "wb")
  local pipe = file
    and file:write(bytes)
    and file:flush()
    and io.popen(("spirv-val %s %s 2>&1; echo $?"):format(options, path))
  local output, status = (pipe and pipe:read("*a") or ""):match("^(.-)%s*(%d+)\n$")
  for _, handle in pairs({ file, pipe or nil }) do
    handle:close()
  end
  os.remove(path)
  if not status then
    errors.raise("io", "cannot hand %s to spirv-val: %s", name, reason or "no temporary file or no shell")
  elseif status == NOT_FOUND then
    local advice =
      "install SPIRV-Tools (Debian's spirv-tools), or give unchecked = true for a module that you have validated"
    errors.raise("unsupported", "loading SPIR-V needs the program spirv-val; %s", advice)
  elseif status ~= "0" then
    errors.raise("compile", "%s is not valid SPIR-V for this device:\n%s", name, output)
  end
end

---A valid module that asks for what the driver lacks ends the process too.
---@param gpu cs.Device
---@param module cs.SpirvModule
---@param target cs.SpirvTarget
local function check_extensions(gpu, module, target)
  local lacking
  local is_listed = not target.extension_for_queries or gpu.extensions[target.extension_for_queries]
  for _, name in ipairs(is_listed and module.extensions or {}) do
    lacking = lacking or not gpu.extensions[name] and name
  end
  for _, name in ipairs(module.imports) do
    lacking = lacking
      or not (target.instruction_sets[name] or gpu.extensions[name] or name:find("^NonSemantic%.")) and name
  end
  if lacking then
    errors.raise(
      "unsupported",
      "%s needs %s, which %s lacks",
      module.name,
      errors.describe(lacking),
      gpu.name
    )
  end
end

---@param gpu cs.Device
---@param bytes any
---@param options? { name?: string, unchecked?: boolean }
---@param path? string
---@return cs.BuildInput
function spirv.read(gpu, bytes, options, path)
  options = expect.options(options, KEYS)
  local name = expect.optional(options.name, "string", "`name`") or path or "SPIR-V"
  local is_unchecked = expect.optional(options.unchecked, "boolean", "`unchecked`")
  local target = gpu.dialect.spirv
  if #expect.type(bytes, "string", "`spirv`") > MOST_BYTES then
    errors.raise("compile", "%s: a SPIR-V module is at most 64 MiB", name)
  elseif not gpu.features.spirv then
    errors.raise("unsupported", "%s takes no SPIR-V; that needs %s", gpu.name, target.needs)
  end
  local module = parse(bytes, name)
  target.check_device(gpu, module)
  if not is_unchecked then
    validate(bytes, target.validator_options, name)
    check_extensions(gpu, module, target)
  end
  local prepared, flags, interfaces = target.prepare(gpu, module)
  return { kind = "spirv", code = prepared, name = name, flags = flags, interfaces = interfaces }
end

return spirv
