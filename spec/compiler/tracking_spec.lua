local cs = require "computeshader"
local global_id = require("computeshader.lang").global_id
local support = require "spec.support"

support.on_each_backend("The record of who touches each element", function(gpu)
  local SIZE = 1024

  local function ints(count, value_at)
    return gpu:buffer("int", support.list(count, value_at))
  end

  local function itself(i)
    return i
  end

  -- A kernel over the buffer `a`, in which `p` is the item's entry of `data`.
  local function kernel(body, element, options)
    local text = "function(a, data, out) local i, l = global_id(0), local_id(0) local p = data[i]\n"
      .. body
      .. " end"
    return gpu:kernel({ cs.array(element or "int"), "int[]", "int[]" }, text, options or { group_size = 64 })
  end

  local function raises(fragment, action)
    support.raises("kernel", { "[text]:2: several items use index", fragment }, function()
      action()
      gpu:finish()
    end)
  end

  -- Lua's answer, from the items in turn.
  local function on_host(body, count, data_at)
    local a, out = {}, {}
    for i = 0, count - 1 do
      a[i], out[i] = i, 0
    end
    local item = assert(load("local a, out, i, p, SIZE = ... " .. body))
    for i = 0, SIZE - 1 do
      item(a, out, i, data_at(i), SIZE)
    end
    local function list(values, length)
      return support.list(length, function(i)
        return values[i]
      end)
    end
    return { list(a, count), list(out, SIZE) }
  end

  local function even(i)
    return i % 2
  end

  local function constant(value)
    return function()
      return value
    end
  end

  -- Each case has data with which no items race, and data with which some do.
  for _, case in ipairs({
    {
      "a[2 * p] = a[2 * p + 2 - (p == i and 1 or 0)] + 5",
      itself,
      function(i)
        return SIZE - 1 - i
      end,
    },
    { "if p == 1 then a[i] = a[i - 1] + a[i + 1] end", even, constant(1), is_inner = true },
    { "if p == 1 and a[i] > 0 then a[i] = a[i + 1] end", even, constant(1) },
    { "a[i] = p == 1 and a[i] > 0 and a[i + 1] or a[i]", even, constant(1) },
    { "if a[p] > 0 then a[p] = 0 out[i] = 1 end", itself, even },
    { "out[i] = a[p] a[p] = 0", itself, even },
    { "if a[2 * i] > 0 then a[2 * i] = a[p] + 1 end", constant(1), constant(2) },
    { "a[i] = p == 1 and a[i + 1] + 5 or a[i]", even, constant(1) },
    { "local next_one = a[i + 1] * 2 if p == 1 then a[i] = next_one end", even, constant(1) },
    { "local next_one = a[i + 1] a[i] = p == 1 and next_one * 2 or a[i]", even, constant(1) },
    { "local next_one = a[i + 1] if p == 0 then return end a[i] = next_one * 2", even, constant(1) },
    { "local s = 1 for k = 0, p do s = s + a[2 * i + k] end a[2 * i] = s", constant(1), constant(2) },
    { "local k = 2 * i while k < 2 * i + p do k = k + 1 end a[2 * i] = a[k] + 1", constant(1), constant(2) },
    {
      "a[i] = a[p] + 1",
      constant(SIZE),
      function(i)
        return i == 700 and 3 or SIZE
      end,
    },
    { "if i % 97 == 50 then a[i] = a[p] + 1 end", constant(0), constant(50) },
    { "a[i] = a[math.floor(i + p * 0.5)] + 1", constant(1), constant(2) },
    { "out[i] = a[p] if i == 900 then a[900] = 7 end", constant(901), constant(900) },
    { "out[i] = a[p] if i == 900 then a[900] = i + p end", constant(901), constant(900) },
  }) do
    it("gives Lua's answer or an error: " .. case[1], function()
      local body = (case.is_inner and "if i == 0 then return end " or "") .. case[1]
      local tracked, count = kernel(body), 2 * SIZE + 2
      local function run(data_at)
        local a, out = ints(count, itself), gpu:buffer("int", SIZE)
        tracked:run(SIZE, { a, ints(SIZE, data_at), out })
        return { a:totable(), out:totable() }
      end
      assert.same(on_host(body, count, case[2]), run(case[2]))
      raises("of 'a' at once", function()
        run(case[3])
      end)
      assert.same(on_host(body, count, case[2]), run(case[2]))
    end)
  end

  it("is kept for a loop whose last turn reaches into the next item's row", function()
    local text =
      "function(a, last)\nfor k = 0, last do local at = global_id(0) * 50 + k a[at] = a[at] + 1 end end"
    local add, a = gpu:kernel({ "int[]", "int" }, text), gpu:buffer("int", 5001)
    add:run(100, { a, 49 })
    assert.same({ 1, 1, 0 }, { a:get(0), a:get(4999), a:get(5000) })
    raises("of 'a'", function()
      add:run(100, { a, 50 })
    end)
  end)

  it("is not kept for kernels that the host can follow, or whose updates are watched", function()
    for _, body in ipairs({
      "a[i] = a[i] + data[p]",
      "a[p] = a[p] + 1",
      "local v = a[p] if v < 0 then return end if v > 3 then v = v // 2 else v = 3 * v + 1 end a[p] = v",
      "if p > 0 and a[2 * i] > a[2 * i + 1] then a[2 * i], a[2 * i + 1] = a[2 * i + 1], a[2 * i] end",
      "if p > 0 and i % 2 == 1 then a[i] = a[i - 1] + a[i + 1] end",
      "local at = 20 * i for _ = 1, 19 do at = at + 1 if a[at] > 0 then a[at] = a[at - 1] + p end end",
      "if a[i] == 3 and a[p] < 0 then a[p] = a[i] + 1 end",
      "a[i] = math.min(a[i], a[p])",
      "local best = a[i] for k = 0, p % 3 do best = math.max(best, a[p + k] - 1) end a[i] = best",
      "if a[i] < 0 then local v = a[p] if v == data[0] then a[i] = v + 1 end end",
      "local t, k = shared('int', 64), 2 t[l] = p barrier() while k <= 64 do local j = k // 2 while j > 0 do "
        .. "local m = bxor(l, j) if m > l and (t[l] > t[m]) == (l & k == 0) then t[l], t[m] = t[m], t[l] end "
        .. "barrier() j = j // 2 end k = k * 2 end out[i] = t[l]",
      "local t = shared('int', 64) t[l] = p barrier() out[i] = t[p % 64]",
      "local t, s = shared('int', 64), 32 t[l] = p barrier() "
        .. "while s > 0 do if l < s then t[l] = t[l] + t[l + s] end barrier() s = s // 2 end out[i] = t[0]",
      "local t = shared('int', 64) for k = 0, data[0] do t[l] = k barrier() out[i] = t[p % 64] barrier() end",
    }) do
      local plain, data = kernel(body), ints(SIZE, itself)
      local arguments = { gpu:buffer("int", 20 * SIZE), data, gpu:buffer("int", SIZE) }
      plain:run(SIZE, arguments)
      local build = require("computeshader.core").inspect(plain).plan.variant
      assert.same({ body, false }, { body, build.translation.record ~= nil })
    end
  end)

  it("goes by the fields and components that an item uses and changes", function()
    local Boid =
      cs.struct({ { "at", "vec3" }, { "speed", "vec3" }, { "kind", "uint8" }, { "past", "float[40]" } })
    local start = support.list(SIZE, function(i)
      return { at = { i, 1, 2 }, speed = { 0, 0, 0 }, kind = 3, past = support.list(40, itself) }
    end)
    local partners = ints(SIZE, function(i)
      return (i + 300) % SIZE
    end)
    local function step(change)
      local boids = gpu:buffer(Boid, start)
      kernel("local me, other = a[i], a[p] " .. change .. " a[i] = me", Boid):run(
        SIZE,
        { boids, partners, partners }
      )
      return boids:get(5)
    end
    assert.same({ 305, 1, 2 }, step("me.speed = other.at").speed)
    assert.same({ 5, 1, 305 }, step("me.at.z = other.at.x").at)
    assert.same({ 300, 0, 0 }, step("local d = other.at - me.at me.speed.x, me.at.z = d.x, 9").speed)
    assert.same(
      { 1, 0, 0 },
      step("if other.kind == 3 then me.speed.x = 1 else me.speed = other.speed end").speed
    )
    assert.equal(4, step("if other.at.x > 0 then me.kind = 4 end").kind)
    for _, change in ipairs({ "me.at = me.at + other.at", "me.at.x = other.at.x", "me.kind = other.kind + 1" }) do
      raises("of 'a'", function()
        step(change)
      end)
    end
  end)

  it("lets the items of a frontier mark the same neighbours", function()
    local visit, depths =
      kernel("for n = p + 8, p + 10 do if a[n] < 0 then a[n] = a[p] + 1 end end"), ints(20, constant(-1))
    depths:slice(0, 8):fill(4)
    visit:run(8, { depths, ints(8, itself), gpu:buffer("int", 1) })
    assert.same({ 4, 5, 5, -1 }, { depths:get(7), depths:get(8), depths:get(17), depths:get(18) })
  end)

  it("finds plain accesses among atomic additions", function()
    local function run(body)
      local a = gpu:buffer("int", SIZE)
      kernel(body):run(SIZE, { a, ints(SIZE, itself), a:slice(0, 1) })
      return a:get(1)
    end
    assert.equal(4, run("atomic_add(a, p, 5) a[i] = a[i] - 1"))
    raises("of 'a'", function()
      run("atomic_add(a, p // 2, 5) a[i] = a[i] - 1")
    end)
    local count = "local t = shared('int', 64) atomic_add(t, p %% 2, 1) %s a[i] = t[l]"
    assert.equal(32, run(count:format("barrier()")))
    raises("put barrier()", function()
      run(count:format(""))
    end)
  end)

  it("tells apart the entries of a long field", function()
    local Table = cs.struct({ { "total", "int" }, { "bins", "int[2048]" } })
    local add = kernel("a[p // 2048].bins[p % 2048] = a[p // 2048].bins[p % 2048] + 2", Table)
    local tables = gpu:buffer(Table, 1)
    add:run(SIZE, { tables, ints(SIZE, itself), gpu:buffer("int", 1) })
    assert.same({ 2, 0 }, { tables:get(0).bins[SIZE], tables:get(0).bins[SIZE + 1] })
    raises("atomic_add", function()
      add:run(SIZE, { tables, ints(SIZE, even), gpu:buffer("int", 1) })
    end)
  end)

  it("follows loads and stores of several elements", function()
    local double, a = kernel("store2(a, p, ivec2(load4(a, p // 2).w, 2 + a[2 * p]))"), ints(4 * SIZE, itself)
    local function spaced(spacing)
      return ints(SIZE, function(i)
        return spacing * i
      end)
    end
    double:run(SIZE, { a, spaced(2), spaced(1) })
    assert.same({ 7, 6, 6, 7 }, a:totable({ offset = 4, count = 4 }))
    raises("of 'a'", function()
      double:run(SIZE, { a, spaced(1), spaced(1) })
    end)
  end)

  it("lets the items of a group take turns at barriers, but not two groups", function()
    local swap = kernel("local v = a[p] barrier() a[i] = v + 1 barrier() out[i] = a[p]")
    local function run(reach)
      local a, out = ints(SIZE, itself), gpu:buffer("int", SIZE)
      local function opposite(i)
        return i - i % reach + reach - 1 - i % reach
      end
      swap:run(SIZE, { a, ints(SIZE, opposite), out })
      return { a:get(0), out:get(0) }
    end
    assert.same({ 64, 1 }, run(64))
    raises("second buffer", function()
      run(128)
    end)
  end)

  it("finds a barrier that is missing where the data decides on the read", function()
    local mirror = kernel(
      "local t = shared('int', 64) for k = 1, 3 do t[l] = i + k if p > 0 then out[i] = t[63 - l] end barrier() end"
    )
    local out = gpu:buffer("int", SIZE)
    mirror:run(SIZE, { out, ints(SIZE, constant(0)), out })
    assert.equal(0, out:get(0))
    raises("of 't' at once, and one of them writes it; put barrier()", function()
      mirror:run(SIZE, { out, ints(SIZE, function(i)
        return i == 1000 and 1 or 0
      end), out })
    end)
  end)

  it("covers every group of a run whose size comes from a buffer", function()
    local mirror = kernel("local t = shared('int', 64) t[l] = i + 1 if p > 0 then out[i] = t[63 - l] end")
    local out, size = gpu:buffer("int", SIZE), { indirect = gpu:buffer("uvec3", { { SIZE / 64, 1, 1 } }) }
    local data = ints(SIZE, constant(0))
    mirror:run(size, { out, data, out })
    assert.equal(0, out:get(SIZE - 1))
    data:set(SIZE - 1, 1)
    raises("of 't' at once", function()
      mirror:run(size, { out, data, out })
    end)
  end)

  it("refuses a run whose record would be too large, before anything is written", function()
    local text = "function(out) local t, l = shared('int', 4096), local_id(0) "
      .. "t[l] = 1 out[l] = t[hash(global_id(0)) % 4096] + 1 end"
    local scatter, out = gpu:kernel({ "int[]" }, text, { group_size = 64 }), gpu:buffer("int", 64)
    support.raises("argument", { "races in 't' needs a record of 16384 MiB", "unchecked = true" }, function()
      scatter:run({ groups = 2 ^ 20 }, { out })
    end)
    assert.equal(0, out:get(0))
  end)

  it("is kept only in the runs whose arguments share memory", function()
    local text =
      "function(to, from, mask) local i = global_id(0)\nif mask[i] == 1 then to[i] = from[i + 1] + 1 end end"
    local shift = gpu:kernel({ "int[]", "int[]", "int[]" }, text)
    local whole, some, all = ints(4 * SIZE, itself), ints(SIZE, even), ints(SIZE, constant(1))
    for _ = 1, 2 do
      shift:run(SIZE, { whole:slice(0, SIZE), whole:slice(2 * SIZE), all })
      shift:run(SIZE, { whole:slice(256), whole:slice(512), some })
      assert.same({ 2 * SIZE + 2, 2 * SIZE + 517 }, { whole:get(0), whole:get(257) })
      raises('"from" and "to" share memory', function()
        shift:run(SIZE, { whole:slice(256), whole:slice(512), all })
      end)
    end
  end)

  it("leaves alone a kernel that orders its own accesses", function()
    local last_adds = kernel([[a[p] = i memory_fence()
      if atomic_add(out, 0, 1) == global_size(0) - 1 then
        memory_fence()
        for k = 1, #a - 1 do out[1] = out[1] + a[k] end
      end]])
    local out = gpu:buffer("int", 2)
    last_adds:run(SIZE, { gpu:buffer("int", SIZE), ints(SIZE, itself), out })
    assert.equal(SIZE * (SIZE - 1) / 2, out:get(1))
  end)

  it("follows runs of every kind of size, on any queue, with captured values", function()
    local amount = 1
    local function spread(grid, mask)
      local x, y = global_id()
      if mask:get(x, y) == 1 then
        grid:set(x, y, (grid:get(x, y - 1) or 0) + amount)
      end
    end
    local fall = gpu:kernel({ "int[,]", "int[,]" }, spread, { group_size = { 8, 4 } })
    local grid, mask, queue = gpu:grid("int", { 16, 8 }), gpu:grid("int", { 16, 8 }), gpu:queue()
    mask:set(3, 3, 1)
    mask:set(3, 5, 1)
    local sizes = { grid, { indirect = gpu:buffer("uint", { 2, 2, 1 }) }, { groups = { 2, 2 } } }
    for i, size in ipairs(sizes) do
      amount = i
      fall:run(size, { grid, mask }, { queue = i == 1 and queue or nil })
      assert.equal(i, grid:get(3, 5))
    end
    mask:set(3, 4, 1)
    for i, size in ipairs(sizes) do
      amount = 10 * i
      support.raises("kernel", "of 'grid' at once", function()
        fall:run(size, { grid, mask })
        gpu:finish()
      end)
    end
  end)

  it("does not take an earlier run's entries for a race, even after the tickets have run out", function()
    local move, a = kernel("a[p] = a[p + 1] + i"), gpu:buffer("int", 130)
    local one_group = { indirect = gpu:buffer("uint", { 1, 1, 1 }) } -- such a run takes half of all the tickets
    local expected = support.list(130, constant(0))
    for turn = 0, 5 do
      local places = ints(64, function(i)
        local p = 2 * ((i + 5 * turn) % 64) + turn % 2
        expected[p + 1] = expected[p + 2] + i
        return p
      end)
      move:run(turn % 3 == 0 and 64 or one_group, { a, places, places })
    end
    assert.same(expected, a:totable())
  end)

  it("agrees with a log of every access, in random programs #long", function()
    local ITEMS, OWN, raced = 128, 4, 0
    for seed = 1, tonumber(os.getenv("SPEC_PROGRAMS") or 12) do
      local random = support.random(seed * 104729)
      local function place()
        local base = random(1, 3) == 1 and "p" or "own"
        return ("a[%s + %s]"):format(base, random(1, 2) == 1 and random(0, OWN - 1) or "n % " .. OWN)
      end
      local function statements(depth)
        local list = {}
        for k = 1, random(2, 3) do
          local kind = random(1, depth == 0 and 3 or 6)
          list[k] = kind == 1 and ("%s = 100 + i + n"):format(place())
            or kind <= 3 and ("n = (n + %s) %% 10"):format(place())
            or kind == 4 and ("if n > %d then %s end"):format(random(2, 6), statements(depth - 1))
            or kind == 5 and ("for _ = 1, 12 do %s end"):format(statements(depth - 1))
            or ("for _ = 1, n do if %s %% 4 == 0 then break end %s end"):format(
              place(),
              statements(depth - 1)
            )
        end
        return table.concat(list, " ")
      end
      local body = ("local n, own = i %% 7, i * %d %s a[own] = 300 + n out[i] = n"):format(OWN, statements(2))
      local tracked, item = kernel(body), assert(load("local a, out, i, p = ... " .. body))
      for _ = 1, 6 do
        -- One item reaches into the cells of another.
        local stray, host = random(0, ITEMS - 1), random(0, ITEMS - 1)
        local function base_of(i)
          return (i == stray and host or i) * OWN
        end
        local start = support.list(ITEMS * OWN, function()
          return random(0, 9)
        end)
        local reads, writes, out = {}, {}, {}
        for i = 0, ITEMS - 1 do
          reads[i], writes[i] = {}, {}
          local function read(_, at)
            reads[i][at] = true
            return writes[i][at] or start[at + 1]
          end
          item(setmetatable({}, { __index = read, __newindex = writes[i] }), out, i, base_of(i))
        end
        local has_race = false
        for at = host * OWN, stray ~= host and host * OWN + OWN - 1 or -1 do
          has_race = has_race
            or reads[stray][at] and writes[host][at]
            or reads[host][at] and writes[stray][at]
        end
        local results = gpu:buffer("int", ITEMS)
        local ok, found = pcall(function()
          tracked:run(ITEMS, { gpu:buffer("int", start), ints(ITEMS, base_of), results })
          return results:totable()
        end)
        raced = raced + (has_race and 1 or 0)
        if has_race then
          assert.same({ body, true }, { body, tostring(found):find("several items use index") ~= nil })
        else
          assert.same({ body, true, { out[0], support.unpack(out) } }, { body, ok, found })
        end
      end
    end
    assert.is_true(raced > 10)
  end)
end)
