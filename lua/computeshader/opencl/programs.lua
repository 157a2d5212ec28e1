-- Separate compilation and linking.
local build = require "computeshader.programs.build"
local errors = require "computeshader.base.errors"
local expect = require "computeshader.base.expect"
local files = require "computeshader.base.files"
local objects = require "computeshader.base.objects"
local program = require "computeshader.programs.program"
local source_text = require "computeshader.programs.text"

local programs = {}

---@class cs.CompileOptions: cs.ProgramOptions
---@field headers? table<string, string> the text for each name that #include may give

local COMPILE_KEYS = expect.set("headers", "defines", "include", "options", "name")
local LINK_KEYS = expect.set("options", "name")

---@param options any
---@return cs.BuildSettings settings
---@return table<string, string> headers by path
local function compile_settings(options)
  local rest, headers = {}, {}
  for key, value in pairs(expect.options(options, COMPILE_KEYS)) do
    rest[key] = value
  end
  for name, text in pairs(expect.optional(rest.headers, "table", "`headers`") or {}) do
    local path = files.join("", expect.type(name, "string", 'a key of `headers`, like { ["a.h"] = text },'))
    headers[path] = expect.type(text, "string", "the header " .. name)
  end
  rest.headers = nil
  local settings = source_text.settings(rest)
  settings.is_unit = true
  -- So that a header in a folder finds one that is in none.
  settings.folders[#settings.folders + 1] = next(headers) and "" or nil
  return settings, headers
end

---@param gpu cs.Device
---@param source string
---@param options? cs.CompileOptions
---@return cs.Program
function programs.compile(gpu, source, options)
  objects.opencl_fields(gpu, "separate compilation")
  expect.type(source, "string", "the source")
  local settings, headers = compile_settings(options)
  local name = settings.name or "source"
  return program.from_recipe(function(read)
    local input = source_text.prepare(gpu, source, name, "", settings, function(path)
      return headers[path] or read(path)
    end)
    return objects.adopt(build(gpu, input), { kernel_names = {}, units = input.interfaces })
  end)
end

---@param gpu cs.Device
---@param compiled cs.Program[]
---@param options? { options?: string, name?: string }
---@return cs.Program
function programs.link(gpu, compiled, options)
  objects.opencl_fields(gpu, "linking")
  options = expect.options(options, LINK_KEYS)
  local flags = options.options == nil and "" or expect.text(options.options, "`options`")
  local names, interfaces, owners = {}, {}, {}
  if expect.list(compiled, "the objects") == 0 then
    errors.raise("argument", "there is nothing to link; give a list of what gpu:compile returned")
  end
  for i, object in ipairs(compiled) do
    local fields = objects.fields_on(gpu, object, "Program", ("object %d"):format(i))
    if not fields.units then
      errors.raise("argument", "object %d, %s, is linked already; make it with gpu:compile", i, fields.name)
    end
    names[i] = fields.name
    for _, interface in ipairs(fields.units) do
      if owners[interface.name] then
        errors.raise(
          "link",
          "objects %d and %d both define the kernel %s",
          owners[interface.name],
          i,
          interface.name
        )
      end
      interfaces[#interfaces + 1], owners[interface.name] = interface, i
    end
  end
  local name = expect.optional(options.name, "string", "`name`") or table.concat(names, " + ")
  return program.from_recipe(function()
    local linked =
      build(gpu, { kind = "objects", code = compiled, name = name, flags = flags, interfaces = interfaces })
    -- The linker's options are not valid when its binary is loaded.
    objects.adopt(linked, { flags = "" })
    return flags:find("-create-library", 1, true)
        and objects.adopt(linked, { units = interfaces, kernel_names = {} })
      or linked
  end)
end

return programs
