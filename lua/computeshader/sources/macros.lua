-- Macro expansion, so that the scanner sees declarations as the driver will.
local errors = require "computeshader.base.errors"
local tokens = require "computeshader.sources.tokens"

local macros = {}

local MOST_TOKENS, DEEPEST = 4000000, 100

---@class cs.Macro
---@field body string[]
---@field parameters? table<string, integer>
---@field arity? integer
---@field busy? boolean it is being expanded, so its name stands for itself

---@class cs.Macros
---@field defined table<string, cs.Macro>
---@field package budget integer
local Macros = {}
Macros.__index = Macros

---@return cs.Macros
function macros.new()
  return setmetatable({ defined = {}, budget = MOST_TOKENS }, Macros)
end

---@param text string what follows "#define"
function Macros:define(text)
  local name, rest = text:match("^%s*([A-Za-z_][A-Za-z0-9_]*)(.*)$")
  if not name then
    return
  end
  local list, body = rest:match("^%((.-)%)(.*)$")
  local macro = { body = tokens.split(body or rest) }
  if list then
    macro.parameters, macro.arity = {}, 0
    for parameter in list:gmatch("[^,%s]+") do
      macro.arity = macro.arity + 1
      macro.parameters[parameter == "..." and "__VA_ARGS__" or parameter:gsub("%.", "")] = macro.arity
    end
  end
  self.defined[name] = macro
end

---Takes a call's arguments off the stack, whose top is its "(".
---@param stack any[]
---@param arity integer
---@return string[][]
local function pop_arguments(stack, arity)
  local arguments, depth = { {} }, 0
  table.remove(stack)
  while #stack > 0 do
    local token = table.remove(stack)
    depth = depth + (token == "(" and 1 or token == ")" and -1 or 0)
    if depth < 0 then
      break
    elseif type(token) == "table" then
      token.busy = nil
    elseif token == "," and depth == 0 and #arguments < arity then
      arguments[#arguments + 1] = {}
    else
      table.insert(arguments[#arguments], token)
    end
  end
  return arguments
end

---@package
---@param macro cs.Macro
---@param arguments string[][]
---@param depth integer
---@return string[]
function Macros:substitute(macro, arguments, depth)
  local body, result = macro.body, {}
  for i, token in ipairs(body) do
    local index = macro.parameters and macro.parameters[token]
    local pasted, piece = body[i - 1] == "##", index and (arguments[index] or {}) or { token }
    if token == "##" or token == "#" then
      piece = {}
    elseif body[i - 1] == "#" then
      piece = { '"' .. table.concat(piece) .. '"' }
    elseif index and not pasted and body[i + 1] ~= "##" then
      piece = self:expand(piece, {}, depth + 1)
    elseif #piece == 0 then
      piece = { "" } -- so that a paste has something to join
    end
    self:spend(#piece)
    for j, part in ipairs(piece) do
      if pasted and j == 1 and #result > 0 then
        self:spend(#result[#result])
        result[#result] = result[#result] .. part
      else
        result[#result + 1] = part
      end
    end
  end
  return result
end

---@package
---@param count integer
function Macros:spend(count)
  self.budget = self.budget - count - 1
  if self.budget < 0 then
    errors.raise("compile", "the source's macros expand to more than %d tokens", MOST_TOKENS)
  end
end

---@param list string[]
---@param output string[] added to
---@param depth? integer
---@return string[] output
function Macros:expand(list, output, depth)
  if (depth or 0) > DEEPEST then
    errors.raise("compile", "the source's macro calls nest more than %d deep", DEEPEST)
  end
  -- What is still to be read, last first. A macro on it marks the end of that macro's expansion.
  local stack = {}
  for i = #list, 1, -1 do
    stack[#stack + 1] = list[i]
  end
  while #stack > 0 do
    local token = table.remove(stack)
    local macro = self.defined[token]
    local expands = macro and not macro.busy
    while expands and macro.parameters and type(stack[#stack]) == "table" do
      table.remove(stack).busy = nil
    end
    if type(token) == "table" then
      token.busy = nil
    elseif expands and (not macro.parameters or stack[#stack] == "(") then
      local arguments = macro.parameters and pop_arguments(stack, macro.arity) or {}
      local result = self:substitute(macro, arguments, depth or 0)
      macro.busy, stack[#stack + 1] = true, macro
      for i = #result, 1, -1 do
        stack[#stack + 1] = result[i]
      end
    elseif token ~= "" then
      output[#output + 1] = token
    end
  end
  return output
end

return macros
