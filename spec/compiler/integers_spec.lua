-- An int gives Lua's 64-bit answer, or a fault at its line.
local helpers = require "spec.compiler.helpers"
local lang = require "computeshader.lang"
local support = require "spec.support"

local PROGRAMS, FIRST = tonumber(os.getenv("SPEC_PROGRAMS") or 24), tonumber(os.getenv("SPEC_SEED") or 1)
local EDGES = { 0, 1, -1, 2, 7, -7, 255, 65536, 16777217, 2147483647, -2147483648, -2147483647, 1000000007 }
local LITERALS = "0 1 2 3 7 31 32 33 63 64 255 1000 65536 2147483647 2147483648 0xFFFFFFFF 0x100000000 2654435761 "
  .. "1000000000000 0x9E3779B97F4A7C15 0x7FFFFFFFFFFFFFFF 0x8000000000000000"
local FORMS = "(A+B) (A-B) (A*B) (A*B) (A&B) (A|B) (A~B) (-A) (~A) (A//D) (A%D) math.fmod(A,D) math.abs(A) "
  .. "math.min(A,B) math.max(A,B) (A<<S) (A>>S) (A%K) (A//K) "
  .. "(A<B\tand\tA\tor\tB) (A==B\tand\t1\tor\tB) (A>=B\tand\tB\tor\t3)"

local function split(text)
  local list = {}
  for word in text:gmatch("[^ ]+") do
    list[#list + 1] = word
  end
  return list
end

-- The body of a function of the ints `a` and `b`, which ends with its result in `r`.
local function random_program(random)
  local literals, forms, names = split(LITERALS), split(FORMS), { "a", "b" }
  local function pick(list)
    return list[random(1, #list)]
  end
  local function expression(depth)
    if depth == 0 then
      return random(1, 3) == 1 and pick(literals) or pick(names)
    end
    return (
      pick(forms):gsub("[ABDSK]", function(letter)
        if letter == "K" then
          return pick({ "3", "16", "1000", "2147483647", "0x100000000", "0x100000007" })
        elseif letter == "S" then
          return pick({ "1", "16", "31", "32", "40", "(a & 31)", "(b & 63)", "(b % 140 - 70)" })
        end
        local operand = expression(random(0, depth - 1))
        return letter == "D" and ("(%s | 1)"):format(operand) or operand
      end)
    )
  end
  local lines = { "local c = " .. expression(2) }
  names[3] = "c"
  lines[2], names[4] = "local d = " .. expression(1), "d"
  lines[3] = ("for _ = 1, a & 3 do d = %s end"):format(expression(2))
  lines[4] = ("if %s > %s then c = %s end"):format(expression(1), expression(1), expression(2))
  lines[5] = "local r = " .. expression(3)
  return table.concat(lines, "\n")
end

support.on_each_backend("Integers", function(gpu)
  local function fault(element, body)
    local ok, failure = pcall(helpers.run, gpu, element, 4, body)
    assert.is_false(ok, body)
    return tostring(failure)
  end

  it("have 64 bits wherever more than 32 are read", function()
    -- stylua: ignore
    helpers.check(gpu, "float", {
      "60 * 60 * 24 * 365 * 1000", 31536000000, "123456789 * n * 16807 % 2147483647 - 469049000", 721,
      "123456789 * n * 16807 % (2^31 - 1) - 469049000", 721, "math.sqrt((60000 * n) * (60000 * n))", 60000,
      "(2147483647 + n) // 2 - 2^30", 0, "2147483647 + n > 0 and 1 or 0", 1, "-n >> 60", 15, "n << 40", 2 ^ 40,
      "math.abs(-2147483647 - n)", 2 ^ 31, "0x7FFFFFFFFFFFFFFF + n", -2 ^ 63, "9223372036854775808 * n", 2 ^ 63,
      "n * 2654435761 * 3 % 1000", 283, "(n * 3000000000 + 3000000000) // 1000", 6000000,
      "(ivec2(65536, 3) * (65536 * n)).x", 2 ^ 32, "dot(ivec2(65536 * n), ivec2(65536))", 2 ^ 33,
    })
  end)

  it("have 64 bits in locals that change", function()
    local body = [[
      local sum, factorial, steps, x = 0, 1, 0, 113383 * n
      for i = 1, 20 do sum, factorial = sum + 2000000000, factorial * i end
      while x ~= 1 do x, steps = x % 2 == 0 and x // 2 or 3 * x + 1, steps + 1 end
      out[0], out[1], out[2] = sum // 1000, factorial % 1000000007, steps
    ]]
    assert.same({ 40000000, 146326063, 247 }, helpers.run(gpu, "int", 3, body))
  end)

  it("wrap where that is asked for, or cannot be seen", function()
    -- stylua: ignore
    helpers.check(gpu, "int", {
      "int(2147483647 + n)", -2147483648, "imul(65536 * n, 65537)", 65536, "65537 * n * 65537 & 0xFFFFF", 0x20001,
      "65537 * n * 65537 % 2^32", 0x20001, "hash(65536 * n * 65536) == hash(0) and 1 or 0", 1,
      "hash(ivec2(65536 * n) * 65536) == hash(0, 0) and 1 or 0", 1, "uint(3 * n) * (65536 * n * 65536 + 2)", 6,
      "int(math.floor(4294967808.0 * n))", 512, "math.floor(-1e18 * n) & 7", 0,
      "bxor(-n * 65536 * 65536 - 1, 1)", -2,
    })
    local body = "local h = { 7 } for i = 1, 9 * n do h[1] = h[1] * 1000003 + i end out[0] = h[1] & 255"
    assert.same({ 154 }, helpers.run(gpu, "int", 1, body))
  end)

  it("raise at their line where 32 bits must hold them", function()
    for _, body in ipairs({
      "out[0] = 2147483647 + n",
      "out[65536 * n * 65536] = 1",
      "local v = ivec2(2147483647, 0) + n v[n] = 0 out[0] = v[n - 1]",
      "atomic_add(out, 0, 65536 * n * 65536)",
      "for i = 2147483647, 2147483647 + n do out[0] = i end",
      "local list = array('int', 2) list[n] = 3000000000 * n out[0] = list[n]",
    }) do
      assert.matches("%[text%]:2: an integer does not fit in 32 bits.*int%(%.%.%.%)", fault("int", body))
    end
    assert.same({ 3000000000, 4294967295 }, helpers.evaluate(gpu, "uint", { "1500000000 * n * 2", "-n" }))
    assert.matches("does not fit in 32 bits", fault("uint", "out[0] = 1500000000 * n * 3"))
    assert.matches("outside 0 to 255", fault("uint8", "out[0] = 255 + n"))
    assert.matches("outside -32768 to 32767", fault("int16", "out[0] = -32768 - n"), 1, true)
  end)

  it("keep the 64 bits of a captured table's entries, however the interpreter holds them", function()
    local STAMPS, out = { 1700000000123, 5000000001.0, -4294967299 }, gpu:buffer("float", 4)
    gpu
      :kernel({ "float[]" }, function(o)
        local i = lang.global_id(0)
        o[i] = i < 3 and STAMPS[i + 1] % 1000 or STAMPS[i - 2] * STAMPS[i - 1] / 1e21
      end)
      :run(4, { out })
    assert.same({ 123, 1, 701 }, out:totable({ count = 3 }))
    support.assert_near(8.5, out:get(3), 1e-5)
  end)

  it("come out of the bit functions as they do on the host", function()
    local cases = {}
    for _, expression in ipairs({
      "band(-n, 0xFFFFFFFF) + 5",
      "bor(n, 0x80000000) * 3",
      "-bxor(0x9E3779B9, n)",
      "imul(3 * n, 2654435761) * 1000",
      "imul(3 * n, 2654435761 * n) - 2^32",
      "arshift(3000000000, 4 * n) + 1000000000",
      "rol(0x80000001, n) - 7",
      "lshift(0xC0000001, n) * -2",
      "bnot(0x80000000) * 4 * n",
      "imul(65537 * n, 50000)",
      "int(1e20 * n)",
      "int(-1e20 * n)",
      "int(3000000000.5 * n)",
      "int(math.huge * n)",
      "uint(1e20 * n)",
      "uint(-1.5 * n)",
      "uint(-1e20 * n)",
      "int(3000000000 * n)",
    }) do
      local environment = setmetatable({ n = 1, math = math }, { __index = lang })
      cases[#cases + 1], cases[#cases + 2] = expression, load("return " .. expression, "", "t", environment)()
    end
    helpers.check(gpu, "float", cases)
  end)

  it("wrap at 32 bits with no checks", function()
    local body = "out[0], out[1], out[2] = 2147483647 + n, -n >> 28, n * 0x9E3779B9 * 3 >> 24"
    assert.same({ -2147483648, 15, 218 }, helpers.run(gpu, "int", 3, body, { unchecked = true }))
    body = "out[0], out[1] = out[0] - n < 10000000000 and 1 or 0, math.floor(7 * n % 4294967297)"
    assert.same({ 1, 7 }, helpers.run(gpu, "int", 2, body, { unchecked = true }))
  end)

  it("keep captured whole floats exact, and do not wrap them", function()
    local G, R, STAMP = 1e9, 50000.0, 1700000000123
    local out = gpu:buffer("float", 5)
    local kernel = gpu:kernel({ "float[]", "int" }, function(o, n)
      o[0], o[1], o[2] = n * G, 1000.5 < R * R and 1 or 0, n * G * G * G / 1e27
      o[3], o[4] = (n * G + 1) % 1000, (STAMP + n) % 1000
    end)
    kernel:run(1, { out, 3 })
    local found = out:totable()
    assert.same({ 3e9, 1, 1, 126 }, { found[1], found[2], found[4], found[5] })
    assert.near(3, found[3], 1e-5)
    local powers = gpu:kernel({ "float[]", "int" }, function(o, n)
      local x = 1
      for _ = 1, n do
        x = x * G
      end
      o[0] = x
    end)
    powers:run(1, { out, 2 })
    assert.near(1e18, out:get(0), 1e11)
    local ok, failure = pcall(function()
      powers:run(1, { out, 3 })
      return out:get(0)
    end)
    assert.matches("passes 2^62", not ok and tostring(failure), 1, true)
  end)

  it("are compared with floats and divided by them by value", function()
    -- stylua: ignore
    helpers.check(gpu, "float", {
      "16777217 * n > 2^24 and 1 or 0", 1, "16777217 * n == 16777216.0 * n and 1 or 0", 0,
      "16777216.0 * n < 16777217 * n and 1 or 0", 1, "-16777217 * n < -16777216.0 * n and 1 or 0", 1,
      "uint(-n) < 4294967296.0 * n and 1 or 0", 1, "n < 1.5 and n > 0.5 and n ~= 1.25 and 1 or 0", 1,
      "16777217 * n % 2.0", 1, "16777217 * n % (10.0 * n)", 7, "16777217 * n % (2.5 * n)", 1, "uint(-n) % 2^8", 255,
      "math.modf(3000000001 * n) % 1000", 1,
      "2147483647 * n // 2^8 - 8388600", 7, "math.floor(2147483647 * n / 2^8) - 8388600", 7,
    })
  end)

  it("divide exactly when they were rounded from floats", function()
    -- stylua: ignore
    helpers.check(gpu, "int", {
      "math.floor(math.floor(1e8 * n) / 3)", 33333333, "math.floor(math.ceil(2^30 * n) / (5 * n))", 214748364,
      "math.floor(round(2^30 * n) / 16777217)", 63, "math.floor(round(-2^31 * n) / 16777217)", -128,
      "math.floor(math.floor(-7.5 * n) / 16)", -1,
    })
    assert.matches("does not fit in 32 bits", fault("int", "out[0] = math.floor(math.ceil(2^31 * n) / 5)"))
  end)

  it("come from math.floor, which stays a float where that will do", function()
    -- stylua: ignore
    helpers.check(gpu, "float", {
      "math.floor(2^70 * n)", 2 ^ 70, "math.floor(1e20 * n) > 5 and 1 or 0", 1, "math.ceil(-2^40 * n)", -2 ^ 40,
      "clamp(math.floor(1e20 * n), 0, 9 * n)", 9, "max(0, min(9 * n, math.floor(-1e20 * n)))", 0,
      "math.floor(0.0 / (n - 1.0)) >= 0 and 1 or 0", 0, "floor(vec2(2^40 * n, 1)).x", 2 ^ 40,
    })
    local guarded =
      "local i = math.floor(1e20 * n) if i >= 0 and i < #out then out[i] = 1 end out[0] = i / 1e20"
    assert.near(1, helpers.run(gpu, "float", 1, guarded)[1], 1e-6)
    assert.same({ 3000000000 }, helpers.evaluate(gpu, "uint", { "math.floor(3e9 * n)" }))
    for _, value in ipairs({ "3e9 * n", "0.0 / (n - 1.0)" }) do
      assert.matches("NaN or does not fit", fault("int", "out[0] = math.floor(" .. value .. ")"))
    end
    for _, value in ipairs({ "math.floor(0.0 / (n - 1.0)) % 4", "math.ceil(1e20 * n) + 1 & 255" }) do
      assert.matches("NaN or does not fit in 64 bits", fault("int", "out[0] = " .. value))
    end
    assert.same({ 0 }, helpers.evaluate(gpu, "int", { "int(math.floor(0.0 / (n - 1.0)))" }))
  end)

  it("keep the sign of a difference of uints", function()
    local body = [[
      local a, b, sum = uint(3 * n), uint(5 * n), uint(0)
      local d, v = a - b, uvec2(a, b) - uvec2(b, a)
      for _ = 1, 3 * n do sum = sum + (a - b) end
      out[0], out[1], out[2], out[3], out[4] = math.abs(a - b), d, d * 2 + 1, sum, d < 0 and 1 or 0
      out[5], out[6], out[7], out[8], out[9] = max(d, 0), d // 2, vec2(v).x, abs(v).x, -a
      out[10], out[11] = uint(d) >> 8, (d - n) % 5
    ]]
    assert.same({ 2, -2, -3, -6, 1, 0, -1, -2, 2, -3, 16777215, 2 }, helpers.run(gpu, "float", 12, body))
  end)

  it("may be whole floats where they index", function()
    local body = "for k = 1, 3 * n do out[2^(k - 1)] = k end out[6 * n / 2] = 9 out[2^0 - 1] = 8"
    assert.same({ 8, 1, 2, 9, 3 }, helpers.run(gpu, "int", 5, body))
    for _, index in ipairs({ "3 * n / 2", "1.5 * n" }) do
      assert.matches("must be a whole number.* not 1.5", fault("int", "out[" .. index .. "] = 1"))
    end
  end)

  it("are printed whole", function()
    local body =
      "print(3000000000 * n, -n - 0x7FFFFFFFFFFFFFFF, -5000000007 * n, uint(n) - 3, math.floor(2^40 * n))"
    local lines = helpers.printed(function()
      helpers.run(gpu, "int", 1, body)
    end)
    assert.same({ "3000000000\t-9223372036854775808\t-5000000007\t-2\t1099511627776" }, lines)
  end)

  it("cost nothing where their range is known", function()
    local text = "function(out, bytes) local i = global_id(0) out[i] = (bytes[i] * 257 + i % 1000) // 3 end"
    assert.not_matches("long", gpu:kernel({ "int[]", "uint8[]" }, text).source)
  end)

  if rawget(math, "type") then
    it("match Lua 5.4 in random programs", function()
      local inputs = {}
      for _, a in ipairs(EDGES) do
        for _, b in ipairs(EDGES) do
          inputs[#inputs + 1] = { a, b }
        end
      end
      local given, out = gpu:buffer("ivec2", inputs), gpu:buffer("ivec3", #inputs)
      for seed = FIRST, FIRST + PROGRAMS - 1 do
        local body = random_program(support.random(seed))
        local text = "function(out, given) local i = global_id(0) local a, b = given[i].x, given[i].y\n%s\n"
          .. "out[i] = ivec3(int(r), int(r >> 32), r < 0.5 * a and 1 or 0) end"
        gpu:kernel({ "ivec3[]", "ivec2[]" }, text:format(body)):run(out, { out, given })
        local on_host = load("local a, b = ...\n" .. body .. "\nreturn r, r >> 32")
        for i, found in ipairs(out:totable()) do
          local a, b = inputs[i][1], inputs[i][2]
          local r, high = on_host(a, b)
          local expected =
            { lang.int(r), lang.int(high), math.abs(a) > 2 ^ 24 and found[3] or r < 0.5 * a and 1 or 0 }
          if expected[1] ~= found[1] or expected[2] ~= found[2] or expected[3] ~= found[3] then
            assert.same(expected, found, ("seed %d, a = %d, b = %d:\n%s"):format(seed, a, b, body))
          end
        end
      end
    end)
  end
end)
