local columns = require "bench.columns"
local cs = require "computeshader"

return function(backend)
  local list = { columns.lua("lua5.4", "algorithms", backend) }
  local on_gpu = cs.devices(backend)[1].type == "gpu"
  -- The peers need only run once, and OpenCL's table comes first.
  if backend == "cl" then
    for _, peer in ipairs({ "PyOpenCL", "CLBlast", on_gpu and "PyTorch" or nil, on_gpu and "CuPy" or nil }) do
      list[#list + 1] = columns.python(peer, "algorithms", peer)
    end
    list[#list + 1] = not on_gpu and { "plain LuaJIT", "scripts/with luajit bench/peers/algorithms.lua" }
      or nil
  end
  return list
end
