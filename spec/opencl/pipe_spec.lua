local cs = require "computeshader"
local feature = require "spec.support.feature"
local support = require "spec.support"

local raises = support.raises

local SOURCE = [[
  typedef struct { int id; float2 at; } Note;
  kernel void produce(write_only pipe Note notes, global int *refused) {
    Note note = { get_global_id(0), (float2)(0.5f, 2.0f) };
    if (write_pipe(notes, &note) != 0) atomic_inc(refused);
  }
  kernel void consume(read_only pipe Note notes, global float *out) {
    Note note;
    if (read_pipe(notes, &note) == 0) out[note.id] = note.id * note.at.y + note.at.x;
  }]]
local NOTE = cs.struct({ { "id", "int" }, { "at", "vec2" } })
local OPTIONS = { options = "-cl-std=CL2.0" }

support.on_backend("cl", "a pipe", function(gpu)
  local it_pipes = feature(gpu.features.pipes, "pipes")

  it_pipes("carries values between kernels, however they were built", function()
    local whole = gpu:program(SOURCE, OPTIONS)
    for _, program in ipairs({
      whole,
      gpu:program({ binary = whole:binary() }),
      gpu:link({ gpu:compile(SOURCE, OPTIONS) }),
    }) do
      local notes, refused, out = gpu:pipe(NOTE, 4), gpu:buffer("int", 1), gpu:buffer("float", 4)
      program:kernel("produce"):run(4, { notes = notes, refused = refused })
      program:kernel("consume"):run(4, { notes, out })
      notes:release()
      assert.same({ 0, { 0.5, 2.5, 4.5, 6.5 } }, { refused:get(0), out:totable() })
    end
  end)

  it_pipes("says what it is, and counts as memory", function()
    local before, pipe = gpu:stats().bytes, gpu:pipe("vec3", 10)
    assert.same({ "Pipe(vec3[10])", "vec3", 10 }, { tostring(pipe), pipe.type, pipe.packets })
    assert.equal(before + 160, gpu:stats().bytes)
  end)

  it_pipes("must be of the kernel's type, and of a size that the device has", function()
    local consume, out = gpu:program(SOURCE, OPTIONS):kernel("consume"), gpu:buffer("float", 1)
    for fragment, arguments in pairs({
      ["takes a pipe of Note, not of int"] = { gpu:pipe("int", 1), out },
      ["takes a pipe of Note, not of vec4"] = { gpu:pipe("vec4", 1), out },
      ["must be a Pipe"] = { out, out },
      ["must be a Buffer"] = { gpu:pipe(NOTE, 1), gpu:pipe("float", 1) },
    }) do
      raises("argument", fragment, function()
        consume:run(1, arguments)
      end)
    end
    raises("argument", "number of packets", function()
      gpu:pipe("int", 0)
    end)
    raises("argument", "pipe_max_packet_size", function()
      gpu:pipe("int[536870911]", 1)
    end)
    raises("memory", "limits.buffer_size", function()
      gpu:pipe("int[256]", 2 ^ 31 - 1)
    end)
  end)

  it("raises where there are none", function()
    raises("unsupported", "OpenCL", function()
      (gpu.features.pipes and support.device("gl") or gpu):pipe("int", 1)
    end)
  end)
end)
