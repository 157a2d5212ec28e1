-- The functions that generated code calls, in what OpenCL C and GLSL share. `$name` is a language's word,
-- or a cast. A language that has a word of the same name needs none of these.
local runtime = {}

runtime.magnitude = [[
// With no test of the sign, from which NVIDIA concludes that the result fits an int.
uint cs_magnitude(int a) {
  return min($uint(a), 0u - $uint(a));
}]]

runtime.uint_divide = [[
uint cs_uint_divide(uint a, uint b) {
  return b == 0u ? 0u : a / b;
}]]

runtime.uint_modulo = [[
uint cs_uint_modulo(uint a, uint b) {
  return b == 0u ? 0u : a % b;
}]]

runtime.int_divide = [[
int cs_int_divide(int a, int b) {
  uint x = cs_magnitude(a), y = cs_magnitude(b), q = cs_uint_divide(x, y);
  return $int((a ^ b) >= 0 || b == 0 ? q : q * y == x ? 0u - q : ~q);
}]]

runtime.int_remainder = [[
int cs_int_remainder(int a, int b) {
  uint r = cs_uint_modulo(cs_magnitude(a), cs_magnitude(b));
  return $int(a < 0 ? 0u - r : r);
}]]

runtime.int_modulo = [[
int cs_int_modulo(int a, int b) {
  int r = cs_int_remainder(a, b);
  return r != 0 && (r ^ b) < 0 ? r + b : r;
}]]

runtime.shift_left = [[
uint cs_shift_left(uint a, int n) {
  return n <= -32 || n >= 32 ? 0u : n >= 0 ? a << n : a >> -n;
}]]

runtime.shift_right = [[
uint cs_shift_right(uint a, int n) {
  return n <= -32 || n >= 32 ? 0u : n >= 0 ? a >> n : a << -n;
}]]

runtime.mul_high = [[
uint cs_mul_high(uint a, uint b) {
  uint high, low;
  umulExtended(a, b, high, low);
  return high;
}]]

runtime.mul_high_by_halves = [[
// Mesa folds umulExtended of two constants into 0.
uint cs_mul_high_by_halves(uint a, uint b) {
  uint inner = (a >> 16) * (b & 0xFFFFu) + ((a & 0xFFFFu) * (b & 0xFFFFu) >> 16);
  return (a >> 16) * (b >> 16) + (inner >> 16) + (((a & 0xFFFFu) * (b >> 16) + (inner & 0xFFFFu)) >> 16);
}]]

runtime.trailing_zeros = [[
int cs_trailing_zeros(uint a) {
  uint below = ~a & (a - 1u);
  return $popcount(below);
}]]

runtime.hash = [[
uint cs_hash(uint h, uint word) {
  h = (h ^ word) + 0x9E3779B9u;
  h = (h ^ (h >> 16)) * 0x7FEB352Du;
  h = (h ^ (h >> 15)) * 0x846CA68Bu;
  return h ^ (h >> 16);
}]]

runtime.to_int = [[
int cs_to_int(float x) {
  return isnan(x) ? 0 : x >= 2147483648.0f ? 2147483647 : $int($fmax(x, -2147483648.0f));
}]]

runtime.to_uint = [[
uint cs_to_uint(float x) {
  int whole = $to_int(x);
  return x >= 4294967296.0f ? 4294967295u : x >= 2147483648.0f ? $uint(x) : $uint(whole);
}]]

runtime.divide = [[
// A GPU's quotient may be an ulp off, and then 41 / 41 would round down to 0.
float cs_divide(float a, float b) {
  $precise float q = a / b;
  $precise float better = fma(fma(-q, b, a), 1.0f / b, q);
  return $fabs(better) < 3.0e38f && q != 0.0f ? better : q;
}]]

runtime.float_remainder = [[
float cs_float_remainder(float a, float b) {
  // The divisor in two halves, whose products with a quotient of 12 bits are exact.
  precise float y = abs(b), r = abs(a);
  precise float high = uintBitsToFloat(floatBitsToUint(y) & 0xFFFFF000u), low = y - high;
  precise float q = floor(r / y * (1.0f / 16777216.0f) * 0.9999f) * 16777216.0f;
  r = (r - q * high) - q * low;
  q = floor(r / y * (1.0f / 4096.0f) * 0.9999f) * 4096.0f;
  r = (r - q * high) - q * low;
  q = floor(r / y * 0.9999f);
  r = (r - q * high) - q * low;
  q = floor(r / y * 0.9999f);
  r = r - q * y;
  r = r >= y ? r - y : r;
  return abs(a) < y ? a : a < 0.0f ? -r : r;
}]]

runtime.float_modulo = [[
float cs_float_modulo(float a, float b) {
  float r = $float_remainder(a, b);
  return (r < 0.0f && b > 0.0f) || (r > 0.0f && b < 0.0f) ? r + b : r;
}]]

runtime.power = [[
// Small whole exponents are exact, and a negative base takes any whole one.
float cs_power(float a, float b) {
  bool is_whole = floor(b) == b;
  if (is_whole && $fabs(b) < 64.0f) {
    int n = $int($fabs(b));
    $precise float a2 = a * a, a4 = a2 * a2, a8 = a4 * a4, a16 = a8 * a8;
    $precise float r = ((n & 1) != 0 ? a : 1.0f) * ((n & 2) != 0 ? a2 : 1.0f) * ((n & 4) != 0 ? a4 : 1.0f);
    r *= ((n & 8) != 0 ? a8 : 1.0f) * ((n & 16) != 0 ? a16 : 1.0f) * ((n & 32) != 0 ? a16 * a16 : 1.0f);
    return b < 0.0f ? 1.0f / r : r;
  }
  uint special = a != 0.0f ? 0x7FC00000u : b > 0.0f ? 0u : 0x7F800000u;
  if (a == 0.0f || (a < 0.0f && !is_whole)) return $bits_float(special);
  float size = pow($fabs(a), b);
  return a < 0.0f && floor(b * 0.5f) != b * 0.5f ? -size : size;
}]]

runtime.decimal_log = [[
// Exact at powers of ten, so that it counts digits.
float cs_decimal_log(float x) {
  float near = log2(x) * 0.30103f, whole = floor(near + 0.5f);
  return cs_power(10.0f, whole) == x ? whole : near;
}]]

runtime.angle = [[
float cs_angle(float y, float x) {
  return x == 0.0f && y == 0.0f ? 0.0f : atan(y, x);
}]]

runtime.round_to_half = [[
// To the nearest half, and ties to even. Drivers differ in how packHalf2x16 rounds.
float cs_round_to_half(float x) {
  uint bits = floatBitsToUint(x), size = bits & 0x7FFFFFFFu;
  uint normal = (size + 0xFFFu + ((size >> 13) & 1u)) & 0xFFFFE000u;
  uint small = floatBitsToUint(roundEven(abs(x) * 16777216.0f) * (1.0f / 16777216.0f));
  size = size > 0x7F800000u ? 0x7FC00000u : normal > 0x477FE000u ? 0x7F800000u : size < 0x38800000u ? small : normal;
  return uintBitsToFloat(size | (bits & 0x80000000u));
}]]

-- OpenCL only. Without an extension, a half can be reached only through a pointer.

runtime.from_half = [[
float cs_from_half(ushort bits) {
  return vload_half(0, (const half*)&bits);
}]]

runtime.to_half = [[
ushort cs_to_half(float x) {
  ushort bits;
  vstore_half(x, 0, (half*)&bits);
  return bits;
}]]

-- NVIDIA's OpenCL only, which has no sub-groups but takes PTX.

runtime.lane = [[
int cs_lane(void) {
  int lane;
  __asm__("mov.u32 %0, %%laneid;" : "=r"(lane));
  return lane;
}]]

runtime.subgroup_barrier = [[
void cs_subgroup_barrier(void) {
  __asm__ volatile("bar.warp.sync 0xffffffff;" ::: "memory");
}]]

runtime.ballot = [[
uint cs_ballot(int condition) {
  uint mask;
  __asm__ volatile("{ .reg .pred p; setp.ne.s32 p, %1, 0; vote.sync.ballot.b32 %0, p, 0xffffffff; }"
                   : "=r"(mask) : "r"(condition));
  return mask;
}]]

runtime.agree = [[
uint cs_agree(uint bit) {
  uint mask;
  __asm__ volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.ballot.b32 %0, p, 0xffffffff;"
                   " @!p not.b32 %0, %0; }" : "=r"(mask) : "r"(bit));
  return mask;
}]]

for name, mode in pairs({ shuffle = "idx", shuffle_up = "up", shuffle_down = "down", shuffle_xor = "bfly" }) do
  runtime[name] = ([[
uint cs_%s(uint word, uint lane) {
  uint result;
  __asm__ volatile("shfl.sync.%s.b32 %%0, %%1, %%2, %d, 0xffffffff;" : "=r"(result) : "r"(word), "r"(lane));
  return result;
}]]):format(name, mode, mode == "up" and 0 or 31)
end

runtime.add_float = [[
float cs_add_float(global float* place, float value) {
  float old;
  __asm__ volatile("atom.global.add.f32 %0, [%1], %2;" : "=f"(old) : "l"(place), "f"(value) : "memory");
  return old;
}]]

return runtime
