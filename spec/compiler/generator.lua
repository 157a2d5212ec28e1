-- Random programs in ordinary Lua, put together from the forms in oracle/forms.lua.
local forms = require "spec.compiler.oracle.forms"
local support = require "spec.support"

local generator = {}

local NAMES =
  { "half", "input", "filter", "main", "x__y", "gl_Position", "cs_size", "M_PI", "float4", "this", "v" }
-- New variables that nothing else may assign to, and what they are when read.
local FIXED = { counter = "int", step = "float", pure = "pure", changer = "changer" }
-- How a variable's value goes into the digest, so that what a block computes shows in the results.
local NOTES = {
  int = "note(digest, %s)",
  uint = "note(digest, int(%s))",
  float = "note_float(digest, %s)",
  maybe = "note(digest, %s or -77)",
  record = "note_float(note(digest, %s.n), %s.w)",
  list = "note(digest, I(%s[1] + %s[2] * 3 - %s[3]))",
  array = "note(digest, I(%s[0] - %s[3]))",
  records = "note(note(digest, %s[1].n), %s[2].n)",
  box = "note(digest, %s.inner.n)",
}

local function gather(is_wild, ...)
  local list = {}
  for _, part in pairs({ ... }) do
    for _, form in ipairs(part) do
      list[#list + 1] = form
    end
    for _, form in ipairs(not support.is_luajit and part.native or {}) do
      list[#list + 1] = form
    end
    for _, form in ipairs(is_wild and part.wild and gather(false, part.wild) or {}) do
      list[#list + 1] = form
    end
  end
  return list
end

local Program = {}
Program.__index = Program

function Program:pick(list)
  return list[self.random(1, #list)]
end

function Program:chance(percent)
  return self.random(1, 100) <= percent
end

function Program:visible()
  local found, seen = {}, {}
  for i = #self.scope, 1, -1 do
    local variable = self.scope[i]
    found[#found + 1], seen[variable.name] = not seen[variable.name] and variable or nil, true
  end
  return found
end

function Program:variable(kind, must_change)
  local found = {}
  for _, variable in ipairs(self:visible()) do
    found[#found + 1] = variable.kind == kind and not (must_change and variable.is_fixed) and variable.name
      or nil
  end
  return found[1] and self:pick(found)
end

function Program:close_scope(mark)
  for i = #self.scope, mark + 1, -1 do
    self.scope[i] = nil
  end
end

-- The text of a form, or nil if it needs a variable that is not there.
function Program:expand(form, depth)
  local names, new, mark = {}, nil, #self.scope
  if
    self.is_wild and form:find("V%(") and self:chance(50)
    or self.is_wild and form:find("vector>") and self:chance(80)
  then
    return nil -- the audit of vectors is coarse, and would pass over most wild items
  end
  for sign, kind in form:gmatch("<([=!+])(%l+)>") do
    if sign == "+" and not new then
      self.count = self.count + 1
      local is_awkward = not form:find("\n") and self:chance(15)
      new = {
        name = is_awkward and self:pick(NAMES) or kind .. "_" .. self.count,
        kind = FIXED[kind] or kind,
        is_fixed = FIXED[kind],
      }
    end
    names[sign .. kind] = names[sign .. kind] or sign == "+" and new.name or self:variable(kind, sign == "!")
    if not names[sign .. kind] then
      return nil
    end
  end
  local text = form:gsub("<([=!+]?[%l_%d.-]+)>", function(word)
    local least, most = word:match("^(.+)%.%.(.+)$")
    if least then
      return ("(%s %% %d + %d)"):format(self:any("int", math.min(depth, 1) - 1), most - least + 1, least)
    elseif word == "turn" then
      self.scope[#self.scope + 1] = new
    end
    return names[word] or self:any(word, depth)
  end)
  self:close_scope(form:find("<turn>") and mark or #self.scope)
  self.scope[#self.scope + 1] = not form:find("<turn>") and new or nil
  return text
end

-- Text of that kind, nested at most so deep.
function Program:any(kind, depth)
  if Program[kind] then
    return Program[kind](self, depth)
  end
  local family = forms[kind]
  local is_leaf = family.leaves and (depth <= 0 or not family[1] or self:chance(25))
  local list = not is_leaf and gather(self.is_wild, family)
    or self.is_wild and family.wild_leaves and self:chance(20) and family.wild_leaves
    or family.leaves
  local text
  repeat
    text = self:expand(self:pick(list), family.leaves and depth - 1 or depth)
  until text
  return text
end

function Program:small()
  return ("(%d)"):format(self.random(-20, 20))
end

function Program:fraction()
  return ("(%.4f)"):format(self.random(-400, 400) / 16)
end

function Program:results()
  return ("return note_all(digest, %s), %s, %s"):format(
    self:any("int", 2),
    self:any("float", 2),
    self:any("rounded", 1)
  )
end

function Program:leave()
  local loop = self.loops[#self.loops]
  if not loop or self:chance(15) then
    return self:chance(40) and self:results() or "a = b"
  elseif self:chance(50) then
    return "break"
  end
  loop.is_continued = true
  return "goto " .. loop.label
end

function Program:statements(count, noted)
  local mark, lines = #self.scope, {}
  for i = 1, count do
    self.nesting = self.nesting + 1
    lines[i] = self:any(self.nesting < 3 and self:chance(30 / self.nesting) and "compound" or "statement", 2)
    self.nesting = self.nesting - 1
  end
  for _, variable in ipairs(self:visible()) do
    local note = NOTES[variable.kind]
    if note and noted > 0 and self:chance(variable.kind == "record" and 95 or 70) then
      note = self.is_wild and self:chance(40) and note:gsub("^note%(digest", "note_all(digest") or note
      lines[#lines + 1], noted = "digest = " .. note:gsub("%%s", variable.name), noted - 1
    end
  end
  return table.concat(lines, "\n"), mark
end

function Program:block()
  local text, mark = self:statements(self.random(1, 2), 1)
  self:close_scope(mark)
  return text
end

function Program:turn()
  self.count = self.count + 1
  local loop = { label = "continue_" .. self.count }
  table.insert(self.loops, loop)
  local text = self:chance(40) and ("if %s then %s end\n"):format(self:any("bool", 1), self:leave()) or ""
  text = text .. self:block()
  table.remove(self.loops)
  return loop.is_continued and ("%s\n::%s::"):format(text, loop.label) or text
end

-- The text of `function(a, b, u, x, y)`, with the marks that the audit needs. It takes two ints, a uint and two
-- floats, and returns a digest, a float, and a float that may be rounded. A third of all programs are wild.
function generator.marked(seed)
  local self = { random = support.random(seed * 7919 + 13), scope = {}, loops = {}, count = 0, nesting = 0 }
  self.is_wild = seed % 3 == 0
  setmetatable(self, Program):chance(0) -- the first number of a stream is much like its neighbour's
  for name, kind in ("a:int b:int u:uint x:float y:float"):gmatch("(%a+):(%a+)") do
    self.scope[#self.scope + 1] = { name = name, kind = kind }
  end
  -- `one` keeps a huge float from being a constant, whose floor would be a float and make floats of other ints.
  local lines = { "function(a, b, u, x, y)", "local digest, one = 0, x == 12345.5 and 0.5 or 1.0" }
  for _ = 1, self.random(0, 3) do
    lines[#lines + 1] = self:any("declaration", 1)
  end
  lines[#lines + 1] = self:statements(self.random(2, 4), 4)
  return table.concat(lines, "\n") .. "\n" .. self:results() .. "\nend", self.is_wild
end

function generator.unmarked(text)
  return (text:gsub("%f[%w_][FIVQMAD]%(", "("))
end

function generator.program(seed)
  return generator.unmarked((generator.marked(seed)))
end

generator.PRELUDE = generator.unmarked(forms.PRELUDE)

return generator
