-- One call of an algorithm: its device, its queue, and how its work is divided there.
local errors = require "computeshader.base.errors"
local shapes = require "computeshader.algorithms.shapes"

local jobs = {}

---Kernels are kept for only so many of the user's functions, since captured values may never repeat.
local MAX_FUNCTIONS = 64

---Returns the arguments of `gpu:kernel`.
---@alias cs.KernelMaker fun(shape: cs.AlgorithmShape, ...: any): table, function, table

---@class cs.Job
---@field gpu cs.Device
---@field shape cs.AlgorithmShape
---@field queue cs.Queue
---@field options? table for each command; nil on the main queue, where a run is quicker without
local Job = {}
Job.__index = Job

local function build(gpu, make, ...)
  return gpu:kernel(make(...))
end

---The kernel that `make(shape, ...)` describes, compiled once for each device.
---@param make cs.KernelMaker
---@param ... any
---@return cs.Kernel
function Job:kernel(make, ...)
  return self.gpu:cached(build, make, self.shape, ...)
end

local function new_table()
  return { count = 0 }
end

---How an algorithm calls a function of the user's.
---@class cs.Callback
---@field make cs.KernelMaker takes the shape, a table whose field `fn` is that function, and the elements' type
---@field probes fun(fn: function): function, function small kernels: one only calls `fn`, and one uses its result
---@field requirement string what `fn` must return, for a message; %s is the elements' type

---Kernels are kept by the code that the function compiles to, since
---each call may bring a new closure, or an old one whose captured values have changed.
---@param callback cs.Callback
---@param fn function
---@param element cs.TypeSpec
---@return cs.Kernel
function Job:kernel_calling(callback, fn, element)
  local gpu, types, origin = self.gpu, { element .. "[]" }, debug.getinfo(fn, "S")
  local calls, uses = callback.probes(fn)
  local ok, probe = pcall(gpu.kernel, gpu, types, uses)
  if not ok then
    gpu:kernel(types, calls):release() -- raises if the mistake is inside `fn`
    local file = origin.source:match("^@(.*)") or origin.short_src
    errors.raise("compile", "%s:%d: %s", file, origin.linedefined, callback.requirement:format(element))
  end
  local known, code = gpu:cached(new_table), origin.source .. origin.linedefined .. probe.source
  probe:release()
  if not known[code] and known.count == MAX_FUNCTIONS then
    return build(gpu, callback.make, self.shape, { fn = fn }, element)
  elseif not known[code] then
    known[code], known.count = {}, known.count + 1
  end
  known[code].fn = fn
  return self:kernel(callback.make, known[code], element)
end

---@param kernel cs.Kernel
---@param size cs.Size
---@param arguments table
function Job:run(kernel, size, arguments)
  kernel:run(size, arguments, self.options)
end

---@param name string
---@param element cs.TypeSpec
---@param count integer
---@return cs.Buffer
function Job:scratch(name, element, count)
  return self.gpu:scratch("computeshader.algorithms." .. name, element, count, self.queue)
end

---One int that is zero between runs.
---@return cs.Buffer
function Job:counter()
  return self.gpu:scratch("computeshader.algorithms.counter", "int", 1, self.queue)
end

---Waits for one element of a scratch buffer.
---@param buffer cs.Buffer
---@param index integer
---@return any
function Job:fetch(buffer, index)
  -- `get` would wait for the queue first, and only then ask for the bytes.
  local readback = buffer:read_async({ offset = index, count = 1, queue = self.queue })
  return readback:totable()[1]
end

local function start(queue, gpu, work, ...)
  local options = queue ~= gpu.main_queue and { queue = queue } or nil
  return work(setmetatable({ gpu = gpu, shape = shapes.of(gpu), queue = queue, options = options }, Job), ...)
end

---Calls `work(job, ...)` as one command.
---@param gpu cs.Device
---@param options? cs.CommandOptions
---@param work function
---@param ... any
---@return any result
---@return cs.ProfileEvent? profile
function jobs.perform(gpu, options, work, ...)
  local common = options and { queue = options.queue, after = options.after, profile = options.profile }
  return gpu:batch(start, common, gpu, work, ...)
end

return jobs
