local algorithms = require "computeshader.algorithms"
local helpers = require "spec.algorithms.helpers"
local support = require "spec.support"

---One frequency, by the definition.
local function coefficient(points, width, index)
  local height, real, imaginary = #points / width, 0, 0
  for i, point in ipairs(points) do
    local turns = (i - 1) % width * (index % width) / width
      + math.floor((i - 1) / width) * math.floor(index / width) / height
    local cosine, sine = math.cos(2 * math.pi * turns), math.sin(2 * math.pi * turns)
    real, imaginary =
      real + point[1] * cosine + point[2] * sine, imaginary + point[2] * cosine - point[1] * sine
  end
  return real, imaginary
end

helpers.in_each_shape("fft", function(gpu, it, shape)
  local function check(width, height)
    local count = width * (height or 1)
    local numbers = helpers.numbers(2 * count, -100, 100)
    local values = height and gpu:grid("vec2", { width, height }, { data = numbers })
      or gpu:buffer("vec2", numbers)
    local points, out = values:totable(), algorithms.fft(values)
    local spectrum = out:totable()
    assert.equal(values.height, out.height)
    for _, index in ipairs(helpers.numbers(12, 0, count - 1)) do
      local real, imaginary = coefficient(points, width, index)
      assert.near(real, spectrum[index + 1][1], 1e-4 * math.sqrt(count))
      assert.near(imaginary, spectrum[index + 1][2], 1e-4 * math.sqrt(count))
    end
    local worst = 0
    for i, point in ipairs(algorithms.inverse_fft(out, { out = out }):totable()) do
      local miss = math.abs(point[1] - points[i][1]) + math.abs(point[2] - points[i][2])
      worst = miss < worst and worst or miss
      assert(miss == miss)
    end
    assert.near(0, worst, 2e-4)
  end

  -- Each length of a pass is a kernel to build, so the sizes here share few.
  it("agrees with the definition, and is undone by its inverse in place", function()
    local sizes = shape.cooperates and { { 256 }, { 16, 16 }, { 512 }, { 4096 }, { 512, 64 } }
      or { { 1 }, { 8 }, { 128 }, { 4096 }, { 1, 8 }, { 8, 256 }, { 128, 1 } }
    for _, size in ipairs(sizes) do
      check(size[1], size[2])
    end
  end)
end, "gl")

support.on_each_backend("fft", function(gpu)
  it("takes real numbers", function()
    local spectrum = algorithms.fft(gpu:buffer("float", { 1, 2, 3, 4 }))
    assert.same({ { 10, 0 }, { -2, 2 }, { -2, 0 }, { -2, -2 } }, spectrum:totable())
  end)

  it("refuses other types and shapes", function()
    local wide = gpu:grid("vec2", { 4, 2 })
    for _, case in ipairs({
      { "must hold vec2 or float, not int", gpu:buffer("int", 4) },
      { "a power of two long, not 6", gpu:buffer("vec2", 6) },
      { "a power of two long, not 0", gpu:buffer("vec2", 0) },
      { "not 4x3", gpu:grid("vec2", { 4, 3 }) },
      { "not 2x2x2", gpu:grid("vec2", { 2, 2, 2 }) },
      { "`out` must hold vec2", wide, { out = gpu:buffer("float", 8) } },
      { "must be 4x2", wide, { out = gpu:grid("vec2", { 2, 4 }) } },
    }) do
      support.raises("argument", case[1], function()
        algorithms.fft(case[2], case[3])
      end)
    end
  end)
end)
