-- Reading, running and printing what is typed.
local core = require "computeshader.core"
local files = require "computeshader.base.files"
local modules = require "computeshader.base.modules"
local show = require "computeshader.repl.show"

local session = {}

local unpack = table.unpack or unpack
local editline = modules.optional(pcall(require, "computeshader.editline"))
local inputs = 0

---Loads text under a name of its own, by which the compiler can find the source of its functions.
---@param text string
---@return function? chunk
---@return string? problem
function session.load(text)
  local name = "stdin#" .. inputs + 1
  local chunk, problem = load(text, "@" .. name, "t")
  if chunk then
    inputs = inputs + 1
    files.remember(name, text)
  end
  return chunk, problem
end

---Prints an error as the stock REPL does, with every input called "stdin".
---@param message string
function session.report(message)
  io.stdout:flush()
  io.stderr:write(message:gsub("stdin#%d+", "stdin"), "\n")
end

---@param problem any
---@return string message with a traceback, unless the message names the user's own line already
local function explain(problem)
  local message = show(problem)
  if message:find("interrupted!$") then
    return "interrupted!"
  elseif message:find("^[^\n]-:%d+: %l+ error: ") then
    return message
  end
  return (debug.traceback(message, 2):gsub("\n\t%[%a+[^\n]*'xpcall'.*", ""))
end

---Calls `work`, and reports its error if it raises one.
---@param work function
---@return boolean ok
function session.try(work)
  core.rearm_interrupt()
  local ok, message = xpcall(work, explain)
  if not ok then
    session.report(message)
  end
  return ok
end

---@param problem? string
---@return boolean
local function is_incomplete(problem)
  return problem ~= nil and problem:find("<eof>'?$") ~= nil
end

---@param text string an expression or statements
---@return function? chunk
---@return string? problem neither, if more lines must follow
local function compile(text)
  -- With the semicolon, an expression that ends in one of its own is a statement, and prints nothing.
  local expression = load("return " .. text .. "\n;", "=stdin", "t") and session.load("return " .. text)
  if expression then
    return expression
  end
  local chunk, problem = session.load(text)
  if chunk or is_incomplete(problem) or is_incomplete(select(2, load("return " .. text, "=stdin", "t"))) then
    return chunk
  end
  return nil, problem
end

---@param ... any
local function print_results(...)
  local texts = { ... }
  for i = 1, select("#", ...) do
    texts[i] = show(texts[i])
  end
  if #texts > 0 then
    print(unpack(texts))
  end
end

---@param shows_prompts boolean even where the input is no terminal
---@return fun(prompt: string): string? read_line
local function line_reader(shows_prompts)
  local home = os.getenv("HOME")
  local history = home and home .. "/.computeshader_history"
  local characters = os.setlocale(nil, "ctype")
  os.setlocale("", "ctype") -- without which the editor drops all but ASCII
  if editline and editline.open(history) then
    return function(prompt)
      return editline.read_line(prompt, history)
    end
  end
  os.setlocale(characters, "ctype")
  return function(prompt)
    io.stdout:write((shows_prompts or core.has_terminal()) and prompt or "")
    io.stdout:flush()
    return (io.stdin:read("*l"))
  end
end

---Runs until the end of the input.
---@param shows_prompts boolean
function session.run(shows_prompts)
  local read_line, has_ended = line_reader(shows_prompts), false
  local function step()
    local text, chunk, problem
    repeat
      io.stdout:flush()
      local line = read_line(tostring(rawget(_G, text and "_PROMPT2" or "_PROMPT") or text and ">> " or "> "))
      if line then
        text = text and text .. "\n" .. line or line:gsub("^\239\187\191", ""):gsub("^=", "return ")
        chunk, problem = compile(text)
      else
        has_ended, problem = true, text and select(2, session.load(text))
      end
    until chunk or problem or has_ended
    if chunk then
      print_results(chunk())
    elseif problem then
      session.report(problem)
    end
  end
  repeat
    session.try(step)
  until has_ended
end

return session
