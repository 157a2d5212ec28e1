-- Cuts a program that differs from Lua down to a few lines that still do.
local Tally = require "spec.compiler.oracle.tally"
local programs = require "spec.compiler.oracle.programs"

local PER_KERNEL, LONGEST_CUT = 5, 10
-- What may replace a call. Each has the call's type, or else the audit would miss a rounding.
local STAND_INS = {
  F = { "x", "y", "1.5" },
  Q = { "x" },
  M = { "x" },
  I = { "a", "b", "3" },
  V = { "vec3(1)" },
  uint = { "u" },
  note = { "digest" },
  note_all = { "digest" },
  note_float = { "digest" },
}

-- The text without some of its lines, or with something simple for one call. The shortest come first.
local function smaller_texts(text)
  local texts, seen, starts = {}, {}, {}
  local function add(from, to, replacement)
    local smaller = text:sub(1, from - 1) .. replacement .. text:sub(to + 1)
    if #smaller < #text and not seen[smaller] and load("return " .. smaller) then
      texts[#texts + 1], seen[smaller] = smaller, true
    end
  end
  for start in text:gmatch("\n()") do
    starts[#starts + 1] = start
  end
  for first = 2, #starts - 2 do
    for after = first + 1, math.min(first + LONGEST_CUT, #starts - 1) do
      add(starts[first], starts[after] - 1, "")
    end
  end
  for from, name in text:gmatch("()([%w_]+)%(") do
    local is_loop_bound = text:sub(1, from):find("\nfor [^\n]*$") -- which could become billions
    for _, simple in ipairs(not is_loop_bound and STAND_INS[name] or {}) do
      add(from, from + #text:match("^[%w_]+%b()", from) - 1, simple)
    end
  end
  table.sort(texts, function(a, b)
    return #a < #b or #a == #b and a < b
  end)
  return texts
end

-- A cut can make a program that is wrong in Lua, so a smaller one must differ in the same way.
local function kind_of(difference)
  return difference.text:match("Lua gives %[string.-:%d+: (attempt to %a+)")
    or difference.text:match("^for")
    or "crash"
end

return function(gpu, difference, seconds)
  local deadline, is_smaller = os.time() + seconds, true
  while is_smaller and os.time() < deadline do
    local texts, case = smaller_texts(difference.case.text), difference.case
    is_smaller = false
    for first = 1, #texts, PER_KERNEL do
      local cases, tally = {}, Tally.new()
      for i = first, math.min(first + PER_KERNEL - 1, #texts) do
        cases[#cases + 1] = { text = texts[i], seed = case.seed, is_wild = case.is_wild }
      end
      pcall(programs.check, gpu, cases, difference.is_unchecked, tally)
      for _, found in ipairs(tally.differences) do
        if not is_smaller and kind_of(found) == kind_of(difference) then
          difference, is_smaller = found, true
        end
      end
      if is_smaller or os.time() >= deadline then
        break
      end
    end
  end
  return difference
end
