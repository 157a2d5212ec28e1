-- The result of read_async: a copy to the host that may not have finished yet.
local core = require "computeshader.core"
local errors = require "computeshader.base.errors"
local event = require "computeshader.commands.event"
local lists = require "computeshader.data.lists"
local objects = require "computeshader.base.objects"
local reports = require "computeshader.commands.reports"

local readback = {}

---@class cs.Readback
---@field package staging any
---@field package cells cs.Cells
---@field package count integer
---@field package bytes? string
local Readback = { __name = "Readback" }
Readback.__index = Readback

---@param queue cs.Queue
---@param region cs.Region
---@param cells cs.Cells
---@param count integer
---@return cs.Readback
function readback.start(queue, region, cells, count)
  reports.fetch(queue)
  local staging = objects.allocate(queue.device, 0, core.read_async, queue, region)
  objects.adopt(staging, { device = queue.device })
  return setmetatable({ staging = staging, cells = cells, count = count }, Readback)
end

---Whether `read` would return without waiting.
---@return boolean
function Readback:ready()
  objects.check_class(self, "Readback")
  return self.bytes ~= nil or (errors.check(core.event_wait(self.staging, 0)))
end

---Waits if it must.
---@return string
function Readback:read()
  objects.check_class(self, "Readback")
  if not self.bytes then
    local staging = self.staging
    event.wait(staging)
    local region = { staging, 0, 0, 0, self.count * self.cells.stride, 1, 1 }
    self.bytes = errors.check(core.read(staging.device.main_queue, region))
    core.release(staging) -- at once, so that the next read finds its memory pinned already
  end
  return self.bytes
end

---@return any[]
function Readback:totable()
  objects.check_class(self, "Readback")
  lists.check_length(self.count)
  return core.unpack_elements(self.cells.layout.codec, self.cells.stride, self:read())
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
