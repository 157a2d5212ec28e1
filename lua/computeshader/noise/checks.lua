-- Checks on what noise is given. On the host a mistake is an `argument` error at the caller's line, and in a kernel a fault.
local errors = require "computeshader.base.errors"

local checks = {}

---A constant while a kernel is compiled, so what it guards need not be valid there.
local function on_host()
  ---@diagnostic disable-next-line: deprecated
  return math.maxinteger ~= 0x7FFFFFFF -- luacheck: ignore 143
end
checks.on_host = on_host

---@param holds any
---@param message string
function checks.that(holds, message)
  if not on_host() then
    assert(holds, message)
  elseif not holds then
    errors.raise("argument", "%s", message)
  end
end
local that = checks.that

---A kernel spends no time on whether it is finite, since noise there stays defined for any float.
---@param value any
---@return boolean
local function is_number(value)
  return type(value) == "number" and (not on_host() or value - value == 0)
end
checks.is_number = is_number

---A list's entries are checked where it is read.
local function is_numbers(value)
  return is_number(value) or type(value) == "table"
end

local function is_flag(value)
  return type(value) == "boolean"
end

---@param names string separated by spaces
---@return table rule a test, and what it asks for
local function one_of(names)
  local known = {}
  for name in names:gmatch("%S+") do
    known[name] = true
  end
  local function is_known(value)
    return type(value) == "string" and known[value] or false
  end
  return { is_known, '"' .. names:gsub(" ", '", "'):gsub(", (%S+)$", " or %1") .. '"' }
end

local NUMBER, NUMBERS = { is_number, "a finite number" }, { is_numbers, "a number, a vector or a list" }
local RULES = {
  origin = NUMBERS,
  period = NUMBERS,
  gradient = { is_flag, "a boolean" },
  shape = one_of "ridged billow pingpong",
  plane = one_of "xy xz",
  metric = one_of "euclidean squared manhattan chebyshev hybrid",
  result = one_of "distance second border sum product ratio cell",
}

---@param names string of the options that a call takes
---@return fun(options: table) check
function checks.options(names)
  local rules, unknown = {}, "unknown noise option; this call takes " .. names
  for name in names:gmatch("%a+") do
    local rule = RULES[name] or NUMBER
    rules[name] = { test = rule[1], message = ("%s must be %s"):format(name, rule[2]) }
  end
  return function(options)
    for name, value in pairs(options) do
      local rule = rules[name]
      that(rule ~= nil, unknown)
      if rule ~= nil then
        that(rule.test(value), rule.message)
      end
    end
  end
end

return checks
