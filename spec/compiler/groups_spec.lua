local helpers = require "spec.compiler.helpers"
local lang = require "computeshader.lang"
local support = require "spec.support"

support.on_each_backend("Cooperating items", function(gpu)
  local run = helpers.run

  it("sum through shared memory and barriers", function()
    local body = [[
      local sums, i = shared("int", local_size(0)), local_id(0)
      sums[i] = sums[i] + global_id(0)
      local stride = local_size(0) // 2
      while stride > 0 do
        barrier()
        if i < stride then sums[i] = sums[i] + sums[i + stride] end
        stride = stride // 2
      end
      if i > 0 then return end
      out[group_id(0)] = sums[0]
    ]]
    assert.same({ 2016, 6112 }, run(gpu, "int", 2, body, { group_size = 64 }, 128))
    support.raises("argument", "{ groups = 2 }", function()
      run(gpu, "int", 2, body, { group_size = 64 }, 100)
    end)
  end)

  it("share memory and barriers through helpers", function()
    local function reversed(value)
      local scratch = lang.shared("vec4", 8)
      scratch[lang.local_id(0)] = lang.vec4(value)
      lang.barrier()
      return scratch[7 - lang.local_id(0)].w
    end
    local out = gpu:buffer("float", 8)
    local kernel = gpu:kernel({ "float[]" }, function(results)
      results[lang.global_id(0)] = reversed(lang.global_id(0))
    end, { group_size = 8 })
    kernel:run(out, { out })
    assert.same({ 7, 6, 5, 4, 3, 2, 1, 0 }, out:totable())
  end)

  for _, element in ipairs({ "int", "uint", "float" }) do
    it("use atomics on " .. element .. " in buffers and shared memory", function()
      local operations = [[
        local i = global_id(0) + 1
        atomic_add(A, 0, i)
        atomic_max(A, 1, i)
        if i == 1 then
          atomic_store(A, 2, 9)
          A[3] = atomic_min(A, 2, 4) + atomic_exchange(A, 4, 7)
          A[5] = atomic_compare_exchange(A, 4, 6, 1) + atomic_compare_exchange(A, 4, 7, 2) + atomic_load(A, 4)
        end
      ]]
      local expected = { 2080, 64, 4, 9, 2, 16 }
      assert.same(expected, run(gpu, element, 6, "local A = out\n" .. operations, nil, 64))
      local copy = "barrier() if i <= 6 then out[i - 1] = A[i - 1] end"
      local declare = ("local A = shared(%q, 6)\n"):format(element)
      assert.same(expected, run(gpu, element, 6, declare .. operations .. copy, { group_size = 64 }, 64))
    end)
  end

  it("add floats atomically across groups", function()
    assert.same({ 2500 }, run(gpu, "float", 1, "atomic_add(out, 0, 0.25)", nil, 10000))
    local body = 'local sum = shared("float", 1) atomic_add(sum, 0, 0.5) barrier() out[0] = sum[0]'
    assert.same({ 16 }, run(gpu, "float", 1, body, { group_size = 32 }, 32))
  end)

  it("use bitwise atomics, fences and pairs of words", function()
    local body =
      "local bit = 1 << global_id(0) atomic_or(out, 0, bit) atomic_xor(out, 1, 3) atomic_and(out, 2, bit)"
    assert.same({ 31, 3, 0 }, run(gpu, "uint", 3, body, nil, 5))
    body = "atomic_store(out, 0, uvec2(n, 2)) memory_fence() out[1] = atomic_load(out, 0).yx"
    assert.same({ { 1, 2 }, { 2, 1 } }, run(gpu, "uvec2", 2, body))
  end)

  it("load and store vectors on scalar arrays", function()
    local body = [[
      local tile = shared("float", 8)
      store4(out, n, vec4(1, 2, 3, 4))
      store4(tile, n, load4(out, n) * 2)
      store2(out, 0, load2(tile, 3) + tile[4])
      out[2] = out[7]
    ]]
    for _, unchecked in ipairs({ false, true }) do
      assert.same(
        { 8, 10, 4, 0, 1, 2, 3, 4, 0 },
        run(gpu, "float", 9, body, { group_size = 1, unchecked = unchecked })
      )
    end
  end)

  it("keep arrays in registers by unrolling the loops that index them", function()
    local text = [[function(out, n)
      local sums = array("int", 6)
      for row = 0, 1 do
        for column = 0, 2 do
          local at = row * 3 + column
          sums[at] = at * n
        end
      end
      out[0] = sums[5]
    end]]
    local kernel, out =
      gpu:kernel({ "int[]", "int" }, text, { unchecked = true, optimise = false }), gpu:buffer("int", 1)
    kernel:run(1, { out, 3 })
    assert.equal(15, out:get(0))
    assert.does_not_match("for (", kernel.source, 1, true)
  end)

  it("exchange values within sub-groups", function()
    local expected = {}
    for i = 0, 127 do
      local lane = i % 32
      local function at(other)
        other = (other < 0 or other > 31) and lane or other
        return (i - lane + other) ^ 2 % 17
      end
      local sum, most, before, above, same = 0, 0, 0, 0, 0
      for other = 0, 31 do
        sum, most, before =
          sum + at(other), math.max(most, at(other)), before + (other <= lane and at(other) or 0)
        above, same =
          above + (at(other) > 5 and 2 ^ other or 0), same + (at(other) == at(lane) and 2 ^ other or 0)
      end
      for _, value in ipairs({
        sum + 1000 * most,
        before,
        lang.int(above),
        at(31 - lane) + 100 * at(lang.bxor(lane, 5)),
        at(lane - 3) + 100 * at(lane + 2),
        lang.int(same),
        most == 16 and 1 or 2,
        i % 64,
      }) do
        expected[#expected + 1] = value
      end
    end
    assert.same(expected, run(gpu, "int", 1024, helpers.SUBGROUP_BODY, { group_size = 64 }, 128))
  end)

  it("may not reach a barrier unevenly", function()
    for _, body in ipairs({
      "if local_id(0) < 3 then barrier() end",
      "if global_id(0) >= #out then return end barrier()",
      "for _ = 0, local_id(0) do barrier() end",
      "for i = 0, n do barrier() if out[global_id(0)] > i then break end end",
      "while true do barrier() if local_id(0) == 0 then return end end",
      "local k = 0 if local_id(0) == 0 then k = 1 end if k == 1 then barrier() end",
      "local k = 0 for _ = 0, n do if k > 0 then barrier() end k = local_id(0) end",
      "if atomic_add(out, 0, 1) == 0 then barrier() end",
      "local t = array('int', 2) t[0] = local_id(0) if t[n] > 0 then barrier() end",
      "if subgroup_lane() == 0 then out[0] = subgroup_reduce(1) end",
    }) do
      support.raises("compile", { "[text]:2: every item of a", "must reach" }, function()
        run(gpu, "int", 1, body)
      end)
    end
  end)

  it("may reach a barrier under what the whole group agrees on", function()
    local body = [[
      if group_id(0) > 0 then return end
      for i = 0, n do
        for _ = 0, 9 do if local_id(0) == 1 then break end end
        if i == #out then barrier() end
      end
      out[0] = 5
    ]]
    assert.same({ 5 }, run(gpu, "int", 1, body, { group_size = 4 }, 8))
  end)
end)
