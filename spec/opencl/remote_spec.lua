-- Devices on other machines need PoCL 7. `make test-remote` installs it and names its folder.
local support = require "spec.support"

local prefix, quote = os.getenv("SPEC_POCL_PREFIX"), support.quote

-- A network of its own, with nothing but loopback.
local function find_unshare()
  for _, command in ipairs({ "unshare -n", "unshare -rn" }) do
    if select(2, support.shell(command .. " true")) == 0 then
      return command
    end
  end
end

describe("PoCL-Remote #pocl", function()
  if not prefix then
    return pending("runs under `make test-remote`")
  end

  local unshare = find_unshare()
  if not unshare then
    pending("draws tiles.lua's picture over two servers (this system refuses `unshare -n`)")
  else
    it("draws tiles.lua's picture over two servers", function()
      support.in_folder({}, function(folder)
        assert.equal(0, select(2, support.run_example("tiles.lua", "3", "cl", folder)))
        local alone = support.read_file(folder .. "/tiles.png")
        os.remove(folder .. "/tiles.png")
        local output, status = support.shell(
          ("cd %s && COMPUTESHADER_DEVICE=cl %s %s %s timeout 120 %s %s 3"):format(
            quote(folder),
            unshare,
            quote(support.root .. "/spec/opencl/two_servers.sh"),
            quote(prefix),
            support.interpreter,
            quote(support.root .. "/examples/tiles.lua")
          )
        )
        assert.equal(0, status, output)
        assert.equal(2, select(2, output:gsub("[1-9]%d* tiles on", "")), output)
        assert.is_true(alone == support.read_file(folder .. "/tiles.png"))
      end)
    end)
  end
end)
