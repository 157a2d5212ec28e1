local columns = require "bench.columns"

return function(backend)
  return { columns.lua("lua5.4", "png", backend), columns.python("OpenCV", "opencv", "") }
end
