-- Whatever is wrong with a kernel, its author hears of it in Lua's terms, and never from a driver.
local cs = require "computeshader"
local errors = require "computeshader.base.errors"
local generator = require "spec.compiler.generator"
local lang = require "computeshader.lang"
local support = require "spec.support"
local translate = require "computeshader.compiler.translate"

-- SPEC_MUTANTS sets how many random kernels each of the last two specs tries, and SPEC_SEED which.
local MUTANTS, SEED = tonumber(os.getenv("SPEC_MUTANTS") or 600), tonumber(os.getenv("SPEC_SEED") or 1)
local LIMITS = { group_size = 1024, group_extent = { 1024, 1024, 64 }, local_memory = 32768 }
local TYPES = { "float[]", "int", "float", "image" }

local function kernel_of(body)
  return "function(out, n, x, image)\n" .. body .. "\nend"
end

local function refuses(fragment, body)
  return support.raises("compile", fragment, function()
    translate(kernel_of(body), TYPES, { language = "cl", limits = LIMITS })
  end)
end

-- Gives whether the kernel translates. Anything but a translation or a proper error fails the spec.
local function translates(text, types, language)
  local ok, message = pcall(translate, text, types, { language = language, limits = LIMITS })
  if not ok and not message:find("^[^\n]-: compile error: [^\n]-:%d+: .*\n  %d+ | ") then
    error(("%s\nfrom:\n%s"):format(message, type(text) == "string" and text or "a function"), 0)
  end
  return ok
end

describe("A mistake in a kernel", function()
  for body, fragment in pairs({
    ["out[0.5] = 1"] = "an index must be a whole number, not 0.5; round it with math.floor",
    ["if n then end"] = "a condition must be a boolean, not an int; compare it",
    ["local t = array('int', 2) t[0] = x"] = "is an int and cannot take a float",
    ["local t = array('int', n)"] = "must be known when the kernel is compiled",
    ["local t = array('itn', 1)"] = "array takes a type first",
    ["local t = {} for i = 1, n do t[#t + 1] = 1 end"] = "a table cannot grow on the device",
    ["local s = 'a' .. n"] = "no strings to join",
    ["local t = { a1 = 2 } out[0] = t['a' .. n]"] = "no strings to join",
    ["out[0] = tostring(n) == '1' and 1 or 0"] = "tostring takes only what is known",
    ["print(('%d %d'):format(n))"] = "string.format has no value for '%d'",
    ["table.sort(array('int', 4))"] = "its length is fixed",
    ["local t = {} for i = 1, 65 do t[i] = x end table.sort(t)"] = "up to 64 entries",
    ["local function f(k, d) return k > 0 and f(k - 1, d + 1) or d end out[0] = f(n, 0)"] = "within 16 levels",
    ["for k in next, { 1 } do end"] = "with an iterator written in Lua",
    ["out[0] = 'a'"] = 'cannot take "a"',
    ["for k, v in pairs(out) do end"] = "otherwise with the numeric 'for'",
    ["::again:: goto again"] = "can only jump forward",
    ["local list for i = 1, n do list = { next = list } end while list do list = list.next end"] = "nest without end",
    ["local a, b for i = 1, n do a = b or { 1 } b = a end a[1] = 2"] = "keep a copy(...) in one of them",
    ["for i = 0, unroll(300) do for j = 0, unroll(300) do for k = 0, unroll(300) do end end end"] = "too large",
    ["if band(n, 4) then end"] = "a condition must be a boolean, not an int",
    ["local alive = out[0] if alive then end"] = "a condition must be a boolean, not a float",
    ["total = 1"] = "'total' is outside the kernel",
    ["math.pi = 3"] = "cannot change a captured table",
    ["out[0] = globl_id(0)"] = "did you mean 'global_id'?",
    ["out[0] = math.random(0.5)"] = "a limit of math.random must be a whole number",
    ["out[0] = math.flor(x)"] = "attempt to call nil ('math.flor')",
    ["out[0] = clamp(x)"] = "clamp takes 3 arguments, not 1",
    ["out[0] = x & 1"] = "'&' takes integers, not floats",
    ["out[0] = (vec2(1) + vec3(1)).x"] = "cannot combine a vec2 with a vec3",
    ["out[0] = vec2(1).z"] = 'has no component "z"',
    ["local v = 0 if n > 0 then v = vec2(1) end out[0] = v"] = "'v' is a vec2 elsewhere, and cannot also be an int",
    ["out[0] = n > 0 and 1"] = "complete it as 'condition and a or b'",
    ["local t = { vec2(1) } local v = t[n] v.x = v.x + 1"] = "'v' is a copy, so this change is lost; store it back",
    ["if out[n] == nil then end"] = "is never nil; compare its index",
    ["local k = -1 if n > 0 then k = hash(n) end"] = "'k' is a uint, and cannot also be -1",
    ["out[0] = n > 0 and hash(n) or -1"] = "is a uint, and cannot also be -1",
    ["x[0] = 1"] = 'a buffer\'s type ends in brackets, as in "float[]"',
    ["out[0] = image:get(0, 0)"] = "take components",
    ["image.set(0, 0, 1)"] = "image:set(x, y, value)",
    ["out[0] = n > 0"] = "write 'condition and 1 or 0'",
    ["out[0] = lerp(0, 1, x)"] = "'lerp' is not defined; write mix",
    ["out[0] = vec2(x):length()"] = "call it as a function, length(...)",
    ["out[0] = length({ 1, 2 })"] = "make a list a vector",
    ["out[0] = n > 0 ? 1 : 0"] = "write 'condition and a or b'",
    ["local t = array('int[2]', 2) local row = t[n] row[0] = 1"] = "'row' is a copy",
    ["return 1"] = "a kernel returns nothing",
    ["image:set(0, 0, 1) out[0] = image:get(0, 0).r"] = "may read the image 'image' after the item has written it",
    ["image[0] = 1"] = "use image:get(x, y)",
    ["local s = shared('vec4', 4096) s[0] = s[1]"] = "over 32768 bytes of shared memory",
    ["local t = array('float', 5000)"] = "a local holds at most 4096 numbers",
    ["if n != 1 then end"] = "Lua has no '!='; write '~='",
    ["out[0] = = 1"] = "an expression expected near '='",
  }) do
    it("is explained: " .. body, function()
      local message = refuses({ "compile error: [text]:2: ", fragment }, body)
      assert.equal("\n  2 | " .. body, message:match("\n.*"))
    end)
  end

  it("is traced through helpers", function()
    local line = debug.getinfo(1, "l").currentline
    local function factorial(n)
      return n <= 1 and 1 or n * factorial(n - 1)
    end
    local function positive(n)
      return n .. "!"
    end
    for helper, fragment in pairs({
      [factorial] = line + 2 .. ": kernels cannot recurse",
      [positive] = "no strings to join",
    }) do
      support.raises("compile", { fragment, "called from spec/compiler/mistakes_spec.lua:" }, function()
        translate(function(out)
          out[0] = helper(out[1])
        end, { "int[]" }, { language = "glsl", limits = LIMITS })
      end)
    end
  end)

  it("is found in source that is too deep or too large", function()
    for _, body in ipairs({
      "out[0] = " .. ("("):rep(5000) .. "x" .. (")"):rep(5000),
      "out[0] = " .. ("- "):rep(5000) .. "x",
      "out[0] = x" .. (" + x"):rep(5000),
      "out[0] = n > 0" .. (" or n > 0"):rep(5000),
      "out[0] = out" .. ("[0]"):rep(5000),
      "out[0] = " .. ("{"):rep(5000),
      ("do "):rep(5000),
      "if n == 0 then " .. ("elseif n == 1 then "):rep(5000) .. "end",
      ("if n > 0 then "):rep(150) .. ("end "):rep(150),
    }) do
      refuses("deep", body)
    end
    refuses("too large", ("for i = 0, unroll(999) do "):rep(3) .. "out[i] = 1 end end end")
    refuses("over 4 MiB", (" "):rep(5 * 2 ^ 20))
  end)

  it("is found in helpers that double at each level, or go on too long", function()
    for fragment, case in pairs({
      ["too large"] = { 24, "inner(x) + inner(x + 1)" },
      deep = { 500, "inner(x)" },
    }) do
      local wrap, helper = load("local inner = ... return function(x) return " .. case[2] .. " end"), math.sin
      for _ = 1, case[1] do
        helper = wrap(helper)
      end
      _G.spec_helper = helper
      refuses(fragment, "out[0] = spec_helper(x)")
      _G.spec_helper = nil
    end
  end)

  it("is found in mutated source #long", function()
    local random, survivors = support.random(SEED + 4), 0
    for seed = 1, MUTANTS do
      local tokens = {}
      for token, symbol in generator.program(SEED + seed % 50):gmatch("([%w_.]*)([^%w_.]?)") do
        tokens[#tokens + 1] = token ~= "" and token or nil
        tokens[#tokens + 1] = symbol
      end
      for _ = 1, random(1, 2) do
        local at = random(1, #tokens)
        local is_word = tokens[at]:find("^[%a_]") and random(1, 4) > 1
        local other = is_word
          and ({ "a", "u", "x", "nil", "true", "vec3", "GRID", "snap", "math" })[random(1, 9)]
        tokens[at] = other or random(1, 9) == 1 and string.char(random(0, 255)) or tokens[random(1, #tokens)]
      end
      local text = table.concat(tokens)
      local kernel = "\nlocal program = "
        .. text
        .. "\nreturn function(out)\nout[0] = program(1, 2, uint(3), 4.0, out[1])\nend"
      local chunk = load(generator.PRELUDE .. kernel, nil, "t", { math = math, ipairs = ipairs })
      local fn = chunk and select(2, pcall(chunk))
      local language = seed % 2 == 0 and "cl" or "glsl"
      local types = type(fn) == "function" and { "float[]" }
      local ok, result =
        pcall(translates, types and fn or text, types or { "int", "int", "uint", "float", "float" }, language)
      assert(ok or result:find("argument error"), result)
      survivors = survivors + (result == true and 1 or 0)
    end
    assert.is_true(survivors > 0 and survivors < MUTANTS)
  end)
end)

support.on_each_backend("Any operation on any values #long", function(gpu)
  local types = {
    "float[]",
    "int",
    "float",
    "image",
    "uint[]",
    "sampler",
    cs.struct({ { "p", "vec3" }, { "w", "int[2]" } }),
  }
  local head = [[function(out, n, x, image, words, sampler, record)
    local u, b, v, iv, m, t, s = uint(n), n > 0, vec3(x), ivec3(n), mat3(x), array("int", 3), shared("float", 8)
  ]]
  -- stylua: ignore
  local values = {
    "n", "n", "x", "x", "u", "b", "v", "v", "iv", "m", "t", "s", "out", "words", "image", "sampler", "record",
    "record.w", "0", "1", "2", "-1", "33", "0.0", "2.5", "1e40", "0x80000000", "true", "false", "nil", "'float'", "'p'",
    "math", "sin", "{ 1, x, 3 }", "{ p = v, w = { 1, 2 } }", "v.xy", "m[1]", "uvec3(u)", "out[n]", "t[n]",
    "spec_rows", "spec_rows[n]", "spec_rows[1]", "spec_rows[n][n]", "spec_rows[2][n]", "2^32", "u & 7", "{ 1, 2, 3 }",
  }
  -- stylua: ignore
  local forms = {
    "local r = @ OP @", "local r = @ OP @", "local r = @ OP @ OP @", "local r = -@", "local r = ~@", "local r = #@",
    "local r = not @", "local r = (@)[@]", "local r = (@).x", "(@)[@] = @", "local r = @ r = @", "local r = @ r[@] = @",
    "local r = @ r.p = @", "local r = { @, @ }", "local r = b and @ or @", "for i = @, @, @ do out[i] = 1 end",
    "local r = F(@)", "local r = F(@)", "local r = F(@, @)", "local r = F(@, @)", "local r = F(@, @, @)", "F(@, @, @)",
    "local r = (@):get(@, @)", "local r = image:sample(sampler, @)", "print(@, @)", "local r = spec_same(@)",
    "local r = @ or @", "if @ then local r = @ end", "for i, r in ipairs(@) do local q = r OP @ end",
    "local r, q = spec_unpack(@)", "local r = @ if b then r = @ end local q = r[@]", "local r = spec_either(b, @, @)",
  }
  local symbols =
    { "+", "-", "*", "/", "//", "%", "^", "&", "|", "~", "<<", ">>", "<", "==", "~=", "and", "or" }

  it("is a compile error, or else code that the driver takes", function()
    _G.spec_rows, _G.spec_same = { { 1, 2, 3 }, { 4, 5, 6 } }, cs.func "function(value) return value end"
    _G.spec_unpack = support.unpack
    _G.spec_either = cs.func "function(is_first, a, b) if is_first then return a end return b end"
    finally(function()
      _G.spec_rows, _G.spec_same, _G.spec_unpack, _G.spec_either = nil, nil, nil, nil
    end)
    local random, names, accepted = support.random(SEED + 8), {}, {}
    for _, name in ipairs(errors.names(lang)) do
      names[#names + 1] = not name:find("^subgroup_[mrs]") and name or nil -- slow to compile where they are emulated
    end
    local function pick(list)
      return list[random(1, #list)]
    end
    for i = 1, 5 * MUTANTS do
      local statement = pick(forms):gsub("OP", function()
        return pick(symbols)
      end)
      statement = statement:gsub("[F@]", function(mark)
        return pick(mark == "F" and names or values)
      end)
      if translates(head .. "do " .. statement .. " end end", types, gpu.shading_language) then
        accepted[#accepted + 1] = "do " .. statement .. " end"
      end
      if #accepted == 150 or i == 5 * MUTANTS then
        local text = head .. table.concat(accepted, "\n") .. "\nend"
        assert.equal(7, #gpu:kernel(types, text, { unchecked = i % 2 == 0 }).parameters)
        accepted = {}
      end
    end
  end)
end)
