-- The algorithms on vectors, structs and slices, and the places of extremes.
local algorithms = require "computeshader.algorithms"
local cs = require "computeshader"
local helpers = require "spec.algorithms.helpers"
local lang = require "computeshader.lang"
local support = require "spec.support"

local Span = cs.struct { { "first", "int" }, { "last", "int" }, { "size", "int[3]" } }

local function new_spans(count)
  local numbers = helpers.numbers(count, 0, 99)
  return support.list(count, function(i)
    return { first = i + 1, last = i + 1, size = { numbers[i + 1], 1, -numbers[i + 1] } }
  end)
end

---It does not commute, and changes its argument.
local function join(a, b)
  a.first, a.last = a.first > 0 and a.first or b.first, b.last > 0 and b.last or a.last
  for axis = 0, 2 do
    a.size[axis] = a.size[axis] + b.size[axis]
  end
  return a
end

helpers.in_each_shape("On structs and vectors,", function(gpu, it)
  it("compact and reduce agree with Lua", function()
    for _, count in ipairs({ 0, 1, 4099 }) do
      local spans, small, total = new_spans(count), {}, 0
      for _, span in ipairs(spans) do
        small[#small + 1], total = span.size[1] < 9 and span or nil, total + span.size[1]
      end
      local buffer = gpu:buffer(Span, spans)
      assert.same(small, algorithms.compact(buffer, "function(span) return span.size[0] < 9 end"):totable())
      assert.same(
        { first = math.min(count, 1), last = count, size = { total, count, -total } },
        algorithms.reduce(buffer, join, { first = 0, last = 0, size = { 0, 0, 0 } })
      )
    end
    support.raises("kernel", "a true identity", function()
      algorithms.reduce(gpu:buffer(Span, new_spans(2)), join, { first = 0, last = 0, size = { 0, 0, 1 } })
    end)
  end)

  it("argmin and argmax give the first place", function()
    for _, count in ipairs({ 1, 17, 4099 }) do
      local list, least, most = helpers.numbers(count, -50, 50), 1, 1
      for i, value in ipairs(list) do
        least, most = value < list[least] and i or least, value > list[most] and i or most
      end
      assert.same({ least - 1, list[least] }, { algorithms.argmin(gpu:buffer("float", list)) })
      assert.same({ most - 1, list[most] }, { algorithms.argmax(gpu:buffer("int", list)) })
    end
    local long = gpu:buffer("float", 70001)
    long:fill(-1, { offset = 69700 })
    assert.same({ 69700, -1 }, { algorithms.argmin(long) })
    assert.equal(1, (algorithms.argmin(gpu:buffer("float", { -math.huge, 0 / 0, 0 / 0 }))))
    assert.equal(0, (algorithms.argmin(gpu:buffer("float", { 0, -1 / math.huge }))))
    assert.same({ 0, -2 ^ 31 }, { algorithms.argmax(gpu:buffer("int", { -2 ^ 31, -2 ^ 31 })) })
  end)

  it("argmin and argmax give the element as it is", function()
    local function bits_of(value)
      return value ~= value and "NaN" or gpu:pack("float", value)
    end
    for _, value in ipairs({ 0, -1 / math.huge, 2 ^ -149, -2 ^ -149, -2.5, math.huge, -math.huge, 0 / 0 }) do
      local buffer = gpu:buffer("float", { value, value })
      assert.equal(bits_of(value), bits_of(select(2, algorithms.argmin(buffer))))
      assert.equal(bits_of(value), bits_of(select(2, algorithms.argmax(buffer))))
    end
    assert.same({ 1, 2 ^ 32 - 1 }, { algorithms.argmax(gpu:buffer("uint", { 0, 2 ^ 32 - 1 })) })
  end)
end, "gl")

support.on_each_backend("Algorithms", function(gpu)
  it("reduce vectors", function()
    local corners = gpu:buffer("vec2", { 3, 1, -2, 5 })
    assert.same({ -2, 1 }, algorithms.reduce(corners, lang.min, lang.vec2(math.huge)))
  end)

  it("sort structs with their keys", function()
    local spans, keys = new_spans(301), gpu:buffer("int", helpers.numbers(301, 0, 99))
    local values = gpu:buffer(Span, spans)
    algorithms.sort(keys, { values = values })
    table.sort(spans, function(a, b)
      return a.size[1] < b.size[1] or a.size[1] == b.size[1] and a.first < b.first
    end)
    assert.same(spans, values:totable())
  end)
end)

-- The copying is the same on each backend, and this builds a kernel of every algorithm.
describe("Algorithms", function()
  it("take a slice that starts anywhere, and leave the rest alone", function()
    local gpu = cs.open(support.BACKENDS[#support.BACKENDS])
    local whole = gpu:buffer("float", { 9, 4, 1, 3, 2, 8, 7, 6, 5, 9 })
    local left, right = whole:slice(1, 4), whole:slice(5, 4)
    assert.same(
      { 10, 1, 4 },
      { algorithms.sum(left), algorithms.min(left), algorithms.reduce(left, math.max, 0) }
    )
    assert.same({ 1, 1 }, { algorithms.argmin(left) })
    assert.same({ 4, 3 }, algorithms.compact(left, "function(x) return x > 2 end"):totable())
    assert.same({ 10, 0 }, algorithms.fft(left):get(0))
    local counts = gpu:buffer("int", { 7, 7, 7, 7 })
    algorithms.histogram(left, 2, { out = counts:slice(1, 2) })
    assert.same({ 7, 2, 2, 7 }, counts:totable())
    assert.equal(left, algorithms.sort(left, { values = right }))
    assert.same({ 9, 1, 2, 3, 4, 7, 5, 6, 8, 9 }, whole:totable())
    algorithms.matmul(left, left, { m = 2, n = 2, k = 2, out = right })
    algorithms.scan(left)
    algorithms.map(math.max, left, right, { out = right })
    assert.same({ 9, 1, 3, 6, 10, 7, 10, 15, 22, 9 }, whole:totable())
    assert.equal(algorithms.random(gpu:buffer("float", 4), 5):read(), algorithms.random(left, 5):read())
    assert.same({ 9, 7, 0 }, { whole:get(0), whole:get(5), algorithms.sum(whole:slice(1, 0)) })
    gpu:release()
  end)
end)
