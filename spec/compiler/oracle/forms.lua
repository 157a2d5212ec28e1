-- The forms that random programs are made of, by what each gives.
--
-- <kind> is any expression of that kind, <=kind> a variable, <!kind> one that may be assigned, and <+kind> a new
-- one; the last three are the same variable throughout a form. <1..3> is a run-time integer in that range.
-- `note` adds the low 32 bits of a number to a digest. `note_all` sees the rest too, but drivers are slow to build it.
-- The audit's marks are left out of the program that runs: F() for a float, I() for an integer, V() for a vector,
-- Q() and M() for a float's `//` and `%`, A() for their operands, and D() for an integer that `/` makes a double.
-- `native` forms need Lua 5.4's operators. `wild` ones overflow, meet nil or divide by zero.
local forms = {}

forms.PRELUDE = [[
local FROM_ZERO = { [0] = 7, -3, 0, 99, -100 }
local SPARSE = { [-2] = 5, [0] = -6, [3] = 7 }
local GRID = { { 1, -2 }, { 3, -4 }, { 5, -6 } }
local RAGGED = { { 4 }, { -1, 2, -3, 8 }, { 9, 10 } }
local RECORDS = { { count = 3, weight = 0.5, kind = "sand" }, { count = -8, weight = 2, kind = "water", bonus = 4 },
  { count = 0, weight = -7.25, kind = "sand" } }
local OPTIONS = { size = 3 }
local BILLION, RADIUS, STAMP = 1e9, 50000.0, 1700000000123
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
  list[i] = I(list[i] + 1)
  return list[i]
end
local function select_pair(flip, first, second)
  if flip then
    return second, first
  end
  return first, second
end
local function advance(state)
  state.n = I(state.n * 75 + 74) % 257
  return state.n
end
local function transfer(from, to, amount)
  from.n = I(from.n - amount)
  to.n = I(to.n + amount)
  return from.n
end
local function new_record(n, w)
  return { n = n, w = w }
end
local function heavier(first, second)
  if second.w > first.w then
    return second
  end
  return first
end
local function find(list, wanted)
  for i, value in ipairs(list) do
    if value % 3 == wanted then
      return i
    end
  end
end
local function scaled(n, factor)
  return I(n * (factor or 2))
end
local function note(digest, n)
  return int(digest * 31 + int(n))
end
local function note_all(digest, n)
  return note(digest, n % 1000003)
end
local function note_float(digest, x)
  return note(digest, x ~= x and 1 or x == 0 and 2 or int(float_bits(x * 1.0)))
end
]]

-- stylua: ignore start
forms.int = {
  leaves = { "<=int>", "<=int>", "<=int>", "<=int>", "<small>", "<small>", "<=record>.n" },
  wild_leaves = {
    "2147483647", "(-2147483647 - 1)", "65536", "46341", "1103515245", "16777217", "I(4294967296)", "I(3000000000)",
    "I(STAMP)", "I(60 * 60 * 24 * 365 * 1000)",
  },
  "I(<int> + <int>)", "I(<int> - <int>)", "I(<int> * <int>)", "I(<int> * <small> + <int>)", "I(- <int>)",
  "I(<int> % <divisor>)", "I(idiv(<int>, <divisor>))", "I(math.fmod(<int>, <divisor>))", "I(math.abs(<int>))",
  "I(math.floor(D(<int>) / D(<divisor>)))", "math.min(<int>, <int>)", "math.max(<int>, <int>)", "clamp(<int>, -7, 40)",
  "I(math.floor(<float>))", "I(math.ceil(<float>))", "I(round(<float>))", "sign(<int>)", "int(<int>)",
  "(<bool> and <int> or <int>)", "(select_pair(<bool>, <int>, <int>))", "scaled(<int>)", "scaled(<int>, <maybe>)",
  "(<uint> % <divisor>)", "(band(<uint>, 255) - 256)", "popcount(<uint>)", "band(<int>, <int>)",
  "(SPARSE[<-4..4>] or <int>)", "FROM_ZERO[<0..4>]", "GRID[<1..3>][<1..2>]", "ragged(<1..3>, <int>)",
  "(#RAGGED[<1..3>])", "RECORDS[<1..3>].count", "(RECORDS[<1..3>].bonus or <int>)",
  "(OPTIONS.octaves or OPTIONS.size)", "<=array>[<0..3>]", "bump(<=array>, <0..3>)", "<=list>[<1..3>]",
  "bump(<=list>, <1..3>)", "<=records>[<1..2>].n", "<record>.n", "advance(<record>)",
  "transfer(<record>, <record>, <small>)", "(<maybe> or <int>)", "(<=maybe> or <int>)", "<=pure>(<int>)",
  native = {
    "I(<int> // <divisor>)", "(<int> & <int>)", "(<int> | <int>)", "(<int> ~ <int>)", "(~<int>)",
    "I(<int> << <0..4>)", "((<int> & 0xFFFF) >> <0..9>)",
  },
  wild = {
    "I(<int> * <int>)", "I(I(<int> * 16807) % 2147483647)", "int(I(<int> * 1664525 + 1013904223))",
    "imul(<int>, <int>)", "I(<int> % <int>)", "I(<=maybe> + 1)", "I(SPARSE[<-2..0>] * 2)",
    "I(<=list>[<0..3>] - 1)", "int(<uint>)", "lshift(<int>, <-40..39>)",
    "arshift(<int>, <0..31>)", "bxor(<int>, <int>)", "bor(<int>, 0x80000001)", "bnot(<int>)", "ror(<int>, <0..40>)",
    native = {
      "I(<int> // <int>)", "I(<int> << <-70..70>)", "I(I(<int>) >> <0..40>)", "(I(<int> * <int>) & 0x7FFFFFFF)",
    },
  },
}

forms.divisor = {
  "nonzero(<int>)",
  leaves = { "1", "2", "3", "7", "8", "(-1)", "(-4)", "(-5)", "1000", "nonzero(<=int>)" },
}

-- A uint wraps where Lua's integers would not, so each result is asked to.
forms.uint = {
  leaves = { "<=uint>", "<=uint>", "uint(4294967295)", "uint(2654435761)", "uint(7)" },
  "uint(<uint> + <uint>)", "uint(<uint> - <uint>)", "uint(imul(<uint>, <uint>))",
  "uint(<uint> % math.max(<uint>, 1))", "uint(bxor(<uint>, <uint>))", "uint(lshift(<uint>, <-36..35>))",
  "uint(rshift(<uint>, <0..33>))", "uint(rol(<uint>, <0..40>))", "hash(<uint>, <int>)",
  "uint(mul_high(<uint>, <uint>))", "uint(<int>)",
  native = { "uint(<uint> * <uint>)", "uint(<uint> // math.max(<uint>, 1))", "uint(<uint> ~ <uint> >> 13)" },
}

forms.float = {
  leaves = { "<=float>", "<=float>", "<=float>", "<fraction>", "<=record>.w" },
  wild_leaves = {
    "16777216.0", "2147483648.0", "(-4294967296.0)", "(2 ^ 72 * one)", "(2 ^ 127 * one)",
    "(-(2 ^ -30))", "(0.5 - 2 ^ -25)",
    "(math.huge * one)", "BILLION", "RADIUS", "1e8", "0.0",
  },
  "F(<float> + <float>)", "F(<float> - <float>)", "F(<float> * <float>)", "F(<float> * F(<int>))", "F(F(<int>) / 8)",
  "F(<float> + F(<int>))", "M(A(<float>) % A(<float_divisor>))", "Q(idiv(A(<float>), A(<float_divisor>)))",
  "(- <float>)",
  "F(math.fmod(<float>, <float_divisor>))", "<fract>", "math.abs(<float>)", "math.min(<float>, <float>)",
  "math.max(<float>, <float>)", "F(math.max(<float>, <int>))", "clamp(<float>, -9, 9.5)", "snap(V(<float>))",
  "F(<float> ^ 2)", "F(F(<-3..3> ^ <0..5>))", "F(2 ^ <-9..9>)", "(<bool> and <float> or <float>)",
  "(<bool> and <float> or F(<int>))", "RECORDS[<1..3>].weight", "<record>.w", "<vector>.x", "<vector>[<0..2>]",
  "F(dot(<vector>, vec3(1, -2, 0.5)))", "F(mix(V(<float>), V(<float>), 0.25))",
  native = { "Q(A(<float>) // A(<float_divisor>))" },
  wild = {
    "F(<float> / math.abs(<float>))", "M(A(<float>) % A(<float>))", "F(math.sqrt(<float>))", "F(<float> * 0)",
    "F(F(<int>) * BILLION)", "F(math.sqrt(F(I(<=int> * <=int>))))", "F(math.abs(F(<uint> - <uint>)) + 0.0)",
    "F(<float> - math.floor(<=float>))",
  },
}

forms.fract = { "M(fract(A(<float>)) * A(1))" }

forms.float_divisor = {
  "F(math.abs(<float>) + 1)", "F(-1 - math.abs(<float>))",
  leaves = { "0.75", "(-2.5)", "3.0", "4.0", "768" },
}

-- What a program's last result is, which may be rounded.
forms.rounded = {
  "math.sin(<float>)", "math.cos(<float>)", "<float> / 7", "math.sqrt(math.abs(<float>))", "math.exp(<float> / 64)",
  "(math.abs(<float>) + 1) ^ 0.75", "math.atan(<float>)", "math.asin(<fract>)", "<int> / 3", "<int> * 0.1",
  wild = {
    "M(A(<float>) % A(768))", "math.log(<float>)", "<float> * <float>", "mix(<float>, <float>, 1)", "<float> ^ <-3..3>",
    native = { "<float> % 768" }, -- LuaJIT's own remainder of a huge float is wrong
  },
}

forms.vector = {
  leaves = { "<=vector>", "V(vec3(<=float>, <fraction>, 2))" },
  "V(<vector> + <vector>)", "V(<vector>.zxy - <vector>.yyx)", "min(<vector>, <vector>)", "V(<vector> * -2 % 100)",
  "V(vec3(<float>, <int>, 1))",
}

forms.bool = {
  leaves = { "<=bool>", "(<=int> <compare> <small>)", "(<=int> % 2 == 0)", "(<=float> <compare> <fraction>)" },
  "(<bool> and <bool>)", "(<bool> or <bool>)", "(<bool> == <bool>)", "(not <bool>)", "(<int> <compare> <int>)",
  "(<int> <compare> <int>)", "(<float> <compare> <float>)", "(F(<int>) <compare> <float>)",
  "(<int> <compare> <uint>)", "(<=maybe> == nil)", "(not <=maybe>)", "(<=maybe> ~= nil and <=maybe> > <int>)",
  "(<=maybe> == <int>)", '(RECORDS[<1..3>].kind == "water")', "(not RECORDS[<1..3>].bonus)",
  wild = { "(<=float> ~= <=float>)", "is_nan(<float>)", "(not (<float> < <float>))", "(<=maybe> < <int>)" },
}

forms.compare = { leaves = { "<", "<=", ">", ">=", "==", "~=" } }

-- An integer or nil.
forms.maybe = {
  leaves = { "<=maybe>", "SPARSE[<-4..4>]" },
  "(<bool> and <int> or nil)", "(find(<=list>, <0..2>))", "RECORDS[<1..3>].bonus",
}

forms.record = {
  leaves = { "<=record>", "<=record>", "new_record(<=int>, <=float>)" },
  "<=record>", "<=record>", "<=records>[<1..2>]", "<=box>.inner", "(<bool> and <record> or <record>)",
  "heavier(<record>, <record>)", "new_record(<int>, <float>)",
}

forms.declaration = {
  "local <+record> = { n = <int>, w = <float> }", "local <+record> = { n = <int>, w = <float> }",
  "local <+record> = <record>", "local <+record> = copy(<=record>)", "local <+list> = { <int>, <int>, <int> }",
  "local <+list> = <=list>", 'local <+array> = array("int", 4)', "local <+records> = { <record>, <record> }",
  "local <+records> = { { n = <int>, w = 0.5 }, { n = 2, w = <float> } }",
  "local <+box> = { inner = <record>, n = 1 }", "local <+list> = {}\nfor k = 1, 3 do <+list>[k] = I(k + <int>) end",
  "local <+maybe> = <maybe>", "local <+maybe>\nif <bool> then <+maybe> = <int> end",
  "local function <+pure>(n)\nreturn I(n * 3 + <=int>)\nend",
  "local function <+changer>(n)\n<!int> = I(<!int> + n)\nif n > 3 then return 0 end\nreturn <!int>\nend",
}

forms.statement = {
  "<declaration>", "<declaration>", "local <+int> = <int>", "local <+int> = <int>", "local <+uint> = <uint>",
  "local <+float> = <float>", "local <+bool> = <bool>", "local <+vector> = <vector>",
  "local <+float> = 0\n<+float> = F(<+float> + <float>)", "local <+int> = <=changer>(<int>)", "<!int> = <int>",
  "<!int> = I(<!int> + <int>)", "<!float> = <float>", "<!uint> = <uint>", "<!bool> = <bool>", "<!vector> = <vector>",
  "<!maybe> = <maybe>", "<!maybe> = nil", "if not <!maybe> or <int> < <!maybe> then <!maybe> = <int> end",
  "a, b = b, <int>", "a, b = select_pair(<bool>, <int>, <int>)", "<=array>[<0..3>] = <int>",
  "<=list>[<1..3>] = <int>", "<=list>[1], <=list>[3] = <=list>[3], <=list>[1]", "<=record>.n = <int>",
  "<=record>.w = <float>", "<!record> = <record>", "<=records>[<1..2>].n = <int>", "<=records>[<1..2>] = <record>",
  "<=box>.inner.n = <int>", "advance(<=record>)", "table.sort(<=list>)",
  "table.sort(<=list>, function(p, q) return p > q end)",
  "table.insert(<=list>, <1..3>, table.remove(<=list>, <1..3>))",
  "do local tally = {}\nfor k = 1, <0..3> do tally[k * k % 3] = (tally[k * k % 3] or 0) + k end\n"
    .. "digest = note(digest, tally[<0..2>] or <int>) end",
  "for _, item in ipairs(<=records>) do item.n = I(item.n * 2 + <small>) end", "if <bool> then <leave> end",
  "if <bool> then <leave> end",
  wild = { "local <+int> = <int>\ndigest = note(digest, <+int>)\nif false then <+int> = 0.5 end" },
}

-- Statements that hold others. <turn> is the body of a loop. A loop advances on its first line, so that no cut of
-- whole lines can make it endless.
forms.compound = {
  "if <bool> then\n<block>\nend", "if <bool> then\n<block>\nelse\n<block>\nend",
  "if <bool> then\n<block>\nelseif <bool> then\n<block>\nend",
  "if <=maybe> then\ndigest = note(digest, <=maybe>)\n<block>\nend", "for <+counter> = <bounds> do\n<turn>\nend",
  "for <+counter> = <bounds> do\n<turn>\nend", "for <+step> = 0, 1, 0.25 do\n<turn>\nend",
  "for _, <+counter> in ipairs(<=list>) do\n<turn>\nend",
  "do\nlocal <+counter> = 0\nwhile <+counter> < 4 and <bool> do <+counter> = <+counter> + 1\n<turn>\nend\nend",
  "do\nlocal <+counter> = 0\nrepeat <+counter> = <+counter> + 1\ndo\n<turn>\nend\n"
    .. "local done = <bool>\nuntil done or <+counter> > 2\nend",
}

forms.bounds = {
  leaves = {
    "0, 3", "3, 0, -1", "1, 8, 3", "2, 1", "0, unroll(2)", "1, 2.5", "1, <0..4>", "<-3..3>, <-3..3>",
    "<-3..3>, <-3..3>, -1", "<-3..3>, <-3..3>, nonzero(b % 5 - 2)",
  },
  wild_leaves = { "2147483646, 2147483647", "2147483647, I(2147483648)" },
}
-- stylua: ignore end

return forms
