-- Division by a number that is the same for the whole run, for which the host has found a multiplier and two shifts.
local runtime = {}

runtime.word_quotient_by = [[
uint cs_word_quotient_by(uint a, uint multiplier, uint first, uint second) {
  uint high = $mul_high(a, multiplier);
  return (high + ((a - high) >> first)) >> second;
}]]

runtime.word_rest_by = [[
uint cs_word_rest_by(uint a, uint multiplier, uint first, uint second, uint divisor) {
  return a - cs_word_quotient_by(a, multiplier, first, second) * divisor;
}]]

runtime.quotient_by = [[
int cs_quotient_by(int a, uint multiplier, uint first, uint second) {
  return $int(cs_word_quotient_by($uint(a), multiplier, first, second));
}]]

runtime.floor_quotient_by = [[
// The quotient of a negative number is the complement of its complement's.
int cs_floor_quotient_by(int a, uint multiplier, uint first, uint second) {
  return cs_quotient_by(a ^ (a >> 31), multiplier, first, second) ^ (a >> 31);
}]]

for _, prefix in ipairs({ "", "floor_" }) do
  runtime[prefix .. "rest_by"] = ([[
int cs_%srest_by(int a, uint multiplier, uint first, uint second, uint divisor) {
  return $int($uint(a) - $uint(cs_%squotient_by(a, multiplier, first, second)) * divisor);
}]]):format(prefix, prefix)
end

return runtime
