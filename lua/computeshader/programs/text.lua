-- From a user's text to what the driver is given, and from the driver's log back to the user's lines.
local core = require "computeshader.core"
local errors = require "computeshader.base.errors"
local expect = require "computeshader.base.expect"
local preprocessor = require "computeshader.sources.preprocessor"
local scanner = require "computeshader.sources.scanner"
local tokens = require "computeshader.sources.tokens"

local source_text = {}

---What differs between the text of the two languages.
---@class cs.Language
---@field title string
---@field other_backend string the one that takes the other language
---@field layout_rules cs.Rules
---@field options string with which the driver reflects a build
---@field unreflected? fun(scanned: cs.Scanner, is_unit?: boolean): cs.Interface[]? its kernels, if it must do without
---@field locations string[] patterns for a place in the log; each captures the line
---@field raw_location? string the same, for a driver that takes no heed of #line
---@field link_failures string[] patterns for a log that is the linker's
---@field packs_small_types? boolean it has no 8-bit or 16-bit types, so a `uint[]` takes buffers of them
---@field has_own_macros? boolean its drivers define names that no standard reserves
---@field half_image_probe? string
---@field newest_version? fun(gpu: cs.Device): integer?
---@field adapt? fun(unit: cs.Unit, scanned: cs.Scanner, given: table<string, string>, taken?: table): cs.Adaptation?
---@field explain? fun(log: string, unit: cs.Unit): string? what the device lacks, if that is why a build failed
---@field is_foreign fun(unit: cs.Unit, scanned: cs.Scanner): any whether the text is in the other language
---@field assemble fun(unit: cs.Unit, scanned: cs.Scanner, defines: string, gpu: cs.Device): string
---@field condition_probe fun(condition: string, version?: string): string its kernel's group is 2 wide if it holds
---@field declare fun(name: string, slots: table[], scanned: cs.Scanner): cs.Interface

---A language, and how its programs take arguments.
---@class cs.Dialect: cs.Language
---@field value_rules cs.Rules the layout of an argument that is passed by value
---@field passes_whole_values? boolean a struct or an array is one slot, not one for each part
---@field has_samplers? boolean a sampler is an argument of its own, not a part of a texture
---@field generated_options string added to `options` for a Lua kernel
---@field describe fun(interface: cs.Interface, slots: table[], gpu: cs.Device): cs.Signature
---@field check_indirect? fun(on: cs.Queue, counts: cs.Buffer): cs.Buffer safe counts, where the backend does not check them
---@field spirv cs.SpirvTarget

---What a kernel takes, as plain data. Binaries store it, so a change here is a new version of their format.
---@class cs.Interface
---@field name string
---@field slots? table[] in place of those that the driver reflects
---@field declarations? cs.Declaration[] GLSL's
---@field whole_groups? boolean GLSL's

---@class cs.ProgramOptions
---@field defines? table<string, number|string|boolean>
---@field include? string|string[] folders
---@field options? string for the OpenCL compiler; -D and -I hold in GLSL too
---@field name? string what messages call the source
---@field async? boolean returns at once, and builds in the background

---In the fewest digits that give it back, and with a point whatever the locale has.
---@param value number
---@return string
local function spell_number(value)
  if value % 1 == 0 and math.abs(value) < 2 ^ 63 then
    return ("%d"):format(value)
  end
  local digits = 14
  local text
  repeat
    digits = digits + 1
    text = ("%." .. digits .. "g"):format(value):gsub("[^%de+-]+", ".")
  until digits == 17 or tonumber(text) == value
  return text
end

---@param name string
---@param value any
---@return string
local function spell(name, value)
  if type(value) == "number" and value - value == 0 then
    return spell_number(value)
  elseif
    type(value) == "string" and not (value:find("[%z\r\n]") or value:find("/[/*]") or value:find("\\%s*$"))
  then
    return value
  elseif value ~= true then
    local expected = "a finite number, a boolean, or one line of text with no comment"
    errors.raise("argument", "the define %s must be %s, not %s", name, expected, errors.describe(value))
  end
  return "1"
end

---@class cs.BuildSettings
---@field defines string[] each what would follow "#define"
---@field values table<string, string> the same by name, with "0" for those that are false
---@field folders string[]
---@field options string
---@field name? string
---@field is_async? boolean
---@field is_unit? boolean it is to be linked later

local KEYS = expect.set("defines", "include", "options", "name", "async")

---Checks the options and copies them, so that a reload builds with the same.
---@param options any
---@return cs.BuildSettings
function source_text.settings(options)
  options = expect.options(options, KEYS)
  local defines, folders, given = {}, {}, expect.optional(options.defines, "table", "`defines`") or {}
  local values = {}
  for name, value in pairs(given) do
    if
      type(name) ~= "string" or not (name:gsub("%([A-Za-z0-9_, ]*%)$", "")):find("^[A-Za-z_][A-Za-z0-9_]*$")
    then
      errors.raise("argument", "`defines` goes by name, like { SIZE = 8 }; %s is none", errors.describe(name))
    end
    values[name] = value ~= false and spell(name, value) or "0"
    defines[#defines + 1] = value ~= false and name .. " " .. values[name] or nil
  end
  table.sort(defines)
  local include = type(options.include) == "string" and { options.include } or options.include
  for i = 1, include == nil and 0 or expect.list(include, "`include`, if not one folder,") do
    folders[i] = expect.text(include[i], "a folder of `include`")
  end
  -- These two are taken out, since the scanner must know of them and drivers differ on quoting.
  local flags = " " .. (options.options == nil and "" or expect.text(options.options, "`options`"))
  local function take(flag, value)
    if flag == "I" then
      folders[#folders + 1] = value
    else
      local name, text = value:match("^([^=]*)=?(.*)$")
      values[name] = spell(name, value:find("=") and text or true)
      defines[#defines + 1] = name .. " " .. values[name]
    end
    return ""
  end
  flags = flags:gsub('%s%-([DI])%s*([^%s"]*)"([^"]*)"', function(flag, start, quoted)
    return take(flag, start .. quoted)
  end)
  flags = flags:gsub("%s%-([DI])%s*(%S+)", take)
  return {
    defines = defines,
    values = values,
    folders = folders,
    options = flags,
    is_async = expect.optional(options.async, "boolean", "`async`"),
    name = expect.optional(options.name, "string", "`name`"),
  }
end

---Puts the user's file and line in place of the driver's, and quotes the line.
---@param log string
---@param unit cs.Unit
---@param dialect cs.Dialect
---@return string
local function translate_log(log, unit, dialect)
  local lines, last_quoted = {}, nil
  for line in log:gmatch("[^\r\n]+") do
    local first
    local function place(number)
      -- Past the end is our own code, which fails only for a brace that the user left open.
      local at = tonumber(number) or 0
      local origin = at > 0
          and at <= preprocessor.MOST_BYTES
          and (unit.origins[at] or unit.origins[unit.last_code or 1])
        or nil
      first = first or origin
      return origin and ("%s:%d"):format(origin.file, origin.number) or "<defines>"
    end
    if dialect.raw_location then
      line = line:gsub(dialect.raw_location, function(number)
        return place(tonumber(number) - unit.lines_before)
      end)
    end
    for _, pattern in ipairs(dialect.locations) do
      local text, count = line:gsub(pattern, place)
      if count > 0 then
        line = text
        break
      end
    end
    lines[#lines + 1] = line:find("%S") and line or nil
    if first and first ~= last_quoted then
      lines[#lines + 1], last_quoted = preprocessor.quote(first), first
    end
  end
  return table.concat(lines, "\n")
end

---Has the driver decide a preprocessor condition that depends on its own macros.
---@param gpu cs.Device
---@param flags string
---@return fun(condition: string, version?: string): boolean?
local function condition_asker(gpu, flags)
  return function(condition, version)
    local text = gpu.dialect.condition_probe(condition, version)
    local key = flags .. text
    if gpu.cache[key] == nil then
      local probe, _, names = core.program(gpu, text, flags)
      local kernel, reflection = core.kernel(probe, probe and names or "")
      core.release(kernel)
      core.release(probe)
      if not kernel then
        return nil
      end
      gpu.cache[key] = reflection.group_size[1] == 2
    end
    return gpu.cache[key]
  end
end

---Reads a source again, with the changes that make it plain GLSL.
---@param adaptation cs.Adaptation
---@param text string
---@param name string
---@param folder string
---@param preprocessing cs.Preprocessing it is changed to match
---@return cs.Unit
local function read_adapted(adaptation, text, name, folder, preprocessing)
  local defines = {}
  for _, define in ipairs(preprocessing.defines) do
    defines[#defines + 1] = not adaptation.taken[define:match("^[%w_]*")] and define or nil
  end
  for _, define in ipairs(adaptation.defines) do
    defines[#defines + 1] = not adaptation.given[define:match("^[%w_]*")] and define or nil
  end
  preprocessing.defines = defines
  function preprocessing.rewrite(code)
    for _, rewrite in ipairs(adaptation.rewrites) do
      code = rewrite(code)
    end
    return code
  end
  local unit = preprocessor.run(text, name, folder, preprocessing)
  local before, after, first = adaptation.before or "", adaptation.after or "", unit.first_code or 1
  local list = tokens.split(before)
  for _, token in ipairs(unit.tokens) do
    list[#list + 1] = token
  end
  unit.lines[first] = before .. " " .. unit.lines[first]
  unit.lines[#unit.lines + 1], unit.tokens = after, tokens.split(after, list)
  return unit
end

---@param gpu cs.Device
---@param text string
---@param name string
---@param folder string
---@param settings cs.BuildSettings
---@param read fun(path: string): string?, string?
---@return cs.BuildInput
function source_text.prepare(gpu, text, name, folder, settings, read)
  local dialect = gpu.dialect
  local preprocessing = {
    defines = settings.defines,
    folders = settings.folders,
    read = read,
    newest_version = dialect.newest_version and dialect.newest_version(gpu),
    has_own_macros = dialect.has_own_macros,
    ask = condition_asker(gpu, settings.options),
  }
  local unit = preprocessor.run(text, name, folder, preprocessing)
  local scanned = scanner.scan(unit.tokens, dialect.layout_rules)
  if dialect.is_foreign(unit, scanned) then
    local advice = ('open a device for it with cs.open("%s"), or give { cl =, glsl = }'):format(
      dialect.other_backend
    )
    errors.raise("unsupported", "%s is not %s, which this device takes; %s", name, dialect.title, advice)
  end
  local adaptation = dialect.adapt and dialect.adapt(unit, scanned, settings.values)
  while adaptation do
    unit = read_adapted(adaptation, text, name, folder, preprocessing)
    scanned = scanner.scan(unit.tokens, dialect.layout_rules)
    adaptation = adaptation.is_early and dialect.adapt(unit, scanned, settings.values, adaptation.taken)
      or nil
  end
  local defines = {}
  for i, define in ipairs(preprocessing.defines) do
    defines[i] = "#define " .. define .. "\n"
  end
  local assembled = dialect.assemble(unit, scanned, table.concat(defines), gpu)
  local interfaces = dialect.unreflected and dialect.unreflected(scanned, settings.is_unit)
  return {
    kind = settings.is_unit and "unit" or "text",
    code = assembled,
    name = name,
    flags = (interfaces and "" or dialect.options) .. settings.options,
    interfaces = interfaces,
    source = text,
    is_async = settings.is_async,
    scanned = scanned,
    translate_log = function(log)
      return translate_log(log, unit, dialect)
    end,
    explain = function(log)
      return dialect.explain and dialect.explain(log, unit)
    end,
  }
end

return source_text
