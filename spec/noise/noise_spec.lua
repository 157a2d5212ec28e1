local helpers = require "spec.compiler.helpers"
local lang = require "computeshader.lang"
local noise = require "computeshader.noise"
local support = require "spec.support"

local function flat(fn)
  return function(x, y, _, seed)
    return fn(x, y, seed)
  end
end

-- `slope` is the most that a step of 1 could change it by.
local KINDS = {
  perlin2 = { flat(noise.perlin2), slope = 4 },
  perlin3 = { noise.perlin3, slope = 5 },
  simplex2 = { flat(noise.simplex2), slope = 8 },
  simplex3 = { noise.simplex3, slope = 9 },
  fbm2 = { flat(noise.fbm2), slope = 20 },
  fbm3 = { noise.fbm3, slope = 22 },
  worley2 = { flat(noise.worley2), slope = 1.01, least = 0, mean = 0.43 },
  random = { noise.random, least = 0, mean = 0.5 },
}

-- Worlds grow from these values, so they must never change. Each place ends with its seed.
local PLACES = {
  { 0.3, 0.4, 0.5, 0 },
  { -17.25, 40.125, 3.7, 12 },
  { 123.456, -78.9, -0.1, -7 },
  { 5.5, 6.25, -7.75, 1700000000123 },
}
local PINNED = {
  perlin2 = { -0.344704772, 0.303305868, 0.213946613, 0.432199094 },
  perlin3 = { -0.231648380, -0.155553625, 0.264583028, 0.183892377 },
  simplex2 = { -0.807962455, 0.236038190, -0.589152813, -0.763071436 },
  simplex3 = { 0.314928000, -0.327851359, 0.164924519, 0.773437500 },
  fbm2 = { 0.279953453, -0.009203571, -0.073466101, -0.349423339 },
  fbm3 = { 0.300018937, 0.331458261, -0.008725445, -0.007260328 },
  worley2 = { 0.700338582, 0.577058704, 0.199884690, 0.183906493 },
  random = { 0.792100847, 0.815272212, 0.961549222, 0.019572318 },
}

local function points(count)
  local random = support.random(7)
  return support.list(count, function()
    return { random(-100000, 100000) / 1000, random(-100000, 100000) / 1000, random(-100000, 100000) / 1000 }
  end)
end

support.on_each_backend("Noise", function(gpu)
  for name, kind in pairs(KINDS) do
    local fn = kind[1]

    local function on_device(list, seed)
      local kernel = gpu:kernel({ "float[]", "vec3[]", "int" }, function(out, at, key)
        local p = at[lang.global_id(0)]
        out[lang.global_id(0)] = fn(p.x, p.y, p.z, key)
      end)
      local out = gpu:buffer("float", #list)
      kernel:run(out, { out, gpu:buffer("vec3", list), seed })
      return out:totable()
    end

    describe(name, function()
      it("matches the host, fills its range evenly, and differs by seed", function()
        local list = points(20000)
        local values, others = on_device(list, -7), on_device(list, -6)
        for i = 1, 300 do
          assert.near(fn(list[i][1], list[i][2], list[i][3], -7), values[i], 1e-3)
        end

        local least, mean = kind.least or -1, kind.mean or 0
        local low, high, sums, counts, square, product = 1, -1, { 0, 0 }, { 0, 0 }, 0, 0
        for i, value in ipairs(values) do
          local side = list[i][1] < 0 and list[i][2] < 0 and 1 or 2
          low, high = math.min(low, value), math.max(high, value)
          sums[side], counts[side] = sums[side] + value, counts[side] + 1
          square, product = square + (value - mean) ^ 2, product + (value - mean) * (others[i] - mean)
        end
        assert.is_true(low >= least and high < 1 and high - low > 0.7 * (1 - least), low .. " to " .. high)
        assert.near(mean, sums[1] / counts[1], 0.025)
        assert.near(mean, sums[2] / counts[2], 0.025)
        assert.near(0, product / square, 0.04)
      end)

      it("keeps its values, with a captured seed of any size, and takes a vector", function()
        local out, seed = gpu:buffer("vec2", 1), 0
        local is_flat, by_vector = name:find("2$") ~= nil, noise[name]
        local function both(p)
          return lang.vec2(fn(p.x, p.y, p.z, seed), by_vector(is_flat and p.xy or p, seed))
        end
        local kernel = gpu:kernel({ "vec2[]", "vec3" }, function(results, p)
          results[0] = both(p)
        end, { live = true })
        for i, place in ipairs(PLACES) do
          local p, pinned = lang.vec3(place[1], place[2], place[3]), PINNED[name][i]
          seed = place[4]
          kernel:run(1, { out, p })
          support.assert_near({ pinned, pinned }, { both(p).x, both(p).y }, 1e-8)
          support.assert_near({ pinned, pinned }, out:get(0), 3e-4)
        end
      end)

      it("stays in its range far out, and still varies", function()
        local far = support.list(400, function(i)
          return { ({ 1e8, 2.2e9, -3e12, 5e6 })[i % 4 + 1] * (1 + i / 1000), 0.3 + i % 3 * 1e8, i * 0.37 }
        end)
        local zeros = 0
        for i, value in ipairs(on_device(far, 1)) do
          assert.is_true(value >= (kind.least or -1) and value < 1, ("%s at %d"):format(value, i))
          zeros = zeros + (value == 0 and 1 or 0)
        end
        assert.is_true(zeros < (name:find("perlin") and 300 or 40), tostring(zeros))
      end)

      -- `random` jumps from each unit cube to the next, so it has no slope to test.
      if kind.slope then
        it("has no seams", function()
          local STEP = 0.002
          local path = support.list(20000, function(i)
            return { (i - 10000) * STEP * 0.48, (10000 - i) * STEP * 0.6 + 0.3, (i - 10000) * STEP * 0.64 }
          end)
          local along, steepest = on_device(path, 3), 0
          for i = 2, #along do
            steepest = math.max(steepest, math.abs(along[i] - along[i - 1]) / STEP)
          end
          assert.is_true(steepest > 0 and steepest <= kind.slope, tostring(steepest))
        end)
      else
        it("is constant within a unit cube, and differs in the next", function()
          local values = on_device({ { 2.1, -0.9, 7 }, { 2.9, -0.1, 7.5 }, { 3, -0.1, 7.5 } }, 3)
          assert.equal(values[1], values[2])
          assert.not_equal(values[2], values[3])
        end)
      end
    end)
  end

  it("gives the host's hashes and lattice beyond 32 bits, and refuses a seed that a float has cut", function()
    local out = gpu:buffer("float", 1)
    local kernel = gpu:kernel({ "float[]", "float", "float" }, function(results, x, seed)
      results[0] = noise.perlin2(x, 0.3, seed)
    end)
    kernel:run(1, { out, 2.2e9, 0 })
    assert.near(-0.47712654, out:get(0), 1e-6)
    support.raises("kernel", "must be an integer", function()
      kernel:run(1, { out, 0.5, 1700000000123 })
      out:get(0)
    end)
    local cases = {
      "hash(n - 1)",
      33350994,
      "hash(n, 2, 3)",
      1328893328,
      "hash(-n)",
      2767685996,
      "hash(4000000000 * n, 7)",
      3324030370,
    }
    helpers.check(gpu, "uint", cases)
  end)

  it("takes whole coordinates, no seed, and fbm's settings at run time", function()
    local function sample(i, octaves)
      return lang.vec4(
        noise.fbm2(i, -i, 4000000000, octaves, 2.5, 0.6),
        noise.fbm3(i * 0.3, 1, 2),
        noise.simplex2(i, 3) + noise.perlin3(i, 0.5, 1) + noise.worley2(i, i),
        noise.random(i, -3, 9)
      )
    end
    local out = gpu:buffer("vec4", 8)
    gpu
      :kernel({ "vec4[]", "int" }, function(results, octaves)
        results[lang.global_id(0)] = sample(lang.global_id(0), octaves)
      end)
      :run(out, { out, 8 })
    for i, found in ipairs(out:totable()) do
      local v = sample(i - 1, 8)
      support.assert_near({ v.x, v.y, v.z, v.w }, found, 1e-3)
    end
  end)
end)

describe("Noise on the host", function()
  it("is the same under both interpreters", function()
    local other = support.is_luajit and "lua5.4" or "luajit"
    local code = 'print(("%.12f"):format(require("computeshader.noise").fbm3(-3.3, 40.1, 0.7, 12)))'
    local output = support.shell(("scripts/with %s -e %s"):format(other, support.quote(code)))
    assert.near(noise.fbm3(-3.3, 40.1, 0.7, 12), tonumber(output), 1e-9)
  end)

  it("gives one random value to a whole cell", function()
    assert.equal(noise.random(-2, 5, 1), noise.random(-1.25, 5.75, 1))
    assert.not_equal(noise.random(-2, 5, 1), noise.random(5, -2, 1))
  end)

  it("adds detail with each octave, and none with no gain", function()
    assert.not_equal(noise.fbm2(0.3, 0.4, 1, 1), noise.fbm2(0.3, 0.4, 1, 2))
    assert.equal(noise.fbm2(0.3, 0.4, 1, 1), noise.fbm2(0.3, 0.4, 1, 6, 2, 0))
    assert.equal(0, noise.fbm2(0.3, 0.4, 1, 0))
  end)
end)
