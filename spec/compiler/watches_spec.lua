local cs = require "computeshader"
local lang = require "computeshader.lang"
local support = require "spec.support"

-- Each kernel runs twice. Where no two items meet it must give Lua's answer. Where many do, it must raise, or else
-- give an answer that Lua gives for some order of the items.
support.on_each_backend("Races that the data brings about", function(gpu)
  local SIZE = 2048
  -- A CPU's OpenCL may take the items one after another. Elsewhere neighbours run in step.
  local may_take_turns = gpu.backend == "cl" and gpu.type == "cpu"

  local function places(sharing, spacing)
    return gpu:buffer(
      "int",
      support.list(SIZE, function(i)
        return math.floor(i / sharing) * (spacing or 1)
      end)
    )
  end

  local function count(buffer)
    local found = 0
    for _, value in ipairs(buffer:totable()) do
      found = found + (value ~= 0 and 1 or 0)
    end
    return found
  end

  local function raises_or_gives(fragment, expected, measure)
    local ok, result = pcall(measure)
    if ok then
      assert.is_true(may_take_turns)
      assert.equal(expected, result)
    else
      assert.matches("kernel error: %[text%]:2: several items " .. fragment, tostring(result))
    end
  end

  -- A tracked array gives the error whatever the timing.
  local function raises(advice, measure, sharing)
    support.raises("kernel", { "[text]:2: several items use index", advice }, function()
      measure(sharing)
    end)
  end

  local function kernel(element, body)
    local text = "function(cells, places, won) local i = global_id(0) local p = places[i]\n" .. body .. " end"
    return gpu:kernel({ cs.array(element), "int[]", "int[]" }, text)
  end

  local Cell = cs.struct({
    { "count", "int" },
    { "flow", "vec3" },
    { "span", "ivec2" },
    { "kind", "int8" },
    { "heat", "half" },
    { "is_wet", "bool" },
    { "history", "float[2]" },
  })

  for _, case in ipairs({
    { "uint8", "cells[p] = cells[p] + 2" },
    { "int16", "cells[p] = p >= 0 and cells[p] + 2 or 0" },
    { "int", "for q = p, p do cells[q] = cells[q] + 2 end" },
    { "int", "local offset = p - i cells[i + offset] = cells[i + offset] + 2" },
    { "half", "cells[p] = cells[p] + 2" },
    { "vec2", "cells[p] = cells[p] + vec2(0, 2)", 2 },
    { Cell, "cells[p].count = cells[p].count + 2", "count" },
    { Cell, "cells[p].span = cells[p].span + 2", "span", 1 },
    { Cell, "cells[p].span.y = cells[p].span.y + 2", "span", 2 },
    { Cell, "cells[p].flow.zx = cells[p].flow.zx + 2", "flow", 3 },
    { Cell, "cells[p].kind = cells[p].kind + 2", "kind" },
    { Cell, "cells[p].heat = cells[p].heat + 2", "heat" },
    { Cell, "cells[p].history[1] = cells[p].history[1] + 2", "history", 2 },
    { Cell, "local k = #won cells[p].history[k] = cells[p].history[k] + 2", "history", 2 },
    { "ivec2", "local k = #won cells[p][k] = cells[p][k] + 2", 2 },
    { "mat3", "cells[p][2].y = cells[p][2].y + 2", 3, 2 },
    { "mat4", "cells[p] = cells[p] + mat4(2)", 4, 4 },
    { cs.struct({ { "turn", "mat2" } }), "cells[p].turn = cells[p].turn + mat2(2)", "turn", 1, 1 },
    { "mat2", "local k = #won cells[p][k][k - 1] = cells[p][k][k - 1] + 2", 2, 1 },
    { Cell, "local c = cells[p] c.flow.y, c.is_wet = c.flow.y + 2, true cells[p] = c", "flow", 2 },
    {
      Cell,
      "local c = cells[p] cells[p].count = c.count + 1 cells[p].count = c.count + 2",
      "count",
      is_tracked = true,
    },
  }) do
    it("lose no update in " .. tostring(case[1].name or case[1]) .. ": " .. case[2], function()
      local add = kernel(case[1], case[2])
      local function total(sharing)
        local cells = gpu:buffer(case[1], SIZE)
        add:run(SIZE, { cells, places(sharing), gpu:buffer("int", 1) })
        local sum = 0
        for _, value in ipairs(cells:totable()) do
          for level = 3, #case do
            value = value[case[level]]
          end
          sum = sum + value
        end
        return sum
      end
      assert.equal(2 * SIZE, total(1))
      if case.is_tracked then
        return raises("of 'cells' at once, and one of them writes it", total, 32)
      end
      raises_or_gives("update index %d+ of 'cells'", 2 * SIZE, function()
        return total(32)
      end)
    end)
  end

  it("keep the numbers beside the one that is updated", function()
    local before = { count = -7, flow = { 1, 2, 3 }, span = { 4, 5 }, kind = -9, heat = 0.5, is_wet = true }
    before.history = { 6, 7 }
    local cells = gpu:buffer(Cell, { before, before, before })
    local body = "cells[p].kind = cells[p].kind - 1 local c = cells[p] c.heat = c.heat * 3 cells[p] = c"
    kernel(Cell, body):run(2, { cells, gpu:buffer("int", { 2, 0 }), gpu:buffer("int", 1) })
    assert.same(before, cells:get(1))
    before.kind, before.heat = -10, 1.5
    assert.same({ before, before }, { cells:get(0), cells:get(2) })

    local bytes = gpu:buffer("int8", { -1, -2, -3, -4, -5 })
    kernel("int8", "cells[p] = cells[p] * 2"):run(3, { bytes, gpu:buffer("int", { 4, 1, 2 }), places(1) })
    assert.same({ -1, -4, -6, -4, -10 }, bytes:totable())
  end)

  for _, case in ipairs({
    { "int", "if cells[p] == 0 then cells[p] = i + 1 won[i] = 1 end" },
    { "uint8", "if p >= 0 and cells[p] == 0 then cells[p] = 1 won[i] = 1 end" },
    { "float", "if cells[p] ~= 0 then return end won[i] = 1 cells[p] = 1" },
    { "int", "local function free(q) return cells[q] == 0 end if free(p) then cells[p] = 1 won[i] = 1 end" },
    { "int", "if cells[p] == 0 then cells[p] = 1 won[atomic_add(cells, #cells - 1, 1)] = 1 end" },
    { "int", "local n = 0 if cells[p] == 0 then cells[p] = 1 n = n + 1 end won[i] = n" },
    { "int", "if cells[p] == 0 then cells[p] = 1 won[i + places[i] // 10000] = 1 end" },
    { Cell, "local k = p % 2 if cells[p].history[k] == 0 then cells[p].history[k] = 1 won[i] = 1 end" },
    { Cell, "if not cells[p].is_wet then cells[p].is_wet = true won[i] = 1 end" },
    {
      "int",
      "local best for d = 0, 2 do if cells[p + d] == 0 and d == 0 then best = d end end "
        .. "if best then cells[p + best] = 1 won[i] = 1 end",
    },
  }) do
    it("let one item take a free cell: " .. case[2], function()
      local take = kernel(case[1], case[2])
      local function winners(sharing)
        local won = gpu:buffer("int", SIZE)
        take:run(SIZE, { gpu:buffer(case[1], 4 * SIZE), places(sharing, 3), won })
        return count(won)
      end
      assert.equal(SIZE, winners(1))
      raises(
        "of 'cells' at once, and one of them writes it; take it with atomic_compare_exchange",
        winners,
        32
      )
    end)
  end

  for _, body in ipairs({
    "while cells[p] ~= 0 do p = p + 1 end cells[p] = i + 1",
    "for q = p, #cells - 1 do if cells[q] == 0 then p = q break end end cells[p] = 1",
    "repeat p = p + 1 until cells[p] == 0 cells[p] = 1",
  }) do
    it("lose no item that looks for a place: " .. body, function()
      local insert = kernel("int", body)
      local function placed(sharing)
        local cells = gpu:buffer("int", 128 * SIZE)
        insert:run(SIZE, { cells, places(sharing, 64), gpu:buffer("int", 1) })
        return count(cells)
      end
      assert.equal(SIZE, placed(1))
      raises("atomic_compare_exchange", placed, 32)
    end)
  end

  it("lose no piece that moves from cell to cell", function()
    local move =
      kernel("uint8", "local from = won[i] + 2048 if cells[p] == 0 then cells[p], cells[from] = 1, 0 end")
    local function pieces(sharing)
      local cells = gpu:buffer("uint8", 2 * SIZE)
      cells:slice(SIZE):fill(1)
      move:run(SIZE, { cells, places(sharing), places(1) })
      return count(cells)
    end
    assert.equal(SIZE, pieces(1))
    raises("atomic_compare_exchange", pieces, 32)
  end)

  it("name the line at which an item takes a grid's cell", function()
    local take = gpu:kernel(
      { "uint8[,]", "int[]", "int[]" },
      [[function(cells, places, won) local i = global_id(0) local x, y = places[i] % 64, places[i] // 64
      if (cells:get(x, y) or 1) == 0 then cells:set(x, y, 1) won[i] = 1 end end]]
    )
    raises("atomic_compare_exchange", function()
      local won = gpu:buffer("int", SIZE)
      take:run(SIZE, { gpu:grid("uint8", { 64, 32 }), places(32), won })
      gpu:finish()
    end)
  end)

  it("are not found where either item may win, or where an item meets only its own writes", function()
    local own_cell = "p = won[i] if cells[p] == 0 then cells[p] = 5 cells[p] = 6 end "
      .. "for k = 1, 3 do if cells[p] > 0 then cells[p] = cells[p] % 7 + k end end won[i] = 1"
    for body, expected in pairs({
      ["if cells[p] == 0 then cells[p] = 1 won[0] = 1 end"] = SIZE / 32,
      ["if cells[p] == 0 then cells[p] = i + 1 won[p] = i end"] = SIZE / 32,
      ["for d = 0, 1 do if cells[p + d] ~= 0 then goto next end cells[p + d] = 7 ::next:: end"] = SIZE / 32
        + 1,
      [own_cell] = SIZE,
      ["p = won[i] for k = 0, 2 do cells[p] = k == 0 and cells[p] + 5 or k end"] = SIZE,
    }) do
      local cells = gpu:buffer("int", SIZE)
      kernel("int", body):run(SIZE, { cells, places(32), places(1) })
      assert.same({ body, expected }, { body, count(cells) })
    end
  end)

  it("leave alone an item that sorts its own part of a buffer", function()
    local values = support.list(8 * SIZE, function(i)
      return i * 7919 % 1009
    end)
    local cells = gpu:buffer("int", values)
    kernel(
      "int",
      [[local j = p + 1
      while j < p + 8 do
        local k = j
        while k > p and cells[k - 1] > cells[k] do
          cells[k - 1], cells[k] = cells[k], cells[k - 1]
          k = k - 1
        end
        j = j + 1
      end]]
    ):run(SIZE, { cells, places(1, 8), gpu:buffer("int", 1) })
    local expected = {}
    for first = 1, #values, 8 do
      local part = { support.unpack(values, first, first + 7) }
      table.sort(part)
      for k, value in ipairs(part) do
        expected[first + k - 1] = value
      end
    end
    assert.same(expected, cells:totable())
  end)

  it("leave random programs their answers, where each item has cells of its own #long", function()
    local ITEMS, OWN = 96, 5
    for seed = 1, tonumber(os.getenv("SPEC_PROGRAMS") or 16) do
      local random = support.random(seed * 7919)
      local element = ({ "int", "uint8", "int16", Cell })[seed % 4 + 1]
      local function place()
        local index = random(1, 2) == 1 and random(0, OWN - 1) or "n % " .. OWN
        local part = element == Cell and ({ ".count", ".kind", ".span.y", ".span[n % 2]" })[random(1, 4)]
          or ""
        return ("cells[p + %s]%s"):format(index, part)
      end
      local function test()
        local first = ("%s > %d"):format(place(), random(0, 9))
        return ({ first, first .. " and " .. place() .. " ~= 3", "n > 4 or " .. first })[random(1, 3)]
      end
      local function statements(depth)
        local list = {}
        for k = 1, random(2, 3) do
          local kind = random(1, depth == 0 and 4 or 7)
          list[k] = kind == 1 and ("%s = (%s + n) %% 10"):format(place(), place())
            or kind == 2 and ("%s = (%s) and %s or 1"):format(place(), test(), place())
            or kind == 3 and ("n = (n + %s) %% 10"):format(place())
            or kind == 4 and ("cells[p + n %% %d] = copy(cells[p + %d])"):format(OWN, random(0, OWN - 1))
            or kind == 5 and ("if %s then %s else %s end"):format(
              test(),
              statements(depth - 1),
              statements(0)
            )
            or kind == 6 and ("for _ = 1, 3 do %s end"):format(statements(depth - 1))
            or ("for _ = 1, n do if %s then break end %s end"):format(test(), statements(depth - 1))
        end
        return table.concat(list, "\n")
      end
      local body = "local n = i % 7\n" .. statements(2) .. "\nwon[i] = n"
      local cells, won = gpu:buffer(element, ITEMS * OWN), gpu:buffer("int", ITEMS)
      local start = cells:totable()
      for k, cell in ipairs(start) do
        if element == Cell then
          cell.count, cell.kind, cell.span[2] = random(0, 9), random(0, 9), random(0, 9)
        else
          start[k] = random(0, 9)
        end
      end
      cells:write(start)
      kernel(element, body):run(ITEMS, { cells, places(1, OWN), won })

      local text = "local cells, won, i, p, copy = ... "
        .. body:gsub("span%[", "span[1 + "):gsub("span%.y", "span[2]")
      local on_host, results = assert(load(text)), {}
      for i = 0, ITEMS - 1 do
        on_host(start, results, i, i * OWN + 1, lang.copy)
      end
      assert.same({ body, start, results[ITEMS - 1] }, { body, cells:totable(), won:get(ITEMS - 1) })
    end
  end)

  for _, case in ipairs({
    { "float", "t[p]" },
    { "uint8", "t[p]" },
    { "half", "t[p]" },
    { "vec3", "t[p].z" },
    { "ivec2", "t[p].y" },
    { "mat2", "t[p][1].x" },
    { "mat3", "t[p][2].z" },
    { Cell, "t[p].flow.y" },
    { Cell, "t[p].heat" },
    { Cell, "t[p].history[1]" },
  }) do
    it(("lose no update of %s in a shared array of %s"):format(case[2], tostring(case[1])), function()
      local text = "local Element = ... return function(places, out)\n"
        .. "local i, t = global_id(0), shared(Element, 64) local p = places[i] % 64 "
        .. "@ = @ + 2 barrier() out[i] = int(@) end"
      local update = assert(load((text:gsub("@", case[2]))))(case[1])
      local add = gpu:kernel({ "int[]", "int[]" }, update, { group_size = 64 })
      local function sums(sharing)
        local out = gpu:buffer("int", SIZE)
        add:run(SIZE, { places(sharing), out })
        return out:read()
      end
      assert.equal(gpu:pack("int", 2):rep(SIZE), sums(1))
      local ok, result = pcall(sums, 32)
      if ok then
        assert.is_true(may_take_turns)
        assert.equal(gpu:pack("int", 64):rep(SIZE), result)
      else
        assert.matches("kernel error: .*several items update index %d+ of 't'", result)
      end
    end)
  end

  it("are found in a shared array, where a barrier lets items take turns", function()
    local function winners(body)
      local won = gpu:buffer("int", SIZE)
      local text =
        "function(places, won) local i, t = global_id(0), shared('int', 64) local p = places[i] % 64\n"
      gpu
        :kernel({ "int[]", "int[]" }, text .. body .. " end", { group_size = 64 })
        :run(SIZE, { places(32), won })
      return count(won)
    end
    raises("of 't' at once", winners, "if t[p] == 0 then t[p] = 1 won[i] = 1 end")
    local in_turns = "local was = t[p] barrier() if i % 32 == 0 then t[p] = 3 end barrier() "
      .. "if i % 32 == 1 and was == 0 then t[p] = 4 won[i] = 1 end"
    assert.equal(SIZE / 32, winners(in_turns))
  end)
end)
