local algorithms = require "computeshader.algorithms"
local helpers = require "spec.algorithms.helpers"
local support = require "spec.support"

-- Small whole numbers make every sum exact.
local function check(gpu, m, n, k)
  local a, b = helpers.numbers(m * k, -8, 8), helpers.numbers(k * n, -7, 9)
  local expected = support.list(m * n, function(i)
    local row, column, sum = math.floor(i / n), i % n, 0
    for term = 0, k - 1 do
      sum = sum + a[row * k + term + 1] * b[term * n + column + 1]
    end
    return sum
  end)
  local out = gpu:buffer("float", m * n + 1)
  out:fill(0 / 0)
  expected[m * n + 1] = 0 / 0
  algorithms.matmul(
    gpu:buffer("float", a),
    gpu:buffer("float", b),
    { m = m, n = n, k = k, out = out:slice(0, m * n) }
  )
  helpers.assert_list(expected, out:totable(), ("%d x %d x %d"):format(m, n, k))
end

helpers.in_each_shape("matmul", function(gpu, it)
  it("multiplies matrices of any sides", function()
    for _, sides in ipairs({
      { 1, 1, 1 },
      { 2, 3, 5 },
      { 127, 129, 7 },
      { 129, 127, 17 },
      { 128, 128, 32 },
      { 131, 260, 48 },
      { 257, 4, 16 },
      { 1, 300, 33 },
      { 37, 1, 1028 },
      { 5, 1, 301 },
      { 9, 7, 515 },
      { 3, 8, 300 },
      { 1, 1, 40000 },
      { 2, 13, 301 },
      { 17, 19, 403 },
      { 16, 12, 400 },
      { 130, 31, 261 },
      { 31, 132, 48 },
      { 0, 4, 3 },
      { 4, 0, 3 },
      { 3, 4, 0 },
    }) do
      check(gpu, support.unpack(sides))
    end
  end)

  it("keeps an infinity to its own row and column", function()
    local a, b =
      gpu:buffer("float", { 1, 2, 3, math.huge, 1, 1 }), gpu:buffer("float", { 1, 1, 1, 1, 1, math.huge })
    assert.same(
      { 6, math.huge, math.huge, math.huge },
      algorithms.matmul(a, b, { m = 2, n = 2, k = 3 }):totable()
    )
  end)
end)

support.on_each_backend("matmul", function(gpu)
  it("adds more terms than llvmpipe lets a loop turn", function()
    check(gpu, 2, 3, 70001)
    check(gpu, 3, 5, 70001)
  end)
end)
