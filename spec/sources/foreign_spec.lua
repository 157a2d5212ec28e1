-- What other people's sources do, and ours do not.
local cs = require "computeshader"
local support = require "spec.support"

local raises = support.raises

support.on_backend("cl", "OpenCL C from elsewhere", function(gpu)
  it("has the driver's layouts, with #pragma pack and anonymous members", function()
    local source = [[
      #define TWO 2
      #pragma pack(push, 1)
      typedef struct { uchar tag; int value; } A;
      #pragma pack(push, inner, TWO)
      typedef struct { uchar tag; int value; uchar last; } B;
      #pragma pack(push, 4)
      typedef struct { uchar tag; long wide; int value __attribute__((aligned(16))); } C;
      #pragma pack(pop, inner)
      typedef struct { uchar tag; union { short s; uchar three[3]; } u; int value; } D;
      #pragma pack(pop)
      typedef struct { uchar tag; A inner; int value; } E;
      _Pragma("pack(2)") typedef struct { uchar tag; int value; } F; _Pragma("pack()")
      typedef struct { uchar tag; int value __attribute__((packed)); short last; } G;
      typedef struct { uchar tag; union { float f; long l; }; struct { short s; }; int value; } H;
      #define SHOW(p) *out++ = sizeof(*p); *out++ = p[1].value;
      kernel void k(global int *out, global A *a, global B *b, global C *c, global D *d, global E *e, global F *f,
                    global G *g, global H *h, H one) {
        SHOW(a) SHOW(b) SHOW(c) SHOW(d) SHOW(e) SHOW(f) SHOW(g) SHOW(h) *out = one.value;
      }]]
    local kernel, expected = gpu:program(source):kernel(), {}
    local arguments = { gpu:buffer("int", 17) }
    for i = 2, 9 do
      local element = kernel.parameters[i].type.element
      arguments[i] = gpu:buffer(element, 2)
      local record = arguments[i]:get(1)
      record.value = 1000 + i
      arguments[i]:set(1, record)
      expected[2 * i - 3], expected[2 * i - 2] = gpu:sizeof(element), record.value
    end
    arguments[10], expected[17] = arguments[9]:read({ offset = 1 }), 1009
    kernel:run(1, arguments)
    assert.same(expected, arguments[1]:totable())
    assert.equal(5, expected[1])
    arguments[2] = gpu:buffer(cs.struct { { "tag", "uchar" }, { "value", "int" } }, 2)
    raises("argument", "takes a buffer of A", function()
      kernel:run(1, arguments)
    end)
  end)

  it("takes the compiler's branch, whatever the compiler defines", function()
    local source = [[
      #if INT_MAX > 32767 && defined(INFINITY) && -1 > 0u
      typedef float standard;
      #else
      typedef int standard;
      #endif
      #ifdef as_float
      typedef float own;
      #else
      typedef int own;
      #endif
      kernel void k(global float *out, standard a, own b) { out[0] = a; out[1] = b; }]]
    local out = gpu:buffer("float", 2)
    gpu:program(source):run(1, { out, 3, 4 })
    assert.same({ 3, 4 }, out:totable())
  end)

  it("takes false for a pointer that it tests", function()
    local kernel =
      gpu:program("kernel void k(global int *out, global int *bias) { *out = bias ? *bias : -1; }")
    local out, bias = gpu:buffer("int", 1), gpu:buffer("int", { 7 })
    for _, given in ipairs({ false, bias, false }) do
      kernel:run(1, { out = out, bias = given })
      assert.equal(given and 7 or -1, out:get(0))
    end
    raises("argument", "never tests it for NULL", function()
      kernel:run(1, { false, bias })
    end)
  end)
end)

support.on_backend("gl", "GLSL from elsewhere", function(gpu)
  local HEAD = "layout(local_size_x = 64) in; buffer V { int v[]; };\n"

  it("includes guarded headers many times, and from each other", function()
    local guarded = '#ifndef %s\n#define %s\n#include "%s"\nconst int %s = %d;%s\n#endif\n'
    local files = {
      a = guarded:format("A", "A", "b", "a", 1, ("\n" .. (" "):rep(700) .. "// padding"):rep(100)),
      b = guarded:format("B", "B", "a", "b", 2, ""),
      main = ('#include "a"\n'):rep(64) .. HEAD .. "void main() { v[0] = a + b; }",
    }
    support.in_folder(files, function(folder)
      local v = gpu:buffer("int", 1)
      gpu:load(folder .. "/main"):run(1, { v })
      assert.equal(3, v:get(0))
    end)
  end)

  it("runs only whole groups of a loop that strides by them", function()
    for _, loop in ipairs({
      "uint i = gl_GlobalInvocationID.x; i < 1000u; i += gl_NumWorkGroups.x * gl_WorkGroupSize.x",
      "uint i = gl_WorkGroupID.x * 500u + gl_LocalInvocationIndex; i < gl_WorkGroupID.x * 500u + 500u; i += 64u",
    }) do
      local program, v =
        gpu:program(HEAD .. "void main() { for (" .. loop .. ") v[i] = 1; }"), gpu:buffer("int", 1000)
      raises("argument", "{ groups = 2 }", function()
        program:run(100, { v })
      end)
      program:run({ groups = 2 }, { v })
      assert.equal(("\1\0\0\0"):rep(1000), v:read())
    end
  end)

  it("names the line of a colour code at the start of a Lua file", function()
    support.in_folder({ ["k.lua"] = "\27[0mreturn {}" }, function(folder)
      raises("compile", "k.lua:1:", function()
        gpu:load(folder .. "/k.lua")
      end)
    end)
  end)
end)
