-- A program with a headless OpenGL context of its own. `gl.BindTexture(...)` calls glBindTexture.
local support = require "spec.support"

local call, peek, scratch = assert(package.loadlib(support.double("gl_caller"), "luaopen_gl_caller"))()

-- stylua: ignore
local gl = setmetatable({
  TEXTURE_2D = 0x0DE1, TEXTURE_3D = 0x806F, TEXTURE_CUBE_MAP = 0x8513, RENDERBUFFER = 0x8D41,
  ARRAY_BUFFER = 0x8892, READ_FRAMEBUFFER = 0x8CA8, RGBA = 0x1908, RGBA8 = 0x8058, SRGB8_ALPHA8 = 0x8C43,
  R8 = 0x8229, R32F = 0x822E, RG16 = 0x822C, RGB8 = 0x8051, UNSIGNED_BYTE = 0x1401, MIN_FILTER = 0x2801,
  NEAREST = 0x2600, COLOR_ATTACHMENT0 = 0x8CE0, STATIC_DRAW = 0x88E4, MAP_READ_BIT = 1,
}, {
  __index = function(_, name)
    assert(name:find("%l"), name)
    return function(...)
      return call("gl" .. name, ...)
    end
  end,
})

local caller = { gl = gl }

local function pack_words(list)
  local bytes = {}
  for i = 0, 4 * #list - 1 do
    bytes[i + 1] = string.char(math.floor(list[math.floor(i / 4) + 1] / 256 ^ (i % 4)) % 256)
  end
  return table.concat(bytes)
end

-- A number of so many bytes from the scratch memory.
local function answer(size, offset)
  local bytes, value = peek(size, scratch + (offset or 0)), 0
  for i = size, 1, -1 do
    value = value * 256 + bytes:byte(i)
  end
  return value
end

-- Adds make_current(context), current(), offers(kind), open(kind) and close(context).
-- A kind is "core", "old" or "es", and `open` makes its context current.
local platform = require(support.is_windows and "spec.graphics.caller_wgl" or "spec.graphics.caller_egl")
platform(caller, { call = call, answer = answer, scratch = scratch, words = pack_words })

-- A fresh name: caller.generate("Textures")
function caller.generate(kind)
  gl["Gen" .. kind](1, true)
  return answer(4)
end

function caller.delete(kind, name)
  gl["Delete" .. kind](1, pack_words({ name }))
end

function caller.exists(kind, name)
  return gl["Is" .. kind](name) % 256 == 1
end

function caller.get(query, index)
  if index then
    gl.GetIntegeri_v(query, index, true)
  else
    gl.GetIntegerv(query, true)
  end
  return answer(4)
end

-- A texture with immutable storage.
function caller.texture(format, width, height)
  local name = caller.generate("Textures")
  gl.BindTexture(gl.TEXTURE_2D, name)
  gl.TexStorage2D(gl.TEXTURE_2D, 1, format, width, height)
  return name
end

function caller.set_pixels(name, width, height, bytes)
  gl.BindTexture(gl.TEXTURE_2D, name)
  gl.TexSubImage2D(gl.TEXTURE_2D, 0, 0, 0, width, height, gl.RGBA, gl.UNSIGNED_BYTE, bytes)
end

-- The RGBA8 bytes of a texture, or of a renderbuffer.
function caller.pixels(name, width, height, is_renderbuffer)
  local framebuffer = caller.generate("Framebuffers")
  gl.BindFramebuffer(gl.READ_FRAMEBUFFER, framebuffer)
  if is_renderbuffer then
    gl.FramebufferRenderbuffer(gl.READ_FRAMEBUFFER, gl.COLOR_ATTACHMENT0, gl.RENDERBUFFER, name)
  else
    gl.FramebufferTexture2D(gl.READ_FRAMEBUFFER, gl.COLOR_ATTACHMENT0, gl.TEXTURE_2D, name, 0)
  end
  gl.ReadPixels(0, 0, width, height, gl.RGBA, gl.UNSIGNED_BYTE, true)
  local bytes = peek(width * height * 4)
  caller.delete("Framebuffers", framebuffer)
  assert(gl.GetError() == 0)
  return bytes
end

caller.words = pack_words

function caller.buffer(bytes)
  local name = caller.generate("Buffers")
  gl.BindBuffer(gl.ARRAY_BUFFER, name)
  gl.BufferData(gl.ARRAY_BUFFER, #bytes, bytes, gl.STATIC_DRAW)
  return name
end

function caller.bytes(name, size)
  gl.BindBuffer(gl.ARRAY_BUFFER, name)
  local bytes = peek(size, select(2, gl.MapBufferRange(gl.ARRAY_BUFFER, 0, size, gl.MAP_READ_BIT)))
  gl.UnmapBuffer(gl.ARRAY_BUFFER)
  return bytes
end

-- A linked compute program that does nothing.
function caller.program()
  local shader, program = gl.CreateShader(0x91B9), gl.CreateProgram()
  local source = "#version 430\nlayout(local_size_x = 1) in; void main() {}"
  local _, address = call("strchr", source, source:byte())
  gl.ShaderSource(shader, 1, pack_words({ address % 2 ^ 32, math.floor(address / 2 ^ 32) }), 0)
  gl.CompileShader(shader)
  gl.AttachShader(program, shader)
  gl.LinkProgram(program)
  return program
end

return caller
