-- SyncEvents, ProfileEvents, and waiting.
local core = require "computeshader.core"
local errors = require "computeshader.errors"
local expect = require "computeshader.expect"
local objects = require "computeshader.objects"
local reports = require "computeshader.reports"

local event = {}

-- A wait comes back to Lua this often, so that Ctrl-C can end it.
local STEP_SECONDS = 0.05

---@param wait fun(object: any, seconds: number): boolean?, string?, string?
---@param object any
---@param seconds? number for ever by default
---@return boolean done
function event.wait_in_steps(wait, object, seconds)
  local left = seconds or math.huge
  local deadline = core.now() + left
  while not errors.check(wait(object, math.min(left, STEP_SECONDS))) do
    left = deadline - core.now()
    if left <= 0 then
      return false
    end
  end
  return true
end

---Waits for an event or a readback, and raises what the kernels before it reported.
---@param object any
---@param seconds? number
---@return boolean done
function event.wait(object, seconds)
  local done = event.wait_in_steps(core.event_wait, object, seconds)
  if done then
    reports.deliver(object.device)
  end
  return done
end

---@class cs.SyncEvent: cs.Object
---@field device cs.Device
local SyncEvent = objects.class("SyncEvent", function(object)
  local done = core.event_wait(object, 0)
  return done and "complete" or done == nil and "failed" or "pending"
end)

---@param queue cs.Queue
---@return cs.SyncEvent
function event.mark(queue)
  reports.fetch(queue)
  return objects.adopt(errors.check(core.sync_event(queue)), { device = queue.device })
end

---@param seconds? number
---@return boolean done false on a time-out
function SyncEvent:wait(seconds)
  objects.fields(self, "SyncEvent")
  local limit = expect.optional(seconds, "number", "the time-out") or 0
  if limit < 0 or limit ~= limit then
    errors.raise("argument", "the time-out must be 0 or more seconds, not %s", errors.describe(seconds))
  end
  return event.wait(self, seconds)
end

---@return boolean
function SyncEvent:ready()
  objects.fields(self, "SyncEvent")
  return (errors.check(core.event_wait(self, 0)))
end

---@class cs.ProfileEvent: cs.Object
---@field device cs.Device
---@field queue cs.Queue
local ProfileEvent = objects.class("ProfileEvent", function(object)
  local nanoseconds = core.event_wait(object, 0) and core.profile_time(object)
  return nanoseconds and ("%.0f ns"):format(nanoseconds) or "pending"
end)

---Times the queue's commands from now until `end_profile`.
---@param queue cs.Queue
---@return cs.ProfileEvent
function event.begin_profile(queue)
  return objects.adopt(errors.check(core.profile_begin(queue)), { device = queue.device, queue = queue })
end

---@param profile cs.ProfileEvent
function event.end_profile(profile)
  errors.check(core.profile_end(profile))
end

---The device's time for the command, in nanoseconds. Waits if it must.
---@return integer
function ProfileEvent:time_elapsed()
  objects.fields(self, "ProfileEvent")
  event.wait(self)
  return (errors.check(core.profile_time(self)))
end

return event
