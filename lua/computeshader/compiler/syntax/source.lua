-- From a Lua function to its syntax tree, and to the values that its outer names hold.
local files = require "computeshader.base.files"
local lang = require "computeshader.lang"
local parser = require "computeshader.compiler.syntax.parser"
local problem = require "computeshader.compiler.problem"

local source = {}

---@class cs.Source
---@field name string
---@field text string
---@field functions? cs.Syntax[]
---@field bytecode? string

---@class cs.Definition
---@field source cs.Source
---@field syntax cs.Syntax
---@field closure? function absent for text

local MAX_BYTES = 4 * 1024 * 1024
local AS_TEXT =
  "pass its text instead: gpu:kernel(types, [[function(...) ... end]]), or cs.func(text) for a helper"
local getfenv = rawget(_G, "getfenv")
local IS_LUAJIT = rawget(_G, "jit") ~= nil
local LUA_54_HEADER_BYTES = 32

---@type table<function, cs.Definition>
local from_text = setmetatable({}, { __mode = "k" })
---@type table<string, cs.Source>
local parsed = setmetatable({}, { __mode = "v" })

---@param text string
---@return string text with no byte-order mark, shebang or carriage returns, and the same lines
function source.clean(text)
  text = text:gsub("^\239\187\191", ""):gsub("^#[^\r\n]*", "")
  text = text:gsub("^\27", " %0") -- or `load` would take a terminal's colour code for a binary chunk
  return text:find("\r", 1, true) and text:gsub("\r\n?", "\n") or text
end

---@param name string
---@param text string
function source.check_size(name, text)
  if #text > MAX_BYTES then
    problem.throw(nil, "%s is over 4 MiB; move the kernel to a smaller file", name)
  end
end

local function new_source(name, text)
  source.check_size(name, text)
  return { name = name, text = source.clean(text) }
end

---A function's bytecode with no header: it appears as it is within the bytecode of its file.
local function bytecode(fn, chunk_name)
  if not IS_LUAJIT then
    return string.dump(fn, true):sub(LUA_54_HEADER_BYTES + 1)
  end
  -- LuaJIT keeps line numbers only with the rest of the debug information.
  local dump = string.dump(fn)
  local _, header_end = dump:find(chunk_name, 6, true)
  return dump:sub(header_end + 1, -2)
end

---@param info debuginfo
---@return string name for messages: a file's whole path, which `short_src` would cut
function source.name(info)
  return info.source:match("^@(.*)") or info.short_src
end

local function read_source(info, place)
  local text = info.source
  if text:find("^@") then
    local ok, contents = pcall(files.read, text:sub(2), MAX_BYTES + 1)
    text = ok and contents
  elseif text:find("^=") or not load(text, "=source", "t") then
    text = nil
  end
  if not text then
    problem.throw(
      place,
      "the source of the function at %s:%d is missing; %s",
      source.name(info),
      info.linedefined,
      AS_TEXT
    )
  end
  local found, known = new_source(source.name(info), text), parsed[info.source]
  if known and known.text == found.text then
    return known
  end
  local chunk = load(found.text, info.source, "t")
  found.bytecode = chunk and bytecode(chunk, info.source) or ""
  found.functions = chunk and parser.functions(found) or {}
  parsed[info.source] = found
  return found
end

---@param fn function
---@param syntax cs.Syntax
---@return boolean is_alike whether the two have the same parameters
local function has_parameters_of(fn, syntax)
  local info = debug.getinfo(fn, "u")
  local is_alike = info.nparams == #syntax.parameters
    and info.isvararg == (syntax.is_vararg and true or false)
  for i, parameter in ipairs(syntax.parameters) do
    is_alike = is_alike and debug.getlocal(fn, i) == parameter.name
  end
  return is_alike
end

---@param fn function
---@param place? cs.Place where a kernel calls it
---@param known table<string, cs.Source> the files read so far for this kernel
---@return cs.Definition
function source.find(fn, place, known)
  if from_text[fn] then
    return from_text[fn]
  end
  local info = debug.getinfo(fn, "S")
  if info.what ~= "Lua" or info.linedefined < 1 then
    problem.throw(place, "only a function written in Lua, as function(...) ... end, can run on the device")
  end
  local file = known[info.source] or read_source(info, place)
  known[info.source] = file
  local matches = {}
  for _, node in ipairs(file.functions) do
    local starts_here = node.line <= info.linedefined and info.linedefined <= node.parameters_line
    local is_here = starts_here and node.last_line == info.lastlinedefined
    matches[#matches + 1] = is_here and has_parameters_of(fn, node) and node or nil
  end
  if #matches == 0 or not file.bytecode:find(bytecode(fn, info.source), 1, true) then
    local format = "%s has changed since the function at line %d was loaded; load the file again"
    problem.throw(place, format, file.name, info.linedefined)
  elseif #matches > 1 then
    local here = { source = file, line = info.linedefined, caller = place }
    problem.throw(here, "two functions share this line, so the source is ambiguous; give each its own line")
  end
  return { source = file, syntax = matches[1], closure = fn }
end

local function index(object, key)
  return object[key]
end

local function global(environment, name)
  -- Test runners and consoles replace these two.
  if name == "assert" or name == "print" then
    return lang[name]
  end
  local ok, value = pcall(index, environment, name) -- a strict _G raises
  if ok and value ~= nil then
    return value
  end
  return lang[name]
end

---@param text string
---@return cs.Definition
function source.of_text(text)
  local file = new_source("[text]", text)
  return { source = file, syntax = parser.lone_function(file) }
end

---@param text string
---@return function helper for kernels; it runs on the host too, where this interpreter can parse it
function source.define(text)
  local definition = source.of_text(text)
  local body = definition.source.text:gsub("function%s+[%w_]+", "function", definition.syntax.name and 1 or 0)
  body = body:gsub("^(%s*)local%f[%W]", "%1"):gsub("^(%s*)return%f[%W]", "%1")
  local environment = setmetatable({}, {
    __index = function(_, name)
      return global(_G, name)
    end,
  })
  local chunk, failure = load("return " .. body, "=[text]", "t", environment)
  local helper = chunk and chunk()
    or function()
      problem.guard(problem.unsupported, nil, "this helper runs only in kernels: %s", failure)
    end
  from_text[helper] = definition
  return helper
end

local function upvalue(closure, wanted)
  for i = 1, math.huge do
    local name, value = debug.getupvalue(closure, i)
    if not name or name == wanted then
      return name and i, value
    end
  end
end

local function folded_constant(declaration)
  local constant = declaration and declaration.constant
  if constant and not constant.results then
    local environment = {}
    for _, node in ipairs(constant.names) do
      environment[node.name] = folded_constant(node.declaration)
    end
    constant.results = { pcall(load("return " .. constant.text, "=constant", "t", environment) or error) }
  end
  if constant and constant.results[1] then
    return constant.results[2]
  end
end

---@param definition cs.Definition
---@param node cs.Syntax a name that the function does not declare
---@return any value
---@return integer? upvalue its number, if it is one
---@return table? environment that holds it, if it is a global
function source.outer_value(definition, node)
  local closure = definition.closure
  if not (closure and node.declaration) then
    local environment = closure and source.environment(closure) or _G
    return global(environment, node.name), nil, environment
  end
  local number, value = upvalue(closure, node.name)
  if number then
    return value, number
  end
  return folded_constant(node.declaration)
end

---@param closure function
---@return table? environment where it finds its globals
function source.environment(closure)
  return getfenv and getfenv(closure) or select(2, upvalue(closure, "_ENV"))
end

-- A kernel compares each new closure with the same old one.
local dumps = setmetatable({}, { __mode = "k" })

---@param a function
---@param b any
---@return boolean is_same whether they are closures of one function, and so differ only in their upvalues
function source.is_same_function(a, b)
  if type(b) ~= "function" or from_text[a] or from_text[b] then
    return false
  end
  local ok, code = pcall(string.dump, b)
  dumps[a] = dumps[a] or select(2, pcall(string.dump, a))
  return ok and code == dumps[a] and source.environment(a) == source.environment(b)
end

return source
