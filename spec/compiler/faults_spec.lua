local helpers = require "spec.compiler.helpers"
local lang = require "computeshader.lang"
local support = require "spec.support"

support.on_each_backend("A Lua kernel's faults", function(gpu)
  local function faults(fragments, body, size)
    support.raises("kernel", fragments, function()
      helpers.run(gpu, "int", 4, body, nil, size)
    end)
  end

  it("raise an index out of range with its file, line, index and length, and the next run works", function()
    local line = debug.getinfo(1, "l").currentline + 3
    local kernel = gpu:kernel({ "int[]", "int" }, function(out, far)
      out[0] = 7
      out[1] = out[far] + 1
      out[far] = 9
      out[2] = 8
    end)
    local out = gpu:buffer("int", 4)
    for _, far in ipairs({ 2000000000, -2000000000, 4 }) do
      kernel:run(1, { out, far })
      local where = ("faults_spec.lua:%d: index %d is out of range for 'out' (length 4)"):format(line, far)
      support.raises("kernel", { where, "out[1] = out[far] + 1" }, function()
        out:read()
      end)
      assert.same({ 7, 1, 8, 0 }, out:totable())
    end
    kernel:run(1, { out, 0 })
    assert.same({ 9, 8, 8, 0 }, out:totable())
  end)

  it("are found where an item's own id is the index, whichever size and arguments came before", function()
    local function put(out, at)
      out[at] = at + 1
    end
    local kernel = gpu:kernel({ "int[]", "image" }, function(out, picture)
      local x = lang.global_id(0)
      put(out, x)
      picture:set(lang.global_id(1), x, 1)
    end)
    local whole, tall, flat = gpu:buffer("int", 5), gpu:image("r8", { 2, 4 }), gpu:image("r8", { 2, 3 })
    local three, four, counts = whole:slice(0, 3), whole:slice(0, 4), gpu:buffer("uint", { 1, 1, 1 })
    for _, case in ipairs({
      { 3, three, flat },
      { 4, three, tall, "index 3 is out of range for 'out' (length 3)" },
      { 4, four, tall },
      { 4, four, flat, "pixel (0, 3) is outside" },
      { { 3, 2 }, three, flat },
      { { 3, 3 }, three, flat, "pixel (2, " },
      { { groups = 1 }, four, tall, " is out" },
      { { indirect = counts }, four, tall, " is out" },
    }) do
      whole:fill(0)
      kernel:run(case[1], { case[2], case[3] })
      if case[4] then
        support.raises("kernel", case[4], function()
          gpu:finish()
        end)
      end
      assert.same({ 1, 2, 3, case[2] == four and 4 or 0, 0 }, whole:totable())
    end
    assert.is_nil(kernel.source:find("cs_check"))
  end)

  it("cover every kind of memory", function()
    faults("index 3 is out of range for 't' (length 3)", 'local t = array("int", 3) t[n + 2] = 1')
    faults("index 3 is out of range for 't' (length 3)", 'local t = array("int", 3) out[0] = t[3]')
    faults("index 0 is out of range for 't' (length 2, from 1)", "local t = { 5, 6 } out[0] = t[n - 1]")
    faults("index -1 is out of range for 's' (length 2)", 'local s = shared("int", 2) s[-n] = 1', 256)
    faults("index 2 is out of range for 'v'", "local v = ivec2(1) out[0] = v[2 * n]")
    faults("index 5 is out of range for a part of 't'", 'local t = array("int[2]", 2) t[n][5 * n] = 1')
    faults("index 4 is out of range", "atomic_add(out, 4 * n, 1)")
    faults("index 1 is out of range for 'out' (length 4, taken 4 at a time)", "store4(out, n, load4(out, 0))")
    faults("index 4294967295 is", "out[uint(-n)] = 1")
    faults("(length 4), in item 0 of kernel; elements count from 0", "for i = 1, #out do out[i] = i end")
    faults("index -1 is", "out[-1] = 1")
    faults("index -1 is", "out[ivec2(-1, 2).x] = 1")
    faults("index -1 is", "local v = ivec2(-1, 2) out[v.x] = 1")
    faults("in item (0, 4)", "out[global_id(1)] = 1", { 1, 5 })
  end)

  it("cover captured tables, whose missing entries read as 0", function()
    local ragged, sparse = { { 1 }, { 2, 3 } }, { [1] = 4, [3] = 5 }
    local kernel = gpu:kernel({ "int[]", "int", "int", "int" }, function(out, row, column, key)
      out[0] = ragged[row][column] + sparse[key] + 100
    end)
    local out = gpu:buffer("int", 1)
    for fragment, case in pairs({
      ["index 3 is not in the table 'ragged', whose keys run from 1 to 2"] = { 3, 2, 1, 104 },
      ["index 2 is not in the table 'ragged', whose keys run from 1 to 1"] = { 1, 2, 3, 105 },
      ["index 2 is not in the table 'sparse'"] = { 2, 2, 2, 103 },
    }) do
      kernel:run(1, { out, case[1], case[2], case[3] })
      support.raises("kernel", fragment, function()
        gpu:finish()
      end)
      assert.equal(case[4], out:get(0))
    end
  end)

  it("cover pixels", function()
    local image = gpu:image("rgba8", { 3, 2 })
    for _, action in ipairs({ "image:set(-1, 1, 1)", "local pixel = image:get(-1, 1) local _ = pixel * 2" }) do
      gpu:kernel({ "image" }, "function(image) " .. action .. " end"):run(1, { image })
      support.raises("kernel", "pixel (-1, 1) is outside 'image' (3 by 2)", function()
        gpu:finish()
      end)
    end
  end)

  it("cover division by zero, a step of zero and assertions", function()
    faults("[text]:2: attempt to divide the integer -7 by zero", "out[0] = -7 // (n - 1)")
    faults("attempt to divide the integer 7 by zero", "out[0] = 7 % 0")
    faults("'for' step is zero", "for _ = 1, 2, n - 1 do out[0] = 1 end")
    faults("assertion failed!", "assert(n > 1)")
    faults(
      "assertion failed: 100% of %s 1 vec2(0.1, 0.1)",
      'assert(n > 1, "100% of %s", n, vec2(0.1)) return'
    )
  end)

  it("are found in helpers, at the helper's line", function()
    local line = debug.getinfo(1, "l").currentline + 2
    local function at(buffer, i)
      return buffer[i]
    end
    local kernel = gpu:kernel({ "int[]" }, function(out)
      at(out, 5)
    end)
    kernel:run(1, { gpu:buffer("int", 1) })
    support.raises("kernel", "faults_spec.lua:" .. line .. ": index 5", function()
      gpu:finish()
    end)
  end)

  it("come at a later run in a loop that never waits", function()
    local kernel, out = gpu:kernel({ "int[]" }, "function(out) out[1] = 1 end"), gpu:buffer("int", 1)
    support.raises("kernel", "index 1", function()
      for _ = 1, 1e7 do
        kernel:run(1, { out })
      end
    end)
    pcall(gpu.finish, gpu) -- the runs since then have faulted too
  end)

  if gpu.backend == "cl" then
    it("are still raised after runs that a failed user event dropped", function()
      local kernel, out = gpu:kernel({ "int[]" }, "function(out) out[1] = 1 end"), gpu:buffer("int", 1)
      local gate = gpu:user_event()
      kernel:run(1, { out }, { after = { gate } })
      local readback = out:read_async()
      gate:fail()
      assert.has_error(function()
        readback:read()
      end)
      assert.same({ 0 }, out:totable())
      kernel:run(1, { out })
      support.raises("kernel", "index 1", function()
        gpu:finish()
      end)
    end)
  end

  it("include a loop that the driver cut short", function()
    local body = "local sum = 0\nfor i = 1, 200000 * n do\nsum = sum ~ hash(i)\nend\nout[0] = sum"
    if gpu.features.loop_limit then
      return faults("[text]:3: this driver cut the loop short", body)
    end
    local sum = 0
    for i = 1, 200000 do
      sum = lang.bxor(sum, lang.hash(i))
    end
    assert.same({ lang.uint(sum) }, helpers.run(gpu, "uint", 1, body))
  end)

  it("are not looked for when unchecked", function()
    local body =
      "assert(n > 1) out[0] = 1 + 5 // (n - 1) if n > 1 then out[0x80000000] = out[arshift(-8, 1)] end"
    assert.same({ 1 }, helpers.run(gpu, "int", 1, body, { unchecked = true }))
  end)

  it("share their way home with print", function()
    local lines = helpers.printed(function()
      helpers.run(gpu, "int", 1, 'print("50%", -n, uint(-n), n / 4, n > 0, ivec2(n, 2), 2.0) print()')
    end)
    assert.same({ "50%\t-1\t4294967295\t0.25\ttrue\tivec2(1, 2)\t2.0", "" }, lines)
    lines = helpers.printed(function()
      helpers.run(gpu, "int", 1, "print(7)", nil, 2000)
    end)
    assert.same(
      { 1024, "7", "(977 more lines from kernels were dropped)" },
      { #lines, lines[1023], lines[1024] }
    )
    lines = helpers.printed(function()
      helpers.run(gpu, "int", 1, "print(7)", nil, 100000)
    end)
    assert.matches("^%(at least %d%d%d%d%d more lines", lines[1024])
  end)
end)
