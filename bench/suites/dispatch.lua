local columns = require "bench.columns"

return function(backend)
  return columns.thrice {
    columns.lua("lua5.4", "dispatch", backend),
    columns.lua("luajit", "dispatch", backend),
    columns.c("plain C", "plain_" .. backend .. " dispatch"),
    columns.python(backend == "cl" and "PyOpenCL" or "ModernGL", "basics", backend .. " dispatch"),
  }
end
