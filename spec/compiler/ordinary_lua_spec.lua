-- Ordinary Lua gives in a kernel what it gives on the host: shared tables, nil, closures, loops and jumps.
local cs = require "computeshader"
local helpers = require "spec.compiler.helpers"
local lang = require "computeshader.lang"
local support = require "spec.support"

local copy, array = lang.copy, lang.array

local function next_random(r)
  r.s = (r.s * 75 + 74) % 65537
  return r.s
end

local function find(list, wanted)
  for i, value in ipairs(list) do
    if value == wanted then
      return i, value
    end
  end
end

local function sum(...)
  local total = 0
  for i = 1, select("#", ...) do
    total = total + select(i, ...)
  end
  return total
end

local function plain(x)
  return x + 1
end

local function steep(x)
  return x * 10
end

local Point = {}
Point.__index = Point

function Point.new(x, y)
  return setmetatable({ x = x, y = y }, Point)
end

function Point.__add(a, b)
  return Point.new(a.x + b.x, a.y + b.y)
end

function Point:scale(factor)
  self.x, self.y = self.x * factor, self.y * factor
  return self
end

local TILES =
  { [0] = { solid = true }, { cost = 2 }, { solid = false, cost = 3 }, {}, { cost = 0.5 }, { solid = true } }
local BIOMES = {
  { kind = "water", height = plain },
  { kind = "hill", height = steep },
  { kind = "water", height = steep },
}
local INHERITED, WEIGHTS = setmetatable({ [3] = 7 }, { __index = { 5, 6 } }), { rock = 1, sand = 2, mud = 4 }
local OPTIONS, SPARSE, ROOMS = { scale = 3 }, { 4, false, 6 }, {}
for i = 1, 300 do
  ROOMS[i] = { size = i * 37 % 101 }
end

-- Each takes a number from 0 to 5.
local HABITS = {
  ["keep a generator's state in a record"] = function(n)
    local r, last = { s = 7 }, 0
    for _ = 0, n do
      last = next_random(r)
    end
    return last + next_random(r)
  end,
  ["change records through ipairs"] = function(n)
    local t, total = { { x = 1 }, { x = n } }, 0
    for _, p in ipairs(t) do
      p.x = p.x * 10
      total = total + p.x
    end
    return total + t[1].x + t[2].x
  end,
  ["change a table chosen at run time"] = function(n)
    local a, b = { x = 1 }, { x = 2 }
    local t = n > 2 and a or b
    t.x = t.x + 10
    local holder = { a, b }
    holder[n % 2 + 1].x = holder[1].x * 3
    return a.x + 100 * b.x + (t == a and 10000 or 0)
  end,
  ["keep the best record of a loop, and change it"] = function(n)
    local t = { { d = 4 }, { d = n }, { d = 3 } }
    local best
    for i = 1, n % 3 + 1 do
      if not best or t[i].d < best.d then
        best = t[i]
      end
    end
    best.d = best.d + 0.5
    return t[1].d + 10 * t[2].d + 100 * t[3].d
  end,
  ["sort records, and keep a name for one"] = function(n)
    local t = { { key = 5 }, { key = n }, { key = 2 }, { key = 3 } }
    local second = t[2]
    for i = 2, 4 do
      local moving, j = t[i], i - 1
      while j >= 1 and t[j].key > moving.key do
        t[j + 1], j = t[j], j - 1
      end
      t[j + 1] = moving
    end
    second.key = 9
    return t[1].key + 10 * t[2].key + 100 * t[3].key + 1000 * t[4].key
  end,
  ["make a new table in each turn"] = function(n)
    local first = { x = 1, at = { 0, 0 } }
    local p = first
    for i = 1, n do
      p.x = p.x + 1
      p = { x = p.x * 2, at = { p.at[2], i } }
    end
    p.x = p.x + 0.5
    return p.x + 1000 * first.x + 10000 * p.at[1]
  end,
  ["swap two arrays"] = function(n)
    local now, later = array("int", 3), array("int", 3)
    local first = now
    for turn = 1, n do
      later[turn % 3] = now[(turn + 2) % 3] + turn
      now, later = later, now
    end
    return now[0] + 10 * now[1] + 100 * first[2]
  end,
  ["copy a table"] = function(n)
    local a = { x = n, inner = { 1, 2 } }
    local b, options = copy(a), copy(OPTIONS)
    b.x, b.inner[1], options.scale = 7, 8, n
    return a.x + 10 * a.inner[1] + 100 * b.inner[1] + 1000 * options.scale + OPTIONS.scale
  end,
  ["fill empty tables"] = function(n)
    local squares, found, p = {}, {}, {}
    for i = 1, 100 do
      squares[i] = i * i
    end
    for i = 1, 4 do
      if i ~= n then
        found[#found + 1] = { value = i }
      end
    end
    table.insert(found, { value = 9 })
    p.x = 0
    for _, entry in ipairs(found) do
      p.x = p.x * 10 + entry.value
    end
    return squares[n * 19 + 1] + p.x + #found
  end,
  ["use objects with metatables"] = function(n)
    local p = Point.new(1, 2)
    for i = 1, n do
      p = (p + Point.new(i, 1)):scale(2)
    end
    return p.x + 1000 * p.y
  end,
  ["make functions that share its locals"] = function(n)
    local count = 0
    local function add(amount)
      count = count + amount
      return count
    end
    local twice = function(fn, x)
      return fn(x) + fn(x)
    end
    for i = 1, n do
      add(i)
    end
    return count + twice(add, 0.5) + count + sum(n, 2, 3)
  end,
  ["have locals that may be nil"] = function(n)
    local best, previous, total, hit = nil, nil, 0, false
    for i = 1, n do
      if i > 1 then
        total = total + previous * i
      end
      previous = i
      if not best or i % 3 < best then
        best = i % 3
      end
      hit = hit or i == 4 and 7
    end
    return (best or -1) + 10 * total + (previous == nil and 1000 or 0) + (hit and hit * 10000 or 0)
  end,
  ["call a helper that may find nothing"] = function(n)
    local at, value = find({ 3, 1, 4 }, n)
    if at then
      return at * 10 + value
    end
    return find(SPARSE, n + 1) or -1
  end,
  ["change a local's type"] = function(n)
    local x = 16777216 + n
    local y = x - 16777216
    x = 0.5
    return x + y
  end,
  ["count in floats"] = function(n)
    local total, turns = 0, 0
    for t = 0, 1, 0.25 do
      total = total + t
    end
    for t = n, 0, -0.5 do
      total = total + t
    end
    for _ = 0, 1, 0.1 do
      turns = turns + 1
    end
    for _ = 0, 0.3, 0.1 do
      turns = turns + 100
    end
    return total + 1000 * turns
  end,
  ["read fields that some records lack"] = function(n)
    local tile = TILES[n]
    return (not tile.solid and 1 or 0)
      + (tile.cost or 10) * 10
      + (OPTIONS.octaves or 1) * 1000
      + (tile.solid == false and 5000 or 0)
  end,
  ["keep strings and functions in records"] = function(n)
    local biome = BIOMES[n % 3 + 1]
    local mode = n > 3 and "hill" or "water"
    return (biome.kind == "water" and 100 or 0) + biome.height(n) + (biome.kind == mode and 1000 or 0)
  end,
  ["loop with pairs"] = function(n)
    local total = 0
    for name, weight in pairs(WEIGHTS) do
      total = total + (name == "mud" and n or 1) * weight
    end
    return total + WEIGHTS[n > 2 and "rock" or "sand"]
  end,
  ["index tables that inherit, or hold false"] = function(n)
    return (INHERITED[n] or -1) + 10 * (SPARSE[n] or 9)
  end,
  ["keep one row of a large captured table"] = function(n)
    local best = ROOMS[1]
    for i = 2, 50 * n do
      if ROOMS[i].size > best.size then
        best = ROOMS[i]
      end
    end
    return best.size
  end,
  ["jump forward with goto"] = cs.func [[function(n)
    local total = 0
    for i = 1, n + 2 do
      if i % 2 == 0 then goto continue end
      for j = 1, i do
        if j == 3 then goto continue end
        if i + j == 8 then goto done end
        total = total + j
      end
      if i == 5 then break end
      total = total + 100
      ::continue::
    end
    total = total + 1000
    ::done::
    return total
  end]],
}

support.on_each_backend("Ordinary Lua", function(gpu)
  for name, habit in pairs(HABITS) do
    it("can " .. name, function()
      helpers.check_as_on_host(gpu, habit)
    end)
  end

  it("raises where Lua would use nil", function()
    for body, fragment in pairs({
      ["local hit if n > 1 then hit = 1 end\nout[0] = hit + 10"] = "[text]:3: 'hit' is nil here",
      ["local p = n > 1 and { x = 1 }\nout[0] = p.x"] = "[text]:3: 'p' is false here",
      ["local t = { 1, 2 }\nlocal v = t[n + 2] out[0] = v"] = "index 3 is out of range for 't'",
    }) do
      support.raises("kernel", fragment, function()
        helpers.run(gpu, "int", 1, body)
      end)
    end
  end)

  it("stores a row of a ragged table only where it fits", function()
    local rows, out = { { 1, 2, 3 }, { 4, 5 } }, gpu:buffer("ivec2", 1)
    local kernel = gpu:kernel({ "ivec2[]", "int" }, function(results, n)
      results[0] = rows[n]
    end)
    kernel:run(1, { out, 2 })
    assert.same({ 4, 5 }, out:get(0))
    kernel:run(1, { out, 1 })
    support.raises("kernel", "takes a list of 2 values, not 3", function()
      gpu:finish()
    end)
  end)

  it("takes a divisor of any value in a run that does not divide", function()
    local out = gpu:buffer("int", 100)
    local kernel = gpu:kernel(
      { "int[]", "int" },
      "function(out, k) local i = global_id(0) out[i] = k > 0 and i % k or -1 end"
    )
    for _, k in ipairs({ 7, 0, -3, 5 }) do
      kernel:run(out, { out, k })
      assert.equal(k > 0 and 99 % k or -1, out:get(99))
    end
  end)

  it("finds the roots of perfect squares exactly", function()
    local body = "local i = global_id(0) out[i] = math.sqrt(i * i * n) + length(vec2(3 * i, 4 * i))"
    local roots = helpers.run(gpu, "float", 800, body, nil, 800)
    assert.same(
      support.list(800, function(i)
        return 6 * i
      end),
      roots
    )
  end)

  it("chooses between buffers at run time", function()
    local a, b = gpu:buffer("int", { 1, 2 }), gpu:buffer("int", { 10, 20 })
    local text = "function(a, b) local t = global_id(0) == 0 and a or b atomic_add(t, 0, t[1] + #t) end"
    gpu:kernel({ "int[]", "int[]" }, text):run(2, { a, b })
    assert.same({ 5, 32 }, { a:get(0), b:get(0) })
  end)

  describe("with an element of a buffer", function()
    local Particle = cs.struct({ { "x", "float" }, { "trail", "int[2]" } })
    local function run(body)
      local before = gpu:buffer(Particle, { { x = 1, trail = { 2, 3 } } })
      local after = gpu:buffer(Particle, 1)
      local text = "function(before, after, s)\nlocal function move(q) q.x = q.x + 1 end\n" .. body .. "\nend"
      gpu
        :kernel({ cs.array(Particle), cs.array(Particle), Particle }, text)
        :run(1, { before, after, before:get(0) })
      return { before:get(0).x, after:get(0).x }
    end

    it("changes a copy, which can be stored", function()
      assert.same({ 1, 2 }, run("local p = before[0] move(p) after[0] = p"))
      assert.same({ 2, 0 }, run("local p = before[0] move(p) before[0].x = p.x"))
      assert.same({ 1, 2 }, run("local p = before[0] move(p) after[0] = { x = p.x, trail = p.trail }"))
      assert.same({ 1, 2 }, run("local p = copy(before[0]) move(p) after[0].x = p.x"))
      assert.same(
        { 1, 2 },
        run("local p = copy(s) for _ = 1, #before do p = copy(p) move(p) end after[0] = p")
      )
      assert.same({ 1, 2 }, run("move(s) after[0].x = s.x"))
      assert.same({ 1, 3 }, run("local p = before[0] for _ = 1, #before + 2 do after[0] = p move(p) end"))
    end)

    it("refuses a change that is lost", function()
      for _, body in ipairs({
        "local p = before[0] p.x = p.x + 1 if p.x > 100 then after[0].x = 1 end",
        "local p = before[0] after[0] = p p.x = 5",
        "local p = before[0] p.trail[0] = 1 before[0].x = p.x",
        "move(before[0])",
        "s.x = s.x + 1",
      }) do
        support.raises("compile", "is a copy, so this change is lost", function()
          run(body)
        end)
      end
    end)
  end)
end)
