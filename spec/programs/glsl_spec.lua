local cs = require "computeshader"
local support = require "spec.support"

local raises = support.raises

support.on_backend("gl", "GLSL", function(gpu)
  -- A kernel that stores each of the expressions in `result`.
  local function kernel_of(declarations, expressions)
    local body = {}
    for i, expression in ipairs(expressions) do
      body[i] = ("result[%d] = float(%s);"):format(i - 1, expression)
    end
    local frame =
      "layout(local_size_x = 1) in;\n%s\nlayout(binding = 7) buffer Result { float result[]; };\nvoid main() { %s }"
    local kernel = gpu:program(frame:format(declarations, table.concat(body, " "))):kernel()
    return function(arguments)
      arguments.result = gpu:buffer("float", #expressions)
      kernel:run(1, arguments)
      return arguments.result:totable()
    end,
      kernel
  end

  it("takes uniforms of every type", function()
    local run = kernel_of(
      "uniform bool b; uniform bvec2 bs; uniform ivec3 i; uniform uvec4 u; uniform double d; uniform dvec2 ds;"
        .. "uniform mat2 m; uniform mat3x2 wide; uniform dmat3 dm; uniform mat4 many[3];",
      {
        "b",
        "bs.y",
        "i.z",
        "u.w",
        "(d - 1.0lf) * 1099511627776.0lf",
        "ds.y",
        "m[0][1]",
        "wide[2][0]",
        "dm[1][2]",
        "many[2][3][0]",
      }
    )
    local four = { { 1, 2, 3, 4 }, { 5, 6, 7, 8 }, { 9, 10, 11, 12 }, { 13, 14, 15, 16 } }
    local arguments =
      { b = true, bs = { true, false }, i = { 1, 2, -3 }, u = { 1, 2, 3, 4 }, d = 1 + 2 ^ -40, ds = { 5, 6 } }
    arguments.m, arguments.wide = { { 1, 2 }, { 3, 4 } }, { { 1, 2 }, { 3, 4 }, { 5, 6 } }
    arguments.dm, arguments.many = { { 1, 2, 3 }, { 4, 5, 6 }, { 7, 8, 9 } }, { four, four, four }
    assert.same({ 1, 0, -3, 4, 1, 6, 2, 5, 6, 13 }, run(arguments))
  end)

  it("takes arrays and structs of uniforms, whole, whatever the driver trimmed", function()
    local run, kernel = kernel_of(
      "const int N = 2; struct Light { vec3 color; float unused; float power[N]; };"
        .. "uniform float a[4], first_only[2 * N]; uniform Light lights[N], sun; uniform int grid[2][3];",
      { "a[3]", "first_only[0]", "lights[1].color.z", "lights[1].power[1]", "sun.power[0]", "grid[1][2]" }
    )
    local light = { color = { 1, 2, 3 }, unused = 0, power = { 4, 5 } }
    local arguments =
      { a = { 1, 2, 3, 4 }, first_only = { 9, 8, 7, 6 }, lights = { light, light }, sun = light }
    arguments.grid = { { 1, 2, 3 }, { 4, 5, 6 } }
    assert.same({ 4, 9, 3, 5, 4, 6 }, run(arguments))
    arguments.sun = gpu:pack(kernel.parameters[4].type, light)
    assert.same({ 4, 9, 3, 5, 4, 6 }, run(arguments))
    arguments.a[5] = 5
    raises("argument", 'argument "a": expected a list of 4, not of 5', function()
      run(arguments)
    end)
    arguments.a[5], arguments.lights[2] = nil, { color = { 1, 2, 3 } }
    raises("argument", 'argument "lights", entry 2: the field "unused" is missing', function()
      run(arguments)
    end)
  end)

  it("accepts what the driver optimised away, and nothing undeclared", function()
    local run = kernel_of(
      "uniform float used, spare; uniform sampler2D idle; buffer Idle { int nothing[]; };"
        .. "\n#if 0\nuniform int hidden;\n#endif",
      { "used" }
    )
    assert.same(
      { 1 },
      run({ used = 1, spare = 2, idle = gpu:image("r8", { 1, 1 }), nothing = gpu:buffer("int", 1) })
    )
    raises("argument", 'unknown argument "hidden"', function()
      run({ used = 1, hidden = 2, nothing = gpu:buffer("int", 1) })
    end)
  end)

  it("gives a uniform that is left out its initial value, not the last run's", function()
    local run, kernel =
      kernel_of("uniform float scale = 2.5; uniform int pair[2] = int[](3, 4);", { "scale", "pair[1]" })
    assert.same({ 2.5, 4 }, run({}))
    assert.same({ 7, 9 }, run({ scale = 7, pair = { 8, 9 } }))
    local result = gpu:buffer("float", 2)
    kernel.program:kernel():run(1, { result = result })
    assert.same({ 2.5, 4 }, result:totable())
  end)

  it("lays out blocks as the driver reflects them", function()
    for declaration, size in pairs({
      ["layout(std140) uniform B { float e[18]; };"] = 288,
      ["layout(std140) uniform B { mat3 e; };"] = 48,
      ["layout(std140) buffer B { mat2 e; };"] = 32,
      ["layout(std430) buffer B { mat2 e; };"] = 16,
    }) do
      local _, kernel = kernel_of(declaration, { declaration:find("mat") and "e[1][1]" or "e[17]" })
      assert.equal(size, gpu:sizeof(kernel.parameters[1].type), declaration)
    end
  end)

  it("takes a uniform block as a table, bytes or a buffer, by any of its names", function()
    local run, kernel = kernel_of(
      "struct P { vec2 at; float m; };"
        .. "uniform Scene { float e[3]; layout(row_major) mat2x3 r; P p[2]; bool on; } scene;"
        .. "uniform Only { vec2 lone; };",
      { "scene.e[2]", "scene.r[1][2]", "scene.r[0][1]", "scene.p[1].m", "scene.on", "lone.y" }
    )
    local p, expected = { at = { 1, 2 }, m = 8 }, { 3, 6, 2, 8, 1, 9 }
    local scene, scene_type =
      { e = { 1, 2, 3 }, r = { { 1, 2, 3 }, { 4, 5, 6 } }, p = { p, p }, on = true },
      kernel.parameters[1].type
    assert.same(expected, run({ scene = scene, lone = { 0, 9 } }))
    assert.same(expected, run({ Scene = gpu:pack(scene_type, scene), Only = { lone = { 0, 9 } } }))
    assert.same(expected, run({ gpu:buffer(scene_type, { scene }), { 0, 9 } }))
    raises("argument", "bytes", function()
      run({ scene = "short", lone = { 0, 9 } })
    end)
  end)

  it("takes storage blocks in any layout, and refuses a buffer of another", function()
    local run, kernel = kernel_of(
      "struct P { float a; vec2 b[2]; }; layout(std140) buffer Wide { float wide[]; };"
        .. "layout(std140) buffer Ps { P ps[]; }; buffer Mixed { uint count; vec4 items[]; } mixed;",
      { "wide[1]", "ps[1].b[1].y", "mixed.count", "mixed.items[1].w", "mixed.items.length()" }
    )
    local p, Mixed =
      { a = 1, b = { { 2, 3 }, { 4, 5 } } }, cs.struct { { "count", "uint" }, { "items", "vec4[2]" } }
    local arguments = {
      wide = gpu:buffer(kernel.parameters[1].type, { 1, 2 }),
      ps = gpu:buffer(kernel.parameters[2].type, { p, p }),
      mixed = gpu:buffer(Mixed, { { count = 7, items = { { 1, 2, 3, 4 }, { 5, 6, 7, 8 } } } }),
    }
    assert.same({ 2, 5, 7, 8, 2 }, run(arguments))
    assert.same({ 1, 2 }, arguments.wide:totable())
    arguments.wide = gpu:buffer("float", 8)
    raises("argument", { "16 bytes apart", "kernel.parameters" }, function()
      run(arguments)
    end)
  end)

  it("refuses a buffer shorter than its block, and sees an empty one as empty", function()
    local run = kernel_of(
      "buffer Fixed { float fixed_part[4]; }; buffer Open { float open[]; };",
      { "fixed_part[3]", "open.length()" }
    )
    assert.same({ 4, 0 }, run({ gpu:buffer("float", { 1, 2, 3, 4 }), gpu:buffer("float", 0) }))
    raises("argument", "at least 16 bytes", function()
      run({ gpu:buffer("float", 3), gpu:buffer("float", 0) })
    end)
  end)

  it("reads small integers packed in a uint block", function()
    local run = kernel_of("buffer Words { uint words[]; };", { "words[0] >> 16", "words[1]" })
    assert.same({ 2, 3 }, run({ gpu:buffer("uint16", { 1, 2, 3 }) }))
  end)

  it("parts colliding bindings, and then asks for names", function()
    local run = kernel_of(
      "layout(binding = 0) buffer A { float a[]; }; layout(binding = 0) buffer B { float b[]; };"
        .. "buffer C { float v[]; } c[2];",
      { "a[0]", "b[0]", "c[0].v[0]", "c[1].v[0]" }
    )
    local buffers = support.list(4, function(i)
      return gpu:buffer("float", { i })
    end)
    assert.same({ 0, 1, 2, 3 }, run({ a = buffers[1], B = buffers[2], c = { buffers[3], buffers[4] } }))
    raises("argument", "by these names: a, b, c, result", function()
      run({ buffers[1], { buffers[3], buffers[4] } })
    end)
  end)

  it("counts in atomic counters", function()
    local program = gpu:program([[
      layout(local_size_x = 8) in;
      layout(binding = 1, offset = 0) uniform atomic_uint up;
      layout(binding = 1, offset = 4) uniform atomic_uint down;
      void main() { atomicCounterIncrement(up); atomicCounterDecrement(down); }]])
    local counters = gpu:buffer("uint", { 0, 100 })
    program:run(20, { up = counters, down = counters })
    assert.same({ 20, 80 }, counters:totable())
    raises("argument", "same buffer", function()
      program:run(20, { up = counters, down = gpu:buffer("uint", 2) })
    end)
  end)

  it("takes arrays of samplers, and checks images against their declarations", function()
    local run = kernel_of("uniform sampler2D t[2]; layout(r32f) readonly uniform image2D picture;", {
      "texelFetch(t[0], ivec2(0), 0).r",
      "texelFetch(t[1], ivec2(0), 0).r",
      "imageLoad(picture, ivec2(0)).r",
    })
    local one, two =
      gpu:image("r32f", { 1, 1 }, { data = { 1 } }),
      gpu:image("r32f", { 1, 1 }, { data = { 2 }, access = "read" })
    assert.same({ 1, 2, 2 }, run({ t = { one, two }, picture = two }))
    raises("argument", "format r32f, not rgba8", function()
      run({ t = { one, two }, picture = gpu:image("rgba8", { 1, 1 }) })
    end)
    raises("unsupported", "sampler1D", function()
      kernel_of("uniform sampler1D sky;", { "textureLod(sky, 1.0, 0).r" })({ sky = one })
    end)
  end)

  it("builds version 330 with extensions", function()
    local picture = gpu:image("r32f", { 3, 1 })
    gpu
      :program([[
      #version 330
      #extension GL_ARB_compute_shader : require
      #extension GL_ARB_shader_image_load_store : require
      layout(local_size_x = 2) in;
      layout(r32f) uniform image2D picture;
      #if __VERSION__ == 330 && defined(GL_ARB_compute_shader)
      uniform int turns[1];
      #endif
      void main() {
        float sum = 0.0;
        for (int i = 0; i < turns[0]; i++) sum += 1.0;
        imageStore(picture, ivec2(gl_GlobalInvocationID.xy), vec4(sum));
      }]])
      :run(1, { picture, { 5 } })
    assert.same({ 5, 0, 0 }, picture:totable())
  end)

  it("gives a link error for a function with no body, and has no global offset", function()
    raises("link", "absent", function()
      kernel_of("float absent();", { "absent()" })
    end)
    raises("unsupported", "offset", function()
      select(2, kernel_of("", { "1" })):run(1, { result = gpu:buffer("float", 1) }, { offset = 1 })
    end)
  end)
end)
