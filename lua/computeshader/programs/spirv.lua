-- Programs from SPIR-V. Drivers trust a module and crash on a bad one, so the Khronos validator sees it first.
local errors = require "computeshader.base.errors"
local expect = require "computeshader.base.expect"
local files = require "computeshader.base.files"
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

local has_validator = false

---The command means the same to sh and to cmd.exe.
---@param arguments string
---@return boolean ok
---@return string output
local function run_validator(arguments)
  local pipe, reason = io.popen(("spirv-val %s 2>&1 && echo passed"):format(arguments))
  if not pipe then
    errors.raise("io", "cannot start spirv-val: %s", reason or "there is no shell")
  end
  ---@cast pipe -nil
  local output = pipe:read("*a") or ""
  pipe:close()
  local rest, passes = output:gsub("passed%s*$", "")
  -- Wine's cmd.exe goes on after a failure.
  return passes == 1 and not rest:find("error:"), (rest:gsub("%s+$", ""))
end

---@param bytes string
---@param options string
---@param name string
local function validate(bytes, options, name)
  has_validator = has_validator or select(2, run_validator("--version")):find("SPIRV%-Tools") ~= nil
  if not has_validator then
    errors.raise(
      "unsupported",
      "loading SPIR-V needs the program spirv-val; install SPIRV-Tools (Debian's spirv-tools, or the Vulkan SDK), "
        .. "or give unchecked = true for a module that you have validated"
    )
  end
  local path = os.tmpname()
  if files.is_windows and not path:find("^%a:") then
    path = (os.getenv("TEMP") or ".") .. path -- older C runtimes give a name at the drive's root
  end
  local is_written, reason = files.write(path, bytes)
  if not is_written then
    os.remove(path)
    errors.raise("io", "cannot hand %s to spirv-val: %s", name, reason)
  end
  local is_valid, output = run_validator(('%s "%s"'):format(options, path))
  os.remove(path)
  if not is_valid then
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
