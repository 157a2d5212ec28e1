-- Sources for the specs of sharing, windows and LÖVE.
local kernels = {}

-- Pixel (x, y) of an rgba8 image becomes the bytes x, y, blue, 255.
kernels.paint = {
  cl = [[
    kernel void paint(write_only image2d_t picture, int blue) {
      int x = get_global_id(0), y = get_global_id(1);
      write_imagef(picture, (int2)(x, y), (float4)(x, y, blue, 255) / 255.0f);
    }
  ]],
  glsl = [[
    layout(local_size_x = 8, local_size_y = 8) in;
    layout(rgba8) writeonly uniform image2D picture;
    uniform int blue;
    void main() {
      ivec2 at = ivec2(gl_GlobalInvocationID.xy);
      imageStore(picture, at, vec4(at, blue, 255) / 255.0);
    }
  ]],
}

function kernels.painted(width, height, blue)
  local pixels = {}
  for i = 0, width * height - 1 do
    pixels[i + 1] = string.char(i % width, math.floor(i / width), blue, 255)
  end
  return table.concat(pixels)
end

kernels.add = {
  cl = [[
    kernel void add(global int *sums, global const int *terms) { sums[get_global_id(0)] += terms[get_global_id(0)]; }
  ]],
  glsl = [[
    layout(local_size_x = 8) in;
    buffer Sums { int sums[]; };
    readonly buffer Terms { int terms[]; };
    void main() { sums[gl_GlobalInvocationID.x] += terms[gl_GlobalInvocationID.x]; }
  ]],
}

-- The red of each pixel in the first row, from 0 to 255.
kernels.reds = {
  cl = [[
    kernel void take(read_only image2d_t picture, global int *reds) {
      reds[get_global_id(0)] = round(255 * read_imagef(picture, (int2)(get_global_id(0), 0)).x);
    }
  ]],
  glsl = [[
    layout(local_size_x = 8) in;
    uniform sampler2D picture;
    buffer Reds { int reds[]; };
    void main() {
      reds[gl_GlobalInvocationID.x] = int(round(255.0 * texelFetch(picture, ivec2(gl_GlobalInvocationID.x, 0), 0).x));
    }
  ]],
}

return kernels
