-- Adds the code by which the device finds the races that depend on data.
local ir = require "computeshader.compiler.ir.build"
local track = require "computeshader.compiler.races.tracking"
local watches = require "computeshader.compiler.races.watches"

---@param unit cs.Translation
return function(unit)
  local watched = {}
  -- Tracking finds all that a watch would, and does not depend on timing.
  for store, update in pairs(unit.races and unit.races.watched or {}) do
    local is_tracked = unit.tracked[ir.root(store[1]).resource] and unit.races.disturbing[store]
    watched[store] = not is_tracked and update or nil
  end
  if next(unit.tracked or {}) then
    unit.body = track(unit)
  end
  if next(watched) then
    unit.body = watches.add(unit, watched)
  end
end
