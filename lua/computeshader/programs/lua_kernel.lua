-- Kernels written in Lua: from a function or a file, through the compiler, to a Program.
local core = require "computeshader.core"
local describe = require "computeshader.programs.lua_binding"
local errors = require "computeshader.base.errors"
local expect = require "computeshader.base.expect"
local objects = require "computeshader.base.objects"
local problem = require "computeshader.compiler.problem"
local program = require "computeshader.programs.program"
local source = require "computeshader.compiler.syntax.source"
local translate = require "computeshader.compiler.translate"

local lua_kernel = {}

local KEYS = expect.set("group_size", "unchecked", "name")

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

---The one Kernel of a Program that has no file to watch, and so nothing ever to reload.
---@param built cs.Program
---@return cs.Kernel
local function lone_kernel(built)
  local kernel = objects.adopt(built, { watched = {}, kernels = setmetatable({}, { __mode = "k" }) }):kernel()
  objects.own(kernel, built)
  return kernel
end

---@param gpu cs.Device
---@param translation cs.Translation
---@param text string one of its sources
---@param for_any_size? fun(): cs.Kernel
---@return cs.Program
local function build_text(gpu, translation, text, for_any_size)
  objects.pace_collector(gpu, program.BYTES)
  -- PoCL prints a count of its warnings, and none of them would be about the user's code.
  local flags = gpu.dialect.options .. (gpu.shading_language == "cl" and " -w" or "")
  local object, kind, message, log = core.program(gpu, text, flags)
  if not object then
    errors.raise(kind, "%s: %s%s", translation.name, message, log and ":\n" .. log or "")
  end
  return objects.adopt(object, {
    name = translation.name,
    entry = translation.entry,
    source = text,
    log = "",
    kernel_names = { translation.name },
    device = gpu,
    describe = function(_, reflection)
      return describe(gpu, translation, reflection.slots, for_any_size)
    end,
  })
end

---@param gpu cs.Device
---@param specs any
---@param fn any
---@param settings cs.TranslateOptions
---@return cs.Program
local function build(gpu, specs, fn, settings)
  if type(fn) ~= "function" and type(fn) ~= "string" then
    local format = "a kernel is its types and then a function or the text of one, not %s"
    errors.raise("argument", format, errors.describe(fn))
  end
  local translation = translate(fn, specs, gpu.target, settings)
  local second_text = translation.source_for_any_size
  return build_text(gpu, translation, translation.source, second_text and function()
    return lone_kernel(build_text(gpu, translation, second_text))
  end)
end

---@param gpu cs.Device
---@param specs table
---@param fn function|string
---@param options? table
---@return cs.Kernel
function lua_kernel.new(gpu, specs, fn, options)
  objects.fields(gpu, "Device")
  return lone_kernel(build(gpu, specs, fn, add_settings(gpu, options, {})))
end

---The code that a kernel would have, without asking the driver to build it.
---@param gpu cs.Device
---@param specs table
---@param fn function
---@return cs.Translation
function lua_kernel.translate(gpu, specs, fn)
  return translate(fn, specs, gpu.target)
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
    return build(
      gpu,
      specs,
      fn,
      add_settings(gpu, given, add_settings(gpu, own, { name = path:match("([^/]*)%.%a+$") }))
    )
  end)
end

---@param text string
---@return function
function lua_kernel.func(text)
  return problem.guard(source.define, expect.type(text, "string", "the helper's text"))
end

return lua_kernel
