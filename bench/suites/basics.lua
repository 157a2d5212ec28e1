local columns = require "bench.columns"

return function(backend)
  return {
    columns.lua("lua5.4", "basics", backend),
    columns.lua("luajit", "basics", backend),
    columns.c("plain C", "plain_" .. backend),
    columns.python(backend == "cl" and "PyOpenCL" or "ModernGL", "basics", backend),
  }
end
