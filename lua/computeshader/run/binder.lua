-- Writes the function that puts a run's arguments into a plan's slots. Lua 5.4 takes twice as long over a loop
-- that does the same. The function holds nothing of any one kernel, so kernels with like parameters share it.
local core = require "computeshader.core"
local errors = require "computeshader.base.errors"
local objects = require "computeshader.base.objects"

local OPENING = [[
local count_keys, no_table, find_argument, check_keys, check_counters = ...
return function(plan, arguments, size)
  local given, values, bound, binds, value = count_keys(arguments), plan.values, plan.bound, plan.binds
  if not given then arguments, given = no_table(plan, arguments, size), 0 end
]]
local FIND = [[
  value = arguments[$name]
  if value == nil then
    value = arguments[$position]
    if value == nil then value, given = find_argument(plan, $index, arguments, given) end
  end
]]
local SET_FLOAT = [[
  values[$slot] = value
]]
local SET_SCALAR = [[
  if value ~= values[$slot] then values[$slot], plan.is_repeat = value, false end
]]
local SET_OTHER = [[
  values[$slot], plan.is_repeat = value, false
]]
-- No argument equals `bound` itself, which is what stays there if the parameter raises half way.
local BIND = [[
  if value ~= bound[$index] then
    bound[$index] = bound $changed
    if binds[$index](values, value, $label) then bound[$index] = value end
  end
]]
local CLOSING = [[
  if given ~= $count then check_keys(plan, arguments) end
]]

local SETTERS = { float = SET_FLOAT, int = SET_SCALAR, uint = SET_SCALAR, bool = SET_SCALAR }
for _, name in ipairs({ "vec2", "vec3", "vec4", "mat2", "mat3", "mat4" }) do
  SETTERS[name] = SET_FLOAT
end

---@param plan cs.Plan
---@return string
local function names_of(plan)
  local names = {}
  for i, parameter in ipairs(plan.parameters) do
    names[i] = parameter.name
  end
  return table.concat(names, ", ")
end

local NO_ARGUMENTS = {}

---Raises unless the arguments were left out.
---@param plan cs.Plan
---@param arguments any
---@param size any
---@return table
local function no_table(plan, arguments, size)
  if arguments ~= nil then
    local hint = objects.type_name(arguments) and "; put braces around them" or ""
    errors.raise("argument", "the arguments must be one table, not %s%s", errors.describe(arguments), hint)
  elseif type(size) == "table" and plan.by_key[next(size) or 0] and type(size[1]) ~= "number" then
    errors.raise("argument", "the size comes before the arguments: run(size, { ... })")
  end
  return NO_ARGUMENTS
end

---Raises for a key that names no parameter, or one that another key names too.
---@param plan cs.Plan
---@param arguments table
local function check_keys(plan, arguments)
  local seen = {}
  for key in next, arguments do
    local parameter = plan.by_key[key]
    if parameter == false then
      local shared = type(key) == "number" and ("binding or location %d"):format(key - 1)
        or ("the name %q"):format(key)
      errors.raise(
        "argument",
        "several parameters have %s; give the arguments by these names: %s",
        shared,
        names_of(plan)
      )
    elseif not parameter and type(key) == "number" then
      errors.raise(
        "argument",
        "%s has no parameter for list entry %s; it takes (%s)",
        plan.name,
        key,
        names_of(plan)
      )
    elseif not parameter then
      errors.unknown("argument", key, plan.by_key)
    elseif seen[parameter] then
      errors.raise("argument", "%s is given twice", parameter.label)
    end
    seen[parameter] = true
  end
end

---Counters at one binding lie in one buffer, each at its own offset.
---@param plan cs.Plan
local function check_counters(plan)
  for _, a in ipairs(plan.counters) do
    for _, b in ipairs(plan.counters) do
      if a.counter_binding == b.counter_binding and plan.values[a.slot] ~= plan.values[b.slot] then
        errors.raise("argument", '"%s" and "%s" share a binding; give both the same buffer', a.name, b.name)
      end
    end
  end
end

---An argument that is given under an alias, or not at all.
---@param plan cs.Plan
---@param index integer
---@param arguments table
---@param given integer how many keys there are, and optional arguments that were left out
---@return any value
---@return integer given
local function find_argument(plan, index, arguments, given)
  local parameter = plan.parameters[index]
  for _, key in ipairs(parameter.keys) do
    if arguments[key] ~= nil then
      return arguments[key], given
    end
  end
  if not parameter.optional then
    check_keys(plan, arguments)
    errors.raise("argument", "%s is missing; %s takes (%s)", parameter.label, plan.name, names_of(plan))
  end
  plan.bound[index] = plan.bound -- so that nil is bound too
  return nil, given + 1
end

---@param plan cs.Plan
---@return string
local function write(plan)
  local parts = { OPENING }
  for index, parameter in ipairs(plan.parameters) do
    local words = {
      index = index,
      slot = parameter.slot,
      changed = parameter.notes_changes and "" or "plan.is_repeat = false",
      name = ("%q"):format(parameter.name),
      label = ("%q"):format(parameter.label),
      position = plan.by_key[parameter.position] == parameter and parameter.position or "nil",
    }
    local setter = parameter.bind and BIND or SETTERS[parameter.type] or SET_OTHER
    parts[#parts + 1] = (FIND .. setter):gsub("%$(%a+)", words)
  end
  parts[#parts + 1] = CLOSING:gsub("%$count", #plan.parameters)
  return table.concat(parts) .. (plan.counters and "  check_counters(plan)\n" or "") .. "end"
end

local by_text = setmetatable({}, { __mode = "v" })
-- With this file's name, errors skip the function's frame as they do the rest of the library's.
local CHUNK_NAME = debug.getinfo(1, "S").source .. " (generated)"

---@param plan cs.Plan
---@return fun(plan: cs.Plan, arguments: any, size: any)
return function(plan)
  local text = write(plan)
  local binder = by_text[text]
    or assert(load(text, CHUNK_NAME, "t"))(
      core.count_keys,
      no_table,
      find_argument,
      check_keys,
      check_counters
    )
  by_text[text] = binder
  return binder
end
