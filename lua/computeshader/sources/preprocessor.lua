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
---@field version? string what follows "#version"

---@class cs.Preprocessing
---@field defines string[] each what would follow "#define"
---@field folders string[]
---@field read fun(path: string): string?, string?
---@field ask fun(condition: string, version?: string): boolean? the driver's verdict on an #if, if it has one

-- Names that a driver may have defined.
local PREDEFINED =
  { "^_", "^cl_", "^cles_", "^CLK?_", "^GL_", "^FP_", "^FLT_", "^DBL_", "^M_", "^NV_", "^POCL" }
local INCLUDE_EXTENSIONS = { GL_GOOGLE_include_directive = true, GL_ARB_shading_language_include = true }

---@param origin cs.Origin
---@return string
function preprocessor.quote(origin)
  return ("%5d | %s"):format(origin.number, origin.text:sub(1, 300))
end

---@param origin cs.Origin
---@param format string
---@param ... any
local function fail(origin, format, ...)
  errors.raise(
    "compile",
    "%s:%d: %s\n%s",
    origin.file,
    origin.number,
    format:format(...),
    preprocessor.quote(origin)
  )
end

---@param name string
---@return boolean
local function may_be_predefined(name)
  for _, pattern in ipairs(PREDEFINED) do
    if name:find(pattern) then
      return true
    end
  end
  return false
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
      local is_open = may_be_predefined(name) and not state.undefined[name]
      token = state.macros.defined[name] and "1" or is_open and ("(defined %s)"):format(name) or "0"
      i = i + (enclosed and 3 or 1)
    end
    resolved[#resolved + 1], i = token, i + 1
  end
  local expanded = state.macros:expand(resolved, {})
  local value = evaluate(expanded, function(name, inner)
    return not inner and not may_be_predefined(name) and 0 or nil
  end)
  if value then
    return value ~= 0
  end
  local verdict = state.settings.ask(table.concat(expanded, " "), state.unit.version)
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
    local text = state.settings.read(path)
    if state.once[path] then
      return
    elseif text and state.open[path] then
      fail(origin, "the includes form a cycle: %s -> %s", table.concat(state.open, " -> "), path)
    elseif text and #state.open > DEEPEST_INCLUDE then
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
    state.unit.version = state.unit.version or operand
    return false
  elseif name == "pragma" and word == "once" then
    state.once[origin.file] = true
    return false
  end
  -- A #line would lead the driver's messages astray of the user's own lines.
  return name ~= "include" and name ~= "line" and not (name == "extension" and INCLUDE_EXTENSIONS[word])
end

---@param state table
---@param text string
---@param path string
---@param folder string
function add_file(state, text, path, folder)
  state.bytes = state.bytes + #text + 1
  if state.bytes > preprocessor.MOST_BYTES then
    errors.raise("compile", "%s: a source with its includes is at most 4 MiB", path)
  elseif text:find("\0", 1, true) then
    errors.raise("compile", "%s holds zero bytes; it must be text, saved as UTF-8", path)
  end
  local unit, branches, pending = state.unit, { { active = true } }, {}
  local lines, code, unclosed = tokens.lines(text)
  if unclosed then
    fail({ file = path, number = unclosed, text = lines[unclosed] }, "this comment never ends")
  end
  state.open[path], state.open[#state.open + 1] = true, path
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
  end
  state.macros:expand(pending, unit.tokens)
  state.open[path], state.open[#state.open] = nil, nil
end

---@param text string
---@param name string
---@param folder string where its includes are looked for first
---@param settings cs.Preprocessing
---@return cs.Unit
function preprocessor.run(text, name, folder, settings)
  local unit = { lines = {}, origins = {}, tokens = {} }
  local state = { unit = unit, settings = settings, macros = macros.new(), bytes = 0 }
  state.open, state.once, state.undefined = {}, {}, {}
  for _, define in ipairs(settings.defines) do
    state.macros:define(define)
  end
  add_file(state, text, name, folder)
  return unit
end

return preprocessor
