local cs = require "computeshader"
local support = require "spec.support"

describe("The boids example", function()
  it("brings neighbours into line, and draws them", function()
    local gpu = cs.open(support.BACKENDS[#support.BACKENDS])
    support.in_folder({}, function(folder)
      local output, status = support.run_example("boids.lua", "400 60", gpu.backend, folder)
      assert.equal(0, status, output)
      local before, after = output:match("from (%S+) to (%S+)%. ")
      assert.is_true(math.abs(tonumber(before)) < 0.1 and tonumber(after) > 0.5, output)
      local lit = 0
      for _, pixel in ipairs(gpu:load_image(folder .. "/boids.png"):totable()) do
        lit = lit + (pixel[1] + pixel[2] + pixel[3] > 0.5 and 1 or 0)
      end
      assert.is_true(lit > 400 and lit < 8 * 400, lit)
    end)
    gpu:release()
  end)
end)
