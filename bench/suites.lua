-- What `make bench` runs: for each suite, the headings and commands of its columns.
local PEERS = (os.getenv("BUILD_ROOT") or "build") .. "/peers/"

---@param interpreter string
---@param script string
---@param backend string
---@return table column
local function ours(interpreter, script, backend)
  local heading = interpreter == "luajit" and "LuaJIT" or "Lua 5.4"
  return { heading, ("scripts/with %s bench/%s.lua %s"):format(interpreter, script, backend), ours = true }
end

return {
  {
    name = "basics",
    columns = function(backend)
      return {
        ours("lua5.4", "basics", backend),
        ours("luajit", "basics", backend),
        { "plain C", PEERS .. "plain_" .. backend },
        { backend == "cl" and "PyOpenCL" or "ModernGL", "python3 bench/peers/basics.py " .. backend },
      }
    end,
  },
}
