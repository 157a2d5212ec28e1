-- What a kernel captures is live, as in Lua.
local core = require "computeshader.core"
local lang = require "computeshader.lang"
local support = require "spec.support"

support.on_each_backend("A kernel's captured values", function(gpu)
  local out, builds
  local create = core.program
  before_each(function()
    out, builds = gpu:buffer("float", 1), 0
    core.program = function(...)
      builds = builds + 1
      return create(...)
    end
  end)
  after_each(function()
    core.program = create
  end)
  lazy_teardown(function()
    out = nil
  end)

  -- Checks `fn` against the host after each change, and gives how many builds the changes cost.
  local function follows(fn, changes, change, options)
    local kernel = gpu:kernel({ "float[]" }, function(results)
      results[0] = fn(lang.global_id(0))
    end, options)
    kernel:run(1, { out })
    builds = 0
    for i = 1, changes do
      change(i)
      kernel:run(1, { out })
      assert.equal(fn(0), out:get(0))
    end
    out:release()
    return builds
  end

  it("follow an upvalue, with one more build", function()
    local speed = 1
    local cost = follows(
      function(i)
        return (i + 0.375) * speed
      end,
      20,
      function(i)
        speed = i < 5 and i or i / 4
      end
    )
    assert.is_true(cost <= 1)
  end)

  it("follow fields, globals, booleans and vectors, in tables that are replaced", function()
    local settings = { wind = lang.vec2(1, 2), is_fancy = false, list = { 1 } }
    _G.spec_gain = 2
    finally(function()
      _G.spec_gain = nil
    end)
    local cost = follows(
      function()
        return settings.wind.y * _G.spec_gain + (settings.is_fancy and 100 or 0) + #settings.list
      end,
      10,
      function(i)
        _G.spec_gain = i + 2
        settings =
          { wind = lang.vec2(1, i + 0.5), is_fancy = i % 2 == 1, list = support.list(i + 1, math.abs) }
      end
    )
    assert.is_true(cost <= 1)
  end)

  it("follow a field that comes and goes, a string, and a function", function()
    local options = { mode = "a", shape = math.abs }
    follows(
      function(i)
        return (options.octaves or 1) + (options.mode == "b" and 10 or 0) + options.shape(i - 2.5)
      end,
      24,
      function(i)
        options.octaves, options.mode = i % 2 == 0 and i or nil, i % 3 == 0 and "b" or "a"
        options.shape = i % 4 == 0 and math.floor or math.abs
      end
    )
  end)

  it("follow a number that sets an array's size, beside one that stays live", function()
    local size, gain = 2, 1
    local cost = follows(
      function()
        return lang.array("float", size)[size - 1] + size * gain
      end,
      12,
      function(i)
        size, gain = 3 + i % 2, i + 1
      end
    )
    assert.is_true(cost <= 2)
  end)

  it("follow a boolean whose other branch cannot be compiled, until it must be", function()
    local level = 0
    local kernel = gpu:kernel({ "float[]" }, function(results)
      results[0] = level > 5 and os.time(level) or level
    end)
    level = 3
    kernel:run(1, { out })
    assert.equal(3, out:get(0))
    level = 6
    support.raises("compile", "os.time", function()
      kernel:run(1, { out })
    end)
    level = 4
    kernel:run(1, { out })
    assert.equal(4, out:get(0))
    out:release()
  end)

  it("cost no build when they are live from the start, even in a new closure", function()
    local function below(threshold)
      return function(x)
        return x + 0.25 < threshold and 1 or 0
      end
    end
    local current = below(0.5)
    local cost = follows(
      function(i)
        return current(i)
      end,
      10,
      function(i)
        current = below(i / 20)
      end,
      { live = true }
    )
    assert.equal(0, cost)
  end)

  for _, count in ipairs({ 3, 20 }) do
    it(("follow a list of %d records that a loop goes over, with two more builds"):format(count), function()
      local balls = support.list(count, function(i)
        return { mass = i, at = lang.vec2(i, 1) }
      end)
      local cost = follows(
        function()
          local sum = 0
          for k = 1, #balls do
            sum = sum + balls[k].mass
          end
          for _, ball in ipairs(balls) do
            sum = sum + ball.at.y
          end
          return sum
        end,
        6,
        function(i)
          balls[2].mass, balls[count].at.y = i + 0.5, i + 0.25
        end
      )
      assert.is_true(cost <= 2)
    end)
  end

  it("follow a long list that a loop goes over, and rows that grow", function()
    local long, rows = support.list(100, math.abs), { { 1 }, { 2, 3 } }
    follows(
      function(i)
        local sum = 0
        for _, value in ipairs(long) do
          sum = sum + value
        end
        for y = 1, 2 + i do
          for _, value in ipairs(rows[y]) do
            sum = sum + value
          end
        end
        return sum
      end,
      3,
      function(i)
        table.insert(i == 2 and long or rows[1], 7)
        long[50] = i > 1 and 0 or 50
      end
    )
  end)

  it("follow the entries of a list that a captured number chooses from", function()
    local palette, chosen = { 10, 20, 30 }, 1
    follows(
      function()
        return palette[chosen]
      end,
      5,
      function(i)
        chosen, palette[3] = math.min(i + 1, 3), i > 2 and i or 30
      end
    )
  end)

  it("follow a table that the data or a while loop indexes, with two more builds if it is short", function()
    local costs = { [0] = 1, 2, 3 }
    local cost = follows(
      function(i)
        local k, sum = 0, 0
        while k < 2 do
          k, sum = k + 1, sum + costs[k]
        end
        return sum + costs[i] * 100
      end,
      6,
      function(i)
        costs[0], costs[1] = i + 0.5, i + 1.25
      end
    )
    assert.is_true(cost <= 2)
  end)

  it("follow every kind of change to a large table with a run-time index", function()
    local base = { [-5] = 1 }
    local long = setmetatable(support.list(2000, math.abs), { __index = base })
    local tiles = support.list(100, function(i)
      return { cost = i, tint = lang.vec2(i, 1), rows = { { 1, 2 } } }
    end)
    -- stylua: ignore
    local changes = {
      function() long[1500] = 7 end,
      function() long[2500] = 9 end,
      function() long[1500] = nil end,
      function() base[-5] = 4 end,
      function() tiles[70].cost = 0.5 end,
      function() tiles[70].bonus = 3 end,
      function() tiles[70].tint = lang.vec2(70, 1) end,
      function() tiles[70].tint.y = 6 end,
      function() tiles[70].rows[1][2] = 8 end,
      function() tiles[70] = tiles[3] end,
    }
    follows(
      function(i)
        local tile = tiles[i + 70]
        local sum = (long[i + 1500] or 0) + (long[i + 2500] or 0) + long[i - 5]
        return sum + tile.cost + (tile.bonus or 0) + tile.tint.y + tile.rows[i + 1][i + 2]
      end,
      #changes,
      function(i)
        changes[i]()
      end
    )
  end)

  it("cost no build where a field changes that the kernel does not read", function()
    local tiles = { { cost = 1, age = 0 }, { cost = 0 / 0, age = 0 } }
    local cost = follows(
      function(i)
        return tiles[i + 1].cost
      end,
      2,
      function(i)
        tiles[1].age, tiles.count = i, i
      end
    )
    assert.equal(0, cost)
  end)

  it("follow a key that is added to a table that pairs goes over", function()
    local weights = { a = 1 }
    follows(
      function()
        local sum = 0
        for _, weight in pairs(weights) do
          sum = sum + weight
        end
        return sum
      end,
      2,
      function(i)
        weights["key" .. i] = 10 * i
      end
    )
  end)

  it("follow more numbers than the parameters have room for", function()
    local numbers = support.list(300, math.abs)
    follows(
      function()
        local sum = 0
        for k = 1, lang.unroll(300) do
          sum = sum + numbers[k]
        end
        return sum
      end,
      2,
      function(i)
        for k = 1, #numbers do
          numbers[k] = i + 0.5
        end
      end
    )
  end)

  it("are not looked at if they are locals that nothing assigns to", function()
    local width, twice = 4, lang.mix
    local translation = require("computeshader.compiler.translate")(function(results)
      results[0] = twice(width, math.pi, math.floor(0.5))
    end, { "float[]" }, gpu.target)
    assert.same({}, translation.captures)
    out:release()
  end)
end)
