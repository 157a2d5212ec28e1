-- Shaders that were written for Vulkan, Godot, LÖVE 12 and Shadertoy.
local support = require "spec.support"

local raises = support.raises

support.on_backend("gl", "a shader from another engine", function(gpu)
  it("may be Godot's, with sets and push constants", function()
    local program = gpu:program([=[
      #[compute]
      #version 460
      #extension GL_EXT_control_flow_attributes : require
      #define BOUND(s, b) layout(set = s, binding = b, std430)
      layout(local_size_x = 2, local_size_y = 1, local_size_z = 1) in;
      BOUND(0, 0) restrict buffer Data { float data[]; } values;
      layout(set = 1,
             binding = 0) readonly buffer Added { float added[]; };
      layout(set = 2, binding = 900, r32f) uniform readonly image2D picture;
      layout(push_constant, std430) restrict readonly uniform Params { float scale; float terms[2]; } params;
      void main() {
        uint i = gl_GlobalInvocationID.x;
        values.data[i] = values.data[i] * params.scale + added[i] + imageLoad(picture, ivec2(0)).r;
        [[unroll]] for (int k = 0; k < 2; k++) values.data[i] += params.terms[k];
      }]=])
    local values = gpu:buffer("float", { 1, 2, 3 })
    program:run(3, {
      values = values,
      added = gpu:buffer("float", { 10, 20, 30 }),
      picture = gpu:image("r32f", { 1, 1 }, { data = { 0.5 } }),
      params = { scale = 2, terms = { 100, 1000 } },
    })
    assert.same({ 1112.5, 1124.5, 1136.5 }, values:totable())
  end)

  it("may have Godot's versions, a texture with no sampler, and extensions that it does not use", function()
    local source = [=[
      #[versions]
      plain = "";
      doubled = "#define DOUBLE";
      #[compute]
      #version 450
      #VERSION_DEFINES
      #extension GL_EXT_samplerless_texture_functions : require
      #extension GL_EXT_scalar_block_layout : require
      layout(binding = 0) uniform utexture2D picture;
      layout(binding = 1) buffer V { uint v[]; };
      void main() {
        v[0] = texelFetch(picture, textureSize(picture, 0) - 1, 0).r;
      #ifdef DOUBLE
        v[0] *= 2u;
      #endif
      }]=]
    local v, picture = gpu:buffer("uint", 1), gpu:image("r32ui", { 2, 1 }, { data = { 3, 4 } })
    for expected, defines in pairs({ [4] = {}, [8] = { DOUBLE = true } }) do
      gpu:program(source, { defines = defines }):run(1, { picture = picture, v = v })
      assert.equal(expected, v:get(0))
    end
  end)

  it("takes specialisation constants as defines", function()
    local source = [[
      #version 450
      layout(local_size_x_id = 0, local_size_y = 2, local_size_z_id = 7) in;
      layout(constant_id = 0) const uint WIDTH = 4;
      layout(constant_id = 1) const bool NEGATE = true;
      layout (constant_id = 2) const float SCALE = (1.0 + 2.0);
      layout(binding = 0) buffer V { float v[]; };
      void main() { float sized[WIDTH]; v[0] = (NEGATE ? -SCALE : SCALE) / 2 + sized.length(); }]]
    local function result(defines)
      local kernel, v = gpu:program(source, { defines = defines }):kernel(), gpu:buffer("float", 1)
      kernel:run(1, { v })
      return { v:get(0), kernel.group_size }
    end
    assert.same({ 2.5, { 4, 2, 1 } }, result({}))
    assert.same({ 10.5, { 8, 2, 3 } }, result({ WIDTH = 8, NEGATE = false, SCALE = 5, local_size_z = 3 }))
    raises("argument", "WIDTH sets the size of a group", function()
      result({ WIDTH = 0 })
    end)
  end)

  it("keeps its line numbers", function()
    raises("compile", { "source:4", "missing" }, function()
      gpu:program("layout(set = 0,\nbinding = 0) buffer V { int v[]; };\nvoid main() {\nv[0] = missing; }")
    end)
  end)

  it("may be LÖVE 12's", function()
    local program = gpu:program([[
      #pragma language glsl4
      #ifdef COMPUTE
      layout(local_size_x = 2) in;
      extern number scale;
      uniform Image source;
      buffer Out { float results[]; };
      void computemain() {
        float base = scale * love_ThreadGroupID.x + love_LocalThreadIndex;
        results[love_GlobalThreadID.x] = base + Texel(source, vec2(0.5)).r;
      }
      #endif]])
    local results, source = gpu:buffer("float", 4), gpu:image("r32f", { 1, 1 }, { data = { 0.5 } })
    program:run(4, { Out = results, scale = 10, source = source })
    assert.same({ 0.5, 1.5, 10.5, 11.5 }, results:totable())
  end)

  it("may be Shadertoy's, whose y axis points up", function()
    local source = [[
      #define R iResolution
      #define w 3
      #define z 2
      float noise2(vec2 p) { return p.y; }
      void mainImage(out vec4 color, in vec2 at) {
        color += vec4(noise2(at) + iTime + iMouse.x, texture(iChannel1, at / R.xy).r, iChannelResolution[1].y, 0.25);
        color.b += texelFetch(iChannel1, ivec2(gl_FragCoord.xy), 0).r;
      }]]
    local picture, channel =
      gpu:image("rgba32f", { 1, 2 }), gpu:image("r32f", { 1, 2 }, { data = { 70, 80 } })
    gpu:program(source):run(picture, { iPicture = picture, iTime = 10, iChannel1 = channel })
    assert.same({ { 11.5, 70, 72, 1 }, { 10.5, 80, 82, 1 } }, picture:totable())
    gpu
      :program(source, { defines = { SHADERTOY_BUFFER = true } })
      :run(picture, { iPicture = picture, iChannel1 = channel })
    assert.same({ 1.5, 70, 72, 0.25 }, { picture:get(0, 0) })
  end)

  it("may use Shadertoy's old names", function()
    local picture, channel = gpu:image("rgba32f", { 1, 1 }), gpu:image("r32f", { 1, 1 }, { data = { 70 } })
    for _, own in ipairs({
      "",
      "#define iGlobalTime iTime\n",
      "#define iTime iGlobalTime\n",
      "float iGlobalTime = iTime; vec4 texture2D(sampler2D s, vec2 p) { return texture(s, p); }",
    }) do
      gpu
        :program(
          own .. "void mainImage(out vec4 c, vec2 p) { c.r = iGlobalTime + texture2D(iChannel0, p).r; }"
        )
        :run(picture, { iPicture = picture, iTime = 2, iChannel0 = channel })
      assert.equal(72, (picture:get(0, 0)))
    end
  end)

  it("may have a cube map or a volume as a channel of Shadertoy's, once it is told so", function()
    local source = "void mainImage(out vec4 c, vec2 p) { c = texture(iChannel2, vec3(0.1, 0.1, 0.9)); }"
    raises("unsupported", "SHADERTOY_CHANNEL", function()
      gpu:program(source)
    end)
    local picture = gpu:image("rgba32f", { 1, 1 })
    local layers = gpu:image("r32f", { 1, 1, 6 }, { data = support.list(6, tonumber) })
    for kind, layer in pairs({ samplerCube = 4, sampler3D = 5 }) do
      gpu
        :program(source, { defines = { SHADERTOY_CHANNEL2 = kind } })
        :run(picture, { iPicture = picture, iChannel2 = layers })
      assert.equal(layer, (picture:get(0, 0)))
    end
  end)

  it("takes 3D images for arrays and cubes", function()
    local program = gpu:program([[
      layout(local_size_x = 1) in;
      uniform sampler2DArray tiles;
      uniform samplerCube sky;
      uniform samplerCubeArray skies;
      layout(r32f) uniform image2DArray layers;
      layout(r32f) readonly uniform image2DArray same;
      layout(r32f) writeonly uniform imageCube faces;
      void main() {
        float sum = textureLod(tiles, vec3(0.5, 0.5, 7), 0).r + 100 * textureLod(sky, vec3(0, -1, 0), 0).r;
        imageStore(layers, ivec3(0, 0, 1), sum + imageLoad(same, ivec3(0)));
        imageStore(faces, ivec3(0, 0, 5), textureLod(skies, vec4(0, 0, 1, 1), 0));
      }]])
    local function counting(depth)
      return gpu:image("r32f", { 1, 1, depth }, { data = support.list(depth, tonumber) })
    end
    local layers, faces, twelve = counting(3), counting(6), counting(12)
    local arguments =
      { tiles = twelve, sky = counting(6), skies = twelve, layers = layers, same = layers, faces = faces }
    layers:clear(0.5)
    program:run(1, arguments)
    assert.same({ { 0.5, 307.5, 0.5 }, { 0, 1, 2, 3, 4, 10 } }, { layers:totable(), faces:totable() })
    arguments.same = faces
    raises("argument", "different kinds of image", function()
      program:run(1, arguments)
    end)
    arguments.sky = twelve
    raises("argument", "6 square layers", function()
      program:run(1, arguments)
    end)
  end)

  it("may state no group size", function()
    for index, size in pairs({
      ["gl_GlobalInvocationID.x"] = { 64, 1, 1 },
      ["gl_GlobalInvocationID.xy.x"] = { 8, 8, 1 },
    }) do
      local kernel = gpu:program("buffer V { int v[]; }; void main() { v[" .. index .. "]++; }"):kernel()
      local v = gpu:buffer("int", 4)
      kernel:run(3, { v })
      assert.same({ size, { 1, 1, 1, 0 } }, { kernel.group_size, v:totable() })
    end
  end)

  it("may state its group size as an expression", function()
    local kernel = gpu
      :program([[
      #define SIDE 4
      const int ROWS = 2;
      layout(local_size_x = (SIDE * SIDE),
             local_size_y = ROWS) in;
      buffer V { uint v[]; };
      shared uint held[gl_WorkGroupSize.x];
      void main() { v[0] = held.length(); }]])
      :kernel()
    local v = gpu:buffer("uint", 1)
    kernel:run({ groups = 1 }, { v })
    assert.same({ { 16, 2, 1 }, 16 }, { kernel.group_size, v:get(0) })
  end)

  it("must state a group size for shared memory, also as LÖVE's", function()
    raises("compile", { "source:1: ", "stated group size" }, function()
      gpu:program("shared int s[256]; void computemain() { s[love_LocalThreadIndex] = 1; }")
    end)
  end)

  it("is told what OpenGL lacks", function()
    for word, line in pairs({
      buffer_reference = "layout(buffer_reference) buffer Node { int next; }; void main() {}",
      sampler = "layout(set = 0, binding = 0) uniform texture2D picture; uniform sampler how; void main() {}",
      textureBuffer = "uniform textureBuffer texels; void main() {}",
      Settings = "layout(std430, binding = 0) uniform Settings { float terms[4]; }; void main() {}",
      pictures = "uniform sampler2D pictures[]; uniform int i; void main() { textureSize(pictures[i], 0); }",
      lists = "buffer List { int v[]; } lists[]; void main() { lists[gl_WorkGroupID.x].v[0] = 1; }",
      mainCubemap = "void mainCubemap(out vec4 c, vec2 p, vec3 from, vec3 ray) { c = vec4(ray, 1); }",
      scalar = "layout(scalar) buffer V { vec3 v[]; }; void main() {}",
      vertex = "#[vertex]",
      fwidth = "void mainImage(out vec4 c, vec2 p) { c = vec4(fwidth(p.x)); }",
    }) do
      raises("unsupported", { "source:2: ", "(" .. word .. ")" }, function()
        gpu:program("\n" .. line)
      end)
    end
  end)

  it("is told which extension the driver lacks", function()
    raises("unsupported", "line 2 of source asks for GL_EXT_ray_flags_primitive_culling", function()
      gpu:program("#version 450\n#extension GL_EXT_ray_flags_primitive_culling : require\nvoid main() {}")
    end)
    raises("compile", "missing", function()
      gpu:program(
        "#version 450\n#extension GL_EXT_ray_flags_primitive_culling : enable\nvoid main() { missing; }"
      )
    end)
  end)

  it("is told which function of version 460 an older driver lacks", function()
    local source = "#version 460\nbuffer V { int v[]; }; void main() { v[0] = int(anyInvocation(true)); }"
    if gpu.version:find("^OpenGL 4%.[345]") then
      raises("unsupported", { "GLSL 4.60", "anyInvocation" }, function()
        gpu:program(source)
      end)
    else
      assert.same({ "main" }, gpu:program(source).kernel_names)
    end
  end)
end)
