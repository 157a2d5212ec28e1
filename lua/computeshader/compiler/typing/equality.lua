-- Lua's `==` on any two values. compare.lua does numbers, vectors and booleans.
local compare = require "computeshader.compiler.typing.compare"
local families = require "computeshader.compiler.typing.families"
local flow = require "computeshader.compiler.typing.flow"
local ir = require "computeshader.compiler.ir.build"
local types = require "computeshader.compiler.ir.types"
local values = require "computeshader.compiler.typing.values"

local literal, bool = ir.literal, types.bool

local function is_lua_table(node)
  return node.op == "table" or type(node.host) == "table"
end

local function same_reference(c, a, b, overloaded)
  if a.options or b.options then
    local choice, other = a.options and a or b, a.options and b or a
    local has_tables, can_match = false, other.options ~= nil
    for _, option in ipairs(choice.options) do
      has_tables = has_tables or is_lua_table(option)
      can_match = can_match or rawequal(values.identity(option), values.identity(other))
    end
    if not has_tables then
      return can_match
          and ir.binary("==", bool, choice.selector, other.selector or values.number_of(c, other))
        or literal(false)
    end
    return flow.each_option(c, choice, function(option)
      return { same_reference(c, a.options and option or a, a.options and b or option, overloaded) }
    end)[1]
  elseif rawequal(values.identity(a), values.identity(b)) then
    return literal(true)
  end
  local result = is_lua_table(a) and is_lua_table(b) and overloaded(a, b)
  if not result and (a.variable or a).is_shared and (b.variable or b).is_shared then
    c:fail(
      "the kernel cannot tell whether these are one table, since they were made in a loop or a branch; compare a field"
    )
  end
  return result or literal(false)
end

---@param c cs.Context
---@param a cs.Node
---@param b cs.Node
---@param overloaded fun(a: cs.Node, b: cs.Node): cs.Node? what `__eq` says of two tables
---@return cs.Node
local function equal(c, a, b, overloaded)
  if b.optional and not a.optional then
    a, b = b, a
  end
  local optional = a.optional
  if optional then
    if optional.absent == "either" and (ir.is_nil(b) or b.type == bool or b.optional) then
      c:fail("this may be nil or false, and the kernel cannot tell which; test it with 'not'")
    end
    b = values.is_reference(b) and not b.optional and b or values.hold(c, b, "other")
    return flow.branch(c, optional.is_present, function()
      return { equal(c, optional.value, b, overloaded) }
    end, function()
      return { equal(c, optional.absent == false and literal(false) or values.NIL, b, overloaded) }
    end)[1]
  elseif ir.is_nil(a) or ir.is_nil(b) then
    if (a.is_element or b.is_element) and not c.is_unrolled then
      c:fail("an element of a buffer or an array is never nil; compare its index with the length")
    end
    return literal(ir.is_nil(a) and ir.is_nil(b))
  end
  a, b = a.type.family and families.as_choice(c, a) or a, b.type.family and families.as_choice(c, b) or b
  if values.is_reference(a) and values.is_reference(b) then
    return same_reference(c, a, b, overloaded)
  elseif values.is_reference(a) or values.is_reference(b) or (a.type == bool) ~= (b.type == bool) then
    local other = values.is_reference(a) and b or a
    return types.scalar(other.type) == other.type and literal(false)
      or c:fail("'==' and '~=' cannot compare %s with %s", a, b)
  end
  return compare(c, "==", a, b)
end

return equal
