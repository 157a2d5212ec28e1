local core = require "computeshader.core"
local support = require "spec.support"

support.on_each_backend("The cache of built kernels", function(gpu)
  local function count_builds(action)
    return support.count_calls(core, "program", action)
  end

  it("builds one source once, and each kernel keeps its own lines and lifetime", function()
    local text, out = "function(out) out[global_id(0)] = 90417 end", gpu:buffer("int", 2)
    local builds = count_builds(function()
      gpu:kernel({ "int[]" }, text):release()
      support.collect()
      local first, second = gpu:kernel({ "int[]" }, text), gpu:kernel({ "int[]" }, text)
      first:release()
      second:run(2, { out })
    end)
    assert.same({ 1, { 90417, 90417 } }, { builds, out:totable() })
  end)
end)
