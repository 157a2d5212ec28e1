local columns = require "bench.columns"
local cs = require "computeshader"

return function(backend)
  local peer = cs.devices(backend)[1].type == "gpu" and "CuPy" or "SciPy"
  return { columns.lua("lua5.4", "grids", backend), columns.python(peer, "grids", peer) }
end
