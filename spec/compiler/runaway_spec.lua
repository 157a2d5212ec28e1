local helpers = require "spec.compiler.helpers"
local support = require "spec.support"

support.on_each_backend("A Lua kernel's long loops", function(gpu)
  local GROUP = { group_size = 64 }
  -- In a loop that only a fault should end, so that a GPU is not lost if it does not.
  local IN_TIME = "k = k + 1 if k == 100000000 then out[1] = -1 break end"

  local function raises(fragments, body, options, size)
    local out = gpu:buffer("int", 64)
    gpu
      :kernel({ "int[]", "int" }, "function(out, n)\n" .. body .. "\nend", options)
      :run(size or 1, { out, 1 })
    support.raises("kernel", fragments, function()
      gpu:finish()
    end)
    return out:totable({ count = 4 })
  end

  it("end after a fault", function()
    for _, body in ipairs({
      "local k = 0 while out[k] ~= 7 do IN_TIME end",
      "local k = 0 repeat local j = 0 while out[j] ~= 7 do j = j + 1 IN_TIME end until n == 2 or k > 99999999",
      "local k = 0 for i = 0, math.huge do if out[i] == 7 then break end IN_TIME end",
      "local k = 0 for _ = 0, 2000000 * n do for i = 0, 99 * n do out[0] = out[i] IN_TIME end end",
    }) do
      assert.same({ 0, 0, 0, 0 }, raises("index 64 is out of range", (body:gsub("IN_TIME", IN_TIME))))
    end
  end)

  it("end after one item's fault, with barriers and sub-groups in them or after them", function()
    local fault = "local l, k = local_id(0), 0 out[l % 32 == 5 and 64 * n or 2] = 0 "
    for _, body in ipairs({
      "while n > 0 do barrier() IN_TIME end",
      "for _ = 0, math.huge do barrier() IN_TIME end",
      gpu.features.subgroups and "while subgroup_any(n > 0) do IN_TIME end"
        or "while n > 0 do subgroup_barrier() IN_TIME end",
      "while n > 0 do IN_TIME end for _ = 1, k % 5 do barrier() end",
      "while l == 5 do IN_TIME end barrier()",
    }) do
      local out =
        raises("index 64 is out of range", fault .. body:gsub("IN_TIME", IN_TIME) .. " out[3] = 4", GROUP, 64)
      assert.same({ 0, 0, 0, 4 }, out)
    end
  end)

  it("take every turn when they run in chunks", function()
    local text = [[function(out, first, last, step)
      local count, final = 0, 0
      for i = first, last, step do count, final = count + 1, i end
      out[0], out[1], count = count, final, 0
      for i = first, last, 3 do count = count + 1 if count == 5000 then break end end
      out[2] = count
    end]]
    local kernel, out = gpu:kernel({ "int[]", "int", "int", "int" }, text), gpu:buffer("int", 3)
    for _, case in ipairs({
      { 1, 0, 1 },
      { 1, 1024, 1 },
      { 1, 1025, 1 },
      { 0, 32768, 1 },
      { 5, 14337, 7 },
      { 9000, -9000, -2 },
      { 2147480000, 2147483647, 1 },
      { -2147480000, -2147483648, -1 },
      { -2147483648, 2147483647, 1000003 },
      { 2147483647, -2147483648, -2147483648 },
    }) do
      local turns = math.max(0, math.floor((case[2] - case[1]) / case[3]) + 1)
      local by_three = math.min(5000, math.max(0, math.floor((case[2] - case[1]) / 3) + 1))
      kernel:run(1, { out, case[1], case[2], case[3] })
      assert.same({ turns, turns > 0 and case[1] + (turns - 1) * case[3] or 0, by_three }, out:totable())
    end
  end)

  it("take every turn between the group's votes", function()
    local body = [[local t, l, k = shared("int", 64), local_id(0), 0
      for _ = 1, 3000 * n do local v = t[63 - l] barrier() t[l] = v + 1 barrier() end
      while k < 3000 * n do k = k + 1 barrier() end
      if l == 0 then out[0] = t[7] + k end]]
    assert.same({ 6000 }, helpers.run(gpu, "int", 1, body, GROUP, 64))
  end)

  it(
    "vote in the kernel's own arrays when those fill the shared memory, and leave them as they were",
    function()
      for element, part in pairs({ int = "", vec4 = ".x" }) do
        local bytes = gpu.limits.local_memory - (gpu.target.ptx and 16 or 0) -- NVIDIA's OpenCL keeps some
        local count = math.floor(bytes / gpu:sizeof(element))
        local start = ('local t, l, k = shared("%s", %d), local_id(0), 0 '):format(element, count)
        local body =
          "for _ = 1, 40000 * n do if l == 3 then t[0]@ = t[0]@ + 1 end barrier() end out[0] = int(t[0]@)"
        local turns = gpu.type == "cpu" and 3000 or 40000
        body = body:gsub("@", part):gsub("40000", turns)
        assert.same({ turns }, helpers.run(gpu, "int", 1, start .. body, GROUP, 64))
        body =
          "out[l == 5 and 64 * n or 2] = 0 t[l]@ = 7 while n > 0 do barrier() IN_TIME end out[3] = int(t[0]@)"
        body = body:gsub("@", part):gsub("IN_TIME", IN_TIME)
        assert.same({ 0, 0, 0, 7 }, raises("index 64 is out of range", start .. body, GROUP, 64))
      end
    end
  )

  it("are left alone when they are short or unchecked", function()
    local function polls(body, options)
      local source = gpu:kernel({ "int[]", "int" }, "function(out, n) " .. body .. " end", options).source
      return select(2, source:gsub("uint stop", ""))
    end
    assert.equal(0, polls("for i = 0, 99 do for j = 0, n & 255 do out[j] = i end end"))
    assert.equal(0, polls("while out[0] < n do out[0] = n end", { unchecked = true }))
    assert.equal(1, polls("for i = 0, n do for j = 0, n do out[j] = i end end", { optimise = false }))
  end)

  if gpu.features.loop_limit then
    it("are not deleted for having no effect", function()
      raises("cut the loop short", "local x = n - 1.0 while x < 1 do x = x * 2 end out[0] = 5")
    end)
  end

  it("end, like the rest of the item's work, at error()", function()
    local body =
      'out[0] = 1 for i = 1, 9 do if i == 3 * n then error("100% bad:", i, vec2(0.5)) end out[1] = i end out[2] = 1'
    for _, unchecked in ipairs({ false, true }) do
      local out = raises("[text]:2: 100% bad: 3 vec2(0.5, 0.5), in item 0", body, { unchecked = unchecked })
      assert.same({ 1, 2, 0, 0 }, out)
    end
    body = "local function half(x) if x % 2 == 0 then return x // 2 end error('odd') end "
      .. "out[0] = half(8 * n) out[1] = half(n)"
    assert.same({ 4, 0, 0, 0 }, raises("odd", body))
  end)

  it("let the rest of a group finish after one item's error()", function()
    for _, unchecked in ipairs({ false, true }) do
      local body = [[local l = local_id(0)
        if l == 1 then while true do if n == 1 then error("item", l) end end end
        barrier()
        out[l] = 7]]
      assert.same({ 7, 0, 7, 7 }, raises("item 1", body, { group_size = 64, unchecked = unchecked }, 64))
    end
  end)

  it("go on with what assert is given", function()
    local body =
      "local t = { 5, 6 } out[0] = assert(t[n], 'missing') + assert(n) out[1] = assert(n > 0) and 1 or 0"
    assert.same({ 6, 1 }, helpers.run(gpu, "int", 2, body))
    raises("assertion failed: missing", "local t = { 5, 6 } out[0] = assert(t[n + 2], 'missing')")
  end)
end)

for _, backend in ipairs(support.BACKENDS) do
  local it = require "spec.support.feature"(not support.device(backend).features.loop_limit, "endless loops")

  describe("Ctrl-C on " .. backend, function()
    for name, body in pairs({
      ["a while"] = "local k = 0 while k < n do k = k + 1 x = hash(x) end",
      ["a for"] = "for _ = 1, n do x = hash(x) end",
      ["a barrier's"] = "for _ = 1, n do x = hash(x) barrier() end",
    }) do
      it("stops " .. name .. " loop, and the kernel then runs again", function()
        local output = support.run_lua(
          ([[
          local gpu = require("computeshader").open(%q)
          local text = "function(out, n, skips) local x = uint(local_id(0)) if skips then return end"
            .. "\n%s out[global_id(0)] = x end"
          local kernel = gpu:kernel({ "uint[]", "int", "bool" }, text)
          local out = gpu:buffer("uint", 4096)
          kernel:run(out, { out, 1, false })
          local before = out:get(1)
          local turns = gpu.type == "gpu" and 2 ^ 27 or 2 ^ 30 -- seconds on a GPU
          -- PoCL compiles a build at its first run, which on a busy machine outlasts the wait for a stopped kernel.
          kernel:run(out, { out, turns, true })
          gpu:finish()
          local pipe = io.popen("sleep 0.2; kill -INT " .. io.open("/proc/self/stat"):read("*n"))
          print(pcall(function()
            kernel:run(out, { out, turns, false })
            gpu:finish()
          end))
          pipe:close()
          kernel:run(out, { out, 1, false })
          print(out:get(1) == before)
        ]]):format(backend, body),
          "timeout 60"
        )
        assert.matches(
          "^false\t.*kernel error: %[text%]:2: the run was stopped in this loop.*\ntrue\n$",
          output
        )
      end)
    end
  end)
end
