-- Joins a source and its includes into one text, and notes where each line came from. The driver still
-- preprocesses that text; we follow its conditions and macros only to find includes and declarations.
local errors = require "computeshader.base.errors"
local evaluate = require "computeshader.sources.expression"
local files = require "computeshader.base.files"
local macros = require "computeshader.sources.macros"
local tokens = require "computeshader.sources.tokens"

local preprocessor = {}

preprocessor.MOST_BYTES = 4 * 1024 * 1024
local DEEPEST_INCLUDE = 32

---@class cs.Origin
---@field file string
---@field number integer
---@field text string

---@class cs.Unit
---@field lines string[] for the driver
---@field origins cs.Origin[] one for each line
---@field tokens string[] of the code that is in force, macros expanded
---@field first_code? integer the first line in force that is no directive
---@field last_code? integer
---@field lines_before? integer how many of our own go before them
---@field version? string what follows "#version", or the driver's newest
---@field is_lowered? boolean it asked for a newer one

---@class cs.Preprocessing
---@field defines string[] each what would follow "#define"
---@field folders string[]
---@field read fun(path: string): string?, string?
---@field ask fun(condition: string, version?: string): boolean? the driver's verdict on an #if, if it has one
---@field has_own_macros? boolean the driver may define any name, so the names that were taken as undefined are checked
---@field newest_version? integer of GLSL, that the driver has
---@field rewrite? fun(code: string): string changes a file that has no comments left, and keeps its line breaks

-- Names that a driver is likely to have defined.
local PREDEFINED = {}
for start in
  ([[_ cl_ cles_ CLK?_ GL_ FP_ FLT_ DBL_ HALF_ M_ NV_ POCL [SU]?CHAR_ U?SHRT_M U?INT_M U?LONG_M HUGE_VAL INFINITY$ NAN$
  MAXFLOAT$ NULL$ true$]]):gmatch("%S+")
do
  PREDEFINED[#PREDEFINED + 1] = "^" .. start
end
local INCLUDE_EXTENSIONS = { GL_GOOGLE_include_directive = true, GL_ARB_shading_language_include = true }

---@param origin cs.Origin
---@return string
function preprocessor.quote(origin)
  return ("%5d | %s"):format(origin.number, origin.text:sub(1, 300))
end

---@param kind cs.ErrorKind
---@param origin cs.Origin
---@param format string
---@param ... any
function preprocessor.raise(kind, origin, format, ...)
  errors.raise(
    kind,
    "%s:%d: %s\n%s",
    origin.file,
    origin.number,
    format:format(...),
    preprocessor.quote(origin)
  )
end

---@param origin cs.Origin
---@param ... any
local function fail(origin, ...)
  preprocessor.raise("compile", origin, ...)
end

---Whether only the driver knows what a name that the source has not defined stands for.
---@param state table
---@param name string
---@return boolean
local function may_be_predefined(state, name)
  if state.undefined[name] or not tokens.is_name(name) then
    return false
  end
  for _, pattern in ipairs(PREDEFINED) do
    if name:find(pattern) then
      return true
    end
  end
  state.assumed[name] = not state.predefined[name] or nil
  return state.predefined[name]
end

---@param state table
---@param condition string
---@return boolean
local function holds(state, condition)
  local list, resolved, i = tokens.split(condition), {}, 1
  while list[i] do
    local token = list[i]
    if token == "defined" then
      local enclosed = list[i + 1] == "("
      local name = list[i + (enclosed and 2 or 1)] or ""
      local is_open = not state.macros.defined[name] and may_be_predefined(state, name)
      token = state.macros.defined[name] and "1" or is_open and ("(defined %s)"):format(name) or "0"
      i = i + (enclosed and 3 or 1)
    end
    resolved[#resolved + 1], i = token, i + 1
  end
  local expanded = state.macros:expand(resolved, {})
  local value = evaluate(expanded, function(name, inner)
    return not inner and not may_be_predefined(state, name) and 0 or nil
  end)
  local text = table.concat(expanded, " ")
  local may_wrap = text:find("%f[%w_]%d%w*[uU]") and text:find("[-~]")
  if value and not may_wrap then
    return value ~= 0
  end
  local verdict = state.settings.ask(text, state.unit.version)
  if verdict == nil then
    fail(state.unit.origins[#state.unit.origins], "the driver cannot work out this condition")
  end
  return verdict == true
end

local add_file

---@param state table
---@param operand string
---@param origin cs.Origin
---@param folder string
local function include(state, operand, origin, folder)
  if not operand:find('^["<]') then
    operand = table.concat(state.macros:expand(tokens.split(operand), {}))
  end
  local name = operand:match('^"([^"]+)"') or operand:match("^<([^>]+)>")
  if not name then
    fail(origin, '#include takes a "file"')
  end
  local tried = {}
  for i = 0, #state.settings.folders do
    local path = files.join(state.settings.folders[i] or folder, (name:gsub("\\", "/")))
    local text = state.files[path] and state.files[path].text or state.settings.read(path)
    if state.once[path] then
      return
    elseif text and #state.open > DEEPEST_INCLUDE then
      for last = #state.open, 1, -1 do
        if state.open[last] == path then
          fail(origin, "the includes form a cycle: %s -> %s", table.concat(state.open, " -> ", last), path)
        end
      end
      fail(origin, "includes nest at most %d deep", DEEPEST_INCLUDE)
    elseif text then
      return add_file(state, text, path, files.folder(path))
    end
    tried[#tried + 1] = path
  end
  fail(origin, "cannot find the include; tried %s. Name its folder in `include`", table.concat(tried, ", "))
end

---Follows #if and its kin. `branches` holds, for each open one, whether it is in force and whether any was.
---@param state table
---@param branches table[]
---@param name string
---@param operand string
---@param next_line string
---@return boolean handled
local function branch(state, branches, name, operand, next_line)
  local top = branches[#branches]
  if name == "if" or name == "ifdef" or name == "ifndef" then
    top = { taken = not top.active }
    branches[#branches + 1] = top
  elseif (name ~= "elif" and name ~= "else" and name ~= "endif") or #branches == 1 then
    return false
  end
  local macro = operand:match("^[%w_]*")
  if name == "endif" then
    branches[#branches] = nil
  elseif top.taken then
    top.active = false
  elseif name == "ifndef" and next_line:match("^%s*#%s*define%s+([%w_]+)%s*$") == macro then
    top.active = not state.macros.defined[macro] -- an include guard, however reserved its name looks
  elseif name == "ifdef" or name == "ifndef" then
    top.active = holds(state, "defined " .. macro) == (name == "ifdef")
  else
    top.active = name == "else" or holds(state, operand)
  end
  top.taken = top.taken or top.active
  return true
end

---Acts on a directive that is in force.
---@param state table
---@param name string
---@param operand string
---@param origin cs.Origin
---@return boolean kept whether the driver should see it
local function obey(state, name, operand, origin)
  local word = operand:match("^[%w_]*")
  if name == "define" then
    state.macros:define(operand)
  elseif name == "undef" then
    state.macros.defined[word], state.undefined[word] = nil, true
  elseif name == "version" then
    local unit, asked, newest =
      state.unit, tonumber(operand:match("^4[456]0%f[%D]") or ""), state.settings.newest_version
    if not unit.version then
      unit.is_lowered = asked and newest and asked > newest
      unit.version = unit.is_lowered and newest .. operand:sub(4) or operand
    end
    return false
  elseif name == "pragma" and word == "once" then
    state.once[origin.file] = true
    return false
  elseif name == "pragma" and word == "pack" then
    local expanded = table.concat(state.macros:expand(tokens.split(operand), {}))
    tokens.split(('_Pragma("%s")'):format(expanded), state.unit.tokens)
  end
  -- A #line would lead the driver's messages astray of the user's own lines.
  return name ~= "include" and name ~= "line" and not (name == "extension" and INCLUDE_EXTENSIONS[word])
end

---@param state table
---@param bytes integer
---@param path string
local function count_bytes(state, bytes, path)
  state.bytes = state.bytes + bytes
  if state.bytes > preprocessor.MOST_BYTES then
    errors.raise("compile", "%s: a source with its includes is at most 4 MiB", path)
  end
end

---@param state table
---@param text string
---@param path string
---@return { text: string, lines: string[], code: string[] }
local function split_file(state, text, path)
  count_bytes(state, #text + 1, path)
  if text:find("\0", 1, true) then
    errors.raise("compile", "%s holds zero bytes; it must be text, saved as UTF-8", path)
  end
  local lines, code, unclosed = tokens.lines(text)
  if unclosed then
    fail({ file = path, number = unclosed, text = lines[unclosed] }, "this comment never ends")
  end
  if state.settings.rewrite then
    code = tokens.lines(state.settings.rewrite(table.concat(code, "\n")))
  end
  return { text = text, lines = lines, code = code }
end

---A file that is included again adds only its lines in force, so a guarded header costs next to nothing.
---@param state table
---@param text string
---@param path string
---@param folder string
function add_file(state, text, path, folder)
  local unit, branches, pending = state.unit, { { active = true } }, {}
  local is_repeat = state.files[path] ~= nil
  local file = state.files[path] or split_file(state, text, path)
  local lines, code = file.lines, file.code
  state.files[path], state.open[#state.open + 1] = #state.open > 0 and file or nil, path
  for number, line in ipairs(code) do
    local origin, at = { file = path, number = number, text = lines[number] }, #unit.lines + 1
    local name, operand = line:match("^%s*#%s*(%a*)%s*(.*)$")
    local active = branches[#branches].active
    unit.lines[at], unit.origins[at] = line, origin
    if name then
      state.macros:expand(pending, unit.tokens)
      pending = {}
      if not branch(state, branches, name, operand, code[number + 1] or "") and active then
        unit.lines[at] = obey(state, name, operand, origin) and line or ""
      end
      if name == "include" and active then
        include(state, operand, origin, folder)
      end
    elseif active and line ~= "" then
      unit.first_code, unit.last_code = unit.first_code or at, at
      tokens.split(line, pending)
    end
    if is_repeat and (active or branches[#branches].active) then
      count_bytes(state, #line + 1, path)
    elseif is_repeat then
      unit.lines[at], unit.origins[at] = nil, nil
      count_bytes(state, 1, path)
    end
  end
  state.macros:expand(pending, unit.tokens)
  state.open[#state.open] = nil
end

---Finds those of some names that the driver defines. Where it defines none, that takes one question.
---@param ask fun(condition: string): boolean?
---@param names string[]
---@param first integer
---@param last integer
---@param found table<string, true> added to
---@return boolean? any
local function find_predefined(ask, names, first, last, found)
  if first > last or not ask("defined " .. table.concat(names, " || defined ", first, last)) then
    return false
  elseif first == last then
    found[names[first]] = true
    return true
  end
  local middle = math.floor((first + last) / 2)
  local any = find_predefined(ask, names, first, middle, found)
  return find_predefined(ask, names, middle + 1, last, found) or any
end

---@param text string
---@param name string
---@param folder string where its includes are looked for first
---@param settings cs.Preprocessing
---@return cs.Unit
function preprocessor.run(text, name, folder, settings)
  local predefined = {}
  while true do
    local unit = { lines = {}, origins = {}, tokens = {} }
    local state =
      { unit = unit, settings = settings, macros = macros.new(), bytes = 0, predefined = predefined }
    state.open, state.once, state.undefined, state.assumed, state.files = {}, {}, {}, {}, {}
    for _, define in ipairs(settings.defines) do
      state.macros:define(define)
    end
    add_file(state, text, name, folder)
    local assumed = settings.has_own_macros and errors.names(state.assumed) or {}
    if not find_predefined(settings.ask, assumed, 1, #assumed, predefined) then
      return unit
    end
  end
end

return preprocessor
