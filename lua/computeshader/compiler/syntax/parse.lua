-- The first pass: finds the syntax tree of the kernel's own function. Helpers are found as typing meets them.
local source = require "computeshader.compiler.syntax.source"

---@param unit cs.Translation
return function(unit)
  local fn = unit.fn
  unit.sources = {}
  unit.definition = type(fn) == "string" and source.of_text(fn)
    or source.find(fn --[[@as function]], nil, unit.sources)
  unit.name = unit.options.name or unit.definition.syntax.name or "kernel"
end
