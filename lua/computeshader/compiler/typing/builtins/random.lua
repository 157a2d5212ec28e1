-- `math.random`. Each draw is a hash of the item's own 64-bit key and of how many it has drawn before.
local compare = require "computeshader.compiler.typing.compare"
local integers = require "computeshader.compiler.typing.integers"
local ir = require "computeshader.compiler.ir.build"
local operators = require "computeshader.compiler.typing.operators"
local registry = require "computeshader.compiler.typing.builtins.registry"
local scalars = require "computeshader.compiler.typing.scalars"
local types = require "computeshader.compiler.ir.types"

local arithmetic, literal, intrinsic = operators.arithmetic, ir.literal, ir.intrinsic
local int, uint, float = types.int, types.uint, types.float

---passes/random.lua declares these at the start of the kernel.
---@return cs.Node[] words the two of the key, and then the count
local function stream_of(c)
  local geometry = c.program.geometry
  geometry.stream = geometry.stream
    or {
      { name = "stream", type = uint },
      { name = "stream_2", type = uint },
      { name = "draws", type = uint },
    }
  local words = {}
  for i, variable in ipairs(geometry.stream) do
    words[i] = { op = "variable", type = uint, variable = variable }
  end
  return words
end

---@return cs.Node high, cs.Node low
local function draw(c)
  local words = stream_of(c)
  local low = c:pin(intrinsic("hash", uint, words[1], words[3]), "drawn")
  local high = c:pin(intrinsic("hash", uint, low, words[2]), "drawn")
  c:effect(ir.assign(words[3], ir.binary("+", uint, words[3], literal(1, uint))))
  return high, low
end

local function as_integer(c, node, what)
  node = types.is_integer(node.type) and node or scalars.whole_constant(node) or scalars.index(c, node, what)
  return c:pin(c.program.checked and scalars.value_of(node) or node, "limit")
end

local function between(c, first, last, high, low)
  local span = c:pin(arithmetic(c, "-", last, first), "span")
  local is_valid =
    ir.both(compare(c, "<=", first, last), compare(c, "<", scalars.value_of(span), literal(2 ^ 32, float)))
  local guard = c:check(is_valid, "the interval of math.random is empty, or holds over 2^32 numbers", {})
  local most = scalars.wrap(span, uint)
  local offset = intrinsic("scaled", uint, high, low, guard and ir.select(guard, most, ir.zero(uint)) or most)
  ir.bounded(offset, 0, math.max(0, (select(2, ir.range(most)))))
  if not c.program.checked then
    return arithmetic(c, "+", first, ir.convert(offset, first.type))
  end
  -- It is pinned even if nothing reads it, so that its fault counts.
  local result = integers.exact(c, "+", scalars.value_of(offset), first)
  result.high = math.min(result.high, math.max(select(2, ir.range(first)), (select(2, ir.range(last)))))
  result.is_float = nil
  return c:pin(result, "random")
end

registry.define("random", 0, 2, function(c, arguments)
  local limits = {}
  for i, argument in ipairs(arguments) do
    limits[i] = as_integer(c, argument, "a limit of math.random")
  end
  local high, low = draw(c)
  if #limits == 0 then
    -- 24 bits convert exactly, so that it is never 1.
    local bits = ir.convert(integers.on_words(c, ">>", high, literal(8)), int)
    return arithmetic(c, "*", bits, literal(2 ^ -24, float))
  elseif #limits == 1 and limits[1].constant == 0 then
    return { op = "long", type = int, low = -2 ^ 63, high = 2 ^ 63, high, low }
  end
  return between(c, limits[2] and limits[1] or literal(1), limits[#limits], high, low)
end)

registry.define("randomseed", 1, 2, function(c, arguments, name)
  local words, first, second = stream_of(c), literal(0, uint), literal(1, uint)
  for _, argument in ipairs(arguments) do
    argument = c:pin(scalars.whole_constant(argument) or argument, "seed")
    if operators.common(c, name, { argument }).kind ~= "scalar" then
      c:fail("%s takes numbers, not %s", name, argument)
    end
    local word = argument.type == float and ir.bits(argument) or scalars.wrap(argument, uint)
    first, second = intrinsic("hash", uint, first, word), intrinsic("hash", uint, second, word)
  end
  for i, value in ipairs({ first, second, ir.zero(uint) }) do
    c:effect(ir.assign(words[i], value))
  end
end)
