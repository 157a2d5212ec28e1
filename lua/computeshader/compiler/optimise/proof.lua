-- The host's side of a build's assumptions: whether a run passes its guards, and the numbers that it is to be given.
-- When an input changes, only the terms that depend on it are worked out again.
local Terms = require "computeshader.compiler.optimise.terms"

---@class cs.Proof
---@field inputs cs.Term[]
---@field failures { guard: integer, wish: integer } how many of each the present run fails
---@field outputs table<cs.Resource, number[]> the value of each hidden argument
---@field package steps table<cs.Term, table> by input, its cell and those that depend on it, in order
---@field package copies table[] from cells to outputs
local Proof = {}
Proof.__index = Proof

---@return table cell with the term's value, which for an operation is also a step that updates it
local function cell_of(self, cells, term)
  if type(term) == "number" then
    return { value = term, inputs = {} }
  elseif cells[term] then
    return cells[term]
  end
  local cell = { value = term.value, inputs = {} }
  if term.input then
    self.inputs[#self.inputs + 1], self.steps[term], cell.inputs[term] = term, { cell = cell }, true
  else
    cell.operate, cell.a, cell.b =
      Terms.OPERATIONS[term.op], cell_of(self, cells, term.a), cell_of(self, cells, term.b)
    for _, operand in ipairs({ cell.a, cell.b }) do
      for input in pairs(operand.inputs) do
        if not cell.inputs[input] then
          cell.inputs[input], self.steps[input][#self.steps[input] + 1] = true, cell
        end
      end
    end
  end
  cells[term] = cell
  return cell
end

---@param unit cs.Translation
---@return cs.Proof proof for the sample run
function Proof.new(unit)
  local self = { inputs = {}, steps = {}, failures = { guard = 0, wish = 0 }, outputs = {}, copies = {} }
  local cells, terms = {}, unit.terms
  for _, kind in ipairs({ "guard", "wish" }) do
    for _, term in ipairs(terms and (kind == "guard" and terms.guards or terms.wishes) or {}) do
      local cell = cell_of(self, cells, term)
      if not cell.tests then
        cell.tests, self.failures[kind] = kind, self.failures[kind] + 1 - cell.value
      end
    end
  end
  for _, resource in ipairs(unit.resources) do
    local output = resource.terms and {}
    for i, term in ipairs(resource.terms or {}) do
      local cell = cell_of(self, cells, term)
      self.copies[#self.copies + 1], output[i] = { output, i, cell }, cell.value
    end
    self.outputs[resource] = output
  end
  return setmetatable(self, Proof)
end

---@param input cs.Term one of `inputs`
---@param value number
function Proof:set(input, value)
  local steps, failures = self.steps[input], self.failures
  steps.cell.value = value
  for i = 1, #steps do
    local cell = steps[i]
    local result, tests = cell.operate(cell.a.value, cell.b.value), cell.tests
    if tests then
      failures[tests] = failures[tests] + cell.value - result
    end
    cell.value = result
  end
end

---Brings `outputs` up to date.
function Proof:publish()
  local copies = self.copies
  for i = 1, #copies do
    local copy = copies[i]
    copy[1][copy[2]] = copy[3].value
  end
end

return Proof
