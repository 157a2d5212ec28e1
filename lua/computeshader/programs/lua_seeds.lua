-- A kernel that calls `math.random` takes each run's seed from the host's, so `math.randomseed` repeats both.
local layouts = require "computeshader.data.layouts"
local types = require "computeshader.data.types"

local floor, random = math.floor, math.random

-- All kernels share these, so a run draws once, whichever build it ends up with.
local first, second = { current = 0 }, { current = 0 }

-- Both are drawn even if a driver has no use for one, so that later runs are the same on every device.
local function draw()
  first.current = floor(random() * 2 ^ 32)
  second.current = floor(random() * 2 ^ 32)
end

---@param signature cs.Signature of a kernel that draws numbers
---@param slots integer[] of the seed's two words
return function(signature, slots)
  local layout = layouts.of(types.parse("uint"), "tight")
  table.insert(signature.extras, { holder = first, slot = slots[1], layout = layout })
  table.insert(signature.extras, { holder = second, slot = slots[2], layout = layout })
  signature.draw = draw
  function signature.take_draw(values)
    values[slots[1] or 0], values[slots[2] or 0] = first.current, second.current
  end
end
