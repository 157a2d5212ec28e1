-- Kernels written in Lua: from a function or a file, through the compiler, to a Program.
local build = require "computeshader.programs.build"
local captures = require "computeshader.compiler.typing.captures"
local describe = require "computeshader.programs.lua_binding"
local errors = require "computeshader.base.errors"
local expect = require "computeshader.base.expect"
local kernels = require "computeshader.run.kernel"
local lua_captures = require "computeshader.programs.lua_captures"
local objects = require "computeshader.base.objects"
local problem = require "computeshader.compiler.problem"
local program = require "computeshader.programs.program"
local source = require "computeshader.compiler.syntax.source"
local translate = require "computeshader.compiler.translate"
local Variants = require "computeshader.programs.lua_variants"

local lua_kernel = {}

local KEYS = expect.set("group_size", "unchecked", "optimise", "live", "name", "async")

---@param gpu cs.Device
---@param value any
---@return integer[]
local function group_size_of(gpu, value)
  local x, y, z = expect.triple(value, "`group_size`", 1, 1)
  local most, extent = gpu.limits.group_size, gpu.limits.group_extent
  if x * 1.0 * y * z > most or x > extent[1] or y > extent[2] or z > extent[3] then
    local format =
      "a `group_size` of {%d, %d, %d} is over this device's limits: %d items, and {%s} along the axes"
    errors.raise("argument", format, x, y, z, most, table.concat(extent, ", "))
  end
  return { x, y, z }
end

---Checks options, and copies those that are given into `settings`.
---@param gpu cs.Device
---@param options any
---@param settings cs.TranslateOptions
---@return cs.TranslateOptions
local function add_settings(gpu, options, settings)
  for key, value in pairs(expect.options(options, KEYS)) do
    if key == "group_size" then
      settings.group_size = group_size_of(gpu, value)
    else
      settings[key] = expect.type(value, key == "name" and "string" or "boolean", "`" .. key .. "`")
    end
  end
  return settings
end

---What is needed to translate a kernel, and to do so again.
---@class cs.LuaKernel
---@field gpu cs.Device
---@field specs table
---@field fn function|string
---@field settings table
---@field target cs.Target
---@field translate? fun(): cs.Translation with the captured values as they are now
---@field translations? cs.Translation[] the latest first
---@field states? table<cs.Translation, cs.CaptureState>

local compile

---The device as the compiler sees it, but with groups of at most that many items.
---@param gpu cs.Device
---@param items integer
---@return cs.Target
local function target_within(gpu, items)
  local limits = setmetatable({ group_size = items }, { __index = gpu.target.limits })
  return setmetatable({ limits = limits }, { __index = gpu.target })
end

---@param kernel cs.LuaKernel
---@param variant cs.Variant
---@param is_cached boolean false for a Program that the user holds, which counts in `gpu:stats()`
---@param is_async? boolean
---@return cs.Program
local function build_variant(kernel, variant, is_cached, is_async)
  local translation, first = variant.translation, variant.family.root[1]
  local text = translation.source
  local gpu, name, group = kernel.gpu, translation.name, translation.geometry.group_size
  local built = build(gpu, {
    kind = "text",
    code = text,
    source = text,
    name = name,
    flags = gpu.dialect.options .. gpu.dialect.generated_options,
    is_cached = is_cached,
    is_async = is_async,
    keeps = translation.sources, -- so that the next translation need not parse the files again
  })
  return objects.adopt(built, {
    entry = translation.entry,
    log = "",
    flags = false,
    kernel_names = { name },
    describe = function(_, reflection)
      local signature, limit = describe(gpu, variant, reflection.slots), reflection.group_limit
      function signature.build_variant(other, is_other_async)
        return build_variant(kernel, other, true, is_other_async)
      end
      local function build_other(other, other_variant, is_other_async)
        return build_variant(kernel, other_variant or other.variants[1], true, is_other_async)
      end
      lua_captures.watch(kernel, first.translation, signature, variant == first, build_other)
      -- A driver may allow one kernel a smaller group than the device's limit.
      if limit and limit < group[1] * group[2] * group[3] and not kernel.settings.group_size then
        kernel.target = target_within(gpu, limit)
        signature.replacement = compile(kernel, true)
      end
      return signature
    end,
  })
end

---@param kernel cs.LuaKernel
---@param is_cached boolean
---@return cs.Program
function compile(kernel, is_cached)
  if type(kernel.fn) ~= "function" and type(kernel.fn) ~= "string" then
    local format = "a kernel is its types and then a function or the text of one, not %s"
    errors.raise("argument", format, errors.describe(kernel.fn))
  end
  kernel.settings.history = kernel.settings.history or captures.new_history()
  function kernel.translate()
    local translation = translate(kernel.fn, kernel.specs, kernel.target, kernel.settings)
    translation.variants = Variants.new(translation)
    lua_captures.add(kernel, translation)
    return translation
  end
  return build_variant(kernel, kernel.translate().variants[1], is_cached, kernel.settings.async)
end

---@param gpu cs.Device
---@param specs table
---@param fn function|string
---@param options? table
---@return cs.Kernel
function lua_kernel.new(gpu, specs, fn, options)
  objects.fields(gpu, "Device")
  local built = program.from_recipe(function()
    local settings = add_settings(gpu, options, {})
    return compile({ gpu = gpu, specs = specs, fn = fn, settings = settings, target = gpu.target }, true)
  end)
  local kernel = kernels.new(built, built.name)
  objects.own(kernel, built)
  return kernel
end

---@param gpu cs.Device
---@param specs table
---@param fn function|string
---@return cs.TypeSpec type
---@return fun(): boolean is_current
function lua_kernel.result_type(gpu, specs, fn)
  objects.fields(gpu, "Device")
  if type(fn) ~= "string" then
    expect.type(fn, "function", "the helper")
  end
  local translation = translate(fn, specs, gpu.target, { live = true, is_helper = true, stop_after = "type" })
  return translation.result_type, lua_captures.follow(translation)
end

---@param path string
---@param text string
---@return any specs, any fn, any options
local function run_file(path, text)
  local chunk, failure = load(source.clean(text), "@" .. path, "t")
  local ok, specs, fn, options = false, failure, nil, nil
  if chunk then
    ok, specs, fn, options = pcall(chunk)
  end
  if not ok then
    errors.raise(
      "compile",
      "%s did not run: %s",
      path,
      type(specs) == "string" and specs or errors.describe(specs)
    )
  elseif type(specs) ~= "table" or fn == nil then
    errors.raise("compile", '%s must return the types and the function, like: return { "float[]" }, fn', path)
  end
  return specs, fn, options
end

---@param gpu cs.Device
---@param path string of a file that returns `types, fn[, options]`
---@param options? table they override the file's
---@return cs.Program
function lua_kernel.load(gpu, path, options)
  local given = add_settings(gpu, options, {})
  return program.from_recipe(function(read)
    local text, reason = read(path)
    if not text then
      errors.raise("io", "cannot read %s: %s", path, reason)
    end
    problem.guard(source.check_size, path, text)
    local specs, fn, own = run_file(path, text --[[@as string]])
    local settings = add_settings(gpu, own, { name = path:match("([^/]*)%.%a+$") })
    add_settings(gpu, given, settings)
    return compile({ gpu = gpu, specs = specs, fn = fn, settings = settings, target = gpu.target }, false)
  end)
end

---@param text string
---@return function
function lua_kernel.func(text)
  return problem.guard(source.define, expect.type(text, "string", "the helper's text"))
end

return lua_kernel
