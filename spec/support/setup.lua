-- Fails the run if a backend is missing: a suite that quietly tests half is worse than none.
local cs = require "computeshader"
local support = require "spec.support"

for _, backend in ipairs(support.BACKENDS) do
  if #cs.devices(backend) == 0 then
    io.stderr:write(("The specs need a %s device.\n%s\n"):format(backend, cs.doctor()))
    os.exit(1)
  end
end

if support.is_windows then
  require "spec.support.wine.pending"
end

-- No pause between cycles, and the most work in each step.
if os.getenv("SPEC_EAGER_COLLECTOR") then
  collectgarbage("setpause", 0)
  collectgarbage("setstepmul", 1000)
end
