local support = require "spec.support"

support.on_backend(support.BACKENDS[#support.BACKENDS], "The example", function(gpu)
  it("cave-mesh draws lit walls all round a hazy hall", function()
    support.in_folder({}, function(folder)
      local output, status = support.run_example("cave-mesh.lua", "3 64", gpu.backend, folder)
      assert.equal(0, status, output)
      assert.near(196300, tonumber(output:match("(%d+) triangles")), 500)
      local picture = gpu:load_image(folder .. "/cave-mesh.png")
      for _, corner in ipairs({ { 0, 0 }, { 63, 0 }, { 0, 31 }, { 63, 31 } }) do
        local red, _, blue = picture:get(corner[1], corner[2])
        assert.is_true(red > blue)
      end
    end)
  end)
end)
