#version 430
layout(local_size_x = 32, local_size_y = 8) in;
layout(std430, binding = 0) writeonly buffer Turns { int turns[]; };
layout(location = 1) uniform int width;
layout(location = 2) uniform float step;
layout(location = 3) uniform int most;

void main() {
  int column = int(gl_GlobalInvocationID.x), row = int(gl_GlobalInvocationID.y), n = 0;
  float cx = column * step - 2.0, cy = row * step - 1.5, x = 0.0, y = 0.0;
  while (n < most && x * x + y * y < 4.0) {
    float next = x * x - y * y + cx;
    y = 2.0 * x * y + cy;
    x = next;
    n++;
  }
  turns[row * width + column] = n;
}
