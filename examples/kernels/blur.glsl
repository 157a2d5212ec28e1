// One direction of a blur. Colours count by their alpha, so that those of clear pixels do not bleed.
layout(local_size_x = 16, local_size_y = 16) in;

uniform sampler2D source;
writeonly uniform image2D target;
readonly buffer Weights { float weights[]; };
uniform int reach;
uniform ivec2 direction;

void main() {
  ivec2 here = ivec2(gl_GlobalInvocationID.xy), last = textureSize(source, 0) - 1;
  vec4 sum = vec4(0);
  float total = 0;
  for (int i = -reach; i <= reach; i++) {
    vec4 pixel = texelFetch(source, clamp(here + i * direction, ivec2(0), last), 0);
    sum += weights[abs(i)] * pixel.a * vec4(pixel.rgb, 1);
    total += weights[abs(i)];
  }
  imageStore(target, here, vec4(sum.rgb / max(sum.a, 1e-20), sum.a / total));
}
