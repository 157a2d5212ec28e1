-- Runs first in each Windows interpreter that the specs start under Wine. The specs' own tools are Linux's, so
-- they get its shell and its /proc. The library sees only Windows.
local run = assert(package.loadlib(os.getenv("SPEC_DOUBLES") .. "/wine.dll", "luaopen_wine"))()
local open, popen = io.open, io.popen
local PROCESS = os.getenv("SPEC_PROCESS")

io.stderr:setvbuf("no") -- Windows holds it back when it goes to a file

-- Wine's server opens the files, so "self" would be the server.
function io.open(path, mode) -- luacheck: ignore 122
  return open(path:gsub("^/proc/self", "/proc/" .. PROCESS), mode or "r")
end

local function quote(word)
  return "'" .. word:gsub("'", [['\'']]) .. "'"
end

-- A child must not inherit the signals that Wine ignores or blocks. Nor must it see WINELOADERNOEXEC,
-- which Wine sets in itself, and which would make the next Wine start without its preloader.
local function in_clean_shell(command)
  return "env --default-signal -u LD_PRELOAD -u WINELOADERNOEXEC sh -c " .. quote(command)
end

function os.execute(command) -- luacheck: ignore 122
  local status = run("exec " .. in_clean_shell(command))
  return status == 0 or nil, "exit", status
end

-- That of Windows does not replace a file.
function os.rename(from, to) -- luacheck: ignore 122
  return os.execute(("mv -T %s %s"):format(quote(from), quote(to)))
end

local count = 0

-- The command runs meanwhile, but its output can be read only when it has ended.
function io.popen(command, mode) -- luacheck: ignore 122
  if debug.getinfo(2, "S").source:find("lua[/\\]computeshader[/\\]") then
    return popen(command, mode)
  end
  count = count + 1
  local path = ("%s/%s-%d"):format(os.getenv("SPEC_SCRATCH"), PROCESS, count)
  local background = "exec >%s 9<%s; flock 9; { %s 9<&-; flock -u 9; } &"
  run(background:format(quote(path), quote(path), in_clean_shell(command)))
  local file
  local function call(name)
    return function(_, ...)
      if not file then
        run("flock " .. quote(path) .. " true")
        file = assert(open(path, "rb"))
      end
      return file[name](file, ...)
    end
  end
  return { read = call("read"), lines = call("lines"), close = call("close") }
end

-- busted's two C modules that tell the time and look at the terminal.
package.preload["system"] = function()
  return { gettime = os.time, monotime = os.clock }
end
package.preload["term.core"] = function()
  return { isatty = function() end }
end
