local columns = require "bench.columns"
local cs = require "computeshader"

return function(backend)
  local list = { columns.lua("lua5.4", "arrays", backend) }
  for _, peer in
    ipairs(cs.devices(backend)[1].type == "gpu" and { "PyTorch", "torch.compile" } or { "NumPy" })
  do
    list[#list + 1] = columns.python(peer, "arrays", peer)
  end
  return list
end
