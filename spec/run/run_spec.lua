local cs = require "computeshader"
local kernels = require "spec.support.kernels"
local support = require "spec.support"

local raises = support.raises

support.on_each_backend("the size of a run", function(gpu)
  local census = gpu:program(kernels.census):kernel()
  local function count(size, options)
    local tally = gpu:buffer("uint", 4)
    census:run(size, { tally }, options)
    return tally:totable()
  end

  it("counts work items exactly, in every form", function()
    assert.same({ 101, 100, 0, 0 }, count(101))
    assert.same({ 15, 4, 2, 0 }, count({ 5, 3 }))
    assert.same({ 105, 6, 4, 2 }, count({ 7, 5, 3 }))
    assert.same({ 9, 8, 0, 0 }, count(gpu:buffer("vec4", 9)))
    assert.same({ 21, 6, 2, 0 }, count(gpu:image("r8", { 7, 3 })))
    assert.same({ 101, 100, 0, 0 }, count(101))
  end)

  it("owes nothing to the size of the run before", function()
    local size = { 5, 3 }
    assert.same({ 15, 4, 2, 0 }, count(size))
    assert.same({ 15, 4, 2, 0 }, count(gpu:image("r8", size)))
    assert.same({ 5, 4, 0, 0 }, count(5))
    assert.same({ 15, 4, 2, 0 }, count(size))
    size[3] = 2
    assert.same({ 30, 4, 2, 1 }, count(size))
    assert.same({ 15, 4, 2, 0 }, count({ 5, 3 }))
    assert.same({ 5, 4, 0, 0 }, count({ 5 }))
    for _, near in ipairs({ { 5, 3, x = 1 }, { [2] = 3 }, { 5, "3" }, {} }) do
      count({ 5, 3 })
      raises("argument", "the size", function()
        count(near)
      end)
    end
    local buffer = gpu:buffer("int", 5)
    assert.same({ 5, 4, 0, 0 }, count(buffer))
    buffer:release()
    raises("lifetime", "the size", function()
      count(buffer)
    end)
  end)

  it("does nothing at 0", function()
    for _, size in ipairs({ 0, { 5, 0 }, gpu:buffer("int", 0), { groups = 0 } }) do
      assert.same({ 0, 0, 0, 0 }, count(size, type(size) == "table" and { group_size = { 4, 2 } } or nil))
    end
  end)

  it("counts whole groups, given or read from a buffer", function()
    local options = { group_size = { 4, 2 } }
    assert.same({ 48, 11, 3, 0 }, count({ groups = { 3, 2 } }, options))
    assert.same({ 96, 11, 3, 1 }, count({ indirect = gpu:buffer("uint", { 3, 2, 2 }) }, options))
    assert.same({ 8, 3, 1, 0 }, count({ indirect = gpu:buffer("uint", { 9, 1, 1, 1 }):slice(1, 3) }, options))
    assert.same({ 0, 0, 0, 0 }, count({ indirect = gpu:buffer("uint", 3) }, options))
    raises("argument", "uint buffer of three", function()
      count({ indirect = gpu:buffer("float", 3) }, options)
    end)
  end)

  it("is an error, and no hang, when a buffer gives too many groups", function()
    local options, most = { group_size = { 4, 2 } }, 2 ^ 32 - 1
    for _, groups in ipairs({ { most, most, most }, { 65535, 65535, 2 } }) do
      raises(
        gpu.backend == "cl" and "argument" or "kernel",
        ("%.0f x %.0f"):format(groups[1], groups[2]),
        function()
          count({ indirect = gpu:buffer("uint", groups) }, options)
        end
      )
    end
    assert.same({ 0, 0, 0, 0 }, count({ indirect = gpu:buffer("uint", { most, 0, most }) }, options))
    assert.same({ 16, 7, 1, 0 }, count({ indirect = gpu:buffer("uvec3", { { 2, 1, 1 } }) }, options))
  end)

  it("must be whole groups where items meet at a barrier", function()
    local reverse, data = gpu:program(kernels.reverse_groups), gpu:buffer("int", { 1, 2, 3, 4, 5, 6, 7, 8 })
    assert.same({ 4, 1, 1 }, reverse:kernel().group_size)
    raises("argument", "{ groups = 2 }", function()
      reverse:run(7, { data })
    end)
    raises("argument", "fixes its group size", function()
      reverse:run(8, { data }, { group_size = 8 })
    end)
    reverse:run(8, { data })
    assert.same({ 4, 3, 2, 1, 8, 7, 6, 5 }, data:totable())
  end)

  it("runs 100,000 groups on an axis, or states the limit", function()
    for axis, expected in ipairs({
      { 800000, 399999, 1, 0 },
      { 800000, 3, 199999, 0 },
      { 800000, 3, 1, 99999 },
    }) do
      local groups = { 1, 1, 1 }
      groups[axis] = 100000
      if gpu.limits.group_count[axis] >= 100000 then
        assert.same(expected, count({ groups = groups }, { group_size = { 4, 2 } }))
      else
        raises("argument", { "limits.group_count", "65535" }, function()
          count({ groups = groups }, { group_size = { 4, 2 } })
        end)
      end
    end
  end)

  it("is refused when huge or malformed, never wrapped", function()
    local sizes =
      { 2 ^ 40, 2 ^ 63, -1, 1.5, 0 / 0, "4", {}, { 1, 2, 3, 4 }, { x = 1 }, { 2 ^ 31, 2 ^ 31, 2 ^ 31 }, true }
    for _, size in ipairs(sizes) do
      raises("argument", {}, function()
        count(size)
      end)
    end
    raises("argument", "size", function()
      count(nil)
    end)
    raises("argument", "size comes before", function()
      census:run({ tally = gpu:buffer("uint", 4) })
    end)
  end)

  it("runs 2,048 items a group, or states the limit", function()
    local ok, result = pcall(function()
      local tally = gpu:buffer("uint", 4)
      local wide =
        gpu:program({ cl = kernels.census.cl, glsl = kernels.census.glsl:gsub("x = 4", "x = 1024") })
      wide:run({ groups = 1 }, { tally }, { group_size = { 1024, 2 } })
      return tally:get(0)
    end)
    assert.equal(gpu.limits.group_size >= 2048, ok)
    assert.matches(ok and "^2048$" or tostring(gpu.limits.group_size), tostring(result))
  end)

  it("states the limit for more local memory than there is", function()
    local ok, message = pcall(function()
      local source = {}
      for language, text in pairs(kernels.reverse_groups) do
        source[language] = text:gsub("held%[4%]", "held[4194304]")
        source[language] = source[language]:gsub("= held%[", "= held[data[0] + ")
      end
      gpu:program(source):run(4, { gpu:buffer("int", 4) })
    end)
    assert.is_false(ok)
    assert.matches(("%d"):format(gpu.limits.local_memory), message)
  end)
end)

support.on_each_backend("the arguments of a run", function(gpu)
  local saxpy = gpu:program(kernels.saxpy):kernel()

  it("go by name or as a list", function()
    local x, y = gpu:buffer("float", { 1, 2, 3 }), gpu:buffer("float", 3)
    saxpy:run(#y, { y = y, x = x, a = 2 })
    saxpy:run(y, { y, x, 0.5 })
    saxpy:run(2, { y, x, a = 1 })
    assert.same({ 3.5, 7, 7.5 }, y:totable())
  end)

  it("are listed by the kernel", function()
    assert.same({
      { name = "y", kind = "buffer", type = "float[]" },
      { name = "x", kind = "buffer", type = "float[]" },
      { name = "a", kind = "value", type = "float" },
    }, saxpy.parameters)
    assert.equal(("Kernel(%s(y: float[], x: float[], a: float))"):format(saxpy.name), tostring(saxpy))
  end)

  it("are checked before anything runs", function()
    local x, y, other = gpu:buffer("float", { 1 }), gpu:buffer("float", 1), cs.open(gpu.backend)
    saxpy:run(1, { y = y, x = x, a = 1 })
    for _, case in ipairs({
      { { y = y, x = x }, 'argument "a" is missing' },
      { { y = y, x = x, aa = 1 }, 'did you mean "a"' },
      { { y = y, x = x, a = 1, b = 1 }, 'unknown argument "b"' },
      { { y, x, 1, 2 }, "entry 4" },
      { { y, x, 1, y = y }, "twice" },
      { { y, x, y = y }, "twice" },
      { { y, x }, 'argument "a" is missing' },
      { { y = y, x = 1, a = 1 }, 'argument "x" must be a Buffer, not 1' },
      { { y = y, x = gpu:image("r8", { 1, 1 }), a = 1 }, "not an Image" },
      { { y = y, x = x, a = x }, 'argument "a": expected a number' },
      { { y = y, x = x, a = "\0\0\0\0" }, 'argument "a": expected a number' },
      { { y = y, x = x, a = false }, 'argument "a": expected a number' },
      { { y = y, x = gpu:buffer("int", 1), a = 1 }, "buffer of float, not of int" },
      { { y = y, x = gpu:buffer("vec3", 1), a = 1 }, "not of vec3" },
      { { y = gpu:buffer("float", 1, { access = "read" }), x = x, a = 1 }, 'access "read"' },
      { { y = y, x = gpu:buffer("float", 1, { access = "write" }), a = 1 }, 'access "write"' },
      { { y = y, x = other:buffer("float", 1), a = 1 }, "another device" },
      { { y = y, x = gpu:buffer("float", 9):slice(1, 8), a = 1 }, "slice_alignment" },
      { y, "put braces around" },
    }) do
      raises("argument", case[2], function()
        saxpy:run(1, case[1])
      end)
    end
    x:release()
    raises("lifetime", 'argument "x"', function()
      saxpy:run(1, { y = y, x = x, a = 1 })
    end)
    other:release()
    assert.same({ 1 }, y:totable())
  end)

  it("take raw bytes, vectors for scalars, read-only sources and aligned slices", function()
    local skipped = gpu.limits.slice_alignment / 4
    local whole = gpu:buffer("float", skipped + 3)
    local y = whole:slice(skipped, 2)
    saxpy:run(y, { y, gpu:buffer("uint8", gpu:pack("vec2", { 1, 2 })), 1 })
    saxpy:run(y, { y, gpu:buffer("vec2", { 10, 20 }, { access = "read" }), 1 })
    assert.same({ 0, 11, 22, 0 }, whole:totable({ offset = skipped - 1 }))
  end)

  it("may be temporaries that are collected at once", function()
    local y = gpu:buffer("float", 100000)
    saxpy:run(y, { y, gpu:buffer("float", gpu:pack("float", 3):rep(#y)), 2 })
    support.collect()
    assert.equal(6, y:get(#y - 1))
  end)

  it("are converted exactly to the declared type", function()
    local program = gpu:program({
      cl = "kernel void k(global float *f, global uint *u, float a, float b, float c, uint d, uint e) {"
        .. "f[0] = a + b; f[1] = c; u[0] = d; u[1] = e; }",
      glsl = "layout(local_size_x = 1) in; buffer F { float f[]; }; buffer U { uint u[]; };"
        .. "uniform float a, b, c; uniform uint d, e; void main() { f[0] = a + b; f[1] = c; u[0] = d; u[1] = e; }",
    })
    local f, u = gpu:buffer("float", 2), gpu:buffer("uint", 2)
    program:run(1, { f, u, 3.14, 2.71, 3, 16777217, 4294967295 })
    support.assert_near({ 5.85, 3 }, f:totable(), 1e-6)
    assert.same({ 16777217, 4294967295 }, u:totable())
    for _, bad in ipairs({ -1, 1.5, 2 ^ 32 }) do
      raises("argument", 'argument "e"', function()
        program:run(1, { f, u, 0, 0, 0, 0, bad })
      end)
    end
  end)

  it("see the writes of the run before, with no barrier placed", function()
    local swap = gpu:program({
      cl = "kernel void k(global int *v) { int first = v[0]; v[0] = v[1]; v[1] = first; }",
      glsl = "layout(local_size_x = 1) in; buffer V { int v[]; };"
        .. "void main() { int first = v[0]; v[0] = v[1]; v[1] = first; }",
    })
    local v = gpu:buffer("int", { 0, 1 })
    swap:run(1, { v })
    assert.same({ 1, 0 }, v:totable())
    for _ = 1, 201 do
      swap:run(1, { v })
    end
    assert.same({ 0, 1 }, v:totable())
  end)

  it("make no garbage beyond the caller's table", function()
    local y, x = gpu:buffer("float", 1), gpu:buffer("float", 1)
    local function garbage_of(runs, size, next_size, arguments)
      collectgarbage("stop")
      local before = collectgarbage("count")
      for _ = 1, runs / 2 do
        saxpy:run(size, arguments)
        saxpy:run(next_size, arguments)
      end
      local bytes = (collectgarbage("count") - before) * 1024
      collectgarbage("restart")
      return bytes
    end
    -- A size that repeats takes the short path, and one that changes the long one.
    for _, sizes in ipairs({ { 1, 1 }, { { 1, 1 }, { 1, 1 } }, { 1, { 1, 1 } } }) do
      for _, arguments in ipairs({ { y = y, x = x, a = 2 }, { y, x, 2 } }) do
        garbage_of(2000, sizes[1], sizes[2], arguments) -- LuaJIT's traces are garbage too
        assert.is_true(garbage_of(4000, sizes[1], sizes[2], arguments) < 4 * 4000)
      end
    end
  end)
end)
