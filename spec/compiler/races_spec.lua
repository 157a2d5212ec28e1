local cs = require "computeshader"
local support = require "spec.support"

support.on_each_backend("Races in a Lua kernel", function(gpu)
  local function counting(count)
    return gpu:buffer(
      "int",
      support.list(count, function(i)
        return i
      end)
    )
  end

  -- A kernel over the buffers `a` and `b` and the int `n`, in which `i` is the item and `l` its place in the group.
  local function kernel(body, options)
    local text = "function(a, b, n) local i, l = global_id(0), local_id(0)\n" .. body .. "\nend"
    return gpu:kernel({ "int[]", "int[]", "int" }, text, options or { group_size = 64 })
  end

  local function run(body, size, n, options)
    local a = counting(size)
    kernel(body, options):run(size, { a, counting(size), n or 1 })
    return a:totable()
  end

  it("are refused where items update one place, before anything is written", function()
    local sum, add = gpu:buffer("int", 1), kernel("a[0] = a[0] + 1")
    for _ = 1, 100 do
      add:run(1, { sum, sum, 0 })
    end
    support.raises(
      "kernel",
      { "[text]:2: items 0 and 1 would update index 0 of 'a'", "atomic_add" },
      function()
        add:run(1000000, { sum, sum, 0 })
      end
    )
    assert.equal(100, sum:get(0))
    for _, body in ipairs({
      "if i < #b then local old = a[n] b[old] = i a[n] = old + 1 end",
      "local v = a[0] v = v * 2 a[0] = v",
      "a[group_id(0)] = a[group_id(0)] + b[i]",
      "a[i // 2] = a[i // 2] - 1",
      "a[i % 16] = a[i % 16] + 1",
      "a[0] = math.max(a[0], b[i])",
      "if l == 0 then a[0] = a[0] + 1 end",
      "for k = 0, n do a[k] = a[k] + i end",
      "local t = shared('int', 4) t[b[i] % 4] = t[b[i] % 4] + 1",
    }) do
      support.raises("kernel", "atomic_add", function()
        run(body, 512)
      end)
    end
  end)

  it("are refused where a histogram has more items than bins", function()
    support.raises("kernel", { "one element of 'a'", "atomic_add" }, function()
      kernel("local bin = b[i] % 10 a[bin] = a[bin] + 1"):run(1000, { counting(10), counting(1000), 0 })
    end)
  end)

  it("give the right count or an error where the data decides", function()
    local size, errors = 65536, 0
    for _, case in ipairs({
      { "if b[i] % 2 == 0 then a[0] = a[0] + 1 end", size / 2 },
      { "if b[i] % 2 == 0 then return end local old = a[0] a[0] = old + 1", size / 2 },
      { "a[b[i] % 4] = a[b[i] % 4] + 1", size / 4 },
      { "if b[i] > a[0] then a[0] = b[i] end", size - 1 },
    }) do
      local ok, result = pcall(function()
        return run(case[1], size)[1]
      end)
      errors = errors + (ok and 0 or 1)
      assert.matches(
        ok and ("^%d$"):format(case[2]) or "%[text%]:2: several items .*atomic_add",
        tostring(result)
      )
    end
    -- A CPU's OpenCL may take the items one after another. Elsewhere neighbours run in step.
    assert.is_true(errors >= 3 or gpu.backend == "cl" and gpu.type == "cpu")
  end)

  it("give the right sum or an error where the data chooses a vector or a field to update", function()
    local Cell, size = cs.struct({ { "count", "int" }, { "flow", "vec3" }, { "span", "ivec2" } }), 4096
    local places = counting(size)
    for part, sum_of in pairs({
      [".count"] = "count",
      [".span"] = "span",
      [".span.y"] = "span",
      [".flow"] = "flow",
      [".flow.zx"] = "flow",
    }) do
      local text =
        "function(cells, places, n) local j = places[global_id(0)] // n cells[j]@ = cells[j]@ + 2 end"
      local add = gpu:kernel({ cs.array(Cell), "int[]", "int" }, (text:gsub("@", part)))
      local function greatest(sharing)
        local cells = gpu:buffer(Cell, size)
        add:run(size, { cells, places, sharing })
        local sum = cells:get(3)[sum_of]
        return type(sum) == "table" and math.max(sum[1], sum[2]) or sum
      end
      assert.equal(2, greatest(1))
      local ok, result = pcall(greatest, 64)
      assert.matches(ok and "^128%f[%D]" or "several items update index %d+ of 'cells'", tostring(result))
      assert.is_true(not ok or gpu.backend == "cl" and gpu.type == "cpu")
    end
  end)

  it("are refused where an item reads a total that others are still adding to", function()
    support.raises("kernel", { "[text]:2: item", "index 0 of 'a'", "still adding", "next run" }, function()
      run("atomic_add(a, 0, b[i]) barrier() b[i] = a[0]", 128)
    end)
    support.raises("kernel", { "still adding", "barrier()" }, function()
      run("local t = shared('int', 1) atomic_add(t, 0, 1) a[i] = t[0]", 128)
    end)
    assert.equal(64, run("atomic_add(a, 0, 1) barrier() b[i] = a[0]", 64)[1])
    assert.equal(128, run("if a[0] < 1000 then atomic_add(a, 0, 1) end", 128)[1])
  end)

  it("go by the integers in a struct or a vector", function()
    local Shift = cs.struct({ { "gain", "float" }, { "by", "ivec2" } })
    local text = "function(a, s) local i = global_id(0) a[i + s.by.y] = a[i] + 1 end"
    local data = counting(128)
    gpu:kernel({ "int[]", Shift }, text):run(64, { data, { gain = 1, by = { 7, 64 } } })
    support.raises("kernel", "would read index", function()
      gpu:kernel({ "int[]", Shift }, text):run(64, { data, { gain = 1, by = { 64, 7 } } })
    end)
    assert.same({ 7, 1 }, { data:get(7), data:get(64) })
  end)

  it("are refused where one buffer is both the source and the target of a stencil", function()
    local rotate, data = kernel("a[i] = b[(i + 31) % 32]"), counting(32)
    rotate:run(32, { counting(32), data, 0 })
    support.raises("argument", { "[text]:2: item", '"b" and "a" share memory' }, function()
      rotate:run(32, { data, data, 0 })
    end)
    rotate:run(1, { data, data, 0 })
    assert.same({ 31, 1 }, data:totable({ count = 2 }))
  end)

  it("are refused where slices overlap, and not where they lie apart or agree", function()
    local whole, add = counting(1024), kernel("a[i] = n * b[i] + a[i]")
    support.raises("argument", "share memory", function()
      add:run(512, { whole:slice(256, 512), whole:slice(0, 512), 1 })
    end)
    add:run(512, { whole:slice(512), whole:slice(0, 512), 1 })
    add:run(1024, { whole, whole, 2 })
    assert.same({ 3, 3 * (513 + 1) }, { whole:get(1), whole:get(513) })
  end)

  it("are refused where a stencil works in place", function()
    for _, body in ipairs({
      "a[i] = a[(i + 31) % 32]",
      "if i > 0 and i < #a - 1 then a[i] = a[i - 1] + a[i + 1] end",
      "a[i] = a[#a - 1 - i]",
      "local s = 0 for j = 0, #a - 1 do s = s + a[j] end a[i] = s",
      "if i + 100 < #a then a[i] = a[i + 100] end",
      "if i == 0 then a[0] = 5 end b[i] = a[0]",
      "local s = 0 for k = -1, 1 do s = s + a[(i + k) % #a] end if s > 2 then a[i] = 0 elseif s == 1 then a[i] = 1 end",
      "a[i] = i barrier() b[i] = a[(i + 64) % #a]",
    }) do
      support.raises("kernel", { "would read index", "second buffer" }, function()
        run(body, 512)
      end)
    end
    local blur =
      gpu:kernel({ "float[,]" }, "function(g) local x, y = global_id() g:set(x, y, g:clamp(x, y - 1)) end")
    local grid = gpu:grid("float", { 40, 30 })
    support.raises(
      "kernel",
      "item (16, 12) would read index 456 of 'g' while item (16, 11) writes it",
      function()
        blur:run(grid, { grid })
      end
    )
  end)

  it("are refused where the data decides on a write that another item is sure to read", function()
    for _, body in ipairs({
      "if y < g.height - 1 and g:get(x, y) == 1 and g:get(x, y + 1) == 0 then g:set(x, y, 0) g:set(x, y + 1, 1) end",
      "if g:get(x, y) ~= 1 then return end if g:get(x, y + 1) == 0 then g:set(x, y + 1, 1) g:set(x, y, 0) end",
      "local n = 0 for d = -1, 1 do if g:wrap(x + d, y) == 1 then n = n + 1 end end if n > 1 then g:set(x, y, n) end",
      "if g:wrap(x - 1, y) == 2 and math.random() < 0.5 then g:set(x, y, g:get(x, y) + 1) end",
    }) do
      local grid = gpu:grid("uint8", { 40, 30 })
      support.raises("kernel", { "would read index", "may write it", "second buffer" }, function()
        gpu
          :kernel({ "uint8[,]" }, "function(g) local x, y = global_id() " .. body .. " end")
          :run(grid, { grid })
      end)
    end
  end)

  it("are refused where the data chooses among elements that all have owners", function()
    for body, fragment in pairs({
      ["a[i] = a[b[i]]"] = "items read 'a' where the data chooses",
      ["a[i] = a[hash(i) % #a] + 1"] = "second buffer",
      ["a[b[i]] = a[i]"] = "items write 'a' where the data chooses",
      ["if a[i] > 3 then a[math.random(0, 127)] = i end"] = "second buffer",
      ["local t = shared('int', 64) t[l] = i a[i] = t[b[i] % 64]"] = "barrier()",
    }) do
      support.raises("kernel", fragment, function()
        run(body, 128)
      end)
    end
    local text =
      "function(from, to) local x, y = global_id() to:set(x, y, from:sample(x - from:get(x, y), y)) end"
    local advect, grid = gpu:kernel({ "float[,]", "float[,]" }, text), gpu:grid("float", { 40, 30 })
    advect:run(grid, { grid, gpu:grid("float", { 40, 30 }) })
    support.raises("argument", '"from" and "to" share memory', function()
      advect:run(grid, { grid, grid })
    end)
  end)

  it("are refused where the data chooses a pixel to update", function()
    local function build(body, options)
      local text = "function(image, at) local p = ivec2(at[global_id(0)])\n" .. body .. " end"
      return gpu:kernel({ "image", "vec2[]" }, text, options)
    end
    for _, body in ipairs({
      "image:set(p, image:get(p) + 0.25)",
      "local r, g = image:get(p.x, p.y) image:set(p.x, p.y, math.min(r + 0.25, 1), g, 0)",
      "local x = math.random(0, 1) image:set(x, 0, image:get(x, 0).r * 0.5)",
    }) do
      support.raises(
        "compile",
        { "[text]:2: several items may update one pixel of 'image'", "atomic_add" },
        function()
          build(body)
        end
      )
    end
    local image, at = gpu:image("r32f", { 2, 1 }), gpu:buffer("vec2", { { 1, 0 }, { 0, 0 } })
    build("image:set(p, image:get(p) + 0.25)", { unchecked = true }):run(2, { image, at })
    build("local x = math.floor(global_id(0) + 0.5) image:set(x, 0, image:get(x, 0) + p.x)"):run(
      2,
      { image, at }
    )
    build("image:set(p, image:get(global_id(0), 0) * 2)"):run(2, { image, at })
    assert.same({ 0.5, 2.5 }, image:totable())
  end)

  it("go by the parts of structs and vectors", function()
    local Body = cs.struct({ { "position", "vec4" }, { "velocity", "vec4" } })
    local bodies = gpu:buffer(Body, 100)
    local function step(change)
      local text = "function(all) local p, first = all[global_id(0)], all[0]\n%s all[global_id(0)] = p end"
      gpu:kernel({ cs.array(Body) }, text:format(change)):run(bodies, { bodies })
    end
    step("p.velocity = p.velocity + first.position + 1")
    step("p.position.xyz = p.velocity.xyz + first.position.w")
    assert.same({ position = { 1, 1, 1, 0 }, velocity = { 1, 1, 1, 1 } }, bodies:get(99))
    support.raises("kernel", "would read index 0 of 'all'", function()
      step("p.position.x = first.position.x + 1")
    end)
  end)

  it("are refused where a run has an axis that the kernel ignores", function()
    local data = counting(64)
    support.raises("kernel", "items (0, 0) and (0, 1) would update", function()
      kernel("a[i] = a[i] + 1"):run({ 64, 2 }, { data, data, 0 })
    end)
  end)

  it("go by the arguments of each run", function()
    local shift, data = kernel("a[i + n] = a[i] + 1"), counting(128)
    shift:run(64, { data, data, 64 })
    shift:run(64, { data, data, 0 })
    support.raises("kernel", "would read index", function()
      shift:run(64, { data, data, 7 })
    end)
    assert.same({ 1, 1 }, { data:get(0), data:get(64) })
  end)

  it("name barrier() where a shared array lacks one", function()
    for _, body in ipairs({
      "t[l] = l + 1 a[i] = t[63 - l]",
      "if l == 0 then t[0] = 5 end a[i] = t[0]",
      "t[l] = l barrier() local v = t[63 - l] t[l] = v barrier() a[i] = t[l]",
      "t[l] = l barrier() local s = 32 while s > 0 do if l < s then t[l] = t[l] + t[l + s] end s = s // 2 end",
      "for k = 0, n do t[l] = k barrier() a[i] = t[63 - l] end",
    }) do
      support.raises("kernel", { "[text]:2: item", "of 't'", "barrier()" }, function()
        run("local t = shared('int', 64) " .. body, 128)
      end)
    end
  end)

  it("are not found in kernels that have none", function()
    for body, expected in pairs({
      ["if i == 0 then for k = 1, 127 do a[0] = a[0] + a[k] end end"] = { 8128, 1 },
      ["if n == 2 then a[0] = a[0] + 1 end"] = { 0, 1 },
      ["if b[i] == 7 then a[0] = a[0] + 5 end"] = { 5, 1 },
      ["if a[i] > a[0] then a[i] = b[i] - 1 end"] = { 0, 0 },
      ["if a[(i + 1) % 128] > 0 then a[i] = 7 end"] = { 7, 7 },
      ["local sum = a[i ~ 1] if b[i] % 2 == 0 then a[i] = sum + 1 end"] = { 2, 1 },
      ["b[i] = a[i % 8] if i >= 128 / (n + 1) then a[i] = i + 1 end"] = { 0, 1 },
      ["if a[i % 8] > 0 and i >= 8 then a[i] = i + 1 end"] = { 0, 1 },
      ["if i < 64 then a[i] = a[64 + b[i]] end"] = { 64, 65 },
      ["a[i] = a[math.floor(i * (n / 1.0))] + 1"] = { 1, 2 },
      ["local t = shared('int', 64) t[l] = l barrier() a[i] = t[63 - b[l]]"] = { 63, 62 },
      ["a[1] = 9 a[0] = a[1]"] = { 9, 9 },
      ["a[0] = a[0] | 4 a[1] = math.max(a[1], n + 2)"] = { 4, 3 },
      ["if a[0] == 0 then a[0] = 8 end"] = { 8, 1 },
      ["a[127 - b[i]] = a[127 - b[i]] + 2"] = { 2, 3 },
      ["if i % 2 == 0 then a[i] = a[i + 1] + 1 end"] = { 2, 1 },
      ["local other = a[i ~ 1] if i % 2 == 0 then a[i] = other end"] = { 1, 1 },
      ["local j = i ~ 1 if j > i and a[i] < a[j] then a[i], a[j] = a[j], a[i] end"] = { 1, 0 },
      ["if i == 0 or i % 2 == 1 then return end a[i] = a[i - 1]"] = { 0, 1 },
      ["local via = a[0] + i a[i] = via < a[i] and via or a[i]"] = { 0, 1 },
      ["local least = a[i] for k = 0, n do least = math.min(least, a[b[i] // (k + 1)]) end a[i] = least"] = {
        0,
        0,
      },
      ["local m = a[i] for k = 1, 9 do local v = a[b[i] % k] if v < m then m = v end end a[i] = m"] = { 0, 0 },
      ["a[i] = i == 0 and a[1] or a[i]"] = { 1, 1 },
      ["a[i] = math.min(a[i], a[0] + i)"] = { 0, 1 },
      ["local v = a[i ~ 1] barrier() a[i] = v"] = { 1, 0 },
      ["b[l] = 63 - l barrier() a[i] = b[63 - l]"] = { 0, 1 },
      ["for k = 0, 63 do if l == k and i < 64 then a[0] = a[0] + 1 end barrier() end"] = { 64, 1 },
      ["local t = shared('int', 1) local v = t[0] barrier() t[0] = v + 3 barrier() a[i] = t[0]"] = { 3, 3 },
      ["local t = shared('int', 64) t[l] = l subgroup_barrier() a[i] = t[l ~ 1]"] = { 1, 0 },
      ["local t = shared('int', 1) atomic_add(t, 0, 1) barrier() a[i] = t[0]"] = { 64, 64 },
    }) do
      local result = run(body, 128)
      assert.same({ body, expected }, { body, { result[1], result[2] } })
    end
  end)

  it("are not looked for when unchecked", function()
    assert.is_true(run("a[0] = a[0] + 1", 128, 1, { unchecked = true })[1] >= 1)
  end)
end)
