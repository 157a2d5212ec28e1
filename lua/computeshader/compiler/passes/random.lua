-- Starts each item's stream of random numbers, from the run's seed and the item's place in the run.
local ir = require "computeshader.compiler.ir.build"
local nodes = require "computeshader.compiler.ir.nodes"
local types = require "computeshader.compiler.ir.types"

local uint = types.uint
---Odd, and otherwise unrelated: the fractions of the square roots of some primes.
local STEPS = { { 0, 0x6A09E667, 0xBB67AE85 }, { 0x3C6EF373, 0xA54FF53B, 0x510E527F } }

---@param unit cs.Translation
return function(unit)
  local stream, ids = unit.geometry.stream, unit.geometry.ids
  if not stream then
    return
  end
  local body = { op = "block" }
  for i, steps in ipairs(STEPS) do
    local word = ir.resource({ kind = "hidden", name = "seed", type = uint, seed_word = i })
    for axis, step in ipairs(steps) do
      local term = ir.binary("*", uint, ir.bits(ir.resource(ids[axis])), ir.literal(step, uint))
      word = step == 0 and word or ir.binary("+", uint, word, term)
    end
    word = i == 1 and ir.intrinsic("hash", uint, word, ir.bits(ir.resource(ids[1]))) or word
    body[i] = { op = "declare", variable = stream[i], word }
  end
  body[3] = { op = "declare", variable = stream[3] }
  unit.body = nodes.append(body, unit.body)
end
