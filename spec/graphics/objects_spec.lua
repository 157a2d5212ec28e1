local caller = require "spec.graphics.caller"
local cs = require "computeshader"
local kernels = require "spec.graphics.kernels"
local support = require "spec.support"

local gl, raises, words = caller.gl, support.raises, caller.words

local function mutable_texture(format, filter)
  local name = caller.generate("Textures")
  gl.BindTexture(gl.TEXTURE_2D, name)
  gl.TexImage2D(gl.TEXTURE_2D, 0, format, 5, 3, 0, gl.RGBA, gl.UNSIGNED_BYTE, 0)
  if filter then
    gl.TexParameteri(gl.TEXTURE_2D, gl.MIN_FILTER, filter)
  end
  return name
end

local TEXTURES = {
  ["immutable storage"] = function()
    return caller.texture(gl.RGBA8, 5, 3)
  end,
  ["mutable storage"] = function()
    return mutable_texture(gl.RGBA8, gl.NEAREST)
  end,
  ["the mipmaps missing that its filter wants"] = function()
    return mutable_texture(gl.RGBA8)
  end,
  ["a format of no stated size"] = function()
    return mutable_texture(gl.RGBA, gl.NEAREST)
  end,
  ["immutable sRGB"] = function()
    return caller.texture(gl.SRGB8_ALPHA8, 5, 3)
  end,
  ["mutable sRGB"] = function()
    return mutable_texture(gl.SRGB8_ALPHA8, gl.NEAREST)
  end,
}

local function renderbuffer(samples)
  local name = caller.generate("Renderbuffers")
  gl.BindRenderbuffer(gl.RENDERBUFFER, name)
  gl.RenderbufferStorageMultisample(gl.RENDERBUFFER, samples, gl.RGBA8, 5, 3)
  return name
end

local function describe_objects(kind, backend)
  local context, gpu, paint, add, reds

  lazy_setup(function()
    context = caller.open(kind)
    gpu = cs.open({ context = "current", backend = backend })
    paint, add, reds = gpu:program(kernels.paint), gpu:program(kernels.add), gpu:program(kernels.reds)
  end)

  after_each(function()
    assert.equal(context, caller.current())
    assert.equal(0, (gl.GetError()))
  end)

  lazy_teardown(function()
    gpu:release()
    caller.close(context)
  end)

  it("come with a device that says whether it copies", function()
    assert.equal(backend, gpu.backend)
    if backend == "gl" then
      assert.equal(kind == "core" or nil, gpu.features.zero_copy)
    elseif os.getenv("OPENCL_LAYERS") or not gpu.extensions.cl_khr_gl_sharing then
      assert.equal(gpu.extensions.cl_khr_gl_sharing, gpu.features.zero_copy)
    end
  end)

  for title, make in pairs(TEXTURES) do
    it("may be a texture with " .. title .. ", of which each side sees the other's writes", function()
      local name, out = make(), gpu:buffer("int", 5)
      local picture = gpu:wrap_texture(name)
      assert.equal("Image(rgba8 5x3)", tostring(picture))
      caller.set_pixels(name, 5, 3, ("\90\1\2\3"):rep(15))
      reds:run(5, { picture = picture, reds = out })
      assert.same({ 90, 90, 90, 90, 90 }, out:totable())
      paint:run({ 5, 2 }, { picture = picture, blue = 77 })
      local expected = kernels.painted(5, 2, 77) .. ("\90\1\2\3"):rep(5)
      assert.equal(expected, caller.pixels(name, 5, 3))
      picture:release()
      assert.equal(expected, caller.pixels(name, 5, 3))
    end)
  end

  it("take every command of an image", function()
    local name = caller.texture(gl.RGBA8, 2, 2)
    local picture, other = gpu:wrap_texture(name), gpu:image("rgba8", { 2, 2 }, { data = "abcdefghijklmnop" })
    picture:clear(1)
    assert.equal(("\255"):rep(16), caller.pixels(name, 2, 2))
    picture:copy(other)
    picture:write("WXYZ", { origin = { 1, 1 }, size = { 1, 1 } })
    assert.equal("abcdefghijklWXYZ", caller.pixels(name, 2, 2))
    caller.set_pixels(name, 1, 1, "1234")
    other:copy(picture)
    assert.same({ "1234efghijklWXYZ", "1234efghijklWXYZ" }, { other:read(), picture:read_async():read() })
    assert.equal("efgh", picture:read({ origin = { 1, 0 }, size = { 1, 1 } }))
  end)

  it("keep their own format, and rows of any length", function()
    local grey, heights = caller.texture(gl.R8, 3, 2), gpu:wrap_texture(caller.texture(gl.R32F, 2, 1))
    gpu:wrap_texture(grey):write("abcdef")
    assert.equal("abcdef", (caller.pixels(grey, 3, 2):gsub("(.)...", "%1")))
    assert.equal("abcdef", gpu:wrap_texture(grey):read())
    heights:write({ -1.5, 1e6 })
    assert.same({ "r32f", { -1.5, 1e6 } }, { heights.format, heights:totable() })
  end)

  if kind ~= "es" then
    it("may be a 3D texture", function()
      local name = caller.generate("Textures")
      gl.BindTexture(gl.TEXTURE_3D, name)
      gl.TexImage3D(gl.TEXTURE_3D, 0, gl.RGBA8, 1, 1, 2, 0, gl.RGBA, gl.UNSIGNED_BYTE, "abcdefgh")
      gl.TexParameteri(gl.TEXTURE_3D, gl.MIN_FILTER, gl.NEAREST)
      gpu:wrap_texture(name):write("WXYZ", { origin = { 0, 0, 1 }, size = { 1, 1, 1 } })
      assert.equal("abcdWXYZ", gpu:wrap_texture(name):read())
    end)
  end

  it("may be a buffer, of which each side sees the other's writes", function()
    local name = caller.buffer(words({ 1, 2, 3 }))
    local sums = gpu:wrap_buffer(name, "int")
    add:run(sums, { sums = sums, terms = gpu:buffer("int", { 10, 20, 30 }) })
    assert.equal(words({ 11, 22, 33 }), caller.bytes(name, 12))
    gl.BufferSubData(gl.ARRAY_BUFFER, 0, 4, words({ 5 }))
    add:run(sums, { sums = sums, terms = sums }, { queue = gpu:queue() })
    assert.equal(words({ 10, 44, 66 }), caller.bytes(name, 12))
    sums:release()
    assert.equal(words({ 10, 44, 66 }), caller.bytes(name, 12))
  end)

  it("take every command of a buffer, through slices too", function()
    local name = caller.buffer(words({ 1, 2, 3, 4 }))
    local whole = gpu:wrap_buffer(name, "int")
    local front, back = whole:slice(0, 2), whole:slice(2)
    back:fill(7)
    back:write({ 8 }, { offset = 1 })
    whole:copy(whole, { offset = 1, count = 2 })
    whole:release()
    add:run(front, { sums = front, terms = front })
    assert.equal(words({ 2, 2, 2, 8 }), caller.bytes(name, 16))
    assert.same({ 2, 8 }, back:totable())
  end)

  it("may be a buffer that is not whole words", function()
    local name = caller.buffer("abcde")
    gpu:wrap_buffer(name, "uint8"):write("XY", { offset = 3 })
    assert.equal("abcXY", caller.bytes(name, 5))
  end)

  if kind == "core" then
    it("may be a buffer that the host cannot write", function()
      local name = caller.generate("Buffers")
      gl.BindBuffer(gl.ARRAY_BUFFER, name)
      gl.BufferStorage(gl.ARRAY_BUFFER, 8, words({ 1, 2 }), gl.MAP_READ_BIT)
      gpu:wrap_buffer(name, "int"):write({ 9 }, { offset = 1 })
      assert.equal(words({ 1, 9 }), caller.bytes(name, 8))
    end)
  end

  if kind == "old" then
    it("may not be a renderbuffer", function()
      raises("unsupported", "render to a texture", function()
        gpu:wrap_renderbuffer(renderbuffer(0))
      end)
    end)
  else
    it("may be a renderbuffer, unless it is multisampled", function()
      local name = renderbuffer(0)
      local picture = gpu:wrap_renderbuffer(name)
      picture:clear(1)
      paint:run({ 5, 2 }, { picture = picture, blue = 9 })
      picture:release()
      assert.equal(kernels.painted(5, 2, 9) .. ("\255"):rep(20), caller.pixels(name, 5, 3, true))
      raises("argument", "is multisampled; resolve it", function()
        gpu:wrap_renderbuffer(renderbuffer(4))
      end)
    end)
  end

  it("show an image that is bound to them, from then on", function()
    local picture, name = gpu:image("rgba8", { 2, 1 }, { data = "abcdefgh" }), caller.generate("Textures")
    picture:bind_to(name)
    assert.equal("abcdefgh", caller.pixels(name, 2, 1))
    paint:run(picture, { picture = picture, blue = 3 })
    assert.equal(kernels.painted(2, 1, 3), caller.pixels(name, 2, 1))
    raises("argument", "already stands for", function()
      picture:bind_to(caller.generate("Textures"))
    end)
    picture:release()
    assert.equal(kernels.painted(2, 1, 3), caller.pixels(name, 2, 1))
  end)

  it("are not overwritten by bind_to", function()
    local picture, name = gpu:image("rgba8", { 5, 3 }), mutable_texture(gl.RGBA8)
    caller.set_pixels(name, 5, 3, ("keep"):rep(15))
    raises("argument", "not a fresh texture name", function()
      picture:bind_to(name)
    end)
    assert.same({ ("keep"):rep(15), ("\0"):rep(60) }, { caller.pixels(name, 5, 3), picture:read() })
  end)

  it("are refused with the reason, where they cannot be wrapped", function()
    local empty, cube, mapped =
      caller.generate("Textures"), caller.generate("Textures"), caller.buffer("abcd")
    gl.MapBufferRange(gl.ARRAY_BUFFER, 0, 4, gl.MAP_READ_BIT)
    gl.BindTexture(gl.TEXTURE_2D, empty)
    gl.BindTexture(gl.TEXTURE_CUBE_MAP, cube)
    for _, case in ipairs({
      { "argument", "4242 is not the name of a texture", "wrap_texture", 4242 },
      { "argument", "4242 is not the name of a buffer", "wrap_buffer", 4242, "int" },
      { "argument", "the texture's name must be a whole number", "wrap_texture", 0 },
      { "argument", "has no storage yet", "wrap_texture", empty },
      { "argument", "use a GL_TEXTURE_2D", "wrap_texture", cube },
      { "argument", "unmap it first", "wrap_buffer", mapped, "int" },
      {
        "argument",
        "holds 12 bytes, which are not whole vec2s",
        "wrap_buffer",
        caller.buffer(("x"):rep(12)),
        "vec2",
      },
      { "unsupported", "use one such as RGBA8", "wrap_texture", caller.texture(gl.RGB8, 1, 1) },
    }) do
      raises(case[1], case[2], function()
        gpu[case[3]](gpu, case[4], case[5])
      end)
    end
    assert.is_false(caller.exists("Texture", 4242))
  end)

  it("raise once they are deleted or resized, and nothing else is written", function()
    local texture, name = caller.texture(gl.RGBA8, 1, 1), caller.buffer(words({ 1, 2 }))
    local picture, terms = gpu:wrap_texture(texture), gpu:wrap_buffer(name, "int")
    local sums = gpu:wrap_buffer(caller.buffer(words({ 3, 4 })), "int")
    caller.delete("Textures", texture)
    gl.BindBuffer(gl.ARRAY_BUFFER, name)
    gl.BufferData(gl.ARRAY_BUFFER, 4, "keep", gl.STATIC_DRAW)
    raises("lifetime", { "is not the name of a texture", "wrap it again" }, function()
      picture:clear(1)
    end)
    raises("lifetime", "wrap it again", function()
      add:run(sums, { sums = sums, terms = terms })
    end)
    assert.same({ "keep", { 3, 4 } }, { caller.bytes(name, 4), sums:totable() })
  end)

  it("outlive the device that wrapped them", function()
    local texture, name = mutable_texture(gl.RGBA8, gl.NEAREST), caller.buffer("abcd")
    local other = cs.open({ context = "current", backend = backend })
    local wrapped = { other:wrap_texture(texture), other:wrap_buffer(name, "int") }
    other:release()
    assert.equal("Image(released)", tostring(wrapped[1]))
    assert.is_true(caller.exists("Texture", texture) and caller.exists("Buffer", name))
  end)
end

-- SPEC_CONTEXT and SPEC_BACKEND are for the runs that variants_spec starts.
local only = os.getenv("SPEC_CONTEXT")
for _, kind in ipairs(only and { only } or { "core", "es" }) do
  for _, backend in ipairs(only and { os.getenv("SPEC_BACKEND") or "cl" } or support.BACKENDS) do
    describe(("a caller's objects in its %s context, on %s,"):format(kind, backend), function()
      if not caller.offers(kind) then
        return pending("need a driver that has such contexts")
      end
      describe_objects(kind, backend)
    end)
  end
end
