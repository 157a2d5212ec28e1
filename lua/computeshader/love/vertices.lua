-- The type of a LÖVE Mesh's vertex, and whether another has its layout. Attributes are whole 4-byte words.
local errors = require "computeshader.base.errors"
local types = require "computeshader.data.types"

local vertices = {}

---@class cs.VertexAttribute
---@field name string
---@field text string its format, for messages
---@field word "float"|"uint" the second holds packed components
---@field count integer of words

---@param format any[] from Mesh:getVertexFormat
---@return cs.VertexAttribute[]
function vertices.attributes(format)
  local attributes = {}
  for i, entry in ipairs(format) do
    local kind, count = entry[2], entry[3]
    if entry.format then -- LÖVE 12 has named fields, and formats such as "floatvec3" and "unorm8vec4"
      kind, count = entry.format:gsub("vec%d$", ""), tonumber(entry.format:match("vec(%d)$") or 1)
    end
    local bits = kind == "byte" and 8 or tonumber(kind:match("%d+$") or 32)
    attributes[i] = {
      name = entry.name or entry[1] or "attribute" .. i,
      text = ("%d %ss"):format(count, kind),
      word = kind == "float" and "float" or "uint",
      count = math.ceil(count * bits / 32),
    }
  end
  return attributes
end

---A struct with a field for each attribute. Its vectors are packed, as they are in the Mesh.
---@param attributes cs.VertexAttribute[]
---@return cs.Type
function vertices.type_of(attributes)
  local fields = {}
  for i, attribute in ipairs(attributes) do
    local word = types.parse(attribute.word)
    fields[i] =
      { attribute.name, attribute.count == 1 and word or types.packed_vector(word, attribute.count) }
  end
  return types.struct(fields)
end

---Notes "float" or "uint" for each word that a layout fills. Any integer may hold packed components.
---@param words string[]
---@param layout cs.Layout
---@param offset integer
local function add_words(words, layout, offset)
  if layout.element then
    for i = 0, layout.type.count - 1 do
      add_words(words, layout.element, offset + i * layout.step)
    end
  elseif layout.fields then
    for _, field in ipairs(layout.fields) do
      add_words(words, field.layout, offset + field.offset)
    end
  else
    local name = layout.type.name
    words[math.floor(offset / 4) + 1] = name:find("int") and layout.size <= 4 and "uint" or name
  end
end

---@param cells cs.Cells
---@param wanted string[]
---@return boolean
local function fits(cells, wanted)
  if cells.stride ~= 4 * #wanted then
    return false
  end
  local words = {}
  add_words(words, cells.layout, 0)
  for i, word in ipairs(wanted) do
    if words[i] ~= word then
      return false
    end
  end
  return true
end

---Raises unless the elements are such vertices.
---@param attributes cs.VertexAttribute[]
---@param cells cs.Cells
function vertices.check(attributes, cells)
  local wanted, texts = {}, {}
  for i, attribute in ipairs(attributes) do
    texts[i] = attribute.name .. ": " .. attribute.text
    for _ = 1, attribute.count do
      wanted[#wanted + 1] = attribute.word
    end
  end
  if not fits(cells, wanted) then
    errors.raise(
      "argument",
      "the Mesh's vertex is %d bytes (%s), and %s, of %d bytes here, lies otherwise; "
        .. "leave the type out, or use a cs.struct whose fields are %s",
      4 * #wanted,
      table.concat(texts, ", "),
      cells.layout.type.name,
      cells.stride,
      table.concat(wanted, ", ")
    )
  end
end

return vertices
