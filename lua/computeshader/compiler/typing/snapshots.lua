-- What a kernel has copied out of captured tables into constant arrays. Each run compares it with the tables.
local types = require "computeshader.compiler.ir.types"
local vectors = require "computeshader.lang.vectors"

local snapshots = {}

---What was copied out of one captured table, and out of the tables that lie in it.
---@class cs.Snapshot
---@field serial any of that table
---@field lists table<any, any> the copies of tables that are indexed by numbers, and of vectors; it is also a set of those
---@field fields table[] each holds what many records have under one key
---@field has_changed table<any, boolean> where a change is noted, under the serial number

local next, type, rawequal = next, type, rawequal

local CONSTANTS = setmetatable({}, { __mode = "k" })

---Spares runs the look at a table that is known to stay as it is.
---@param list table
---@return table list
function snapshots.never_changes(list)
  CONSTANTS[list] = true
  return list
end

local function index_of(object, key)
  return object[key]
end

---@param object table|userdata
---@param key any
---@return any value as Lua reads it, or nil where that raises
function snapshots.host_entry(object, key)
  local ok, value = pcall(index_of, object, key)
  if ok then
    return value
  end
end

---@param c cs.Context
---@param root table
---@return cs.Snapshot
function snapshots.new(c, root)
  local snapshot =
    { serial = types.serial(root), lists = {}, fields = {}, has_changed = c.program.history.has_changed }
  if not CONSTANTS[root] then
    table.insert(c.program.captures, { how = "snapshot", owner = snapshot, value = true })
  end
  return snapshot
end

---Notes the vectors among some values, since they keep their identity when a component changes.
---@return boolean has_metatable whether any value has one, so that `==` could take a new table for the old
local function add_vectors(snapshot, values)
  local has_metatable = false
  for _, value in next, values do
    has_metatable = has_metatable or type(value) == "table" and getmetatable(value) ~= nil
    if vectors.parts(value) then
      snapshots.add_list(snapshot, value)
    end
  end
  return has_metatable
end

---Notes what a table has of its own under numbers, or a vector's components.
---@param snapshot cs.Snapshot
---@param list table
function snapshots.add_list(snapshot, list)
  if snapshot.lists[list] then
    return
  end
  local copy = { list = list, entries = {}, count = 0 }
  for key, value in next, list do
    if type(key) == "number" or vectors.parts(list) then
      copy.entries[key], copy.count = value, copy.count + 1
    end
  end
  snapshot.lists[list], snapshot.lists[#snapshot.lists + 1] = true, copy
  copy.is_raw = add_vectors(snapshot, copy.entries)
end

---@param snapshot cs.Snapshot
---@param records table[]
---@param key any
function snapshots.add_field(snapshot, records, key)
  local copy = { key = key, records = records, values = {} }
  for i, record in ipairs(records) do
    copy.values[i] = snapshots.host_entry(record, key)
    copy.may_raise = copy.may_raise or copy.values[i] == nil and getmetatable(record) ~= nil
  end
  snapshot.fields[#snapshot.fields + 1], copy.is_raw = copy, add_vectors(snapshot, copy.values)
end

local function is_same(a, b)
  return rawequal(a, b) or a ~= a and b ~= b
end

local function has_same_entries(copy)
  local entries, count, is_raw = copy.entries, copy.count, copy.is_raw
  for key, value in next, copy.list do
    if not is_raw and entries[key] == value or is_same(entries[key], value) then
      count = count - 1
    elseif type(key) == "number" then
      return false
    end
  end
  return count == 0
end

-- The LuaJIT of Debian 12 can lose half of a pointer in the machine code for `next`, and crash.
if package.loaded.jit then
  package.loaded.jit.off(has_same_entries)
end

local function has_same_field(copy)
  local key, records, values, is_raw = copy.key, copy.records, copy.values, copy.is_raw or copy.may_raise
  for i = 1, #records do
    if
      (is_raw or records[i][key] ~= values[i])
      and not is_same(snapshots.host_entry(records[i], key), values[i])
    then
      return false
    end
  end
  return true
end

---@param snapshot cs.Snapshot
---@return boolean is_current whether the tables still hold what was copied
function snapshots.is_current(snapshot)
  local lists, fields, is_current = snapshot.lists, snapshot.fields, true
  for i = 1, #lists do
    is_current = is_current and has_same_entries(lists[i])
  end
  for i = 1, #fields do
    is_current = is_current and has_same_field(fields[i])
  end
  if not is_current then
    snapshot.has_changed[snapshot.serial] = true
  end
  return is_current
end

return snapshots
