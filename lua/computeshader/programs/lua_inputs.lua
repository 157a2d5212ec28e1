-- Where a run's arguments hold the numbers by which a build of a Lua kernel is chosen.
local expect = require "computeshader.base.expect"

---@return integer overlap 1 if a buffer that is written shares memory with another, and else 0
local function find_overlap(buffers, spans)
  for i = 2, #buffers do
    local a = spans[buffers[i]]
    for j = 1, i - 1 do
      local b = spans[buffers[j]]
      local is_shared = a.memory == b.memory and a.start < b.finish and b.start < a.finish
      if is_shared and (buffers[i].is_stored or buffers[j].is_stored) then
        return 1
      end
    end
  end
  return 0
end

---An integer that this build does not use may still rule it out, so its value is kept.
local function scalar_holder(parameter)
  if not parameter.bind then
    return nil
  end
  local bind, holder = parameter.bind, {}
  function parameter.bind(values, value, what)
    holder[1] = value
    return bind(values, value, what)
  end
  return holder
end

---@param part cs.Resource an argument, or a field or a component of one
---@param places table<cs.Resource, table>
---@return any value false if it was given as bytes
local function value_of(part, places, values)
  if not part.whole then
    return (places[part][1] or values)[places[part][2]]
  end
  local whole = value_of(part.whole, places, values)
  return type(whole) == "table"
      and rawget(type(part.key) == "number" and expect.components(whole) or whole, part.key)
    or false
end

---@param part cs.Resource an argument, or a field or a component of one
---@param parameters table<cs.Resource, cs.Parameter>
---@return cs.Reading reading of that part in the parameter's bytes
local function reading_of(part, parameters)
  if not part.whole then
    return { source = parameters[part], offset = 0, layout = parameters[part].layout }
  end
  local reading = reading_of(part.whole, parameters)
  local layout = reading.layout or { type = {} }
  local inner, offset = layout.element, layout.element and (part.key - 1) * layout.step or 0
  for i, field in ipairs(layout.type.fields or {}) do
    if field.name == part.key then
      inner, offset = layout.fields[i].layout, layout.fields[i].offset
    end
  end
  return { source = reading.source, offset = reading.offset + offset, layout = inner }
end

---@param binding table as programs/lua_binding.lua makes it
---@param variant cs.Variant
---@param list cs.Parameter[] the user's, by position
---@param checks cs.Checks it is given the formulas
---@return cs.BeforeRun choose
return function(binding, variant, list, checks)
  local overlap, places, wholes, parameters, buffers = { 0 }, {}, {}, {}, {}
  binding.integers = places
  function binding.part_value(part, values)
    return value_of(part, wholes, values)
  end
  for i, resource in ipairs(binding.resources) do
    local name = resource.type.name
    local is_integer = name == "int" or name == "uint"
    parameters[resource], buffers[#buffers + 1] = list[i], resource.kind == "buffer" and resource or nil
    if
      resource.kind == "value"
      and (
        is_integer
        or resource.type.fields
        or resource.type.kind == "vector" and resource.type.element.name ~= "float"
      )
    then
      local holder = scalar_holder(list[i]);
      (is_integer and places or wholes)[resource] = { holder, holder and 1 or list[i].slot }
    elseif resource.length then
      binding.extents[resource.length] = binding.extents[resource]
    end
  end

  local family = variant.family
  checks.choice = variant.index

  local function start(values, items)
    local parts = setmetatable({}, {
      __index = function(_, part)
        return value_of(part, wholes, values)
      end,
    })
    return function(input)
      local kind, resource = input.kind, input.resource --[[@as cs.Resource]]
      if kind == "size" or kind == "overlap" then
        return kind == "size" and items or overlap, input.axis or 1
      elseif kind == "extent" then
        return binding.extents[resource], input.axis or 1
      elseif resource.whole then
        return parts, resource, reading_of(resource, parameters)
      elseif resource.capture then
        return resource.capture, "current", { source = resource.capture, offset = 0 }
      end
      return places[resource][1] or values, places[resource][2], reading_of(resource, parameters)
    end
  end

  local function make_formulas(items, locate)
    local formulas, cell_of = family:formulas(items, locate)
    for _, number in ipairs(binding.derived) do
      local cell = formulas:input(number.holder, number.key, { source = number.parameter })
      formulas:output(number.slot, { cell }, "int", true)
    end
    for _, resource in ipairs(variant.translation.resources) do
      local slot, cells = resource.terms and binding.slots_of[resource][1], {}
      for i, term in ipairs(slot and resource.terms or {}) do
        cells[i] = cell_of(term)
      end
      if slot then
        formulas:output(slot.index, cells, resource.type.element.name)
      end
    end
    return formulas:finish()
  end

  local known_variants, locate = 0, nil
  return function(values, items)
    overlap[1], locate = find_overlap(buffers, binding.spans), locate or start(values, items)
    if known_variants ~= #family then
      checks.formulas, known_variants = make_formulas(items, locate), #family
    end
    local total, choice = items[1] * 1.0 * items[2] * items[3], checks.formulas:evaluate()
    local chosen = total == 0 and variant or family[choice] or family:add_for_run(locate, total)
    if chosen == variant then
      checks.formulas:publish(values, total == 0)
    end
    return chosen
  end
end
