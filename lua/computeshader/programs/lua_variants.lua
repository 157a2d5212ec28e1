-- Chooses among the builds of a Lua kernel. Each assumes what was true of one run, and serves every run that
-- passes its guards. The first is made for a guess at a usual run, and the last resort assumes nothing.
local Proof = require "computeshader.compiler.optimise.proof"

---@class cs.Variant
---@field family cs.Variants
---@field translation cs.Translation
---@field proof cs.Proof
---@field items number in the run that it was made for

---An input of some variant.
---@class cs.Watch: cs.Input
---@field [integer] any proofs, each followed by its term for the input

---@class cs.Variants
---@field watches cs.Watch[]
---@field last any[] by watch, its value in the last run
---@field chosen? cs.Variant for the last run
---@field [integer] cs.Variant
local Variants = {}
Variants.__index = Variants

---Builds with guards. Past these, a run that fits none takes the last resort.
local MOST_VARIANTS = 4
---A build that is right but slow is replaced only for a run of so many items, and so many times its own.
local LARGE, LARGER = 16384, 16
local INT_MAX, NAN = 2 ^ 31 - 1, 0 / 0

---@return integer index of the watch, which is new if need be
local function watch_of(self, input)
  for i, watch in ipairs(self.watches) do
    if watch.kind == input.kind and watch.resource == input.resource and watch.axis == input.axis then
      return i
    end
  end
  local watch = {
    kind = input.kind,
    resource = input.resource,
    axis = input.axis,
    least = input.least,
    most = input.most,
  }
  self.watches[#self.watches + 1] = watch
  return #self.watches
end

---@return cs.Variant
local function add(self, translation, items)
  local variant = { family = self, translation = translation, proof = Proof.new(translation), items = items }
  for _, term in ipairs(variant.proof.inputs) do
    local watch = self.watches[watch_of(self, term.input)]
    watch[#watch + 1] = variant.proof
    watch[#watch + 1] = term
  end
  self[#self + 1] = variant
  return variant
end

---@param translation cs.Translation
---@return cs.Variants
function Variants.new(translation)
  local self = setmetatable({ watches = {}, last = {} }, Variants)
  for axis = 1, 3 do
    watch_of(self, { kind = "size", axis = axis })
  end
  add(self, translation, 0)
  return self
end

---@return number value NaN for one that the kernel would not see as it is, which fails every guard
local function checked(input, value)
  if input.kind == "size" then
    return value < INT_MAX and value + 0.0 or INT_MAX
  end
  local is_plain = type(value) == "number" and value >= input.least and value <= input.most and value % 1 == 0
  return is_plain and value + 0.0 or NAN
end

---@param locate fun(input: cs.Input): table, any
---@param items number
---@return cs.Variant
local function choose(self, locate, items)
  local fallback
  for _, variant in ipairs(self) do
    local failures = variant.proof.failures
    if failures.guard == 0 then
      local may_do_better = failures.wish > 0
        or (variant.translation.misses or 0) > 0 and items > LARGER * variant.items
      if items < LARGE or not may_do_better then
        return variant
      end
      fallback = fallback or variant
    end
  end
  if fallback and #self >= MOST_VARIANTS then
    return fallback
  end
  local is_last = #self >= MOST_VARIANTS
  local function read(input)
    local holder, key = locate(input)
    return checked(input, holder[key])
  end
  local function unknown()
    return NAN
  end
  local variant = add(self, self[1].translation.specialise({ read = is_last and unknown or read }), items)
  -- The last resort assumes nothing of the run, but may still be given numbers that come from it.
  for _, term in ipairs(is_last and variant.proof.inputs or {}) do
    variant.proof:set(term, read(term.input))
  end
  return variant
end

---Makes the function that names the build for each run of one variant.
---@param variant cs.Variant
---@param locate fun(input: cs.Input): table, any where the bound arguments hold an input
---@return fun(items: integer[]): cs.Variant
function Variants:chooser(variant, locate)
  local watches, last, holders, keys, count = self.watches, self.last, {}, {}, 0
  local function update(items)
    local total = items[1] * 1.0 * items[2] * items[3]
    if total == 0 then
      return variant
    end
    for i = 1, #watches do
      local watch = watches[i]
      if i > count then
        count, holders[i], keys[i] = i, locate(watch)
      end
      local value = holders[i][keys[i]]
      if value ~= last[i] then
        last[i], value = value, checked(watch, value)
        for j = 1, #watch, 2 do
          watch[j]:set(watch[j + 1], value)
        end
      end
    end
    self.chosen = choose(self, locate, total)
    self.chosen.proof:publish()
    return self.chosen
  end
  return function(items)
    for i = 1, count do
      if holders[i][keys[i]] ~= last[i] then
        return update(items)
      end
    end
    return count == #watches and self.chosen or update(items)
  end
end

return Variants
