local lang = require "computeshader.lang"
local noise = require "computeshader.noise"
local support = require "spec.support"

local vec4 = lang.vec4
local FAR = { 1000000007, -2000000011, 1500000001, -77 }
local STEP = { 16, -8, 24, 8 }

local PERIODS =
  { simplex3 = { 30, 0, 0 }, perlin2 = { 20, 0 }, value3 = 30, voronoi3 = { 20, 0, 0 }, cubic2 = 30 }

local function first(count, v)
  return count == 2 and v.xy or count == 3 and v.xyz or v
end

local function pad(count, v)
  return count == 2 and vec4(v, 0, 0) or count == 3 and vec4(v, 0) or v
end

local function with(options, more)
  local all = {}
  for _, part in ipairs({ options, more }) do
    for name, value in pairs(part) do
      all[name] = value
    end
  end
  return all
end

-- Each kind gives a vec4 from a point and options. A field's gradient shares the vector with its value.
local function field(name, axes, own)
  local function sample(p, options)
    local value, gradient = noise[name](first(axes, p), with(with(own, options), { gradient = true }))
    return vec4(value, pad(axes, gradient).xyz)
  end
  return { name = name, axes = axes, sample = sample, is_field = true, options = own }
end

local function cells(axes, own)
  local function sample(p, options)
    local cell = noise.voronoi(first(axes, p), with(own, options))
    return vec4(cell.distance, cell.second, cell.id % 1000, cell.point.y - p.y)
  end
  return { name = "voronoi", axes = axes, sample = sample }
end

local KINDS = {
  field("simplex", 2, { octaves = 4, lacunarity = 2.1 }),
  field("simplex", 3, { octaves = 2 }),
  field("simplex", 4, {}),
  field("perlin", 2, { octaves = 3, shape = "ridged" }),
  field("perlin", 3, {}),
  field("value", 2, { shape = "billow" }),
  field("value", 3, { octaves = 2, gain = 0.7 }),
  field("cubic", 2, { octaves = 2, shape = "pingpong", bounces = 1.5, weighting = 0.6 }),
  field("cubic", 3, {}),
  field("smooth_simplex", 2, { octaves = 2 }),
  field("smooth_simplex", 3, {}),
  {
    name = "cellular",
    axes = 2,
    sample = function(p, options)
      return vec4(
        noise.cellular(p.xy, with(options, { octaves = 2, result = "border", metric = "hybrid" })) / 2
      )
    end,
  },
  cells(2, {}),
  cells(3, { jitter = 0.9, metric = "manhattan" }),
  {
    name = "warp and curl",
    axes = 2,
    sample = function(p, options)
      return vec4(noise.warp(p.xy, options) - p.xy, noise.curl(p.xy, options))
    end,
  },
}

local function points(count)
  local random = support.random(5)
  return support.list(count, function()
    return vec4(random(0, 4095), random(0, 4095), random(0, 4095), random(0, 4095)) / 128
  end)
end

local function near(expected, found, tolerance)
  support.assert_near({ expected.x, expected.y, expected.z, expected.w }, found, tolerance)
end

---A value far out, the same place from the next chunk, a value in a tile, and that place some tiles away.
local function views(kind, p, origin)
  local axes, step = kind.axes, lang.ivec4(STEP[1], STEP[2], STEP[3], STEP[4])
  local function at(point, from, period)
    return kind.sample(point, { seed = 9, frequency = 0.11, origin = first(axes, from), period = period })
  end
  local period = first(axes, vec4(50, 0, 70, 40))
  return at(p, origin),
    at(p - step, origin + step),
    at(p, origin, period),
    at(p + vec4(100, 8, -70, 0), origin + lang.ivec4(-50, -8, 0, 40), period)
end

local ORIGIN = lang.ivec4(FAR[1], FAR[2], FAR[3], FAR[4])

describe("Noise with options, on the host", function()
  for _, kind in ipairs(KINDS) do
    local title = ("%s in %dD"):format(kind.name, kind.axes)

    it(title .. " meets the next chunk far out, and repeats", function()
      for _, p in ipairs(points(4)) do
        local here, beside, tile, next_tile = views(kind, p, ORIGIN)
        near(here, { beside.x, beside.y, beside.z, beside.w }, 1e-4)
        near(tile, { next_tile.x, next_tile.y, next_tile.z, next_tile.w }, 1e-4)
      end
    end)

    it(title .. " has no seam where its period ends, and a near origin is a plain offset", function()
      for _, p in ipairs(points(4)) do
        local options = { frequency = 0.3, period = 20 }
        local last = kind.sample(vec4(-1e-7, p.yzw), options)
        near(kind.sample(vec4(1e-7, p.yzw), options), { last.x, last.y, last.z, last.w }, 1e-4)
        last = kind.sample(vec4(p.x, -1e-7, -1e-7, -1e-7), options)
        near(kind.sample(vec4(p.x, 1e-7, 1e-7, 1e-7), options), { last.x, last.y, last.z, last.w }, 1e-4)
        local moved = kind.sample(p, { frequency = 0.3, origin = -7 })
        near(kind.sample(p - 7, { frequency = 0.3 }), { moved.x, moved.y, moved.z, moved.w }, 1e-4)
      end
    end)

    if kind.is_field then
      it(title .. " has the gradient that differences give", function()
        for i, p in ipairs(points(8)) do
          local options = with(kind.options, { frequency = 0.3, period = i % 2 == 0 and 45 or nil })
          local at = first(kind.axes, p + 0.001)
          local _, gradient = noise[kind.name](at, with(options, { gradient = true }))
          for axis = 0, kind.axes - 1 do
            local ahead = lang.copy(at)
            ahead[axis] = ahead[axis] + 1e-7
            local rise = noise[kind.name](ahead, options) - noise[kind.name](at, options)
            assert.near(rise / 1e-7, gradient[axis], 1e-4)
          end
        end
      end)
    end
  end

  it("agrees with the short forms, for numbers, vectors and lists", function()
    assert.near(noise.simplex2(1.3, -4.1, 7), noise.simplex(1.3, -4.1, { seed = 7 }), 1e-12)
    assert.near(
      noise.fbm3(1.3, -4.1, 2, 7),
      noise.simplex({ 1.3, -4.1, 2 }, { seed = 7, octaves = 5 }),
      1e-12
    )
    assert.near(noise.perlin3(1.3, -4.1, 0.2), noise.perlin(lang.vec3(1.3, -4.1, 0.2)), 1e-12)
    assert.near(noise.worley2(1.3, -4.1), noise.voronoi(1.3, -4.1).distance, 1e-12)
    assert.equal(noise.random(3, 4, 5), noise.random(lang.vec2(3, 4), 5))
    local folded = 2 * math.abs(noise.value(1.3, -4.1)) - 1
    assert.near(folded, noise.value(1.3, -4.1, { shape = "billow" }), 1e-12)
    assert.near(-folded, noise.value(1.3, -4.1, { shape = "ridged" }), 1e-12)
  end)

  it("fills its range with splines and smooth simplices, and has no seams inside it", function()
    for _, name in ipairs({ "cubic", "smooth_simplex" }) do
      for axes = 2, 3 do
        for _, options in ipairs({ {}, { period = 9 } }) do
          local most, last, last_slope = 0, nil, nil
          for i = 0, 1200 do
            local value, slope =
              noise[name](first(axes, vec4(0.011, -0.007, 0.005, 0) * i), with(options, { gradient = true }))
            if last then -- the trapezoid rule leaves only a third-order error, unless there is a step
              local rise = lang.dot(first(axes, vec4(0.011, -0.007, 0.005, 0)), slope + last_slope) / 2
              assert(math.abs(value - last - rise) < 5e-5, name)
            end
            most, last, last_slope = math.max(most, math.abs(value)), value, slope
          end
          assert.is_true(most > 0.35 and most < 1, name .. most)
        end
      end
    end
    assert.near(0.64 * noise.value(3, -4), noise.cubic(3, -4), 1e-12)
    assert.near(0.512 * noise.value(3, -4, 5), noise.cubic(3, -4, 5), 1e-12)
  end)

  it("bounces, and damps the octaves that follow a low one", function()
    for _, p in ipairs(points(20)) do
      local plain = noise.simplex(p.xy)
      assert.near(1 - 2 * math.abs(plain), noise.simplex(p.xy, { shape = "pingpong", bounces = 1 }), 1e-12)
      local twice = 1 - 4 * math.abs(math.abs(plain) - 0.5)
      assert.near(twice, noise.simplex(p.xy, { shape = "pingpong" }), 1e-12)
      local coarse = noise.simplex(p.xy, { octaves = 1 })
      local fine = 3 * noise.simplex(p.xy, { octaves = 2 }) - 2 * coarse
      local damped = (2 * coarse + fine * lang.mix(1, (coarse + 1) / 2, 0.8)) / 3
      assert.near(damped, noise.simplex(p.xy, { octaves = 2, weighting = 0.8 }), 1e-12)
    end
  end)

  it("turns space for a plane, and keeps its distances", function()
    local up = 2.5 / math.sqrt(3)
    assert.near(noise.perlin(up, up, up), noise.perlin(0, 0, 2.5, { plane = "xy" }), 1e-12)
    assert.near(noise.perlin(up, up, up), noise.perlin(0, 2.5, 0, { plane = "xz" }), 1e-12)
    local _, straight = noise.perlin(up, up, up, { gradient = true })
    local _, turned = noise.perlin(0, 0, 2.5, { plane = "xy", gradient = true })
    assert.near(lang.length(straight), lang.length(turned), 1e-12)
  end)

  it("makes cellular noise from a Voronoi cell", function()
    for _, p in ipairs(points(5)) do
      local cell = noise.voronoi(p.xyz)
      local a, b = cell.distance, cell.second
      local results =
        { distance = a, second = b, border = b - a, sum = (a + b) / 2, product = a * b, ratio = a / b }
      results.cell = cell.id % 2 ^ 24 / 2 ^ 24
      for result, expected in pairs(results) do
        assert.near(2 * expected - 1, noise.cellular(p.xyz, { result = result }), 1e-12)
      end
      assert.near(a * a, noise.voronoi(p.xyz, { metric = "squared" }).distance, 1e-12)
      local hybrid = noise.voronoi(p.xyz, { metric = "hybrid" })
      local offset = lang.abs(hybrid.point - p.xyz)
      assert.near(lang.dot(offset, offset + 1), hybrid.distance, 1e-12)
    end
  end)

  it("gives a curl with no divergence", function()
    for axes = 2, 3 do
      local p, options, divergence = first(axes, vec4(0.3, 5.2, -1.9, 0)), { octaves = 2 }, 0
      for axis = 0, axes - 1 do
        local ahead = lang.copy(p)
        ahead[axis] = ahead[axis] + 1e-7
        divergence = divergence + (noise.curl(ahead, options) - noise.curl(p, options))[axis] / 1e-7
      end
      assert.near(0, divergence, 1e-4)
      assert.is_true(lang.length(noise.curl(p, options)) > 0.05)
    end
  end)

  it("refuses mistakes, at the caller's line", function()
    for message, call in pairs({
      ["this call takes seed, frequency"] = { noise.simplex, 1, 2, { octave = 3 } },
      ["2 or 3 coordinates"] = { noise.perlin, 1, 2, 3, 4 },
      ["options as a table"] = { noise.value, { 1, 2 }, 7 },
      ["shape must be"] = { noise.value, 1, 2, { shape = "rigid" } },
      ["as many numbers"] = { noise.value, 1, 2, { period = { 1, 2, 3 } } },
      ["integers of 32 bits"] = { noise.warp, 1, 2, { origin = { 0.5, 1 } } },
      ["an origin must"] = { noise.curl, 1, 2, { origin = { 2 ^ 31, 1 } } },
      ["metric must be"] = { noise.voronoi, 1, 2, { metric = "taxi" } },
      ['result must be "distance", "second"'] = { noise.cellular, 1, 2, { result = 2 } },
      ["frequency must be a finite number"] = { noise.simplex, 1, 2, { frequency = "high" } },
      ["octaves must be a finite number"] = { noise.cubic, 1, 2, { octaves = 0 / 0 } },
      ["must hold finite numbers"] = { noise.value, 1, 2, { period = { 1, "2" } } },
      ["weighting must be from 0 to 1"] = { noise.value, 1, 2, { octaves = 2, weighting = 2 } },
      ["plane needs 3 coordinates"] = { noise.value, 1, 2, { plane = "xy" } },
      ["coordinates that are finite"] = { noise.simplex, 1, math.huge },
      ["takes coordinates"] = { noise.perlin3, 1, 2 },
      ["the seed must be"] = { noise.perlin2, 1, 2, { seed = 3 } },
      ["lacunarity and gain must"] = { noise.fbm2, 1, 2, 3, {} },
    }) do
      local _, problem = pcall(function()
        call[1](support.unpack(call, 2))
      end)
      assert.matches("^[^:]*options_spec.lua:%d+: argument error: ", problem)
      assert.matches(message, problem, 1, true)
    end
  end)
end)

-- Builds are slow. These share their code with others, and flat Voronoi cells have a test of their own.
local BUILT, LEFT_OUT =
  {}, { perlin3 = true, value2 = true, cubic3 = true, smooth_simplex2 = true, voronoi2 = true }
for _, kind in ipairs(KINDS) do
  local id = kind.name .. kind.axes
  BUILT[#BUILT + 1] = not LEFT_OUT[id] and kind or nil
end

support.on_each_backend("Noise with options", function(gpu)
  for _, kind in ipairs(BUILT) do
    it(
      ("%s in %dD matches the host a billion out, in range and with no seam"):format(kind.name, kind.axes),
      function()
        -- A path in short steps. Each kind is built either with periods or without.
        local COUNT, GAP = 4000, 1 / 64
        local function sample(i, origin, period)
          local p = vec4(0.5, -0.25, 0.75, 0.25) * (i * GAP) + 0.01
          return kind.sample(
            p,
            { seed = 9, frequency = 0.11, origin = first(kind.axes, origin), period = period }
          )
        end
        local period = PERIODS[kind.name .. kind.axes]
        local out = gpu:buffer("vec4", COUNT)
        gpu
          :kernel({ "vec4[]", "ivec4" }, function(results, origin)
            results[lang.global_id(0)] = sample(lang.global_id(0), origin, period)
          end)
          :run(out, { out, FAR })
        local found, low, high = out:totable(), 1, -1
        for i = 1, COUNT, 499 do
          near(sample(i - 1, ORIGIN, period), found[i], 1e-3)
        end
        local steepest = 0
        for i = 2, COUNT do
          low, high = math.min(low, found[i][1]), math.max(high, found[i][1])
          steepest = math.max(steepest, math.abs(found[i][1] - found[i - 1][1]) / GAP)
        end
        assert.is_true(
          steepest < (kind.is_field and 2 or kind.name == "voronoi" and 0.2 or 3),
          tostring(steepest)
        )
        assert.is_true(
          high - low > 0.2 and (not kind.is_field or low >= -1 and high <= 1),
          low .. " to " .. high
        )
      end
    )
  end

  it("finds the two nearest of all Voronoi points", function()
    local SIDE = 160
    local out = gpu:grid("vec4", { SIDE, SIDE })
    gpu
      :kernel({ "vec4[,]" }, function(results)
        local x, y = lang.global_id()
        local cell = noise.voronoi(x / 8, y / 8)
        results:set(x, y, vec4(cell.point, cell.distance, cell.second))
      end)
      :run(out, { out })
    local found, seen, sites = out:totable(), {}, {}
    for _, cell in ipairs(found) do
      local name = math.floor(cell[1]) * 100 + math.floor(cell[2])
      sites[#sites + 1], seen[name] = not seen[name] and cell or nil, true
    end
    for i = 1, #found, 7 do
      local x, y, nearest, second = (i - 1) % SIDE / 8, math.floor((i - 1) / SIDE) / 8, 9, 9
      if math.min(x, y) > 2 and math.max(x, y) < 18 then
        for _, site in ipairs(sites) do
          local distance = math.sqrt((site[1] - x) ^ 2 + (site[2] - y) ^ 2)
          nearest, second = math.min(nearest, distance), math.min(second, math.max(nearest, distance))
        end
        support.assert_near({ nearest, second }, { found[i][3], found[i][4] }, 1e-4)
      end
    end
  end)

  it("names the mistake of a seed given as a number", function()
    local out = gpu:buffer("float", 1)
    local kernel = gpu:kernel({ "float[]" }, function(results)
      results[0] = noise.perlin(lang.vec2(0.5), 7)
    end)
    support.raises("kernel", "options as a table", function()
      kernel:run(1, { out })
      out:get(0)
    end)
  end)

  it("draws normal numbers, by place and from math.random", function()
    local out = gpu:buffer("vec2", 40000)
    math.randomseed(3)
    gpu
      :kernel({ "vec2[]" }, function(results)
        results[lang.global_id(0)] = lang.vec2(noise.normal(lang.global_id(0), 4, 11), noise.normal())
      end)
      :run(out, { out })
    local found = out:totable()
    assert.near(noise.normal(9, 4, 11), found[10][1], 1e-3)
    for column = 1, 2 do
      local mean, variance, within = 0, 0, 0
      for _, pair in ipairs(found) do
        local x = pair[column]
        mean, variance, within = mean + x, variance + x * x, within + (math.abs(x) < 1 and 1 or 0)
      end
      support.assert_near({ 0, 1, 0.6827 }, { mean / #found, variance / #found, within / #found }, 0.025)
    end
  end)
end)
