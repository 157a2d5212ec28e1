-- The text being generated, and what it needs ahead of itself: types, runtime functions and extensions.
local Names = require "computeshader.compiler.emit.names"
local dialects = require "computeshader.compiler.emit.dialects"
local kinds = require "computeshader.compiler.ir.types"
local runtime = require "computeshader.compiler.emit.runtime"

---@class cs.Writer
---@field dialect cs.KernelDialect
---@field target cs.Target
---@field usage cs.Usage
---@field names cs.Names
---@field name_of table<table, string> variables, resources, functions and types
---@field [string] any
local Writer = {}
Writer.__index = Writer

local OPENCL_SCALARS = { int8 = "char", uint8 = "uchar", int16 = "short", uint16 = "ushort", half = "ushort" }

---@param target cs.Target
---@param usage cs.Usage
---@return cs.Writer
function Writer.new(target, usage)
  return setmetatable({
    target = target,
    usage = usage,
    dialect = dialects[target.ptx and "ptx" or target.language],
    names = Names.new(),
    name_of = {},
    field_names = {},
    types = {},
    helpers = {},
    has_helper = {},
    extensions = {},
    lines = {},
    indent = "",
  }, Writer)
end

---@param text string
function Writer:line(text)
  self.lines[#self.lines + 1] = text == "" and "" or self.indent .. text
end

---@param head string
---@return integer mark for `close`
function Writer:open(head)
  self:line(head == "" and "{" or head .. " {")
  self.indent = self.indent .. "  "
  return self.names:mark()
end

---@param mark integer
---@param tail? string
function Writer:close(mark, tail)
  self.names:release(mark)
  self.indent = self.indent:sub(3)
  self:line("}" .. (tail or ""))
end

local function define_struct(self, kind, members)
  local name = "cs_" .. (kind.kind == "matrix" and kind.name or kind.kind .. #self.types + 1)
  local body = " {\n  " .. table.concat(members, ";\n  ") .. ";\n}"
  self.types[#self.types + 1] = self.dialect.has_pointers and "typedef struct" .. body .. " " .. name .. ";"
    or "struct " .. name .. body .. ";"
  return name
end

local function spell(self, kind)
  local is_opencl = self.dialect.has_pointers
  if kind.fields then
    local members = {}
    self.field_names[kind] = Names.of_fields(kind.fields)
    for i, field in ipairs(kind.fields) do
      members[i] = self:declarator(field.type, self.field_names[kind][field.name], true)
    end
    return define_struct(self, kind, members)
  elseif kind.kind == "array" or kind.kind == "matrix" and is_opencl then
    -- C cannot assign or return a bare array.
    local count = ("[%d]"):format(kind.count)
    return is_opencl and define_struct(self, kind, { self:declarator(kind.element, "at" .. count, true) })
      or self:declarator(kind.element, count):gsub(" ", "")
  elseif kind.kind == "vector" and is_opencl then
    return self:type(kind.element) .. kind.count
  end
  return is_opencl and OPENCL_SCALARS[kind.name] or kind.name
end

---@param kind cs.Kind
---@param is_stored? boolean whether the host knows its layout
---@return string
function Writer:type(kind, is_stored)
  if kind == kinds.bool and is_stored and self.dialect.has_pointers then
    return "int"
  end
  self.name_of[kind] = self.name_of[kind] or spell(self, kind)
  return self.name_of[kind]
end

---@param kind cs.Kind
---@param name string
---@param is_stored? boolean
---@return string
function Writer:declarator(kind, name, is_stored)
  local base, lengths = self:type(kind, is_stored):match("^([^%[]*)(.*)$")
  return base .. " " .. name .. lengths
end

---@param kind cs.Kind a struct
---@param name string
---@return string
function Writer:field(kind, name)
  self:type(kind)
  return self.field_names[kind][name]
end

---Adds a function that generated code calls, once.
---@param name string
---@param text string
function Writer:helper(name, text)
  if self.has_helper[name] then
    return
  end
  self.has_helper[name] = true
  text = text:gsub("%$precise ", self.dialect.has_pointers and "" or "precise ")
  text = text:gsub("%$(u?int)%(", self.dialect.has_pointers and "(%1)(" or "%1(")
  for _ = 1, 2 do -- one may hold another
    text = text:gsub("%$([%l_]+)(%b())", function(word, operands)
      local list = {}
      for operand in operands:sub(2, -2):gmatch("[^,]+") do
        list[#list + 1] = operand:match("^ *(.*)")
      end
      return self:word(word, list, word == "float_bits" and kinds.uint or kinds.float)
    end)
  end
  for called in text:gmatch("cs_([%l_]+)%(") do
    if runtime[called] then
      self:helper(called, runtime[called])
    end
  end
  local comment, code = text:match("^(//[^\n]*\n)(.*)$")
  self.helpers[#self.helpers + 1] = (comment or "") .. self.dialect.function_prefix .. (code or text)
end

---@param name string an intrinsic
---@param operands string[]
---@param kind? cs.Kind of the result
---@return string
function Writer:word(name, operands, kind)
  local template, extension = self.dialect.words[name], (self.dialect.extensions or {})[name]
  if extension then
    self.extensions[extension] = true
  end
  if template then
    return (
      template:gsub("%$(.)", function(key)
        return key == "T" and self:type(kind --[[@as cs.Kind]]) or operands[tonumber(key)]
      end)
    )
  elseif runtime[name] then
    self:helper(name, runtime[name])
    name = "cs_" .. name
  end
  return name .. "(" .. table.concat(operands, ", ") .. ")"
end

return Writer
