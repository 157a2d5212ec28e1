-- Programs: their kernels, and reloading.
local binary = require "computeshader.programs.binary"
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
---@field interfaces table<string, cs.Interface> by kernel, where they are known without the driver
---@field declare fun(name: string, slots: table[]): cs.Interface
---@field flags string|false that it was built with; false if it can have no binary
---@field finish? fun() waits for a build in the background, and raises if it failed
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

---@param self any
---@return any fields once it is built
local function built_fields(self)
  local fields = objects.fields(self, "Program")
  if fields.finish then
    fields.finish()
  end
  return fields
end

---Whether a build in the background has ended. It raises if that failed.
---@return boolean
function Program:ready()
  objects.fields(self, "Program")
  return errors.check(core.program_ready(self)) and built_fields(self) ~= nil
end

---@param name? string may be left out where there is one kernel
---@return cs.Kernel
function Program:kernel(name)
  local fields = built_fields(self)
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
  fields.kernels[objects.track(object)] = true
  return object
end

---Bytes from which `gpu:program { binary = }` makes it again, on the same driver.
---@return string
function Program:binary()
  return binary.save(self, built_fields(self))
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
  built_fields(fresh)
  local replacements = {}
  for old in pairs(fields.kernels) do
    if select(3, core.inspect(old)) and not objects.is_dropped(old) then
      replacements[old] = fresh:kernel(old ~= fields.only_kernel and old.name or nil)
      made[#made + 1] = replacements[old]
    end
  end
  for old, new in pairs(replacements) do
    kernel.exchange(old, objects.adopt(new, { program = self }))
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
