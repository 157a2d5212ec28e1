-- Finds the resources that a kernel uses, and notes on each how it is used.
local ir = require "computeshader.compiler.ir.build"
local nodes = require "computeshader.compiler.ir.nodes"

local notes = {}

function notes.assign(node, stores)
  local resource = ir.root(node[1]).resource
  if resource then
    resource.is_stored, stores[resource] = true, (stores[resource] or 0) + 1
  end
end

function notes.wide(node)
  local resource = node[1].resource
  resource.views = resource.views or {}
  resource.views[node.type.count] = node.type
end

function notes.atomic(node)
  local resource, action = node[1].resource, node.action
  resource.atomics = resource.atomics or {}
  resource.atomics[action], resource.is_stored = true, resource.is_stored or action ~= "load"
end

function notes.texel(node)
  local image, sampler = node[1].resource, node.action == "sample" and node[3].resource
  image[node.action == "set" and "is_stored" or "is_read"] = true
  if sampler and not image.samplers[sampler] then
    image.samplers[sampler], image.samplers[#image.samplers + 1] = true, sampler
  end
end

---A run may give one buffer for several parameters, so a write to any of them may show in any other.
local function note_buffers(unit, mentions, stores)
  local buffers, stored = {}, 0
  for _, resource in ipairs(unit.resources) do
    if resource.kind == "buffer" and not resource.is_ours then
      buffers[#buffers + 1], stored = resource, stored + (resource.is_stored and 1 or 0)
    end
  end
  for _, buffer in ipairs(buffers) do
    buffer.is_read = buffer.is_read or mentions[buffer] > (stores[buffer] or 0)
    buffer.may_be_aliased = stored > (buffer.is_stored and not buffer.views and 1 or 0)
    unit.shares_buffers = unit.shares_buffers or buffer.is_read and buffer.is_stored
  end
end

---@param unit cs.Translation
return function(unit)
  local used, mentions, stores, geometry = {}, {}, {}, unit.geometry
  local function use(resource)
    used[#used + 1], mentions[resource] =
      not mentions[resource] and resource or nil, (mentions[resource] or 0) + 1
  end
  nodes.each(unit.body, function(node)
    local note = notes[node.op]
    if note then
      note(node, stores)
    elseif node.resource then
      use(node.resource)
    end
  end)
  for _, resource in ipairs({
    geometry.size,
    geometry.base,
    geometry.ids[1],
    geometry.ids[2],
    geometry.ids[3],
  }) do
    use(resource)
  end
  -- The parameters come first, so that they keep their order and their names.
  unit.resources = {}
  for _, list in ipairs({ unit.parameters, used }) do
    for _, resource in ipairs(list) do
      unit.resources[#unit.resources + 1] = mentions[resource]
          and (list ~= used or not resource.spec)
          and resource
        or nil
    end
  end
  note_buffers(unit, mentions, stores)
end
