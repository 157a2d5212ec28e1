-- The functions that generated code calls, in what OpenCL C and GLSL share. `$name` is a language's word,
-- or a cast. A language that has a word of the same name needs none of these.
local long = require "computeshader.compiler.emit.runtime.long"

local runtime = {}

---Each is its text, or gives the text for a target.
---@type table<string, string|fun(target: cs.Target, language: cs.TargetLanguage): string?>
local FUNCTIONS = {}
for _, part in ipairs({
  require "computeshader.compiler.emit.runtime.division",
  require "computeshader.compiler.emit.runtime.elementary",
  require "computeshader.compiler.emit.runtime.floats",
  require "computeshader.compiler.emit.runtime.halves",
  require "computeshader.compiler.emit.runtime.ptx",
  (require "computeshader.compiler.emit.runtime.words"),
}) do
  for name, text in pairs(part) do
    FUNCTIONS[name] = text
  end
end

---@param name string
---@param target cs.Target
---@param language cs.TargetLanguage
---@return string? text of the function `cs_name`
function runtime.find(name, target, language)
  local text = FUNCTIONS[name] or long[target.language][name]
  if type(text) == "function" then
    return text(target, language)
  end
  return text
end

return runtime
