local support = require "spec.support"

support.on_each_backend("The terrain example", function(gpu)
  local function generate(arguments)
    local picture, heightmap
    support.in_folder({}, function(folder)
      local output, status = support.run_example("terrain.lua", arguments, gpu.backend, folder)
      assert.equal(0, status, output)
      picture, heightmap =
        gpu:load_image(folder .. "/terrain.png"), gpu:load_image(folder .. "/heightmap.png")
    end)
    return picture, heightmap
  end

  it("paints an island over a full-range 16-bit heightmap, the same each time", function()
    local picture, heightmap = generate("11 128")
    assert.same({ 128, 64, "rgba16" }, { picture.width, picture.height, heightmap.format })
    local colours, heights = picture:totable(), heightmap:totable()
    local lowest, highest, sea, land = 1, 0, { 0, 0 }, { 0, 0 }
    for i, colour in ipairs(colours) do
      local height, side = heights[i][1], colour[3] > 1.5 * colour[1] and sea or land
      lowest, highest = math.min(lowest, height), math.max(highest, height)
      side[1], side[2] = side[1] + 1, side[2] + height
    end
    assert.same({ 0, 1 }, { lowest, highest })
    assert.near(0.5, sea[1] / #colours, 0.2)
    assert.is_true(sea[2] / sea[1] + 0.15 < land[2] / land[1])
    assert.is_true(heightmap:read() == select(2, generate("11 128")):read())
  end)
end)

describe("The terrain example", function()
  it("shows its usage for a wrong argument", function()
    support.in_folder({}, function(folder)
      for _, arguments in ipairs({ "1.5", "hills", "1 15", "1 100000" }) do
        local output, status = support.run_example("terrain.lua", arguments, "cl", folder)
        assert.same({ "usage: terrain.lua", 2 }, { output:match("^%S+ %S+"), status })
      end
    end)
  end)
end)
