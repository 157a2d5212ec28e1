-- Our C modules other than the core are optional: each fails to load where a library that it links is missing.
local modules = {}

---Takes the results of `pcall(require, name)`.
---@param ok boolean
---@param result any
---@return any module
---@return string? reason on one line, without the list of paths that were tried
function modules.optional(ok, result)
  if ok then
    return result
  end
  return nil, (tostring(result):gsub(":?\n\tno .*", ""):gsub("%s*\n%s*", " "))
end

return modules
