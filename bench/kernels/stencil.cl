__attribute__((reqd_work_group_size(32, 8, 1)))
kernel void stencil(global float *after, global const float *before, int width, int height) {
  int x = get_global_id(0), y = get_global_id(1), i = y * width + x;
  if (x > 0 && y > 0 && x < width - 1 && y < height - 1)
    after[i] = 0.2f * (before[i] + before[i - 1] + before[i + 1] + before[i - width] + before[i + width]);
}
