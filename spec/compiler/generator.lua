-- Random programs that mean the same on the host and on a device, so that the interpreter can be the oracle.
-- An integer expression carries a bound, and is wrapped by int() or uint() before the host's wider numbers
-- could tell. A float is a multiple of 1/16 within ±256, so that its arithmetic is exact in 32 bits.
local support = require "spec.support"

local generator = {}

local HAS_OPERATORS = not support.is_luajit
local WORD, SMALL = 2 ^ 31, 100
local NAMES =
  { "half", "input", "filter", "main", "_", "x__y", "gl_Position", "cs_size", "M_PI", "float4", "this", "v" }
local EDGES = { "2147483647", "-2147483647", "(-2147483647 - 1)", "65536", "46341", "1103515245" }

local Program = {}
Program.__index = Program

function Program:pick(list)
  return list[self.random(1, #list)]
end

function Program:chance(percent)
  return self.random(1, 100) <= percent
end

function Program:variable(kind, must_change)
  local found, seen = {}, {}
  for i = #self.scope, 1, -1 do
    local variable = self.scope[i]
    local fits = variable.kind == kind and not seen[variable.name] and not (must_change and variable.is_fixed)
    found[#found + 1], seen[variable.name] = fits and variable.name or nil, true
  end
  return found[1] and self:pick(found)
end

function Program:declare(kind, is_fixed)
  self.count = self.count + 1
  local name = not is_fixed and self:chance(20) and self:pick(NAMES) or kind .. "_" .. self.count
  self.scope[#self.scope + 1] = { name = name, kind = kind, is_fixed = is_fixed }
  return name
end

local function operator(symbol, name, a, b)
  return (HAS_OPERATORS and symbol and "(%s " .. symbol .. " %s)" or name .. "(%s, %s)"):format(a, b)
end

function Program:either(symbol, name, a, b)
  return operator(self:chance(70) and symbol or nil, name, a, b)
end

-- From `least` to `least + count - 1`.
function Program:ranged(depth, least, count)
  return ("(%s %% %d + %d)"):format(self:int(depth), count, least)
end

function Program:divisor(depth)
  local text = self:int(depth)
  return self:chance(50) and self:pick({ "1", "2", "3", "7", "8", "(-1)", "(-4)", "(-5)", "1000" })
    or ("nonzero(%s)"):format(text)
end

local function wrapped(text, bound)
  return bound < WORD and text or "int(" .. text .. ")", math.min(bound, WORD)
end

local ints = {
  function(self, depth)
    local a, a_bound = self:int(depth)
    local b, b_bound = self:int(depth)
    return wrapped(("(%s %s %s)"):format(a, self:pick({ "+", "-" }), b), a_bound + b_bound)
  end,
  function(self, depth)
    local a, a_bound = self:int(depth)
    local b, b_bound = self:int(depth)
    local bound = a_bound * 1.0 * b_bound
    return wrapped(bound < WORD and ("(%s * %s)"):format(a, b) or self:either("*", "imul", a, b), bound)
  end,
  function(self, depth)
    local a, bound = self:int(depth)
    local form = self:chance(30) and "math.floor(%s / %s)"
    local b = self:divisor(depth)
    return wrapped(form and form:format(a, b) or self:either("//", "idiv", a, b), bound)
  end,
  function(self, depth)
    return (self:chance(75) and "(%s %% %s)" or "math.fmod(%s, %s)"):format(
      self:int(depth),
      (self:divisor(depth))
    ),
      WORD
  end,
  function(self, depth)
    local choice = self:pick({ { "&", "band" }, { "|", "bor" }, { "~", "bxor" } })
    return self:either(choice[1], choice[2], self:int(depth), (self:int(depth))), WORD
  end,
  function(self, depth)
    local a, bound = self:int(depth)
    return wrapped(
      self:pick({ "(- %s)", "math.abs(%s)", HAS_OPERATORS and "(~%s)" or "bnot(%s)" }):format(a),
      bound + 1
    )
  end,
  function(self, depth)
    return ("%s(%s, %s)"):format(self:pick({ "math.min", "math.max" }), self:int(depth), (self:int(depth))),
      WORD
  end,
  function(self, depth)
    return ("%s(%s)"):format(
      self:pick({ "math.floor", "math.ceil", "int", "sign", "round" }),
      self:float(depth)
    ),
      257
  end,
  function(self, depth)
    return ("(%s and %s or %s)"):format(self:bool(depth), self:int(depth), (self:int(depth))), WORD
  end,
  function(self, depth)
    return ("int(%s)"):format(self:uint(depth)), WORD
  end,
  function(self, depth)
    return ("(%s %% %s)"):format(self:uint(depth), (self:divisor(depth))), WORD
  end,
  function(self, depth)
    return ("(band(%s, 255) - 256)"):format(self:uint(depth)), 256
  end,
  function(self, depth)
    local form =
      self:pick({ "int(math.min(%s, %s))", "int(%s %% math.max(%s, 1))", "int(idiv(%s, math.max(%s, 1)))" })
    return form:format(self:int(depth), self:uint(depth)), WORD
  end,
  function(self, depth)
    return ("(SPARSE[%s] or %s)"):format(self:ranged(depth, -4, 9), (self:int(depth))), WORD
  end,
  function(self, depth)
    local name = self:pick({ "popcount", "leading_zeros", "trailing_zeros" })
    return ("%s(%s)"):format(name, self:uint(depth)), 32
  end,
  function(self, depth)
    return ("lshift(%s, %s)"):format(self:int(depth), self:ranged(depth, -40, 80)), WORD
  end,
  function(self, depth)
    return ("%s(%s, %s)"):format(
      self:pick({ "rshift", "arshift" }),
      self:int(depth),
      self:ranged(depth, 0, 32)
    ),
      WORD
  end,
  function(self, depth)
    return self:ranged(depth, -5, 11), 5
  end,
  function(self, depth)
    local row = self:ranged(depth, 1, 3)
    return self:pick({
      ("FROM_ZERO[%s]"):format(self:ranged(depth, 0, 5)),
      ("GRID[%s][%s]"):format(row, self:ranged(depth, 1, 2)),
      ("ragged(%s, %s)"):format(row, (self:int(depth))),
      ("#RAGGED[%s]"):format(row),
      ("RECORDS[%s].count"):format(row),
    }),
      SMALL
  end,
  function(self, depth)
    local array = self:variable("array")
    if not array then
      return self:int(depth)
    end
    return (self:chance(60) and "%s[%s]" or "bump(%s, %s)"):format(array, self:ranged(depth, 0, 4)), WORD
  end,
  function(self, depth)
    return ("(select_pair(%s, %s, %s))"):format(self:bool(depth), self:int(depth), (self:int(depth))), WORD
  end,
}

function Program:int(depth)
  if depth > 0 and self:chance(80) then
    return self:pick(ints)(self, depth - 1)
  elseif self:chance(65) then
    return self:variable("int") or "a", WORD
  elseif self:chance(15) then
    return "(" .. self:pick(EDGES) .. ")", WORD
  end
  return "(" .. self.random(-SMALL, SMALL) .. ")", SMALL
end

function Program:uint(depth)
  if depth <= 0 or self:chance(20) then
    return self:chance(60) and self:variable("uint")
      or self:pick({ "4294967295", "0x80000000", "2654435761", "uint(7)" })
  end
  local a, b = self:uint(depth - 1), self:uint(depth - 1)
  local shift = self:chance(50) and self:ranged(depth - 1, -36, 72) or tostring(self.random(0, 33))
  local text = self:pick({
    ("%s %s %s"):format(a, self:pick({ "+", "-" }), (self:int(depth - 1))),
    self:either("*", "imul", a, b),
    self:either("//", "idiv", a, ("math.max(%s, 1)"):format(b)),
    ("%s %% math.max(%s, 1)"):format(a, b),
    self:either("~", "bxor", a, b),
    self:either("&", "band", a, b),
    self:either("<<", "lshift", a, shift),
    self:either(">>", "rshift", a, shift),
    ("%s(%s, %s)"):format(self:pick({ "rol", "ror" }), a, shift),
    ("%s(%s, %s)"):format(self:pick({ "hash", "mul_high" }), a, b),
    (self:int(depth - 1)),
  })
  return "uint(" .. text .. ")"
end

function Program:float_literal()
  return ("(%.4f)"):format(self.random(-400, 400) / 16)
end

function Program:float(depth)
  if depth <= 0 or self:chance(20) then
    return self:chance(70) and self:variable("float") or self:float_literal()
  end
  local a, b = self:float(depth - 1), self:float(depth - 1)
  local divisor = self:pick({
    "0.75",
    "(-2.5)",
    "3.0",
    "4.0",
    "(math.abs(" .. b .. ") + 1)",
    "(-1 - math.abs(" .. b .. "))",
  })
  local form = self.random(1, 12)
  return form == 1 and ("((%s %s %s) %% 128 - 64)"):format(a, self:pick({ "+", "-" }), b)
    or form == 2 and ("snap(%s %% 16 * %s)"):format(a, b)
    or form == 3 and ("(%s %% %s %% 200)"):format(a, divisor)
    or form == 4 and ("snap(%s)"):format(self:either("//", "idiv", a, divisor))
    or form == 5 and ("snap((%s %% 8 - 4) ^ %d)"):format(a, self.random(0, 3))
    or form == 6 and ("snap(%s ^ %s)"):format(self:ranged(depth - 1, -3, 7), self:ranged(depth - 1, 0, 6))
    or form == 7 and ("(%s / 8)"):format(self:ranged(depth - 1, -1000, 2001))
    or form == 8 and ("(%s and %s or %s)"):format(
      self:bool(depth - 1),
      a,
      self:chance(50) and b or self:ranged(0, -9, 19)
    )
    or form == 9 and self
      :pick({ "math.min(%s, %s)", "math.max(%s, %s)", "clamp(%s, -9, 9.5)", "fract(%s)", "(- %s)" })
      :format(a, b)
    or form == 10 and ("snap(dot(%s, vec3(1, -2, 0.5)))"):format(self:vector(depth - 1))
    or form == 11 and ("%s.%s"):format(self:vector(depth - 1), self:pick({ "x", "y", "z" }))
    or self:pick({
      "math.fmod(" .. a .. ", " .. divisor .. ")",
      "RECORDS[" .. self:ranged(depth - 1, 1, 3) .. "].weight",
    })
end

function Program:vector(depth)
  if depth <= 0 or self:chance(40) then
    return self:chance(60) and self:variable("vector")
      or ("vec3(%s, %s, 2)"):format(self:float(0), self:float(0))
  end
  return self
    :pick({ "((%s + %s) %% 64)", "(%s.zxy - %s.yyx) %% 32", "min(%s, %s)", "(%s * -2 + %s) %% 100" })
    :gsub(".*", "(%0)", 1)
    :format(self:vector(depth - 1), self:vector(depth - 1))
end

function Program:bool(depth)
  if depth > 0 and self:chance(35) then
    return self
      :pick({ "(%s and %s)", "(%s or %s)", "(%s == %s)", "(not %s)" })
      :format(self:bool(depth - 1), self:bool(depth - 1))
  elseif self:chance(10) then
    return self:variable("bool") or self:pick({ "true", "false" })
  end
  local pair = self:pick({
    { "int", "int" },
    { "float", "float" },
    { "uint", "uint" },
    { "int", "uint" },
    { "uint", "int" },
  })
  local symbol = self:pick({ "<", "<=", ">", ">=", "==", "~=" })
  return ("(%s %s %s)"):format(self[pair[1]](self, depth - 1), symbol, (self[pair[2]](self, depth - 1)))
end

function Program.array()
  return 'array("int", 4)'
end

function Program:results()
  local inexact = self:pick({
    "math.sin(%s)",
    "%s / 7",
    "math.sqrt(math.abs(%s))",
    "math.exp(%s / 64)",
    "(math.abs(%s) + 1) ^ 0.7",
  })
  return ("return int(digest + %s), %s, %s, %s"):format(
    self:int(2),
    self:uint(2),
    self:float(2),
    inexact:format(self:float(1))
  )
end

function Program:block(depth, in_loop, prefix)
  local mark, lines = #self.scope, { prefix }
  for _ = 1, self.random(1, 3) do
    lines[#lines + 1] = self:statement(depth, in_loop)
  end
  -- So that what a block computes shows in the results.
  lines[#lines + 1] = ("digest = int(imul(digest, 31) + %s + math.floor(%s * 16))"):format(
    self:int(0),
    self:float(0)
  )
  for i = #self.scope, mark + 1, -1 do
    self.scope[i] = nil
  end
  return table.concat(lines, "\n")
end

function Program:loop(depth)
  local mark = #self.scope
  local text
  local form = self.random(1, 4)
  if form <= 2 then
    local bounds = form == 1
        and self:pick({
          "0, 3",
          "3, 0, -1",
          "1, 8, 3",
          "2, 1",
          "2147483646, 2147483647",
          "0, unroll(2)",
          "1, 2.5",
        })
      or ("%s, %s, %s"):format(
        self:ranged(1, -3, 7),
        self:ranged(1, -3, 7),
        self:pick({ "1", "-1", "2", "nonzero(b % 5 - 2)" })
      )
    text = ("for %s = %s do\n"):format(self:declare("int", true), bounds)
      .. self:block(depth, true)
      .. "\nend"
  else
    local counter = self:declare("int", true)
    local advance, condition = ("%s = %s + 1"):format(counter, counter), self:bool(1)
    text = ("do\nlocal %s = 0\n"):format(counter)
      .. (form == 3 and ("while %s < 4 and %s do\n%s\nend"):format(
        counter,
        condition,
        self:block(depth, true, advance)
      ) or ("repeat\ndo\n%s\nend\nlocal done = %s\nuntil done or %s > 2"):format(
        self:block(depth, true, advance),
        condition,
        counter
      ))
      .. "\nend"
  end
  self.scope[mark + 1] = nil
  return text
end

function Program:statement(depth, in_loop)
  local kind, form =
    self:pick({ "int", "int", "uint", "float", "float", "bool", "vector", "array" }),
    self.random(1, depth > 0 and 12 or 8)
  local target, array = self:variable(kind, true), self:variable("array")
  if form <= 2 or not target then
    local value = kind == "float" and self:chance(30) and "0" or self[kind](self, 3)
    local name = self:declare(kind)
    return ("local %s = %s"):format(name, value)
      .. (value == "0" and ("\n%s = %s + 0.5"):format(name, name) or "")
  elseif form <= 4 and kind ~= "array" then
    return ("%s = %s"):format(target, (self[kind](self, 3)))
  elseif form <= 5 and array then
    return ("%s[%s] = %s"):format(array, self:ranged(1, 0, 4), (self:int(2)))
  elseif form <= 6 then
    local values = self:chance(50)
        and ("select_pair(%s, %s, %s)"):format(self:bool(1), self:int(1), (self:int(1)))
      or "b, " .. self:int(2)
    return "a, b = " .. values
  elseif form <= 8 then
    return ("if %s then\n%s\nend"):format(
      self:bool(2),
      in_loop and self:chance(70) and "break" or self:chance(25) and self:results() or "a = b"
    )
  elseif form <= 10 then
    return self:loop(depth - 1)
  end
  local text = ("if %s then\n%s\n"):format(self:bool(2), self:block(depth - 1, in_loop))
  text = text
    .. (
      self:chance(40) and ("elseif %s then\n%s\n"):format(self:bool(2), self:block(depth - 1, in_loop)) or ""
    )
  return text .. (self:chance(60) and "else\n" .. self:block(depth - 1, in_loop) .. "\n" or "") .. "end"
end

generator.PRELUDE = [[
local FROM_ZERO = { [0] = 7, -3, 0, 99, -100 }
local SPARSE = { [-2] = 5, [0] = -6, [3] = 7 }
local GRID = { { 1, -2 }, { 3, -4 }, { 5, -6 } }
local RAGGED = { { 4 }, { -1, 2, -3, 8 }, { 9, 10 } }
local RECORDS = { { count = 3, weight = 0.5 }, { count = -8, weight = 2 }, { count = 0, weight = -7.25 } }
local function nonzero(n)
  return n == 0 and 3 or n
end
local function snap(x)
  return math.floor(x % 64 * 16) / 16 - 32
end
local function ragged(row, n)
  local list = RAGGED[row]
  return list[n % #list + 1]
end
local function bump(list, i)
  list[i] = int(list[i] + 1)
  return list[i]
end
local function select_pair(flip, first, second)
  if flip then
    return second, first
  end
  return first, second
end
]]

-- The text of `function(a, b, u, x, y)`, which returns an int, a uint, an exact float and an inexact one.
function generator.program(seed)
  local self = setmetatable({ random = support.random(seed * 7919 + 13), scope = {}, count = 0 }, Program)
  for name, kind in ("a:int b:int u:uint x:float y:float"):gmatch("(%a+):(%a+)") do
    self.scope[#self.scope + 1] = { name = name, kind = kind }
  end
  local lines = { "function(a, b, u, x, y)", "local digest = 0" }
  for _ = 1, self.random(2, 5) do
    lines[#lines + 1] = self:statement(2, false)
  end
  return table.concat(lines, "\n") .. "\n" .. self:results() .. "\nend"
end

return generator
