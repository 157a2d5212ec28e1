local algorithms = require "computeshader.algorithms"
local helpers = require "spec.algorithms.helpers"
local lang = require "computeshader.lang"
local support = require "spec.support"
local words = require "computeshader.lang.words"

local function philox(counter, low, high)
  local x, y, z, w = counter, 0, 0, 0
  for _ = 1, 10 do
    local x_low, x_high = words.multiply(x, 0xD2511F53)
    local z_low, z_high = words.multiply(z, 0xCD9E8D57)
    x, y, z, w = words.bxor(words.bxor(z_high, y), low), z_low, words.bxor(words.bxor(x_high, w), high), x_low
    low, high = low + 0x9E3779B9, high + 0xBB67AE85
  end
  return { x, y, z, w }
end

helpers.in_each_shape("random", function(gpu, it, shape)
  it("gives Philox's published words for a zero key", function()
    local expected = { 0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8 }
    assert.same(expected, algorithms.random(gpu:buffer("uint", 4), 0):totable())
  end)

  it("gives the host's bits at any length, and writes no further", function()
    local tile = 4 * shape.random.items * 3
    local all = {}
    for counter = 0, math.max(tile, 1012) / 4 do
      for _, word in ipairs(philox(counter, 77, 5)) do
        all[#all + 1] = word
      end
    end
    for _, length in ipairs(helpers.lengths(tile)) do
      for element, convert in pairs({ uint = words.unsigned, int = words.signed, float = false }) do
        local buffer = gpu:buffer(element, length + 1)
        algorithms.random(buffer:slice(0, length), 5 * 2 ^ 32 + 77)
        local expected = support.list(length + 1, function(i)
          return i == length and 0 or convert and convert(all[i + 1]) or lang.idiv(all[i + 1], 256) / 2 ^ 24
        end)
        helpers.assert_list(expected, buffer:totable(), element)
      end
    end
  end)

  it("is uniform from 0 up to 1, and differs by seed", function()
    local buffer = algorithms.random(gpu:buffer("float", 200000), -1)
    assert.near(0.5, algorithms.sum(buffer) / #buffer, 0.003)
    assert.is_true(algorithms.min(buffer) >= 0 and algorithms.max(buffer) < 1)
    assert.not_equal(buffer:get(0), algorithms.random(gpu:buffer("float", 1), 1):get(0))
  end)
end)
