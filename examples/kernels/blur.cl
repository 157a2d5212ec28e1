// One direction of a blur. Colours count by their alpha, so that those of clear pixels do not bleed.
constant sampler_t edges = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;

kernel void blur(read_only image2d_t source, write_only image2d_t target, global const float *weights,
                 int reach, int2 direction) {
  int2 here = (int2)(get_global_id(0), get_global_id(1));
  float4 sum = 0;
  float total = 0;
  for (int i = -reach; i <= reach; i++) {
    float4 pixel = read_imagef(source, edges, here + i * direction);
    sum += weights[abs(i)] * pixel.w * (float4)(pixel.xyz, 1);
    total += weights[abs(i)];
  }
  write_imagef(target, here, (float4)(sum.xyz / max(sum.w, 1e-20f), sum.w / total));
}
