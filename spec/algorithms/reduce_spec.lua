local algorithms = require "computeshader.algorithms"
local helpers = require "spec.algorithms.helpers"
local support = require "spec.support"

local RANGES = { int = { -2147483648, 2147483647 }, uint = { 0, 4294967295 }, float = { -100, 100 } }

helpers.in_each_shape("Reductions", function(gpu, it, shape)
  local tile = shape.cooperates and 4 * shape.reduce.items * shape.reduce.rows or shape.run

  for _, element in ipairs(helpers.ELEMENTS) do
    it("give the sum, min and max of " .. element .. " at any length", function()
      for _, length in ipairs(helpers.lengths(16, tile, 17 * tile)) do
        local list = helpers.numbers(length, support.unpack(RANGES[element]))
        local buffer, sum, least, most = gpu:buffer(element, list), 0, list[1], list[1]
        for _, value in ipairs(list) do
          sum, least, most = sum + value, math.min(least, value), math.max(most, value)
        end
        assert.equal(sum, algorithms.sum(buffer))
        if length > 0 then
          assert.same({ least, most }, { algorithms.min(buffer), algorithms.max(buffer) })
        end
      end
    end)
  end

  it("pass on infinities and NaN", function()
    local buffer = gpu:buffer("float", helpers.numbers(tile + 5, -9, 9))
    buffer:write({ -math.huge }, { offset = 7 })
    assert.same(
      { -math.huge, -math.huge, 9 },
      { algorithms.sum(buffer), algorithms.min(buffer), algorithms.max(buffer) }
    )
    for _, offset in ipairs({ 0, 9, tile + 4 }) do
      buffer:fill(1)
      buffer:write({ 0 / 0 }, { offset = offset })
      for _, name in ipairs({ "sum", "min", "max" }) do
        local result = algorithms[name](buffer)
        assert.is_true(result ~= result, name)
      end
    end
    assert.equal(math.huge, algorithms.min(gpu:buffer("float", { math.huge })))
  end)

  it("add floats closely, and alike from run to run", function()
    local buffer, exact = algorithms.random(gpu:buffer("float", 300007), 5), 0
    for _, value in ipairs(buffer:totable()) do
      exact = exact + value
    end
    local sum = algorithms.sum(buffer)
    assert.near(exact, sum, exact * 1e-6)
    for _ = 1, 5 do
      assert.equal(sum, algorithms.sum(buffer))
    end
  end)

  it("keep the order for a function that does not commute", function()
    local function first_nonzero(a, b)
      return a ~= 0 and a or b
    end
    for _, length in ipairs(helpers.lengths(shape.run, 20 * shape.run)) do
      local list = support.list(length, function(i)
        return i >= 0.6 * length and i or 0
      end)
      local expected = length > 2 and math.ceil(0.6 * length) or 0
      assert.equal(expected, algorithms.reduce(gpu:buffer("int", list), first_nonzero, 0))
    end
  end)
end)

support.on_each_backend("reduce", function(gpu)
  it("takes built-ins and text, and gives the identity for nothing", function()
    assert.equal(7, algorithms.reduce(gpu:buffer("int", { -3, 7, 2 }), math.max, -100))
    assert.equal(
      -24,
      algorithms.reduce(gpu:buffer("float", { -3, 4, 2 }), "function(a, b) return a * b end", 1)
    )
    assert.equal(-100, algorithms.reduce(gpu:buffer("int", 0), math.max, -100))
  end)

  it("sees captured values as they are at each call", function()
    local buffer, cap = gpu:buffer("int", { 5, 6, 7 }), 10
    local function add_up_to_cap(a, b)
      return math.min(a + b, cap)
    end
    assert.equal(10, algorithms.reduce(buffer, add_up_to_cap, 0))
    cap = 15
    assert.equal(15, algorithms.reduce(buffer, add_up_to_cap, 0))
  end)
end)
