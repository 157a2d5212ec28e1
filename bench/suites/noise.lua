local columns = require "bench.columns"

return function(backend)
  return { columns.lua("lua5.4", "noise", backend), columns.python("FastNoiseLite or NumPy", "noise", "") }
end
