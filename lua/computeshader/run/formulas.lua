-- Arithmetic on the numbers of a run, which the core evaluates: which build it needs, and that build's hidden
-- arguments. A full run reads the inputs from where they were bound. A repeat finds them in its own arguments.
local core = require "computeshader.core"

---@class cs.Cell
---@field index? integer from 0, once the formulas are finished

---Where a repeat finds an input: in the bytes of a value, or with the object that a parameter is given.
---@class cs.Reading
---@field source table a parameter, or the holder of an extra
---@field offset? integer in the bytes
---@field layout? cs.Layout of the number there; by default it is the whole value

---@class cs.InputCell: cs.Cell
---@field holder table
---@field key any
---@field reading? cs.Reading nil if it is the size, or no repeat can change it

---@class cs.Formulas
---@field inputs cs.InputCell[] the size's three axes come first
---@field result cs.Cell|number
---@field outputs { slot: integer, cells: cs.Cell[], scalar: string, value?: number[] }[]
---@field program userdata
---@field package constants cs.Cell[]
---@field package steps table[]
---@field package known table the inputs by holder and key, and the constants by value
---@field package numbers any[] the inputs' values
local Formulas = {}
Formulas.__index = Formulas

local evaluate, formula_value = core.evaluate, core.formula_value

---@param items integer[] where each run's size is
---@return cs.Formulas
function Formulas.new(items)
  local self = { inputs = {}, constants = {}, steps = {}, outputs = {}, known = {}, numbers = {} }
  setmetatable(self, Formulas)
  for axis = 1, 3 do
    self:input(items, axis)
  end
  return self
end

---@param holder table
---@param key any
---@param reading? cs.Reading
---@return cs.InputCell
function Formulas:input(holder, key, reading)
  local by_key = self.known[holder] or {}
  self.known[holder] = by_key
  if not by_key[key] then
    by_key[key] = { holder = holder, key = key }
    table.insert(self.inputs, by_key[key])
  end
  by_key[key].reading = by_key[key].reading or reading
  return by_key[key]
end

---@param value cs.Cell|number
---@return cs.Cell
local function as_cell(self, value)
  if type(value) ~= "number" then
    return value
  end
  local key = value == value and value or "nan"
  if not self.known[key] then
    self.known[key] = { value = value }
    table.insert(self.constants, self.known[key])
  end
  return self.known[key]
end

---@param operation string one that src/binding/formulas.c has
---@param a cs.Cell|number
---@param b cs.Cell|number
---@return cs.Cell|number
function Formulas:apply(operation, a, b)
  if type(a) == "number" and type(b) == "number" then
    return core.operate(operation, a, b)
  elseif operation == "unless_zero" and b == 0 then
    return a
  end
  local step = { operation = operation, a = as_cell(self, a), b = as_cell(self, b) }
  table.insert(self.steps, step)
  return step
end

---@param slot integer 0 for none
---@param cells (cs.Cell|number)[] its components
---@param scalar string their type: "int" or "uint"
---@param is_bound? boolean a full run fills the slot itself
function Formulas:output(slot, cells, scalar, is_bound)
  for i, cell in ipairs(cells) do
    cells[i] = as_cell(self, cell)
  end
  if slot > 0 then
    table.insert(
      self.outputs,
      { slot = slot, cells = cells, scalar = scalar, value = not is_bound and {} or nil }
    )
  end
end

---@return cs.Formulas
function Formulas:finish()
  self.result = as_cell(self, self.result)
  local count, constants, steps = 0, {}, {}
  for _, cells in ipairs({ self.inputs, self.constants, self.steps }) do
    for _, cell in ipairs(cells) do
      cell.index, count = count, count + 1
    end
  end
  for i, constant in ipairs(self.constants) do
    constants[i] = constant.value
  end
  for i, step in ipairs(self.steps) do
    steps[3 * i - 2], steps[3 * i - 1], steps[3 * i] = step.operation, step.a.index, step.b.index
  end
  self.program = core.formulas(#self.inputs, constants, steps)
  self.constants, self.steps, self.known = {}, {}, {}
  return self
end

---@return number result for the inputs as they are now
function Formulas:evaluate()
  local inputs, numbers = self.inputs, self.numbers
  for i = 1, #inputs do
    local input = inputs[i]
    numbers[i] = input.holder[input.key] or false
  end
  return evaluate(self.program, self.result.index, numbers)
end

---Puts the outputs into their slots.
---@param values any[]
---@param is_empty boolean the run has no items, so they have no meaning
function Formulas:publish(values, is_empty)
  local outputs, program = self.outputs, self.program
  for i = 1, #outputs do
    local output = outputs[i]
    local value, cells = output.value, output.cells
    if value then
      for j = 1, #cells do
        value[j] = is_empty and 0 or formula_value(program, cells[j].index)
      end
      values[output.slot] = value
    end
  end
end

return Formulas
