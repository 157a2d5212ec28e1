-- The first check on each stand-in. Without its disguise, the specs would pass and show nothing new.
local shapes = require "computeshader.toolbox.shapes"
local support = require "spec.support"

support.on_each_backend("The stand-in", function(gpu)
  it("gets the algorithms' shape of the device that it stands for", function()
    assert.is_true(shapes.of(gpu) == shapes[support.stand_in])
  end)
end)

support.on_backend("cl", "The stand-in", function(gpu)
  it("has its type, and runs items in sub-groups of that device's width", function()
    assert.equal(os.getenv("SPEC_STAYS_CPU") and "cpu" or "gpu", gpu.type)
    local lanes, widths = tonumber(os.getenv("SPEC_LANES")), gpu:buffer("int", 128)
    if lanes > 0 then
      local program =
        gpu:program("kernel void k(global int *w) { w[get_global_id(0)] = get_sub_group_size(); }")
      program:run(widths, { widths }, { group_size = 128 })
      assert.equal(lanes, widths:get(127))
    end
  end)
end)
