-- Queues, and the options that every command takes.
local core = require "computeshader.core"
local errors = require "computeshader.base.errors"
local event = require "computeshader.commands.event"
local expect = require "computeshader.base.expect"
local interrupt = require "computeshader.commands.interrupt"
local objects = require "computeshader.base.objects"
local reports = require "computeshader.commands.reports"

local queue = {}

---@class cs.CommandOptions
---@field queue? cs.Queue `gpu.main_queue` by default
---@field after? cs.SyncEvent[]
---@field profile? boolean adds a ProfileEvent as the last result

---Commands on one queue run in order and see each other's writes.
---@class cs.Queue: cs.Object
---@field device cs.Device
---@field package is_timed? boolean by a batch that is open
local Queue = objects.class("Queue", nil, function(object)
  -- What its kernels reported comes at the device's next wait. A failure here must not stop the release.
  pcall(reports.fetch, object)
end)

---@param gpu cs.Device
---@return cs.Queue
function queue.new(gpu)
  local queues = objects.fields(gpu, "Device").queues
  local object = objects.adopt(errors.check(core.queue(gpu)), { device = gpu })
  queues[objects.track(object)] = true
  interrupt.watch(gpu)
  return object
end

-- A wait that takes longer than this can afford a second round trip.
local QUICK_SECONDS = 0.05

---Waits for the queue's commands, and raises what their kernels reported. If they reported nothing, what other
---queues have fetched is left for the caller to deliver.
---@param object cs.Queue
---@param region? cs.Region to read in the same round trip, if that is quicker
---@param target? any memory to read it into
---@return string|true|nil contents true if they are in `target`, and nil if they are still to be read
function queue.settle(object, region, target)
  local is_quiet, contents, message = core.settle(object, QUICK_SECONDS, region, target)
  if is_quiet then
    reports.forget(object)
    return contents
  end
  errors.check(is_quiet, contents, message)
  reports.fetch(object)
  event.wait_in_steps(core.queue_wait, object)
  reports.deliver(object.device)
end

---Waits for every queue of the device.
---@param gpu cs.Device
function queue.finish_all(gpu)
  local fields = objects.fields(gpu, "Device")
  for each in next, fields.queues do
    local _, _, is_alive = core.inspect(each)
    if objects.is_dropped(each) then
      core.queue_wait(each, math.huge) -- it has no reports, or they would have kept it
    elseif is_alive then
      queue.settle(each)
    end
  end
  if fields.inbox and fields.inbox.fetches[1] then
    for _, readback in ipairs(reports.pending(gpu)) do
      event.wait_in_steps(core.event_wait, readback)
    end
    reports.deliver(gpu)
  end
end

---The keys that a command takes: its own, and those of every command.
---@param ... string
---@return table<string, true>
function queue.option_keys(...)
  return expect.set("queue", "after", "profile", ...)
end

---The queue for a command, held back until the events in `after`. Call it once the rest is checked.
---@param gpu cs.Device
---@param options cs.CommandOptions
---@return cs.Queue
function queue.choose(gpu, options)
  local object = options.queue
  if object == nil then
    object = gpu.main_queue
  else
    objects.fields_on(gpu, object, "Queue", "the queue")
  end
  if
    options.profile ~= nil
    and expect.optional(options.profile, "boolean", "`profile`")
    and object.is_timed
  then
    errors.raise("argument", "a command inside a batch that has `profile` cannot have it too")
  end
  if options.after ~= nil then
    for i = 1, expect.list(options.after, "`after`") do
      objects.fields_on(gpu, options.after[i], "SyncEvent", "an entry of `after`")
    end
    for _, each in ipairs(options.after) do
      errors.check(core.follow(object, each))
    end
  end
  return object
end

---Calls `work(queue, ...)`. Returns its result if it has one, then a ProfileEvent if the options ask for it.
---@param object cs.Queue
---@param options cs.CommandOptions
---@param work function
---@param ... any
---@return any ...
function queue.perform(object, options, work, ...)
  local profile = options.profile and event.begin_profile(object)
  local result = work(object, ...)
  if profile then
    event.end_profile(profile)
    if result == nil then
      return profile
    end
    return result, profile
  elseif result ~= nil then
    return result
  end
end

local BATCH_KEYS = queue.option_keys()

---@param object cs.Queue
---@param is_timed? boolean
---@param work function
---@param ... any
---@return any result
local function run_batch(object, is_timed, work, ...)
  local fields = core.inspect(object)
  local inbox, was_timed = reports.inbox(fields.device), fields.is_timed
  inbox.open_batches, fields.is_timed = inbox.open_batches + 1, was_timed or is_timed
  local ok, result = pcall(work, object, ...)
  inbox.open_batches, fields.is_timed = inbox.open_batches - 1, was_timed
  if not ok then
    error(result, 0)
  end
  return result
end

---Calls `work(queue, ...)` as one command: no run in it raises the fault of an earlier kernel.
---@param gpu cs.Device
---@param work function
---@param options? cs.CommandOptions
---@param ... any
---@return any ... its result if it has one, then a ProfileEvent if the options ask for it
function queue.batch(gpu, work, options, ...)
  local main_queue = objects.fields(gpu, "Device").main_queue
  expect.type(work, "function", "the work of a batch")
  if options == nil then
    local result = run_batch(main_queue, false, work, ...)
    if result == nil then
      return
    end
    return result
  end
  options = expect.options(options, BATCH_KEYS)
  return queue.perform(queue.choose(gpu, options), options, run_batch, options.profile, work, ...)
end

---Sends the commands so far on their way, without waiting.
function Queue:flush()
  objects.fields(self, "Queue")
  errors.check(core.flush(self))
end

---Waits for the commands so far.
function Queue:finish()
  local gpu = objects.fields(self, "Queue").device
  queue.settle(self)
  reports.deliver(gpu)
end

---An event that completes when the commands so far have.
---@return cs.SyncEvent
function Queue:sync_event()
  objects.fields(self, "Queue")
  return event.mark(self)
end

return queue
