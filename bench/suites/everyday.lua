local columns = require "bench.columns"

return function(backend)
  local has_gpu = require("computeshader").open(backend).type == "gpu"
  return {
    columns.lua("lua5.4", "everyday", backend),
    has_gpu and columns.python("plain CUDA", "everyday_cuda", "")
      or columns.python("FastNoiseLite", "everyday_noise", ""),
    columns.python("Taichi", "everyday_taichi", has_gpu and "cuda" or "cpu"),
  }
end
