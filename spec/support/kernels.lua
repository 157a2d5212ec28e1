-- Small kernels in both languages.
return {
  saxpy = {
    cl = [[
      kernel void saxpy(global float *y, global const float *x, float a) {
        y[get_global_id(0)] += a * x[get_global_id(0)];
      }]],
    glsl = [[
      layout(local_size_x = 64) in;
      layout(binding = 0) buffer Y { float y[]; };
      layout(binding = 1) readonly buffer X { float x[]; };
      layout(location = 2) uniform float a;
      void main() { y[gl_GlobalInvocationID.x] += a * x[gl_GlobalInvocationID.x]; }]],
  },
  -- Counts the items that run, and notes the largest of their ids on each axis.
  census = {
    cl = [[
      kernel void census(global uint *tally) {
        atomic_inc(tally);
        for (int axis = 0; axis < 3; axis++) atomic_max(tally + 1 + axis, (uint)get_global_id(axis));
      }]],
    glsl = [[
      layout(local_size_x = 4, local_size_y = 2) in;
      buffer Tally { uint tally[]; };
      void main() {
        atomicAdd(tally[0], 1u);
        for (int axis = 0; axis < 3; axis++) atomicMax(tally[1 + axis], gl_GlobalInvocationID[axis]);
      }]],
  },
  reverse_groups = {
    cl = [[
      __attribute__((reqd_work_group_size(4, 1, 1))) kernel void reverse(global int *data) {
        local int held[4];
        held[get_local_id(0)] = data[get_global_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
        data[get_global_id(0)] = held[3 - get_local_id(0)];
      }]],
    glsl = [[
      layout(local_size_x = 4) in;
      buffer Data { int data[]; };
      shared int held[4];
      void main() {
        held[gl_LocalInvocationID.x] = data[gl_GlobalInvocationID.x];
        barrier();
        data[gl_GlobalInvocationID.x] = held[3u - gl_LocalInvocationID.x];
      }]],
  },
  -- Takes longer the more turns it is given.
  churn = {
    cl = [[
      kernel void churn(global uint *state, int turns) {
        uint value = state[get_global_id(0)];
        for (int i = 0; i < turns; i++) value = (value ^ (value >> 7)) * 1664525u + 1u;
        state[get_global_id(0)] = value;
      }]],
    glsl = [[
      layout(local_size_x = 64) in;
      buffer State { uint state[]; };
      uniform int turns;
      void main() {
        uint value = state[gl_GlobalInvocationID.x];
        for (int i = 0; i < turns; i++) value = (value ^ (value >> 7)) * 1664525u + 1u;
        state[gl_GlobalInvocationID.x] = value;
      }]],
  },
}
