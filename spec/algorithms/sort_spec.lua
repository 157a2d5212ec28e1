local algorithms = require "computeshader.algorithms"
local helpers = require "spec.algorithms.helpers"
local support = require "spec.support"

---@return integer[] order the positions of `ranks`, from 0, as a stable sort leaves them
local function stable_order(ranks)
  local order = support.list(#ranks, math.floor)
  table.sort(order, function(a, b)
    return ranks[a + 1] < ranks[b + 1] or ranks[a + 1] == ranks[b + 1] and a < b
  end)
  return order
end

local function check_with_values(gpu, element, list, ranks, bits)
  local keys, values = gpu:buffer(element, list), gpu:buffer("uint", support.list(#list, math.floor))
  local order = stable_order(ranks)
  assert.equal(keys, algorithms.sort(keys, { values = values, bits = bits }))
  helpers.assert_list(order, values:totable(), "values")
  local expected = support.list(#list, function(i)
    return list[order[i + 1] + 1]
  end)
  helpers.assert_list(expected, keys:totable(), "keys")
end

helpers.in_each_shape("sort", function(gpu, it, shape)
  local span = shape.cooperates and 256 * shape.sort.rows or shape.sort.run

  it("orders uint keys at any length", function()
    for _, length in ipairs(helpers.lengths(128, 256, span, shape.sort.alone or 19 * 1024)) do
      local list = helpers.numbers(length, 0, 4294967295)
      list[1] = list[1] and 4294967295
      local keys = algorithms.sort(gpu:buffer("uint", list))
      table.sort(list)
      helpers.assert_list(list, keys:totable())
    end
  end)

  it("is stable, and moves values with negative keys", function()
    for _, length in ipairs({ 29, 555, 2 * span + 77 }) do
      local list = helpers.numbers(length, -30, 300)
      list[5], list[6], list[7] = 2147483647, -2147483648, 2147483647
      check_with_values(gpu, "int", list, list)
    end
  end)

  it("compares only the low `bits`", function()
    for _, length in ipairs({ 301, span + 1 }) do
      local list = helpers.numbers(length, -2147483648, 2147483647)
      for _, bits in ipairs({ 1, 8, 13, 17 }) do
        local ranks = support.list(#list, function(i)
          return list[i + 1] % 2 ^ bits
        end)
        check_with_values(gpu, "int", list, ranks, bits)
      end
    end
  end)

  it("puts NaN last, and lets the two zeros tie", function()
    local nan, negative_zero = 0 / 0, -1 / math.huge
    local values =
      { nan, math.huge, 0, -2.5, -nan, negative_zero, 2 ^ -149, -math.huge, 2 ^ 127, -2 ^ -149, 7 }
    local ranks = { 9, 8, 4, 2, 9, 4, 5, 1, 7, 3, 6 }
    for _, length in ipairs({ 150, 1500 }) do
      local picks, list, list_ranks = helpers.numbers(length, 1, #values), {}, {}
      for i, pick in ipairs(picks) do
        list[i], list_ranks[i] = values[pick], ranks[pick]
      end
      check_with_values(gpu, "float", list, list_ranks)
    end
  end)
end)

support.on_backend("cl", "sort", function(gpu)
  it("is right after a failed user event has dropped another", function()
    local list = helpers.numbers(3001, 0, 255)
    helpers.with_shape(helpers.SMALL_TILES, function()
      check_with_values(gpu, "int", list, list, 8)
      local gate, keys = gpu:user_event(), gpu:buffer("int", list)
      algorithms.sort(keys, { values = gpu:buffer("uint", #list), bits = 8, after = { gate } })
      gate:fail()
      pcall(gpu.finish, gpu)
      check_with_values(gpu, "int", list, list, 8)
    end)
  end)
end)
