-- Working memory. Allocating it can take longer than a sort, so each queue keeps its own while it is in use.
local buffer = require "computeshader.memory.buffer"
local core = require "computeshader.core"
local errors = require "computeshader.base.errors"
local expect = require "computeshader.base.expect"
local objects = require "computeshader.base.objects"

local scratch = {}

local IDLE_SECONDS = 1

---@param weak { fields: table? } a weak reference to the queue's fields
local function drop_when_idle(weak)
  objects.finalizer(function()
    local fields = weak.fields
    if fields and core.now() - fields.scratch_used < IDLE_SECONDS then
      drop_when_idle(weak)
    elseif fields then
      fields.scratch = nil
    end
  end)
end

---Notes that the queue's scratch is in use.
---@param fields any the queue's
---@return table blocks by name; it is dropped when idle, along with whatever is kept in it under other keys
function scratch.keep(fields)
  fields.scratch_used = core.now()
  if not fields.scratch then
    fields.scratch = {}
    drop_when_idle(setmetatable({ fields = fields }, { __mode = "v" }))
  end
  return fields.scratch
end

local function is_alive(object)
  return (select(3, core.inspect(object)))
end

---@param gpu cs.Device
---@param whole cs.Buffer
---@param spec cs.TypeSpec
---@return cs.Buffer view of the same memory, with another type
local function view_of(gpu, whole, spec)
  local like = buffer.describe(gpu, spec)
  local length = math.floor(whole.size / like.cells.stride)
  local view = errors.check(core.slice(whole, 0, length * like.cells.stride))
  return objects.own(
    whole,
    objects.adopt(buffer.adopt(view, like, length, "readwrite"), { whole = whole, start = 0 })
  )
end

---A buffer of at least `count` elements, holding whatever was left there, or zeros if it is new.
---A name has one block of memory.
---@param gpu cs.Device
---@param name string
---@param spec cs.TypeSpec
---@param count integer
---@param queue? cs.Queue
---@return cs.Buffer
function scratch.take(gpu, name, spec, count, queue)
  queue = queue == nil and objects.fields(gpu, "Device").main_queue or queue
  local blocks = scratch.keep(objects.fields_on(gpu, queue, "Queue", "the queue"))
  local block = blocks[expect.type(name, "string", "the name")]
  local view = block and block.views[spec]
  count = expect.whole(count, "the count")
  if view and is_alive(view) and view.length >= count then
    return view
  elseif
    not view
    and block
    and is_alive(block.whole)
    and block.whole.size >= count * 1.0 * gpu:sizeof(spec)
  then
    block.views[spec] = view_of(gpu, block.whole, spec)
    return block.views[spec]
  elseif block then
    blocks[name] = nil
    block.whole:release()
  end
  view = buffer.new(gpu, spec, count)
  core.hide(view)
  blocks[name] = { whole = view, views = { [spec] = view } }
  return view
end

return scratch
