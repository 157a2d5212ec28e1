-- The operators that mean the same on the host's numbers whatever type a kernel gives them.

-- stylua: ignore
local SHARED = {
  ["+"] = function(a, b) return a + b end,
  ["-"] = function(a, b) return b and a - b or -a end,
  ["*"] = function(a, b) return a * b end,
  ["<"] = function(a, b) return a < b end,
  ["<="] = function(a, b) return a <= b end,
  [">"] = function(a, b) return a > b end,
  [">="] = function(a, b) return a >= b end,
  ["=="] = function(a, b) return a == b end,
  ["!="] = function(a, b) return a ~= b end,
}

---@param own table<string, function> by operator, or by the name of an intrinsic
---@return table<string, function> folds those, and the shared ones
return function(own)
  return setmetatable(own, { __index = SHARED })
end
