-- What the algorithms run through on one queue: its device, and how work is divided there. A job lasts as long as
-- the queue's scratch, and remembers kernels, scratch and plans, because a small call is mostly the host's time.
local checks = require "computeshader.toolbox.checks"
local core = require "computeshader.core"
local cs = require "computeshader"
local elements = require "computeshader.toolbox.elements"
local errors = require "computeshader.base.errors"
local scratch = require "computeshader.memory.scratch"
local shapes = require "computeshader.toolbox.shapes"

local jobs = {}

local inspect = core.inspect

---So many of the user's functions get a kernel each. Any more share one, which translates them as they come.
local MAX_FUNCTIONS = 64

---Returns the arguments of `gpu:kernel`.
---@alias cs.KernelMaker fun(shape: cs.AlgorithmShape, ...: any): table, function, table

---@class cs.HeldScratch
---@field buffer cs.Buffer
---@field element cs.TypeSpec
---@field length integer
---@field part? cs.Buffer the slice of it that was last asked for
---@field part_length? integer

---@class cs.Job
---@field gpu cs.Device
---@field shape cs.AlgorithmShape
---@field queue cs.Queue
---@field options? table for each command; nil on the main queue, where a run is quicker without
---@field package made table a tree with a level for each key
---@field package held table<string, cs.HeldScratch> by name
---@field package plans table<function, table> the last that each planner made, after its arguments
---@field package keys table of the user's functions
local Job = {}
Job.__index = Job

---These kernels are tuned by hand, and serve every size. The optimiser would build them again for some.
local function build(gpu, make, ...)
  local types, body, options = make(...)
  options.optimise = false
  return gpu:kernel(types, body, options)
end

-- No other key can equal these.
local VALUE, HELD = {}, {}

---@return any value at the end of that path through the tree
local function find(node, key, ...)
  if node == nil or key == nil then
    return node and node[VALUE]
  end
  return find(node[key], ...)
end

---@return any value
local function store(node, value, key, ...)
  if key == nil then
    node[VALUE] = value
    return value
  end
  node[key] = node[key] or {}
  return store(node[key], value, ...)
end

---The kernel that `make(shape, ...)` describes, compiled once for each device.
---@param make cs.KernelMaker
---@param ... any none of them nil
---@return cs.Kernel
function Job:kernel(make, ...)
  return find(self.made[make], ...)
    or store(self.made, self.gpu:cached(build, make, self.shape, ...), make, ...)
end

---What `planner(job, a, b, c, d)` returns. It is called again only when its arguments differ from its last ones.
---A plan may hold kernels, but no scratch, which a later call can replace.
---@generic T
---@param planner fun(job: cs.Job, a: any, b: any, c: any, d: any): T
---@return T
function Job:plan(planner, a, b, c, d)
  local last = self.plans[planner]
  if not (last and last[1] == a and last[2] == b and last[3] == c and last[4] == d) then
    last = { a, b, c, d, planner(self, a, b, c, d) }
    self.plans[planner] = last
  end
  return last[5]
end

---How an algorithm calls a function of the user's.
---@class cs.Callback
---@field make cs.KernelMaker takes the shape, that function, and the elements' type; its kernel is `live`
---@field probes fun(fn: function): function, function small kernels: one only calls `fn`, and one uses its result
---@field requirement string what `fn` must return, for a message; %s is the elements' type

local function new_keys()
  return { count = 0, by_source = {}, by_function = setmetatable({}, { __mode = "k" }) }
end

---@param known table
---@param fn function
---@return any key
local function key_in(known, fn)
  local origin = debug.getinfo(fn, "S")
  local source = origin.source:byte() == ("="):byte() and fn or origin.source
  local key = find(known.by_source, source, origin.linedefined)
  if not key and known.count < MAX_FUNCTIONS then
    known.count = known.count + 1
    key = store(known.by_source, known.count, source, origin.linedefined)
  end
  known.by_function[fn] = key or "others"
  return key or "others"
end

---@param gpu cs.Device
---@param fn function
---@return any key that all closures of one function have
function jobs.key_of(gpu, fn)
  local known = gpu:cached(new_keys)
  return known.by_function[fn] or key_in(known, fn)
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
  local make, key = callback.make, job.keys.by_function[fn] or key_in(job.keys, fn)
  local caller = find(job.made[callback], element, key)
    or store(job.made, job.gpu:cached(new_caller, make, job.shape, element, key), callback, element, key)
  caller(fn):run(size, arguments, job.options)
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
  local held = self.held[name]
  if not (held and held.element == element and held.length >= count) then
    -- The record belongs with the blocks, which may have been dropped during a long build.
    local kept = scratch.keep((inspect(self.queue)))
    kept[HELD] = kept[HELD] or {}
    self.held = kept[HELD]
    self.held[name] = nil -- a longer block replaces this one, even if it cannot be had
    local buffer = self.gpu:scratch("computeshader.algorithms." .. name, element, count, self.queue)
    held = { buffer = buffer, element = element, length = #buffer }
    self.held[name] = held
  end
  return held.buffer
end

---The first `count` elements of that scratch. The slice is kept, since a run is quicker with a buffer that it knows.
---@param name string
---@param element cs.TypeSpec
---@param count integer
---@return cs.Buffer
function Job:exact_scratch(name, element, count)
  local whole = self:scratch(name, element, math.max(count, 1))
  local held = self.held[name]
  if held.part_length ~= count then
    if held.part then
      held.part:release()
    end
    held.part_length = nil
    held.part, held.part_length = whole:slice(0, count), count
    core.hide(held.part)
  end
  return held.part --[[@as cs.Buffer]]
end

local TOTALS = {}

---Scratch for the partial results at one level of a reduction.
---@param level integer
---@param element cs.TypeSpec
---@param count integer
---@return cs.Buffer
function Job:totals(level, element, count)
  TOTALS[level] = TOTALS[level] or ("totals" .. level)
  return self:scratch(TOTALS[level], element, count)
end

---One int that is zero between runs.
---@return cs.Buffer
function Job:counter()
  return self:scratch("counter", "int", 1)
end

local in_doubt = setmetatable({}, { __mode = "k" })

---Uints that the caller's runs leave as zeros, if all goes well. They are zeroed again unless their last use was
---followed by `trust`. A kernel that calls the user's function counts in these, since an `error` ends its item.
---@param name string
---@param count integer
---@return cs.Buffer
function Job:zeros(name, count)
  local zeros = self:scratch(name, "uint", count)
  if in_doubt[zeros] then
    zeros:fill(0, self.options)
  end
  in_doubt[zeros] = true
  return zeros
end

---@param zeros cs.Buffer
function jobs.trust(zeros)
  in_doubt[zeros] = false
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
    or gpu:buffer(element, model.length, options)
end

---@return cs.Job
local function new_job(gpu, shape, queue)
  local job = { gpu = gpu, shape = shape, queue = queue, keys = gpu:cached(new_keys) }
  job.options = queue ~= gpu.main_queue and { queue = queue } or nil
  job.made, job.held, job.plans = {}, {}, {}
  return setmetatable(job, Job)
end

local function start(queue, gpu, work, ...)
  local kept, shape = scratch.keep((inspect(queue))), shapes.of(gpu)
  local job = kept[Job]
  if not job or job.shape ~= shape then
    job = new_job(gpu, shape, queue)
    kept[Job] = job
  end
  return work(job, ...)
end

---Calls `work(job, ...)` as one command.
---@param gpu cs.Device
---@param options? cs.CommandOptions
---@param work function
---@param ... any
---@return any result
---@return cs.ProfileEvent? profile
function jobs.perform(gpu, options, work, ...)
  local common = nil
  if options and (options.queue ~= nil or options.after ~= nil or options.profile ~= nil) then
    common = { queue = options.queue, after = options.after, profile = options.profile }
  end
  return gpu:batch(start, common, gpu, work, ...)
end

return jobs
