local build = require "computeshader.programs.build"
local core = require "computeshader.core"
local errors = require "computeshader.base.errors"
local expect = require "computeshader.base.expect"
local files = require "computeshader.base.files"
local kernel = require "computeshader.run.kernel"
local objects = require "computeshader.base.objects"
local preprocessor = require "computeshader.sources.preprocessor"

local program = {}

---Builds a Program, reading every file through `read`, so that a reload knows what to watch.
---@alias cs.Recipe fun(read: fun(path: string): string?, string?): cs.Program

---@class cs.Program: cs.Object
---@field name string
---@field source string
---@field log string
---@field kernel_names string[]
---@field device cs.Device
---@field entry? string what the driver calls the only kernel, where that is not its name
---@field describe fun(name: string, reflection: table): cs.Signature
---@field interfaces? table<string, cs.Interface> by kernel, where they are known without the driver
---@field declare? fun(name: string, slots: table[]): cs.Interface for the other kernels; nil for Lua's
---@field flags? string that it was built with
---@field units? cs.Interface[] the kernels of an object that is yet to be linked
---@field package recipe cs.Recipe
---@field package watched table<string, string|false> the files of the last attempt to build, as they were
---@field package failure? string of that attempt
---@field package kernels table<cs.Kernel, true> weak
---@field package only_kernel? cs.Kernel
local Program = objects.class("Program", function(_, fields)
  return fields.name
    .. ": "
    .. (fields.units and "not linked" or "")
    .. table.concat(fields.kernel_names, ", ")
end)

local SOURCE_KEYS = expect.set("cl", "glsl", "binary", "spirv", "builtin")
-- The modules that load what is not text.
local LOADERS = {
  binary = "computeshader.binary",
  spirv = "computeshader.spirv",
  builtin = "computeshader.opencl.programs",
}
program.BINARY_MARK = "\137CSB\r\n\26\n"
local SPIRV_MARK = "\3\2\35\7"
-- What a driver holds for a small program, as far as the collector need know.
program.BYTES = 2 ^ 20

---@param path string
---@return string? text
---@return string? reason
local function read_source(path)
  return files.read(path, preprocessor.MOST_BYTES + 1)
end

---@param watched table
---@return fun(path: string): string?, string?
local function watching_reader(watched)
  return function(path)
    local text, reason = read_source(path)
    watched[path] = text or false
    return text, reason
  end
end

---A Program that can be reloaded.
---@param recipe cs.Recipe
---@return cs.Program
function program.from_recipe(recipe)
  local watched = {}
  local object = recipe(watching_reader(watched))
  return objects.adopt(
    object,
    { recipe = recipe, watched = watched, kernels = setmetatable({}, { __mode = "k" }) }
  )
end

---@param interfaces? cs.Interface[]
---@return table<string, cs.Interface> by_name
---@return string[] names
local function index(interfaces)
  local by_name, names = {}, {}
  for i, interface in ipairs(interfaces or {}) do
    by_name[interface.name], names[i] = interface, interface.name
  end
  return by_name, names
end

---Gives a Program fresh from the core its fields.
---@param gpu cs.Device
---@param object cs.Program
---@param fields table its name, log, kernel names and flags, and `interfaces` or `declare`
---@return cs.Program
function program.adopt(gpu, object, fields)
  fields.device, fields.source = gpu, fields.source or ""
  function fields.describe(name, reflection)
    local interface = fields.interfaces and fields.interfaces[name] or fields.declare(name, reflection.slots)
    return gpu.dialect.describe(interface, reflection.slots, gpu)
  end
  return objects.adopt(object, fields)
end

---Builds from what is not text.
---@param gpu cs.Device
---@param kind "binary"|"spirv"|"builtin"|"objects"
---@param input string|cs.Program[]
---@param name string
---@param flags string
---@param interfaces? cs.Interface[] one for each kernel
---@return cs.Program
function program.from_driver(gpu, kind, input, name, flags, interfaces)
  local by_name, names = index(interfaces)
  objects.pace_collector(gpu, program.BYTES)
  local object, log, message, failure_log = core.program(gpu, input, flags, kind)
  if not object then
    local detail = (failure_log or ""):gsub("%s+$", "")
    errors.raise(log, "%s: %s%s", name, message, detail ~= "" and ":\n" .. detail or "")
  end
  local fields = { name = name, log = log, kernel_names = names, flags = flags, interfaces = by_name }
  return program.adopt(gpu, object, fields)
end

---Builds text in the device's language.
---@param gpu cs.Device
---@param text string
---@param name string
---@param folder string
---@param settings cs.BuildSettings
---@param read fun(path: string): string?, string?
---@return cs.Program
function program.from_text(gpu, text, name, folder, settings, read)
  local prepared = build.prepare(gpu, text, name, folder, settings, read)
  objects.pace_collector(gpu, program.BYTES)
  local object, log, kernel_names =
    build.conclude(gpu, prepared, core.program(gpu, prepared.text, prepared.flags))
  local scanned = prepared.scanned
  return program.adopt(gpu, object, {
    name = name,
    source = text,
    log = log,
    kernel_names = kernel_names,
    flags = prepared.flags,
    interfaces = index(prepared.interfaces),
    declare = function(kernel_name, slots)
      return gpu.dialect.declare(kernel_name, slots, scanned)
    end,
  })
end

---@param gpu cs.Device
---@param source string|{ cl?: string, glsl?: string, binary?: string, spirv?: string, builtin?: string|string[] }
---@param options? cs.ProgramOptions
---@return cs.Program
function program.new(gpu, source, options)
  local language = objects.fields(gpu, "Device").shading_language
  local forms = type(source) == "table" and expect.options(source, SOURCE_KEYS) or {}
  for key, input in pairs(forms) do
    if LOADERS[key] then
      if #errors.names(forms) > 1 then
        errors.raise("argument", "a source with `%s` must have nothing else", key)
      end
      return program.from_recipe(function()
        return require(LOADERS[key]).load(gpu, input, options)
      end)
    end
  end
  local settings, text = build.settings(options), source
  if type(source) == "table" then
    text = source[language]
    if text == nil then
      local other = language == "cl" and "gl" or "cl"
      errors.raise(
        "unsupported",
        'the source has no `%s` for this device; add it, or use cs.open("%s")',
        language,
        other
      )
    end
  end
  expect.type(text, "string", "the source")
  return program.from_recipe(function(read)
    return program.from_text(gpu, text --[[@as string]], settings.name or "source", "", settings, read)
  end)
end

---A program from a file of source, a binary or SPIR-V. Its includes are relative to it.
---@param gpu cs.Device
---@param path string
---@param options? cs.ProgramOptions
---@return cs.Program
function program.load(gpu, path, options)
  objects.fields(gpu, "Device")
  expect.text(path, "the path")
  if path:lower():find("%.lua$") then
    return require("computeshader.programs.lua_kernel").load(gpu, path, options)
  end
  local settings
  return program.from_recipe(function(read)
    local text, reason = read(path)
    local key = text
      and (text:sub(1, 8) == program.BINARY_MARK and "binary" or text:sub(1, 4) == SPIRV_MARK and "spirv")
    if key and #text > preprocessor.MOST_BYTES then
      text, reason = files.read(path)
    end
    if not text then
      errors.raise("io", "cannot read %s: %s", path, reason)
    elseif key then
      return require(LOADERS[key]).load(gpu, text, options, path)
    end
    settings = settings or build.settings(options)
    return program.from_text(
      gpu,
      text --[[@as string]],
      settings.name or path,
      files.folder(path),
      settings,
      read
    )
  end)
end

---@param name? string may be left out where there is one kernel
---@return cs.Kernel
function Program:kernel(name)
  local fields = objects.fields(self, "Program")
  local names, known = fields.kernel_names, {}
  for _, each in ipairs(names) do
    known[each] = true
  end
  if fields.units then
    errors.raise("argument", "%s is compiled but not linked; take its kernels from gpu:link", fields.name)
  elseif #names == 0 then
    errors.raise("argument", "%s has no kernel; one starts with `kernel void`", fields.name)
  elseif name == nil and #names > 1 then
    errors.raise(
      "argument",
      "%s has %d kernels (%s); name one",
      fields.name,
      #names,
      table.concat(names, ", ")
    )
  elseif name ~= nil then
    expect.choice(name, known, "kernel")
  end
  local object = kernel.new(self, name or names[1])
  fields.kernels[object] = true
  return object
end

---Bytes from which `gpu:program { binary = }` makes it again, on the same driver.
---@return string
function Program:binary()
  return require("computeshader.programs.binary").save(self)
end

---Runs a program that has one kernel.
---@param size cs.Size
---@param arguments? table
---@param options? cs.RunOptions
---@return cs.ProfileEvent? profile
function Program:run(size, arguments, options)
  local fields = objects.fields(self, "Program")
  fields.only_kernel = fields.only_kernel or objects.own(self, self:kernel())
  return fields.only_kernel:run(size, arguments, options)
end

---Builds the program and its live kernels anew, and changes nothing unless all of that works.
---@param self cs.Program
---@param fields table
---@param made cs.Object[] what to release afterwards: the new on failure, the old on success
local function rebuild(self, fields, made)
  fields.watched = {}
  local fresh = fields.recipe(watching_reader(fields.watched))
  made[1] = objects.adopt(fresh, { kernels = {} })
  local replacements = {}
  for old in pairs(fields.kernels) do
    if select(3, core.inspect(old)) then
      replacements[old] = fresh:kernel(old ~= fields.only_kernel and old.name or nil)
      made[#made + 1] = replacements[old]
    end
  end
  for old, new in pairs(replacements) do
    core.exchange(old, objects.adopt(new, { program = self }))
  end
  core.hide(fields.only_kernel)
  core.exchange(self, fresh)
  for _, key in ipairs({ "recipe", "watched", "kernels", "only_kernel", "owned" }) do
    core.inspect(self)[key], fields[key] = fields[key], nil
  end
end

---Rebuilds it if its file or an include has changed. Its Kernels follow.
---@return boolean? changed nil if the build failed; the old code is then still in use
---@return string? error
function Program:reload()
  local fields, changed = objects.fields(self, "Program"), false
  for path, text in pairs(fields.watched) do
    changed = changed or (read_source(path) or false) ~= text
  end
  if changed then
    local made = {}
    local ok, failure = pcall(rebuild, self, fields, made)
    for _, object in ipairs(made) do
      object:release()
    end
    fields.failure = not ok and failure or nil
  end
  if fields.failure then
    return nil, fields.failure
  end
  return changed
end

return program
