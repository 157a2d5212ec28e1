-- Separate compilation, and a device's built-in kernels.
local build = require "computeshader.programs.build"
local core = require "computeshader.core"
local errors = require "computeshader.base.errors"
local expect = require "computeshader.base.expect"
local files = require "computeshader.base.files"
local info = require "computeshader.opencl.info"
local objects = require "computeshader.base.objects"
local opencl = require "computeshader.opencl.require"
local program = require "computeshader.programs.program"
local prototype = require "computeshader.sources.cl_prototype"
local scanner = require "computeshader.sources.scanner"
local tokens = require "computeshader.sources.tokens"

local programs = {}

---@class cs.CompileOptions: cs.ProgramOptions
---@field headers? table<string, string> the text for each name that #include may give

local COMPILE_KEYS = expect.set("headers", "defines", "include", "options", "name")
local LINK_KEYS, BUILTIN_KEYS = expect.set("options", "name"), expect.set("name")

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
  local settings = build.settings(rest)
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
  opencl.fields(gpu, "separate compilation")
  expect.type(source, "string", "the source")
  local settings, headers = compile_settings(options)
  local name = settings.name or "source"
  return program.from_recipe(function(read)
    local prepared = build.prepare(gpu, source, name, "", settings, function(path)
      return headers[path] or read(path)
    end)
    objects.pace_collector(gpu, program.BYTES)
    local object, log =
      build.conclude(gpu, prepared, core.program(gpu, prepared.text, prepared.flags, "unit"))
    local units = prepared.interfaces
    return program.adopt(
      gpu,
      object,
      { name = name, source = source, log = log, kernel_names = {}, units = units }
    )
  end)
end

---@param gpu cs.Device
---@param compiled cs.Program[]
---@param options? { options?: string, name?: string }
---@return cs.Program
function programs.link(gpu, compiled, options)
  opencl.fields(gpu, "linking")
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
    local linked = program.from_driver(gpu, "objects", compiled, name, flags, interfaces)
    -- A linker's options are none for loading the binary.
    objects.adopt(linked, { flags = "" })
    return flags:find("-create-library", 1, true)
        and objects.adopt(linked, { units = interfaces, kernel_names = {} })
      or linked
  end)
end

---The device's built-in kernels of those names. Each name may have its parameters after it.
---@param gpu cs.Device
---@param wanted any
---@param options? { name?: string }
---@return cs.Program
function programs.load(gpu, wanted, options)
  opencl.fields(gpu, "a built-in kernel")
  local name = expect.optional(expect.options(options, BUILTIN_KEYS).name, "string", "`name`") or "built-in"
  local offered, names = {}, {}
  for _, each in ipairs(info.device(gpu, "built_in_kernels")) do
    offered[each] = true
  end
  if not next(offered) then
    errors.raise("unsupported", "%s has no built-in kernels", gpu.name)
  end
  wanted = type(wanted) == "string" and { wanted } or wanted
  local interfaces, empty = {}, scanner.scan({}, "cl")
  for i = 1, expect.list(wanted, "`builtin`, if not a string,") do
    for entry in expect.text(wanted[i], "a built-in kernel"):gmatch("[^;%s][^;]*") do
      local each, parameters = entry:match("^([^%s(]*)%s*(.*)$")
      names[#names + 1] = expect.choice(each, offered, "built-in kernel") and each or nil
      offered[each] = false
      if parameters:find("^%b()%s*$") then
        local scanned = scanner.scan(tokens.split(parameters), "cl")
        interfaces[each] = gpu.dialect.declare(each, prototype(scanned, 1), scanned)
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
  return program.adopt(gpu, program.from_driver(gpu, "builtin", table.concat(names, ";"), name, ""), {
    kernel_names = names,
    interfaces = interfaces,
    flags = false,
    declare = function(kernel_name, slots)
      return gpu.dialect.declare(kernel_name, slots, empty)
    end,
  })
end

return programs
