-- Where a run's arguments hold the numbers by which a build of a Lua kernel is chosen.
local expect = require "computeshader.base.expect"

---@return function update that notes in `overlap` whether a buffer that is written shares memory with another
local function overlap_finder(binding, family, overlap)
  local buffers, spans, variants = {}, binding.spans, 0
  for _, resource in ipairs(binding.resources) do
    buffers[#buffers + 1] = resource.kind == "buffer" and resource or nil
  end
  return buffers[2]
    and function()
      -- A new variant may write a buffer that the others do not.
      if binding.is_rebound or variants ~= #family then
        binding.is_rebound, variants, overlap[1] = false, #family, 0
        for i = 2, #buffers do
          local a = spans[buffers[i]]
          for j = 1, i - 1 do
            local b = spans[buffers[j]]
            local is_shared = a.memory == b.memory and a.start < b.finish and b.start < a.finish
            if is_shared and (buffers[i].is_stored or buffers[j].is_stored) then
              overlap[1] = 1
            end
          end
        end
      end
    end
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

---@param binding table as programs/lua_binding.lua makes it
---@param variant cs.Variant
---@param parameters cs.Parameter[] the user's, by position
---@return cs.BeforeRun choose
return function(binding, variant, parameters)
  local overlap, places, wholes, choose = { 0 }, {}, {}, nil
  binding.integers = places
  local find_overlap = overlap_finder(binding, variant.family, overlap)
  for i, resource in ipairs(binding.resources) do
    local name = resource.type.name
    local is_integer = name == "int" or name == "uint"
    if
      resource.kind == "value"
      and (
        is_integer
        or resource.type.fields
        or resource.type.kind == "vector" and resource.type.element.name ~= "float"
      )
    then
      local holder = scalar_holder(parameters[i]);
      (is_integer and places or wholes)[resource] = { holder, holder and 1 or parameters[i].slot }
    elseif resource.length then
      binding.extents[resource.length] = binding.extents[resource]
    end
  end

  local function start(values, items)
    for resource, output in pairs(variant.proof.outputs) do
      local slot = binding.slots_of[resource][1]
      values[slot and slot.index or 0] = output
    end
    local parts = setmetatable({}, {
      __index = function(_, part)
        return value_of(part, wholes, values)
      end,
    })
    return variant.family:chooser(variant, function(input)
      local kind, resource = input.kind, input.resource --[[@as cs.Resource]]
      if kind == "size" or kind == "overlap" then
        return kind == "size" and items or overlap, input.axis or 1
      elseif kind == "extent" then
        return binding.extents[resource], input.axis or 1
      elseif resource.whole then
        return parts, resource
      elseif resource.capture then
        return resource.capture, "current"
      end
      return places[resource][1] or values, places[resource][2]
    end)
  end

  return function(values, items)
    if find_overlap then
      find_overlap()
    end
    choose = choose or start(values, items)
    return choose(items)
  end
end
