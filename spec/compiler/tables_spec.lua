-- Lua's habits with tables give in a kernel what they give on the host.
local lang = require "computeshader.lang"
local support = require "spec.support"

local vec3, unpack = lang.vec3, support.unpack

local DIRECTIONS = { { 1, 0 }, { 0, 1 }, { -1, 0 }, { 0, -2 } }
local WATER, SAND = { 0, 0, 1 }, { 1, 0.5, 0 }
local STONE, MOSS = { shine = 1, colour = WATER, name = "stone" }, { shine = 0.25, colour = SAND }
local MATERIALS = { STONE, MOSS }
local BORN, COSTS = { [3] = true, [4] = false }, { [1] = 4, [5] = 2.5 }
local LIMITS = { -math.huge, 0.5, math.huge }
local LONG, STEPS = support.list(40, math.abs), { math.abs, math.floor }

local function terrain(height)
  if height < 2 then
    return WATER
  elseif height < 4 then
    return { 0, 1, 0 }
  end
  return { 0.5, 0.5, height }
end

local function material_of(n)
  for i = 1, #MATERIALS do
    if i == n then
      return MATERIALS[i]
    end
  end
  return MOSS
end

-- Each takes a number from 0 to 5.
local HABITS = {
  ["fall back from a field that is absent, after a condition"] = function(n)
    local last
    for i = 0, n do
      last = i > 2 and last or i
    end
    return (n > 2 and MOSS.name or 7) + last
  end,
  ["loop with ipairs"] = function(n)
    local sum = 0
    for i, direction in ipairs(DIRECTIONS) do
      for axis, step in ipairs(direction) do
        sum = sum + i * axis * step
      end
      if i == n then
        break
      end
    end
    for _, value in ipairs(LONG) do
      sum = sum + value % (n + 1)
    end
    for _, step in ipairs(STEPS) do
      sum = sum + step(n / -2)
    end
    for i, value in ipairs({ n, 0.5 }) do
      sum = sum + i * value
    end
    return sum
  end,
  ["unpack a list"] = function(n)
    local dx, dy = unpack(DIRECTIONS[n % 4 + 1])
    return dx + 10 * dy + math.max(unpack({ n, 2 }))
  end,
  ["choose between captured tables"] = function(n)
    local colour, material = n > 2 and WATER or SAND, STONE
    if n % 2 == 0 then
      material = MOSS
    end
    return colour[2] + 10 * material.shine + 100 * material.colour[1] + 1000 * terrain(n)[3]
  end,
  ["mix tables from a run-time index with others"] = function(n)
    local colour = WATER
    if n > 3 then
      colour = MATERIALS[n % 2 + 1].colour
    end
    return colour[2] + 10 * (n > 2 and MATERIALS[n % 2 + 1] or MOSS).shine + 100 * material_of(n).shine
  end,
  ["assign lists that never change"] = function(n)
    local colour = { 0, 0, 1 }
    local first = colour
    if n > 2 then
      colour = { 1, 0.5, n }
    end
    return colour[2] + colour[3] + 10 * first[3]
  end,
  ["give floats to tables written with whole numbers"] = function(n)
    local sums, body = { 0, 0 }, { at = { 0, 0 }, index = 1 }
    sums[n % 2 + 1] = sums[1] + n / 4
    body.at[2] = 0.5
    return (STONE and sums[1] or 0) + 10 * sums[body.index + 1] + body.at[2]
  end,
  ["look up infinite limits"] = function(n)
    return math.max(math.min(LIMITS[n % 3 + 1], 9), -9)
  end,
  ["test for entries that are missing"] = function(n)
    local count = (BORN[n] and 1 or 0) + (BORN[n] ~= nil and 2 or 0) + ((n > 3 or BORN[n + 1]) and 4 or 0)
    if not DIRECTIONS[n] then
      count = count + 8
    end
    return count + 100 * (COSTS[n] or COSTS[n + 1] or -1)
  end,
}

support.on_each_backend("A Lua kernel", function(gpu)
  for name, habit in pairs(HABITS) do
    it("can " .. name, function()
      for _, unchecked in ipairs({ false, true }) do
        local out = gpu:buffer("float", 6)
        local kernel = gpu:kernel({ "float[]" }, function(results)
          results[lang.global_id(0)] = habit(lang.global_id(0))
        end, { unchecked = unchecked })
        kernel:run(out, { out })
        assert.same(support.list(6, habit), out:totable())
      end
    end)
  end

  it("keeps every bit of the large numbers in a captured table", function()
    local primes, masses = { 2654435761, 7 }, { 2e12, 3e9 }
    local stamps = { rawget(math, "type") and 1700000000123 or 123, -5 } -- LuaJIT's would be a float
    local function mix(i)
      return primes[i] * 16807 % 1000, stamps[i] % 1000, masses[i] * masses[i] * masses[i] > 1e27 and 1 or 0
    end
    local out = gpu:buffer("ivec3", 2)
    gpu
      :kernel({ "ivec3[]" }, function(results)
        results[lang.global_id(0)] = { mix(lang.global_id(0) + 1) }
      end)
      :run(out, { out })
    assert.same({ { mix(1) }, { mix(2) } }, out:totable())
  end)

  it("does not wrap whole floats from a captured table at 64 bits", function()
    local masses, out = { 2e9, 1e9 }, gpu:buffer("float", 2)
    local kernel = gpu:kernel({ "float[]" }, function(results)
      local mass = masses[lang.global_id(0) + 1]
      local cube = mass * mass * mass
      results[lang.global_id(0)] = cube
    end)
    support.raises("kernel", "write float", function()
      kernel:run(out, { out })
      gpu:finish()
    end)
  end)

  it("asks __index for an entry that a run-time index misses", function()
    local doubling = {
      __index = function(_, key)
        return 2 * key
      end,
    }
    local out = gpu:buffer("int", 4)
    gpu
      :kernel({ "int[]" }, function(results)
        local i = lang.global_id(0)
        results[i] = setmetatable({ 10, 20 }, doubling)[i] or -1
      end)
      :run(out, { out })
    assert.same({ 0, 10, 20, 6 }, out:totable())
  end)

  it("refuses the loops and counts that would differ from Lua's", function()
    local inheriting, odd = { __index = { 4, 5 } }, setmetatable({ 1 }, { __pairs = ipairs })
    local function find(results)
      if results[0] > 0 then
        return 1, 2
      end
    end
    local function count(...)
      return select("#", ...)
    end
    for fragment, fn in pairs({
      ["cannot inherit"] = function(results)
        for _, value in ipairs(setmetatable({}, inheriting)) do
          results[0] = value
        end
      end,
      ["__pairs"] = function(results)
        for _, value in pairs(odd) do
          results[0] = value
        end
      end,
      ["select cannot count"] = function(results)
        results[0] = count(find(results))
      end,
    }) do
      support.raises("compile", fragment, function()
        gpu:kernel({ "int[]" }, fn)
      end)
    end
  end)

  it("takes lists as colours", function()
    local image = gpu:image("rgba32f", { 3, 1 })
    local kernel = gpu:kernel({ "image", "int" }, function(picture, n)
      picture:set(0, 0, terrain(n))
      picture:set(1, 0, { n, 2, 3, 4 })
      picture:set(2, 0, vec3(terrain(n - 5)) * 2 + vec3({ n, 0, 0 }))
    end)
    kernel:run(1, { image, 5 })
    assert.same({ { 0.5, 0.5, 5, 1 }, { 5, 2, 3, 4 }, { 5, 0, 2, 1 } }, image:totable())
  end)
end)
