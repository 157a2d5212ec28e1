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
