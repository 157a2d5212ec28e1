-- Runs each of the library's own kernels once, in every shape. `make test-oclgrind` watches for races and stray accesses.
local algorithms = require "computeshader.algorithms"
local cs = require "computeshader"
local grids = require "computeshader.grids"
local helpers = require "spec.algorithms.helpers"
local lang = require "computeshader.lang"
local noise = require "computeshader.noise"
local shapes = require "computeshader.toolbox.shapes"
local support = require "spec.support"

local gpu = cs.open({ backend = "cl", name = "Oclgrind" })

local function exercise(element, count)
  local list, total, large = helpers.numbers(count, 0, 999), 0, 0
  for _, value in ipairs(list) do
    total, large = total + value, large + (value >= 500 and 1 or 0)
  end
  local buffer, sums = gpu:buffer(element, list), gpu:buffer(element, count)
  assert(algorithms.sum(buffer) == total)
  assert(algorithms.reduce(buffer, math.max, 0) == algorithms.max(buffer))
  algorithms.scan(buffer, { out = sums })
  assert(sums:get(count - 1) == total)
  assert(#algorithms.compact(buffer, "function(value) return value >= 500 end") == large)
  assert(algorithms.histogram(buffer, 2, { range = { 0, 1000 } }):get(1) == large)
  assert(select(2, algorithms.argmax(buffer)) == algorithms.max(buffer))
  algorithms.random(sums, 1)
  algorithms.sort(buffer, { values = sums })
  table.sort(list)
  helpers.assert_list(list, buffer:totable())
  assert(algorithms.min(buffer) == list[1] and algorithms.max(buffer) == list[count])
end

local function multiply(m, n, k)
  local a, b = gpu:buffer("float", m * k), gpu:buffer("float", k * n)
  a:fill(1)
  b:fill(1)
  assert(algorithms.matmul(a, b, { m = m, n = n, k = k }):get(m * n - 1) == k)
end

local function exercise_vectors(width, height)
  local points = gpu:grid("vec2", { width, height }, { data = helpers.numbers(2 * width * height, 0, 99) })
  local total = algorithms.reduce(points, "function(a, b) return a + b end", { 0, 0 })
  assert(math.abs(algorithms.fft(points):get(0)[1] - total[1]) < 1)
  assert(#algorithms.compact(points:slice(1, 99), "function(point) return point.x >= 0 end") == 99)
  local few, found, count = points:slice(0, 70), gpu:buffer("int", 70 * 70), gpu:buffer("int", 1)
  algorithms.sort(algorithms.map("function(point) return point.y end", few), { values = few })
  gpu
    :kernel({ "int[]", "int[]", "vec2[]", "int[]" }, function(list, length, places, index)
      algorithms.each_neighbour(index, places[lang.global_id(0)], function(j)
        lang.append(list, length, j)
      end)
    end)
    :run(few, { found, count, few, algorithms.neighbours(few, 9) })
  assert(count:get(0) > 70)
end

local large_tiles = setmetatable({ tiny_matmul = { below = 0 } }, { __index = shapes.gpu_with_subgroups })
for _, shape in ipairs({ shapes.cpu, shapes.cpu_with_loop_limit, shapes.gpu, helpers.SMALL_TILES }) do
  helpers.with_shape(shape, function()
    exercise("float", 4999)
    exercise_vectors(shape == shapes.gpu and 512 or 32, shape == shapes.gpu and 2 or 128)
    if shape ~= shapes.gpu then -- its large tiles take long here
      exercise("int", 259)
    end
    for _, sides in ipairs({
      { 16, 16, 16 },
      { 35, 35, 35 },
      { 3, 1, 260 },
      { 3, 1, 261 },
      { 3, 3, 261 },
      { 5, 3, 3 },
      { 2, 9, 70 },
    }) do
      multiply(support.unpack(sides))
    end
  end)
end
helpers.with_shape(large_tiles, function()
  multiply(68, 68, 8)
  multiply(65, 65, 9)
end)
helpers.with_shape(helpers.LOOKING_BACK, function()
  local ones = gpu:buffer("int", 33 * 512 + 1)
  ones:fill(1)
  assert(algorithms.sum(ones) == #ones)
  algorithms.sort(ones:slice(0, 2049), { bits = 8 })
  assert(algorithms.scan(ones):get(#ones - 1) == #ones)
end)

for _, shape in ipairs({ shapes.cpu, helpers.SMALL_TILES }) do
  helpers.with_shape(shape, function()
    for _, size in ipairs({ { 131, 66 }, { 34, 9, 10 } }) do
      local field = algorithms.random(gpu:grid("float", size), 1)
      local cave = algorithms.map("function(value) return value > 0.45 and 1 or 0 end", field)
      local _, _, sizes = grids.label(cave, { corners = size[3] ~= nil })
      assert(algorithms.sum(sizes) == algorithms.sum(cave))
      assert(algorithms.max(grids.blur(field, 0.3)) < 1 and algorithms.max(grids.distance(cave)) >= 1)
    end
    local plain = gpu:grid("uint8", { 35, 34 })
    plain:fill(1)
    assert(grids.path_costs(plain, { { 0, 0 } }):get(34, 33) == 67)
    assert(grids.path_costs(plain, plain, { corners = true }):get(34, 33) == 0)
    assert(grids.path_costs(plain, { { 0, 0 } }, { corners = true }):get(34, 0) == 34)
    assert(#grids.contour(plain, 0.5, { closed = true }) == 4 * (35 + 34))
    assert(#grids.surface(algorithms.random(gpu:grid("float", { 33, 3, 3 }), 1), 0.5, { closed = true }) > 0)
  end)
end

local function mixture(x)
  local flat = noise.perlin2(x, 1.5, 1)
    + noise.simplex2(x, 1.5, 1)
    + noise.worley2(x, 1.5, 1)
    + noise.fbm2(x, 1.5, 1)
  return flat + noise.perlin3(x, 1.5, 2.5, 1) + noise.simplex3(x, 1.5, 2.5, 1) + noise.fbm3(x, 1.5, 2.5, 1)
end
local out = gpu:buffer("float", 9)
local sample = gpu:kernel({ "float[]" }, function(values)
  values[lang.global_id(0)] = mixture(lang.global_id(0) * 0.37 - 2)
end)
sample:run(out, { out })
assert(math.abs(out:get(0) - mixture(-2)) < 1e-2)

-- The checks themselves: many items fault at once, and none may reach past the buffer.
sample:run(64, { out })
support.raises("kernel", "out of range", function()
  gpu:finish()
end)
print("The library's kernels ran under Oclgrind.")
