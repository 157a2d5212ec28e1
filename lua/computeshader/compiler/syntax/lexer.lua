-- Lua text to tokens. It reads both Lua 5.4 and LuaJIT, since a kernel's file may hold either.
local problem = require "computeshader.compiler.problem"
local set_of = require "computeshader.base.word_set"

---@class cs.Tokens
---@field kinds string[] a keyword or symbol itself, or "<name>", "<number>", "<string>" or "<eof>"
---@field texts string[]
---@field lines integer[]

local KEYWORDS = set_of [[and break do else elseif end false for function if in local nil not or
  repeat return then true until while]]
local SYMBOLS = set_of "+ - * / % ^ # & ~ | < > = ( ) { } [ ] ; : , . << >> // == ~= <= >= :: .. ..."
local FOREIGN = { ["!="] = "~=", ["&&"] = "and", ["||"] = "or", ["++"] = "x = x + 1", ["!"] = "not" }
FOREIGN["?"], FOREIGN["/*"] = "condition and a or b", "--"
for symbol in ("+-*/"):gmatch(".") do
  FOREIGN[symbol .. "="] = ("x = x %s y"):format(symbol)
end

---@return integer? last the position that ends the long bracket which opens at `start`
local function long_bracket_end(text, start, place)
  local level = text:match("^%[(=*)%[", start)
  if not level then
    return nil
  end
  local _, last = text:find("]" .. level .. "]", start, true)
  return last or problem.throw(place, "this long string or comment never ends")
end

local function quoted_end(text, start, place)
  local stops, at = "[\\\n" .. text:sub(start, start) .. "]", start + 1
  while true do
    local stop = text:find(stops, at)
    local found = stop and text:sub(stop, stop)
    if not stop or found == "\n" then
      problem.throw(place, "this string never ends")
    elseif found ~= "\\" then
      return stop
    end
    at = text:match("^z%s*()", stop + 1) or stop + 2
  end
end

local function number_end(text, start)
  local exponent = text:find("^0[xX]", start) and "^[pP][+-]" or "^[eE][+-]"
  local after = text:match("^[%w_.]+()", start)
  return (text:match(exponent .. "[%w_.]*()", after - 1) or after) - 1
end

---@return string? kind nil for a comment
---@return integer last
local function scan(text, at, place)
  local _, last = text:find("^[A-Za-z_\128-\255][A-Za-z0-9_\128-\255]*", at)
  if last then
    local word = text:sub(at, last)
    return KEYWORDS[word] and word or "<name>", last
  elseif text:find("^%.?%d", at) then
    return "<number>", number_end(text, at)
  end
  local one, two = text:sub(at, at), text:sub(at, at + 1)
  if two == "--" then
    return nil, long_bracket_end(text, at + 2, place) or (text:find("\n", at, true) or #text + 1) - 1
  elseif one == '"' or one == "'" then
    return "<string>", quoted_end(text, at, place)
  elseif two == "[[" or two == "[=" then
    return "<string>", long_bracket_end(text, at, place) or problem.throw(place, "unexpected '[='")
  elseif two == ".." and text:sub(at, at + 2) == "..." then
    return "...", at + 2
  elseif SYMBOLS[two] then
    return two, at + #two - 1
  elseif FOREIGN[two] or FOREIGN[one] then
    problem.throw(
      place,
      "Lua has no '%s'; write '%s'",
      FOREIGN[two] and two or one,
      FOREIGN[two] or FOREIGN[one]
    )
  elseif not SYMBOLS[one] then
    problem.throw(place, "unexpected %s", one:find("%c") and "byte " .. one:byte() or "'" .. one .. "'")
  end
  return one, at
end

---@param source cs.Source
---@return cs.Tokens
return function(source)
  local text, kinds, texts, lines, count = source.text, {}, {}, {}, 0
  local place = { source = source, line = 1 }
  local line_end = text:find("\n", 1, true)
  local at = text:find("[^ \t\n\v\f]")
  while at do
    while line_end and line_end < at do
      place.line, line_end = place.line + 1, text:find("\n", line_end + 1, true)
    end
    local kind, last = scan(text, at, place)
    if kind then
      count = count + 1
      kinds[count], texts[count], lines[count] = kind, text:sub(at, last), place.line
    end
    at = text:find("[^ \t\n\v\f]", last + 1)
  end
  kinds[count + 1], texts[count + 1], lines[count + 1] = "<eof>", "<eof>", place.line
  return { kinds = kinds, texts = texts, lines = lines }
end
