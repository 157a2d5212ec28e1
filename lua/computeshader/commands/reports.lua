-- What running kernels tell the host: a fault, and what they print. Each queue has a buffer of words for it.
--
--   0       nonzero once an item has claimed the fault record
--   1       how many print records were begun
--   2..15   the fault record: origin, site, values
--   16..    print records of 16 words: origin, site, values
local core = require "computeshader.core"
local errors = require "computeshader.base.errors"
local objects = require "computeshader.base.objects"

local reports = {}

---Turns a kernel's records into words for people. `words[at]` is the site, and its values follow.
---@class cs.Reporter
---@field origin integer
---@field fault fun(words: integer[], at: integer): string
---@field print? fun(words: integer[], at: integer)

local RECORD_WORDS, RECORDS = 16, 1024
local RECORD_BYTES = 4 * RECORD_WORDS
local WORD = core.scalar_codec("uint")
-- How often a loop of runs looks at the reports.
local POLL_SECONDS = 0.01

local last_origin = 0

---@param fault fun(words: integer[], at: integer): string
---@param print? fun(words: integer[], at: integer)
---@return cs.Reporter
function reports.reporter(fault, print)
  last_origin = last_origin + 1
  return { origin = last_origin, fault = fault, print = print }
end

---Forgets the fetches that a failed user event dropped. Their records are still there for the next one.
---@param batches? table[]
local function reclaim(batches)
  for i = batches and #batches or 0, 1, -1 do
    ---@cast batches table[]
    if core.was_dropped(batches[i].readback) then
      local batch = table.remove(batches, i)
      for origin, reporter in pairs(batch.reporters) do
        batch.channel.reporters[origin] = reporter
      end
      core.release(batch.readback)
    end
  end
end

---Starts to bring the queue's reports to the host, if a kernel that makes any has run. It does not wait.
---@param queue cs.Queue
---@return any readback nil if there was nothing to fetch
function reports.fetch(queue)
  local channel = core.inspect(queue).reports
  reclaim(channel and queue.device.cache.reports)
  if not (channel and next(channel.reporters)) then
    return
  end
  local size = RECORD_BYTES
  for _, reporter in pairs(channel.reporters) do
    size = reporter.print and RECORD_BYTES * RECORDS or size
  end
  local readback = errors.check(core.read_async(queue, { channel.buffer, 0, 0, 0, size, 1, 1 }))
  local cache = queue.device.cache
  cache.reports = cache.reports or {}
  table.insert(
    cache.reports,
    { readback = readback, size = size, reporters = channel.reporters, channel = channel }
  )
  channel.reporters, channel.unfetched[queue] = {}, nil
  errors.check(core.fill(queue, { channel.buffer, 0, 0, 0, 8, 1, 1 }, "\0\0\0\0"))
  return readback
end

---The readbacks that are on their way, those of released queues among them.
---@param gpu cs.Device
---@return any[]
function reports.pending(gpu)
  local readbacks = {}
  reclaim(gpu.cache.reports)
  for i, batch in ipairs(gpu.cache.reports or {}) do
    readbacks[i] = batch.readback
  end
  return readbacks
end

---@param gpu cs.Device
---@param batch table
---@return string? fault
local function read_batch(gpu, batch)
  local bytes = errors.check(core.read(gpu.main_queue, { batch.readback, 0, 0, 0, batch.size, 1, 1 }))
  core.release(batch.readback)
  local words = core.unpack_elements(WORD, 4, bytes)
  local room = #words / RECORD_WORDS - 1
  for record = 1, math.min(words[2], room) do
    local at = record * RECORD_WORDS + 1
    local reporter = batch.reporters[words[at]]
    if reporter and reporter.print then
      reporter.print(words, at + 1)
    end
  end
  if words[2] > room then
    print(("(%.0f more lines from kernels were dropped)"):format(words[2] - room))
  end
  local reporter = words[1] ~= 0 and batch.reporters[words[3]]
  return reporter and reporter.fault(words, 4) or nil
end

---Prints what has arrived, and raises the first fault in it.
---@param gpu cs.Device
function reports.deliver(gpu)
  local batches, i, first_fault = gpu.cache.reports, 1, nil
  reclaim(batches)
  while batches and batches[i] do
    local has_arrived, failure = core.event_wait(batches[i].readback, 0)
    if failure then
      -- It will never arrive. Whoever waits for the commands before it hears why.
      core.release(table.remove(batches, i).readback)
    elseif has_arrived then
      local fault = read_batch(gpu, table.remove(batches, i))
      first_fault = first_fault or fault
    else
      i = i + 1
    end
  end
  if first_fault then
    errors.raise("kernel", "%s", first_fault)
  end
end

---The buffer for a run that is about to be enqueued.
---@param queue cs.Queue
---@param reporter cs.Reporter
---@return cs.Buffer
function reports.buffer_for(queue, reporter)
  local fields = core.inspect(queue)
  local channel = fields.reports
  if not channel then
    local cache = fields.device.cache
    local buffer = objects.own(queue, (errors.check(core.buffer(fields.device, RECORD_BYTES * RECORDS))))
    cache.unfetched = cache.unfetched or {} -- it keeps a dropped queue alive until its reports are fetched
    channel = { buffer = buffer, reporters = {}, unfetched = cache.unfetched }
    fields.reports = channel
  end
  channel.reporters[reporter.origin] = reporter
  channel.unfetched[queue] = true
  return channel.buffer
end

---Now and then looks at earlier runs, with no stall. It comes after a run, which an old fault must not cost.
---@param gpu cs.Device
function reports.poll(gpu)
  local cache, now = gpu.cache, core.now()
  cache.polled = cache.polled or now
  if now - cache.polled > POLL_SECONDS then
    cache.polled = now
    reports.deliver(gpu)
    for queue in pairs(cache.unfetched) do
      cache.unfetched[queue] = nil
      if select(3, core.inspect(queue)) then
        reports.fetch(queue)
      end
    end
  end
end

return reports
