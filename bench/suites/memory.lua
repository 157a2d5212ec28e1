local columns = require "bench.columns"
local cs = require "computeshader"

return function(backend)
  local list = { columns.lua("lua5.4", "memory", backend), columns.lua("luajit", "memory", backend) }
  local peers = cs.devices(backend)[1].type == "gpu" and { "CuPy", "PyTorch" } or {}
  peers[#peers + 1] = backend == "cl" and "PyOpenCL" or "ModernGL"
  for _, peer in ipairs(peers) do
    list[#list + 1] = columns.python(peer, "memory", peer)
  end
  return columns.thrice(list)
end
