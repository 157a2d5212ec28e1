-- The forms that the optimiser gives a GPU's kernels, run on whatever the device is.
local lang = require "computeshader.lang"
local support = require "spec.support"
local words = require "computeshader.lang.words"

local TYPES = { "int[]", "int[]", "int", "int" }
local SIZES = { { { 1 }, { 129 }, { 255 }, { 1100 } }, { { 1, 1 }, { 37, 35 }, { 3, 70 } } }
local TURNS = { 0, 3, 530, 6 }
local HEAD =
  "function(out, a, w, n) local x, y, sum = global_id(0), %s, 0.0\n%s\nout[y * w + x] = int(sum) end"
local FORMS = { jammed = "int item_2", eager = "a_length %- 1u%)%]", wide = "4 four", ahead = "int ahead" }

-- Each has its axes, the forms that it must get, and its body.
-- stylua: ignore
local CASES = {
  ["no loop"] = { 1, "jammed", "sum = a[x] + 0.5 * out[x]" },
  ["no loop on two axes"] = { 2, "jammed", "sum = a[y * w + x] + 0.5 * out[y * w + x]" },
  ["a large array"] = { 1, "", "local t = array('float', 100) t[x % 100] = 3 sum = t[n % 100] + t[0]" },
  ["loads in branches, which would be out of range without them"] = { 2, "jammed eager", [[
    local i = y * w + x
    if a[i] > 20 then out[i] = 1 sum = a[i + 1] + a[i + w] + out[i] end
    if n > 600 and i >= 70 * n then sum = a[i - 70 * n] end]] },
  ["a loop over a list"] = { 2, "jammed", "for k = 0, n - 1 do if a[k] > x + y then sum = sum + k end end" },
  ["two loops, one in a branch"] = { 2, "jammed",
    "if n > 3 then for k = 1, n do sum = sum + a[k] end end for k = n, 0, -2 do sum = sum + a[k] * 0.5 * y end" },
  ["a loop as long as the row's number"] = { 2, "", "for k = 0, y % 7 do sum = sum + a[k] end" },
  ["a loop that some items leave"] = { 2, "", "for k = 0, n - 1 do if a[k] > y then break end sum = sum + 1 end" },
  ["a loop that some items skip"] = { 2, "", "if y % 3 == 0 then for k = 0, n - 1 do sum = sum + a[k] end end" },
  ["a loop after a write"] = { 2, "",
    "out[y * w + x] = 7 for k = 0, n - 1 do sum = sum + a[k] * 0.5 * out[y * w + x] end" },
  ["a loop that all items walk"] = { 1, "ahead", "for k = 2, n do sum = (sum + a[k - 2 + n]) % 64 + x end" },
  ["a loop over each item's own stretch"] = { 1, "wide",
    "local from = x % 9 * 7 for k = 1, n - x % 5 do sum = (sum * 2 + a[from + k] - a[k]) % 64 + k end" },
}

local function interpret(text, width, height, turns, data)
  local id, out, a = {}, {}, {}
  local names = setmetatable({ math = math }, { __index = lang })
  function names.global_id(axis)
    return id[axis]
  end
  local fn = load("return " .. text, "kernel", "t", names)()
  for i, value in ipairs(data) do
    out[i - 1], a[i - 1] = value, value
  end
  for i = 0, width * height - 1 do
    id[0], id[1] = i % width, math.floor(i / width)
    fn(out, a, width, turns)
  end
  return { (table.unpack or unpack)(out, 0, #data - 1) }
end

support.on_each_backend("A GPU's form of a kernel", function(gpu)
  local data, random, is_cpu = {}, support.random(3), gpu.target.is_cpu
  for i = 1, 1400 do
    data[i] = random(0, 60)
  end
  setup(function()
    gpu.target.is_cpu = false
  end)
  teardown(function()
    gpu.target.is_cpu = is_cpu
  end)

  for name, case in pairs(CASES) do
    it("gives Lua's cells with " .. name, function()
      local text = HEAD:format(case[1] == 1 and "0" or "global_id(1)", case[3])
      local kernel = gpu:kernel(TYPES, text)
      for form, pattern in pairs(FORMS) do
        -- llvmpipe's faults are worked around by its name, so it cannot pass for a GPU.
        local is_wanted = case[2]:find(form) ~= nil and not gpu.target.is_llvmpipe
        assert.equal(is_wanted, kernel.source:gsub("uint%((a_length)%)", "%1"):find(pattern) ~= nil, form)
      end
      for round, size in ipairs(SIZES[case[1]]) do
        local out = gpu:buffer("int", data)
        kernel:run(size, { out, gpu:buffer("int", data), size[1], TURNS[round] })
        assert.same(interpret(text, size[1], size[2] or 1, TURNS[round], data), out:totable())
      end
    end)
  end

  it("divides by a constant as Lua does", function()
    local divisors, lines = { 3, -7, 41, 0.1, 1e-5, 768, 1e9 }, {}
    local numbers = { 0, -1 / math.huge, math.huge, -math.huge, 3e38 / 1e6, 1e-20 }
    for i, divisor in ipairs(divisors) do
      lines[i] = ("out[i * %d + %d] = x[i] / %s"):format(#divisors, i - 1, divisor)
      for quotient = 1, 300 do
        numbers[#numbers + 1] = words.round(quotient * divisor)
      end
    end
    local text = "function(out, x) local i = global_id(0) " .. table.concat(lines, " ") .. " end"
    local out, x = gpu:buffer("float", #numbers * #divisors), gpu:buffer("float", numbers)
    gpu:kernel({ "float[]", "float[]" }, text):run(x, { out, x })
    local dividends = x:totable()
    for at, found in ipairs(out:totable()) do
      local exact = dividends[math.ceil(at / #divisors)] / words.round(divisors[(at - 1) % #divisors + 1])
      if exact == words.round(exact) then
        assert.equal(1 / exact, 1 / found)
      else
        assert.near(1, found / exact, 2 ^ -23)
      end
    end
  end)
end)

support.on_backend("gl", "NVIDIA's form of a condition", function(gpu)
  it("gives Lua's numbers", function()
    local was_nvidia = gpu.target.is_nvidia_glsl
    finally(function()
      gpu.target.is_nvidia_glsl = was_nvidia
    end)
    gpu.target.is_nvidia_glsl = true
    local body = [[
      local bits, u = hash(x), a[x] + 1.0
      sum = (bits % 2 < 1 and u or -u) + 100 * (a[x] % 16 < 8 and u or -u) + 10000 * (bits % 8 < 2 and u or -u)
      if x > 3 and u * u - 5 < 900 or u + x > 300 then sum = sum + hash(math.floor(u * 2 ^ 31)) % 9 end]]
    local text, data = HEAD:format("0", body), {}
    for i = 1, 300 do
      data[i] = i * 7 % 61 - 30
    end
    local kernel, out = gpu:kernel(TYPES, text), gpu:buffer("int", data)
    assert.matches("<< 28u.*all%(bvec2", kernel.source)
    kernel:run(300, { out, gpu:buffer("int", data), 300, 0 })
    assert.same(interpret(text, 300, 1, 0, data), out:totable())
  end)
end)
