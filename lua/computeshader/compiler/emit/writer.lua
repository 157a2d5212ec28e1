-- The text being generated, and what it needs ahead of itself: types, runtime functions and extensions.
local Names = require "computeshader.compiler.emit.names"
local types = require "computeshader.compiler.ir.types"
local runtime = require "computeshader.compiler.emit.runtime"

---@class cs.Writer
---@field unit cs.Translation
---@field language cs.TargetLanguage
---@field target cs.Target
---@field names cs.Names
---@field name_of table<table, string> variables, resources and types
---@field [string] any
local Writer = {}
Writer.__index = Writer

---@param unit cs.Translation
---@return cs.Writer
function Writer.new(unit)
  return setmetatable({
    unit = unit,
    target = unit.target,
    language = unit.language,
    place = unit.place,
    slots = {},
    bindings = {},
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

---Defines a struct that stands for the type.
---@param data_type cs.KernelType
---@param members string[]
---@return string name
function Writer:struct(data_type, members)
  local name = "cs_" .. (data_type.kind == "matrix" and data_type.name or data_type.kind .. #self.types + 1)
  local parts = { ["1"] = name, ["2"] = "\n  " .. table.concat(members, ";\n  ") .. ";\n" }
  self.types[#self.types + 1] = self.language.struct:gsub("%$(%d)", parts)
  return name
end

local function spell(self, data_type)
  if not data_type.fields then
    return self.language.spell(self, data_type)
  end
  local members = {}
  self.field_names[data_type] = Names.of_fields(data_type.fields)
  for i, field in ipairs(data_type.fields) do
    members[i] = self:declarator(field.type, self.field_names[data_type][field.name], true)
  end
  return self:struct(data_type, members)
end

---@param data_type cs.KernelType
---@param is_stored? boolean whether the host knows its layout
---@return string
function Writer:type(data_type, is_stored)
  if data_type == types.bool and is_stored then
    return self.language.stored_bool
  end
  self.name_of[data_type] = self.name_of[data_type] or spell(self, data_type)
  return self.name_of[data_type]
end

---@param data_type cs.KernelType
---@param name string
---@param is_stored? boolean
---@return string
function Writer:declarator(data_type, name, is_stored)
  local spelled = self:type(data_type, is_stored)
  if data_type.kind ~= "array" then
    return spelled .. " " .. name
  end
  local base, lengths = spelled:match("^([^%[]*)(.*)$")
  return base .. " " .. name .. lengths
end

---@param resource cs.Resource a shared or a private array
---@return string
function Writer:array_declarator(resource)
  local element = resource.as_bits and types.uint or resource.stored_as or resource.type.element
  local count = resource.stored_count or resource.type.count
  return self:declarator(element, ("%s[%d]"):format(self.name_of[resource], count), true)
end

---@param data_type cs.KernelType a struct
---@param name string
---@return string
function Writer:field(data_type, name)
  self:type(data_type)
  return self.field_names[data_type][name]
end

---Adds a function that generated code calls, once.
---@param name string
---@param text string
function Writer:helper(name, text)
  if self.has_helper[name] then
    return
  end
  self.has_helper[name] = true
  text = self.target.is_nvidia_glsl and text:gsub("%$precise bool", "bool") or text -- see passes/precise.lua
  text = text:gsub("%$precise ", self.language.precise)
  text = text:gsub("%$(u?int)%(", self.language.cast):gsub("%$(float)%(", self.language.cast)
  for _ = 1, 2 do -- one may hold another
    text = text:gsub("%$([%l_]+)(%b())", function(word, operands)
      local list = {}
      for operand in operands:sub(2, -2):gmatch("[^,]+") do
        list[#list + 1] = operand:match("^ *(.*)")
      end
      return self:word(word, list, word == "float_bits" and types.uint or types.float)
    end)
  end
  for called in text:gmatch("cs_([%l_]+)%(") do
    local needed = runtime.find(called, self.target, self.language)
    if needed then
      self:helper(called, needed)
    end
  end
  local comment, code = text:match("^(//[^\n]*\n)(.*)$")
  self.helpers[#self.helpers + 1] = (comment or "") .. self.language.function_prefix .. (code or text)
end

---@param name string an intrinsic
---@param operands string[]
---@param data_type? cs.KernelType of the result
---@return string
function Writer:word(name, operands, data_type)
  local template, extension = self.language.words[name], self.language.extensions[name]
  if extension then
    self.extensions[extension] = true
  end
  if template then
    return (
      template:gsub("%$(.)", function(key)
        return key == "T" and self:type(data_type --[[@as cs.KernelType]]) or operands[tonumber(key)]
      end)
    )
  end
  local text = runtime.find(name, self.target, self.language)
  if text then
    self:helper(name, text)
    name = "cs_" .. name
  end
  return name .. "(" .. table.concat(operands, ", ") .. ")"
end

return Writer
