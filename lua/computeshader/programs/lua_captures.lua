-- Keeps a Lua kernel in step with the values that it captures. Before each run they are read again. A live one
-- goes to the device as an argument; any other change needs another translation of the kernel.
local count_keys = require("computeshader.compiler.typing.captures").count
local snapshots = require "computeshader.compiler.typing.snapshots"
local source = require "computeshader.compiler.syntax.source"

local lua_captures = {}

---Translations of one kernel that are kept, so that a value which goes back and forth costs nothing more.
local MOST_TRANSLATIONS = 8
local getupvalue = debug.getupvalue

---@param value any that differs from the last one
---@param capture cs.Capture one that is not live
---@return boolean accepts whether the translation is still right with it
local function accepts(value, capture)
  local original = capture.value
  if rawequal(original, value) or original ~= original and value ~= value then
    return true
  elseif capture.needs_identity or type(value) ~= type(original) then
    return false
  elseif type(value) == "function" then
    return source.is_same_function(original, value)
  end
  return type(value) == "table" and getmetatable(value) == getmetatable(original)
end

---@class cs.Capture
---@field holder { current: any } of its owner
---@field read (fun(owner: any, key: any): any)|false

-- How each kind of capture is read from its owner. A field needs no call.
local READERS = {
  upvalue = function(owner, key)
    local _, value = getupvalue(owner, key)
    return value
  end,
  length = function(owner)
    return #owner
  end,
  count = count_keys,
  snapshot = snapshots.is_current,
  guarded = snapshots.host_entry,
}

---Reads some captures again, each after the table or function that holds it.
---@param list cs.Capture[]
---@param captures table all of the translation's, with a count of their `changes`
---@return boolean is_current whether the translation is still right
local function read_again(list, captures)
  for i = 1, #list do
    local capture = list[i]
    local read, value = capture.read, capture.holder.current
    if read then
      value = read(value, capture.key)
    else
      value = value[capture.key]
    end
    if value ~= capture.current or capture.has_equality then
      if not (capture.accepts or accepts)(value, capture) then
        return false
      end
      capture.current, captures.changes = value, captures.changes + 1
    end
  end
  return true
end

---Most captures are fields that never change, such as a module's functions, and those get a shorter loop.
---@param captures table
---@return fun(): boolean refresh that reads them all again, and tells whether the translation is still right
local function refresher(captures)
  local steady, is_steady, others = {}, {}, {}
  for _, capture in ipairs(captures) do
    is_steady[capture] = not (capture.read or capture.accepts or capture.has_equality)
      and (not capture.parent or is_steady[capture.parent])
    table.insert(is_steady[capture] and steady or others, capture)
  end
  local owners, keys, values, count, has_others, is_noted = {}, {}, {}, #steady, others[1] ~= nil, false
  local function read_all()
    is_noted = read_again(captures, captures)
    for i = 1, count do
      owners[i], keys[i], values[i] = steady[i].holder.current, steady[i].key, steady[i].current
    end
    return is_noted
  end
  return function()
    if not is_noted then
      return read_all()
    end
    local owner, key, value = owners, keys, values -- locals are quicker than upvalues
    for i = 1, count do
      if owner[i][key[i]] ~= value[i] then
        return read_all()
      end
    end
    return not has_others or read_again(others, captures)
  end
end

---What the kernel knows a build by. Two translations can have the same code, so the code alone will not do.
---@class cs.CaptureKey
---@field translation cs.Translation
---@field variant any within that translation; nil for the build that it starts with
---@field is_retired? boolean

---@class cs.CaptureState
---@field keys table<any, cs.CaptureKey> of one translation
---@field first cs.CaptureKey

---@return cs.CaptureKey first of a translation that is right for the captured values as they are now
local function current_translation(kernel)
  local known = kernel.translations
  for _, translation in ipairs(known) do
    if translation.captures.refresh() then
      return kernel.states[translation].first
    end
  end
  return kernel.states[kernel.translate()].first
end

---@param translation cs.Translation a new one
---@return fun(): boolean is_current whether it is still right for the captured values
function lua_captures.follow(translation)
  for _, capture in ipairs(translation.captures) do
    capture.current = capture.value
    -- Only a plain table can be read with no protection, and compared with no fear of __eq.
    capture.how = capture.how == "field"
        and capture.value == nil
        and getmetatable(capture.owner)
        and "guarded"
      or capture.how
    capture.read, capture.holder =
      READERS[capture.how] or false, capture.parent or { current = capture.owner }
    capture.has_equality = type(capture.value) == "table" and getmetatable(capture.value) ~= nil
  end
  local captures = translation.captures --[[@as table]]
  captures.changes, captures.refresh = 0, refresher(captures)
  return captures.refresh
end

---Notes a new translation of the kernel.
---@param kernel cs.LuaKernel
---@param translation cs.Translation
function lua_captures.add(kernel, translation)
  lua_captures.follow(translation)
  kernel.translations, kernel.states = kernel.translations or {}, kernel.states or {}
  kernel.states[translation] = { keys = {}, first = { translation = translation } }
  table.insert(kernel.translations, 1, translation)
  local oldest = kernel.translations[MOST_TRANSLATIONS + 1]
  if oldest then
    kernel.states[oldest].first.is_retired = true
    for _, key in pairs(kernel.states[oldest].keys) do
      key.is_retired = true
    end
    kernel.states[oldest], kernel.translations[MOST_TRANSLATIONS + 1] = nil, nil
  end
end

---Makes a build's signature look at the captured values before each run.
---@param kernel cs.LuaKernel
---@param translation cs.Translation
---@param signature cs.Signature
---@param is_first boolean whether it is the build that the translation starts with
---@param build fun(translation: cs.Translation, variant: any, is_async?: boolean): cs.Program
function lua_captures.watch(kernel, translation, signature, is_first, build)
  local captures = translation.captures --[[@as table]]
  local live, before_run = signature.live or {}, signature.before_run
  local state, own = kernel.states[translation], signature.variant
  if not captures[1] and kernel.translations[2] == nil then
    return
  end
  local keys = state.keys
  keys[own] = keys[own] or is_first and state.first or { translation = translation, variant = own }
  signature.variant = keys[own]
  function signature.build_variant(key, is_async)
    return build(key.translation, key.variant, is_async)
  end
  local refresh = captures.refresh
  signature.is_current = refresh
  local changes_seen
  function signature.before_run(values, items)
    if not refresh() then
      return current_translation(kernel)
    end
    if changes_seen ~= captures.changes then
      for i = 1, #live do
        local argument = live[i]
        local value = argument.capture.current
        values[argument.slot] = argument.of and argument.of(value) or value
      end
      changes_seen = captures.changes
    end
    local variant = before_run and before_run(values, items)
    if variant and variant ~= own then
      keys[variant] = keys[variant] or { translation = translation, variant = variant }
      return keys[variant]
    end
  end
end

return lua_captures
