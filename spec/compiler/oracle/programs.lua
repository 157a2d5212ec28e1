-- Runs generated programs on a device and on this interpreter, and compares the two.
--
-- The answers come from the program as the kernel has it. A second run, the audit, only watches its numbers. Where
-- every float on the way fits 32 bits exactly, no device may round, and the results must be equal. Other items are
-- not compared.
local forms = require "spec.compiler.oracle.forms"
local generator = require "spec.compiler.generator"
local lang = require "computeshader.lang"
local support = require "spec.support"
local translate = require "computeshader.compiler.translate"
local vectors = require "computeshader.lang.vectors"
local words = require "computeshader.lang.words"

local programs = {}

local ITEMS, TOLERANCE = 16, 2e-5
local TYPES = { "ivec2[]", "uint[]", "vec2[]", "int[]", "vec2[]", "int", "int", "int" }
-- `which` chooses the program, `first` the inputs, and the bits of `active` the items.
local KERNEL = [[
return programs, function(ints, words, floats, digests, results, which, first, active)
  local i = global_id(0)
  local a, b, u, x, y = ints[first + i].x, ints[first + i].y, words[first + i], floats[first + i].x, floats[first + i].y
  local digest, exact, rounded = 0, 0.0, 0.0
  if band(rshift(active, i), 1) == 0 then return
  %s
  end
  digests[i], results[i] = digest, vec2(exact, rounded)
end]]

-- Tame inputs, and then wild ones.
local INTS, WORDS, FLOATS = {}, {}, {}
do
  local random = support.random(20240229)
  local ints = { 0, -1, 2147483647, -2147483648, 60000, 16777217, 123456789, -46341, 1 }
  local floats =
    { 0.0, 2 ^ 24, -2 ^ -20, 1e8, 2 ^ 31, 0.5 - 2 ^ -25, -2 ^ 100, math.huge, 0 / 0, 2 ^ 28, 1169.0, 167.0 }
  for i = 1, 2 * ITEMS do
    local function edge(list, otherwise)
      return i > ITEMS and random(1, 3) == 1 and list[random(1, #list)] or otherwise
    end
    INTS[i] = { edge(ints, random(-40, 40)), edge(ints, random(-9, 9)) }
    WORDS[i] = random(0, i % 2 == 0 and 20 or 1000000000) * 4
    FLOATS[i] = { edge(floats, random(-1000, 1000) / 16), edge(floats, random(-40, 40) / 16) }
  end
end

local audit = {}

local function as_float(x)
  audit.is_rounded = audit.is_rounded or support.is_luajit and x ~= x -- its min and max treat NaN otherwise
  audit.is_rounded = audit.is_rounded or x == x and (words.round(x) ~= x or x ~= 0 and math.abs(x) < 2 ^ -126)
  return x
end

local function as_integer(n)
  audit.is_wide = audit.is_wide or not (n >= -2 ^ 31 and n < 2 ^ 31)
  audit.is_beyond = audit.is_beyond or n ~= n or math.abs(n) >= 2 ^ 63
  -- LuaJIT's integers are doubles, and its division by zero raises nothing.
  audit.is_rounded = audit.is_rounded or support.is_luajit and (n ~= n or math.abs(n) >= 2 ^ 53)
  return n
end

local function as_double(n)
  audit.is_rounded = audit.is_rounded or math.abs(n + 0.0) >= 2 ^ 53
  return n
end

local function as_operand(x)
  table.insert(audit.operands, x)
  return x
end

-- The quotient is a float on the way, which may round up to a whole number.
local function as_quotient(x)
  local divisor, dividend = table.remove(audit.operands), table.remove(audit.operands)
  audit.is_rounded = audit.is_rounded or x == x and math.floor(words.round(dividend / divisor)) ~= x
  return as_float(x)
end

-- A remainder reaches its divisor only by rounding.
local function as_remainder(x)
  local divisor, dividend = table.remove(audit.operands), table.remove(audit.operands)
  -- LuaJIT works it out from the quotient, which is exact only for numbers of like size.
  local is_exact = not support.is_luajit or math.abs(dividend / divisor) < 2 ^ 24 and divisor * 0 == 0
  audit.is_rounded = audit.is_rounded or x == divisor or not is_exact
  return as_float(x)
end

-- Short sums of such numbers are exact in any order.
local function as_fixed_point(value)
  for _, x in ipairs(vectors.flatten(value)) do
    audit.is_rounded = audit.is_rounded or x * 256 % 1 ~= 0 or math.abs(x) > 2048
  end
  return value
end

local GLOBALS = setmetatable({
  math = math,
  table = table,
  ipairs = ipairs,
  F = as_float,
  I = as_integer,
  V = as_fixed_point,
  A = as_operand,
  D = as_double,
  Q = as_quotient,
  M = as_remainder,
}, { __index = lang })

local function load_cases(cases, is_marked)
  local lines, branches = { forms.PRELUDE, "local programs = {}" }, {}
  for i, case in ipairs(cases) do
    lines[#lines + 1] = ("programs[%d] = %s"):format(i, case.text)
    branches[i] = ("elseif which == %d then digest, exact, rounded = programs[%d](a, b, u, x, y)"):format(
      i,
      i
    )
  end
  lines[#lines + 1] = KERNEL:format(table.concat(branches, "\n"))
  local text = table.concat(lines, "\n")
  return assert(load(is_marked and text or generator.unmarked(text), nil, "t", GLOBALS))()
end

local function is_compile_error(message)
  return message:find("compile error: %[string .-%]:%d+: ")
end

-- One kernel holds all the programs that compile.
local function build(gpu, cases, options, tally)
  local ok, kernel = pcall(gpu.kernel, gpu, TYPES, select(2, load_cases(cases)), options)
  if ok then
    return kernel, cases
  end
  local kept = {}
  for _, case in ipairs(cases) do
    local settings = { unchecked = options.unchecked }
    local translates, message = pcall(translate, select(2, load_cases({ case })), TYPES, gpu.target, settings)
    if translates then
      kept[#kept + 1] = case
    elseif is_compile_error(message) then
      tally:add("programs refused", message, case.seed)
    else
      table.insert(tally.differences, { case = case, text = message })
    end
  end
  assert(#kept < #cases, kernel)
  if kept[1] then
    return build(gpu, kept, options, tally)
  end
  return nil, kept
end

-- A run reports only its first fault, so each item that faults is left out of another run.
local function run_on_device(kernel, buffers, which, first, active)
  local faults = {}
  while true do
    local ok, digests = pcall(function()
      kernel:run(ITEMS, { buffers[1], buffers[2], buffers[3], buffers[4], buffers[5], which, first, active })
      return buffers[4]:totable()
    end)
    if ok then
      return digests, buffers[5]:totable(), faults
    end
    local item = tonumber(digests:match("kernel error: .-, in item (%d+) of") or error(digests, 0)) + 1
    assert(not faults[item], digests)
    faults[item], active = digests, active - math.floor(2 ^ (item - 1))
  end
end

local function is_same(expected, found)
  return expected == found or expected ~= expected and found ~= found
end

local function is_near(expected, found)
  return is_same(words.round(expected), found)
    or math.abs(expected - found) / math.max(1, math.abs(expected)) <= TOLERANCE
end

local function compare(case, plain, marked, run, is_unchecked, tally)
  local first, answers, active = case.is_wild and ITEMS or 0, {}, 0
  local kind = case.is_wild and "wild items " or "tame items "
  for item = 1, ITEMS do
    local a, b, u = INTS[first + item][1], INTS[first + item][2], WORDS[first + item]
    local x, y = FLOATS[first + item][1], FLOATS[first + item][2]
    audit = { operands = {} }
    pcall(marked, a, b, u, as_float(x), as_float(y))
    local answer = { pcall(plain, a, b, u, x, y) }
    -- math.floor leaves NaN and what passes 64 bits a float, which the digest would round. Only Lua's own errors count.
    local is_undefined = audit.is_beyond and (answer[1] or not answer[2]:find('^%[string "local FROM_ZERO'))
    -- An unchecked kernel promises nothing where Lua raises or an integer passes 32 bits, and a wild literal changes
    -- the types around it.
    if
      audit.is_rounded
      or is_undefined
      or is_unchecked and (case.is_wild or audit.is_wide or not answer[1])
    then
      tally:add(kind .. "not comparable")
    else
      answers[item], active = answer, active + math.floor(2 ^ (item - 1))
      answer.inputs = ("%s, %s, uint(%s), %.9g, %.9g"):format(a, b, u, x, y)
    end
  end
  local digests, results, faults = run(first, active)
  local difference
  for item = 1, ITEMS do
    local answer, found = answers[item], results[item]
    if answer and faults[item] then
      tally:add(
        kind .. (answer[1] and "raised, unlike Lua" or "raised, as in Lua"),
        answer[1] and faults[item] or nil,
        case.seed
      )
    elseif
      answer
      and answer[1]
      and answer[2] == digests[item]
      and is_same(answer[3], found[1])
      and is_near(answer[4], found[2])
    then
      tally:add(kind .. "the same")
    elseif answer then
      local expected = answer[1] and ("%s, %.9g, %.9g"):format(answer[2], answer[3], answer[4]) or answer[2]
      local format = "for (%s) Lua gives %s, and the%s kernel %d, %.9g, %.9g"
      difference = difference
        or format:format(
          answer.inputs,
          expected,
          is_unchecked and " unchecked" or "",
          digests[item],
          found[1],
          found[2]
        )
    end
  end
  tally:add("programs run")
  tally.differences[#tally.differences + 1] = difference
    and { case = case, text = difference, is_unchecked = is_unchecked }
end

-- Each case has a marked `text`, a `seed` and `is_wild`.
function programs.check(gpu, cases, is_unchecked, tally)
  local kernel, kept = build(gpu, cases, { unchecked = is_unchecked, group_size = ITEMS }, tally)
  if not kernel then
    return
  end
  local plain, marked = load_cases(kept), load_cases(kept, true)
  local buffers = {
    gpu:buffer("ivec2", INTS),
    gpu:buffer("uint", WORDS),
    gpu:buffer("vec2", FLOATS),
    gpu:buffer("int", ITEMS),
    gpu:buffer("vec2", ITEMS),
  }
  for which, case in ipairs(kept) do
    compare(case, plain[which], marked[which], function(first, active)
      return run_on_device(kernel, buffers, which, first, active)
    end, is_unchecked, tally)
  end
  kernel:release()
end

programs.OUTCOMES = { { "programs run", "programs refused" } }
for _, kind in ipairs({ "tame items ", "wild items " }) do
  table.insert(programs.OUTCOMES, {
    kind .. "the same",
    kind .. "raised, as in Lua",
    kind .. "raised, unlike Lua",
    kind .. "not comparable",
  })
end

return programs
