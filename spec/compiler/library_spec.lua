-- Lua's functions on lists and strings, iterators and recursion give in a kernel what they give on the host.
local helpers = require "spec.compiler.helpers"
local lang = require "computeshader.lang"
local support = require "spec.support"

local unpack = rawget(table, "unpack") or rawget(_G, "unpack")

local function digest(list)
  local sum = #list
  for _, value in ipairs(list) do
    sum = (sum * 31 + value) % 9973
  end
  return sum
end

local function shuffled(n, count)
  local list, state = {}, n
  for k = 1, count do
    state = (state * 75 + 74) % 65537
    list[k] = state % 50
  end
  return list
end

local function each(list)
  local k = 0
  return function()
    k = k + 1
    return list[k]
  end
end

local function previous(list, k)
  if k > 1 then
    return k - 1, list[k - 1]
  end
end

local function octaves(x, count)
  return count == 0 and 0 or x % 7 + 2 * octaves(x * 3, count - 1)
end

local function nearest(shape, x)
  return shape.at and math.abs(x - shape.at) or math.min(nearest(shape[1], x), nearest(shape[2], x))
end

local function required(value)
  return value or error("missing")
end

local Shape = {}
local ZEROS = {
  __index = function()
    return 0
  end,
}
local ENEMIES = { { hp = 5, x = 1 }, { hp = 9, x = 3 }, { hp = 2, x = 10.5 } }
local MAP, TILES = { "#.@", "..#" }, { ["#"] = 1, ["."] = 0, ["@"] = 2 }
local AXES, LOOT, VALUES = { "x", "y", "z" }, { { "gold", 50 }, { "gem", 3 } }, { gold = 1, gem = 20 }
local SCENE, OPTIONS = { { at = 1 }, { { at = 4 }, { at = 9 } } }, {}

-- Each takes a number from 0 to 5.
local HABITS = {
  ["sort lists of any length"] = function(n)
    local sum = 0
    for count = 0, lang.unroll(11) do
      local list = shuffled(n, count)
      table.sort(list)
      sum = sum + digest(list)
    end
    return sum
  end,
  ["sort a list whose length the data sets"] = function(n)
    local list = {}
    for _, value in ipairs(shuffled(n, 7)) do
      if value % 3 > 0 then
        table.insert(list, value)
      end
    end
    table.sort(list, function(a, b)
      return a > b
    end)
    return digest(list)
  end,
  ["sort records"] = function(n)
    local list = { unpack(ENEMIES) }
    table.sort(list, function(a, b)
      return math.abs(a.x - n - 0.25) < math.abs(b.x - n - 0.25)
    end)
    return list[1].hp * 10 + list[2].hp
  end,
  ["insert and remove at any position"] = function(n)
    local list = { 1, 2, 3, 4, 5 }
    table.insert(list, n + 1, 9)
    local taken = table.remove(list, 6 - n) * 10 + table.remove(list)
    return taken * 10000 + digest(list) + (table.remove(list, #list + 1) or 0.5)
  end,
  ["keep a window in a loop, and empty it"] = function(n)
    local window, sum = { 0, 0, 0 }, 0
    for k = 1, n do
      table.remove(window, 1)
      table.insert(window, k * k)
    end
    while #window > 0 do
      sum = sum * 30 + table.remove(window)
    end
    return sum + (table.remove(window) or 0.5)
  end,
  ["count in a table that starts empty"] = function(n)
    local counts = {}
    for k = 1, 3 * n do
      counts[k * k % 4] = (counts[k * k % 4] or 0) + k
    end
    return (counts[0] or -1) * 100 + (counts[1] or -2) + (counts[2] or 0.5)
  end,
  ["name a vector's components by strings"] = function(n)
    local v, sum = lang.vec3(n, 2, 3), 0
    local axis = n > 2 and "x" or "z"
    v[axis] = v[axis] + 1
    for k = 1, 3 do
      sum = sum * 10 + v[AXES[k]]
    end
    return sum
  end,
  ["read a map that is drawn in strings"] = function(n)
    local row, x = MAP[n % 2 + 1], n - 2
    return (TILES[row:sub(x, x)] or 7) * 1000 + (row:byte(n) or -1)
  end,
  ["work on strings that are known"] = function(n)
    local sum = tonumber(("#ff8000"):sub(4, 5), 16) + tonumber(n)
    local costs = { level1 = 10, level2 = 200 }
    for k = 1, 2 do
      sum = sum + costs["level" .. k]
    end
    return sum + tonumber(("B3/S23"):match("S(%d+)"))
  end,
  ["index lists that mix strings and numbers"] = function(n)
    local entry = LOOT[n % 2 + 1]
    return VALUES[entry[1]] * entry[2]
  end,
  ["loop with iterators"] = function(n)
    local sum = 0
    for enemy in each(ENEMIES) do
      sum = sum + enemy.hp * n
    end
    for k, value in previous, { n, 2, 3 }, 4 do
      sum = sum * 10 + k * value
    end
    return sum
  end,
  ["recurse to a known depth"] = function(n)
    return octaves(n, 5) * 10 + nearest(SCENE, 2 * n)
  end,
  ["ask for metatables, and unpack a range"] = function(n)
    local value = n > 2 and setmetatable({}, Shape) or n > 0 and ENEMIES or nil
    local a, b = unpack({ 1, n, 3, 4 }, 2, 3)
    return (getmetatable(value) == Shape and 100 or 0) + a * 10 + b
  end,
  ["take a power of two as a mask"] = function(n)
    return lang.band(45, 2 ^ n) + lang.band(12345, 2 ^ n - 1) * 100 + lang.band(-1, 2 ^ (n + 26)) / 2 ^ 16
  end,
  ["count in a table whose __index gives zeros"] = function(n)
    local counts = setmetatable({}, ZEROS)
    counts[n % 3] = counts[n % 3] + 1
    counts[n % 2] = counts[n % 2] + 1
    return counts[1]
  end,
  ["use what only an error stands before"] = function(n)
    if n > 10 then
      return assert(OPTIONS.tile).cost + 1
    elseif n > 9 then
      return #required(OPTIONS.list) * 2
    end
    return n
  end,
}

support.on_each_backend("A Lua kernel", function(gpu)
  for name, habit in pairs(HABITS) do
    it("can " .. name, function()
      helpers.check_as_on_host(gpu, habit)
    end)
  end

  it("builds messages with '..', tostring and string.format", function()
    local body = [[
      print("x = " .. n .. ", y = " .. n / 4 .. "%", tostring(n > 0), n > 0 and "wall" or "floor")
      print(("%5.2f|%03d|%x|%s|%%|%d"):format(n / 3, n, 255 * n, n > 1 and "a" or "b", 5000000000 * n))]]
    local lines = helpers.printed(function()
      helpers.run(gpu, "int", 1, body)
    end)
    assert.same({ "x = 1, y = 0.25%\ttrue\twall", " 0.33|001|ff|b|%|5000000000" }, lines)
  end)

  it("refuses a run-time index into a table that inherits any numbered entry", function()
    local inherits = { __index = { [5] = 1 } }
    support.raises("compile", "cannot inherit a list's entries", function()
      gpu:kernel({ "int[]" }, function(out)
        out[0] = setmetatable({ 2 }, inherits)[out[1]] or 0
      end)
    end)
  end)

  it("raises where these functions do", function()
    for body, fragment in pairs({
      ['error("bad tile " .. n, 2)'] = "bad tile 1, in item",
      ['local t = {} out[0] = assert(t.a, "no a").b'] = "assertion failed: no a",
      ["local t = { 1, 2 } table.insert(t, n + 3, 1)"] = "position 4 is out of bounds for table.insert",
      ["local t = { 1, 2 } table.remove(t, n + 3)"] = "position 4 is out of bounds for table.remove",
      ['out[0] = ("abc"):sub(n, n + 1) == "ab" and 1 or 0'] = "only one character",
    }) do
      support.raises("kernel", fragment, function()
        helpers.run(gpu, "int", 1, body)
      end)
    end
  end)
end)
