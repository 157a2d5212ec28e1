local cs = require "computeshader"
local helpers = require "spec.compiler.helpers"
local lang = require "computeshader.lang"
local support = require "spec.support"

local global_id, vec3 = lang.global_id, lang.vec3

support.on_each_backend("The kernel language", function(gpu)
  local function check(element, cases)
    helpers.check(gpu, element, cases)
  end

  it("runs saxpy, with types by position or by name", function()
    local function saxpy(y, x, a)
      local i = global_id(0)
      y[i] = a * x[i] + y[i]
    end
    local x, y = gpu:buffer("float", { 1, 2, 3 }), gpu:buffer("float", 3)
    local kernel = gpu:kernel({ "float[]", "float[]", "float" }, saxpy)
    kernel:run(#y, { y = y, x = x, a = 2 })
    gpu:kernel({ a = "float", x = cs.array("float"), y = "float[]" }, saxpy):run(y, { y, x, 1 })
    assert.same({ 3, 6, 9 }, y:totable())
    assert.equal("Kernel(saxpy(y: float[], x: float[], a: float))", tostring(kernel))
    assert.matches("  int i = ", kernel.source, 1, true)
  end)

  it("gives integer operators their meaning in Lua 5.4", function()
    -- stylua: ignore
    check("int", {
      "-7 * n // 2", -4, "7 * n // -2", -4, "-7 * n % 3", 2, "7 * n % -3", -2, "-7 * n % 4", 1,
      "int((-2147483647 - n) // -n)", -2147483648, "(-2147483647 - n) % -n", 0, "rshift(-n, 28)", 15,
      "lshift(n, 32)", 0, "n << 63 + n", 0, "16 << -n", 8,
      "-n < uint(n) and 1 or 0", 1, "math.floor(-0.5 * n)", -1, "math.floor(16777217 * n / 1)", 16777217,
      "int(-2.75 * n)", -2, "int(1e20 * n)", 2147483647, "int(0 / (n - 1))", 0, "math.fmod(-7 * n, 3)", -1,
      "bit.band(n + 6, 5)", 5, "idiv(-7, n + 1)", -4, "#vec3(n)", 3, "dot(ivec2(n, 2), ivec2(3, 4))", 11,
      "(ivec2(-7, 7) // (n + 1)).x", -4, "-2147483648", -2147483648,
      "math.max(popcount(uint(n)), -n)", 1, "math.min(trailing_zeros(uint(n)), -42)", -42,
    })
  end)

  it("keeps the sign of what a uint cannot hold, where an int surely can", function()
    -- stylua: ignore
    check("float", {
      "uint(-n) % 3 - 1", -1, "uint(-n) % (n + 6) - 9", -6, "uint(-n) % -(n + 6)", -4, "uint(-n) % -(n + 2)", 0,
      "(uint(-n) & 255) - 300", -45, "-(uint(-n) >> 24)", -255, "(uvec2(-n) % 7 - 9).y", -6,
      "(n * 1664525 * 1664525 + 1013904223) % 2^32 % 1000", (1664525 * 1664525 + 1013904223) % 2 ^ 32 % 1000,
      "-n % 4294967296 % 10", 5, "-n % 2^31 % 10", 7, "1e10 * n - math.floor(1e10 * n)", 0,
      "-7 * n % uint(n + 2)", 2, "-7 * n // uint(n + 1)", -4, "-8 * n // uint(n + 1)", -4, "7 * n // uint(n + 1)", 3,
      "(n - 9) + (uint(-n) & 3)", -5, "n < 0 and uint(n) & 3 or -1", -1, "min(uint(-n), -n)", -1, "max(uint(n), -3)", 1,
      "math.log(1e5 * n, 10)", 5, "int(65536 * 65537) + 0.0", 65536,
    })
  end)

  it("gives float operators their meaning in Lua 5.4", function()
    -- stylua: ignore
    check("float", {
      "7 * n / 2", 3.5, "(-2 * n) ^ 2", 4, "(-2 * n) ^ (n + 4)", -32, "10 ^ (n + 1)", 100, "2 ^ -n", 0.5,
      "(n - 1) ^ (n - 1)", 1, "-5.5 * n % 2", 0.5, "5.5 * n % -3", -0.5, "-5.5 * n // 2", -3, "41.0 * n // 41", 1,
      "16777215.0 * n % 1000.5", 16777215 % 1000.5, "3e9 * n % 7", 3e9 % 7,
      "n / 0", math.huge, "-n / (n - 1)", -math.huge, "n % math.huge", 1,
      "select_second(math.modf(-2.25 * n))", -0.25, "bits_float(0x3F800000 * n)", 1, "mix(2, 4, 3 * n)", 8,
      "smoothstep(1, 0, 0.5 * n)", 0.5, "step(1, n)", 1, "fma(n, 2, 3)", 5, "math.atan(0, n - 1)", 0,
    })
  end)
  setup(function()
    _G.select_second = cs.func "function(_, second) return second end"
  end)
  teardown(function()
    _G.select_second = nil
  end)

  it("gives the host's values for mathematics, vectors and matrices", function()
    -- stylua: ignore
    local expressions = {
      "math.sin(n)", "math.cos(n)", "math.tan(n)", "math.asin(n / 2)", "math.acos(n / 2)", "math.atan(n)",
      "atan(-n, -2)", "math.exp(n)", "math.log(n + 1)", "math.log(8 * n, 2)", "math.log(8 * n, 3)", "tanh(100 * n)",
      "math.deg(n)", "math.pi * n", "length(vec3(n, 2, 2))", "distance(vec2(n), vec2(4, 5))", "(n + 1.5) ^ 2.5",
      "normalize(vec2(3 * n, 4)).y", "cross(vec3(n, 2, 3), vec3(4, 5, 7)).y", "reflect(vec2(n, -1), vec2(0, 1)).y",
      "(mat2(n, 2, 3, 4) * vec2(5, 6)).x", "(vec2(5, 6) * mat2(n, 2, 3, 4)).x",
      "(mat3(2) * mat3(n) - mat3(n) * 3)[1][1]",
      "(mat2(n, 2, 3, 4) * mat2(5, 6, 7, 8))[n][0]", "transpose(mat2(n, 2, 3, 4))[0].y",
      "vec4(vec2(n, 2), 3, 4).wzy[n]",
      "fract(vec2(-1.25 * n)).x", "floor(vec2(-1.25 * n)).x", "mix(vec2(0), vec2(n, 4), 0.25).g", "hash(n, -2) / 2^32",
      "vec2(n, 2) == vec2(1, 2) and 1 or 0", "float_bits(-1.5 * n) / 2^32", "vec2(vec4(n, 2, 3, 4)).y",
    }
    local found = helpers.evaluate(gpu, "float", expressions)
    for i, expression in ipairs(expressions) do
      local environment = setmetatable({ n = 1, math = math }, { __index = lang })
      assert.near(load("return " .. expression, "=host", "t", environment)(), found[i], 1e-3, expression)
    end
  end)

  it("makes a local a float if it is given one anywhere", function()
    local body = "local a, b, c = 0, 1, nil for _ = 1, 3 do a = b b = b / 2 end c = a out[0] = c"
    assert.same({ 0.25 }, helpers.run(gpu, "float", 1, body))
  end)

  it("counts 'for' loops up to the ends of an int", function()
    local body = [[
      for _ = 2147483645, 2147483646 + n do out[0] = out[0] + 1 end
      for _ = -2147483646, -2147483647 - n, -n do out[1] = out[1] + 1 end
      for i = 0, 2147483647, 1000000000 * n do out[2] = i end
      for i = 1, 3 do local before = i; i = i * 10; out[3] = out[3] + i + before end
      for i = 1, 7 / (n + 1) do out[4] = i end
      for i = 0, unroll(9) do if i > n then break end out[5] = i end
    ]]
    assert.same({ 3, 3, 2000000000, 66, 3, 1 }, helpers.run(gpu, "int", 6, body))
  end)

  it("keeps the values with which each item left a loop", function()
    local text = [[function(out, list)
      local id = global_id(0)
      local i, j, k, found, twice = id, id, id, 0, 0
      while true do
        found = list[i]
        if found > 4 then break end
        i = i + 1
      end
      while list[j] < 5 do j = j + 1 end
      repeat
        twice, k = 2 * k, k + 1
      until k > 4
      out[id] = ivec3(found, list[j], twice)
    end]]
    for _, unchecked in ipairs({ false, true }) do
      local out = gpu:buffer("ivec3", 2)
      local kernel = gpu:kernel({ "ivec3[]", "int[]" }, text, { unchecked = unchecked })
      kernel:run(out, { out, gpu:buffer("int", { 1, 2, 3, 4, 5, 6 }) })
      assert.same({ { 5, 5, 8 }, { 5, 5, 8 } }, out:totable())
    end
  end)

  it("sorts an array of its own", function()
    local body = [[
      local list = { 5 * n, 2, 4, 1, 3 }
      for k = 2, 5 do
        local j = k
        while j > 1 and list[j - 1] > list[j] do
          list[j - 1], list[j], j = list[j], list[j - 1], j - 1
        end
      end
      local own = array("int", 5)
      for k = 0, 4 do own[k] = list[k + 1] end
      for j = 4 * n, 1, -1 do own[j - 1], own[j] = own[j], own[j - 1] end
      for k = 0, 4 do out[k] = own[k] end
    ]]
    for _, unchecked in ipairs({ false, true }) do
      assert.same({ 5, 1, 2, 3, 4 }, helpers.run(gpu, "int", 5, body, { unchecked = unchecked }))
    end
  end)

  it("evaluates everything before a multiple assignment", function()
    assert.same({ 0, 7, 2 }, helpers.run(gpu, "int", 3, "local i = n; i, out[i] = i + 1, 7; out[2] = i"))
  end)

  it("compiles helpers for each set of argument types", function()
    local maths = {}
    function maths.twice(x)
      return x + x
    end
    local function apply(fn, x, scale)
      scale = scale or 10
      return fn(x) * scale, x
    end
    local function put(buffer, i, ...)
      buffer[i] = ...
    end
    local function sum_of_squares(count)
      local squares, sum = lang.array("int", count), 0
      for i = 0, count - 1 do
        squares[i] = i * i
        sum = sum + squares[i]
      end
      return sum
    end
    local out = gpu:buffer("float", 4)
    local kernel = gpu:kernel({ "float[]" }, function(results)
      put(results, 0, apply(maths.twice, 2))
      results[1], results[2] = apply(maths.twice, 0.25, 3) + maths.twice(vec3(1)).z, sum_of_squares(4)
      put(results, 3, sum_of_squares(3))
    end)
    kernel:run(1, { out })
    assert.same({ 40, 3.5, 14, 5 }, out:totable())
  end)

  it("takes a struct with a vector by value after a smaller struct", function()
    local Small, Wide = cs.struct({ { "a", "int" } }), cs.struct({ { "k", "int" }, { "v", "vec4" } })
    local out = gpu:buffer("float", 1)
    local text = "function(out, s, w) out[0] = s.a + 10 * w.k + 100 * w.v.x + 1000 * w.v.w end"
    gpu:kernel({ "float[]", Small, Wide }, text):run(1, { out, { a = 1 }, { k = 2, v = { 3, 0, 0, 4 } } })
    assert.equal(4321, out:get(0))
  end)

  it("reads captured values, and drops branches that they rule out", function()
    local scale, big, settings, tint = 2.0, 2 ^ 31, { fancy = false, colour = { 1, 2, 3 } }, vec3(0.5, 1, 2)
    local out = gpu:buffer("float", 4)
    local kernel = gpu:kernel({ "float[]" }, function(results)
      results[scale] = big / 2 ^ 30
      if settings.fancy then
        results[0] = tostring(settings)
      elseif not settings.absent then
        results[0], results[1] = vec3(settings.colour).z, tint.x
      end
    end)
    kernel:run(1, { out })
    assert.same({ 3, 0.5, 2, 0 }, out:totable())
  end)

  it("indexes captured tables at run time, with their own keys", function()
    local sparse, flags, points = { [-2] = 5, [3] = 6 }, { true, false }, { vec3(1, 2, 3), vec3(4, 5, 6.5) }
    local shapes = { { sides = { 3 }, colour = { 1, 0, 0 } }, { sides = { 4, 5.5 }, colour = { 0, 7, 0 } } }
    local out = gpu:buffer("float", 6)
    local kernel = gpu:kernel({ "float[]", "int" }, function(results, n)
      local shape = shapes[n]
      results[0], results[1], results[2] = sparse[-n], shape.sides[#shape.sides], vec3(shape.colour).y
      results[3], results[4] = flags[n] and 1 or -1, points[n].z
      local own = { 10, 20.5, n }
      own[1] = own[n] + own[3]
      results[5] = own[1] + #own
    end)
    kernel:run(1, { out, 2 })
    assert.same({ 5, 5.5, 7, -1, 6.5, 25.5 }, out:totable())
  end)

  it("lays out constant vectors of three as it reads them", function()
    local turns, cells =
      { lang.mat3(1), lang.mat3(1, 2, 3, 4, 5, 6, 7, 8, 9) }, { lang.ivec3(1), lang.ivec3(4, 5, 6) }
    local out = gpu:buffer("float", 5)
    local kernel = gpu:kernel({ "float[]", "int" }, function(results, n)
      local own, m = { vec3(1, 2, 3), vec3(4, 5, 6), vec3(7, 8, 9) }, lang.mat3(1, 2, 3, 4, 5, 6, 7, 8, 9)
      local records = { { at = vec3(1, 2, 3), size = 4 }, { at = vec3(5, 6, 7), size = 8 } }
      results[0], results[1], results[2] = turns[n][n].y, cells[n].z, own[n + 1].z
      results[3], results[4] = m[n].x, records[n].at.z + records[n].size
    end)
    kernel:run(1, { out, 2 })
    assert.same({ 8, 6, 9, 7, 15 }, out:totable())
  end)

  it("builds, copies and stores structs and vectors", function()
    local Particle =
      cs.struct({ { "position", "vec3" }, { "half", "float" }, { "trail", "vec2[2]" }, { "alive", "bool" } })
    local function aged(particle)
      particle.half = particle.half + 1
      return particle
    end
    local particles = gpu:buffer(Particle, 3)
    local kernel = gpu:kernel(
      { cs.array(Particle), Particle, "mat3", "float[3]", "bool" },
      function(out, seed, turn, weights, flag)
        local i = global_id(0)
        local copy = lang.copy(seed)
        copy.position.xz = copy.position.zx
        copy.trail[1][i + 1] = weights[i + 2]
        out[0], out[1] = aged(copy), seed
        out[2] = {
          position = turn * seed.position,
          half = copy.half,
          trail = { { 1, 2 }, seed.trail[0] },
          alive = not flag,
        }
        out[2].position[i] = -1
      end
    )
    local seed = { position = { 1, 2, 3 }, half = 4, trail = { { 5, 6 }, { 7, 8 } }, alive = true }
    kernel:run(1, { particles, seed, { { 0, 1, 0 }, { 0, 0, 1 }, { 1, 0, 0 } }, { 0, 0, 9 }, true })
    assert.same({
      { position = { 3, 2, 1 }, half = 5, trail = { { 5, 6 }, { 7, 9 } }, alive = true },
      seed,
      { position = { -1, 1, 2 }, half = 5, trail = { { 1, 2 }, { 5, 6 } }, alive = false },
    }, particles:totable())
  end)

  it("keeps reads and writes in order when one buffer is given twice", function()
    local body = [[function(out, values)
      local first, pair = 5 + values[0], load2(values, 0) * 2
      out[0], out[1] = 7, 8
      out[2], out[3] = first, pair.y
      local last = out[4] + 1
      store2(out, 2, ivec2(0))
      out[5] = last
    end]]
    for _, unchecked in ipairs({ false, true }) do
      local buffer = gpu:buffer("int", { 1, 2, 3, 4, 5, 6 })
      gpu:kernel({ "int[]", "int[]" }, body, { unchecked = unchecked }):run(1, { buffer, buffer })
      assert.same({ 7, 8, 6, 4, 0, 6 }, buffer:totable())
    end
  end)

  it("allows any Lua name", function()
    local names =
      [[half input output kernel global main texture float4 vec3_ M_PI NAN gl_Position cs_size cs_report
      __x x__ _ _1 lua_kernel sqrt min uniform sample image2D size_t int8_t linux printf rotate exp10 out_length]]
    local list, specs, arguments = {}, { "int[]" }, { out = gpu:buffer("int", 1) }
    for name in names:gmatch("%S+") do
      list[#list + 1], specs[name], arguments[name] = name, "int", #list + 1
    end
    local all, sum = table.concat(list, ", "), table.concat(list, " + ")
    local text =
      "function step(out, %s) local %s = %s; out[0] = math.min(%s, math.floor(math.sqrt(1e9 * #out))) end"
    gpu:kernel(specs, text:format(all, all, all, sum)):run(1, arguments)
    assert.equal(#list * (#list + 1) / 2, arguments.out:get(0))
  end)

  it("has 8-bit and 16-bit buffers", function()
    local specs, text =
      { "uint8[]", "half[]", "char4[]" },
      "function(a, b, c) a[0], b[0], c[0] = (a[0] - 201) % 256, b[0] * 3, -c[0] end"
    local buffers =
      { gpu:buffer("uint8", { 200 }), gpu:buffer("half", { 0.5 }), gpu:buffer("char4", { 1, -2, 3, 4 }) }
    gpu:kernel(specs, text):run(1, buffers)
    assert.same({ 255, 1.5, { -1, 2, -3, -4 } }, { buffers[1]:get(0), buffers[2]:get(0), buffers[3]:get(0) })
  end)

  it("reads, samples and writes images", function()
    local source, target = gpu:image("r32f", { 2, 1 }, { data = { 1, 3 } }), gpu:image("rgba32f", { 2, 2 })
    local kernel = gpu:kernel({ "image", "image", "sampler", "sampler" }, function(from, to, smooth, by_pixel)
      local red, _, _, alpha = from:get(1, 0)
      to:set(0, 0, lang.vec4(red, alpha, from.width, to.height))
      to:set(lang.ivec2(1, 0), from:sample(smooth, lang.vec2(0.5)).x)
      to:set(0, 1, vec3(from:sample(by_pixel, 0.75, 0.5).r, 5, 6))
    end)
    kernel:run(1, { source, target, gpu:sampler({ filter = "linear" }), gpu:sampler({ normalized = false }) })
    assert.same({ { 3, 1, 2, 2 }, { 2, 2, 2, 1 }, { 1, 5, 6, 1 }, { 0, 0, 0, 0 } }, target:totable())
  end)

  it("takes integer and 3D images", function()
    local volume, counts = gpu:image("r32f", { 2, 3, 4 }), gpu:image("r32ui", { 1, 1 })
    local fill = "function(v) v:set(global_id(0), global_id(1), global_id(2), global_id(2) + v.depth) end"
    gpu:kernel({ "image3d" }, fill):run(volume, { volume })
    gpu
      :kernel({ "image3d", "uimage" }, "function(v, c) c:set(0, 0, uint(v:get(1, 2, 3).x) - 8) end")
      :run(1, { volume, counts })
    assert.equal(4294967295, counts:get(0, 0))
  end)

  it("calls a built-in whose name a global number has", function()
    _G.length = 5
    finally(function()
      _G.length = nil
    end)
    assert.same({ 10 }, helpers.evaluate(gpu, "float", { "length(vec2(3, 4)) + length" }))
  end)

  it("leaves out the items past its size, when unchecked too", function()
    for _, size in ipairs({ { 33, 8 }, { 64, 9 }, { 5, 3 }, { 32, 16 } }) do
      local found = helpers.run(
        gpu,
        "int",
        1,
        "atomic_add(out, 0, math.min(global_id(1), 0) + 1)",
        { unchecked = true },
        size
      )
      assert.same({ size[1] * size[2] }, found)
    end
  end)

  it("runs a kernel that does nothing", function()
    assert.same({ 0 }, helpers.run(gpu, "int", 1, "", nil, 5))
  end)

  it("runs exactly the items asked for, beyond the limit on groups", function()
    local out = gpu:buffer("int", 3)
    local body =
      "function(out) atomic_add(out, 0, 1) atomic_max(out, 1, global_id(1)) out[2] = global_size(1) end"
    gpu:kernel({ "int[]" }, body, { group_size = 2 }):run({ 3, 70001 }, { out })
    assert.same({ 210003, 70000, 70001 }, out:totable())
    support.raises("argument", "2147483647", function()
      gpu:kernel({ "int[]" }, body):run(2 ^ 31, { out })
    end)
  end)

  it("knows its size in an indirect run", function()
    local size = { indirect = gpu:buffer("uint", { 3, 1, 1 }) }
    local body = "out[0], out[1] = global_size(0), group_count(0)"
    assert.same({ 12, 3 }, helpers.run(gpu, "int", 2, body, { group_size = 4 }, size))
  end)

  it("checks its arguments, and leaves buffers that it only reads read-only", function()
    local kernel = gpu:kernel({ "float[]", "float[]", "int" }, "function(y, x, unused) y[0] = #x end")
    local y, frozen = gpu:buffer("float", 1), gpu:buffer("float", 5, { access = "read" })
    kernel:run(1, { y, frozen, 1 })
    assert.equal(5, y:get(0))
    kernel:run(1, { y, gpu:buffer("float", 0), 1 })
    assert.equal(0, y:get(0))
    for fragment, arguments in pairs({
      ['access "read"'] = { frozen, y, 1 },
      ["buffer of float"] = { y, gpu:buffer("int", 1), 1 },
      ['argument "unused"'] = { y, y, 1.5 },
      ["is missing"] = { y, y },
    }) do
      support.raises("argument", fragment, function()
        kernel:run(1, arguments)
      end)
    end
  end)
end)
