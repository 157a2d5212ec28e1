-- Specs of what only some drivers have.
local busted = require "busted"

-- `it`, or pending where the device lacks the feature. SPEC_REQUIRED lists those that it must not lack.
return function(has, feature)
  return function(title, body)
    if has or (os.getenv("SPEC_REQUIRED") or ""):find(feature, 1, true) then
      busted.it(title, body)
    else
      busted.pending(("%s (this driver lacks %s)"):format(title, feature))
    end
  end
end
