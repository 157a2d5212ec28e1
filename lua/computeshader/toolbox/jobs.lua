-- One call of an algorithm: its device, its queue, and how its work is divided there.
local checks = require "computeshader.toolbox.checks"
local cs = require "computeshader"
local elements = require "computeshader.toolbox.elements"
local errors = require "computeshader.base.errors"
local shapes = require "computeshader.toolbox.shapes"

local jobs = {}

---So many of the user's functions get a kernel each. Any more share one, which translates them as they come.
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

---These kernels are tuned by hand, and serve every size. The optimiser would build them again for some.
local function build(gpu, make, ...)
  local types, body, options = make(...)
  options.optimise = false
  return gpu:kernel(types, body, options)
end

---The kernel that `make(shape, ...)` describes, compiled once for each device.
---@param make cs.KernelMaker
---@param ... any
---@return cs.Kernel
function Job:kernel(make, ...)
  return self.gpu:cached(build, make, self.shape, ...)
end

---How an algorithm calls a function of the user's.
---@class cs.Callback
---@field make cs.KernelMaker takes the shape, that function, and the elements' type; its kernel is `live`
---@field probes fun(fn: function): function, function small kernels: one only calls `fn`, and one uses its result
---@field requirement string what `fn` must return, for a message; %s is the elements' type

local function new_keys()
  return { count = 0 }
end

---@param gpu cs.Device
---@param fn function
---@return any key that all closures of one function have
function jobs.key_of(gpu, fn)
  local known, origin = gpu:cached(new_keys), debug.getinfo(fn, "S")
  local key = origin.source:byte() == ("="):byte() and fn or origin.linedefined .. origin.source
  if not known[key] and known.count < MAX_FUNCTIONS then
    known[key], known.count = true, known.count + 1
  end
  return known[key] and key or "others"
end

---The kernel calls the user's function through an upvalue. So a new closure only changes the kernel's live values.
---@return fun(fn: function): cs.Kernel
local function new_caller(gpu, make, shape, element)
  local current, kernel
  local function call(...)
    return current(...)
  end
  return function(fn)
    current = fn
    kernel = kernel or gpu:cached(build, make, shape, call, element)
    return kernel
  end
end

local function compiles(gpu, element, body)
  local ok, kernel = pcall(gpu.kernel, gpu, { cs.array(element) }, body)
  return ok and (kernel:release() or true)
end

local function run_calling(job, callback, fn, element, size, arguments)
  local gpu = job.gpu
  gpu
    :cached(new_caller, callback.make, job.shape, element, jobs.key_of(gpu, fn))(fn)
    :run(size, arguments, job.options)
end

---Runs a kernel that calls a function of the user's. A result of the wrong type is blamed on that function.
---@param callback cs.Callback
---@param fn function
---@param element cs.TypeSpec
---@param size integer
---@param arguments table
function Job:run_calling(callback, fn, element, size, arguments)
  local ok, problem = pcall(run_calling, self, callback, fn, element, size, arguments)
  if ok then
    return
  end
  local calls, uses = callback.probes(fn)
  if not compiles(self.gpu, element, uses) and compiles(self.gpu, element, calls) then
    local origin = debug.getinfo(fn, "S")
    local file = origin.source:match("^@(.*)") or origin.short_src
    errors.raise(
      "compile",
      "%s:%d: %s",
      file,
      origin.linedefined,
      callback.requirement:format(tostring(element))
    )
  end
  error(problem, 0)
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
  return (buffer:get(index, self.options))
end

local UNZEROED = { zeroed = false }

---@param element cs.TypeSpec
---@return table? options for a new buffer whose every element will be written; padding would not be
function jobs.unfilled(element)
  return (elements[element] or element == "vec2" or element == "vec4") and UNZEROED or nil
end

---@param model cs.Buffer|cs.Grid
---@param element cs.TypeSpec
---@return cs.Buffer buffer or grid of the same size, for the caller to fill
function jobs.new_like(model, element)
  local gpu, options = model.device, jobs.unfilled(element)
  return model.dimensions and gpu:grid(element, checks.size_of(model), options)
    or gpu:buffer(element, #model, options)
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
