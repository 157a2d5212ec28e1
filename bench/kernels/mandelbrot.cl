__attribute__((reqd_work_group_size(32, 8, 1)))
kernel void mandelbrot(global int *turns, int width, float step, int most) {
  int column = get_global_id(0), row = get_global_id(1), n = 0;
  float cx = column * step - 2.0f, cy = row * step - 1.5f, x = 0.0f, y = 0.0f;
  while (n < most && x * x + y * y < 4.0f) {
    float next = x * x - y * y + cx;
    y = 2.0f * x * y + cy;
    x = next;
    n++;
  }
  turns[row * width + column] = n;
}
