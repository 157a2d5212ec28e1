-- Powers, logarithms and angles. GLSL promises little of its own, and nothing far from zero.
local runtime = {}

runtime.power = [[
// Small whole exponents are exact, and a negative base takes any whole one.
float cs_power(float a, float b) {
  $precise bool is_whole = floor(b) == b;
  if (is_whole && $fabs(b) < 128.0f) {
    int n = $int($fabs(b));
    $precise float a2 = a * a, a4 = a2 * a2, a8 = a4 * a4, a16 = a8 * a8, a32 = a16 * a16;
    $precise float r = ((n & 1) != 0 ? a : 1.0f) * ((n & 2) != 0 ? a2 : 1.0f) * ((n & 4) != 0 ? a4 : 1.0f);
    r *= ((n & 8) != 0 ? a8 : 1.0f) * ((n & 16) != 0 ? a16 : 1.0f) * ((n & 32) != 0 ? a32 : 1.0f);
    r *= (n & 64) != 0 ? a32 * a32 : 1.0f;
    return b < 0.0f ? 1.0f / r : r;
  }
  float x = $fabs(a), infinity = $bits_float(0x7F800000u);
  $precise bool is_end = x == 0.0f || x == infinity || $fabs(b) == infinity;
  $precise bool has_no_value = a != 1.0f && ($is_nan(a) || $is_nan(b) || (a < 0.0f && !is_whole && !is_end));
  float size = x == 1.0f ? 1.0f : is_end ? ((x > 1.0f) == (b > 0.0f) ? infinity : 0.0f) : $positive_power(x, b);
  return has_no_value ? $bits_float(0x7FC00000u) : a < 0.0f && is_whole && floor(b * 0.5f) != b * 0.5f ? -size : size;
}]]

runtime.decimal_log = [[
// Exact at powers of ten, so that it counts digits.
float cs_decimal_log(float x) {
  float near = $binary_log(x) * 0.30103f, whole = floor(near + 0.5f);
  return cs_power(10.0f, whole) == x ? whole : near;
}]]

---OpenCL's own functions of these names are accurate everywhere.
local glsl = {}

glsl.far_quarters = [[
// x modulo 2 pi, for x from 4096 up, by the 96 bits of 2 / pi that matter at its exponent.
float cs_far_quarters(float x, out int quarters) {
  uint m = (floatBitsToUint(x) & 0x7FFFFFu) | 0x800000u, start = (floatBitsToUint(x) >> 23) - 139u, n = start & 31u;
  uvec4 w = start < 32u ? uvec4(0x000517CCu, 0x1B727220u, 0xA94FE13Au, 0xBE8FA9A6u)
    : start < 64u ? uvec4(0x1B727220u, 0xA94FE13Au, 0xBE8FA9A6u, 0xEE06DB14u)
    : start < 96u ? uvec4(0xA94FE13Au, 0xBE8FA9A6u, 0xEE06DB14u, 0xACC9E21Cu)
    : uvec4(0xBE8FA9A6u, 0xEE06DB14u, 0xACC9E21Cu, 0x820FF28Bu);
  uvec3 bits = w.xyz << n | w.yzw >> 1 >> (31u - n);
  uint low = m * bits.y + cs_mul_high(m, bits.z);
  uint high = m * bits.x + cs_mul_high(m, bits.y) + uint(low < m * bits.y);
  quarters = int((high + 0x20000000u) >> 30);
  precise float rest = (float(int(high << 2 | low >> 30)) + float(low << 2) * 2.3283064e-10f) * 3.6572952e-10f;
  return floatBitsToUint(x) >= 0x7F800000u ? uintBitsToFloat(0x7FC00000u) : rest;
}]]

glsl.sine_and_cosine = [[
// Whole quarter turns come off in parts of 12 bits, whose products are exact. Then two series will do.
vec2 cs_sine_and_cosine(float angle) {
  precise float x = abs(angle), k = roundEven(x * 0.63661975f);
  precise float r = fma(k, -4.837512969970703e-4f, fma(k, -1.5703125f, x));
  r = fma(k, -2.563344e-12f, fma(k, -7.549533620476723e-8f, r));
  int quarters = int(k);
  if (floatBitsToUint(x) >= 0x45800000u) r = cs_far_quarters(x, quarters);
  precise float z = r * r;
  precise float s = fma(fma(fma(fma(z, 2.7557319e-6f, -1.984127e-4f), z, 8.333334e-3f), z, -0.16666667f), z * r, r);
  precise float c = fma(fma(fma(fma(z, 2.4547e-5f, -1.388806e-3f), z, 4.166666e-2f), z, -0.5f), z, 1.0f);
  uvec2 signs = uvec2(quarters << 30, (quarters + 1) << 30) ^ uvec2(floatBitsToUint(angle), 0u);
  return uintBitsToFloat(floatBitsToUint((quarters & 1) == 0 ? vec2(s, c) : vec2(c, s)) ^ (signs & 0x80000000u));
}]]

glsl.sin = [[
float cs_sin(float x) {
  return cs_sine_and_cosine(x).x;
}]]

glsl.cos = [[
float cs_cos(float x) {
  return cs_sine_and_cosine(x).y;
}]]

glsl.tan = [[
float cs_tan(float x) {
  vec2 both = cs_sine_and_cosine(x);
  return both.x / both.y;
}]]

glsl.angle = [[
float cs_angle(float y, float x) {
  // Not abs, which Mesa drops from what it knows to be zero, and so leaves the sign of -0.
  uint across = floatBitsToUint(x) & 0x7FFFFFFFu, up = floatBitsToUint(y) & 0x7FFFFFFFu, most = max(across, up);
  precise float scale = most > 0x7E000000u ? 0.0625f : 1.0f;
  precise float t = uintBitsToFloat(min(across, up)) * scale / (uintBitsToFloat(most) * scale);
  t = most < 0x800000u ? 0.0f : across == up ? 1.0f : t;
  precise float z = t * t;
  precise float p = fma(fma(fma(z, 0.003866739f, -0.020026748f), z, 0.04891432f), z, -0.08009682f);
  p = fma(fma(fma(fma(fma(p, z, 0.10865759f), z, -0.14257045f), z, 0.19998681f), z, -0.33333323f), z * t, t);
  p = up > across ? 1.5707964f - p : p;
  p = floatBitsToInt(x) < 0 ? 3.1415927f - p : p;
  return uintBitsToFloat(most > 0x7F800000u ? 0x7FC00000u : floatBitsToUint(p) | (floatBitsToUint(y) & 0x80000000u));
}]]

glsl.atan = [[
float cs_atan(float x) {
  return cs_angle(x, 1.0f);
}]]

for name, operands in pairs({ asin = "x, other", acos = "other, x" }) do
  glsl[name] = ([[
float cs_%s(float x) {
  precise float other = abs(x) <= 1.0f ? sqrt((1.0f - x) * (1.0f + x)) : uintBitsToFloat(0x7FC00000u);
  return cs_angle(%s);
}]]):format(name, operands)
end

glsl.binary_log = [[
// A GPU's logarithm is near in its digits after the point, and so not near at all around 1.
float cs_binary_log(float x) {
  precise float s = (x - 1.0f) / (x + 1.0f), z = s * s;
  precise float near = fma(fma(fma(z, 0.4121986f, 0.577078f), z, 0.9617967f), z, 2.88539f) * s;
  return abs(x - 1.0f) < 0.3f ? near : log2(x);
}]]

glsl.log = [[
float cs_log(float x) {
  return cs_binary_log(x) * 0.6931472f;
}]]

glsl.positive_power = [[
float cs_positive_power(float a, float b) {
  return exp2(b * cs_binary_log(a));
}]]

glsl.sinh = [[
// Near zero the two exponentials would cancel.
float cs_sinh(float x) {
  precise float z = x * x, near = fma(fma(fma(z, 1.984127e-4f, 8.333334e-3f), z, 0.16666667f), z * x, x);
  return abs(x) > 0.5f ? sinh(x) : near;
}]]

glsl.tanh = [[
// Far from zero they would overflow.
float cs_tanh(float x) {
  precise float s = cs_sinh(abs(x) > 15.0f ? 0.0f : x), near = s * inversesqrt(fma(s, s, 1.0f));
  return abs(x) > 15.0f ? sign(x) : abs(near) > 1.0f ? sign(x) : near;
}]]

glsl.square_root = [[
// One step of Newton's method makes the root of a perfect square exact. Zero and infinity are their own roots.
float cs_square_root(float x) {
  precise float h = inversesqrt(x), part = 0.5f * h, near = x * h, root = fma(fma(-near, near, x), part, near);
  $precise bool is_end = part == h;
  return is_end ? x : root;
}
vec2 cs_square_root(vec2 v) {
  return vec2(cs_square_root(v.x), cs_square_root(v.y));
}
vec3 cs_square_root(vec3 v) {
  return vec3(cs_square_root(v.xy), cs_square_root(v.z));
}
vec4 cs_square_root(vec4 v) {
  return vec4(cs_square_root(v.xy), cs_square_root(v.zw));
}]]

for name, text in pairs(glsl) do
  runtime[name] = function(_, language)
    return not language.is_accurate and text or nil
  end
end

return runtime
