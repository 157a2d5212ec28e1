local twice = require "sources.twice"

return { "int[]" }, function(values)
  values[0] = twice(values[0])
end
