-- Whether every kernel of the library and the examples was built. Any code that asks for an item's id is part of one.
local coverage = {}

local IDS = { global_id = true, local_id = true, group_id = true }
local SHIPPED = "find lua examples -name '*.lua' | grep -v '^examples/love/\\|/compiler/\\|/lang' | sort"

---From now on, adds a line to that file for each Lua function that the compiler reads.
function coverage.record(path)
  local source = require "computeshader.compiler.syntax.source"
  local find, seen = source.find, {}
  function source.find(fn, ...)
    local info = debug.getinfo(fn, "S")
    local line = ("%d %d %s\n"):format(info.linedefined, info.lastlinedefined, info.source)
    if not seen[line] then
      local file = assert(io.open(path, "a"))
      seen[line] = file:write(line)
      file:close()
    end
    return find(fn, ...)
  end
end

local function was_built(records, path, line)
  for first, last in records:gmatch("(%d+) (%d+) @[^\n]-" .. path:gsub("%p", "%%%0") .. "\n") do
    if tonumber(first) <= line and line <= tonumber(last) then
      return true
    end
  end
end

---@param record_path string the file that `record` wrote
---@param backend string
---@return boolean is_complete
function coverage.check(record_path, backend)
  local lexer, support = require "computeshader.compiler.syntax.lexer", require "spec.support"
  local records, built, missed = support.read_file(record_path), 0, 0
  for path in support.shell(SHIPPED):gmatch("[^\n]+") do
    local tokens = lexer({ name = path, text = support.read_file(path) })
    for at, text in ipairs(tokens.texts) do
      local is_call = IDS[text] and tokens.kinds[at + 1] == "("
      if is_call and was_built(records, path, tokens.lines[at]) then
        built = built + 1
      elseif is_call then
        missed = missed + 1
        print(
          ("%s:%d: no spec built this kernel on a stand-in for %s"):format(path, tokens.lines[at], backend)
        )
      end
    end
  end
  print(
    ("On %s, %d of %d uses of an id are in kernels that were built."):format(backend, built, built + missed)
  )
  return built > 0 and missed == 0
end

return coverage
