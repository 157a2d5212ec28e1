-- Checks that a type has the layout of a LÖVE Mesh's vertex. Attributes are whole 4-byte words.
local errors = require "computeshader.base.errors"

local vertices = {}

local COMPONENT_BYTES = { byte = 1, unorm16 = 2, float = 4 }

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
---@param format any[] from Mesh:getVertexFormat
---@param cells? cs.Cells
function vertices.check(format, cells)
  local wanted, attributes = {}, {}
  for i, attribute in ipairs(format) do
    local name, kind, count = attribute[1], attribute[2], attribute[3]
    attributes[i] = ("%s: %d %ss"):format(name, count, kind)
    for _ = 1, count * COMPONENT_BYTES[kind] / 4 do
      wanted[#wanted + 1] = kind == "float" and "float" or "uint"
    end
  end
  if cells and fits(cells, wanted) then
    return
  end
  local given = cells
    and ("%s, of %d bytes here, lies otherwise"):format(cells.layout.type.name, cells.stride)
  errors.raise(
    "argument",
    "the Mesh's vertex is %d bytes (%s), and %s; use a cs.struct whose fields are %s",
    4 * #wanted,
    table.concat(attributes, ", "),
    given or "no type was given",
    table.concat(wanted, ", ")
  )
end

return vertices
