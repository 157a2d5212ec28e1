-- Runs programs on an X server of their own, or in turns on the one that SPEC_DISPLAY names, such as ":0".
local support = require "spec.support"

local display = {}

-- A server that resets after its last client refuses the next one for a moment.
-- Xvfb loads the system's Mesa, which would shrink the cache of scripts/with-mesa under the other specs.
display.XVFB = "env -u WAYLAND_DISPLAY ${MESA_SHADER_CACHE_DIR:+MESA_SHADER_CACHE_DISABLE=true} "
  .. "xvfb-run -a -s '-noreset -screen 0 1024x768x24'"
if os.getenv("SPEC_DISPLAY") then
  local lock = support.quote(support.root .. "/spec/graphics/display.lua")
  display.XVFB = 'env -u WAYLAND_DISPLAY DISPLAY="$SPEC_DISPLAY" flock -o ' .. lock
end

-- For use in the code that `run_lua` runs.
display.HELPERS = [[
  local cs = require "computeshader"

  local function shell(command)
    local pipe = io.popen(command)
    local output = pipe:read("*a")
    pipe:close()
    return output
  end

  local function window_id(title)
    return shell("xdotool search --onlyvisible --name '" .. title .. "'"):match("%d+")
  end

  -- Calls `done` until it is true, for up to four minutes.
  local function wait_for(done)
    local first = os.time()
    while not done() do
      assert(os.time() - first < 240, "it never happened")
      shell("sleep 0.02")
    end
  end

  -- `color(x, y)`, as "red,green,blue", of what the X server shows in a window.
  local function screenshot(title)
    local dump
    -- SDL and Wine may replace a window as a program starts.
    wait_for(function()
      local id = window_id(title)
      dump = id and shell("xwd -silent -id " .. id .. " 2>/dev/null") or ""
      return #dump > 0
    end)
    local function field(index)
      local a, b, c, d = dump:byte(4 * index + 1, 4 * index + 4)
      return ((a * 256 + b) * 256 + c) * 256 + d
    end
    local first, row, step = field(0) + 12 * field(19), field(12), math.floor(field(11) / 8)
    return function(x, y)
      local blue, green, red = dump:byte(first + y * row + step * x + 1, first + y * row + step * x + 3)
      return red .. "," .. green .. "," .. blue
    end
  end

  -- Starts a program and waits for its window. The result presses Escape, and gives the output and status.
  local function start(command, title)
    local pipe = io.popen("(" .. command .. ') 2>&1; echo "status $?"')
    -- An earlier spec may have left the button down.
    local function point_at_window()
      local id = window_id(title)
      return id and shell("xdotool mouseup 1 mousemove --window " .. id .. " 300 200 2>/dev/null && echo") ~= ""
    end
    if not pcall(wait_for, point_at_window) then
      error("no window opened: " .. pipe:read("*a"))
    end
    return function()
      shell("xdotool key Escape")
      return pipe:read("*a")
    end
  end
]]

-- Runs Lua code with a display and HELPERS, and returns what it prints. It must succeed.
function display.run_lua(code, variables)
  local output, status = support.run_lua(display.HELPERS .. code, (variables or "") .. " " .. display.XVFB)
  assert(status == 0, output)
  return output
end

-- Runs Lua code beside a program with a window of that title, and returns what both print.
function display.beside(command, title, code)
  local prologue = ("local title = %q; local dismiss = start(%q, title)\n"):format(title, command)
  local checked = "local ok, problem = xpcall(function()\n%s\nend, debug.traceback)\n"
  local output =
    display.run_lua(prologue .. checked:format(code) .. "io.write(dismiss()) assert(ok, problem)")
  return (assert(output:match("^(.*)status 0\n$"), output))
end

return display
