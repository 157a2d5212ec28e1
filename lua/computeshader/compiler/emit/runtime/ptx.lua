-- Functions for NVIDIA's OpenCL, which has no sub-groups but takes PTX.
local runtime = {}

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
