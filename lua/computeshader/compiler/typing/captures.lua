-- Values that a kernel reads from outside itself: upvalues, globals, and the fields of captured tables.
-- Each that can change is noted, with the way to read it again, so that a run can see whether it has.
-- A number or a boolean is a constant until it first changes, and a hidden argument from then on.
local ir = require "computeshader.compiler.ir.build"
local lang = require "computeshader.lang"
local registry = require "computeshader.compiler.typing.builtins.registry"
local scalars = require "computeshader.compiler.typing.scalars"
local source = require "computeshader.compiler.syntax.source"
local types = require "computeshader.compiler.ir.types"
local vectors = require "computeshader.lang.vectors"
local words = require "computeshader.lang.words"

local captures = {}

---@class cs.Capture
---@field path string the same in every translation of the kernel
---@field parent? cs.Capture the table or function that holds it, where that can change too
---@field owner any that table or function, as it was
---@field how "upvalue"|"field"|"length"|"count"|"guarded"|"snapshot"
---@field key any
---@field value any as it was
---@field needs_identity? boolean another table or function will not do in its place
---@field node? cs.Node its value on the device
---@field accepts? fun(value: any): boolean whether the hidden arguments of a live one can carry that value
---@field current any as a run last found it
---@field has_equality? boolean

---What a kernel remembers from one translation to the next, by each capture's path.
---@class cs.CaptureHistory
---@field values table<string, any>
---@field is_live table<string, any> true, or the type that last carried it
---@field is_constant table<string, boolean> the kernel cannot be compiled without its value
---@field has_changed table<any, boolean> also by the serial number of a table whose entries were copied

local LIBRARIES = { [math] = true, [lang] = true, [lang.bit] = true, [table] = true, [string] = true }
LIBRARIES[package.loaded.bit or math] = true
---Live numbers leave a quarter of the room for parameters to the kernel's own. Any more stay constants.
local MOST_LIVE = 192
local AXES = { "x", "y", "z", "w" }
local int, float = types.int, types.float

---@return cs.CaptureHistory
function captures.new_history()
  return { values = {}, is_live = {}, is_constant = {}, has_changed = {} }
end

---@param value any
---@param label? string
---@return cs.Node node for a value that will not be read again
function captures.constant(value, label)
  if type(value) == "number" then
    return scalars.captured(value)
  elseif type(value) == "boolean" then
    return ir.literal(value)
  end
  local parts, is_matrix = vectors.parts(value)
  for i, part in ipairs(parts or {}) do
    parts[i] = captures.constant(part)
  end
  return parts and captures.vector(parts, is_matrix) or ir.static(value, label)
end

---@param parts cs.Node[]
---@param is_matrix? boolean
---@return cs.Node
function captures.vector(parts, is_matrix)
  local scalar = is_matrix and float or int
  for _, part in ipairs(parts) do
    local is_large = part.type == int and not ir.within(part, -2 ^ 31, ir.INT_MAX)
    scalar = types.wider(
      scalar,
      not is_large and part.type.kind == "scalar" and part.type
        or ir.within(part, 0, 2 ^ 32 - 1) and types.uint
        or float
    )
  end
  for i, part in ipairs(parts) do
    parts[i] = ir.convert(part, types.like(part.type, scalar))
  end
  return ir.construct(
    is_matrix and types.matrix(#parts, parts[1].type.count) or types.vector(scalar, #parts),
    parts
  )
end

---@return cs.KernelType|"long"|nil carrier that holds the value exactly, or as a float would
local function carrier_of(value)
  if type(value) ~= "number" then
    return type(value) == "boolean" and types.bool or nil
  elseif value % 1 ~= 0 or not (value >= -2 ^ 63 and value < 2 ^ 63) then
    return float
  end
  return value >= -2 ^ 31 and value < 2 ^ 31 and int or "long"
end

local function live(c, capture, label)
  local carrier, name = carrier_of(capture.value), label:match("[%w_]*$")
  local function argument(data_type, of)
    return ir.resource({ kind = "hidden", name = name, type = data_type, capture = capture, of = of })
  end
  -- A number that has had a fraction stays a float while that is exact, so that it costs no further build.
  local was_float = c.program.history.is_live[capture.path] == float
  carrier = was_float and carrier == int and math.abs(capture.value) <= 2 ^ 24 and float or carrier
  c.program.history.is_live[capture.path] = carrier
  function capture.accepts(value)
    local needed = carrier_of(value)
    return needed == carrier
      or needed == int and (carrier == "long" or carrier == float and math.abs(value) <= 2 ^ 24)
  end
  if carrier == int then
    -- It may be a float later. Where it only serves as one, that needs no other code.
    local node = scalars.live(argument(int), true)
    node.as_float = argument(float)
    return node
  elseif carrier ~= "long" then
    return argument(carrier)
  end
  local high = argument(int, function(value)
    return math.floor((value - words.unsigned(value)) / 2 ^ 32)
  end)
  return scalars.live(argument(int, words.signed), scalars.is_float(capture.value), high)
end

local function note(c, owner, how, key, value)
  local program, parent = c.program, owner.capture
  parent = parent and not (type(parent.value) == "function" and parent.needs_identity) and parent or nil
  local name = type(key) == "string" and key or type(key) == "number" and "#" .. key or tostring(key)
  local path = (parent and parent.path or types.serial(owner.host)) .. "/" .. how:sub(1, 1) .. name
  local capture, history = program.captures[path], program.history
  if not capture then
    capture = { path = path, parent = parent, owner = owner.host, how = how, key = key, value = value }
    program.captures[path], program.captures[#program.captures + 1] = capture, capture
    local before = history.values[path]
    local has_changed = before ~= nil and not rawequal(before, value) and (before == before or value == value)
    local is_function = type(value) == "function"
    history.values[path], history.has_changed[path] = value, history.has_changed[path] or has_changed
    history.is_live[path] = history.is_live[path]
      or has_changed
      or program.is_live and (how == "upvalue" or not is_function)
    capture.needs_identity = is_function and not history.is_live[path]
  end
  return capture
end

---@param c cs.Context
---@param owner cs.Node the table or function that holds it
---@param how "upvalue"|"field"|"length"
---@param key any
---@param value any
---@param label string what the kernel calls it
---@return cs.Node
function captures.read(c, owner, how, key, value, label)
  if LIBRARIES[owner.host] or LIBRARIES[value] then
    return captures.constant(value, label)
  end
  local capture, history = note(c, owner, how, key, value), c.program.history
  local is_live = carrier_of(value)
    and history.is_live[capture.path]
    and not history.is_constant[capture.path]
  if is_live and not capture.node and c.program.live_count < MOST_LIVE then
    capture.node, c.program.live_count = live(c, capture, label), c.program.live_count + 1
  end
  if capture.node then
    return capture.node
  end
  local parts, is_matrix = vectors.parts(value)
  local node = parts and ir.static(value, label) or captures.constant(value, label)
  node.capture = node.op == "static" and capture or nil
  if not parts then
    return node
  end
  for i = 1, 4 do
    local part_key = is_matrix and i - 1 or AXES[i]
    local part = captures.read(c, node, "field", part_key, parts[i], label)
    parts[i] = parts[i] and part
  end
  return captures.vector(parts, is_matrix)
end

---@param object table
---@return integer count of its keys
function captures.count(object)
  local count = 0
  for _ in next, object do
    count = count + 1
  end
  return count
end

---Notes that the kernel has gone over all the keys of a table, so that a new one is seen.
---@param c cs.Context
---@param node cs.Node
function captures.note_keys(c, node)
  if type(node.host) == "table" and not LIBRARIES[node.host] then
    note(c, node, "count", "", captures.count(node.host))
  end
end

---@param c cs.Context
---@param node cs.Node a captured table
---@return boolean has_changed whether it, or a table that it lies in, has changed since an earlier translation
function captures.has_changed(c, node)
  local has_changed, capture = c.program.history.has_changed, node.capture
  local found = has_changed[types.serial(node.host)]
  while capture and not found do
    found, capture = has_changed[capture.path] or has_changed[types.serial(capture.owner)], capture.parent
  end
  return found or false
end

---@param c cs.Context
---@param syntax cs.Syntax a name that the function being typed does not declare
---@return cs.Node
function captures.outer(c, syntax)
  local value, upvalue, environment = source.outer_value(c.definition, syntax)
  local capture = c.owner.capture
  if environment and not registry.find(value) then
    return captures.read(c, ir.static(environment), "field", syntax.name, value, syntax.name)
  elseif upvalue and (syntax.declaration.assigned or capture and not capture.needs_identity) then
    return captures.read(c, c.owner, "upvalue", upvalue, value, syntax.name)
  elseif vectors.parts(value) then
    -- The name keeps its vector, but the components can change.
    return captures.read(c, ir.static(c.owner.host), "upvalue", upvalue, value, syntax.name)
  end
  return captures.constant(value, syntax.name)
end

return captures
