-- Lua's 64-bit integers, for the few values that need them: OpenCL C's own, and pairs of words in GLSL.
local long = { cl = {}, glsl = {} }

local opencl, glsl = long.cl, long.glsl

---Name, result, parameters, and then the result's expression in OpenCL C and in GLSL. `L` is the type itself.
---In OpenCL C that is unsigned, so that it wraps.
local FUNCTIONS = {
  { "of_int", "L", "int a", "(ulong)(long)a", "uvec2(a, a >> 31)" },
  { "of_words", "L", "uint low, uint high", "(ulong)high << 32 | low", "uvec2(low, high)" },
  { "low", "uint", "L a", "(uint)a", "a.x" },
  { "add", "L", "L a, L b", "a + b", "uvec2(a.x + b.x, a.y + b.y + uint(a.x + b.x < a.x))" },
  { "subtract", "L", "L a, L b", "a - b", "uvec2(a.x - b.x, a.y - b.y - uint(a.x < b.x))" },
  { "multiply", "L", "L a, L b", "a * b", "uvec2(a.x * b.x, cs_mul_high(a.x, b.x) + a.x * b.y + a.y * b.x)" },
  { "less", "bool", "L a, L b", "(long)a < (long)b", "a.y == b.y ? a.x < b.x : int(a.y) < int(b.y)" },
  { "below", "bool", "L a, L b", "a < b", "a.y == b.y ? a.x < b.x : a.y < b.y" },
  { "is_negative", "bool", "L a", "(long)a < 0", "int(a.y) < 0" },
  { "negate", "L", "L a", "0 - a", "cs_long_subtract(uvec2(0u), a)" },
  -- A test of the sign would become an instruction of LLVM's that Oclgrind lacks.
  { "abs", "L", "L a", "min(a, 0 - a)", "cs_long_is_negative(a) ? cs_long_negate(a) : a" },
  { "min", "L", "L a, L b", "cs_long_less(b, a) ? b : a" },
  { "max", "L", "L a, L b", "cs_long_less(a, b) ? b : a" },
  {
    "within",
    "bool",
    "L a, L least, L most",
    "!cs_long_below(cs_long_subtract(most, least), cs_long_subtract(a, least))",
  },
  -- A uint that was worked out with more bits: negative if it has wrapped once, and otherwise its low word.
  {
    "unwrap",
    "L",
    "L a",
    "a >> 32 == 0xFFFFFFFFu ? a : (uint)a",
    "uvec2(a.x, a.y == 0xFFFFFFFFu ? a.y : 0u)",
  },
  -- These three take a count from 0 to 63.
  {
    "up",
    "L",
    "L a, int n",
    "a << n",
    "n >= 32 ? uvec2(0u, a.x << (n & 31)) : uvec2(a.x << (n & 31), a.y << (n & 31) | a.x >> 1 >> (~n & 31))",
  },
  {
    "down",
    "L",
    "L a, int n",
    "a >> n",
    "n >= 32 ? uvec2(a.y >> (n & 31), 0u) : uvec2(a.x >> (n & 31) | a.y << 1 << (~n & 31), a.y >> (n & 31))",
  },
  {
    "halve",
    "L",
    "L a, int n",
    "(ulong)((long)a >> n)",
    "cs_long_down(a ^ uint(int(a.y) >> 31), n) ^ uint(int(a.y) >> 31)",
  },
  {
    "shift_left",
    "L",
    "L a, int n",
    "n <= -64 || n >= 64 ? cs_long_of_int(0) : n >= 0 ? cs_long_up(a, n) : cs_long_down(a, -n)",
  },
  { "shift_right", "L", "L a, int n", "cs_long_shift_left(a, -max(n, -64))" },
  { "modulo", "L", "L a, L b", "cs_long_subtract(a, cs_long_multiply(cs_long_floor_divide(a, b), b))" },
}

local TEXTS = {}

TEXTS.floor_divide = [[
L cs_long_floor_divide(L a, L b) {
  // Where the signs differ, -(x / y) rounded down is ~((x - 1) / y).
  bool is_negative = cs_long_is_negative(a ^ b) && a != cs_long_of_int(0);
  L q = cs_long_divide(cs_long_subtract(cs_long_abs(a), cs_long_of_int(is_negative ? 1 : 0)), cs_long_abs(b));
  return is_negative ? ~q : q;
}]]

TEXTS.remainder = [[
L cs_long_remainder(L a, L b) {
  L x = cs_long_abs(a), y = cs_long_abs(b), r = cs_long_subtract(x, cs_long_multiply(cs_long_divide(x, y), y));
  return cs_long_is_negative(a) ? cs_long_negate(r) : r;
}]]

TEXTS.gap = [[
// Has the sign of a - x, though a float may not hold a.
float cs_long_gap(L a, float x) {
  int size = $int(cs_long_low(cs_long_abs(a)) & 0xFFFFFFu), bottom = cs_long_is_negative(a) ? -size : size;
  $precise float gap = (cs_long_to_float(cs_long_subtract(a, cs_long_of_int(bottom))) - x) + $float(bottom);
  return gap;
}]]

for runtime, name in pairs({ [opencl] = "ulong", [glsl] = "uvec2" }) do
  local function add(key, text)
    runtime["long_" .. key] = text:gsub("%f[%w_]L%f[^%w_]", name)
  end
  for _, entry in ipairs(FUNCTIONS) do
    local result = runtime == glsl and entry[5] or entry[4]
    add(entry[1], ("%s cs_long_%s(%s) {\n  return %s;\n}"):format(entry[2], entry[1], entry[3], result))
  end
  for key, text in pairs(TEXTS) do
    add(key, text)
  end
end

opencl.long_divide = [[
ulong cs_long_divide(ulong a, ulong b) {
  return a / (b == 0 ? 1 : b);
}]]

opencl.long_to_float = [[
float cs_long_to_float(ulong a) {
  return (float)(long)a;
}]]

glsl.long_to_float = [[
float cs_long_to_float(uvec2 a) {
  uvec2 size = cs_long_abs(a);
  float x = float(size.y) * 4294967296.0f + float(size.x);
  return cs_long_is_negative(a) ? -x : x;
}]]

-- Long division in digits of 16 bits. It has no loop, since llvmpipe counts the turns of all of them.
glsl.quotient_digit = [[
// Divides rest * 2^16 + digit by a divisor whose top bit is set, and leaves the remainder in rest.
uint cs_quotient_digit(inout uint rest, uint digit, uint divisor) {
  uint q = rest / (divisor >> 16);
  uint have = (rest - q * (divisor >> 16)) << 16 | digit, need = q * (divisor & 0xFFFFu);
  q -= need <= have ? 0u : need - have > divisor ? 2u : 1u;
  rest = (rest << 16 | digit) - q * divisor;
  return q;
}]]

glsl.long_divide = [[
uvec2 cs_long_divide(uvec2 a, uvec2 b) {
  uint least = max(b.x, 1u), first = (a.y == 0u ? a.x : a.y) / least;
  if ((a.y | b.y) == 0u) return uvec2(first, 0u);
  // A divisor of two words is cut to its top 32 bits, which gives the quotient or one more.
  bool is_short = b.y == 0u;
  int zeros = 31 - findMSB(is_short ? least : b.y);
  uint divisor = is_short ? least << zeros : cs_long_up(b, zeros).y;
  uvec2 rest = is_short ? cs_long_up(uvec2(a.x, a.y - first * least), zeros) : cs_long_down(a, 1);
  uint q = cs_quotient_digit(rest.y, rest.x >> 16, divisor) << 16;
  q |= cs_quotient_digit(rest.y, rest.x & 0xFFFFu, divisor);
  if (is_short) return uvec2(q, first);
  q = max(q >> (31 - zeros), 1u) - 1u;
  return uvec2(cs_long_below(cs_long_subtract(a, cs_long_multiply(uvec2(q, 0u), b)), b) ? q : q + 1u, 0u);
}]]

return long
