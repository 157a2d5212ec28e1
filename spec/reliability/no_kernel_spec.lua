local support = require "spec.support"

support.on_backend("cl", "a source with no kernel", function(gpu)
  it("builds, at once or in the background, and says that it has none", function()
    for _, source in ipairs({ "", "int twice(int x) { return 2 * x; }" }) do
      for _, async in ipairs({ false, true }) do
        local program = gpu:program(source, { async = async })
        support.raises("argument", "has no kernel", function()
          program:kernel()
        end)
        assert.same({}, program.kernel_names)
      end
    end
  end)
end)
