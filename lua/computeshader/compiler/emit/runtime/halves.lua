-- Functions on floats of 16 bits.
local runtime = {}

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

return runtime
