-- Shaders that were written for something other than OpenGL. The scanner's first reading says which kind a
-- source is, and each kind says what to change for a second one.
local love = require "computeshader.sources.engines.love"
local preprocessor = require "computeshader.sources.preprocessor"
local shadertoy = require "computeshader.sources.engines.shadertoy"
local vulkan = require "computeshader.sources.engines.vulkan"

---@class cs.Adaptation
---@field unit cs.Unit as it was first read
---@field scanned cs.Scanner
---@field given table<string, string> the user's defines, with "0" for false
---@field taken table<string, true> those of them that must not become macros
---@field is_early? boolean the source must be read with these changes, and then adapted again
---@field defines string[] more macros
---@field rewrites (fun(code: string): string)[]
---@field group_size? integer[] in place of the source's
---@field before? string one line that goes before the code
---@field after? string one line that goes after it
local Adaptation = {}
Adaptation.__index = Adaptation

---The first line of code that has the pattern.
---@param pattern string
---@return cs.Origin?
function Adaptation:find(pattern)
  for at, line in ipairs(self.unit.lines) do
    if line:find(pattern) then
      return self.unit.origins[at]
    end
  end
end

---Raises for something that OpenGL's compute shaders lack.
---@param word string
---@param what string
---@param advice string
function Adaptation:refuse(word, what, advice)
  local origin = self:find("%f[%w_]" .. word .. "%f[^%w_]") or self.unit.origins[1]
  preprocessor.raise(
    "unsupported",
    origin,
    "%s (%s) has no equivalent in a compute shader here; %s",
    what,
    word,
    advice
  )
end

---Drops the source's own statement of its group's size, for this one.
---@param size integer[]
function Adaptation:restate_group(size)
  self.group_size = size
  table.insert(self.rewrites, function(code)
    return (
      code:gsub("%f[%w_]layout%s*%b()%s*in%s*;", function(statement)
        return (statement:gsub("[^\n]+", ""))
      end)
    )
  end)
end

-- What GLSL 4.60 added for compute shaders.
local NEW_IN_460 = [[anyInvocation allInvocations allInvocationsEqual atomicCounterAdd atomicCounterSubtract
  atomicCounterMin atomicCounterMax atomicCounterAnd atomicCounterOr atomicCounterXor atomicCounterExchange
  atomicCounterCompSwap]]

---@param self cs.Adaptation
local function check_version(self)
  for word in (self.unit.is_lowered and NEW_IN_460 or ""):gmatch("%S+") do
    if self.scanned.words[word] and not self.scanned.bodies[word] then
      self:refuse(word, "a function of GLSL 4.60", "this driver has only version " .. self.unit.version)
    end
  end
end

---NVIDIA takes only a plain number as a group's size, as all drivers do before GLSL 4.40.
---@param self cs.Adaptation
local function evaluate_group_size(self)
  local list, inputs, has_expression = self.scanned.list, self.scanned.inputs, false
  for at, token in ipairs(list) do
    if token:find("^local_size_[xyz]$") and list[at + 1] == "=" and list[at + 3] then
      has_expression = has_expression or not (list[at + 2]:find("^%d") and list[at + 3]:find("^[,)]$"))
    end
  end
  local size = { inputs.local_size_x or 1, inputs.local_size_y or 1, inputs.local_size_z or 1 }
  for _, extent in ipairs(size) do
    has_expression = has_expression and type(extent) == "number" and extent >= 1 and extent < 2 ^ 31
  end
  if has_expression and next(inputs) and not self.group_size then
    self:restate_group(size)
  end
end

---A shader that states no group size gets 64 items, over as many axes as it asks about.
---@param self cs.Adaptation
local function choose_group_size(self)
  local scanned, axes = self.scanned, 1
  if scanned.inputs.local_size_variable then
    self:refuse("local_size_variable", "a group size for each run", "state one, or take it from `defines`")
  end
  local list, inputs = scanned.list, scanned.inputs
  local is_stated = inputs.local_size_x
    or inputs.local_size_y
    or inputs.local_size_z
    or scanned.words.local_size_x
  if self.group_size or is_stated then
    return
  end
  for _, global in ipairs(scanned.globals) do
    if global.qualifiers.shared and not global.block then
      local message =
        "shared memory needs a stated group size; add one, such as layout(local_size_x = 64) in;"
      preprocessor.raise("compile", self:find("%f[%w_]shared%f[^%w_]") or self.unit.origins[1], message)
    end
  end
  for at, token in ipairs(list) do
    if token == "gl_GlobalInvocationID" then
      local part = list[at + 1] == "." and list[at + 2] or "xy"
      axes = math.max(axes, part:find("z") and 3 or part:find("y") and 2 or 1)
    end
  end
  self.group_size = ({ { 64, 1, 1 }, { 8, 8, 1 }, { 4, 4, 4 } })[axes]
end

---@param unit cs.Unit
---@param scanned cs.Scanner
---@param given table<string, string>
---@param taken? table<string, true> by an early adaptation
---@return cs.Adaptation? adaptation nil for plain GLSL
return function(unit, scanned, given, taken)
  local self =
    { unit = unit, scanned = scanned, given = given, taken = taken or {}, defines = {}, rewrites = {} }
  setmetatable(self, Adaptation)
  check_version(self)
  if not taken and not scanned.bodies.main and love(self) then
    return self
  end
  vulkan(self)
  if self.is_early then
    return self
  end
  if scanned.bodies.main then
    evaluate_group_size(self)
    choose_group_size(self)
  else
    shadertoy(self)
  end
  local size = self.group_size
  if size then
    local layout = "layout(local_size_x = %d, local_size_y = %d, local_size_z = %d) in; "
    self.before = layout:format(size[1], size[2], size[3]) .. (self.before or "")
  end
  return (self.before or self.rewrites[1] or self.defines[1]) and self or nil
end
