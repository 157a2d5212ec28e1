-- The declarations of a source in either language: what drivers do not reflect.
-- It runs before the driver has judged the source, so it passes over whatever it does not understand.
local evaluate = require "computeshader.sources.expression"
local expect = require "computeshader.base.expect"
local layouts = require "computeshader.data.layouts"
local take_pragmas = require "computeshader.sources.pragmas"
local tokens = require "computeshader.sources.tokens"
local types = require "computeshader.data.types"

local scanner = {}

---Qualifiers are `true`; those with a value, such as `binding` and `aligned`, are that number.
---@alias cs.Qualifiers table<string, true|integer>

---@class cs.Declaration
---@field name? string
---@field type? cs.Type nil if it is no data, or not understood
---@field type_name? string the word for its base type
---@field lengths (integer|false)[] of its array axes; false where unknown
---@field pointer? boolean
---@field qualifiers cs.Qualifiers
---@field initialised? boolean
---@field is_anonymous? boolean a struct or union with neither a tag nor a name
---@field block? string a block's name; `name` is then its instance's
---@field members? cs.Declaration[] a block's

---@class cs.Scanner
---@field globals cs.Declaration[] uniforms and blocks, in order
---@field words table<string, true> every token
---@field bodies table<string, integer[]> each function's first and last token
---@field kernels { name: string, at: integer }[] OpenCL's, in order; `at` is the bracket before their parameters
---@field list string[]
---@field inputs cs.Qualifiers of GLSL's `layout(...) in;`
---@field constants table<string, integer>
---@field package pack_limits table<integer, integer>
---@field package at integer
---@field package rules cs.Rules
---@field package named table<string, { type?: cs.Type, pointer?: boolean, is_untagged?: boolean, is_packed?: any }>
local Scanner = {}
Scanner.__index = Scanner

local QUALIFIERS = {}
for word in
  ([[typedef const constant global local private generic static extern inline kernel volatile restrict
  uniform buffer shared in out readonly writeonly coherent highp mediump lowp precise read_only write_only]]):gmatch(
    "%S+"
  )
do
  QUALIFIERS[word], QUALIFIERS["__" .. word] = word, word
end
-- Ordinary names in the other language.
local ONLY_IN =
  { global = "cl", ["local"] = "cl", private = "cl", generic = "cl", constant = "cl", kernel = "cl" }
for word in
  ("uniform buffer shared in out readonly writeonly coherent highp mediump lowp precise"):gmatch("%S+")
do
  ONLY_IN[word] = "std430"
end

local INTEGER_WORDS = expect.set("signed", "unsigned", "char", "short", "int", "long")
local C_NAMES =
  { bool = "uchar", size_t = "ulong", uintptr_t = "ulong", ptrdiff_t = "long", intptr_t = "long" }
local POINTER = types.new({ kind = "opaque", name = "pointer", size = 8 })

---@package
---@param token string
---@return boolean
function Scanner:accept(token)
  local found = self.list[self.at] == token
  self.at = found and self.at + 1 or self.at
  return found
end

---The value of the tokens up to the next separator.
---@package
---@return integer?
function Scanner:constant()
  local list, from = self.list, self.at
  while list[self.at] and not list[self.at]:find("^[,;)%]}]$") do
    self.at = tokens.skip(list, self.at)
  end
  local part = {}
  for i = from, math.min(self.at - 1, from + 1000) do
    part[#part + 1] = list[i]
  end
  return evaluate(part, function(name, inner)
    if not inner then
      return self.constants[name]
    end
    local measured = name == "sizeof" and not table.concat(inner):find("sizeof") and self:resolve(inner)
    return measured
        and measured.type
        and not measured.pointer
        and layouts.of(measured.type, self.rules).stride
      or nil
  end)
end

---Reads the inside of `layout(...)` or `__attribute__((...))`.
---@package
---@param qualifiers cs.Qualifiers
function Scanner:settings(qualifiers)
  local after = tokens.skip(self.list, self.at)
  while self.at < after do
    local token = self.list[self.at]
    self.at = self.at + 1
    if tokens.is_name(token) then
      local has_value = self:accept("=") or self:accept("(")
      qualifiers[token:gsub("^__(.*)__$", "%1"):lower()] = has_value and self:constant() or true
    end
  end
  self.at = after
end

---@package
---@param qualifiers cs.Qualifiers
---@return cs.Qualifiers
function Scanner:qualifiers(qualifiers)
  while true do
    local token = self.list[self.at]
    if
      (token == "layout" or token == "__attribute__" or token == "__attribute")
      and self.list[self.at + 1] == "("
    then
      self.at = self.at + 1
      self:settings(qualifiers)
    elseif QUALIFIERS[token] and (ONLY_IN[token] or self.rules) == self.rules then
      qualifiers[QUALIFIERS[token]], self.at = true, self.at + 1
    else
      return qualifiers
    end
  end
end

---The declarations between the braces that come next.
---@package
---@param depth integer
---@return cs.Declaration[]
function Scanner:members(depth)
  local members, after = {}, tokens.skip(self.list, self.at)
  self.at = self.at + 1
  while self.at < after - 1 and depth < types.MAX_DEPTH do
    self:statement(members, depth + 1)
  end
  self.at = after
  return members
end

---@package
function Scanner:enumerators()
  local after = tokens.skip(self.list, self.at)
  local value = -1 ---@type integer?
  repeat
    local name = self.list[self.at + 1]
    self.at = self.at + 2
    if self:accept("=") then
      value = self:constant()
    else
      value = value and value + 1
    end
    self.constants[name or ""] = value
  until self.at >= after or self.list[self.at] ~= ","
  self.at = after
end

---@param attribute any
---@return integer?
local function alignment_of(attribute)
  return type(attribute) == "number" and attribute >= 1 and attribute <= 2 ^ 16 and attribute or nil
end

---@package
---@param keyword string
---@param name string
---@param members cs.Declaration[]
---@param attributes cs.Qualifiers
---@param limit? integer from `#pragma pack`
---@return cs.Type?
function Scanner:compound(keyword, name, members, attributes, limit)
  local fields, size, alignment = {}, 1, alignment_of(attributes.aligned) or 1
  local is_packed, anonymous = attributes.packed or limit ~= nil, 0
  for _, member in ipairs(members) do
    is_packed = is_packed or member.qualifiers.packed
  end
  for i, member in ipairs(members) do
    local member_type = member.pointer and POINTER or member.type
    anonymous = anonymous + (member.is_anonymous and 1 or 0)
    local field_name = member.name or member.is_anonymous and "anonymous" .. anonymous
    if
      not (member_type and field_name)
      or member_type.depth >= types.MAX_DEPTH
      or member.qualifiers.aligned == true
    then
      return nil
    end
    local layout, stated = layouts.of(member_type, self.rules), alignment_of(member.qualifiers.aligned)
    local own =
      math.max((attributes.packed or member.qualifiers.packed) and 1 or layout.alignment, stated or 1)
    own = math.min(own, limit or own)
    fields[i] = { name = field_name, type = member_type, alignment = is_packed and own or stated }
    size, alignment = math.max(size, layout.size), math.max(alignment, own)
  end
  if #fields == 0 or attributes.aligned == true then
    return nil
  elseif keyword == "union" then
    return types.new({ kind = "opaque", name = name, size = size + -size % alignment, alignment = alignment })
  end
  local stated = alignment_of(attributes.aligned)
  return types.new({
    kind = "struct",
    name = name,
    fields = fields,
    alignment = stated,
    packed = is_packed or nil,
  })
end

---What follows `struct`, `union` or `enum`.
---@package
---@param keyword string
---@param depth integer
---@return table entry
function Scanner:tagged(keyword, depth)
  local attributes, tag = self:qualifiers({}), nil
  if tokens.is_name(self.list[self.at]) then
    tag, self.at = self.list[self.at], self.at + 1
  end
  -- One entry a tag, so that a typedef made before the body sees it too. GLSL needs no keyword.
  local key = tag and (self.rules == "cl" and keyword .. " " .. tag or tag)
  local entry = key and self.named[key] or {}
  self.named[key or ""] = key and entry
  if keyword == "enum" then
    if self.list[self.at] == "{" then
      self:enumerators()
      entry.is_packed = self:qualifiers(attributes).packed
    end
    entry.type = not entry.is_packed and types.find("int") or nil
  elseif self.list[self.at] == "{" then
    local limit = self.pack_limits[self.at]
    local members = self:members(depth)
    entry.type = self:compound(keyword, tag or keyword, members, self:qualifiers(attributes), limit)
    entry.is_untagged = not tag
  end
  return entry
end

---@package
---@param qualifiers cs.Qualifiers
---@param depth integer
---@return table entry
---@return string? word
function Scanner:base_type(qualifiers, depth)
  local word = self.list[self.at]
  if not tokens.is_name(word) then
    return {}
  elseif INTEGER_WORDS[word] then
    local said = {}
    while INTEGER_WORDS[self.list[self.at]] do
      said[self.list[self.at]], self.at = true, self.at + 1
      self:qualifiers(qualifiers)
    end
    word = (said.unsigned and "u" or "")
      .. (said.char and "char" or said.short and "short" or said.long and "long" or "int")
    return { type = types.find(word) }, word
  end
  self.at = self.at + 1
  if word == "struct" or word == "union" or word == "enum" then
    return self:tagged(word, depth), word
  end
  -- OpenCL's int8 is eight ints, and its uint16 sixteen uints.
  local scalar, count = word:match("^(u?int)(%d+)$")
  local builtin = self.rules == "cl" and (C_NAMES[word] or scalar and scalar .. "x" .. count) or word
  return self.named[word] or { type = types.find(builtin) }, word
end

---@package
---@param lengths (integer|false)[]
---@return (integer|false)[]
function Scanner:lengths(lengths)
  while self:accept("[") do
    local length = self:constant()
    lengths[#lengths + 1] = length and length >= 1 and length <= types.MAX_COUNT and length or false
    self:accept("]")
  end
  return lengths
end

---@param element? cs.Type
---@param length integer|false
---@return cs.Type?
local function array_of(element, length)
  return element and length and element.depth < types.MAX_DEPTH and types.array(element, length) or nil
end

---One name of a statement, with its stars, lengths and initial value.
---@package
---@param base table
---@param shared cs.Declaration what the statement says of all its names
---@return cs.Declaration
function Scanner:declarator(base, shared)
  ---@type cs.Declaration
  local result =
    { type = base.type, pointer = base.pointer, type_name = shared.type_name, qualifiers = {}, lengths = {} }
  for word, value in pairs(shared.qualifiers) do
    result.qualifiers[word] = value
  end
  while self:qualifiers(result.qualifiers) and self:accept("*") do
    result.type, result.pointer = not result.pointer and result.type or nil, true
  end
  if tokens.is_name(self.list[self.at]) then
    result.name, self.at = self.list[self.at], self.at + 1
  end
  self:lengths(result.lengths)
  for _, length in ipairs(shared.lengths) do
    table.insert(result.lengths, length)
  end
  for i = #result.lengths, 1, -1 do
    result.type, result.pointer = array_of(not result.pointer and result.type or nil, result.lengths[i]), nil
  end
  local lanes = self:qualifiers(result.qualifiers).ext_vector_type
  if lanes then
    result.type = types.find(("%sx%s"):format(tostring(result.type), lanes))
  end
  if self:accept("=") then
    local value = self:constant()
    result.initialised = true
    self.constants[result.name or ""] = (result.qualifiers.const or result.qualifiers.constant) and value
      or nil
  end
  return result
end

---@package
---@param declared cs.Declaration
---@param base table
function Scanner:typedef(declared, base)
  local is_plain = not declared.pointer and #declared.lengths == 0 and not declared.qualifiers.ext_vector_type
  local entry = is_plain and base or { type = declared.type, pointer = declared.pointer }
  local alignment = declared.qualifiers.aligned
  if alignment then -- it aligns the name without padding the type, which no layout of ours can say
    local layout = entry.type and layouts.of(entry.type, self.rules)
    entry = layout and layout.alignment == alignment and entry or {}
  end
  if entry.type and (entry.type.name == "struct" or entry.type.name == "union") then
    entry.type.name = declared.name
  end
  self.named[declared.name] = entry
end

---@package
---@param found cs.Declaration[] added to
---@param depth integer
function Scanner:statement(found, depth)
  local list, start, qualifiers = self.list, self.at, self:qualifiers({})
  local base, word = self:base_type(qualifiers, depth)
  local members = (qualifiers.uniform or qualifiers.buffer) and list[self.at] == "{" and self:members(depth)
  for key, value in pairs(qualifiers["in"] and not word and qualifiers or {}) do
    self.inputs[key] = value
  end
  local shared = { type_name = word, qualifiers = qualifiers, lengths = self:lengths({}) }
  local declared
  repeat
    declared = self:declarator(base, shared)
    declared.block, declared.members = members and word or nil, members or nil
    declared.is_anonymous = not declared.name and base.is_untagged and (word == "struct" or word == "union")
      or nil
    if qualifiers.typedef and declared.name then
      self:typedef(declared, base)
    elseif word and list[self.at] ~= "(" then
      found[#found + 1] = declared
    end
  until not self:accept(",")
  local bracket = self.at
  while list[self.at] and list[self.at] ~= ";" and list[self.at] ~= "{" and list[self.at] ~= "}" do
    self.at = tokens.skip(list, self.at)
  end
  local from = self.at
  self.at = math.max(start + 1, list[from] == "}" and from or tokens.skip(list, from))
  if list[from] == "{" and declared.name then
    self.bodies[declared.name] = { from, self.at - 1 }
    self.kernels[#self.kernels + 1] = declared.qualifiers.kernel and { name = declared.name, at = bracket }
      or nil
  end
end

---What a type's tokens stand for, through typedefs.
---@param list string[]
---@return cs.Declaration
function Scanner:resolve(list)
  local inner = setmetatable({ list = list, at = 1 }, { __index = self })
  local qualifiers = inner:qualifiers({})
  local base, word = inner:base_type(qualifiers, types.MAX_DEPTH)
  return inner:declarator(base, { type_name = word, qualifiers = qualifiers, lengths = {} })
end

---@param list string[] tokens, with macros expanded
---@param rules cs.Rules
---@return cs.Scanner
function scanner.scan(list, rules)
  local self = { at = 1, rules = rules, named = {}, constants = {}, globals = {}, bodies = {}, words = {} }
  self.kernels, self.inputs = {}, {}
  self.list, self.pack_limits = take_pragmas(list)
  setmetatable(self, Scanner)
  for _, token in ipairs(list) do
    self.words[token] = true
  end
  while self.list[self.at] do
    self:statement(self.globals, 0)
  end
  return self
end

return scanner
