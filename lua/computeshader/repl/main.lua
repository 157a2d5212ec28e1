-- The computeshader command.
local cs = require "computeshader"
local session = require "computeshader.repl.session"

local unpack = table.unpack or unpack

local USAGE = [=[
usage: computeshader [options] [script [arguments]]
With no script and no -e, it reads and runs Lua line by line.
  -e code  runs the code
  -i       reads lines after the script or the code has run
  -v       shows the version
]=]

---@param chunk function?
---@param problem string?
---@param arguments? string[]
---@return boolean ok
local function run(chunk, problem, arguments)
  if not chunk then
    session.report(problem or "")
    return false
  end
  return session.try(function()
    chunk(unpack(arguments or {}))
  end)
end

---@param arguments string[]
---@return boolean ok
return function(arguments)
  local codes, flags, at = {}, {}, 1
  while arguments[at] and arguments[at]:find("^%-") do
    local option = arguments[at]
    if option == "-e" and arguments[at + 1] then
      codes[#codes + 1], at = arguments[at + 1], at + 1
    elseif option ~= "-i" and option ~= "-v" then
      local is_asked = option == "-h" or option == "--help"
      io[is_asked and "stdout" or "stderr"]:write(USAGE)
      return is_asked
    end
    flags[option], at = true, at + 1
  end
  if flags["-v"] then
    print(("computeshader %s on %s"):format(cs._VERSION, rawget(_G, "jit") and jit.version or _VERSION))
  end

  for name, module in pairs({
    cs = cs,
    algorithms = require "computeshader.algorithms",
    grids = require "computeshader.grids",
    lang = require "computeshader.lang",
    noise = require "computeshader.noise",
  }) do
    rawset(_G, name, module)
  end
  for _, code in ipairs(codes) do
    if not run(session.load(code)) then
      return false
    end
  end
  local script = arguments[at]
  if script then
    local own = { [0] = script, unpack(arguments, at + 1) }
    rawset(_G, "arg", own)
    local chunk, problem = loadfile(script)
    if not run(chunk, problem, own) and not flags["-i"] then
      return false
    end
  end
  if flags["-i"] or not (script or next(flags)) then
    session.run(flags["-i"])
  end
  return true
end
