local cs = require "computeshader"
local feature = require "spec.support.feature"
local support = require "spec.support"

local raises = support.raises

support.on_backend("cl", "OpenCL C", function(gpu)
  local it_with_double = feature(gpu.features.double, "double")

  -- Runs one item of a kernel whose first parameter is `global float *out`, or of the type `element`.
  local function results(source, count, arguments, options, element)
    arguments.out = gpu:buffer(element or "float", count)
    gpu:program(source, options):run(1, arguments)
    return arguments.out:totable()
  end

  it("has several kernels a file", function()
    local program =
      gpu:program("kernel void two(global int *v) { *v *= 2; } kernel void one(global int *v) { ++*v; }")
    local v = gpu:buffer("int", { 3 })
    program:kernel("one"):run(1, { v })
    program:kernel("two"):run(1, { v })
    assert.same({ { "two", "one" }, 8 }, { program.kernel_names, v:get(0) })
    raises("argument", "(two, one)", function()
      program:run(1, { v })
    end)
    raises("argument", 'did you mean "one"', function()
      program:kernel("onr")
    end)
  end)

  it("takes 40 parameters", function()
    local declared = support.list(40, function(i)
      return "short p" .. i
    end)
    local body = table.concat(declared, "; "):gsub("short p(%d+)", "out[%1] = p%1")
    local source = ("kernel void k(%s, global float *out) { %s; }"):format(table.concat(declared, ", "), body)
    assert.same(support.list(40, tonumber), results(source, 40, support.list(40, tonumber)))
  end)

  it_with_double("sees through typedefs, macros and the driver's own conditions", function()
    local source = [[
      #ifdef cl_khr_fp64
      #pragma OPENCL EXTENSION cl_khr_fp64 : enable
      typedef double real;
      #else
      typedef float real;
      #endif
      #if __OPENCL_VERSION__ >= 120 && !defined(NARROW)
      typedef unsigned long int wide;
      #else
      typedef char wide;
      #endif
      #define PASTE(a, b) a##b
      #define VECTOR(type, n) PASTE(type, n)
      typedef VECTOR(DATA_TYPE, 2) pair;
      typedef real scalar, *unused;
      typedef enum { SMALL = 1, LARGE = SMALL << 2 } size;
      kernel void k(global scalar *out, DATA_TYPE alpha, scalar beta, wide big, pair two, size s, unsigned flag) {
        out[0] = alpha; out[1] = beta; out[2] = big; out[3] = two.y; out[4] = s; out[5] = flag;
      }]]
    for _, options in ipairs({
      { defines = { DATA_TYPE = "float" } },
      { options = "-cl-mad-enable -D DATA_TYPE=float" },
    }) do
      local arguments = { alpha = 1.5, beta = 0.1, big = 2 ^ 40, two = { 1, 2 }, s = 4, flag = true }
      assert.same({ 1.5, 0.1, 2 ^ 40, 2, 4, 1 }, results(source, 6, arguments, options, "double"))
    end
  end)

  it("takes structs and wide vectors by value", function()
    local source = [[
      #define N (1 + 2)
      typedef struct Inner Inner;
      struct Inner { char tag; float3 at; };
      typedef struct { Inner parts[N]; unsigned short count; float weights[sizeof(int2)][8]; } Outer;
      struct __attribute__((packed)) Tight { char a; int b; };
      typedef struct { char a; int b __attribute__((aligned(16))); union { int i; float f; } u; } Loose;
      kernel void k(global float *out, Outer o, struct Tight t, constant Loose *l, float16 wide, int8 ints) {
        out[0] = o.parts[2].at.z; out[1] = o.count; out[2] = o.weights[7][7]; out[3] = t.b;
        out[4] = l->b; out[5] = l->u.f; out[6] = wide.sf; out[7] = ints.s7;
      }]]
    local inner, eight = { tag = 1, at = { 1, 2, 3 } }, support.list(8, tonumber)
    local arguments = {
      o = {
        parts = { inner, inner, inner },
        count = 65535,
        weights = { eight, eight, eight, eight, eight, eight, eight, eight },
      },
      t = "\1" .. gpu:pack("int", -9),
      l = gpu:buffer(
        gpu:program(source):kernel().parameters[4].type,
        { { a = 1, b = 5, u = gpu:pack("float", 0.5) } }
      ),
      wide = support.list(16, tonumber),
      ints = eight,
    }
    assert.same({ 3, 65535, 7, -9, 5, 0.5, 15, 7 }, results(source, 8, arguments))
    arguments.t = "1234"
    raises("argument", { 'argument "t"', "5 bytes" }, function()
      results(source, 8, arguments)
    end)
  end)

  it("checks a buffer against what the pointer points at", function()
    local program = gpu:program([[
      typedef struct { float x, y; } Point;
      kernel void points(global Point *p) { p->y = 2; }
      kernel void fours(global float4 *p) { p->y = 2; }
      kernel void threes(global float3 *p) { p->y = 2; }
      kernel void anything(global void *p) { ((global float *)p)[1] = 2; }]])
    local Point = cs.struct { { "x", "float" }, { "y", "float" } }
    for name, fitting in pairs({
      points = { Point, "float", "vec2" },
      fours = { "float", "vec4" },
      anything = { "int" },
    }) do
      for _, spec in ipairs(fitting) do
        local buffer = gpu:buffer(spec, 4)
        program:kernel(name):run(1, { buffer })
        assert.equal(gpu:pack("float", 2), buffer:read():sub(5, 8))
      end
    end
    for name, spec in pairs({ points = "int", threes = "float", fours = "vec3" }) do
      raises("argument", "not of " .. spec, function()
        program:kernel(name):run(1, { gpu:buffer(spec, 4) })
      end)
    end
    local points = program:kernel("points")
    assert.equal("Kernel(points(p: Point[]))", tostring(points))
    assert.same({ { x = 0, y = 0 } }, gpu:buffer(points.parameters[1].type, 1):totable())
  end)

  it("takes local and constant pointers", function()
    local program = gpu:program([[
      __kernel void k(__global int *data, __local int *held, __constant int *bias) {
        held[get_local_id(0)] = data[get_global_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
        data[get_global_id(0)] = held[1 - get_local_id(0)] + *bias;
      }]])
    local data, bias = gpu:buffer("int", { 1, 2, 3, 4 }), gpu:buffer("int", { 10 }, { access = "read" })
    program:run(4, { data, cs.local_memory(8), bias }, { group_size = 2 })
    assert.same({ 12, 11, 14, 13 }, data:totable())
    for expected, held in pairs({ ["cs.local_memory"] = 8, ["limits.local_memory"] = cs.local_memory(2 ^ 40) }) do
      raises("argument", expected, function()
        program:run(4, { data, held, bias }, { group_size = 2 })
      end)
    end
    raises("argument", "constant memory", function()
      program:run(4, { data, cs.local_memory(8), gpu:buffer("int", 2 ^ 24) }, { group_size = 2 })
    end)
    raises("argument", "group_size", function()
      program:run({ groups = 2 }, { data, cs.local_memory(8), bias })
    end)
  end)

  it("takes a global offset", function()
    local marks = gpu:buffer("int", 5)
    local program = gpu:program("kernel void k(global int *m) { m[get_global_id(0)] += 1; }")
    program:run(2, { marks }, { offset = 3 })
    program:run(2, { marks })
    assert.same({ 1, 1, 0, 1, 1 }, marks:totable())
  end)

  it("gives a link error for a function with no body", function()
    raises("link", "absent", function()
      gpu:program("int absent(int); kernel void k(global int *v) { *v = absent(*v); }")
    end)
  end)

  it("times out on a wait, and not on the next", function()
    local state = gpu:buffer("uint", 64)
    gpu:program(require("spec.support.kernels").churn):run(1, { state, 2 ^ 26 })
    local done = gpu.main_queue:sync_event()
    assert.same({ false, false, true, true }, { done:wait(0), done:ready(), done:wait(), done:ready() })
  end)
end)
