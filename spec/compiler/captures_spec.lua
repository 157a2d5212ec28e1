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
      results[0] = level > 5 and tostring(level) or level
    end)
    level = 3
    kernel:run(1, { out })
    assert.equal(3, out:get(0))
    level = 6
    support.raises("compile", "tostring", function()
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

  it("are not looked at if they are locals that nothing assigns to", function()
    local width, twice = 4, lang.mix
    local translation = require("computeshader.compiler.translate")(function(results)
      results[0] = twice(width, math.pi, math.floor(0.5))
    end, { "float[]" }, gpu.target)
    assert.same({}, translation.captures)
    out:release()
  end)
end)
