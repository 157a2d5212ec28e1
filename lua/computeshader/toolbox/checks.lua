-- Checks on the algorithms' arguments.
local core = require "computeshader.core"
local cs = require "computeshader"
local errors = require "computeshader.base.errors"
local expect = require "computeshader.base.expect"
local objects = require "computeshader.base.objects"

local checks = {}

local MAX_ELEMENTS = 2 ^ 31 - 1
checks.MAX_ELEMENTS = MAX_ELEMENTS

-- A buffer's table of fields is several times quicker to read than the buffer itself.
local inspect = core.inspect

---@param buffer any
---@param what string
---@param use "read"|"write"|"readwrite"
---@param gpu? cs.Device the device that it must be on
---@return cs.Device
---@return cs.Buffer fields which `element` and `length` take in the buffer's place
function checks.buffer(buffer, what, use, gpu)
  local fields, type_name, is_alive = inspect(buffer)
  if type_name ~= "Buffer" then
    errors.raise("argument", "%s must be a Buffer, not %s", what, errors.describe(buffer))
  elseif not is_alive then
    objects.fields(buffer, "Buffer")
  elseif fields.length > MAX_ELEMENTS then
    errors.raise("argument", "%s has %d elements, and the limit is 2^31 - 1; pass slices", what, #buffer)
  elseif gpu and fields.device ~= gpu then
    errors.raise("argument", "%s belongs to another device; make it on this one", what)
  elseif fields.access ~= "readwrite" and fields.access ~= use then
    local format = '%s has access "%s", and this needs "%s"; leave `access` out'
    errors.raise("argument", format, what, fields.access, use)
  end
  return fields.device, fields
end

---@param buffer cs.Buffer
---@param what string
---@param element cs.TypeSpec
---@param other? cs.TypeSpec
function checks.element(buffer, what, element, other)
  if buffer.type ~= element and buffer.type ~= other then
    local wanted = other and element .. " or " .. other or element
    errors.raise("argument", "%s must hold %s, not %s", what, wanted, tostring(buffer.type))
  end
end

local NUMBERS = expect.set("int", "uint", "float")

---As `checks.buffer`, for one of plain numbers.
---@param buffer any
---@param what string
---@param use "read"|"write"|"readwrite"
---@param gpu? cs.Device
---@return cs.Device
---@return cs.Buffer fields
function checks.numbers(buffer, what, use, gpu)
  local device, fields = checks.buffer(buffer, what, use, gpu)
  if not NUMBERS[fields.type] then
    errors.raise("argument", "%s must hold int, uint or float, not %s", what, tostring(fields.type))
  end
  return device, fields
end

---@param buffer cs.Buffer
---@param what string
---@param length number
---@param reason string
function checks.length(buffer, what, length, reason)
  if buffer.length ~= length then
    errors.raise(
      "argument",
      "%s has %d elements, and must have %.0f (%s)",
      what,
      buffer.length,
      length,
      reason
    )
  end
end

---@param grid cs.Buffer|cs.Grid one that is a grid
---@return integer[]
function checks.size_of(grid)
  return { grid.width, grid.height, grid.dimensions == 3 and grid.depth or nil }
end

---Two grids must have one size, and a plain buffer the other's length.
---@param buffer any
---@param what string
---@param model any
---@param model_name string
function checks.shape(buffer, what, model, model_name)
  if not (buffer.dimensions and model.dimensions) then
    if buffer.length ~= model.length then
      checks.length(buffer, what, model.length, "as " .. model_name .. " has")
    end
  elseif
    buffer.width ~= model.width
    or buffer.height ~= model.height
    or buffer.depth ~= model.depth
    or buffer.dimensions ~= model.dimensions
  then
    local given, wanted = table.concat(checks.size_of(buffer), "x"), table.concat(checks.size_of(model), "x")
    errors.raise("argument", "%s is a grid of %s, and must be %s, as %s is", what, given, wanted, model_name)
  end
end

---@param a cs.Buffer
---@param b cs.Buffer
---@param names string
function checks.apart(a, b, names)
  local first, second = inspect(a), inspect(b)
  if (first.whole or a) ~= (second.whole or b) then
    return
  end
  local from_a, from_b = first.start or 0, second.start or 0
  if math.min(from_a + first.size, from_b + second.size) > math.max(from_a, from_b) then
    errors.raise("argument", "%s share memory; give each a buffer of its own", names)
  end
end

---An algorithm that works in place takes the same elements twice, but no other overlap.
---@param out cs.Buffer
---@param values cs.Buffer of the same length
---@param names string
function checks.same_or_apart(out, values, names)
  local first, second = inspect(out), inspect(values)
  if (first.start or 0) ~= (second.start or 0) or first.size ~= second.size then
    checks.apart(out, values, names)
  end
end

---@param value any
---@param what string
---@return number
function checks.finite(value, what)
  local size = math.abs(expect.type(value, "number", what) + 0.0)
  if size ~= size or size > 3.4028235e38 then
    errors.raise(
      "argument",
      "%s must be a finite number that a float can hold, not %s",
      what,
      tostring(value)
    )
  end
  return value
end

---@type table<string, function>
local from_text = setmetatable({}, { __mode = "v" })

---@param fn any a function or its text
---@param what string
---@return function
function checks.func(fn, what)
  if type(fn) ~= "string" then
    return expect.type(fn, "function", what)
  end
  local defined = from_text[fn] or cs.func(fn)
  from_text[fn] = defined
  return defined
end

return checks
