local core = require "computeshader.core"
local cs = require "computeshader"
local kernels = require "spec.support.kernels"
local support = require "spec.support"
local values = require "computeshader.programs.binary_values"

local raises = support.raises

local RICH = {
  cl = [[
    typedef float real;
    typedef struct { real gain; float3 shift; int steps[2]; } Settings;
    kernel void paint(global real *out, constant int *table, Settings settings, real extra,
                      read_only image2d_t picture, sampler_t nearest, local int *scratch) {
      scratch[0] = table[1];
      out[0] = settings.gain * read_imageui(picture, nearest, (int2)(0)).x + settings.shift.z
        + settings.steps[1] + scratch[0] + extra;
    }
    kernel void idle(int unused) {}]],
  glsl = [[
    layout(local_size_x = 1) in;
    struct Settings { float gain; vec3 shift; int steps[2]; };
    layout(binding = 3) buffer Out { float values[]; } result;
    readonly buffer Table { int table[]; };
    uniform Settings settings;
    uniform float extra = 0.5;
    uniform int unused;
    layout(r32ui) readonly uniform uimage2D picture;
    void main() {
      result.values[0] = settings.gain * imageLoad(picture, ivec2(0)).x + settings.shift.z
        + settings.steps[1] + table[1] + extra;
    }]],
}

-- A second reading of the format, from the words of docs/opencl.md.
local function word(number)
  return string.char(support.unpack(support.list(4, function(place)
    return math.floor(number / 256 ^ place) % 256
  end)))
end

local function sections_of(bytes)
  local sections, at = {}, 17
  while at <= #bytes do
    local a, b, c, d = bytes:byte(at, at + 3)
    local after = at + 4 + a + 256 * b + 65536 * c + 16777216 * d
    sections[#sections + 1], at = bytes:sub(at + 4, after - 1), after
  end
  return sections
end

local function assemble(sections, version)
  local body = ""
  for _, section in ipairs(sections) do
    body = body .. word(#section) .. section
  end
  return "\137CSB\r\n\26\n" .. word(version or 1) .. word(core.checksum(body)) .. body
end

-- The signatures of `saxpy` as format 1 first had them. They must load for good.
local FORMAT_1 = {
  cl = "{i1:{s4:names5:saxpys5:slots{"
    .. "i1:{s9:data_typet5:floats4:kinds6:buffers4:names1:ys5:reads+s4:types6:float*s6:writes+}"
    .. "i2:{s9:data_typet5:floats4:kinds6:buffers4:names1:xs5:reads+s4:types6:float*s6:writes-}"
    .. "i3:{s9:data_typet5:floats4:kinds5:values4:names1:as4:types5:float}}}}",
  gl = "{i1:{s12:declarations{"
    .. "i1:{s5:blocks1:Ys7:lengths{}s7:members{i1:{s4:names1:ys10:qualifiers{}}}s10:qualifiers{s7:bindingi0:}}"
    .. "i2:{s5:blocks1:Xs7:lengthsr1:s7:members{i1:{s4:names1:xs10:qualifiers{}}}"
    .. "s10:qualifiers{s7:bindingi1:s8:readonly+}}"
    .. "i3:{s7:lengths{}s4:names1:as10:qualifiers{s8:locationi2:s7:uniform+}s4:typet5:float}}"
    .. "s4:names4:mains12:whole_groups-}}",
}

support.on_each_backend("a binary", function(gpu)
  local saxpy = gpu:program(kernels.saxpy, { name = "my saxpy" }):binary()

  local function assert_saxpy(program)
    local y, x = gpu:buffer("float", { 1, 2, 3 }), gpu:buffer("float", { 10, 20, 30 }, { access = "read" })
    program:run(3, { y = y, x = x, a = 2 })
    program:run(2, { y, x, 1 })
    assert.same({ 31, 62, 63 }, y:totable())
  end

  it("runs as its source does, and gives a binary in turn", function()
    local loaded = gpu:program({ binary = saxpy })
    assert.same({ "my saxpy", "", false }, { loaded.name, loaded.source, loaded:reload() })
    assert_saxpy(loaded)
    assert_saxpy(gpu:program({ binary = loaded:binary() }, { name = "again" }))
  end)

  it("carries the signatures and the checks, and no state of earlier runs", function()
    local built, name = gpu:program(RICH), gpu.backend == "cl" and "paint" or "main"
    local out = gpu:buffer("float", 1)
    local arguments = {
      table = gpu:buffer("int", { 0, 1000 }, { access = "read" }),
      settings = { gain = 2, shift = { 0, 0, 10 }, steps = { 0, 100 } },
      extra = 0.25,
      picture = gpu:image("r32ui", { 1, 1 }, { data = { 3 } }),
    }
    if gpu.backend == "cl" then
      arguments.out, arguments.scratch = out, cs.local_memory(4)
      arguments.nearest = gpu:sampler({ normalized = false })
    else
      arguments.result, arguments.unused = out, 1
    end
    built:kernel(name):run(1, arguments)
    local loaded = gpu:program({ binary = built:binary() })
    assert.same(built.kernel_names, loaded.kernel_names)
    local kernel = loaded:kernel(name)
    assert.equal(tostring(built:kernel(name)), tostring(kernel))
    arguments.extra = gpu.backend == "cl" and 0.5 or nil
    kernel:run(1, arguments)
    assert.equal(1116.5, out:get(0))
    arguments.picture = gpu:image("r32f", { 1, 1 })
    raises("argument", { '"picture"', "r32f" }, function()
      kernel:run(1, arguments)
    end)
    arguments.table = out
    raises("argument", { '"table"', "int" }, function()
      kernel:run(1, arguments)
    end)
  end)

  it("may have a kernel with no parameters", function()
    local built =
      gpu:program({ cl = "kernel void idle(void) {}", glsl = "layout(local_size_x = 1) in; void main() {}" })
    local kernel = gpu:program({ binary = built:binary() }):kernel()
    kernel:run(1)
    assert.same({}, kernel.parameters)
  end)

  it("keeps a fixed group size", function()
    local kernel = gpu:program({ binary = gpu:program(kernels.reverse_groups):binary() }):kernel()
    local data = gpu:buffer("int", { 1, 2, 3, 4 })
    kernel:run(4, { data })
    assert.same({ { 4, 1, 1 }, { 4, 3, 2, 1 } }, { kernel.group_size, data:totable() })
    raises("argument", "whole groups", function()
      kernel:run(3, { data })
    end)
  end)

  it("loads from a file in another process, with no cache, and reloads", function()
    support.in_folder({ ["saxpy.bin"] = saxpy }, function(folder)
      local code = [[
        local gpu = require("computeshader").open({ backend = %q, name = %q })
        local y = gpu:buffer("float", { 1 })
        gpu:load(%q):run(1, { y = y, x = gpu:buffer("float", { 3 }), a = 2 })
        print(y)]]
      local path = folder .. "/saxpy.bin"
      local prefix = "XDG_CACHE_HOME=$(mktemp -d -p " .. support.quote(folder:match("^(.*)/")) .. ")"
      local output = support.run_lua(code:format(gpu.backend, gpu.name, path), prefix)
      assert.matches("Buffer(float[1]: 7)", output, 1, true)
      local program = gpu:load(path)
      support.write_file(path, saxpy:sub(1, -2))
      assert.matches("saxpy.bin is truncated", select(2, program:reload()), 1, true)
      assert_saxpy(program)
    end)
  end)

  it("has the documented format, and format 1 still loads", function()
    assert.equal(0xCBF43926, core.checksum("123456789"))
    local sections = sections_of(saxpy)
    assert.same({ 5, gpu.backend, "my saxpy" }, { #sections, sections[1]:match("^[^\n]*"), sections[2] })
    assert.is_true(saxpy == assemble(sections))
    sections[4] = FORMAT_1[gpu.backend]
    assert_saxpy(gpu:program({ binary = assemble(sections) }))
  end)

  it("loads and runs as release 0.1.0 saved it", function()
    local saved = require("spec.programs.format_1")[gpu.backend]
    local built = assert(core.program(gpu, saved.text, saved.flags))
    local driver = table.concat({ gpu.backend, gpu.vendor, gpu.name, gpu.version, gpu.driver }, "\n")
    local bytes = assemble({ driver, saved.name, saved.flags, saved.interfaces, core.program_binary(built) })
    local program, result = gpu:program({ binary = bytes }), gpu:buffer("float", 4)
    program:run(3, {
      result = result,
      table = gpu:buffer("int", { 100, 1000 }),
      settings = { gain = 2, shift = { 0, 0, 10 }, steps = { 0, 2 } },
      picture = gpu:image("r32ui", { 1, 1 }, { data = { 3 } }),
    })
    assert.same({ "painter", { 1116, 1116, 1116, 0 } }, { program.name, result:totable() })
  end)

  it("is refused when truncated, lengthened or altered anywhere", function()
    local random = support.random(7)
    local function refused(bytes)
      local ok, message = pcall(gpu.program, gpu, { binary = bytes })
      assert.is_false(ok)
      assert.truthy(message:find("argument error: the binary is") or message:find("has format"), message)
    end
    for round = 1, 400 do
      local at = round <= 40 and round or random(1, round % 2 == 0 and 800 or #saxpy)
      refused(saxpy:sub(1, at - 1))
      refused(
        saxpy:sub(1, at - 1) .. string.char((saxpy:byte(at) + random(1, 255)) % 256) .. saxpy:sub(at + 1)
      )
    end
    refused(saxpy .. "\n")
    refused((saxpy:gsub("\r\n", "\n")))
  end)

  it("is refused when its sections are unsound under a sound checksum", function()
    local sections = sections_of(saxpy)
    local function refused(changed)
      raises("argument", "truncated or altered", function()
        gpu:program({ binary = assemble(changed) })
      end)
    end
    refused({ support.unpack(sections, 1, 4) })
    refused({ "", support.unpack(sections) })
    for _, signatures in ipairs({
      "",
      "+",
      "{",
      "{i1:}",
      "{}}",
      "{i1:r1:}",
      "{i1:s-9:}",
      "{i1:t1:x}",
      ("{"):rep(300000),
    }) do
      sections[4] = signatures
      refused(sections)
    end
  end)

  it("is refused by another driver or release", function()
    local sections = sections_of(saxpy)
    raises("unsupported", { "format 2", "reads 1" }, function()
      gpu:program({ binary = assemble(sections, 2) })
    end)
    raises("unsupported", { "another driver", gpu.name }, function()
      support.device(gpu.backend == "cl" and "gl" or "cl"):program({ binary = saxpy })
    end)
    sections[1] = sections[1] .. ".1"
    raises("unsupported", "another driver", function()
      gpu:program({ binary = assemble(sections) })
    end)
  end)

  it("takes no options of a source's", function()
    raises("argument", 'unknown option "defines"', function()
      gpu:program({ binary = saxpy }, { defines = { N = 1 } })
    end)
    raises("argument", "nothing else", function()
      gpu:program({ binary = saxpy, cl = kernels.saxpy.cl })
    end)
    raises("argument", "must be a string", function()
      gpu:program({ binary = 1 })
    end)
  end)

  it("does not exist for a Lua kernel", function()
    local kernel = gpu:kernel({ "int[]" }, "function(out) out[0] = 1 end")
    raises("unsupported", "Lua", function()
      kernel.program:binary()
    end)
  end)
end)

describe("the encoding of signatures", function()
  it("writes a type once, however often it is used", function()
    local nested = cs.struct({ { "x", "vec3" } })
    for _ = 1, 20 do
      nested = cs.struct({ { "a", nested }, { "b", nested } })
    end
    local bytes = values.encode({ nested })
    assert.is_true(#bytes < 4000)
    local gpu = support.device("cl")
    assert.equal(gpu:sizeof(nested), gpu:sizeof(values.decode(bytes)[1]))
  end)
end)
