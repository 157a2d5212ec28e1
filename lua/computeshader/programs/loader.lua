-- `gpu:program` and `gpu:load`: which kind of source the user gave. The rarer kinds load on first use.
local binary = require "computeshader.programs.binary"
local build = require "computeshader.programs.build"
local errors = require "computeshader.base.errors"
local expect = require "computeshader.base.expect"
local files = require "computeshader.base.files"
local objects = require "computeshader.base.objects"
local preprocessor = require "computeshader.sources.preprocessor"
local program = require "computeshader.programs.program"
local source_text = require "computeshader.programs.text"

objects.keep_untraced()

local loader = {}

local SOURCE_KEYS = expect.set("cl", "glsl", "binary", "spirv", "builtin")
local SPIRV_MARK = "\3\2\35\7"

---For the sources that are not text.
---@type table<string, fun(gpu: cs.Device, input: any, options: any, path?: string): cs.Program>
local BUILDERS = {
  binary = function(gpu, ...)
    return build(gpu, binary.read(gpu, ...))
  end,
  spirv = function(gpu, ...)
    return build(gpu, require("computeshader.programs.spirv").read(gpu, ...))
  end,
  builtin = function(...)
    return require("computeshader.programs.builtin")(...)
  end,
}

---@param gpu cs.Device
---@param source string|{ cl?: string, glsl?: string, binary?: string, spirv?: string, builtin?: string|string[] }
---@param options? cs.ProgramOptions
---@return cs.Program
function loader.new(gpu, source, options)
  local language = objects.fields(gpu, "Device").shading_language
  local forms = type(source) == "table" and expect.options(source, SOURCE_KEYS) or {}
  for key, input in pairs(forms) do
    if BUILDERS[key] then
      if #errors.names(forms) > 1 then
        errors.raise("argument", "a source with `%s` must have nothing else", key)
      end
      return program.from_recipe(function()
        return BUILDERS[key](gpu, input, options)
      end)
    end
  end
  local settings = source_text.settings(options)
  if type(source) == "table" and source[language] == nil then
    local format = 'the source has no `%s` for this device; add it, or use cs.open("%s")'
    errors.raise("unsupported", format, language, gpu.dialect.other_backend)
  elseif type(source) == "table" then
    source = source[language]
  end
  local text = expect.type(source, "string", "the source")
  return program.from_recipe(function(read)
    return build(gpu, source_text.prepare(gpu, text, settings.name or "source", "", settings, read))
  end)
end

---A program from a file of source, a binary or SPIR-V. Its includes are relative to it.
---@param gpu cs.Device
---@param path string
---@param options? cs.ProgramOptions
---@return cs.Program
function loader.load(gpu, path, options)
  objects.fields(gpu, "Device")
  if expect.text(path, "the path"):lower():find("%.lua$") then
    return require("computeshader.programs.lua_kernel").load(gpu, path, options)
  end
  local settings
  return program.from_recipe(function(read)
    local text, reason = read(path)
    local key = text
      and (text:sub(1, 8) == binary.MARK and "binary" or text:sub(1, 4) == SPIRV_MARK and "spirv")
    if key and #text > preprocessor.MOST_BYTES then
      text, reason = files.read(path)
    end
    if not text then
      errors.raise("io", "cannot read %s: %s", path, reason)
    elseif key then
      return BUILDERS[key](gpu, text, options, path)
    end
    ---@cast text string
    settings = settings or source_text.settings(options)
    return build(
      gpu,
      source_text.prepare(gpu, text, settings.name or path, files.folder(path), settings, read)
    )
  end)
end

return loader
