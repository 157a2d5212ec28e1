local columns = require "bench.columns"
local cs = require "computeshader"

return function(backend)
  local list = { columns.lua("lua5.4", "memory", backend), columns.lua("luajit", "memory", backend) }
  local on_gpu = cs.devices(backend)[1].type == "gpu"
  for _, peer in ipairs(on_gpu and { "CuPy", "PyTorch" } or { "PyOpenCL" }) do
    list[#list + 1] = columns.python(peer, "memory", peer)
  end
  return list
end
