-- The copies that a Lua kernel reads in place of the images that it also writes.
local core = require "computeshader.core"
local extents = require "computeshader.data.extents"
local formats = require "computeshader.data.formats"
local image = require "computeshader.memory.image"
local transfer = require "computeshader.memory.transfer"

local function is_like(a, b)
  return a.format == b.format and a.width == b.width and a.height == b.height and a.depth == b.depth
end

local function whole(object)
  return { object, 0, 0, 0, object.width, object.height, object.depth }
end

---@param binding table
---@return fun(on: cs.Queue, values: any[])? before_launch nil if the kernel needs no copy
return function(binding)
  local copied, copies = {}, {}
  for _, resource in ipairs(binding.resources) do
    copied[#copied + 1] = resource.copy and resource or nil
  end
  return copied[1]
    and function(on, values)
      for i, resource in ipairs(copied) do
        local source, old = binding.images[resource], copies[i]
        if not (old and is_like(old, source)) then
          copies[i] =
            image.allocate(binding.gpu, formats.by_name[source.format], extents.of(source), nil, "read")
          core.hide(copies[i])
          if old then
            old:release()
          end
        end
        transfer.copy(on, whole(copies[i]), whole(source))
        for _, slot in ipairs(binding.slots_of[resource.copy]) do
          values[slot.index] = copies[i]
        end
      end
    end
end
