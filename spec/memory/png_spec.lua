local support = require "spec.support"

local raises = support.raises

-- A valid signature and header for a 100,000 x 100,000 image, and nothing else.
local HUGE = "\137PNG\r\n\26\n\0\0\0\13IHDR\0\1\134\160\0\1\134\160\8\6\0\0\0\168\82\11\200"

support.on_each_backend("a PNG file", function(gpu)
  local function round_trip(image, options)
    local loaded
    support.in_folder({}, function(folder)
      image:save(folder .. "/a.png")
      loaded = gpu:load_image(folder .. "/a.png", options)
    end)
    return loaded
  end

  it("keeps every sample", function()
    for _, format in ipairs({ "r8", "rgba8", "r16", "rgba16", "r8ui", "rgba8ui" }) do
      local image = gpu:image(format, { 3, 2 })
      image:write(table.concat(support.list(image.size, string.char)))
      assert.equal(image:read(), round_trip(image, { format = format }):read(), format)
    end
  end)

  it("keeps every sample across bands that compress in different ways", function()
    local random = support.random(7)
    -- A walk whose long steps are so rare that their Huffman codes must be cut short.
    local level = 0
    local noise = table.concat(support.list(40009, function()
      level = (level + math.floor(-2 * math.log(random(1, 10 ^ 9) / 10 ^ 9))) % 256
      return string.char(level)
    end))
    local ramp = table.concat(support.list(251, string.char))
    local bytes = noise:rep(30) .. ("\0"):rep(1200000) .. ramp:rep(5000)
    for _, case in ipairs({
      { "r8", 1999, 1801 },
      { "rgba16", 701, 641 },
      { "r16", 1, 16000 },
      { "rgba8", 16000, 1 },
    }) do
      local image = gpu:image(case[1], { case[2], case[3] })
      image:write(bytes:sub(1, image.size))
      assert.is_true(image:read() == round_trip(image, { format = case[1] }):read(), case[1])
    end
  end)

  it("holds one channel as grey, and floats as 16 bits, clamped", function()
    local grey = round_trip(gpu:image("r8", { 1, 2 }, { data = "\10\20" }))
    assert.same(
      { "rgba8", 1, 2, "\10\10\10\255\20\20\20\255" },
      { grey.format, grey.width, grey.height, grey:read() }
    )
    local floats = gpu:image("r32f", { 4, 1 }, { data = { -1, 0.25, 7, 0 / 0 } })
    assert.equal("rgba16", round_trip(floats).format)
    assert.same({ 0, 16384, 65535, 0 }, round_trip(floats, { format = "r32ui" }):totable())
    support.assert_near({ 0, 0.25, 1, 0 }, round_trip(floats, { format = "r32f" }):totable(), 1e-5)
  end)

  it("is an io error, with its name, when foreign or cut short anywhere", function()
    support.in_folder(
      { ["text.png"] = "not a picture at all, but long enough for a header" },
      function(folder)
        gpu:image("rgba8", { 4, 4 }):save(folder .. "/whole.png")
        local whole, paths = support.read_file(folder .. "/whole.png"), { "text.png", "absent.png", "" }
        for length = 0, #whole - 1 do
          paths[#paths + 1] = length .. ".png"
          support.write_file(folder .. "/" .. paths[#paths], whole:sub(1, length))
        end
        for _, name in ipairs(paths) do
          raises("io", folder .. "/" .. name, function()
            gpu:load_image(folder .. "/" .. name)
          end)
        end
      end
    )
  end)

  it("beyond the device's limit is refused from its header", function()
    support.in_folder({ ["huge.png"] = HUGE }, function(folder)
      raises("argument", { "huge.png", "100000", "limits.image_size" }, function()
        gpu:load_image(folder .. "/huge.png")
      end)
    end)
  end)

  it("is left whole by a failed save #file_limit", function()
    support.in_folder({ ["old.png"] = "old", ["folder.png/kept"] = "" }, function(folder)
      raises("unsupported", "32-bit", function()
        gpu:image("r32i", { 1, 1 }):save(folder .. "/old.png")
      end)
      for _, name in ipairs({ "/absent/a.png", "/folder.png" }) do
        raises("io", folder .. name, function()
          gpu:image("r8", { 1, 1 }):save(folder .. name)
        end)
      end
      local code = [[
        local gpu, noise = require("computeshader").open(%q), {}
        for i = 1, 2048 * 2048 do noise[i] = math.random() end
        local image = gpu:image("r16", { 2048, 2048 }, { data = noise })
        print(pcall(image.save, image, %q))]]
      local output =
        support.run_lua(code:format(gpu.backend, folder .. "/old.png"), "trap '' XFSZ; ulimit -f 8000;")
      assert.matches("io error: cannot write", output)
      assert.equal("old", support.read_file(folder .. "/old.png"))
      assert.equal("folder.png\nold.png\n", (support.shell("ls " .. support.quote(folder))))
    end)
  end)
end)
