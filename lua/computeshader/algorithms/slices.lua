-- A kernel cannot take a slice that starts off the device's alignment, so an algorithm works on a copy of one.
local checks = require "computeshader.toolbox.checks"
local inspect = require("computeshader.core").inspect

local slices = {}

---@param job cs.Job
---@param buffer cs.Buffer
---@return boolean
local function is_misaligned(job, buffer)
  local start = buffer.start
  return start ~= nil and start % job.gpu.limits.slice_alignment ~= 0
end

---@param job cs.Job
---@param buffer cs.Buffer
---@param position integer tells the buffers of one call apart
---@param is_read boolean
---@return cs.Buffer aligned the buffer itself, if a kernel can take it
function slices.take(job, buffer, position, is_read)
  if not is_misaligned(job, buffer) then
    return buffer
  end
  local copy = job:scratch("slice" .. position, buffer.type, math.max(#buffer, 1)):slice(0, #buffer)
  if is_read then
    copy:copy(buffer, job.options)
  end
  return copy
end

---Spares the copy, for a kernel that reads numbers from an offset. A slice of under four is still copied.
---@param job cs.Job
---@param buffer cs.Buffer of int, uint or float
---@return cs.Buffer values that a kernel can take
---@return integer first of the buffer's elements in it
---@return integer count
---@return cs.TypeSpec element
function slices.locate(job, buffer)
  local fields = inspect(buffer)
  if is_misaligned(job, fields) then
    local whole, _, is_alive = inspect(fields.whole)
    if
      is_alive
      and fields.length >= 4
      and whole.length <= checks.MAX_ELEMENTS
      and whole.type == fields.type
    then
      return fields.whole, math.floor(fields.start / 4), fields.length, fields.type
    end
    buffer = slices.take(job, buffer, 1, true)
  end
  return buffer, 0, fields.length, fields.type
end

---@param job cs.Job
---@param buffer cs.Buffer
---@param aligned cs.Buffer what `take` gave for it, since written
function slices.put_back(job, buffer, aligned)
  if aligned ~= buffer then
    buffer:copy(aligned, job.options)
  end
end

local unpack = table.unpack or unpack

local function work_on_copies(work, uses, job, ...)
  local given, arguments = { ... }, { ... }
  for i, use in ipairs(uses) do
    arguments[i] = given[i] and slices.take(job, given[i], i, use ~= "write")
  end
  local result = work(job, unpack(arguments, 1, select("#", ...)))
  for i, use in ipairs(uses) do
    if given[i] and use ~= "read" then
      slices.put_back(job, given[i], arguments[i])
    end
  end
  return rawequal(result, arguments[1]) and given[1] or result
end

---@param work fun(job: cs.Job, ...: any): any whose first one to three arguments are buffers; the second may be nil
---@param ... "read"|"write"|"readwrite" what it does with each of them
---@return fun(job: cs.Job, ...: any): any work the same, for any slices
function slices.allow(work, ...)
  local uses = { ... }
  return function(job, ...)
    local a, b, c = ...
    if
      is_misaligned(job, a)
      or uses[2] and b and is_misaligned(job, b)
      or uses[3] and is_misaligned(job, c)
    then
      return work_on_copies(work, uses, job, ...)
    end
    return work(job, ...)
  end
end

return slices
