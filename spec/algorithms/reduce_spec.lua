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

  it("read a slice where it lies, and nothing beside it", function()
    for _, length in ipairs({ 1, 3, 4, 7, tile + 2, 17 * tile + 3 }) do
      local list = helpers.numbers(length + 8, -100, 100)
      for first = 1, 4 do
        local sum, whole = 0, gpu:buffer("int", list)
        local slice = whole:slice(first, length)
        whole:set(first - 1, 999)
        whole:set(first + length, 999)
        for i = first + 1, first + length do
          sum = sum + list[i]
        end
        assert.equal(sum, algorithms.sum(slice))
        for _, place in ipairs({ length - 1, math.floor(length / 2), 0 }) do
          slice:set(place, 500)
          assert.same({ place, 500 }, { algorithms.argmax(slice) })
        end
        whole:release()
        assert.equal(500, algorithms.max(slice))
      end
    end
  end)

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

  it("find the extremes of negative and tiny floats, and a NaN of either sign", function()
    local tiny = gpu:buffer("float", { -2 ^ -149, 2 ^ -148, -2 ^ -140, 0 })
    assert.same({ -2 ^ -140, 2 ^ -148 }, { algorithms.min(tiny), algorithms.max(tiny) })
    assert.equal(-1.5, algorithms.max(gpu:buffer("float", { -3, -1.5, -math.huge })))
    for _, bits in ipairs({ 0x7FC00000, 0xFFC00001 }) do
      local buffer = gpu:buffer("float", gpu:pack("uint[3]", { 0x7F800000, bits, 0xFF800000 }))
      local least, most = algorithms.min(buffer), algorithms.max(buffer)
      assert.is_true(least ~= least and most ~= most)
    end
  end)

  it("raise where the identity changes an element or a partial result", function()
    local function add_square(a, b)
      return a + b * b
    end
    for _, list in ipairs({ { 2 }, { 0, 0, 0, 0, 3 }, { 1, 1, 1, 1, 1, 1, 1, 1 } }) do
      support.raises("kernel", "fn(identity, a) must be a", function()
        algorithms.reduce(gpu:buffer("float", list), add_square, 0)
      end)
    end
    for _, length in ipairs({ 2, 999 }) do
      local buffer = gpu:buffer("int", length)
      buffer:write({ 4, -3 })
      support.raises("kernel", "it is 0 where a is -3", function()
        algorithms.reduce(buffer, math.max, 0)
      end)
    end
  end)

  it("need an identity on the left only, and let it round", function()
    local list = helpers.numbers(1009, 1, 100)
    assert.equal(list[1009], algorithms.reduce(gpu:buffer("int", list), "function(a, b) return b end", 0))
    local hypotenuse = "function(a, b) return math.sqrt(a * a + b * b) end"
    assert.near(1.3, algorithms.reduce(gpu:buffer("float", { 0.3, 0.4, 1.2 }), hypotenuse, 0), 1e-6)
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
  it("finishes in one run where groups see each other's totals", function()
    helpers.with_shape(helpers.LOOKING_BACK, function()
      for _, length in ipairs({ 5, 257, 5000, 257 }) do
        local list, sum = helpers.numbers(length, -2 ^ 31, 2 ^ 31 - 1), 0
        for _, value in ipairs(list) do
          sum = sum + value
        end
        assert.equal(sum, algorithms.sum(gpu:buffer("int", list)))
      end
    end)
  end)

  it("is right after a function has ended its items with an error", function()
    local function last_of(_, b)
      if b < 0 then
        error("negative")
      end
      return b
    end
    local function is_odd(value)
      return last_of(0, value) % 2 == 1
    end
    helpers.with_shape(helpers.LOOKING_BACK, function()
      for _, length in ipairs({ 5000, 20001 }) do
        local buffer = gpu:buffer("int", length)
        buffer:fill(3)
        buffer:set(length - 1, 4)
        for name, fn in pairs({ reduce = last_of, compact = is_odd }) do
          buffer:set(0, -1)
          support.raises("kernel", "negative", function()
            algorithms[name](buffer, fn, name == "reduce" and 0 or nil)
          end)
          buffer:set(0, 3)
          assert.equal(4, algorithms.reduce(buffer, last_of, 0))
          assert.equal(length - 1, #algorithms.compact(buffer, is_odd))
        end
      end
    end)
  end)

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
