-- A built program as bytes. Users store these, so every later release must read the format in docs/opencl.md.
local core = require "computeshader.core"
local errors = require "computeshader.base.errors"
local expect = require "computeshader.base.expect"
local values = require "computeshader.programs.binary_values"

local binary = {}

local MARK, VERSION = "\137CSB\r\n\26\n", 1
binary.MARK = MARK
local HEADER_BYTES = #MARK + 8
local SECTIONS = { "driver", "name", "flags", "interfaces", "code" }
local KEYS = expect.set("name")

---@param number integer
---@return string
local function word(number)
  local function byte(place)
    return math.floor(number / 256 ^ place) % 256
  end
  return string.char(byte(0), byte(1), byte(2), byte(3))
end

---@param bytes string
---@param at integer
---@return integer?
local function word_at(bytes, at)
  local a, b, c, d = bytes:byte(at, at + 3)
  return d and a + 256 * (b + 256 * (c + 256 * d))
end

---@param gpu cs.Device
---@return string
local function driver_of(gpu)
  return table.concat({ gpu.backend, gpu.vendor, gpu.name, gpu.version, gpu.driver }, "\n")
end

---@param gpu cs.Device
local function check_device(gpu)
  if not gpu.features.binaries then
    errors.raise(
      "unsupported",
      "this driver has no program binaries; Mesa needs its shader cache on for them"
    )
  end
end

---@param built cs.Program
---@param name string
---@return cs.Interface
local function interface_of(built, name)
  if built.interfaces[name] then
    return built.interfaces[name]
  end
  local kernel, reflection = errors.check(core.kernel(built, name))
  core.release(kernel)
  return built.declare(name, reflection.slots)
end

---@param built cs.Program
---@param fields cs.Program its own
---@return string
function binary.save(built, fields)
  if fields.units then
    errors.raise(
      "unsupported",
      "%s is compiled but not linked; take the binary of gpu:link's result",
      fields.name
    )
  elseif not fields.flags then
    errors.raise("unsupported", "%s is a Lua kernel or a built-in one, and those have no binary", fields.name)
  end
  check_device(fields.device)
  local interfaces = {}
  for i, name in ipairs(fields.kernel_names) do
    interfaces[i] = interface_of(built, name)
  end
  local sections = {
    driver = driver_of(fields.device),
    name = fields.name,
    flags = fields.flags,
    interfaces = values.encode(interfaces),
    code = errors.check(core.program_binary(built)),
  }
  local parts = {}
  for i, key in ipairs(SECTIONS) do
    parts[i] = word(#sections[key]) .. sections[key]
  end
  local body = table.concat(parts)
  return MARK .. word(VERSION) .. word(core.checksum(body)) .. body
end

---@param bytes string
---@return table? sections nil if anything is amiss
local function split(bytes)
  if word_at(bytes, #MARK + 5) ~= core.checksum(bytes:sub(HEADER_BYTES + 1)) then
    return nil
  end
  local sections, at = {}, HEADER_BYTES + 1
  for _, key in ipairs(SECTIONS) do
    local size = word_at(bytes, at)
    if not size or size > #bytes then
      return nil
    end
    sections[key], at = bytes:sub(at + 4, at + 3 + size), at + 4 + size
  end
  local ok, interfaces = pcall(values.decode, sections.interfaces)
  sections.interfaces = interfaces
  return at == #bytes + 1 and ok and type(interfaces) == "table" and sections or nil
end

---@param driver string
---@return string
local function spell(driver)
  return (driver:sub(1, 1000):gsub("\n$", ""):gsub("%c", ", "))
end

---@param gpu cs.Device
---@param bytes any
---@param options? { name?: string }
---@param path? string
---@return cs.BuildInput
function binary.read(gpu, bytes, options, path)
  local name = expect.optional(expect.options(options, KEYS).name, "string", "`name`")
  local what, version = path or "the binary", word_at(expect.type(bytes, "string", "`binary`"), #MARK + 1)
  if bytes:sub(1, #MARK) ~= MARK then
    errors.raise(
      "argument",
      '%s is not from program:binary(), or was stored as text; open files with "wb" and "rb"',
      what
    )
  elseif version and version ~= VERSION then
    local format = "%s has format %.0f, and this release reads %d; build it again from its source"
    errors.raise("unsupported", format, what, version, VERSION)
  end
  local sections = split(bytes)
  if not sections then
    errors.raise("argument", "%s is truncated or altered; build it again from its source", what)
  end
  ---@cast sections table
  if sections.driver ~= driver_of(gpu) then
    local format = "%s is for another driver; build it again from its source\n  made on: %s\n  this is: %s"
    errors.raise("unsupported", format, what, spell(sections.driver), spell(driver_of(gpu)))
  end
  check_device(gpu)
  sections.kind, sections.name = "binary", name or sections.name
  return sections
end

return binary
