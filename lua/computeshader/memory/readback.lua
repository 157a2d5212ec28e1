-- The result of read_async: a copy to the host that may not have finished yet.
local core = require "computeshader.core"
local errors = require "computeshader.base.errors"
local event = require "computeshader.commands.event"
local expect = require "computeshader.base.expect"
local host_data = require "computeshader.data.host_data"
local lists = require "computeshader.data.lists"
local objects = require "computeshader.base.objects"
local reports = require "computeshader.commands.reports"

local readback = {}

-- A read of up to so many bytes shares the readback that brings the queue's reports.
local SHARED_BYTES = 65536

---@class cs.Readback
---@field package staging any
---@field package offset integer of its bytes in `staging`
---@field package cells cs.Cells
---@field package count integer
---@field package extent? integer[]
---@field package bytes? string
---@field package is_handed_over? boolean by `read_into`
local Readback = { __name = "Readback" }

local function refuse_as_list()
  errors.raise("argument", "a Readback is not a list; its :totable() gives one")
end

function Readback.__index(_, key)
  return Readback[key] or type(key) == "number" and refuse_as_list() or nil
end

Readback.__len = refuse_as_list

---@param queue cs.Queue
---@param region cs.Region
---@param cells cs.Cells
---@param count integer
---@param extent? integer[]
---@return cs.Readback
function readback.start(queue, region, cells, count, extent)
  local gpu, is_small = queue.device, count * cells.stride <= SHARED_BYTES
  reports.fetch_all(gpu, queue) -- the copy may follow a kernel on any of them
  local staging, offset = reports.fetch(queue, is_small and region or nil)
  if staging and is_small then
    staging = errors.check(core.alias(staging))
  else
    staging, offset = objects.allocate(gpu, 0, core.read_async, queue, region), 0
  end
  core.inspect(staging).device = gpu
  return setmetatable(
    { staging = staging, offset = offset, cells = cells, count = count, extent = extent },
    Readback
  )
end

---The caller's memory as the target of a read.
---@param pointer any
---@param room any the bytes that it has
---@param cells cs.Cells
---@param count integer
---@param extent? integer[] of an image's region
---@return table memory as the core takes it
function readback.target(pointer, room, cells, count, extent)
  local target = host_data.pointer(pointer, expect.whole(room, "the number of bytes"), true)
  local size = count * cells.stride
  host_data.check_contents(cells, pointer, extent)
  if room < size then
    errors.raise("argument", "the read is of %d bytes, and there is room for %d", size, room)
  end
  return target
end

---@param self cs.Readback
local function check_self(self)
  objects.check_class(self, "Readback")
  if self.is_handed_over then
    errors.raise("lifetime", "read_into has released the Readback; its bytes are in the memory that you gave")
  end
end

---Waits for the copy, calls `take(queue, region, ...)` of the core, and frees the staging memory.
---@param self cs.Readback
---@param take function
---@param ... any
---@return any result
local function take_bytes(self, take, ...)
  local staging = self.staging
  event.wait(staging)
  local region = { staging, self.offset, 0, 0, self.count * self.cells.stride, 1, 1 }
  local result = errors.check(take(staging.device.main_queue, region, ...))
  core.release(staging) -- at once, so that the next read finds its memory pinned already
  return result
end

---Whether `read` would return without waiting.
---@return boolean
function Readback:ready()
  check_self(self)
  return self.bytes ~= nil or (errors.check(core.event_wait(self.staging, 0)))
end

---Waits if it must.
---@return string
function Readback:read()
  check_self(self)
  self.bytes = self.bytes or take_bytes(self, core.read)
  return self.bytes
end

---Copies the bytes into the caller's memory, with no string in between, and releases the readback.
---@param pointer cs.Pointer
---@param bytes integer how many there is room for
function Readback:read_into(pointer, bytes)
  check_self(self)
  local target = readback.target(pointer, bytes, self.cells, self.count, self.extent)
  if self.bytes then
    core.copy_bytes(target, self.bytes)
  else
    take_bytes(self, core.read_into, target)
  end
  self.bytes, self.is_handed_over = nil, true
end

---Has `gpu:poll()` call `callback(readback)` once it is ready, or `callback(readback, message)` if it failed.
---@param callback fun(readback: cs.Readback, failure?: string)
function Readback:on_complete(callback)
  check_self(self)
  event.on_complete(self.staging.device, self, not self.bytes and self.staging or nil, callback)
end

---@return any[]
function Readback:totable()
  objects.check_class(self, "Readback")
  lists.check_length(self.count)
  return lists.from_bytes(self.cells, self.count, self:read())
end

function Readback:release()
  objects.check_class(self, "Readback")
  self.bytes = nil
  core.release(self.staging)
end

Readback.__close = Readback.release

---@return string
function Readback:__tostring()
  return ("Readback(%d bytes)"):format(self.count * self.cells.stride)
end

return readback
