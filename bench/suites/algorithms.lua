local columns = require "bench.columns"
local cs = require "computeshader"

return function(backend)
  local list = { columns.lua("lua5.4", "algorithms", backend) }
  local on_gpu = cs.devices(backend)[1].type == "gpu"
  for _, peer in ipairs(on_gpu and { "PyTorch", "CuPy" } or { "PyOpenCL", "CLBlast" }) do
    list[#list + 1] = columns.python(peer, "algorithms", peer)
  end
  list[#list + 1] = not on_gpu and { "plain LuaJIT", "scripts/with luajit bench/peers/algorithms.lua" } or nil
  return list
end
