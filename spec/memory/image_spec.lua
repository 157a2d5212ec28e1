local support = require "spec.support"

local raises = support.raises

local function pixel_of(format, seed)
  local channels = support.list(#format:match("^%a+"), function(i)
    local whole = (seed * 4 + i) * 5 % 256
    return format:find("ui") and whole
      or format:find("snorm") and (whole % 255 - 127) * (format:find("8") and 1 / 127 or 250 / 32767)
      or format:find("8i") and whole - 128
      or format:find("i") and -whole
      or format:find("f") and whole / 4
      or whole / 255
  end)
  return #channels == 1 and channels[1] or channels
end

local function pixels_of(format, count)
  return support.list(count, function(i)
    return pixel_of(format, i)
  end)
end

-- A kernel that copies `source` to `target`, pixel by pixel.
local function copier(gpu, format, dimensions)
  local class = format:match("u?i$") or "f"
  local cl = [[
    kernel void k(read_only imageNd_t source, write_only imageNd_t target) {
      AT_TYPE at = (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0).AT;
      write_imageCLASS(target, at, read_imageCLASS(source, at));
    }]]
  local glsl = [[
    layout(local_size_x = 2, local_size_y = 2) in;
    uniform PREFIXsamplerND source;
    layout(FORMAT) writeonly uniform PREFIXimageND target;
    void main() { ivecN at = ivecN(gl_GlobalInvocationID); imageStore(target, at, texelFetch(source, at, 0)); }]]
  local prefix = ({ f = "", i = "i", ui = "u" })[class]
  return gpu:program({
    cl = cl:gsub("AT_TYPE", dimensions == 2 and "int2" or "int4")
      :gsub("AT", dimensions == 2 and "xy" or "xyzw")
      :gsub("CLASS", class)
      :gsub("N", dimensions),
    glsl = glsl:gsub("PREFIX", prefix):gsub("FORMAT", format):gsub("N", dimensions),
  })
end

support.on_each_backend("an image", function(gpu)
  local formats = gpu:image_formats()

  it("has every format", function()
    local all = "r8 rg8 rgba8 r16 rgba16 r16f rg16f rgba16f r32f rg32f rgba32f r8ui rgba8ui "
      .. "r32i r32ui rgba32i rgba32ui r8i rgba8i r16i rgba16i r16ui rgba16ui "
      .. (gpu.extensions.cl_nv_device_attribute_query and "" or "r8_snorm rgba8_snorm ")
      .. "r16_snorm rgba16_snorm"
    assert.equal(all, table.concat(formats, " "))
  end)

  for _, format in ipairs({ "rg8", "r16f", "rg32f" }) do
    it("of format " .. format .. ", which some drivers lack, moves in every way", function()
      local pixels, image = pixels_of(format, 12), gpu:image(format, { 4, 3 })
      local corner, region = { pixels[7], pixels[8], pixels[11], pixels[12] }, { origin = { 2, 1 } }
      image:write(pixels)
      support.assert_near(corner, image:read_async(region):totable(), 1e-5)
      local bytes, other = gpu:buffer("uint8", 8 + image.size), gpu:image(format, { 4, 3 })
      bytes:copy(image, { offset = 8 })
      assert.equal(("\0"):rep(8) .. image:read(), bytes:read())
      other:copy(bytes, { source_offset = 8 })
      other:copy(other, { source_origin = { 2, 1 } })
      support.assert_near(corner, other:totable({ size = { 2, 2 } }), 1e-5)
      local large = gpu:image(format, { 1021, 523 })
      local contents = ("\1\2\3\4\5\6\7"):rep(large.size):sub(1, large.size)
      large:write(contents)
      assert.is_true(contents == large:read() and contents == large:read_async():read())
    end)
  end

  it("of a signed format refuses what it cannot hold", function()
    raises("argument", "from -1 to 1", function()
      gpu:image("r16_snorm", { 1, 1 }, { data = { -1.1 } })
    end)
    assert.equal(-1, gpu:image("r16_snorm", { 1, 1 }, { data = "\0\128" }):get(0, 0))
    raises("unsupported", "`range`", function()
      gpu:image("r16i", { 1, 1 }):save("unsaved.png")
    end)
  end)

  it("of a signed 8-bit format is refused by a driver that lacks it, as NVIDIA's OpenCL does", function()
    local core = require "computeshader.core"
    local is_supported = core.image_supported
    finally(function()
      core.image_supported = is_supported
    end)
    function core.image_supported(device, scalar, ...)
      return scalar ~= "snorm8" and is_supported(device, scalar, ...)
    end
    local fresh = require("computeshader").open({ backend = gpu.backend, name = gpu.name })
    raises("unsupported", { "no 2D rgba8_snorm images", "rgba16ui, r16_snorm" }, function()
      fresh:image("rgba8_snorm", { 1, 1 })
    end)
    fresh:release()
  end)

  it("of r16f keeps a kernel's writes, also as the first image of a device", function()
    local fresh = require("computeshader").open({ backend = gpu.backend, name = gpu.name })
    local image = fresh:image("r16f", { 1, 1 })
    fresh:kernel({ "image" }, "function(image) image:set(0, 0, 0.75) end"):run(1, { image })
    assert.equal(0.75, image:get(0, 0))
    fresh:release()
  end)

  it("reads as 0 in the channels that it lacks and as 1 in alpha, also beyond a border", function()
    local border = gpu:sampler({ wrap = "border" })
    for _, class in ipairs({
      { "image", "vec4", "r8 rg8 r16 r16f r32f rg32f rgba8 r16_snorm" },
      { "iimage", "ivec4", "r32i rgba32i r16i" },
      { "uimage", "uvec4", "r8ui r32ui" },
    }) do
      local write = gpu:kernel({ class[1] }, "function(image) image:set(0, 0, { 1, 1, 1, 0 }) end")
      local read = gpu:kernel(
        { class[2] .. "[]", class[1], "sampler" },
        [[function(out, image, border)
          out[0], out[1], out[2] = image:get(0, 0), image:sample(border, 0.5, 0.5), image:sample(border, 3, 0.5)
        end]]
      )
      for format in class[3]:gmatch("%S+") do
        local image, out, channels =
          gpu:image(format, { 1, 1 }), gpu:buffer(class[2], 3), #format:match("^%a+")
        local alpha = channels < 4 and 1 or 0
        local pixel = { 1, channels > 1 and 1 or 0, channels > 2 and 1 or 0, alpha }
        write:run(1, { image })
        read:run(1, { out, image, border })
        assert.same({ pixel, pixel, { 0, 0, 0, alpha } }, out:totable(), format)
      end
    end
  end)

  for _, format in ipairs(formats) do
    it("of format " .. format .. " is zeroed, cleared, and read and written by kernels", function()
      local pixels = pixels_of(format, 15)
      local source, target = gpu:image(format, { 5, 3 }, { data = pixels }), gpu:image(format, { 5, 3 })
      assert.equal(("\0"):rep(target.size), target:read())
      copier(gpu, format, 2):run(target, { source, target })
      support.assert_near(pixels, target:totable(), 1e-5)
      assert.equal(source:read(), target:read())

      local volume, color = gpu:image(format, { 5, 1, 3 }, { data = pixels }), pixel_of(format, 99)
      volume:clear(color, { origin = { 4, 0, 2 } })
      pixels[15] = color
      support.assert_near(pixels, volume:totable(), 1e-5)
    end)
  end

  it("in 3D is read by kernels, and written where the device can", function()
    local source, target =
      gpu:image("r32f", { 3, 2, 2 }, { data = pixels_of("r32f", 12) }), gpu:image("r32f", { 3, 2, 2 })
    assert.same(
      { 3, 2, 2, "Image(r32f 3x2x2)" },
      { source.width, source.height, source.depth, tostring(source) }
    )
    assert.equal(pixel_of("r32f", 10), source:get(1, 1, 1))
    if gpu.backend == "gl" or gpu.extensions.cl_khr_3d_image_writes then
      copier(gpu, "r32f", 3):run(target, { source, target })
      assert.equal(source:read(), target:read())
    end
  end)

  it("packs its rows tightly", function()
    local bytes = table.concat(support.list(25, string.char))
    local image = gpu:image("r8", { 5, 5 }, { data = bytes })
    assert.same({ bytes, bytes }, { image:read(), image:read_async():read() })
    assert.equal("\6\7\8\11\12\13", image:read({ origin = { 1, 1 }, size = { 3, 2 } }))
    image:write("abcd", { origin = { 3, 3 } })
    assert.equal("\17ab\22cd", image:read_async({ origin = { 2, 3 } }):read())
  end)

  it("carries megabytes whole, across the pieces of a transfer", function()
    for _, size in ipairs({ { 2510, 2008 }, { 251, 167, 120 } }) do
      local bytes =
        table.concat(support.list(251, string.char)):rep(size[1] * size[2] * (size[3] or 1) * 4 / 251)
      local image = gpu:image("rgba8", size, { data = bytes })
      assert.is_true(bytes == image:read())
      image:clear(1)
      assert.is_true(("\255"):rep(#bytes) == image:read())
    end
  end)

  -- A GPU's large images are cleared and copied by kernels of the library's own.
  for format, sides in pairs({
    r8 = { 1031, 1027 },
    r8i = { 128, 95, 93 },
    rgba8_snorm = table.concat(formats, " "):find("rgba8_snorm") and { 519, 513 } or nil,
    r16_snorm = { 730, 729 },
    r16f = { 731, 729 },
    rgba8 = { 517, 515 },
    r16 = { 83, 86, 85 },
    r32i = { 67, 66, 65 },
    rgba16f = { 367, 365 },
    rgba32f = { 261, 259 },
    rgba32ui = { 45, 43, 41 },
  }) do
    it("of format " .. format .. " keeps every bit through large copies and clears", function()
      local random, depth = support.random(7), sides[3] or 1
      local image, other = gpu:image(format, sides), gpu:image(format, sides)
      assert.is_true(image:read() == ("\0"):rep(image.size))
      local noise = table.concat(support.list(4099, function()
        return string.char(random(0, 255))
      end))
      local bytes = ("\0\128\128\255" .. noise):rep(math.ceil(image.size / #noise)):sub(1, image.size)
      -- Zink moves these as floats, as OpenGL allows. That keeps their values, but not a NaN's bits or -32768.
      if os.getenv("GALLIUM_DRIVER") == "zink" and (format:find("16f") or format:find("snorm")) then
        bytes = bytes:gsub("[\124-\128\252-\255]", "\1")
      end
      local pixel_size = math.floor(image.size / (sides[1] * sides[2] * depth))
      local buffer = gpu:buffer("uint8", ("x"):rep(3 * pixel_size) .. bytes)
      image:copy(buffer, { source_offset = 3 * pixel_size })
      for _ = 1, gpu.type == "gpu" and 9 or 1 do -- on OpenCL the driver does the first eight
        other:copy(image)
      end
      assert.is_true(other:read() == bytes)

      local size = { sides[1] - 4, sides[2] - 3, depth }
      local from, to = { origin = { 1, 2 }, size = size }, { origin = { 3, 1 }, size = size }
      local part, edge = image:read(from), { size = { 3, sides[2], depth } }
      other:copy(image, { origin = to.origin, source_origin = from.origin, size = size })
      assert.is_true(other:read(to) == part and other:read(edge) == image:read(edge))
      for _, offset in ipairs({ pixel_size, 4 * pixel_size }) do
        buffer:fill(9)
        buffer:copy(image, { offset = offset, origin = from.origin, size = size })
        assert.is_true(buffer:read() == ("\9"):rep(offset) .. part .. ("\9"):rep(#buffer - offset - #part))
      end

      local colour = pixel_of(format, 5)
      local pixel = gpu:image(format, { 1, 1 }, { data = { colour } }):read()
      other:clear(colour, to)
      assert.is_true(other:read(to) == pixel:rep(#part / pixel_size) and other:read(edge) == image:read(edge))
    end)
  end

  it("gives a pixel's channels, and rounds a colour as kernels do", function()
    local image = gpu:image("rgba8", { 2, 2 })
    image:clear({ 0.999, 0.5, -0.001 })
    assert.same({ 1, 128 / 255, 0, 1 }, { image:get(1, 1) })
    image:clear(1.0000001)
    assert.equal(("\255"):rep(16), image:read())
  end)

  it("of a normalised format refuses numbers outside 0 to 1", function()
    for _, format in ipairs({ "rgba8", "rgba16" }) do
      local image = gpu:image(format, { 1, 1 })
      for _, pixel in ipairs({ { 255, 128, 0, 255 }, { 0, -0.1, 0, 1 }, { 0, 0, 0 / 0, 1 } }) do
        raises("argument", "0 to 1", function()
          gpu:image(format, { 1, 1 }, { data = pixel })
        end)
        raises("argument", "0 to 1", function()
          image:write({ pixel })
        end)
        raises("argument", "0 to 1", function()
          image:clear(pixel)
        end)
      end
      assert.same({ 0, 0, 0, 0 }, { image:get(0, 0) })
    end
  end)

  it("copies to and from images and buffers, over itself too", function()
    local image, other =
      gpu:image("r32i", { 3, 2 }, { data = { 1, 2, 3, 4, 5, 6 } }), gpu:image("r32i", { 3, 2 })
    other:copy(image, { origin = { 1, 0 }, source_origin = { 1, 1 } })
    assert.same({ 0, 5, 6, 0, 0, 0 }, other:totable())
    image:copy(image, { origin = { 1, 0 }, size = { 2, 2 } })
    assert.same({ 1, 1, 2, 4, 4, 5 }, image:totable())
    local bytes = gpu:buffer("uint8", 13)
    bytes:copy(image, { offset = 1, origin = { 0, 1 } })
    other:copy(bytes, { source_offset = 1, origin = { 0, 1 } })
    assert.same({ 0, 5, 6, 4, 4, 5 }, other:totable())
    for _, source in ipairs({
      gpu:image("r32f", { 3, 2 }),
      gpu:buffer("float", 6),
      gpu:buffer("int", 5),
      gpu:image("r32i", { 4, 2 }),
    }) do
      raises("argument", {}, function()
        image:copy(source)
      end)
    end
  end)

  it("is sampled with each filter and wrap", function()
    local sample = gpu:program({
      cl = "kernel void k(global float *v, read_only image2d_t t, sampler_t s, float u) {"
        .. "*v = read_imagef(t, s, (float2)(u, 0.5f)).x; }",
      glsl = "layout(local_size_x = 1) in; buffer V { float v; }; uniform sampler2D t; uniform float u;"
        .. "void main() { v = textureLod(t, vec2(u, 0.5), 0).x; }",
    })
    local image, v = gpu:image("r32f", { 2, 1 }, { data = { 10, 20 } }), gpu:buffer("float", 1)
    for _, case in ipairs({
      { {}, 0.4, 10 },
      { { filter = "linear" }, 0.5, 15 },
      { { wrap = "clamp" }, 1.75, 20 },
      { { wrap = "repeat" }, 1.25, 10 },
      { { wrap = "mirror" }, 1.25, 20 },
      { { wrap = "border" }, 1.75, 0 },
    }) do
      local sampler = gpu:sampler(case[1])
      sample:run(
        1,
        gpu.backend == "cl" and { v, image, sampler, case[2] } or { v, { image, sampler }, case[2] }
      )
      assert.near(case[3], v:get(0), 0.1, tostring(sampler))
    end
    raises("argument", "normalized", function()
      gpu:sampler({ wrap = "repeat", normalized = false })
    end)
  end)

  it("of integers comes unchanged through a sampler", function()
    local fetch = gpu:program({
      cl = "kernel void k(global uint4 *v, read_only image2d_t t, sampler_t s)"
        .. "{ *v = read_imageui(t, s, (float2)(0.5f)); }",
      glsl = "layout(local_size_x = 1) in; buffer V { uvec4 v; }; uniform usampler2D t;"
        .. "void main() { v = textureLod(t, vec2(0.5), 0); }",
    })
    local image, v = gpu:image("rgba8ui", { 1, 1 }, { data = { 235, 100, 56, 255 } }), gpu:buffer("uvec4", 1)
    fetch:run(1, gpu.backend == "cl" and { v, image, gpu:sampler() } or { v, image })
    assert.same({ 235, 100, 56, 255 }, v:get(0))
  end)

  it("is checked as an argument", function()
    local copy, good = copier(gpu, "r32f", 2), gpu:image("r32f", { 1, 1 })
    for expected, arguments in pairs({
      ["not r32ui"] = { gpu:image("r32ui", { 1, 1 }), good },
      ["not r32i"] = { good, gpu:image("r32i", { 1, 1 }) },
      ["a 2D image"] = { gpu:image("r32f", { 1, 1, 1 }), good },
      ['access "read"'] = { good, gpu:image("r32f", { 1, 1 }, { access = "read" }) },
      ["must be an Image"] = { gpu:buffer("float", 1), good },
    }) do
      raises("argument", expected, function()
        copy:run(1, arguments)
      end)
    end
  end)

  it("refuses bad sizes, regions and data, and changes nothing", function()
    for _, size in ipairs({
      4,
      { 4 },
      { 0, 4 },
      { 2 ^ 31, 1 },
      { 2 ^ 32, 2 ^ 32 },
      { 1, 1, 2 ^ 20 },
      { 1.5, 1 },
    }) do
      raises("argument", {}, function()
        gpu:image("r8", size)
      end)
    end
    local image = gpu:image("r8ui", { 2, 2 })
    for _, action in ipairs({
      { "get", 2, 0 },
      { "get", 0, -1 },
      { "read", { origin = { 3, 0 } } },
      { "read", { origin = { 1, 1 }, size = { 2, 1 } } },
      { "write", "abc" },
      { "write", { 1, 2, 3, 300 } },
      { "clear", 0.5 },
      { "clear", "red" },
    }) do
      raises("argument", {}, function()
        image[action[1]](image, action[2], action[3])
      end)
    end
    assert.equal("\0\0\0\0", image:read())
  end)

  it("previews as half blocks", function()
    local image = gpu:image("rgba8", { 1, 3 }, { data = "\255\0\0\255\0\255\0\255\0\0\255\255" })
    local block = "m\226\150\128\27[0m"
    assert.equal("\27[38;2;255;0;0;48;2;0;255;0" .. block .. "\n\27[38;2;0;0;255" .. block, image:preview())
    local grey = gpu:image("r32f", { 40, 20 })
    grey:clear(0.2)
    assert.equal(8 * 2, select(2, grey:preview(8):gsub("51;51;51;48;2;51;51;51", "")))
  end)
end)
