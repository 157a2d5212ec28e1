-- A column of a benchmark's table: its heading, and the command that prints its figures.
local columns = {}

---@alias bench.Column { [1]: string, [2]: string, ours?: boolean }

---@param interpreter string
---@param script string in bench/
---@param arguments string
---@return bench.Column
function columns.lua(interpreter, script, arguments)
  local heading = interpreter == "luajit" and "LuaJIT" or "Lua 5.4"
  return { heading, ("scripts/with %s bench/%s.lua %s"):format(interpreter, script, arguments), ours = true }
end

---@param heading string
---@param program string built from bench/peers/
---@return bench.Column
function columns.c(heading, program)
  return { heading, (os.getenv("BUILD_ROOT") or "build") .. "/peers/" .. program }
end

---@param heading string
---@param script string in bench/peers/
---@param arguments string
---@return bench.Column
function columns.python(heading, script, arguments)
  return { heading, ("python3 bench/peers/%s.py %s"):format(script, arguments) }
end

---A job of microseconds differs by a third from one process to the next, so each of these columns runs three.
---@param list bench.Column[]
---@return bench.Column[] list
function columns.thrice(list)
  for _, column in ipairs(list) do
    column[2] = ("(%s && %s && %s)"):format(column[2], column[2], column[2])
  end
  return list
end

return columns
