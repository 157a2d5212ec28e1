local algorithms = require "computeshader.algorithms"
local helpers = require "spec.algorithms.helpers"
local lang = require "computeshader.lang"
local support = require "spec.support"

local RANGES = { int = { -100000, 100000 }, uint = { 0, 4294967295 }, float = { -100, 100 } }

local function check(gpu, element, length, exclusive)
  local list, sum = helpers.numbers(length, support.unpack(RANGES[element])), 0
  local expected = support.list(length, function(i)
    local before = sum
    sum = element == "uint" and (sum + list[i + 1]) % 2 ^ 32 or sum + list[i + 1]
    return exclusive and before or sum
  end)
  local buffer = gpu:buffer(element, list)
  assert.equal(buffer, algorithms.scan(buffer, { exclusive = exclusive }))
  helpers.assert_list(expected, buffer:totable(), element)
end

local function check_repeats(gpu, length)
  local values, out = algorithms.random(gpu:buffer("float", length), 3), gpu:buffer("float", length)
  local first = algorithms.scan(values, { out = out }):read()
  assert.near(algorithms.sum(values), out:get(length - 1), length * 1e-6)
  for _ = 1, 3 do
    assert.is_true(first == algorithms.scan(values, { out = out }):read())
  end
end

helpers.in_each_shape("scan", function(gpu, it, shape)
  local tile = shape.cooperates and 4 * shape.scan.items * shape.scan.rows or shape.run

  for element, exclusive in pairs({ int = true, uint = false, float = false }) do
    it("sums " .. element .. " in place at any length", function()
      for _, length in ipairs(helpers.lengths(128, tile, 5 * tile)) do
        check(gpu, element, length, exclusive)
      end
    end)
  end

  it("raises exactly where a sum of ints leaves their range", function()
    local MAX, MIN = 2147483647, -2147483648
    local function scan(length, entries, exclusive)
      local buffer = gpu:buffer("int", length)
      for offset, value in pairs(entries) do
        buffer:write({ value }, { offset = offset })
      end
      return algorithms.scan(buffer, { exclusive = exclusive }):get(length - 1)
    end
    for _, length in ipairs({ 4, 7, tile, 2 * tile + 1 }) do
      local last = length - 1
      for _, entries in ipairs({
        { [0] = MAX, [last] = 1 },
        { [1] = MIN, [last] = -1 },
        { MAX, 1, [last] = -5 },
      }) do
        support.raises("kernel", "a sum overflows an int", function()
          scan(length, entries)
        end)
      end
      support.raises("kernel", "a sum overflows an int", function()
        scan(length, { [0] = MAX, [last - 1] = 1 }, true)
      end)
      assert.equal(MAX, scan(length, { [0] = MAX, [last] = 1 }, true))
      -- The last two add up to more than an int holds, but no sum from the start does.
      assert.equal(MAX - 1, scan(length, { [0] = MIN, [last - 1] = MAX, [last] = MAX }))
    end
  end)

  it("writes to `out`, and leaves an infinity out of its own exclusive sum", function()
    local values, out =
      gpu:buffer("float", { 1, 2, math.huge, 4, 5 }, { access = "read" }), gpu:buffer("float", 5)
    assert.equal(out, algorithms.scan(values, { out = out, exclusive = true }))
    assert.same({ 0, 1, 3, math.huge, math.huge }, out:totable())
    assert.same({ 1, 2, math.huge, 4, 5 }, values:totable())
  end)

  it("gives the same floats from run to run", function()
    check_repeats(gpu, 300007)
  end)
end)

support.on_each_backend("scan", function(gpu)
  it("leaves alone what is beside a slice", function()
    local start = gpu.limits.slice_alignment / 4
    local buffer = gpu:buffer("uint", start + 9)
    buffer:fill(1)
    algorithms.scan(buffer:slice(start, 6))
    assert.same({ 1, 1, 2, 3, 4, 5, 6, 1, 1, 1 }, buffer:totable({ offset = start - 1 }))
  end)

  -- llvmpipe would cut the loop that waits short.
  local it_can_wait = gpu.features.loop_limit and pending or it

  it_can_wait("looks back through three levels of tiles", function()
    helpers.with_shape(helpers.LOOKING_BACK, function()
      for _, length in ipairs({ 513, 32 * 512 - 1, 32 * 512 + 1, 1058 * 512 + 3 }) do
        check(gpu, "int", length, true)
      end
      check_repeats(gpu, 300007)
    end)
  end)
end)

helpers.in_each_shape("compact", function(gpu, it, shape)
  it("refuses a predicate that returns a number", function()
    support.raises("compile", "the predicate must return a boolean", function()
      algorithms.compact(gpu:buffer("int", 4), "function(x) return x % 2 end")
    end)
  end)

  it("keeps elements in order at any length", function()
    local function is_kept(value)
      return value % 3 == 0
    end
    local span = shape.cooperates and 1024 or shape.run
    for _, length in ipairs(helpers.lengths(span, 9 * span)) do
      local list, expected = helpers.numbers(length, -1000, 1000), {}
      for _, value in ipairs(list) do
        expected[#expected + 1] = is_kept(value) and value or nil
      end
      local kept = algorithms.compact(gpu:buffer("int", list), is_kept)
      assert.equal("int", kept.type)
      helpers.assert_list(expected, kept:totable())
    end
  end)

  it("gives a buffer like any other, in at most three times its memory", function()
    local values, below = gpu:buffer("int", support.list(3000, math.abs)), 0
    local function is_kept(value)
      if below < 0 and value % 500 == 7 then
        error("unlucky")
      end
      return value < below
    end
    local measure =
      gpu:kernel({ "int[]", "int[]" }, "function(list, out) out[global_id(0)] = list[#list - 1] end")
    local last = gpu:buffer("int", 1)
    for _, count in ipairs({ 3000, 1, 999, 1000, 2999 }) do
      below = -1
      support.raises("kernel", "unlucky", function()
        algorithms.compact(values, is_kept)
      end)
      support.collect()
      below = count
      local kept = algorithms.compact(values, is_kept)
      measure:run(1, { kept, last })
      assert.same({ count, 4 * count, count - 1 }, { #kept, #kept:read(), last:get(0) })
      assert.equal(count * (count - 1) / 2, algorithms.sum(kept))
      local before = gpu:stats().bytes
      kept:release()
      assert.is_true(before - gpu:stats().bytes <= 12 * count)
    end
  end)
end)

support.on_each_backend("compact", function(gpu)
  it("keeps all or nothing, by captured values as they are now", function()
    local buffer, least = gpu:buffer("float", { 1, 2, 3 }), 0
    local function is_kept(value)
      return value > least
    end
    assert.same({ 1, 2, 3 }, algorithms.compact(buffer, is_kept):totable())
    least = 3
    assert.same({}, algorithms.compact(buffer, is_kept):totable())
  end)

  it("takes built-ins and text", function()
    local buffer = gpu:buffer("float", { 0 / 0, -1, 0 / 0 })
    assert.equal(2, #algorithms.compact(buffer, lang.is_nan))
    assert.same({ -1 }, algorithms.compact(buffer, "function(x) return x < 0 end"):totable())
  end)
end)
