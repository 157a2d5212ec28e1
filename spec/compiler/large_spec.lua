-- Kernels that are large in one way or another.
local helpers = require "spec.compiler.helpers"
local lang = require "computeshader.lang"
local support = require "spec.support"

support.on_each_backend("A large Lua kernel", function(gpu)
  it("has two of the largest local arrays, which start as zeros", function()
    local body = [[local i, a, b = global_id(0), array("float", 4096), array("float", 4096)
      a[i * 16], b[4095 - i] = i, 2
      out[i] = a[i * 16 * n] + b[4095 - i * n] + a[4095 * n] + b[i]
    ]]
    if gpu.target.most_local_elements then
      return support.raises("compile", "8192 elements, and this driver allows 4000", function()
        helpers.run(gpu, "float", 256, body, nil, 256)
      end)
    end
    local expected = support.list(256, function(i)
      return i + 2
    end)
    assert.same(expected, helpers.run(gpu, "float", 256, body, nil, 256))
  end)

  it("zeroes and copies arrays of any length and shape, each time that it makes one", function()
    local body = [[for turn = 0, n do
      local a, rows = array("int", 101), array("ivec2[70]", 3)
      out[turn] = a[100 * n] + a[n] + rows[2 * n][69 * n].y
      a[100 * n], a[n], rows[2 * n][69 * n] = 5, 6, ivec2(7)
      local b = copy(a)
      a[n] = 0
      out[2] = b[100 * n] + b[n] + rows[2 * n][69].x
    end]]
    assert.same({ 0, 0, 18 }, helpers.run(gpu, "int", 3, body))
  end)

  if gpu.target.is_cpu or gpu.target.is_llvmpipe then
    it("is refused, with the limit, where a CPU has no room for its arrays", function()
      local body = ('do local a = array("int", 4096) a[n] = 1 barrier() out[0] = a[2 * n] end '):rep(5)
      support.raises("compile", { "local arrays", gpu.target.is_cpu and "7340032" or "16384" }, function()
        helpers.run(gpu, "int", 1, body, nil, 256)
      end)
    end)
  end

  if gpu.target.is_cpu then
    it("is refused at once where it has more checks than a CPU's driver builds in seconds", function()
      support.raises("compile", "checked reads and writes, and this device allows 1024", function()
        helpers.run(gpu, "int", 1, "local i = n " .. ("i = out[i] "):rep(1100) .. "out[0] = i")
      end)
    end)
  end

  it("captures 16,000 numbers, and no more", function()
    local function look_up(list)
      local out = gpu:buffer("float", 2)
      local kernel = gpu:kernel({ "float[]" }, function(results)
        results[lang.global_id(0)] = list[1 + lang.global_id(0) * 15999]
      end)
      kernel:run(2, { out })
      return out:totable()
    end
    local list = support.list(16000, function(i)
      return i + 0.5
    end)
    assert.same({ 0.5, 15999.5 }, look_up(list))
    list[16001] = 1
    support.raises("compile", "16000", function()
      look_up(list)
    end)
  end)

  it("captures large tables of every type, and infinities", function()
    local edges, signed, flags, vectors = { 1.5, math.huge, -math.huge }, {}, {}, {}
    for i = 1, 300 do
      signed[i], flags[i], vectors[i] = -i, i % 2 == 0, lang.vec3(i, 0.5, -i)
    end
    local kernel = gpu:kernel({ "float[]", "int" }, function(out, i)
      out[0], out[1], out[2] = signed[i], flags[i] and 1 or 0, vectors[i].z + vectors[i - 1].y
      out[3], out[4] = edges[i - 298], edges[i - 299]
    end)
    local out = gpu:buffer("float", 5)
    kernel:run(1, { out, 300 })
    assert.same({ -300, 1, -299.5, math.huge, 1.5 }, out:totable())
    if gpu.shading_language == "glsl" and select(2, support.shell("command -v glslangValidator")) == 0 then
      support.in_folder({ ["kernel.comp"] = kernel.source }, function(folder)
        local output, status = support.shell("glslangValidator " .. support.quote(folder .. "/kernel.comp"))
        assert.equal(0, status, output)
      end)
    end
  end)

  if gpu.backend == "cl" then
    it("has hundreds of checks, and reports the first that fails", function()
      for _, case in ipairs({ { 150, "" }, { 350, "" }, { 120, "barrier()" } }) do
        local count, lines = case[1], {}
        for k = 1, count do
          lines[k] = ("out[%d * n + i] = x[%d * n + i]"):format(k, k - 1)
        end
        local text = "function(out, x, n) local i = global_id(0)\n"
          .. table.concat(lines, "\n")
          .. case[2]
          .. " end"
        local kernel = gpu:kernel({ "int[]", "int[]", "int" }, text, { group_size = 2 })
        local out, x = gpu:buffer("int", 4 * count + 4), gpu:buffer("int", 4 * count - 5)
        x:fill(3)
        kernel:run(4, { out, x, 4 })
        support.raises("kernel", "is out of range for 'x'", function()
          gpu:finish()
        end)
        assert.same({ 3, 3, 3, 0, 0, 0, 0, 0 }, out:totable({ offset = 4 * count - 4 }))
      end
    end)
  end
end)
