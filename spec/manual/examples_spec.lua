-- The examples in OpenCL C and GLSL.
local support = require "spec.support"

support.on_each_backend("The example", function(gpu)
  local function output_of(name, arguments, folder)
    local output, status = support.run_example(name, arguments, gpu.backend, folder or ".")
    assert.equal(0, status, output)
    return output
  end

  it("matrix-multiply matches the host at any size", function()
    for _, n in ipairs({ 1, 67 }) do
      local pattern = ("^Squared a %d x %d .*It matches the host's.*Device time: [%%d.]+ ms"):format(n, n)
      assert.matches(pattern, output_of("matrix-multiply.lua", n))
    end
  end)

  it("blur spreads a point into a Gaussian, and keeps the colour of what is clear out of it", function()
    support.in_folder({}, function(folder)
      local point = gpu:image("rgba16", { 15, 13 })
      point:clear({ 0, 1, 0, 0 })
      point:clear({ 1, 0, 0, 1 }, { origin = { 7, 6 }, size = { 1, 1 } })
      point:save(folder .. "/point.png")
      output_of("blur.lua", "point.png blurred.png 2", folder)
      local blurred = gpu:load_image(folder .. "/blurred.png")
      for _, away in ipairs({ { 0, 0 }, { 1, 0 }, { -2, 3 } }) do
        local alpha = math.exp(-(away[1] ^ 2 + away[2] ^ 2) / 8) / (8 * math.pi)
        support.assert_near({ 1, 0, 0, alpha }, { blurred:get(7 + away[1], 6 + away[2]) }, 2e-4)
      end
    end)
  end)

  it("n-body draws the disc together, and keeps its angular momentum", function()
    local spin, spread, later_spin, later_spread = output_of("n-body.lua", "100 100"):match(
      "momentum (%S+), mean distance (%S+).*momentum (%S+), mean distance (%S+)"
    )
    assert.near(tonumber(spin), tonumber(later_spin), 2e-4)
    assert.is_true(tonumber(spread) - tonumber(later_spread) > 0.002, spread .. " to " .. later_spread)
  end)
end)
