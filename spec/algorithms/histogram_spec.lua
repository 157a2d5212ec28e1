local algorithms = require "computeshader.algorithms"
local helpers = require "spec.algorithms.helpers"
local support = require "spec.support"

helpers.in_each_shape("histogram", function(gpu, it)
  local function check(element, list, bins, low, high)
    local buffer = gpu:buffer(element, list)
    local edges = support.list(bins + 1, function(i)
      return low + i * (high - low + 0.0) / bins
    end)
    edges = element == "float" and gpu:buffer("float", edges):totable() or edges
    local expected = support.list(bins, function()
      return 0
    end)
    for _, value in ipairs(buffer:totable()) do
      local bin = bins
      while bin > 0 and value < edges[bin] do
        bin = bin - 1
      end
      if bin > 0 and value <= edges[bins + 1] then
        expected[bin] = expected[bin] + 1
      end
    end
    local what = ("%d of %s in %d bins from %g"):format(#list, element, bins, low)
    helpers.assert_list(
      expected,
      algorithms.histogram(buffer, bins, { range = { low, high } }):totable(),
      what
    )
  end

  it("counts floats exactly, on the edges too", function()
    for _, length in ipairs({ 0, 1, 259, 3001 }) do
      local list = helpers.numbers(length, -20, 120)
      for i = 1, length do
        list[i] = i % 97 == 0 and 0 / 0 or i % 89 == 0 and math.huge or list[i] / 100
      end
      check("float", list, 1, 0, 1)
      check("float", list, 10, 0, 1)
      check("float", list, 77, -0.07, 0.7)
      check("float", list, 6, -3e38, 3e38)
    end
    check("float", helpers.numbers(300, 2 ^ 24, 2 ^ 24 + 50), 1000, 2 ^ 24, 2 ^ 24 + 40)
  end)

  it("counts integers exactly, however large", function()
    check("int", helpers.numbers(700, 2147483500, 2147483647), 147, 2147483500, 2147483647)
    check("int", helpers.numbers(700, -2 ^ 31, 2 ^ 31 - 1), 13, -1e10, 1e10)
    check("int", helpers.numbers(700, -9, 9), 7, -2.5, 3.25)
    check("int", { 1, 2 }, 2, 1.25, 1.75)
    check("uint", helpers.numbers(150, 0, 2 ^ 32 - 1), 9001, 0, 2 ^ 32)
  end)

  it("takes the buffer's own range by default", function()
    local out = gpu:buffer("int", { 9, 9, 9 })
    assert.equal(out, algorithms.histogram(gpu:buffer("float", { 2, 8, 4, 5, 2 }), 3, { out = out }))
    assert.same({ 2, 2, 1 }, out:totable())
    assert.same({ 0, 2, 0 }, algorithms.histogram(gpu:buffer("float", { 7, 7 }), 3):totable())
    assert.same({ 0, 0 }, algorithms.histogram(gpu:buffer("float", 0), 2):totable())
    local floats = gpu:buffer("float", { 1, 0 / 0 })
    for _, case in ipairs({
      { "needs a `range`", 3, { out = out } },
      { "the number of bins", 0 },
      { "a low and a higher", 3, { range = { 1, 1 } } },
      { "must be a finite number", 3, { range = { 0, math.huge } } },
      { "one for each bin", 2, { out = out } },
    }) do
      support.raises("argument", case[1], function()
        algorithms.histogram(floats, case[2], case[3])
      end)
    end
    assert.same({ 2, 2, 1 }, out:totable())
  end)
end, "gl")
