-- Divides an element of a tracked array into cells: the parts of it that the kernel uses apart from each other.
-- The record has an entry for each cell, so an element that is only used whole has one.
local ir = require "computeshader.compiler.ir.build"
local nodes = require "computeshader.compiler.ir.nodes"
local places = require "computeshader.compiler.races.places"
local types = require "computeshader.compiler.ir.types"

local cells = {}

---A part of an element that a kernel reads or writes.
---@class cs.Part
---@field array cs.Node
---@field index cs.Node a uint
---@field steps (string|cs.Node)[] the names of fields, and uints
---@field value? cs.Node that is written there

---How a value is divided: by the names of its fields, or by `EACH` for the entries of an array or a vector.
---It is empty for one cell.
---@alias cs.Division table<any, cs.Division>

local uint = types.uint
local EACH, UNDIVIDED = {}, {}
---More entries than this get a loop.
local MOST_UNROLLED = 4

local word = ir.word

local function plus(a, b)
  return a.constant and b.constant and word(a.constant + b.constant)
    or b.constant == 0 and a
    or ir.binary("+", uint, a, b)
end

local function times(a, count)
  return a.constant and word(a.constant * count) or count == 1 and a or ir.binary("*", uint, a, word(count))
end

---@param place cs.Node in a buffer or a shared array
---@param path cs.Path to the part of it that is meant
---@param value? cs.Node that is written to the whole place
---@return cs.Part[] parts several where it is some components of a vector
function cells.parts(place, path, value)
  local parts = {}
  if place.op == "wide" or place.op == "swizzle" then
    for i = 1, types.width(place.type) do
      if (path[1] or i - 1) == i - 1 then
        local component = place.op == "wide"
            and ir.element(place[1], plus(times(ir.bits(place[2]), place.type.count), word(i - 1)))
          or ir.element(place[1], word(place.positions[i] - 1))
        nodes.append(parts, cells.parts(component, {}, value and ir.component(value, i)))
      end
    end
  elseif place[1].resource then
    parts[1] = { array = place[1], index = ir.bits(place[2]), steps = {} }
  elseif place[1].op == "wide" or place[1].op == "swizzle" then
    parts = cells.parts(place[1], { place[2].constant })
  else
    parts = cells.parts(place[1], {})
    table.insert(parts[1].steps, place.name or ir.bits(place[2]))
  end
  if place.op ~= "wide" and place.op ~= "swizzle" then
    for _, step in ipairs(path) do
      table.insert(parts[1].steps, type(step) == "string" and step or word(step --[[@as integer]]))
    end
    parts[1].value = not parts[2] and value or nil
  end
  return parts
end

---Divides a value further, so that the part is made of whole cells.
---@param division cs.Division
---@param part cs.Part
function cells.divide(division, part)
  for _, step in ipairs(part.steps) do
    local key = type(step) == "string" and step or EACH
    division[key] = division[key] or {}
    division = division[key]
  end
end

---@param division cs.Division
---@param data_type cs.KernelType
---@return integer
function cells.count(division, data_type)
  if division[EACH] or not next(division) then
    return division[EACH] and data_type.count * cells.count(division[EACH], data_type.element) or 1
  end
  local count = 0
  for _, field in ipairs(data_type.fields) do
    count = count + cells.count(division[field.name] or UNDIVIDED, field.type)
  end
  return count
end

---@return cs.Node part of the value at that step
local function step_into(value, step)
  for _, field in ipairs(value.type.fields or {}) do
    if field.name == step then
      return ir.field(value, field)
    end
  end
  return value.type.kind == "vector" and step.constant and ir.swizzle(value, { step.constant + 1 })
    or ir.element(value, step)
end

---@param at { division: cs.Division, place: cs.Node, first: cs.Node, value?: cs.Node }
---@return table inner the same for its part at that step
local function descend(at, step)
  local division, data_type, first = at.division, at.place.type, at.first
  local inner = division[type(step) == "string" and step or EACH] or UNDIVIDED
  for _, field in ipairs(data_type.fields or {}) do
    if field.name == step then
      break
    end
    first = plus(first, word(cells.count(division[field.name] or UNDIVIDED, field.type)))
  end
  return {
    division = inner,
    place = step_into(at.place, step),
    first = data_type.fields and first or plus(first, times(step, cells.count(inner, data_type.element))),
    value = at.value and step_into(at.value, step),
  }
end

---@return cs.Node? changes whether the value differs from what the place holds
local function changes(place, value)
  local old, differs = places.numbers(place), nil
  for i, new in ipairs(places.numbers(value)) do
    differs =
      ir.either(differs, ir.binary("!=", types.bool, places.bits(old[i].value), places.bits(new.value)))
  end
  return differs
end

---@return cs.Node statement
local function each_cell(at, visit)
  local block, data_type = { op = "block" }, at.place.type
  if not next(at.division) then
    -- A store that leaves a cell as it is disturbs nobody.
    local is_compared = at.value and types.words(data_type) <= places.MOST_WORDS
    return ir.when(is_compared and changes(at.place, at.value) or nil, visit(at.first))
  elseif (data_type.count or 0) > MOST_UNROLLED then
    local entry = ir.bounded(ir.variable({ name = "entry", type = types.int }), 0, data_type.count - 1)
    local first, last, step = ir.literal(0), ir.literal(data_type.count - 1), ir.literal(1)
    block[1] = each_cell(descend(at, ir.bits(entry)), visit)
    return { op = "for", label = {}, variable = entry.variable, first, last, step, block }
  end
  for i = 1, data_type.count or #data_type.fields do
    block[i] = each_cell(descend(at, data_type.fields and data_type.fields[i].name or word(i - 1)), visit)
  end
  return block
end

---@param division cs.Division of the part's element
---@param part cs.Part
---@param visit fun(cell: cs.Node): cs.Node gives the statement for one cell, from its number in the whole array
---@return cs.Node statement for all the cells of the part
function cells.each(division, part, visit)
  local element = ir.element(part.array, part.index)
  local at =
    { division = division, place = element, first = times(part.index, cells.count(division, element.type)) }
  for _, step in ipairs(part.steps) do
    at = descend(at, step)
  end
  at.value = part.value
  return each_cell(at, visit)
end

return cells
