-- A run that repeats an earlier one skips the checks in Lua. No change may go unseen.
local cs = require "computeshader"
local kernels = require "spec.support.kernels"
local lang = require "computeshader.lang"
local repeater = require "computeshader.run.repeater"
local support = require "spec.support"

local global_id, raises = lang.global_id, support.raises

-- How many of the runs in `action` were done in full.
local function count_full_runs(action)
  return support.count_calls(repeater, "learn", action)
end

local function counting(count)
  return support.list(count, function(i)
    return i
  end)
end

support.on_each_backend("After runs that repeat, a kernel", function(gpu)
  local settings = { shift = 0 }
  local kernel = gpu:kernel({ "int[]", "int[]", "int" }, function(to, from, shift)
    local i = global_id(0)
    to[i] = from[i + shift + settings.shift]
  end, { live = true })

  local a, b = gpu:buffer("int", 5), gpu:buffer("int", 5)
  before_each(function()
    settings.shift = 0
    a:write({ 1, 2, 3, 4, 5 })
    b:write({ 6, 7, 8, 9, 10 })
    for _ = 1, 4 do
      kernel:run(4, { b, a, 1 })
      a, b = b, a
    end
  end)

  local function assert_faults(size, arguments)
    raises("kernel", "out of range", function()
      kernel:run(size, arguments)
      gpu:finish()
    end)
  end

  it("has swapped its buffers each time", function()
    assert.same({ { 5, 10, 5, 10, 5 }, { 4, 5, 10, 5, 10 } }, { a:totable(), b:totable() })
  end)

  it("sees a larger size", function()
    assert_faults(5, { b, a, 1 })
  end)

  it("sees a shorter buffer", function()
    assert_faults(4, { b, gpu:buffer("int", 4), 1 })
  end)

  it("sees another integer", function()
    assert_faults(4, { b, a, 2 })
  end)

  it("sees another captured value", function()
    settings.shift = 1
    assert_faults(4, { b, a, 1 })
  end)

  it("sees that two buffers have become one, as often as it is asked", function()
    for _ = 1, 2 do
      raises("argument", "share memory", function()
        kernel:run(4, { a, a, 1 })
      end)
    end
  end)
end)

support.on_each_backend("A repeat", function(gpu)
  -- Runs of every form, at random. Each must give what Lua does, or fault if an index is out of range.
  local function check_random_runs(run, index_of)
    local random, sources, targets = support.random(11), {}, {}
    for i, length in ipairs({ 40, 40, 64, 7 }) do
      sources[i], targets[i] = gpu:buffer("int", counting(length)), gpu:buffer("int", length)
    end
    local faults = 0
    local full_runs = count_full_runs(function()
      for turn = 1, 300 do
        local from, to = sources[random(1, turn % 8 == 0 and 4 or 3)], targets[random(1, 3)]
        local items, number = random(0, turn % 16 == 0 and 70 or 20), random(1, turn % 12 == 0 and 60 or 12)
        local size = ({ items, items, { items }, { items, 1 }, targets[4] })[random(1, 5)]
        items = size == targets[4] and #size or items
        local is_in_range = items <= #to
        local expected = support.list(#to, function(i)
          is_in_range = is_in_range and (i >= items or index_of(i, number) < #from)
          return i < items and index_of(i, number) or -1
        end)
        to:fill(-1)
        if is_in_range then
          run(size, to, from, number)
          assert.same(expected, to:totable())
        else
          faults = faults + 1
          raises("kernel", "out of range", function()
            run(size, to, from, number)
            gpu:finish()
          end)
        end
      end
    end)
    assert.is_true(faults > 3 and full_runs < 150, faults .. " faults, " .. full_runs .. " full runs")
  end

  local function shifted(i, shift)
    return i + shift
  end

  it("follows an integer that an index depends on", function()
    local kernel = gpu:kernel({ "int[]", "int[]", "int" }, function(to, from, shift)
      local i = global_id(0)
      to[i] = from[i + shift]
    end)
    check_random_runs(function(size, to, from, shift)
      kernel:run(size, { to = to, from = from, shift = shift })
    end, shifted)
  end)

  it("follows a divisor", function()
    local kernel = gpu:kernel({ "int[]", "int[]", "int" }, function(to, from, width)
      local i = global_id(0)
      to[i] = from[i % width + math.floor(i / width)]
    end)
    check_random_runs(function(size, to, from, width)
      kernel:run(size, { to, from, width }, { queue = gpu.main_queue })
    end, function(i, width)
      return i % width + math.floor(i / width)
    end)
  end)

  it("follows a part of a struct", function()
    local step = cs.struct({ { "time", "float" }, { "place", "ivec2" } })
    local kernel = gpu:kernel({ "int[]", "int[]", step }, function(to, from, by)
      local i = global_id(0)
      to[i] = by.time > 0 and from[i + by.place.y] or -2
    end)
    check_random_runs(function(size, to, from, shift)
      kernel:run(size, { to, from, { time = shift / 7, place = { 0, shift } } })
    end, shifted)
  end)

  it("follows a captured number", function()
    local settings = { shift = 0 }
    local kernel = gpu:kernel({ "int[]", "int[]" }, function(to, from)
      local i = global_id(0)
      to[i] = from[i + settings.shift]
    end)
    check_random_runs(function(size, to, from, shift)
      settings.shift = shift
      kernel:run(size, { to, from })
    end, shifted)
  end)

  it("gives each grid its own sides, and a stencil its own edges", function()
    local kernel = gpu:kernel({ "int[,]", "int[,]" }, function(to, from)
      local x, y = global_id()
      to:set(x, y, from:get(math.max(x - 1, 0), math.min(y + 1, from.height - 1)))
    end)
    local cases = {}
    for i, sides in ipairs({ { 40, 20 }, { 20, 40 }, { 33, 9 } }) do
      local width, height = sides[1], sides[2]
      cases[i] = { gpu:grid("int", sides), gpu:grid("int", sides) }
      cases[i][2]:write(counting(width * height))
      cases[i].expected = support.list(width * height, function(at)
        return math.max(at % width - 1, 0) + width * math.min(math.floor(at / width) + 1, height - 1)
      end)
    end
    local function run_all()
      for _, case in ipairs(cases) do
        case[1]:fill(-1)
        kernel:run(case[1], { case[1], case[2] })
        assert.same(case.expected, case[1]:totable())
      end
    end
    run_all()
    assert.equal(0, count_full_runs(run_all))
  end)

  it("is searched for races whenever its integers are new", function()
    local kernel = gpu:kernel({ "int[]", "int" }, function(data, shift)
      local i = global_id(0)
      data[i] = data[i + shift] + 1
    end)
    local data = gpu:buffer("int", 64)
    local function run_apart()
      for turn = 1, 400 do
        kernel:run(8, { data, 8 + turn % 2 })
      end
    end
    assert.is_true(count_full_runs(run_apart) <= 3)
    for _, case in ipairs({ { 8, 1 }, { 16, 8 } }) do
      run_apart()
      raises("kernel", "while item", function()
        kernel:run(case[1], { data, case[2] })
      end)
    end
  end)

  it("draws the same random numbers as a full run", function()
    local kernel, out =
      gpu:kernel({ "int[]" }, function(to)
        to[global_id(0)] = math.random(1, 1000000)
      end), gpu:buffer("int", 4)
    local function draw(options)
      math.randomseed(3)
      return support.list(4, function()
        kernel:run(4, { out }, options)
        return out:totable()
      end)
    end
    local repeated
    assert.equal(
      1,
      count_full_runs(function()
        repeated = draw()
      end)
    )
    assert.same(draw({ after = {} }), repeated)
    assert.are_not.same(repeated[2], repeated[3])
  end)

  it("counts items and groups as a full run does", function()
    local census, tally = gpu:program(kernels.census):kernel(), gpu:buffer("uint", 4)
    local function count(size, options)
      tally:fill(0)
      return { pcall(census.run, census, size, { tally }, options) and tally:totable() }
    end
    local sizes =
      { 8, 0, 12, 13, { 8, 4 }, { 8, 3 }, { 4, 2, 3 }, { groups = 3 }, { groups = { 2, 2 } }, 2 ^ 33 }
    for _, size in ipairs(sizes) do
      for _, group_size in ipairs({ false, 4, { 4, 2 } }) do
        local expected = count(size, { group_size = group_size or nil, after = {} })
        for _, before in ipairs({ {}, { group_size = { 4, 2 } } }) do
          count({ 4, 2 }, before)
          assert.same(expected, count(size, { group_size = group_size or nil }))
        end
      end
    end
  end)

  it("refuses what has been released, and every mistake", function()
    local saxpy = gpu:program(kernels.saxpy):kernel()
    local x, y, old, queue =
      gpu:buffer("float", 4), gpu:buffer("float", 4), gpu:buffer("float", 4), gpu:queue()
    saxpy:run(old, { y, old, 1 }, { queue = queue })
    old:release()
    queue:release()
    for _, case in ipairs({
      { "lifetime", 4, { y, old, 1 } },
      { "lifetime", old, { y, x, 1 } },
      { "lifetime", 4, { y, x, 1 }, { queue = queue } },
      { "argument", 4, { y, x, 1 }, { queue = x } },
      { "argument", 4, { y, x, 1 }, { groupsize = 4 } },
      { "argument", 4, { y, x, 1 }, false },
      { "argument", 4, { y, x, "1" } },
      { "argument", 4, { y, saxpy, 1 } },
      { "argument", 4, { y, io.stdout, 1 } },
      { "argument", 4.5, { y, x, 1 } },
      { "argument", { groups = 1, indirect = x }, { y, x, 1 } },
    }) do
      saxpy:run(4, { y, x, 1 })
      raises(case[1], {}, function()
        saxpy:run(case[2], case[3], case[4])
      end)
    end
    local run = saxpy.run
    saxpy:release()
    raises("lifetime", "Kernel", function()
      run(saxpy, 4, { y, x, 1 })
    end)
  end)

  it("takes a new object only if it is like one that was accepted", function()
    local kernel = gpu:kernel({ "int[,]", "int[]" }, function(to, from)
      local x, y = global_id()
      to:set(x, y, from[x + y * to.width] + #from)
    end)
    local function run(to, from)
      kernel:run(to, { to, from })
      return to:totable()
    end
    local function grid(...)
      return gpu:grid("int", { 3, 2 }, ...)
    end
    local step, other = gpu.limits.slice_alignment / 4, cs.open(gpu.backend)
    local whole = gpu:buffer("int", counting(step + 7))
    local expected = run(grid(), whole:slice(0, 6))
    assert.equal(
      0,
      count_full_runs(function()
        assert.same(expected, run(grid(), gpu:buffer("int", counting(6))))
        local shifted_grid = grid()
        run(shifted_grid, whole:slice(step, 6))
        assert.equal(step + 5 + 6, shifted_grid:get(2, 1))
      end)
    )
    local tall = gpu:grid("int", { 2, 3 })
    run(tall, whole:slice(0, 6))
    assert.equal(2 + 6, tall:get(0, 1))
    for _, case in ipairs({
      { "access", grid({ access = "read" }), whole:slice(0, 6) },
      { "takes a grid", gpu:buffer("int", 6), whole:slice(0, 6) },
      { "takes a grid", gpu:grid("int", { 3, 2, 1 }), whole:slice(0, 6) },
      { "not of float", grid(), gpu:buffer("float", 6) },
      { "access", grid(), gpu:buffer("int", 6, { access = "write" }) },
      { "slice_alignment", grid(), whole:slice(1, 6) },
      { "another device", grid(), other:buffer("int", 6) },
      { "not an Image", grid(), gpu:image("r32i", { 6, 1 }) },
    }) do
      run(grid(), whole:slice(0, 6))
      raises("argument", case[1], function()
        run(case[2], case[3])
      end)
    end
    other:release()
  end)

  it("looks inside the tables that hold local memory, or an image and its sampler", function()
    local kernel = gpu
      :program({
        cl = "kernel void k(global float *y, local float *t) { t[0] = 2; y[0] = t[0]; }",
        glsl = "layout(local_size_x = 1) in; buffer Y { float y[]; }; uniform sampler2D t;"
          .. "void main() { y[0] = texture(t, vec2(0.5)).x; }",
      })
      :kernel()
    local y = gpu:buffer("float", 1)
    local function run(t)
      kernel:run(1, { y = y, t = t })
      return y:get(0)
    end
    if gpu.backend == "cl" then
      assert.equal(
        1,
        count_full_runs(function()
          assert.same({ 2, 2 }, { run(cs.local_memory(4)), run(cs.local_memory(4)) })
        end)
      )
      for _, wrong in ipairs({ 4, { bytes = 4 }, cs.local_memory(2 ^ 30) }) do
        run(cs.local_memory(4))
        raises("argument", "local", function()
          run(wrong)
        end)
      end
      return
    end
    local a, b, smooth =
      gpu:image("r32f", { 2, 1 }), gpu:image("r32f", { 2, 1 }), gpu:sampler({ filter = "linear" })
    a:write({ 2, 4 })
    b:write({ 10, 20 })
    assert.equal(
      1,
      count_full_runs(function()
        assert.same(
          { 3, 15, 3, 15 },
          { run({ a, smooth }), run({ b, smooth }), run({ a, smooth }), run({ b, smooth }) }
        )
      end)
    )
    assert.same(
      { 20, 15, 20 },
      { run(b), run({ b, smooth }), run({ b, gpu:sampler({ filter = "nearest" }) }) }
    )
    for _, wrong in ipairs({ { b }, { b, false }, { b, smooth, 1 }, { b, a }, { image = b, [2] = smooth } }) do
      for _, before in ipairs({ b, { b, smooth } }) do
        run(before)
        raises("argument", '"t"', function()
          run(wrong)
        end)
      end
    end
  end)

  it("is left out for a kernel with more parameters than a Lua function has variables", function()
    local names, arguments = {}, { y = gpu:buffer("int", 1) }
    for i = 1, 210 do
      names[i], arguments["n" .. i] = "n" .. i, i
    end
    local sum = "{ y[0] = " .. table.concat(names, " + ") .. "; }"
    local kernel = gpu
      :program({
        cl = "kernel void k(global int *y, int " .. table.concat(names, ", int ") .. ")" .. sum,
        glsl = ("layout(local_size_x = 1) in; buffer Y { int y[]; }; uniform int %s; void main() %s"):format(
          table.concat(names, ", "),
          sum
        ),
      })
      :kernel()
    for _, last in ipairs({ 210, 0 }) do
      arguments.n210 = last
      kernel:run(1, arguments)
      assert.equal(209 * 105 + last, arguments.y:get(0))
    end
  end)

  it("is of the kernel that is given as self", function()
    local saxpy, census = gpu:program(kernels.saxpy):kernel(), gpu:program(kernels.census):kernel()
    local y, tally = gpu:buffer("float", 4), gpu:buffer("uint", 4)
    saxpy:run(4, { y, y, 1 })
    saxpy.run(census, 3, { tally })
    assert.equal(3, tally:get(0))
    raises("argument", "call methods with a colon", function()
      saxpy.run(4, { y, y, 1 })
    end)
  end)

  it("keeps its own arguments when an earlier run was held back", function()
    if not gpu.features.opencl then
      return pending("only OpenCL has user events")
    end
    local saxpy, gate, queue = gpu:program(kernels.saxpy):kernel(), gpu:user_event(), gpu:queue()
    local x, y, other = gpu:buffer("float", { 1 }), gpu:buffer("float", 1), gpu:buffer("float", 1)
    saxpy:run(1, { other, x, 100 }, { queue = queue, after = { gate } })
    saxpy:run(1, { y, x, 1 })
    gate:complete()
    saxpy:run(1, { y, x, 2 })
    assert.same({ 3, 100 }, { y:get(0), other:get(0) })
  end)
end)
