-- Working memory. Allocating it can take longer than a sort, so each queue keeps its own while it is in use.
local core = require "computeshader.core"
local objects = require "computeshader.base.objects"

local scratch = {}

local IDLE_SECONDS = 1
local newproxy = rawget(_G, "newproxy")

---@param action function called when the collector next ends a cycle
local function after_collection(action)
  if newproxy then -- LuaJIT finalizes only userdata
    getmetatable(newproxy(true)).__gc = action
  else
    setmetatable({}, { __gc = action })
  end
end

---@param weak { fields: table? } the queue's
local function drop_when_idle(weak)
  after_collection(function()
    local fields = weak.fields
    if fields and core.now() - fields.scratch_used < IDLE_SECONDS then
      drop_when_idle(weak)
    elseif fields then
      fields.scratch = nil
    end
  end)
end

---@param queue cs.Queue
---@return table<string, cs.Buffer> buffers by name
function scratch.of(queue)
  local fields = objects.fields(queue, "Queue")
  fields.scratch_used = core.now()
  if not fields.scratch then
    fields.scratch = {}
    drop_when_idle(setmetatable({ fields = fields }, { __mode = "v" }))
  end
  return fields.scratch
end

---@param gpu cs.Device
---@param buffers table<string, cs.Buffer>
---@param name string
---@param bytes integer
---@return cs.Buffer
function scratch.take(gpu, buffers, name, bytes)
  local buffer = buffers[name]
  if buffer and buffer.size >= bytes then
    return buffer
  elseif buffer then
    buffers[name] = nil
    buffer:release()
  end
  buffers[name] = gpu:buffer("uint8", bytes)
  core.hide(buffers[name])
  return buffers[name]
end

return scratch
