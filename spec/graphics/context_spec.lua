local caller = require "spec.graphics.caller"
local cs = require "computeshader"
local kernels = require "spec.graphics.kernels"
local support = require "spec.support"

local gl, raises = caller.gl, support.raises

-- stylua: ignore start
local BUFFER_TARGETS = { -- with the query of each: array, pack, unpack, the two of copies, indirect, query
  [0x8892] = 0x8894, [0x88EB] = 0x88ED, [0x88EC] = 0x88EF, [0x8F36] = 0x8F36, [0x8F37] = 0x8F37,
  [0x90EE] = 0x90EF, [0x9192] = 0x9193,
}
local INDEXED_TARGETS = { -- with the queries of binding, start and size: storage, uniform, counter
  [0x90D2] = { 0x90D3, 0x90D4, 0x90D5 }, [0x8A11] = { 0x8A28, 0x8A29, 0x8A2A }, [0x92C0] = { 0x92C1, 0x92C2, 0x92C3 },
}
local PIXEL_STORE = { 0x0CF5, 0x0CF2, 0x0CF3, 0x0CF4, 0x806D, 0x806E, 0x0D05, 0x0D02, 0x0D03, 0x0D04, 0x806B, 0x806C }
local IMAGE_QUERIES = { 0x8F3A, 0x8F3B, 0x8F3C, 0x8F3D, 0x8F3E, 0x906E }
local UNIT_QUERIES = { 0x8069, 0x806A, 0x8919 } -- 2D, 3D, sampler
local OTHER_QUERIES = { 0x8B8D, 0x8CA7, 0x8CAA, 0x8CA6 } -- program, renderbuffer, both framebuffers
local TEXTURE0, ACTIVE_TEXTURE, READ_ONLY, FRAMEBUFFER = 0x84C0, 0x84E0, 0x88B8, 0x8D40
-- stylua: ignore end

-- Sets everything that the library might to something of the caller's own.
local function set_unusual_state()
  for target in pairs(INDEXED_TARGETS) do
    gl.BindBufferRange(target, 0, caller.buffer(("x"):rep(512)), 256, 64)
    gl.BindBufferBase(target, 1, caller.buffer("abcd"))
    gl.BindBuffer(target, caller.buffer("abcd"))
  end
  for unit = 0, 2 do
    gl.ActiveTexture(TEXTURE0 + unit)
    gl.BindImageTexture(unit, caller.texture(gl.R32F, 1, 1), 0, 0, 0, READ_ONLY, gl.R32F)
    gl.BindTexture(gl.TEXTURE_3D, caller.generate("Textures"))
    gl.BindSampler(unit, caller.generate("Samplers"))
  end
  for target in pairs(BUFFER_TARGETS) do
    gl.BindBuffer(target, caller.buffer("abcd"))
  end
  for _, setting in ipairs(PIXEL_STORE) do
    gl.PixelStorei(setting, 8)
  end
  gl.UseProgram(caller.program())
  gl.BindRenderbuffer(gl.RENDERBUFFER, caller.generate("Renderbuffers"))
  gl.BindFramebuffer(FRAMEBUFFER, caller.generate("Framebuffers"))
end

local function snapshot()
  local state = { context = caller.current(), unit = caller.get(ACTIVE_TEXTURE) }
  local function note(queries, place, index)
    for _, query in pairs(queries) do
      state[("%X %s"):format(query, place)] = caller.get(query, index)
    end
  end
  note(BUFFER_TARGETS, "")
  note(PIXEL_STORE, "")
  note(OTHER_QUERIES, "")
  for index = 0, 3 do
    for _, queries in pairs(INDEXED_TARGETS) do
      note({ queries[1] }, "")
      note(queries, index, index)
    end
    note(IMAGE_QUERIES, index, index)
    gl.ActiveTexture(TEXTURE0 + index)
    note(UNIT_QUERIES, index)
  end
  gl.ActiveTexture(state.unit)
  assert.equal(0, (gl.GetError()))
  return state
end

local EVERY_BINDING = [[
  layout(local_size_x = 1) in;
  layout(binding = 0) uniform atomic_uint count;
  uniform Settings { int gain; };
  uniform sampler3D volume;
  buffer Out { int total; };
  void main() { total = gain * int(texture(volume, vec3(0.5)).x) + int(atomicCounterIncrement(count)); }
]]

local function use_every_binding(gpu)
  local total, volume = gpu:buffer("int", 1), gpu:image("r32f", { 1, 1, 1 }, { data = { 6 } })
  local arguments = {
    count = gpu:buffer("uint", { 1 }),
    Settings = { gain = 7 },
    volume = { volume, gpu:sampler({}) },
    total = total,
  }
  gpu:program(EVERY_BINDING):run({ indirect = gpu:buffer("uint", { 1, 1, 1 }) }, arguments)
  assert.equal(43, total:get(0))
end

for _, backend in ipairs(support.BACKENDS) do
  describe("a device in a caller's context, on " .. backend .. ",", function()
    local context
    local function open()
      return cs.open({ context = "current", backend = backend })
    end

    before_each(function()
      context = caller.open("core")
    end)

    after_each(function()
      caller.close(context)
    end)

    it("neither changes its state nor depends on it", function()
      local texture, name = caller.texture(gl.RGBA8, 5, 3), caller.buffer(caller.words({ 1, 2 }))
      local fresh = caller.generate("Textures")
      set_unusual_state()
      local before, gpu = snapshot(), open()
      local picture, sums, own =
        gpu:wrap_texture(texture), gpu:wrap_buffer(name, "int"), gpu:image("r8", { 3, 2 })
      local profile = gpu
        :program(kernels.paint)
        :run(picture, { picture = picture, blue = 1 }, { profile = true })
      assert.is_true(profile:time_elapsed() < 1e10)
      gpu:program(kernels.reds):run(2, { picture = picture, reds = sums })
      gpu:program(kernels.add):run(2, { sums = sums, terms = sums })
      own:write("abcdef")
      own:bind_to(fresh)
      own:clear(1, { size = { 1, 1 } })
      assert.same(
        { kernels.painted(5, 3, 1), { 0, 2 }, "\255bcdef" },
        { picture:read(), sums:totable(), own:read_async():read() }
      )
      if backend == "gl" then
        use_every_binding(gpu)
      end
      assert.same(before, snapshot())
      gpu:release()
      assert.same(before, snapshot())
    end)

    it("is not disturbed by a private device, nor disturbs it", function()
      local gpu, private = open(), cs.open("gl")
      local ours, theirs = gpu:wrap_buffer(caller.buffer("abcd"), "uint8"), private:buffer("uint8", "efgh")
      assert.same({ "abcd", "efgh", context }, { ours:read(), theirs:read(), caller.current() })
      private:release()
      assert.same({ "abcd", context }, { ours:read(), caller.current() })
      gpu:release()
    end)

    it("raises while another context is current, and works again after", function()
      local gpu = open()
      local kept, dropped = gpu:buffer("int", { 7 }), gpu:buffer("int", 1)
      local other = caller.open("core")
      local names = support.list(8, function()
        return caller.buffer("keep")
      end)
      raises("device", "is not current; make it current", function()
        kept:fill(1)
      end)
      dropped:release()
      for _, name in ipairs(names) do
        assert.equal("keep", caller.bytes(name, 4))
      end
      caller.close(other)
      caller.make_current(context)
      assert.equal(7, kept:get(0))
      gpu:release()
    end)

    it("raises once the context is gone, and leaves its successor's objects alone", function()
      local gpu = open()
      local own, wrapped = gpu:buffer("int", 1), gpu:wrap_buffer(caller.buffer("abcd"), "int")
      caller.close(context)
      raises("device", "open a new device", function()
        own:read()
      end)
      context = caller.open("core")
      local successor, names =
        open(), support.list(8, function()
          return caller.buffer("keep")
        end)
      for _, buffer in ipairs({ own, wrapped }) do
        raises("device", "open a new device", function()
          buffer:fill(1)
        end)
      end
      own:release()
      gpu:release()
      for _, name in ipairs(names) do
        assert.equal("keep", successor:wrap_buffer(name, "uint8"):read())
      end
      successor:release()
    end)

    it("needs a context that is the caller's", function()
      caller.make_current(nil)
      raises("device", "no OpenGL context is current on this thread; make one current", open)
      support.device("gl"):buffer("int", 1):release() -- which leaves that device's own context current
      raises("device", "no OpenGL context is current", open)
    end)

    it("is never another than the one named", function()
      raises("device", 'found no device named "no such"', function()
        cs.open({ context = "current", backend = backend, name = "no such" })
      end)
    end)

    it("is the only kind that wraps", function()
      local gpu, advice = support.device(backend), 'cs.open { context = "current" }'
      raises("unsupported", advice, function()
        gpu:wrap_texture(caller.texture(gl.RGBA8, 1, 1))
      end)
      raises("unsupported", advice, function()
        gpu:image("r8", { 1, 1 }):bind_to(caller.generate("Textures"))
      end)
    end)
  end)
end
