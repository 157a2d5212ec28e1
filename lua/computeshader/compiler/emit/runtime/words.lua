-- Functions on integers of 32 bits.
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

runtime.word_left = [[
uint cs_word_left(uint a, int n) {
  return n <= -32 || n >= 32 ? 0u : n >= 0 ? a << n : a >> -n;
}]]

runtime.word_right = [[
uint cs_word_right(uint a, int n) {
  return n <= -32 || n >= 32 ? 0u : n >= 0 ? a >> n : a << -n;
}]]

local MUL_HIGH = [[
uint cs_mul_high(uint a, uint b) {
  uint high, low;
  umulExtended(a, b, high, low);
  return high;
}]]

local MUL_HIGH_BY_HALVES = [[
// Mesa folds umulExtended of two constants into 0.
uint cs_mul_high(uint a, uint b) {
  uint inner = (a >> 16) * (b & 0xFFFFu) + ((a & 0xFFFFu) * (b & 0xFFFFu) >> 16);
  return (a >> 16) * (b >> 16) + (inner >> 16) + (((a & 0xFFFFu) * (b >> 16) + (inner & 0xFFFFu)) >> 16);
}]]

function runtime.mul_high(target)
  return target.is_mesa and MUL_HIGH_BY_HALVES or MUL_HIGH
end

runtime.scaled = [[
// From 0 to most, by a fraction of 64 bits, so that no number is likelier than another.
uint cs_scaled(uint high, uint low, uint most) {
  uint count = most + 1u, carry = $mul_high(low, count), sum = high * count + carry;
  return count == 0u ? high : $mul_high(high, count) + (sum < carry ? 1u : 0u);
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

return runtime
