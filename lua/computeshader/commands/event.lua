-- SyncEvents, ProfileEvents, and waiting.
local core = require "computeshader.core"
local errors = require "computeshader.base.errors"
local expect = require "computeshader.base.expect"
local objects = require "computeshader.base.objects"
local reports = require "computeshader.commands.reports"

local event = {}

-- A wait comes back to Lua this often, so that Ctrl-C can end it.
local STEP_SECONDS = 0.05

---@param wait fun(object: any, seconds: number, is_timed: boolean): boolean?, string?, string?
---@param object any
---@param seconds? number for ever by default
---@return boolean done
function event.wait_in_steps(wait, object, seconds)
  local left = seconds or math.huge
  local deadline = seconds and core.now() + seconds or left
  while not errors.check(wait(object, left < STEP_SECONDS and left or STEP_SECONDS, left < math.huge)) do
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

---Waits for the reports that were fetched with an event, unless they have been delivered.
---@param fields any the event's
local function wait_for_reports(fields)
  local _, _, is_alive = core.inspect(fields.reports)
  if is_alive then
    event.wait_in_steps(core.event_wait, fields.reports)
  end
end

---@param object cs.SyncEvent
---@return string
local function describe_event(object)
  local done = core.event_wait(object, 0)
  return done and "complete" or done == nil and "failed" or "pending"
end

---Releasing an open user event fails it. The core reports an error only if the collector does that.
---@param object cs.SyncEvent
local function fail_if_open(object)
  core.user_event_end(object, false)
end

---@class cs.SyncEvent: cs.Object
---@field device cs.Device
---@field is_user? boolean
local SyncEvent = objects.class("SyncEvent", describe_event, fail_if_open)

---@param queue cs.Queue
---@return cs.SyncEvent
function event.mark(queue)
  local readback = reports.fetch(queue)
  local object = errors.check(core.sync_event(queue, readback))
  local fields = core.inspect(object)
  fields.device, fields.reports = queue.device, readback
  return object
end

---@param seconds? number
---@return boolean done false on a time-out
function SyncEvent:wait(seconds)
  local fields = objects.fields(self, "SyncEvent")
  if seconds == nil then
    wait_for_reports(fields) -- they can arrive before the driver says that the event is complete
  elseif expect.type(seconds, "number", "the time-out") < 0 or seconds ~= seconds then
    errors.raise("argument", "the time-out must be 0 or more seconds, not %s", errors.describe(seconds))
  end
  return event.wait(self, seconds)
end

---@return boolean
function SyncEvent:ready()
  objects.fields(self, "SyncEvent")
  return (errors.check(core.event_wait(self, 0)))
end

---Has `gpu:poll()` call `callback(subject)` once `awaited` is complete, or `callback(subject, message)` if it failed.
---@param gpu cs.Device
---@param subject any
---@param awaited any an event or a readback of the core's; nil if it is complete already
---@param callback function
function event.on_complete(gpu, subject, awaited, callback)
  local device = objects.fields(gpu, "Device")
  expect.type(callback, "function", "the callback")
  local entry =
    { subject = subject, callback = callback, alias = awaited and errors.check(core.alias(awaited)) }
  device.callbacks = device.callbacks or {}
  table.insert(device.callbacks, entry)
end

---@param callback fun(event: cs.SyncEvent, failure?: string)
function SyncEvent:on_complete(callback)
  event.on_complete(objects.fields(self, "SyncEvent").device, self, self, callback)
end

---Runs the callbacks that are due, oldest first. One that raises leaves the rest for the next call.
---@param gpu cs.Device
---@return integer count of those that ran
function event.poll(gpu)
  local device = objects.fields(gpu, "Device")
  local waiting, due, count = {}, {}, 0
  for _, entry in ipairs(device.callbacks or {}) do
    if entry.callback then
      local done, kind, message = true, nil, nil
      if entry.alias then
        done, kind, message = core.event_wait(entry.alias, 0)
      end
      entry.failure = kind and kind .. " error: " .. message
      waiting[#waiting + 1], due[#due + 1] = entry, done ~= false and entry or nil
    end
  end
  device.callbacks = waiting
  reports.deliver(gpu)
  for _, entry in ipairs(due) do
    local callback = entry.callback -- gone if an earlier callback polled
    if callback then
      local subject = entry.subject
      entry.callback, entry.subject, count = nil, nil, count + 1
      core.release(entry.alias)
      callback(subject, entry.failure)
    end
  end
  return count
end

---An event that the script itself completes.
---@param gpu cs.Device
---@return cs.SyncEvent
function event.user(gpu)
  objects.opencl_fields(gpu, "a user event")
  reports.reset_at_once(gpu)
  return objects.adopt(errors.check(core.user_event(gpu)), { device = gpu, is_user = true })
end

---@param object cs.SyncEvent
---@param completed boolean
local function end_user_event(object, completed)
  if not objects.fields(object, "SyncEvent").is_user then
    errors.raise("argument", "the device ends this event; only one from gpu:user_event() is yours to end")
  end
  errors.check(core.user_event_end(object, completed))
end

---Lets the commands behind a user event run.
function SyncEvent:complete()
  end_user_event(self, true)
end

---Drops the commands behind a user event. Their events fail, and their queues go on with later commands.
function SyncEvent:fail()
  end_user_event(self, false)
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
  objects.adopt(profile, { reports = (reports.fetch(profile.queue)) })
end

---The device's time for the command, in nanoseconds. Waits if it must.
---@return integer
function ProfileEvent:time_elapsed()
  wait_for_reports(objects.fields(self, "ProfileEvent"))
  event.wait(self)
  return (errors.check(core.profile_time(self)))
end

return event
