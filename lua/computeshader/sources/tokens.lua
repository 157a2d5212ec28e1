-- The lines and tokens of OpenCL C and GLSL.
local tokens = {}

local OPERATORS = {}
for operator in ("## << >> <= >= == != && || ++ -- ->"):gmatch("%S+") do
  OPERATORS[operator] = true
end

---@param text string
---@param start integer at a quote
---@return integer last the closing quote, or `start` if there is none
local function end_of_quoted(text, start)
  local stops = "[\\" .. text:sub(start, start) .. "]"
  local at = text:find(stops, start + 1)
  while at and text:sub(at, at) == "\\" do
    at = text:find(stops, at + 2)
  end
  return at or start
end

---@param text string one line, with no comments
---@param list? string[] to add to
---@return string[]
function tokens.split(text, list)
  list = list or {}
  local count, at = #list, text:find("%S")
  while at do
    local _, last = text:find("^[A-Za-z_][A-Za-z0-9_]*", at)
    if not last then
      _, last = text:find("^%.?%d[A-Za-z0-9_.]*", at)
    end
    if not last then
      last = text:find("^[\"']", at) and end_of_quoted(text, at)
        or OPERATORS[text:sub(at, at + 1)] and at + 1
        or at
    end
    count = count + 1
    list[count] = text:sub(at, last)
    at = text:find("%S", last + 1)
  end
  return list
end

---@param token? string
---@return boolean
function tokens.is_name(token)
  return token ~= nil and token:find("^[A-Za-z_]") ~= nil
end

local CLOSERS = { ["("] = ")", ["["] = "]", ["{"] = "}" }

---@param list string[]
---@param at integer
---@return integer after the token at `at`, or after all that it encloses
function tokens.skip(list, at)
  local opener, closer, depth = list[at], CLOSERS[list[at]], 1
  while closer and depth > 0 and list[at + 1] do
    at = at + 1
    depth = depth + (list[at] == opener and 1 or list[at] == closer and -1 or 0)
  end
  return at + 1
end

---Code that was copied from a web page has no-break spaces.
---@param code string
---@return string
local function plain_spaces(code)
  return (code:gsub("\194\160", " "))
end

---@param line string
---@param in_comment boolean
---@return string code with spaces for comments, so that columns stay
---@return boolean in_comment
local function strip_comments(line, in_comment)
  local parts, at = {}, 1
  while at <= #line do
    local from = at
    if in_comment then
      local _, last = line:find("*/", at, true)
      at, in_comment = (last or #line) + 1, not last
      parts[#parts + 1] = (" "):rep(at - from)
    else
      local mark = line:find("[/\"']", at) or #line
      local pair = line:sub(mark, mark + 1)
      if pair == "//" or pair == "/*" then
        parts[#parts + 1] = plain_spaces(line:sub(from, mark - 1)) .. "  "
        at, in_comment = pair == "//" and #line + 1 or mark + 2, pair == "/*"
      else
        at = (pair:find("^[\"']") and end_of_quoted(line, mark) or mark) + 1
        parts[#parts + 1] = plain_spaces(line:sub(from, mark)) .. line:sub(mark + 1, at - 1)
      end
    end
  end
  return table.concat(parts), in_comment
end

---Splits a file as any editor may have saved it.
---@param text string
---@return string[] lines as written
---@return string[] code the same with no comments; a continued line is whole at its first number
---@return integer? unclosed the line on which a comment that never ends begins
function tokens.lines(text)
  local lines, code = {}, {}
  for line in (text:gsub("^\239\187\191", ""):gsub("\r\n?", "\n") .. "\n"):gmatch("([^\n]*)\n") do
    lines[#lines + 1], code[#lines + 1] = line, ""
  end
  local number, in_comment, opened, directive = 1, false, nil, nil
  while lines[number] do
    local first, parts = number, {}
    repeat
      local line = lines[number]
      local backslash = line:find("\\[ \t]*$")
      parts[#parts + 1], number = backslash and line:sub(1, backslash - 1) or line, number + 1
    until not (backslash and lines[number])
    local joined = table.concat(parts)
    opened = in_comment and not joined:find("*/", 1, true) and opened or first
    joined, in_comment = strip_comments(joined, in_comment)
    -- A comment's line breaks do not end a directive.
    first = directive or first
    code[first] = code[first] .. (joined:find("%S") and joined or "")
    directive = in_comment and code[first]:find("^%s*#") and first or nil
  end
  return lines, code, in_comment and opened or nil
end

return tokens
