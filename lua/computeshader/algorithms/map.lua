-- A function of the user's over each element. A kernel's parameters are fixed, so its text is written for each
-- pattern of operands. That text holds nothing of the user's: the function and the numbers are captured values.
local cs = require "computeshader"
local jobs = require "computeshader.toolbox.jobs"
local lang = require "computeshader.lang"
local slices = require "computeshader.algorithms.slices"

local unpack = table.unpack or unpack

local TEXT = [[
-- algorithms.map
local lang, call, values = ...
local function result_of(%s)
  return call(%s)
end
local function map(%s)
  local %s = lang.global_id()
  %s
end
return result_of, map
]]
local COORDINATES = { "x", "x, y", "x, y, z" }

local function storable(value)
  if value == nil then
    error("the function given to map returned nil")
  elseif type(value) == "boolean" then
    return value and 1 or 0
  end
  return value
end

---@param forms (integer|false)[] the axes of each operand and then of `out`: 1 for a plain buffer, and false for a value
---@return string
local function write_text(forms)
  local axes, place = 1, "x"
  for i, form in ipairs(forms) do
    if form and form > 1 then
      axes, place = form, ("%s:index(%s)"):format(i < #forms and "input" .. i or "out", COORDINATES[form])
    end
  end
  local at, names, arguments, reads = COORDINATES[axes], {}, {}, {}
  for i = 1, #forms - 1 do
    local name = "input" .. i
    arguments[i] = forms[i] and name or ("values[%d]"):format(i)
    if forms[i] then
      names[#names + 1] = name
      reads[#reads + 1] = forms[i] > 1 and ("%s:get(%s)"):format(name, at) or ("%s[%s]"):format(name, place)
    end
  end
  local result = ("result_of(%s)"):format(table.concat(reads, ", "))
  local store = forms[#forms] > 1 and ("out:set(%s, %s)"):format(at, result)
    or ("out[%s] = %s"):format(place, result)
  local inputs = table.concat(names, ", ")
  names[#names + 1] = "out"
  return TEXT:format(inputs, table.concat(arguments, ", "), table.concat(names, ", "), at, store)
end

local function list_type(element, axes)
  return axes > 1 and cs.grid(element, axes) or cs.array(element)
end

---The kernels for one function and one pattern of operands, by the type of their result.
---@param gpu cs.Device
---@param _ any the function's key
---@param ... any a form and a type for each operand, and then the form of `out`
local function new_mapper(gpu, _, ...)
  local pattern, forms, elements, types = { ... }, {}, {}, {}
  for i = 1, #pattern, 2 do
    forms[#forms + 1] = pattern[i]
    if pattern[i + 1] then
      elements[#elements + 1], types[#types + 1] = pattern[i + 1], list_type(pattern[i + 1], pattern[i])
    end
  end
  local mapper = { values = {}, pattern = pattern }
  local kernels = {}
  local current ---@type function
  local result ---@type cs.TypeSpec
  local is_current ---@type function?
  local function call(...)
    return storable(current(...))
  end
  local result_of, map = assert(load(write_text(forms)))(lang, call, mapper.values)
  local function build(_, element)
    types[#elements + 1] = list_type(element, forms[#forms])
    return gpu:kernel({ unpack(types) }, map, { live = true })
  end
  function mapper.use(fn)
    current = fn
  end
  function mapper.result_type()
    if not (is_current and is_current()) then
      result, is_current = gpu:result_type(elements, result_of)
    end
    return result
  end
  function mapper.kernel(element)
    kernels[element] = kernels[element] or gpu:cached(build, element)
    return kernels[element]
  end
  return mapper
end

---Whether the mapper was made for operands of these forms and types.
local function serves(mapper, operands, fields_of, form)
  local pattern = mapper.pattern
  for i = 1, #operands do
    local fields = fields_of[i]
    if
      pattern[2 * i] ~= (fields and fields.type)
      or fields and pattern[2 * i - 1] ~= (fields.dimensions or 1)
    then
      return false
    end
  end
  return #pattern == 2 * #operands + 1 and pattern[#pattern] == form
end

---Each function's last mapper, which is much quicker to test than to look up.
local function new_recent()
  return setmetatable({}, { __mode = "k" })
end

local function find_mapper(job, fn, operands, fields_of, form)
  local recent = job:plan(new_recent)
  if not (recent[fn] and serves(recent[fn], operands, fields_of, form)) then
    local pattern = {}
    for i = 1, #operands do
      local fields = fields_of[i]
      pattern[2 * i - 1], pattern[2 * i] = fields and (fields.dimensions or 1), fields and fields.type
    end
    pattern[#pattern + 1] = form
    recent[fn] = job.gpu:cached(new_mapper, jobs.key_of(job.gpu, fn), unpack(pattern))
  end
  return recent[fn]
end

---@param job cs.Job
---@param fn function
---@param operands any[]
---@param fields_of (cs.Buffer|false)[] each operand's fields, if it is a buffer
---@param model cs.Buffer|cs.Grid has the size of the result, and is a grid if any buffer is
---@param out? cs.Buffer
---@return cs.Buffer out
return function(job, fn, operands, fields_of, model, out)
  local mapper = find_mapper(job, fn, operands, fields_of, (out or model).dimensions or 1)
  local values, arguments, count = mapper.values, {}, 0
  mapper.use(fn)
  for i = 1, #operands do
    local operand, fields = operands[i], fields_of[i]
    values[i] = not fields and operand
    if fields then
      count = count + 1
      arguments[count] = fields.start and slices.take(job, operand, i, true) or operand
    end
  end
  local element = out and out.type or mapper.result_type()
  local kernel = mapper.kernel(element)
  local aligned = out and slices.take(job, out, 0, false) or jobs.new_like(model, element)
  arguments[count + 1] = aligned
  job:run(kernel, model, arguments)
  slices.put_back(job, out or aligned, aligned)
  return out or aligned
end
