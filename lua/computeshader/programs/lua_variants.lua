-- Chooses among the builds of a Lua kernel. Each assumes what was true of one run, and serves every run that
-- passes its guards. The first is made for a guess at a usual run, and the last resort assumes nothing.
local Formulas = require "computeshader.run.formulas"
local operate = require "computeshader.base.operate"

---@class cs.Variant
---@field family cs.Variants
---@field index integer in that
---@field translation cs.Translation
---@field items number in the run that it was made for

---@class cs.Variants
---@field [integer] cs.Variant
---@field root cs.Variants the family that the kernel starts with
---@field by_tracked table<cs.Tracked, cs.Variants> there is a family for each set of arrays that the device tracks
local Variants = {}
Variants.__index = Variants

---Builds with guards. Past these, a run that fits none takes the last resort.
local MOST_VARIANTS = 4
---A build that is right but slow is replaced only for a run of so many items, and so many times its own.
local LARGE, LARGER = 16384, 16
---The formulas cannot count more items than this.
local HUGE_RUN = 2 ^ 48
local INT_MAX, NAN = 2 ^ 31 - 1, 0 / 0

---@return cs.Variant
local function add(self, translation, items)
  self[#self + 1] = { family = self, index = #self + 1, translation = translation, items = items }
  return self[#self]
end

---@param translation cs.Translation
---@param root? cs.Variants
---@return cs.Variants
function Variants.new(translation, root)
  local self = setmetatable({}, Variants)
  self.root, self.by_tracked = root or self, root and root.by_tracked or {}
  self.by_tracked[translation.tracked or self] = self
  add(self, translation, 0)
  return self
end

---@param tracked cs.Tracked
---@return cs.Variants family whose builds track those arrays
function Variants:tracking(tracked)
  return self.by_tracked[tracked] or Variants.new(self[1].translation.track(tracked), self.root)
end

---@param apply fun(operation: string, a: any, b: any): any
---@param input cs.Input
---@param value any
---@return any value NaN for one that the kernel would not see as it is, which fails every guard
local function checked(apply, input, value)
  if input.kind == "size" then
    return apply("min", value, INT_MAX)
  end
  return apply("up_to", apply("whole_from", value, input.least), input.most)
end

---Makes a build for a run that no other suits.
---@param locate cs.Locate
---@param items number
---@return cs.Variant
function Variants:add_for_run(locate, items)
  local is_last = #self >= MOST_VARIANTS
  local function read(input)
    local holder, key = locate(input)
    local value = holder[key]
    return not is_last and type(value) == "number" and checked(operate, input, value) or NAN
  end
  return add(self, self[1].translation.specialise({ read = read }), items)
end

---Where the bound arguments hold an input.
---@alias cs.Locate fun(input: cs.Input): table, any, cs.Reading?

---@param formulas cs.Formulas
---@param locate cs.Locate
---@return fun(term: cs.Quantity): cs.Cell|number
local function translator(formulas, locate)
  local cells = {}
  local function apply(operation, a, b)
    return formulas:apply(operation, a, b)
  end
  local function cell_of(term)
    if type(term) == "number" then
      return term
    elseif not cells[term] then
      cells[term] = term.input and checked(apply, term.input, formulas:input(locate(term.input)))
        or apply(term.op, cell_of(term.a), cell_of(term.b))
    end
    return cells[term]
  end
  return cell_of
end

---@param tests? cs.Term[]
---@return cs.Cell|number holds 1 if they all do, and else 0
local function all(formulas, cell_of, tests)
  local holds = 1
  for i, test in ipairs(tests or {}) do
    holds = i == 1 and cell_of(test) or formulas:apply("min", holds, cell_of(test))
  end
  return holds
end

---Makes the formulas that give the number of the build for a run, or 0 if it needs a new one.
---@param items integer[] the size of each run
---@param locate cs.Locate
---@return cs.Formulas
---@return fun(term: cs.Quantity): cs.Cell|number cell_of
function Variants:formulas(items, locate)
  local formulas = Formulas.new(items)
  local cell_of = translator(formulas, locate)
  local total = formulas:apply("*", formulas:input(items, 1), formulas:input(items, 2))
  total = formulas:apply("*", total, formulas:input(items, 3))
  ---@type cs.Cell|number, cs.Cell|number
  local best, fallback = 0, 0
  for index = #self, 1, -1 do
    local variant = self[index]
    local terms = variant.translation.terms or {}
    local fits = formulas:apply("*", all(formulas, cell_of, terms.guards), index)
    local is_good = all(formulas, cell_of, terms.wishes)
    if (variant.translation.misses or 0) > 0 and LARGER * variant.items < HUGE_RUN then
      is_good = formulas:apply("min", is_good, formulas:apply("<=", total, LARGER * variant.items))
    end
    is_good = is_good == 1 and 1 or formulas:apply("max", is_good, formulas:apply("<=", total, LARGE - 1))
    best = formulas:apply("unless_zero", formulas:apply("*", fits, is_good), best)
    fallback = #self >= MOST_VARIANTS and formulas:apply("unless_zero", fits, fallback) or 0
  end
  formulas.result = formulas:apply("unless_zero", best, fallback)
  return formulas, cell_of
end

return Variants
