-- The declarations of a SPIR-V module. The numbers here and beside it are those of the SPIR-V specification.
local core = require "computeshader.core"
local errors = require "computeshader.base.errors"
local types = require "computeshader.data.types"

---An instruction that declares something: its operands after the result's id, and these.
---@class cs.SpirvItem
---@field [integer] integer
---@field op string
---@field id integer
---@field type_id? integer
---@field at integer its first word
---@field parameters? cs.SpirvItem[] a function's

---@class cs.SpirvModule
---@field name string
---@field bytes string
---@field words integer[]
---@field version string
---@field addressing integer
---@field extensions string[]
---@field imports string[] its sets of extended instructions
---@field entries { model: integer, id: integer, name: string }[]
---@field items cs.SpirvItem[] in order
---@field has_loops? boolean
---@field package by_id table<integer, cs.SpirvItem>
---@field package notes table<integer|string, table> names and decorations, by id or "id.member"
local Module = {}
Module.__index = Module

local MAGIC, HEADER_WORDS = "\3\2\35\7", 5
local WORD = core.scalar_codec("uint")
local TYPES = {
  [19] = "void",
  [20] = "bool",
  [21] = "int",
  [22] = "float",
  [23] = "vector",
  [24] = "matrix",
  [25] = "image",
  [26] = "sampler",
  [27] = "sampled_image",
  [28] = "array",
  [29] = "runtime_array",
  [30] = "struct",
  [31] = "opaque",
  [32] = "pointer",
  [33] = "function_type",
  [38] = "pipe",
}
local VALUES =
  { [43] = "constant", [50] = "spec_constant", [54] = "function", [55] = "parameter", [59] = "variable" }
local DECORATIONS = {
  [2] = "block",
  [3] = "buffer_block",
  [4] = "row_major",
  [6] = "array_stride",
  [7] = "matrix_stride",
  [10] = "packed",
  [24] = "readonly",
  [25] = "writeonly",
  [30] = "location",
  [33] = "binding",
  [34] = "set",
  [35] = "offset",
}
local PARAMETER_ATTRIBUTE, ATTRIBUTES = 38, { [2] = "by_value", [6] = "readonly" }
local UNKNOWN = { op = "unknown" }

---@param format string
---@param ... any
function Module:fail(format, ...)
  errors.raise("compile", "%s: %s", self.name, format:format(...))
end

---@param id? integer
---@param before? cs.SpirvItem that uses it, and so must follow it: no type can then contain itself
---@return cs.SpirvItem
function Module:item(id, before)
  local item = self.by_id[id]
  return item and not (before and item.at >= before.at) and item or UNKNOWN
end

---The name and the decorations of an id, or of one of its members.
---@param id integer
---@param member? integer from 0
---@return table
function Module:about(id, member)
  local key = member and id .. "." .. member or id
  self.notes[key] = self.notes[key] or {}
  return self.notes[key]
end

---@param array cs.SpirvItem
---@return integer? length nil if it is worked out, or out of range
function Module:length(array)
  local constant = self:item(array[2])
  local length = (constant[2] or 0) == 0 and constant.op:find("constant") and constant[1]
  return length and length >= 1 and length <= types.MAX_COUNT and length or nil
end

---@param item cs.SpirvItem
---@param signless? boolean integers are then taken as signed
---@return cs.Type? type of a scalar, a vector or a matrix
function Module:plain_type(item, signless)
  if item.op == "int" then
    return types.find(
      ("%sint%s"):format((signless or item[2] == 1) and "" or "u", item[1] == 32 and "" or item[1])
    )
  elseif item.op == "float" or item.op == "bool" then
    return types.find(({ [16] = "half", [32] = "float", [64] = "double" })[item[1]] or "bool")
  end
  local inner = self:item(item[1], item.at and item)
  if item.op == "vector" and inner.op ~= "vector" and inner.op ~= "matrix" then
    local scalar = self:plain_type(inner, signless)
    return scalar and types.vector(scalar, item[2])
  end
  local column = item.op == "matrix" and inner.op == "vector" and self:plain_type(inner)
  return column and types.find((column.name:gsub("vec", ("mat%dx"):format(item[2])))) or nil
end

---A name that is an identifier and is not taken, which it then is.
---@param wanted? string
---@param fallback string
---@param taken table<string, true>
---@return string
function Module.unique(wanted, fallback, taken)
  local name = wanted and wanted:find("^[A-Za-z_][A-Za-z0-9_]*$") and not taken[wanted] and wanted or fallback
  while taken[name] do
    name = name .. "_"
  end
  taken[name] = true
  return name
end

---@param self cs.SpirvModule
---@param first integer a word
---@param last integer
---@return string
local function text(self, first, last)
  return self.bytes:sub(4 * first - 3, 4 * last):match("^[^%z]*")
end

---@param notes table
---@param decoration integer
---@param value? integer
local function decorate(notes, decoration, value)
  local key = decoration == PARAMETER_ATTRIBUTE and ATTRIBUTES[value] or DECORATIONS[decoration]
  notes[key or "other"] = value or true
end

---@param self cs.SpirvModule
---@param group integer
---@param notes table
local function inherit(self, group, notes)
  for key, value in pairs(self:about(group)) do
    notes[key] = key == "name" and notes.name or value
  end
end

-- By opcode: the least number of operands, and what to do with those from `at` to `last`.
---@type table<integer, [integer, fun(self: cs.SpirvModule, words: integer[], at: integer, last: integer)]>
local READERS = {
  [5] = {
    2,
    function(self, words, at, last) -- Name
      self:about(words[at]).name = text(self, at + 1, last)
    end,
  },
  [6] = {
    3,
    function(self, words, at, last) -- MemberName
      self:about(words[at], words[at + 1]).name = text(self, at + 2, last)
    end,
  },
  [10] = {
    1,
    function(self, _, at, last) -- Extension
      table.insert(self.extensions, text(self, at, last))
    end,
  },
  [11] = {
    2,
    function(self, _, at, last) -- ExtInstImport
      table.insert(self.imports, text(self, at + 1, last))
    end,
  },
  [14] = {
    2,
    function(self, words, at) -- MemoryModel
      self.addressing = words[at]
    end,
  },
  [15] = {
    3,
    function(self, words, at, last) -- EntryPoint
      table.insert(self.entries, { model = words[at], id = words[at + 1], name = text(self, at + 2, last) })
    end,
  },
  [71] = {
    2,
    function(self, words, at, last) -- Decorate
      decorate(self:about(words[at]), words[at + 1], at + 2 <= last and words[at + 2] or nil)
    end,
  },
  [72] = {
    3,
    function(self, words, at, last) -- MemberDecorate
      decorate(self:about(words[at], words[at + 1]), words[at + 2], at + 3 <= last and words[at + 3] or nil)
    end,
  },
  [74] = {
    1,
    function(self, words, at, last) -- GroupDecorate
      for i = at + 1, last do
        inherit(self, words[at], self:about(words[i]))
      end
    end,
  },
  [75] = {
    1,
    function(self, words, at, last) -- GroupMemberDecorate
      for i = at + 1, last - 1, 2 do
        inherit(self, words[at], self:about(words[i], words[i + 1]))
      end
    end,
  },
  [246] = {
    0,
    function(self) -- LoopMerge
      self.has_loops = true
    end,
  },
}

---@param self cs.SpirvModule
---@param opcode integer
---@param at integer the instruction's first word
---@param last integer
local function declare(self, opcode, at, last)
  local words, first = self.words, at + (TYPES[opcode] and 2 or 3)
  local item = { op = TYPES[opcode] or VALUES[opcode], id = words[first - 1], at = at }
  item.type_id = VALUES[opcode] and words[at + 1]
  for i = first, last do
    item[#item + 1] = words[i]
  end
  local previous = self.items[#self.items]
  if item.op == "parameter" and previous and previous.parameters then
    table.insert(previous.parameters, item)
  else
    item.parameters = item.op == "function" and {} or nil
    self.by_id[item.id], self.items[#self.items + 1] = item, item
  end
end

---@param bytes string
---@param name string
---@return cs.SpirvModule
return function(bytes, name)
  local self = {
    name = name,
    bytes = bytes,
    extensions = {},
    imports = {},
    entries = {},
    items = {},
    by_id = {},
    notes = {},
  }
  setmetatable(self, Module)
  if bytes:sub(1, 4) ~= MAGIC or #bytes % 4 ~= 0 or bytes:sub(17, 20) ~= "\0\0\0\0" then
    self:fail("this is not a whole, little-endian SPIR-V module")
  end
  local words, at = core.unpack_elements(WORD, 4, bytes), HEADER_WORDS + 1
  self.words, self.version = words, ("%d.%d"):format(bytes:byte(7), bytes:byte(6))
  while words[at] do
    local opcode, count = words[at] % 65536, math.floor(words[at] / 65536)
    local reader = READERS[opcode]
    local least = reader and reader[1] or TYPES[opcode] and 1 or VALUES[opcode] and 2 or 0
    if count <= least or not words[at + count - 1] then
      self:fail("the instruction at byte %d is cut short", 4 * (at - 1))
    elseif reader then
      reader[2](self, words, at + 1, at + count - 1)
    elseif least > 0 then
      declare(self, opcode, at, at + count - 1)
    end
    at = at + count
  end
  if not self.entries[1] then
    self:fail("the module has no entry point")
  end
  return self
end
