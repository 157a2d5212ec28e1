local cs = require "computeshader"
local feature = require "spec.support.feature"
local kernels = require "spec.support.kernels"
local spirv = require "spec.support.spirv"
local support = require "spec.support"

local raises = support.raises

local function saxpy_for(backend)
  return backend == "cl" and spirv.from_cl(kernels.saxpy.cl) or spirv.from_glsl(kernels.saxpy.glsl)
end

support.on_each_backend("SPIR-V", function(gpu)
  local it_loads = feature(gpu.features.spirv, "spirv")

  local function assert_saxpy(program)
    local y, x = gpu:buffer("float", 64), gpu:buffer("float", support.list(64, math.abs), { access = "read" })
    program:run(y, { y = y, x = x, a = 2 })
    program:run(y, { y, x, 0.5 })
    assert.equal(63 * 2.5, y:get(63))
    raises("argument", { '"y"', "float" }, function()
      program:run(64, { gpu:buffer("int", 64), x, 1 })
    end)
  end

  it_loads("runs by name and by position: from bytes, from a file and as a binary #spirv", function()
    local bytes = saxpy_for(gpu.backend)
    local program = gpu:program({ spirv = bytes })
    assert.matches("(y: float[], ", tostring(program:kernel()), 1, true)
    assert_saxpy(program)
    if gpu.backend == "cl" then
      assert_saxpy(gpu:program({ binary = program:binary() }))
    else
      raises("unsupported", "keep the module", function()
        program:binary()
      end)
    end
    support.in_folder({ ["saxpy.spv"] = bytes }, function(folder)
      assert_saxpy(gpu:load(folder .. "/saxpy.spv"))
    end)
  end)

  it_loads("runs with its names stripped #spirv", function()
    local kernel =
      gpu:program({ spirv = spirv.edit(saxpy_for(gpu.backend), "Op%a*Name [^\n]*", "") }):kernel()
    local y = gpu:buffer("float", 64)
    y:fill(1)
    kernel:run(y, { y, y, 2 })
    assert.equal(3, y:get(5))
    assert.matches(gpu.backend == "cl" and "arg3: float" or "location2: float", tostring(kernel))
  end)

  it_loads("runs whole groups #spirv", function()
    local source = kernels.reverse_groups
    local bytes = gpu.backend == "cl" and spirv.from_cl(source.cl)
      or spirv.from_glsl(source.glsl, "-G --auto-map-bindings")
    local kernel, data = gpu:program({ spirv = bytes }):kernel(), gpu:buffer("int", { 1, 2, 3, 4 })
    kernel:run({ groups = 1 }, { data })
    assert.same({ { 4, 1, 1 }, { 4, 3, 2, 1 } }, { kernel.group_size, data:totable() })
    raises("argument", "whole groups", function()
      kernel:run(3, { data })
    end)
  end)

  it_loads("is refused when it is malformed #spirv", function()
    local bytes, random = saxpy_for(gpu.backend), support.random(3)
    local function refused(fragment, bad)
      raises("compile", fragment, function()
        gpu:program({ spirv = bad })
      end)
    end
    refused("not a whole", "")
    refused("not a whole", kernels.saxpy.cl)
    refused("not a whole", bytes:sub(1, 16) .. "\1" .. bytes:sub(18))
    refused("cut short", bytes .. "\0\0\0\0")
    refused("has not been defined", spirv.edit(bytes, "OpStore %S+", "OpStore %%nothing"))
    for _ = 1, 25 do
      refused("SPIR-V", bytes:sub(1, 4 * random(0, #bytes / 4 - 1)))
    end
  end)

  it_loads("is refused when it is the other backend's #spirv", function()
    local ok, message = pcall(gpu.program, gpu, { spirv = saxpy_for(gpu.backend == "cl" and "gl" or "cl") })
    assert.is_false(ok)
    assert.matches(('cs.open("%s")'):format(gpu.backend == "cl" and "gl" or "cl"), message, 1, true)
  end)

  it_loads("is refused when it needs what the driver lacks #spirv", function()
    local bytes = saxpy_for(gpu.backend)
    local lines = { '%%99 = OpExtInstImport "SPV_AMD_shader_ballot"' }
    lines[2] = (gpu.backend == "gl" or gpu.extensions.cl_khr_spirv_queries)
        and 'OpExtension "SPV_KHR_ray_tracing"'
      or nil
    for _, line in pairs(lines) do
      raises("unsupported", line:match('".*"'), function()
        gpu:program({ spirv = spirv.edit(bytes, "%S+ = OpExtInstImport", line .. "\n%0") })
      end)
    end
  end)

  it_loads("needs the validator, unless it is unchecked #spirv", function()
    support.in_folder(
      { ["saxpy.spv"] = saxpy_for(gpu.backend), ["spirv-val"] = "#!/bin/sh\nexit 127\n" },
      function(folder)
        support.shell("chmod +x " .. support.quote(folder .. "/spirv-val"))
        local code = [[
        local gpu, path = require("computeshader").open(%q), %q
        print(select(2, pcall(gpu.load, gpu, path)), gpu:load(path, { unchecked = true, name = "trusted" }))]]
        local output = support.run_lua(
          code:format(gpu.backend, folder .. "/saxpy.spv"),
          "PATH=" .. support.quote(folder) .. ":$PATH"
        )
        assert.matches("unsupported error: .*spirv%-tools.*Program%(trusted", output)
      end
    )
  end)

  if not gpu.features.spirv then
    it("raises on a device that takes none", function()
      raises("unsupported", "takes no SPIR-V", function()
        gpu:program({ spirv = "" })
      end)
    end)
  end
end)

support.on_backend("cl", "SPIR-V", function(gpu)
  local it_loads = feature(gpu.features.spirv, "spirv")

  it_loads("takes integers of either sign, structs as lists, and every kind of object #spirv", function()
    local program = gpu:program({
      spirv = spirv.from_cl([[
      typedef struct { float gain; float3 shift; uint steps[2]; } Settings;
      typedef struct __attribute__((packed)) { char a; int b; } Tight;
      kernel void gather(global long *out, constant uint *table, Settings one, global const Settings *many, Tight tight,
                         uint big, int negative, uchar2 small, local int *scratch, global const void *anything) {
        scratch[0] = ((global const int *)anything)[0];
        long all[] = { table[1], one.shift.z, one.steps[1], many[1].steps[0], tight.b,
                       big, negative, small.y, scratch[0] };
        for (int i = 0; i < 9; i++) out[i] = all[i];
      }
      kernel void copy(read_only image2d_t from, sampler_t how, write_only image2d_t to) {
        write_imagef(to, (int2)(0), read_imagef(from, how, (float2)(0.5f)));
      }]]),
    })
    assert.same({ "gather", "copy" }, program.kernel_names)
    local settings = cs.struct({ { "gain", "float" }, { "shift", "vec3" }, { "steps", "uint[2]" } })
    local value, out = { gain = 1, shift = { 2, 3, 4 }, steps = { 5, 4e9 } }, gpu:buffer("int64", 9)
    local arguments = {
      out = out,
      table = gpu:buffer("uint", { 0, 3e9 }, { access = "read" }),
      one = { 1, { 2, 3, 4 }, { 5, 4e9 } },
      many = gpu:buffer(settings, { value, value }),
      tight = { 1, -6 },
      big = 4294967295,
      negative = -7,
      small = { 0, 200 },
      scratch = cs.local_memory(4),
      anything = gpu:buffer("int", { 8 }),
    }
    local gather = program:kernel("gather")
    for _, one in ipairs({ arguments.one, gpu:pack(settings, value) }) do
      arguments.one = one
      gather:run(1, arguments)
      assert.same({ 3e9, 4, 4e9, 5, -6, 4294967295, -7, 200, 8 }, out:totable())
    end
    for name, wrong in pairs({
      big = 2 ^ 32,
      negative = 0.5,
      table = gpu:buffer("float", 2),
      many = gpu:buffer("vec4", 6),
    }) do
      local right = arguments[name]
      arguments[name] = wrong
      raises("argument", name, function()
        gather:run(1, arguments)
      end)
      arguments[name] = right
    end
    local to = gpu:image("r32f", { 1, 1 })
    program:kernel("copy"):run(1, { gpu:image("r32f", { 1, 1 }, { data = { 9 } }), gpu:sampler(), to })
    assert.equal(9, to:get(0, 0))
  end)

  feature(gpu.features.spirv and gpu.features.pipes, "pipes")("takes pipes #spirv", function()
    local program = gpu:program({
      spirv = spirv.from_cl([[
      kernel void put(write_only pipe int line, int value) { write_pipe(line, &value); }
      kernel void get(read_only pipe int line, global int *out) { read_pipe(line, out); }]]),
    })
    local line, out = gpu:pipe("int", 1), gpu:buffer("int", 1)
    program:kernel("put"):run(1, { line, 42 })
    program:kernel("get"):run(1, { line, out })
    assert.equal(42, out:get(0))
  end)

  it_loads("is refused when it is for another kind of device #spirv", function()
    raises("unsupported", "spir64", function()
      gpu:program({ spirv = spirv.from_cl(kernels.saxpy.cl, "-target spir") })
    end)
    local bytes = saxpy_for("cl")
    raises("unsupported", "is SPIR-V 1.9", function()
      gpu:program({ spirv = bytes:sub(1, 5) .. "\9" .. bytes:sub(7) }, { unchecked = true })
    end)
  end)
end)

support.on_backend("gl", "SPIR-V", function(gpu)
  local it_loads = feature(gpu.features.spirv, "spirv")

  it_loads("takes every kind of uniform and block, as GLSL does #spirv", function()
    local source = [[
      layout(local_size_x = 1) in;
      struct Light { vec3 colour; float power[2]; };
      layout(std430, binding = 3) writeonly buffer Out { float values[]; } result;
      layout(std430, binding = 0) readonly buffer Table { uint count; Light entries[]; };
      layout(std430, binding = 1) readonly buffer Pair { int value; } pair[2];
      layout(std140, binding = 0, row_major) uniform Scene { mat2x3 turn; Light fixed_lights[2]; float last; };
      layout(location = 1) uniform Light lights[2];
      layout(location = 8) uniform mat2 skew;
      layout(location = 9) uniform float extra = 0.5;
      layout(location = 10) uniform ivec2 grid[2][2];
      layout(location = 20) uniform int unused;
      layout(binding = 2, r32ui) readonly uniform uimage2D picture;
      layout(binding = 1) uniform sampler2D maps[2];
      layout(binding = 0, offset = 4) uniform atomic_uint counter;
      void main() {
        float all[] = { count, entries[0].power[1], pair[1].value, turn[1][2], fixed_lights[1].power[1], last,
          lights[1].power[1], skew[0][1], extra, grid[1][1].x, imageLoad(picture, ivec2(0)).x,
          textureLod(maps[1], vec2(0.5), 0).x, atomicCounterIncrement(counter) };
        for (int i = 0; i < 13; i++) result.values[i] = all[i];
      }]]
    local function light(power)
      return { colour = { 0, 0, 0 }, power = { 0, power } }
    end
    local entry = cs.struct({ { "colour", "vec3" }, { "power", "float[2]" } })
    local table_type = cs.struct({ { "count", "uint" }, { "entries", cs.array(entry, 1) } })
    local loaded = gpu:program({ spirv = spirv.from_glsl(source) })
    for _, program in ipairs({
      gpu:program("#version 450\n" .. source),
      loaded,
    }) do
      local arguments = {
        result = gpu:buffer("float", 13),
        Table = gpu:buffer(table_type, { { count = 1, entries = { light(2) } } }, { access = "read" }),
        pair = { gpu:buffer("int", 1), gpu:buffer("int", { 3 }) },
        Scene = { turn = { { 0, 0, 0 }, { 0, 0, 4 } }, fixed_lights = { light(0), light(5) }, last = 6 },
        lights = { light(0), light(7) },
        skew = { { 0, 8 }, { 0, 0 } },
        grid = { { { 0, 0 }, { 0, 0 } }, { { 0, 0 }, { 10, 0 } } },
        unused = 1,
        picture = gpu:image("r32ui", { 1, 1 }, { data = { 11 } }),
        maps = {
          gpu:image("r32f", { 1, 1 }),
          { gpu:image("r32f", { 1, 1 }, { data = { 12 } }), gpu:sampler() },
        },
        counter = gpu:buffer("uint", { 0, 13 }),
      }
      program:run(1, arguments)
      assert.same({ 1, 2, 3, 4, 5, 6, 7, 8, 0.5, 10, 11, 12, 13 }, arguments.result:totable())
      arguments.picture = gpu:image("r32i", { 1, 1 })
      raises("argument", "format r32ui", function()
        program:run(1, arguments)
      end)
    end
  end)

  it_loads("gives the right number after a long loop, or says that it cannot #spirv", function()
    local bytes = spirv.from_glsl([[
      layout(local_size_x = 1) in;
      layout(binding = 0) buffer State { int state; };
      layout(location = 0) uniform int turns;
      void main() { for (int i = 0; i < turns; i++) atomicAdd(state, 1); }]])
    local parse, target =
      require "computeshader.sources.spirv.parse", require "computeshader.sources.spirv.glsl"
    spirv.validate((target.prepare({ features = { loop_limit = true } }, parse(bytes, "wrapped"))))
    local kernel = gpu:program({ spirv = bytes }):kernel()
    local function count(turns)
      local state = gpu:buffer("int", 1)
      kernel:run(1, { state = state, turns = turns })
      return state:get(0)
    end
    assert.same({ 1000, 2 }, { count(1000), #kernel.parameters })
    if gpu.features.loop_limit then
      raises("kernel", "cut a loop short", function()
        count(200000)
      end)
    else
      assert.equal(200000, count(200000))
    end
  end)

  it_loads("is refused when OpenGL could not bind it #spirv", function()
    local bytes = saxpy_for("gl")
    for fragment, bad in pairs({
      ["share binding 0"] = spirv.edit(bytes, "Binding 1", "Binding 0"),
      ["needs a binding below"] = spirv.edit(bytes, "Binding 1", "Binding 4000000000"),
      ["needs a location"] = spirv.edit(bytes, "OpDecorate %%a Location 2", ""),
      ["Vulkan's"] = spirv.edit(bytes, "DescriptorSet 0", "DescriptorSet 1"),
    }) do
      raises("unsupported", fragment, function()
        gpu:program({ spirv = bad })
      end)
    end
    raises("link", "binding", function()
      gpu:program({ spirv = spirv.edit(bytes, "Binding 1", "Binding 255") }):kernel()
    end)
  end)
end)
