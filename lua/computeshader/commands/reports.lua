-- What running kernels tell the host: a fault, and what they print. data/hidden.lua has the format.
local core = require "computeshader.core"
local errors = require "computeshader.base.errors"
local hidden = require "computeshader.data.hidden"
local objects = require "computeshader.base.objects"

local reports = {}

---Turns a kernel's records into words for people. The record starts at `words[at]`.
---@class cs.Reporter
---@field origin integer
---@field channel? cs.Channel the last that it was added to, until that is fetched
---@field fault fun(words: integer[], at: integer): string
---@field print? fun(words: integer[], at: integer)

---A queue's report buffer.
---@class cs.Channel
---@field queue cs.Queue
---@field buffer cs.Buffer
---@field reporters table<integer, cs.Reporter> by origin, of the kernels that have run since the last fetch
---@field inbox cs.Inbox
---@field unreset? table the last fetch, while the counters may still hold what it found

---A device's reports that have not been delivered yet.
---@class cs.Inbox
---@field device cs.Device
---@field fetches table[] those that are on their way to the host, oldest first
---@field unfetched table<cs.Queue, true> it keeps a dropped queue alive until its reports are fetched
---@field finalizer? any delivers what is left when the device is collected or the script ends
---@field last_poll number the time
---@field last_look number at the clock
---@field runs_to_skip integer before the next look
---@field open_batches integer while there is one, runs do not poll
---@field resets_at_once? boolean the counters, after each fetch

local RECORD_WORDS, RECORDS = hidden.RECORD_WORDS, hidden.RECORDS
local RECORD_BYTES = 4 * RECORD_WORDS
local COUNTER_BYTES = 4 * hidden.FAULT.origin
local NO_REPORTS = ("\0"):rep(COUNTER_BYTES)
local WORD = core.scalar_codec("uint")
-- How often a loop of runs looks at the reports. On NVIDIA's OpenCL a look costs a tight loop a millisecond.
local POLL_SECONDS, TIGHT_POLL_SECONDS = 0.01, 0.1
-- A loop is tight if it comes back within that time. It then skips so many looks at the clock too.
local TIGHT_LOOP_SECONDS, RUNS_TO_SKIP = 0.001, 15

local last_origin = 0

---@param fault fun(words: integer[], at: integer): string
---@param print? fun(words: integer[], at: integer)
---@return cs.Reporter
function reports.reporter(fault, print)
  last_origin = last_origin + 1
  return { origin = last_origin, fault = fault, print = print }
end

---@param gpu cs.Device
---@return cs.Inbox
function reports.inbox(gpu)
  local fields = core.inspect(gpu)
  fields.inbox = fields.inbox
    or {
      device = gpu,
      fetches = {},
      unfetched = {},
      last_poll = core.now(),
      last_look = 0,
      runs_to_skip = 0,
      open_batches = 0,
    }
  return fields.inbox
end

---The finalizer must run before those of the buffers and readbacks that it needs, so it is made after each of them.
---@param inbox cs.Inbox
local function renew_finalizer(inbox)
  inbox.finalizer = objects.finalizer(function(finalizer)
    if finalizer == inbox.finalizer then
      reports.deliver_last(inbox.device)
    end
  end)
end

---Forgets the fetches that a failed user event dropped. Their records are still there for the next one.
---@param inbox cs.Inbox
---@return table[] fetches that are left
local function forget_dropped(inbox)
  local fetches = inbox.fetches
  for i = #fetches, 1, -1 do
    if core.was_dropped(fetches[i].readback) then
      local fetch = table.remove(fetches, i)
      for origin, reporter in pairs(fetch.reporters) do
        fetch.channel.reporters[origin] = reporter
      end
      core.release(fetch.readback)
    end
  end
  return fetches
end

---Starts afresh, for a queue whose reports were fetched or found to be empty.
---@param queue cs.Queue
function reports.forget(queue)
  local channel = core.inspect(queue).channel
  if channel and next(channel.reporters) then
    for _, reporter in pairs(channel.reporters) do
      reporter.channel = nil
    end
    channel.reporters, channel.inbox.unfetched[queue] = {}, nil
  end
end

---Zeroes the counters if they may hold records that were fetched. Most fetches find none, and a write to the device
---delays the next kernel, so the main queue does this only if a kernel runs before its last fetch has been read.
---@param channel cs.Channel
local function reset(channel)
  if channel.unreset and select(3, core.inspect(channel.queue)) then
    errors.check(core.fill(channel.queue, { channel.buffer, 0, 0, 0, COUNTER_BYTES, 1, 1 }, "\0\0\0\0"))
  end
  channel.unreset = nil
end

---For a device with user events. One that fails must drop a fetch and its reset together, or neither.
---@param gpu cs.Device
function reports.reset_at_once(gpu)
  local channel = core.inspect(gpu.main_queue).channel
  if channel then
    reset(channel)
  end
  reports.inbox(gpu).resets_at_once = true
end

---Starts to bring the queue's reports to the host, if a kernel that makes any has run. It does not wait.
---@param queue cs.Queue
---@param extra? cs.Region to bring in the same readback, which saves the driver an event
---@return any readback nil if there was nothing to fetch
---@return integer? offset of `extra` in it
function reports.fetch(queue, extra)
  local channel = core.inspect(queue).channel
  local fetches = channel and forget_dropped(channel.inbox)
  if not (channel and next(channel.reporters)) then
    return
  end
  local size = RECORD_BYTES
  for _, reporter in pairs(channel.reporters) do
    size = reporter.print and RECORD_BYTES * RECORDS or size
  end
  local readback = errors.check(core.read_async(queue, { channel.buffer, 0, 0, 0, size, 1, 1 }, extra))
  channel.unreset = { readback = readback, size = size, reporters = channel.reporters, channel = channel }
  table.insert(fetches, channel.unreset)
  reports.forget(queue)
  renew_finalizer(channel.inbox)
  if channel.inbox.resets_at_once or queue ~= channel.inbox.device.main_queue then
    reset(channel)
  end
  return readback, size
end

---The same for every queue that is still alive.
---@param gpu cs.Device
---@param except? cs.Queue
function reports.fetch_all(gpu, except)
  local unfetched = reports.inbox(gpu).unfetched
  for queue in next, unfetched do
    if queue ~= except then
      unfetched[queue] = nil
      if select(3, core.inspect(queue)) then
        reports.fetch(queue)
      end
    end
  end
end

---The readbacks that are on their way, those of released queues among them.
---@param gpu cs.Device
---@return any[]
function reports.pending(gpu)
  local readbacks = {}
  for i, fetch in ipairs(forget_dropped(reports.inbox(gpu))) do
    readbacks[i] = fetch.readback
  end
  return readbacks
end

---@param gpu cs.Device
---@param fetch table
---@return string? fault
local function read_fetch(gpu, fetch)
  local bytes = errors.check(core.read(gpu.main_queue, { fetch.readback, 0, 0, 0, fetch.size, 1, 1 }))
  core.release(fetch.readback)
  if bytes:sub(1, COUNTER_BYTES) == NO_REPORTS then
    if fetch.channel.unreset == fetch then
      fetch.channel.unreset = nil
    end
    return nil
  end
  pcall(reset, fetch.channel) -- a failure must not hide the fault, and the next run tries again
  local words = core.unpack_elements(WORD, 4, bytes)
  local room, prints = #words / RECORD_WORDS - 1, words[1 + hidden.PRINTS]
  for record = 1, math.min(prints, room) do
    local at = record * RECORD_WORDS + 1
    local reporter = fetch.reporters[words[at + hidden.PRINT.origin]]
    if reporter and reporter.print then
      reporter.print(words, at)
    end
  end
  if prints > room then
    local at_least = prints >= hidden.MOST_COUNTED and "at least " or ""
    print(("(%s%.0f more lines from kernels were dropped)"):format(at_least, prints - room))
  end
  local reporter = words[1 + hidden.CLAIMED] ~= 0 and fetch.reporters[words[1 + hidden.FAULT.origin]]
  return reporter and reporter.fault(words, 1) or nil
end

---Prints what has arrived.
---@param gpu cs.Device
---@return string? fault the first in it
local function read_arrivals(gpu)
  local fetches, i, first_fault = forget_dropped(reports.inbox(gpu)), 1, nil
  while fetches[i] do
    local has_arrived, failure = core.event_wait(fetches[i].readback, 0)
    if failure then
      -- It will never arrive. Whoever waits for the commands before it hears why.
      core.release(table.remove(fetches, i).readback)
    elseif has_arrived then
      local fault = read_fetch(gpu, table.remove(fetches, i))
      first_fault = first_fault or fault
    else
      i = i + 1
    end
  end
  return first_fault
end

---Prints what has arrived, and raises the first fault in it.
---@param gpu cs.Device
function reports.deliver(gpu)
  local inbox = core.inspect(gpu).inbox
  local fault = inbox and inbox.fetches[1] and read_arrivals(gpu)
  if fault then
    errors.raise("kernel", "%s", fault)
  end
end

---Waits for the reports of a device that is about to close. Nobody could catch a fault now, so it goes to stderr.
---A device that is lost or out of reach has nothing more to say, so failures are ignored.
---@param gpu cs.Device
function reports.deliver_last(gpu)
  core.drain(gpu)
  pcall(reports.fetch_all, gpu)
  for _, readback in ipairs(reports.pending(gpu)) do
    core.event_wait(readback, math.huge)
  end
  local ok, fault = pcall(read_arrivals, gpu)
  if ok and fault then
    io.stderr:write("computeshader: nothing waited for this kernel error: ", fault, "\n")
  end
end

---The channel for a run that is about to be enqueued.
---@param queue cs.Queue
---@param reporter cs.Reporter
---@return cs.Channel
function reports.channel_for(queue, reporter)
  local fields = core.inspect(queue)
  local channel = fields.channel
  if not channel then
    local buffer = objects.own(queue, (errors.check(core.report_buffer(queue, 4 * (hidden.STOP + 1)))))
    channel = { queue = queue, buffer = buffer, reporters = {}, inbox = reports.inbox(fields.device) }
    fields.channel = channel
    renew_finalizer(channel.inbox)
  end
  reset(channel)
  channel.reporters[reporter.origin] = reporter
  channel.inbox.unfetched[queue] = true
  reporter.channel = channel
  return channel
end

---Now and then looks at earlier runs, with no stall. It comes after a run, so that an old fault cannot cancel that one.
---@param inbox cs.Inbox
function reports.poll(inbox)
  local now = core.now()
  local is_tight = now - inbox.last_look < TIGHT_LOOP_SECONDS
  inbox.runs_to_skip, inbox.last_look = is_tight and RUNS_TO_SKIP or 0, now
  if
    now - inbox.last_poll > (is_tight and TIGHT_POLL_SECONDS or POLL_SECONDS) and inbox.open_batches == 0
  then
    inbox.last_poll = now
    reports.deliver(inbox.device)
    reports.fetch_all(inbox.device)
  end
end

return reports
