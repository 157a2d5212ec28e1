-- What is wrong with a kernel, and where: thrown inside the compiler, worded once at its edge.
local errors = require "computeshader.base.errors"

local problem = {}

---@class cs.Place
---@field source cs.Source
---@field line integer
---@field caller? cs.Place where the helper that holds this place was called

local Problem = {}
local jit = package.loaded.jit
local LONGEST_LINE, MOST_CALLERS = 160, 8

---@param place cs.Place
---@return string
function problem.position(place)
  return place.source.name .. ":" .. place.line
end

---@param place cs.Place
---@return string text the place's line, to end a message with
function problem.quote(place)
  local text, start = place.source.text, 1
  for _ = 2, place.line do
    start = (text:find("\n", start, true) or #text) + 1
  end
  local line = text:match("^[ \t]*([^\n]*)", start):gsub("%c", " ")
  if #line > LONGEST_LINE then
    line = line:sub(1, LONGEST_LINE):gsub("[\192-\255][\128-\191]*$", "") .. "..."
  end
  return ("\n  %d | %s"):format(place.line, line)
end

---@param kind cs.ErrorKind
---@param place cs.Place?
---@param format string
---@param ... any
---@return table
function problem.new(kind, place, format, ...)
  local message = format:format(...)
  if place then
    message = problem.position(place) .. ": " .. message .. problem.quote(place)
    local count = 0
    while place.caller and count < MOST_CALLERS do
      local position = problem.position(place.caller)
      if position ~= problem.position(place) then
        message, count = message .. "\n  called from " .. position, count + 1
      end
      place = place.caller --[[@as cs.Place]]
    end
  end
  return setmetatable({ kind = kind, message = message }, Problem)
end

---@param place cs.Place?
---@param format string
---@param ... any
---@return any
function problem.throw(place, format, ...)
  error(problem.new("compile", place, format, ...))
end

---For what the language allows and this device cannot do.
---@param place cs.Place?
---@param format string
---@param ... any
function problem.unsupported(place, format, ...)
  error(problem.new("unsupported", place, format, ...))
end

---Calls `fn`, and raises its problem as the library's error.
---@generic T
---@param fn fun(...): T
---@param ... any
---@return T
function problem.guard(fn, ...)
  -- LuaJIT would spend ten times as long on tracing the compiler's recursion as on running it.
  local was_tracing = jit and jit.status()
  if was_tracing then
    jit.off()
  end
  local ok, result = pcall(fn, ...)
  if was_tracing then
    jit.on()
  end
  if ok then
    return result
  elseif getmetatable(result) == Problem then
    errors.raise(result.kind, "%s", result.message)
  end
  error(result, 0)
end

return problem
