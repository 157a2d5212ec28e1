local function has(program)
  local pipe = assert(io.popen("command -v " .. program))
  local path = pipe:read("*a")
  pipe:close()
  return path ~= ""
end

-- A real display comes first: Xvfb draws on the CPU.
return function(backend)
  local has_display = (os.getenv("DISPLAY") or "") .. (os.getenv("WAYLAND_DISPLAY") or "") ~= ""
  if not (has("love") and (has_display or has("xvfb-run"))) then
    return { { "LÖVE", "(echo 'it needs love, and a display or xvfb-run'; false)" } }
  end
  local server = has_display and "" or "xvfb-run -a -s '-noreset -screen 0 1280x1024x24' "
  local command = ("COMPUTESHADER_DEVICE=%s %sscripts/with love bench/love"):format(backend, server)
  -- Waking llvmpipe's threads takes from 5 to 30 microseconds, which would drown the cost in question.
  local jobs = ("(LP_NUM_THREADS=0 $ dispatch && $ noise && $ frame && $ world)"):gsub("%$", command)
  return { { "LÖVE", jobs, ours = true } }
end
