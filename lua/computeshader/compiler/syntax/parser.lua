-- Tokens to a syntax tree of all Lua, with each name tied to its declaration.
local lex = require "computeshader.compiler.syntax.lexer"
local problem = require "computeshader.compiler.problem"
local set_of = require "computeshader.base.word_set"

---@class cs.Syntax
---@field tag string
---@field line integer
---@field [any] any

---@class cs.Local
---@field name string
---@field owner cs.Syntax? the function that declares it
---@field assigned? boolean something assigns to it after its declaration
---@field modified? boolean something assigns to a part of it
---@field last_use? cs.Syntax the target that assigns to a part of it, if nothing mentions it after that
---@field constant? { text: string, names: cs.Syntax[] } the initialiser of a `<const>`

local MAX_DEPTH = 200
local UNARY_PRIORITY = 12
local UNARY, BLOCK_ENDS = set_of "not - # ~", set_of "end else elseif until <eof>"
local LOOPS = set_of "while repeat for in"
local RIGHT_ASSOCIATIVE = set_of ".. ^"
local PRIORITY = { ["^"] = 14 }
for priority, symbols in ipairs({
  "or",
  "and",
  "< > <= >= ~= ==",
  "|",
  "~",
  "&",
  "<< >>",
  "..",
  "+ -",
  "* / // %",
}) do
  for symbol in pairs(set_of(symbols)) do
    PRIORITY[symbol] = priority
  end
end

local Parser = {}
Parser.__index = Parser

function Parser:fail(format, ...)
  problem.throw({ source = self.source, line = self.lines[self.at] }, format, ...)
end

---@return any
function Parser:expected(what)
  self:fail("%s expected near '%s'", what, self.texts[self.at]:match("^%C*"):sub(1, 40))
end

function Parser:accept(kind)
  local at = self.at
  if self.kinds[at] == kind then
    self.at = at + 1
    return self.texts[at]
  end
end

---@return string
function Parser:take(kind)
  return self:accept(kind) or self:expected(kind:find("^<%a") and kind or "'" .. kind .. "'")
end

function Parser:descend()
  self.depth = self.depth + 1
  if self.depth > MAX_DEPTH then
    self:fail("the code nests more than %d deep; split it up with locals and helpers", MAX_DEPTH)
  end
end

function Parser:declare(name)
  local declaration =
    { name = name, owner = self.owner, hides = self.visible[name], position = #self.declared + 1 }
  self.visible[name], self.declared[#self.declared + 1] = declaration, declaration
  return declaration
end

function Parser:close_scope(mark)
  for i = #self.declared, mark + 1, -1 do
    local declaration = self.declared[i]
    self.visible[declaration.name], self.declared[i] = declaration.hides, nil
  end
end

function Parser:name()
  local line, name = self.lines[self.at], self:take("<name>")
  local node = { tag = "name", line = line, name = name, declaration = self.visible[name] }
  self.names[#self.names + 1] = node
  if node.declaration then
    node.declaration.last_use = nil
    local owner = self.owner
    while owner and owner ~= node.declaration.owner do
      owner.upvalues[node.declaration], owner = true, owner.outer
    end
  end
  return node
end

function Parser:key()
  return { tag = "string", line = self.lines[self.at], value = self:take("<name>") }
end

function Parser:expressions()
  local list = {}
  repeat
    list[#list + 1] = self:expression()
  until not self:accept(",")
  return list
end

function Parser:function_body(line, name, is_method)
  local node =
    { tag = "function", line = line, name = name, parameters = {}, upvalues = {}, outer = self.owner }
  local outer, mark, gotos = self.owner, #self.declared, self.gotos
  self.gotos = {}
  self.owner, node.parameters_line = node, self.lines[self.at]
  node.parameters[1] = is_method and self:declare("self") or nil
  self:take("(")
  if self.kinds[self.at] ~= ")" then
    repeat
      node.is_vararg = self:accept("...")
      node.parameters[#node.parameters + 1] = not node.is_vararg and self:declare(self:take("<name>")) or nil
    until node.is_vararg or not self:accept(",")
  end
  self:take(")")
  node.body, node.last_line = self:block(), self.lines[self.at]
  self:take("end")
  self:close_scope(mark)
  self.owner, self.gotos, self.functions[#self.functions + 1] = outer, gotos, node
  return node
end

function Parser:table(line)
  local node = { tag = "table", line = line, keys = {}, values = {} }
  self:take("{")
  while self.kinds[self.at] ~= "}" do
    local key
    if self:accept("[") then
      key = self:expression()
      self:take("]")
      self:take("=")
    elseif self.kinds[self.at] == "<name>" and self.kinds[self.at + 1] == "=" then
      key = self:key()
      self:take("=")
    end
    node.keys[#node.keys + 1], node.values[#node.values + 1] = key or false, self:expression()
    if not (self:accept(",") or self:accept(";")) then
      break
    end
  end
  self:take("}")
  return node
end

function Parser:arguments()
  local kind = self.kinds[self.at]
  if kind == "{" or kind == "<string>" then
    return { self:simple() }
  end
  self:take("(")
  local arguments = self.kinds[self.at] == ")" and {} or self:expressions()
  self:take(")")
  return arguments
end

function Parser:suffixed()
  local node
  if self.kinds[self.at] == "<name>" then
    node = self:name()
  elseif self:accept("(") then
    node = { tag = "parentheses", line = self.lines[self.at - 1], inner = self:expression() }
    self:take(")")
  else
    self:expected("an expression")
  end
  while true do
    local kind, line = self.kinds[self.at], self.lines[self.at]
    if self:accept(".") then
      node = { tag = "index", line = line, object = node, key = self:key() }
    elseif self:accept("[") then
      node = { tag = "index", line = line, object = node, key = self:expression() }
      self:take("]")
    elseif kind == ":" or kind == "(" or kind == "{" or kind == "<string>" then
      local method = self:accept(":") and self:take("<name>")
      node = { tag = "call", line = line, callee = node, method = method, arguments = self:arguments() }
    else
      return node
    end
  end
end

function Parser:simple()
  local kind, line = self.kinds[self.at], self.lines[self.at]
  if kind == "<number>" then
    return { tag = "number", line = line, text = self:take(kind) }
  elseif kind == "<string>" then
    local text = self:take(kind)
    local decode = text:find("^[\"'][^\\]*$") == nil and load("return " .. text, "=string", "t", {}) or nil
    return { tag = "string", line = line, value = decode and decode() or text:sub(2, -2) }
  elseif kind == "nil" or kind == "true" or kind == "false" or kind == "..." then
    return { tag = self:take(kind), line = line }
  elseif kind == "{" then
    return self:table(line)
  elseif self:accept("function") then
    return self:function_body(line)
  end
  return self:suffixed()
end

function Parser:expression(limit)
  self:descend()
  local node
  local symbol, line = self.kinds[self.at], self.lines[self.at]
  if UNARY[symbol] then
    node =
      { tag = "unary", line = line, symbol = self:take(symbol), operand = self:expression(UNARY_PRIORITY) }
  else
    node = self:simple()
  end
  while (PRIORITY[self.kinds[self.at]] or 0) > (limit or 0) do
    line, symbol = self.lines[self.at], self:take(self.kinds[self.at])
    local right = self:expression(PRIORITY[symbol] - (RIGHT_ASSOCIATIVE[symbol] and 1 or 0))
    node = { tag = "binary", line = line, symbol = symbol, left = node, right = right }
  end
  self.depth = self.depth - 1
  return node
end

---Gives `local blur = function` and `local blur = gpu:kernel(types, function` a name.
local function name_function(value, name)
  for _, candidate in ipairs(value and value.arguments or { value }) do
    if candidate.tag == "function" then
      candidate.name = candidate.name or name
    end
  end
end

local statements = {}

statements["if"] = function(self, node)
  node.conditions, node.blocks = {}, {}
  repeat
    node.conditions[#node.conditions + 1] = self:expression()
    self:take("then")
    node.blocks[#node.blocks + 1] = self:block()
  until not self:accept("elseif")
  node.blocks[#node.blocks + 1] = self:accept("else") and self:block() or {}
  self:take("end")
end

statements["do"] = function(self, node)
  node.body = self:block()
  self:take("end")
end

statements["while"] = function(self, node)
  node.condition = self:expression()
  self:take("do")
  statements["do"](self, node)
end

statements["repeat"] = function(self, node)
  local mark = #self.declared
  node.body = self:open_block()
  self:take("until")
  node.condition = self:expression()
  self:close_scope(mark)
end

statements["for"] = function(self, node)
  local names, mark = {}, #self.declared
  repeat
    names[#names + 1] = self:take("<name>")
  until not self:accept(",")
  if #names > 1 or not self:accept("=") then
    node.tag = self:take("in")
  end
  node.values, node.declarations = self:expressions(), {}
  if node.tag == "for" and (#node.values < 2 or #node.values > 3) then
    self:fail("'for' takes a start, a limit and perhaps a step")
  end
  for i, name in ipairs(names) do
    node.declarations[i] = self:declare(name)
  end
  self:take("do")
  statements["do"](self, node)
  self:close_scope(mark)
end

---`function a.b:c()` is an assignment.
statements["function"] = function(self, node)
  local target, is_method = self:name(), false
  while not is_method and (self.kinds[self.at] == "." or self.kinds[self.at] == ":") do
    is_method = self:take(self.kinds[self.at]) == ":"
    target = { tag = "index", line = node.line, object = target, key = self:key() }
  end
  node.tag, node.targets = "assign", { target }
  node.values = { self:function_body(node.line, target.name or target.key.value, is_method) }
  self:note_assignment(target)
end

statements["local"] = function(self, node)
  if self:accept("function") then
    node.declarations, node.is_recursive = { self:declare(self:take("<name>")) }, true
    node.values = { self:function_body(node.line, node.declarations[1].name) }
    return
  end
  local names = {}
  local attribute
  repeat
    names[#names + 1] = self:take("<name>")
    attribute = self:accept("<") and self:take("<name>")
    node.closes = attribute and self:take(">") and attribute ~= "const" or node.closes
  until not self:accept(",")
  node.values, node.declarations = {}, {}
  local first_token, first_name
  if self:accept("=") then
    repeat
      first_token, first_name = self.at, #self.names + 1
      node.values[#node.values + 1] = self:expression()
    until not self:accept(",")
  end
  for i, name in ipairs(names) do
    node.declarations[i] = self:declare(name)
    name_function(node.values[i], name)
  end
  -- Lua 5.4 folds the last name of such a list away, so that no upvalue holds it.
  if attribute == "const" and #names == #node.values then
    local constant = { text = table.concat(self.texts, " ", first_token, self.at - 1), names = {} }
    for i = first_name, #self.names do
      constant.names[#constant.names + 1] = self.names[i]
    end
    node.declarations[#names].constant = constant
  end
end

statements["return"] = function(self, node)
  if self.owner then
    self.owner.returns = (self.owner.returns or 0) + 1
  end
  local kind = self.kinds[self.at]
  node.values = (BLOCK_ENDS[kind] or kind == ";") and {} or self:expressions()
  self:accept(";")
  if not BLOCK_ENDS[self.kinds[self.at]] then
    self:expected("'end'")
  end
end

statements["break"] = function() end

function Parser:note_assignment(target)
  local root = target
  while root.object or root.inner do
    root = root.object or root.inner
  end
  local declaration = root.declaration
  if declaration then
    declaration[root == target and "assigned" or "modified"] = true
    declaration.last_use, target.root = root ~= target and target or nil, root
    self.assigned[#self.assigned + 1] = root == target and declaration or nil
  end
end

function Parser:assignment(first)
  local node = { tag = "assign", line = first.line, targets = { first } }
  while self:accept(",") do
    node.targets[#node.targets + 1] = self:suffixed()
  end
  self:take("=")
  node.values = self:expressions()
  for i, target in ipairs(node.targets) do
    if target.tag ~= "name" and target.tag ~= "index" then
      self:fail("only a variable, a field or an element can be assigned to")
    end
    name_function(node.values[i], target.name or target.key.value)
    self:note_assignment(target)
  end
  return node
end

---@return cs.Local[] locals from outside a loop that it assigns to
function Parser:assigned_since(first, visible)
  local list = {}
  for i = first, #self.assigned do
    local declaration = self.assigned[i]
    if
      declaration.position <= visible
      and self.declared[declaration.position] == declaration
      and not list[declaration]
    then
      list[declaration], list[#list + 1] = true, declaration
    end
  end
  return list
end

function Parser:statement()
  local kind, line = self.kinds[self.at], self.lines[self.at]
  if statements[kind] then
    local node, first, visible = { tag = self:take(kind), line = line }, #self.assigned + 1, #self.declared
    statements[kind](self, node)
    node.assigns = LOOPS[node.tag] and self:assigned_since(first, visible)
    return node
  elseif self.texts[self.at] == "goto" and self.kinds[self.at + 1] == "<name>" then
    self.at = self.at + 2
    self.gotos[#self.gotos + 1] = { tag = "goto", line = line, name = self.texts[self.at - 1] }
    return self.gotos[#self.gotos]
  end
  local node = self:suffixed()
  local assigns = node.tag ~= "call" or self.kinds[self.at] == "=" or self.kinds[self.at] == ","
  return assigns and self:assignment(node) or node
end

---Gathers the statements that the pending gotos of a label skip into one, which they can then leave.
---@param block cs.Syntax[]
---@param first_gotos integer[] for each statement, the number that its first goto has or would have
function Parser:label(block, first_gotos)
  local skipped = { tag = "skipped", line = self.lines[self.at], name = self:take("<name>"), body = {} }
  local start = #block + 1
  self:take("::")
  for i = #self.gotos, first_gotos[1] or #self.gotos + 1, -1 do
    local jump = self.gotos[i]
    if jump.name == skipped.name and not jump.skips then
      jump.skips = skipped
      while start > #block or first_gotos[start] > i do
        start = start - 1
      end
    end
  end
  for i = start, #block do
    skipped.body[i - start + 1], block[i] = block[i], nil
  end
  block[start] = skipped.body[1] and skipped
end

function Parser:open_block()
  self:descend()
  local block, first_gotos = {}, {}
  while not BLOCK_ENDS[self.kinds[self.at]] do
    if self:accept("::") then
      self:label(block, first_gotos)
    elseif not self:accept(";") then
      first_gotos[#block + 1] = #self.gotos + 1
      block[#block + 1] = self:statement()
    end
  end
  self.depth = self.depth - 1
  return block
end

function Parser:block()
  local mark = #self.declared
  local block = self:open_block()
  self:close_scope(mark)
  return block
end

local function start(source)
  local self = lex(source) --[[@as table]]
  self.source, self.at, self.depth = source, 1, 0
  self.visible, self.declared, self.functions, self.names = {}, {}, {}, {}
  self.assigned, self.gotos = {}, {}
  return setmetatable(self, Parser)
end

local parser = {}

---@param source cs.Source a whole file
---@return cs.Syntax[] functions every function in it
function parser.functions(source)
  local self = start(source)
  self:block()
  self:take("<eof>")
  return self.functions
end

---@param source cs.Source `function(...) ... end`, with or without a name, `local` or `return`
---@return cs.Syntax
function parser.lone_function(source)
  local self = start(source)
  local _ = self:accept("return") or self:accept("local")
  local line = self.lines[self.at]
  if not self:accept("function") then
    self:fail("the text must be a Lua function; gpu:load takes files, and gpu:program OpenCL C or GLSL")
  end
  local node = self:function_body(line, self:accept("<name>"))
  self:accept(";")
  self:take("<eof>")
  return node
end

return parser
