-- A kernel that calls `math.random` takes each run's seed from the host's, so `math.randomseed` repeats both.
local random = math.random

---@param before_launch? fun(on: cs.Queue, values: any[])
---@param slots? integer[] of the seed's two words, where the kernel draws numbers
---@return fun(on: cs.Queue, values: any[])? before_launch
return function(before_launch, slots)
  if not slots then
    return before_launch
  end
  return function(on, values)
    -- Both are drawn even if a driver has no use for one, so that later runs are the same on every device.
    for word = 1, 2 do
      values[slots[word] or 0] = math.floor(random() * 2 ^ 32)
    end
    if before_launch then
      before_launch(on, values)
    end
  end
end
