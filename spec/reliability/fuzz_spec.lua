-- `make soak` sets SPEC_SCALE to 1, for a million calls. SPEC_SEED gives other runs.
local kernels = require "spec.support.kernels"
local preprocessor = require "computeshader.sources.preprocessor"
local scanner = require "computeshader.sources.scanner"
local support = require "spec.support"

local SCALE, SEED = tonumber(os.getenv("SPEC_SCALE") or 0.02), tonumber(os.getenv("SPEC_SEED") or 1)

local function mutate(random, text, pieces)
  for _ = 1, random(1, 4) do
    local at, how = random(1, #text + 1), random(1, 4)
    local from = random(1, #text + 1)
    local piece = how == 1 and ""
      or how == 2 and text:sub(from, from + random(0, 30))
      or pieces[random(1, #pieces)]
    text = text:sub(1, at - 1) .. piece .. text:sub(at + (how == 4 and 0 or random(0, 8)))
  end
  return text
end

-- Returns how many of the mutants were taken.
local function try_mutants(count, texts, pieces, take)
  local random, taken = support.random(SEED), 0
  for _ = 1, count do
    local mutant = mutate(random, texts[random(1, #texts)], pieces)
    local ok, message = pcall(function()
      take(mutant)
    end)
    assert(
      ok or message:find("^[^\n]-_spec%.lua:%d+: %l+ error: "),
      ("%s\nfor %q"):format(tostring(message), mutant)
    )
    taken = taken + (ok and 1 or 0)
  end
  return taken
end

local DECLARATIONS = {
  cl = [[
    #define PAIR(a, b) a##b
    #if 1 + 2 * 3 > 6 && !defined(ABSENT)
    typedef PAIR(float, 4) wide;
    #endif
    enum { N = 2 << 1 };
    typedef struct __attribute__((aligned(16))) point {
      wide at; unsigned char tag[N][2]; struct { long a, *b; } inner;
    } Point;
    typedef union { int i; float f; } either;
    kernel void k(global const Point *restrict points, either e, local float *l, read_only image2d_t i) {}]],
  glsl = [[
    #version 430 core
    #define COUNT (2 + 1)
    const int N = COUNT * 2;
    struct Light { vec3 at; mat3x2 shape[N]; };
    layout(local_size_x = 8) in;
    layout(std140, binding = 1, row_major) uniform Scene { Light lights[2]; float gain; } scene;
    layout(std430) readonly buffer Data { uint count; Light rest[]; };
    layout(rgba8, binding = 2) uniform writeonly image2D target, others[2];
    uniform float[3] weights = float[](1.0, 2.0, 3.0);
    shared int held[N];
    void main() { for (;;) {} }]],
}
-- stylua: ignore
local SOURCE_PIECES = {
  "{", "}", "(", ")", "[", "]", ";", ",", "*", "=", "\n", "\\\n", "/*", "//", '"', "'", "\0", "\255",
  "#", "##", "...", "/ 0", "-1", "99999999999999999999", "0x", "1e999", " struct ", " typedef ", " enum ",
  " uniform ", " buffer ", " layout(", " const ", " N ", "\n#if ", "\n#else\n", "\n#endif\n",
  "\n#define ", "\n#include ", "\n#undef N\n", "\n#line 7\n", " defined ", " sizeof(", "[]", "<<",
}
-- stylua: ignore
local TYPE_PIECES = {
  "[", "]", "[]", "[0]", "[-1]", "[4294967296]", "[99999999999999999999]", "x", "3", "16", "u", "d", " ", "%", "\0",
}

support.on_each_backend("fuzzing #long", function(gpu)
  it("the interface gives only the library's errors, and leaves no object", function()
    support.in_folder({}, function(folder)
      local command = "timeout 3000 %s spec/reliability/fuzz.lua %s %d %d %s"
      local calls = math.floor(1e6 * SCALE)
      local output, status =
        support.shell(command:format(support.interpreter, gpu.backend, calls, SEED, support.quote(folder)))
      assert.equal(0, status, output)
      for outcome, share in pairs({ fine = 0.3, argument = 0.1, lifetime = 0.01, kernel = 0 }) do
        assert.is_true(tonumber(output:match(outcome .. " (%d+)") or 0) > calls * share, output)
      end
    end)
  end)

  it("the scanner of declarations gives only the library's errors", function()
    local language, dialect = gpu.shading_language, gpu.dialect
    local surroundings = { defines = {}, folders = {} }
    function surroundings.read()
      return nil, "there is no such file"
    end
    function surroundings.ask(condition)
      return #condition % 2 == 0
    end
    local texts = { DECLARATIONS[language], DECLARATIONS[language], kernels.reverse_groups[language] }
    local taken = try_mutants(1e5 * SCALE, texts, SOURCE_PIECES, function(text)
      local unit = preprocessor.run(text, "mutant", "", surroundings)
      dialect.assemble(unit, scanner.scan(unit.tokens, dialect.layout_rules), "", gpu)
    end)
    assert.is_true(taken > 1e4 * SCALE)
  end)

  it("the names of types gives a type that packs and unpacks, or an error", function()
    local texts = { "float", "uint8[3]", "vec3[2][4]", "dmat4x3", "uchar16", "intx8", "half[]" }
    local taken = try_mutants(5e5 * SCALE, texts, TYPE_PIECES, function(name)
      local size = gpu:sizeof(name)
      if size < 4096 then
        assert(gpu:pack(name, gpu:unpack(name, ("\0"):rep(size))) == ("\0"):rep(size))
      end
    end)
    assert.is_true(taken > 1e3 * SCALE)
  end)
end)
