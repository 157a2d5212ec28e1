local columns = require "bench.columns"
local cs = require "computeshader"

return function(backend)
  local list = { columns.lua("lua5.4", "arrays", backend) }
  local on_gpu = cs.devices(backend)[1].type == "gpu"
  for _, peer in ipairs(on_gpu and { "PyTorch", "torch.compile" } or { "NumPy" }) do
    list[#list + 1] = columns.python(peer, "arrays", peer)
  end
  list[#list + 1] = columns.python("SciPy", "neighbours", "")
  return list
end
