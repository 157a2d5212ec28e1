#version 430
layout(local_size_x = 32, local_size_y = 8) in;
layout(std430, binding = 0) writeonly buffer After { float after[]; };
layout(std430, binding = 1) readonly buffer Before { float before[]; };
layout(location = 2) uniform int width;
layout(location = 3) uniform int height;

void main() {
  int x = int(gl_GlobalInvocationID.x), y = int(gl_GlobalInvocationID.y), i = y * width + x;
  if (x > 0 && y > 0 && x < width - 1 && y < height - 1)
    after[i] = 0.2 * (before[i] + before[i - 1] + before[i + 1] + before[i - width] + before[i + width]);
}
