-- The specs of what Windows lacks, by a part of their full title, and why.
local busted = require "busted"

local LACKING = {
  ["gives a forked child an error"] = "Windows has no fork",
  ["where EGL has none"] = "Windows has no EGL",
  ["in a context from EGL"] = "Windows has no EGL",
  ["edits lines in a terminal"] = "Windows has no libedit, and its console edits lines itself",
  ["context of EGL's"] = "Windows has no EGL",
}

local function full_title(element)
  local parent = busted.parent(element)
  return (parent and parent.descriptor ~= "file" and full_title(parent) .. " " or "") .. (element.name or "")
end

local function watch(descriptor, put_off)
  busted.subscribe({ descriptor, "start" }, function(element)
    local title = full_title(element)
    for part, reason in pairs(LACKING) do
      if title:find(part, 1, true) then
        element.run = function()
          put_off(element, reason)
        end
      end
    end
    return nil, true
  end)
end

watch("describe", function(_, reason)
  busted.pending(reason)
end)
watch("test", function(element, reason)
  element.env.pending(reason)
end)
