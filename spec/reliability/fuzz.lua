-- Calls the public interface in random order, with right, wrong and released values, and collections between.
-- Usage: fuzz.lua cl|gl calls seed scratch-folder. It fails on any error that is not one of the library's.
-- With SPEC_TRACE set it writes each call to the standard error first, which shows where a crash came.
local catalogue = require "spec.reliability.fuzz_calls"
local core = require "computeshader.core"
local support = require "spec.support"

local backend, calls, random = arg[1], tonumber(arg[2]), support.random(tonumber(arg[3]))
local KEPT, LONGEST_CALL = 6, 60
local pools, outcomes = {}, {}

local function pick(list)
  return list[random(1, #list)]
end

local function kind_of(value)
  local metatable = getmetatable(value)
  return type(metatable) == "table" and rawget(metatable, "__name") or nil
end

local function keep(value)
  local kind = kind_of(value)
  if kind then
    pools[kind] = pools[kind] or {}
    pools[kind][math.min(#pools[kind] + 1, random(1, KEPT))] = value
  end
end

local function object(kind)
  local pool = pools[kind]
  return pool and pick(pool)
end

local cycle = {}
cycle[1] = cycle
-- Numbers are small or past every limit, since a billion work items are right but slow.
-- stylua: ignore
local WRONG = {
  true, false, 0, 1, -1, 3, 0.5, 2 ^ 40, 2 ^ 53, 2 ^ 63, -2 ^ 63, 1e300, 1 / 0, -1 / 0, 0 / 0,
  math.mininteger or 2 ^ 64, "", "1", "\0", "%s%n", "\255\254", "float", "rgba8", ("x"):rep(300), "float[", "/",
  {}, { {} }, { 1, nil, 3 }, { -1, 2 }, { "1" }, { x = 1 }, { [0] = 1 }, { [true] = 1 }, { 0 / 0 },
  { 2 ^ 40, 2 ^ 40, 2 ^ 40 }, { pointer = 1, size = 4 }, cycle,
  setmetatable({}, { __metatable = false }), os.clock, function() end, coroutine.create(function() end), io.stdout,
  support.is_luajit and require("ffi").new("int64_t", 1) or {},
}
local KINDS = {
  "Instance",
  "Device",
  "Queue",
  "Program",
  "Kernel",
  "Buffer",
  "Image",
  "Sampler",
  "SyncEvent",
  "ProfileEvent",
  "Readback",
  "Pipe",
}

local function wrong()
  local choice = random(1, 10)
  if choice <= 3 then
    return object(pick(KINDS))
  elseif choice > 4 then
    return pick(WRONG)
  end
end

-- Replaces the value, or one entry somewhere inside it.
local function spoil(value)
  if type(value) ~= "table" or getmetatable(value) or random(1, 4) == 1 then
    return wrong()
  end
  local copy, keys = {}, { #value + 1 }
  for key, entry in pairs(value) do
    copy[key], keys[#keys + 1] = entry, key
  end
  table.sort(keys, function(a, b)
    return tostring(a) < tostring(b)
  end)
  local key = pick(keys)
  copy[key] = spoil(copy[key])
  return copy
end

local function pack(...)
  return { n = select("#", ...), ... }
end

local entries = {}
for _, entry in
  ipairs(catalogue({ backend = backend, folder = arg[4], random = random, pick = pick, object = object }))
do
  for _ = 1, entry.weight do
    entries[#entries + 1] = entry
  end
end

local function attempt(call, ...)
  local results = pack(call(...))
  return results
end

-- It calls no __tostring, since a buffer's would read from the device.
local function describe(value, depth)
  if type(value) == "table" and not getmetatable(value) and depth > 0 then
    local parts = {}
    for key, entry in pairs(value) do
      parts[#parts + 1] = ("%s=%s"):format(tostring(key), describe(entry, depth - 1))
    end
    return "{" .. table.concat(parts, " ") .. "}"
  elseif type(value) == "string" then
    return ("%q"):format(value:sub(1, 20)):gsub("\n", "n")
  end
  return kind_of(value) or (type(value) == "number" or not value) and tostring(value) or type(value)
end

local function trace(turn, name, arguments)
  if os.getenv("SPEC_TRACE") then
    io.stderr:write(("%d %s %s\n"):format(turn, name, describe(arguments, 3)))
  end
end

local function step(turn)
  local entry = pick(entries)
  local call, arguments = entry.call, pack(entry.arguments())
  if random(1, 4) == 1 then
    local at = random(1, arguments.n + 1)
    arguments[at], arguments.n = spoil(arguments[at]), math.max(arguments.n, at)
  end
  trace(turn, entry.name, arguments)
  local start = core.now()
  local ok, result = xpcall(attempt, debug.traceback, call(), support.unpack(arguments, 1, arguments.n))
  local outcome = ok and "fine" or tostring(result):match("^[^\n]-fuzz[%w_]*%.lua:%d+: (%l+) error: ")
  local is_fault = outcome == "device" and not entry.opens and not result:find("a user event was failed")
  if not outcome or is_fault or core.now() - start > LONGEST_CALL then
    error(("call %d, %s: %s"):format(turn, entry.name, ok and "it hangs" or tostring(result)), 0)
  end
  outcomes[outcome] = (outcomes[outcome] or 0) + 1
  for i = 1, ok and result.n or 0 do
    keep(result[i])
  end
end

for turn = 1, calls do
  step(turn)
  if random(1, 2000) == 1 then
    collectgarbage()
  elseif random(1, 10) == 1 then
    collectgarbage("step", 1)
  end
end

pools, entries = nil, nil
if support.is_luajit then
  jit.flush()
end
for _ = 1, 6 do
  collectgarbage()
end
assert(core.live_objects() == 0, core.live_objects() .. " objects are left")
for _, outcome in ipairs(require("computeshader.base.errors").names(outcomes)) do
  print(outcome .. " " .. outcomes[outcome])
end
