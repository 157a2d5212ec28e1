-- Integers as linear forms, and what is known of them at one point of a kernel.
-- A form is a constant plus multiples of atoms, and the constant and the factors are terms. So the test
-- `x + dx < width` bounds the index `(y + dy) * width + x + dx`, however either is bracketed.
local Terms = require "computeshader.compiler.optimise.terms"

---An integer that is no sum of others: an id, a loop's counter, a loaded element. It never changes.
---@class cs.Atom
---@field serial integer
---@field low cs.Quantity
---@field high cs.Quantity
---@field axis? integer if it is a global id
---@field fact? { form: cs.Form, low: cs.Quantity, high: cs.Quantity, older: table? } on a sum that it is part of
---@field digits? cs.Form the same number, as quotient * divisor + remainder

---Its list entries are its atoms, each of which is also the key of its factor.
---@class cs.Form
---@field constant cs.Quantity
---@field fits? boolean it is known to fit an int, perhaps by a guard
---@field inside? cs.Form what it equals in the interior of the run
---@field plain? cs.Node the same number, where it was made opaque
---@field word_of? cs.Form the int that it is the low word of
---@field [any] any

---@class cs.Facts
---@field terms cs.Terms
---@field trail table objects, keys and earlier values, for `rewind`
---@field atoms integer
---@field version integer changes whenever what is known does
local Facts = {}
Facts.__index = Facts

local MOST_ATOMS, MOST_FACTS_TRIED, HUGE = 10, 8, math.huge

---@param terms cs.Terms
---@return cs.Facts
function Facts.new(terms)
  return setmetatable({ terms = terms, trail = { size = 0 }, atoms = 0, version = 0 }, Facts)
end

---Changes a field until the next `rewind` to an earlier mark.
---@param object table
---@param key any
---@param value any
function Facts:set(object, key, value)
  local trail = self.trail
  local size = trail.size
  trail[size + 1], trail[size + 2], trail[size + 3], trail.size = object, key, object[key], size + 3
  object[key], self.version = value, self.version + 1
end

---@return integer
function Facts:mark()
  return self.trail.size
end

---@param mark integer
function Facts:rewind(mark)
  local trail = self.trail
  for i = trail.size, mark + 3, -3 do
    trail[i - 2][trail[i - 1]], self.version = trail[i], self.version + 1
  end
  trail.size = mark
end

---@param low cs.Quantity
---@param high cs.Quantity
---@return cs.Form form of a new atom
function Facts:unknown(low, high)
  self.atoms = self.atoms + 1
  local atom = {
    serial = self.atoms,
    low = Terms.most(low) < -Terms.EXACT and -HUGE or low,
    high = Terms.least(high) > Terms.EXACT and HUGE or high,
  }
  return { atom, [atom] = 1.0, constant = 0.0 }
end

local function is_exact(term)
  return type(term) ~= "number" or term <= Terms.EXACT and term >= -Terms.EXACT
end

---@param a cs.Form
---@param b cs.Form
---@param factor cs.Quantity
---@return cs.Form sum a + factor * b
function Facts:combine(a, b, factor)
  local terms = self.terms
  local sum = { constant = terms:add(a.constant, terms:multiply(b.constant, factor)) }
  local is_linear = is_exact(sum.constant)
  for i = 1, #a + #b do
    local atom = a[i] or b[i - #a]
    if i <= #a or not a[atom] then
      local total = terms:add(a[atom] or 0.0, terms:multiply(b[atom] or 0.0, factor))
      if total ~= 0 then
        sum[#sum + 1], sum[atom], is_linear = atom, total, is_linear and is_exact(total)
      end
    end
  end
  if is_linear and #sum <= MOST_ATOMS then
    return sum
  end
  local a_low, a_high = self:bounds(a)
  local b_low, b_high = terms:product(factor, factor, self:bounds(b))
  return self:unknown(terms:add(a_low, b_low), terms:add(a_high, b_high))
end

---@param form cs.Form
---@param amount cs.Quantity
---@return cs.Form
function Facts:offset(form, amount)
  return self:combine(form, { constant = amount }, 1.0)
end

---@param form cs.Form
---@param atom cs.Atom
---@return cs.Form rest
function Facts.without(form, atom)
  local rest = { constant = form.constant }
  for _, other in ipairs(form) do
    if other ~= atom then
      rest[#rest + 1], rest[other] = other, form[other]
    end
  end
  return rest
end

---@return table? fact on a sum of which the form holds a multiple, among the atoms that are not yet used
local function matching_fact(terms, form, atom, used)
  local fact = atom.fact
  for _ = 1, MOST_FACTS_TRIED do
    local matches = fact
    for _, other in ipairs(fact and fact.form or {}) do
      matches = matches and not used[other] and form[other] == terms:multiply(form[atom], fact.form[other])
    end
    if matches or not fact then
      return fact
    end
    fact = fact.older
  end
end

local function sum_of_bounds(terms, form)
  local low, high, used = form.constant, form.constant, {}
  for pass = form[2] and 1 or 2, 2 do
    for _, atom in ipairs(form) do
      local known = pass == 1 and atom.fact and matching_fact(terms, form, atom, used)
        or pass == 2 and not used[atom] and atom
      if known then
        local least, most = terms:product(form[atom], form[atom], known.low, known.high)
        low, high = terms:add(low, least), terms:add(high, most)
        for i = 1, pass == 1 and #known.form or 0 do
          used[known.form[i]] = true
        end
      end
    end
  end
  return low, high
end

---@param form cs.Form
---@return cs.Quantity low, cs.Quantity high
function Facts:bounds(form)
  local first = form[1]
  if not first then
    return form.constant, form.constant
  elseif form.version ~= self.version then
    local terms = self.terms
    local low, high = sum_of_bounds(terms, form)
    for _, atom in ipairs(form) do
      if atom.digits then
        local least, most =
          sum_of_bounds(terms, self:combine(Facts.without(form, atom), atom.digits, form[atom]))
        low, high = terms:max(low, least), terms:min(high, most)
      end
    end
    form.version, form.low, form.high = self.version, low, high
  end
  return form.low, form.high
end

---Notes that a form lies within bounds.
---@param form cs.Form
---@param low cs.Quantity
---@param high cs.Quantity
function Facts:limit(form, low, high)
  local terms, pivot = self.terms, nil
  for _, atom in ipairs(form) do
    if (form[atom] == 1 or form[atom] == -1) and (not pivot or atom.serial > pivot.serial) then
      pivot = atom
    end
  end
  if not pivot then
    return
  end
  local sign = form[pivot]
  low, high =
    terms:product(sign, sign, terms:subtract(low, form.constant), terms:subtract(high, form.constant))
  if not form[2] then
    self:set(pivot, "low", terms:max(pivot.low, low))
    self:set(pivot, "high", terms:min(pivot.high, high))
    return
  end
  local sum = { constant = 0.0 } ---@type cs.Form
  for i, atom in ipairs(form) do
    sum[i], sum[atom] = atom, terms:multiply(form[atom], sign)
  end
  local least, most = self:bounds(sum)
  local fact = { form = sum, low = terms:max(least, low), high = terms:min(most, high), older = pivot.fact }
  self:set(pivot, "fact", fact)
  local other = sum[1] == pivot and sum[2] or sum[1]
  if #sum == 2 and sum[other] == -1 then
    -- A comparison of two atoms bounds each by the other.
    self:limit(
      { pivot, [pivot] = 1.0, constant = 0.0 },
      terms:add(other.low, low),
      terms:add(other.high, high)
    )
    low, high = terms:subtract(pivot.low, high), terms:subtract(pivot.high, low)
    self:limit({ other, [other] = 1.0, constant = 0.0 }, low, high)
  end
end

return Facts
