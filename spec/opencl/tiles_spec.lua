local cs = require "computeshader"
local support = require "spec.support"

describe("examples/tiles.lua", function()
  it("gives the same picture on all devices as on those of one backend", function()
    support.in_folder({}, function(folder)
      local pictures = {}
      for i, backend in ipairs({ "cl", "''" }) do
        local output, status = support.run_example("tiles.lua", "7", backend, folder)
        assert.equal(0, status, output)
        assert.equal(#cs.devices(backend:match("%a+")), select(2, output:gsub("[1-9]%d* tiles on", "")))
        pictures[i] = support.read_file(folder .. "/tiles.png")
      end
      assert.is_true(pictures[1] == pictures[2])
      local map = support.device("cl"):load_image(folder .. "/tiles.png")
      local sea, pixels = 0, map:read()
      for at = 1, #pixels, 4 * 997 do
        local _, green, blue = pixels:byte(at, at + 2)
        sea = sea + (blue > green + 40 and 1 or 0)
      end
      assert.near(0.5, sea / (#pixels / 4 / 997), 0.3)
    end)
  end)
end)
