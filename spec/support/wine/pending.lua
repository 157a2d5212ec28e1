-- The specs that cannot run under Wine, by a part of their full title, and why.
local busted = require "busted"

local LACKING = {
  ["gives a forked child an error"] = "Windows has no fork",
  ["gives OpenGL devices where EGL has none"] = "Windows has no EGL",
  ["in a context from EGL"] = "Windows has no EGL",
  ["edits lines in a terminal"] = "Windows has no libedit, and its console edits lines itself",
  ["context of EGL's"] = "Windows has no EGL",
  ["on OpenGL ES"] = "Windows has no OpenGL ES",
  ["lists what is left, and says what to install"] = "it hides Linux's libraries; windows_spec.lua has its twin",
  ["links against nothing newer than OpenCL 1.2"] = "a DLL's imports have no versions",
  ["are shared by the rules of cl_khr_gl_sharing"] = "Wine's OpenCL has no extensions with functions",
  ["through OpenCL's sharing"] = "Wine's OpenCL has no extensions with functions",
  ["agree with clinfo"] = "Wine hides native kernels and some extensions, which Linux's clinfo lists",
  ["separate compilation on cl"] = "Wine's OpenCL has no clCompileProgram",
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
