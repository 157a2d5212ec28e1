-- Which build a run takes, and that it is right whatever came before.
local core = require "computeshader.core"
local cs = require "computeshader"
local lang = require "computeshader.lang"
local support = require "spec.support"

local function counting(count)
  local list = {}
  for i = 1, count do
    list[i] = i - 1
  end
  return list
end

support.on_each_backend("The builds of a Lua kernel", function(gpu)
  local function builds_during(action)
    return support.count_calls(core, "program", action)
  end

  local function fault_of(kernel, size, arguments)
    local ok, failure = pcall(function()
      kernel:run(size, arguments)
      gpu:finish()
    end)
    return not ok and tostring(failure):match("kernel error: ([^\n]*)") or not ok and error(failure) or nil
  end

  it("need no check for a stencil, and are one for all sizes and frames", function()
    local text = [[function(before, after, n, frame)
      local x, y, sum = global_id(0), global_id(1), frame + 1
      for d = -1, 1 do sum = sum + before[(y + d) % n * n + clamp(x + d, 0, n - 1)] % 7 end
      after[y * n + x] = sum % 1000
    end]]
    local before, after = gpu:buffer("int", counting(200 * 200)), gpu:buffer("int", 200 * 200)
    local builds = builds_during(function()
      local kernel = gpu:kernel({ "int[]", "int[]", "int", "int" }, text)
      assert.is_nil(kernel.source:find("_length"))
      for frame, n in ipairs({ 200, 1, 2, 17, 33, 150, 200 }) do
        kernel:run({ n, n }, { before, after, n, frame * 100000 })
        local last = n * n - 1
        local wanted = 1 + ((n - 2) % n * n + math.max(n - 2, 0)) % 7 + last % 7 + (n - 1) % 7
        assert.equal(wanted, after:get(last))
      end
    end)
    assert.equal(1, builds)
  end)

  it("stay few, however the arguments change", function()
    local lines = {}
    for i = 1, 7 do
      lines[i] = ("if on then out[i] = out[i] + from[i + k%d] end"):format(i)
    end
    local text = "function(out, from, on, k1, k2, k3, k4, k5, k6, k7) local i = global_id(0)\n%s end"
    local types = { "int[]", "int[]", "bool", "int", "int", "int", "int", "int", "int", "int" }
    local out, from = gpu:buffer("int", 1), gpu:buffer("int", { 3 })
    local builds = builds_during(function()
      local kernel = gpu:kernel(types, text:format(table.concat(lines, "\n")))
      for round = 0, 20 do
        local arguments = { out, from, false, 0, 0, 0, 0, 0, 0, 0 }
        arguments[4 + round % 7] = 5
        kernel:run(1, arguments)
      end
      kernel:run(1, { out, from, true, 0, 0, 0, 0, 0, 0, 0 })
      assert.equal(21, out:get(0))
      assert.matches(":8: index 5 is out", fault_of(kernel, 1, { out, from, true, 0, 0, 0, 0, 0, 0, 5 }))
    end)
    assert.is_true(builds <= 5, builds .. " builds")
  end)

  it("follow a field of a struct, a component and a captured number that change in place", function()
    local View = cs.struct({ { "start", "int" }, { "step", "ivec2" } })
    local view, extra = { start = 0, step = { 0, 1 } }, 0
    local kernel = gpu:kernel({ "int[]", "int[]", View }, function(out, from, given)
      local i = lang.global_id(0)
      out[i] = from[given.start + i * given.step.y + extra]
    end, { live = true })
    local arguments = { gpu:buffer("int", 4), gpu:buffer("int", counting(8)), view }
    assert.is_nil(kernel.source:find("cs_check"))
    for _, change in ipairs({
      { view, "start", 5, 0 },
      { view.step, 2, 3, 1 },
      { view, "step", { x = 0, y = 3 }, { y = 1, x = 3 } },
    }) do
      assert.is_nil(fault_of(kernel, 4, arguments))
      change[1][change[2]] = change[3]
      assert.matches("out of range for 'from'.*in item 3", fault_of(kernel, 4, arguments))
      change[1][change[2]] = change[4]
    end
    extra = 5
    assert.matches("index 8 is out of range", fault_of(kernel, 4, arguments))
    extra = 4
    kernel:run(4, arguments)
    assert.same({ 4, 5, 6, 7 }, arguments[1]:totable())
  end)

  it("see a write under another name, where two arguments share memory", function()
    local kernel = gpu:kernel(
      { "int[]", "int[]" },
      [[function(a, b)
      local i = global_id(0)
      local old = b[i]
      a[i] = old + 1
      a[i] = b[i] * 10
    end]]
    )
    local one, other = gpu:buffer("int", counting(70)), gpu:buffer("int", 70)
    kernel:run(70, { other, one })
    kernel:run(70, { one, one })
    assert.same({ 20, 690, 30, 700 }, { other:get(2), other:get(69), one:get(2), one:get(69) })
  end)

  it("divide by any argument as Lua does", function()
    local dividends = { 0, 1, -1, 6, -7, 65535, 1000000007, 2147483646, 2147483647, -2147483647, -2147483648 }
    local kernel = gpu:kernel(
      { "ivec4[]", "int[]", "int" },
      [[function(out, a, d)
      local i = global_id(0)
      local x = a[i]
      out[i] = ivec4(x // d, x % d, int(uint(x) // uint(d)), int(uint(x) % uint(d)))
    end]]
    )
    local out, a = gpu:buffer("ivec4", #dividends), gpu:buffer("int", dividends)
    for _, d in ipairs({ 1, 2, 3, 7, 641, 65536, 65537, 1073741825, 2147483647, -3 }) do
      kernel:run(out, { out, a, d })
      for i, got in ipairs(out:totable()) do
        local x, word, size = dividends[i], dividends[i] % 2 ^ 32, d % 2 ^ 32
        local wanted = { math.floor(x / d), x % d, math.floor(word / size), word % size }
        for k = 1, 4 do
          assert.equal(wanted[k] % 2 ^ 32, got[k] % 2 ^ 32, ("%d by %d"):format(x, d))
        end
      end
    end
    assert.matches("by zero", fault_of(kernel, 1, { out, a, 0 }))
  end)

  it("keep 64 bits once an argument makes a product need them", function()
    local kernel =
      gpu:kernel({ "float[]", "int" }, "function(out, k) local i = global_id(0) out[i] = i * k // 4096 end")
    local out = gpu:buffer("float", 40)
    for _, k in ipairs({ 4096, 2 ^ 30, -2 ^ 30, 8192 }) do
      kernel:run(out, { out, k })
      assert.equal(39 * k / 4096, out:get(39))
    end
  end)

  it("run each item once, whether the size is in items, in groups or indirect", function()
    local kernel = gpu:kernel(
      { "int[,]" },
      [[function(out)
      local x, y = global_id()
      out:set(x, y, out:get(x, y) + global_size(0) + 1000 * global_size(1))
    end]]
    )
    local width, height = 2 * kernel.group_size[1], 5 * kernel.group_size[2]
    local out = gpu:grid("int", { width + 1, height + 1 })
    kernel:run({ width, height }, { out })
    kernel:run({ groups = { 2, 5 } }, { out })
    kernel:run({ indirect = gpu:buffer("uint", { 2, 5, 1 }) }, { out })
    for i, value in ipairs(out:totable()) do
      local is_inside = (i - 1) % (width + 1) < width and i <= (width + 1) * height
      assert.equal(is_inside and 3 * (width + 1000 * height) or 0, value)
    end
  end)

  it("give structs, matrices and diverging loops the plain build's numbers", function()
    local Body = cs.struct({ { "at", "vec3" }, { "turns", "int" } })
    local text = [[function(bodies, total, turn)
      local i = global_id(0)
      local body = { at = normalize(vec3(i, 1, 2)), turns = 0 }
      while body.at.x < 3 + i % 5 do
        body.at = turn * body.at + cross(body.at, vec3(0.1, 0, 0)) + vec3(0.25, math.sin(body.at.y), 0)
        body.turns = body.turns + 1
        if body.turns == 9 and i % 2 == 0 then break end
      end
      if body.turns > 9 then atomic_add(total, 0, body.turns) end
      bodies[i] = body
    end]]
    local results, turn = {}, { { 1, 0, 0 }, { 0, 0.5, 0 }, { 0, 0.25, 0.5 } }
    for i, optimise in ipairs({ false, true }) do
      local bodies, total = gpu:buffer(Body, 37), gpu:buffer("int", 1)
      local kernel = gpu:kernel({ cs.array(Body), "int[]", "mat3" }, text, { optimise = optimise })
      kernel:run(bodies, { bodies, total, turn })
      results[i] = { total = total:get(0), bodies = bodies:totable() }
    end
    assert.is_true(results[1].total > 0)
    assert.equal(results[1].total, results[2].total)
    for i, body in ipairs(results[1].bodies) do
      assert.equal(body.turns, results[2].bodies[i].turns)
      for k = 1, 3 do
        assert.near(body.at[k], results[2].bodies[i].at[k], 1e-4)
      end
    end
  end)
end)
