local cs = require "computeshader"
local kernels = require "spec.support.kernels"
local support = require "spec.support"

local raises = support.raises

local HEADERS = {
  ["lib/twice.h"] = '#include "real.h"\nreal twice(real x);',
  ["real.h"] = "typedef float real;",
}
local TWICE = '#include "lib/twice.h"\nreal twice(real x) { return FACTOR * x; }'
local APPLY = [[
  #include <lib/twice.h>
  kernel void apply(global real *data, real extra) { data[get_global_id(0)] = twice(data[get_global_id(0)]) + extra; }]]

support.on_backend("cl", "separate compilation", function(gpu)
  local twice = gpu:compile(TWICE, { headers = HEADERS, options = "-D FACTOR=2", name = "twice" })
  local apply = gpu:compile(APPLY, { headers = HEADERS, name = "apply" })

  local function assert_applies(program)
    local data = gpu:buffer("float", { 1, 2 })
    program:kernel("apply"):run(data, { data = data, extra = 0.5 })
    assert.same({ 2.5, 4.5 }, data:totable())
  end

  it("links objects into a program with names, types and a binary", function()
    local program = gpu:link({ apply, twice, gpu:compile(kernels.saxpy.cl) })
    assert.equal("Program(apply + twice + source: apply, saxpy)", tostring(program))
    assert_applies(program)
    assert_applies(gpu:program({ binary = program:binary() }))
    raises("argument", { '"data"', "float" }, function()
      program:kernel("apply"):run(1, { gpu:buffer("int", 1), 0 })
    end)
  end)

  it("links through a library, which may go before the program", function()
    local library = gpu:link({ twice }, { options = "-create-library" })
    assert.equal("Program(twice: not linked)", tostring(library))
    local program = gpu:link({ apply, library })
    library:release()
    assert_applies(program)
  end)

  it("gives the signatures that the driver gives a whole program", function()
    local source = [[
      typedef struct { float3 a; int b; } Pair;
      typedef global float *floats;
      #define KERNEL(name) __kernel __attribute__((reqd_work_group_size(1, 1, 1))) void name
      kernel void declared(int a);
      KERNEL(many)(__global const Pair *restrict a, global unsigned int *const b, constant int c[4], floats d,
                   local float4 *e, const Pair f, int8 g __attribute__((unused)), read_only image2d_t h,
                   __write_only image2d_t i, sampler_t j, global void *k, unsigned l) {}
      void helper(int a) {}]]
    local bare, quiet = source .. " kernel void none(void) {} void kernel empty() {}", { options = "-w" }
    local reflected, linked = gpu:program(source, quiet):kernel(), gpu:link({ gpu:compile(bare, quiet) })
    -- Beside a kernel with no parameters, a whole program's signatures come from the source too.
    for _, program in ipairs({ linked, gpu:program(bare, quiet) }) do
      assert.same({ "many", "none", "empty" }, program.kernel_names)
      assert.equal(tostring(reflected), tostring(program:kernel("many")))
      program:kernel("none"):run(1)
      program:kernel("empty"):run(1)
    end
    local function bytes(access)
      return gpu:buffer("uint8", 64, { access = access })
    end
    local arguments =
      { bytes("read"), bytes(), bytes("read"), bytes(), cs.local_memory(16), { a = { 1, 2, 3 }, b = 4 } }
    arguments.g, arguments.j, arguments.k, arguments.l = support.list(8, math.abs), gpu:sampler(), bytes(), 1
    arguments.h = gpu:image("rgba8", { 1, 1 }, { access = "read" })
    arguments.i = gpu:image("rgba8", { 1, 1 }, { access = "write" })
    linked:kernel("many"):run(1, arguments)
    arguments[2] = bytes("read")
    raises("argument", { '"b"', "may write" }, function()
      linked:kernel("many"):run(1, arguments)
    end)
  end)

  it("gives a mistake's line in a header", function()
    raises("compile", { "real.h:2", "nonsense" }, function()
      gpu:compile('#include "real.h"', { headers = { ["real.h"] = "\nnonsense x;" } })
    end)
  end)

  it("raises for what is missing or defined twice", function()
    raises("link", "apply", function()
      gpu:link({ apply })
    end)
    raises("link", "both define the kernel apply", function()
      gpu:link({ apply, twice, apply })
    end)
    raises("link", "twice", function()
      gpu:link({ apply, twice, twice })
    end)
  end)

  it("tells objects from programs", function()
    raises("argument", "not linked", function()
      apply:kernel("apply")
    end)
    raises("unsupported", "not linked", function()
      apply:binary()
    end)
    raises("argument", "linked already", function()
      gpu:link({ gpu:program(kernels.saxpy) })
    end)
    raises("argument", "nothing to link", function()
      gpu:link({})
    end)
    raises("argument", "object 1 must be a Program", function()
      gpu:link({ APPLY })
    end)
    raises("unsupported", 'cs.open("cl")', function()
      support.device("gl"):compile(APPLY)
    end)
  end)
end)

support.on_backend("cl", "built-in kernels", function(gpu)
  local offered = table.concat(gpu:info("built_in_kernels"), " ")

  it("raise where the device has no such one", function()
    raises(offered == "" and "unsupported" or "argument", "built-in kernel", function()
      gpu:program({ builtin = "nothing" })
    end)
  end)
end)
