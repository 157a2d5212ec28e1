-- Functions on floats: conversions, and Lua's operators where a device's own differ at the edges.
local runtime = {}

runtime.to_int = [[
int cs_to_int(float x) {
  return $is_nan(x) ? 0 : x >= 2147483648.0f ? 2147483647 : $int($fmax(x, -2147483648.0f));
}]]

runtime.to_uint = [[
uint cs_to_uint(float x) {
  int whole = $to_int(x);
  return x >= 4294967296.0f ? 4294967295u : x >= 2147483648.0f ? $uint(x) : $uint(whole);
}]]

local LOW_WORD = [[
// The low 32 bits of a whole float.
int cs_low_word(float x) {
  %s$precise float rest = x - %s(x * 2.3283064365386963e-10f) * 4294967296.0f;
  return rest < 2147483648.0f ? $int(rest) : rest == 2147483648.0f ? -2147483647 - 1 : 0;
}]]

-- NVIDIA converts to 64 bits in one instruction, but a CPU's vectors cannot. Both limits end in 32 zeros.
local LOW_WORD_BY_LONG = [[
int cs_low_word(float x) {
  return (int)(uint)convert_long_sat(fmin(x, 9e18f));
}]]

-- Its OpenGL converts NaN to 0, and would make a loop of an early return.
local LOW_WORD_BY_MIX = [[
int cs_low_word(float x) {
  precise float rest = fma(roundEven(x * 2.3283064365386963e-10f), -4294967296.0f, x);
  return int(mix(rest, -2147483648.0f, rest == 2147483648.0f));
}]]

function runtime.low_word(target, language)
  -- A GPU skips the rest, which few floats need. A CPU's vectors would work out both.
  local shortcut = (target.is_cpu or target.is_llvmpipe) and ""
    or "if ($fabs(x) < 2147483648.0f) return $int(x);\n  "
  return target.ptx and LOW_WORD_BY_LONG
    or target.is_nvidia_glsl and LOW_WORD_BY_MIX
    or LOW_WORD:format(shortcut, language.round_to_even)
end

runtime.gap = [[
// Has the sign of a - x, though a float may not hold a.
float cs_gap(int a, float x) {
  int bottom = $uint(a) + 0x1000000u > 0x2000000u ? a & 255 : 0;
  $precise float gap = ($float(a - bottom) - x) + $float(bottom);
  return gap;
}]]

runtime.binary_exponent = [[
// These two are frexp's results. Zero, infinity and NaN stay as they are, and so does what is below 2^-126.
int cs_binary_exponent(float x) {
  int biased = $int($float_bits(x) >> 23 & 255u);
  return biased == 0 || biased == 255 ? 0 : biased - 126;
}]]

runtime.mantissa = [[
float cs_mantissa(float x) {
  return $bits_float($float_bits(x) - ($uint(cs_binary_exponent(x)) << 23));
}]]

runtime.nearest = [[
// Halves go up. Adding a half first could itself round up.
float cs_nearest(float x) {
  $precise float whole = floor(x), part = x - whole;
  return part >= 0.5f ? whole + 1.0f : whole;
}]]

for name, symbol in pairs({ lesser = "<", greater = ">" }) do
  runtime[name] = ([[
float cs_%s(float a, float b) {
  $precise bool is_beyond = b %s a;
  $precise float r = is_beyond ? b : a;
  return r;
}]]):format(name, symbol)
end

local DIVIDE = [[
// A GPU's quotient may be an ulp off, and then 41 / 41 would round down to 0.
float cs_divide(float a, float b) {%s
  $precise float q = a / b;
  %s
  $precise float better = fma(rest, 1.0f / b, q);
  $precise bool is_better = $fabs(better) < 3.0e38f && q != 0.0f%s;
  return is_better ? better : q;
}]]

-- GLSL lets a driver round the product of an fma, as Mesa does on some devices. Products of 12 bits are exact anyway.
local REST_BY_HALVES = [[
precise float q1 = uintBitsToFloat(floatBitsToUint(q) & 0xFFFFF000u), q2 = q - q1;
  precise float b1 = uintBitsToFloat(floatBitsToUint(b) & 0xFFFFF000u), b2 = b - b1;
  precise float rest = fma(-q2, b2, fma(-q2, b1, fma(-q1, b2, fma(-q1, b1, a))));]]

---@param target cs.Target
---@param language cs.TargetLanguage
---@return boolean
local function fuses(target, language)
  return language.is_accurate or not target.is_mesa
end

-- GLSL divides by a reciprocal, which is too small for a float when the divisor is above 2^126.
local SCALE_DOWN = [[

  precise float scale = abs(b) > 8e37f ? 0.25f : 1.0f, x = a * scale, y = b * scale;
  a = x;
  b = y;]]

-- llvmpipe gives anything for a division by what it finds to be 0, as in the first turn of a loop that it unrolls.
local AVOID_ZERO = [[

  precise float x = b == 0.0f ? a * uintBitsToFloat(floatBitsToUint(b) | 0x7F800000u) : a;
  a = x;
  b = b == 0.0f ? 1.0f : b;]]

function runtime.divide(target, language)
  local first = language.is_accurate and "" or target.is_llvmpipe and AVOID_ZERO or SCALE_DOWN
  return fuses(target, language) and DIVIDE:format(first, "$precise float rest = fma(-q, b, a);", "")
    or DIVIDE:format(first, REST_BY_HALVES, " && abs(a) > 1e-30f")
end

runtime.divide_by = [[
float cs_divide_by(float a, float high, float low) {
  $precise float q = fma(a, high, a * low);
  return q;
}]]

runtime.product_modulo = [[
// Of numbers below m, which is below 2^24. A float's quotient is near enough for the rest to fit a word.
uint cs_product_modulo(uint a, uint b, uint m) {
  return (a * b - (uint(float(a) * float(b) / float(m)) - 16u) * m) % m;
}]]

runtime.far_remainder = [[
// Of x >= y, from their mantissas and the power of two between them.
float cs_far_remainder(float x, float y) {
  uint a = floatBitsToUint(x), b = floatBitsToUint(y);
  if (a >= 0x7F800000u || b > 0x7F800000u || b == 0u) return uintBitsToFloat(0x7FC00000u);
  uint x_scale = max(a >> 23, 1u), y_scale = max(b >> 23, 1u), n = x_scale - y_scale;
  uint m = b - ((y_scale - 1u) << 23), r = (1u << (n >> 3 & 31u)) % m;
  r = (cs_product_modulo(r, r, m) << (n >> 2 & 1u)) % m;
  r = (cs_product_modulo(r, r, m) << (n >> 1 & 1u)) % m;
  r = (cs_product_modulo(r, r, m) << (n & 1u)) % m;
  r = cs_product_modulo(r, (a - ((x_scale - 1u) << 23)) % m, m);
  precise float rest = float(r) * 1.1920928955078125e-7f * uintBitsToFloat(y_scale << 23);
  return rest;
}]]

local REMAINDER = [[
float cs_float_remainder(float a, float b) {
  // The quotient is right or one too many, and what is left of x is exact.
  $precise float x = $fabs(a), y = $fabs(b), q = floor(x / y * 1.0000005f);
  %s
  $precise bool is_less = x < y, is_near = q < %s && y > 1e-30f && y < 1e30f;
  r = is_less ? x : r < 0.0f ? r + y : r;
  if (!is_less && !is_near) r = $far_remainder(x, y);
  return $bits_float($float_bits(r) | ($float_bits(a) & 0x80000000u));
}]]

function runtime.float_remainder(target, language)
  return fuses(target, language) and REMAINDER:format("$precise float r = fma(-q, y, x);", "1048576.0f")
    or REMAINDER:format(
      "precise float y1 = uintBitsToFloat(floatBitsToUint(y) & 0xFFFFF000u), r = (x - q * y1) - q * (y - y1);",
      "4096.0f"
    )
end

runtime.float_modulo = [[
// A sum that rounds to b becomes the float before it.
float cs_float_modulo(float a, float b) {
  $precise float r = cs_float_remainder(a, b), sum = r + b;
  $precise bool turns = (r < 0.0f && b > 0.0f) || (r > 0.0f && b < 0.0f);
  $precise bool reaches = sum == b && $fabs(b) <= 3.4028234e38f;
  return !turns ? r : reaches ? $bits_float($float_bits(b) - 1u) : sum;
}]]

runtime.binary_modulo = [[
// The same for a power of two from 1 up.
float cs_binary_modulo(float a, float b, float inverse) {
  $precise float r = a - floor(a * inverse) * b;
  $precise bool reaches = r >= b || r < 0.0f;
  return reaches ? b * 0.99999994f : r;
}]]

return runtime
