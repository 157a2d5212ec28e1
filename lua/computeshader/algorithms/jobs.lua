-- One call of an algorithm: its queue, its shape, and the kernels that the device keeps for it.
local core = require "computeshader.core"
local errors = require "computeshader.base.errors"
local lua_kernel = require "computeshader.programs.lua_kernel"
local queue = require "computeshader.commands.queue"
local scratch = require "computeshader.algorithms.scratch"
local shapes = require "computeshader.algorithms.shapes"
local source = require "computeshader.compiler.syntax.source"

local jobs = {}

---Kernels are kept for so many of the user's functions, whose captured values may never repeat.
local MOST_FUNCTIONS = 64

---Gives the arguments of `gpu:kernel`.
---@alias cs.KernelMaker fun(shape: cs.AlgorithmShape, ...: any): table, function, table

---@class cs.Job
---@field gpu cs.Device
---@field shape cs.AlgorithmShape
---@field queue cs.Queue
---@field options? table that name the queue; a run on the main queue is quicker with none
---@field kept table what the device keeps
---@field buffers table<string, cs.Buffer> the queue's scratch
local Job = {}
Job.__index = Job

local function branch(tree, key)
  tree[key] = tree[key] or {}
  return tree[key]
end

local function find_kernel(job, tree, make, ...)
  local leaf = branch(branch(tree, job.shape), make)
  for i = 1, select("#", ...) do
    leaf = branch(leaf, (select(i, ...)))
  end
  if not leaf.kernel then
    leaf.kernel = job.gpu:kernel(make(job.shape, ...))
    leaf.kernel.plan.is_step = true
    core.hide(leaf.kernel)
  end
  return leaf.kernel
end

---The kernel that `make(shape, ...)` describes, compiled once a device.
---@param make cs.KernelMaker
---@param ... any none is nil
---@return cs.Kernel
function Job:kernel(make, ...)
  return find_kernel(self, self.kept, make, ...)
end

---Finds kernels that call a function of the user's. They go by the code that it compiles to, since each
---call may bring a new closure, or an old one whose captured values have changed.
---@param fn function
---@param types table
---@param caller function a small kernel that calls `fn`
---@param duty string what `fn` must do, for a message
---@return fun(make: cs.KernelMaker, ...: any): cs.Kernel find which calls `make(shape, fn, ...)`
function Job:kernels_calling(fn, types, caller, duty)
  local kept, origin = self.kept, debug.getinfo(fn, "S")
  local ok, translation = pcall(lua_kernel.translate, self.gpu, types, caller)
  if not ok and tostring(translation):find("error: " .. source.name(debug.getinfo(caller, "S")), 1, true) then
    errors.raise("compile", "%s:%d: %s", source.name(origin), origin.linedefined, duty)
  elseif not ok then
    error(translation, 0)
  end
  local code = origin.source .. origin.linedefined .. translation.source
  if not (kept.by_code and kept.by_code[code]) then
    kept.functions = (kept.functions or 0) % MOST_FUNCTIONS + 1
    kept.by_code = kept.functions > 1 and kept.by_code or {}
  end
  local tree = branch(kept.by_code, code)
  tree.sources = translation.sources
  return function(make, ...)
    local bound = branch(tree, make)
    bound.fn = fn
    bound.make = bound.make or function(shape, ...)
      return make(shape, bound.fn, ...)
    end
    return find_kernel(self, tree, bound.make, ...)
  end
end

---@param kernel cs.Kernel
---@param size cs.Size
---@param arguments table
function Job:run(kernel, size, arguments)
  kernel:run(size, arguments, self.options)
end

---Raw bytes that hold whatever was left there.
---@param name string
---@param bytes integer the least that it must have
---@return cs.Buffer
function Job:scratch(name, bytes)
  return scratch.take(self.gpu, self.buffers, name, bytes)
end

---Waits for one element of a scratch buffer.
---@param buffer cs.Buffer
---@param element string
---@param index integer
---@return any
function Job:fetch(buffer, element, index)
  local size = self.gpu:sizeof(element)
  -- A plain read would wait for the queue first, and only then ask for the bytes.
  local readback = buffer:read_async({ offset = index * size, count = size, queue = self.queue })
  return self.gpu:unpack(element, readback:read())
end

local function start(on, work, ...)
  local gpu = on.device
  local job = {
    gpu = gpu,
    shape = shapes.of(gpu),
    queue = on,
    options = on ~= gpu.main_queue and { queue = on } or nil,
    kept = branch(gpu.cache, "algorithms"),
    buffers = scratch.of(on),
  }
  return work(setmetatable(job, Job), ...)
end

---Calls `work(job, ...)` as one command.
---@param gpu cs.Device
---@param options cs.CommandOptions
---@param work function
---@param ... any
---@return any result
---@return cs.ProfileEvent? profile
function jobs.perform(gpu, options, work, ...)
  return queue.perform(queue.choose(gpu, options), options, start, work, ...)
end

return jobs
