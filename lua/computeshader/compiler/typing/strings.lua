-- Strings exist only while a kernel is compiled. One that holds a run-time number can be only a message, for
-- `print`, `assert` or `error`: a list of `pieces`, which the host puts together.
local captures = require "computeshader.compiler.typing.captures"
local ir = require "computeshader.compiler.ir.build"
local types = require "computeshader.compiler.ir.types"
local values = require "computeshader.compiler.typing.values"

local strings = {}

---@alias cs.Piece string|{ node: cs.Node, conversion?: string } text, or a value and how string.format shows it

---The key under which a message has its pieces, and no table of the user's has anything.
local PIECES = {}
local unpack = rawget(table, "unpack") or rawget(_G, "unpack")

---@param node cs.Node
---@return boolean is_known, any value as Lua has it, if it is a string or a constant
local function host_value(node)
  local number = types.is_numeric(node.type) and ir.number(node)
  if number then
    return true, (node.type == types.float or node.is_float) and number + 0.0 or math.floor(number)
  elseif node.constant ~= nil then
    return true, node.constant
  end
  return type(node.host) == "string" or ir.is_nil(node), node.host and values.identity(node)
end

---Calls one of Lua's functions while the kernel is compiled.
---@param c cs.Context
---@param fn function
---@param arguments cs.Node[]
---@return cs.Node[]? results nil if an argument is not known yet
function strings.fold(c, fn, arguments)
  local given = {}
  for i, argument in ipairs(arguments) do
    local is_known, value = host_value(argument)
    if not is_known then
      return nil
    end
    given[i] = value
  end
  local function convert(ok, ...)
    local results = {}
    for i = 1, ok and select("#", ...) or c:fail("%s", (tostring((...)):gsub("^.-:%d+: ", ""):gsub(" to '%?'", ""))) do
      results[i] = captures.constant((select(i, ...)))
    end
    return results
  end
  return convert(pcall(fn, unpack(given, 1, #arguments)))
end

---Fails, but first asks for the arguments as constants, which an unrolled loop or a captured number can give.
---@param c cs.Context
---@param arguments cs.Node[]
---@param format string
---@param ... any
---@return any
function strings.refuse(c, arguments, format, ...)
  for _, argument in ipairs(arguments) do
    c:prefer_constant(argument, true)
  end
  c:fail(format, ...)
end

---@param c cs.Context
---@param list (cs.Piece|cs.Node)[]
---@return cs.Node message
function strings.message(c, list)
  local pieces = {}
  for _, entry in ipairs(list) do
    local node = type(entry) == "table" and (entry.node or entry)
    for _, piece in ipairs(node and strings.pieces(node) or { node and { node = node } or entry }) do
      pieces[#pieces + 1] = piece.node
          and { node = c:pin(piece.node, "shown"), conversion = entry.conversion or piece.conversion }
        or piece
    end
  end
  return ir.static({ [PIECES] = pieces }, "message")
end

---@param node cs.Node
---@return cs.Piece[]? pieces if it is a message
function strings.pieces(node)
  return type(node.host) == "table" and rawget(node.host, PIECES) or nil
end

---Types some operands, which may be messages if the expression that they are in is one.
---@generic T
---@param c cs.Context
---@param list cs.Syntax[]
---@param first? integer the first that may be a message
---@param fn fun(c: cs.Context, list: cs.Syntax[], expands?: boolean): T
---@return T
function strings.as_messages(c, list, first, fn, expands)
  local outer = c.messages
  c.messages = first and {} or nil
  for i = first or 1, first and #list or 0 do
    local syntax = list[i]
    while syntax.tag == "parentheses" do
      syntax = syntax.inner
    end
    c.messages[syntax] = true
  end
  local result = fn(c, list, expands)
  c.messages = outer
  return result
end

---@param c cs.Context
---@param syntax cs.Syntax
---@return boolean is_message whether only `print`, `assert` or `error` will see its value
function strings.is_message(c, syntax)
  return c.messages and c.messages[syntax] or false
end

local function concatenate(a, b)
  return a .. b
end

---Lua's `..`.
---@param c cs.Context
---@param syntax cs.Syntax
---@param a cs.Node
---@param b cs.Node
---@return cs.Node
function strings.join(c, syntax, a, b)
  for _, node in ipairs({ a, b }) do
    if not (type(node.host) == "string" or strings.pieces(node) or types.is_numeric(node.type)) then
      c:fail("'..' joins strings and numbers, not %s", node)
    end
  end
  local format =
    "kernels have no strings to join with run-time numbers, except in a call of print, assert or error"
  return (strings.fold(c, concatenate, { a, b }) or {})[1]
    or strings.is_message(c, syntax) and strings.message(c, { a, b })
    or strings.refuse(c, { a, b }, format)
end

return strings
