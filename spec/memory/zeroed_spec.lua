local support = require "spec.support"

support.on_each_backend("A buffer in a released one's memory", function(gpu)
  local function after_release(options)
    local old = gpu:buffer("int", 777)
    old:fill(5)
    gpu:finish()
    old:release()
    return gpu:grid("int", { 7, 111 }, options):get(776)
  end

  it("is zeroed, unless it says otherwise", function()
    assert.same(
      { 0, 0, 5 },
      { after_release(), after_release({ zeroed = true }), after_release({ zeroed = false }) }
    )
    assert.same({ 1, 2 }, gpu:buffer("int", { 1, 2 }, { zeroed = false }):totable())
    support.raises("argument", "`zeroed` must be a boolean", function()
      gpu:buffer("int", 1, { zeroed = 0 })
    end)
  end)
end)
