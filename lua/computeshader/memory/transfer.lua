-- Reading, writing and copying, the same for buffers and images.
local copy_regions = require "computeshader.memory.copy"
local core = require "computeshader.core"
local errors = require "computeshader.base.errors"
local expect = require "computeshader.base.expect"
local host_data = require "computeshader.data.host_data"
local lists = require "computeshader.data.lists"
local objects = require "computeshader.base.objects"
local queue = require "computeshader.commands.queue"
local readback = require "computeshader.memory.readback"
local reports = require "computeshader.commands.reports"

local transfer = {}

local check, inspect = errors.check, core.inspect

---`{ memory, x, y, z, width, height, depth }`, in bytes for a buffer and pixels for an image.
---@alias cs.Region any[]

---@class cs.RangeOptions: cs.CommandOptions
---@field offset? integer a buffer's first element, from 0
---@field count? integer of a buffer's elements
---@field origin? integer[] an image's first pixel, from 0
---@field size? integer[] in pixels

---What differs between buffers and images.
---@class cs.MemoryShape
---@field keys table<string, true>
---@field extent? fun(object: any, fields: any, options: table): integer[]? of a write, if it has rows
---@field region fun(object: any, fields: any, options: table, count?: integer): cs.Region, integer

---@alias cs.Access "read"|"write"|"readwrite"

-- A list of up to so many bytes comes by way of a string, which is quicker to make than a block.
local SHORT_LIST_BYTES = 256
local ACCESS = expect.set("read", "write", "readwrite")

---@param access any
---@return cs.Access
function transfer.access(access)
  if access ~= nil then
    expect.choice(access, ACCESS, "access")
  end
  return access or "readwrite"
end

---Wraps a core function so that it raises on failure and returns nothing.
---@param call function
---@return function
local function without_result(call)
  return function(on, region, argument)
    check(call(on, region, argument))
  end
end

transfer.fill = without_result(core.fill)
transfer.copy = without_result(core.copy)
local write = without_result(core.write)

---@param on cs.Queue
---@param region cs.Region
---@param target any
local function read_into(on, region, target)
  if not queue.settle(on, region, target) then
    check(core.read_into(on, region, target))
  end
end

---@param on cs.Queue
---@param region cs.Region
---@return string
local function read_string(on, region)
  return queue.settle(on, region) --[[@as string?]] or (check(core.read(on, region)))
end

---@param on cs.Queue
---@param region cs.Region
---@param cells cs.Cells
---@param count integer
---@return any[]
local function read_list(on, region, cells, count)
  if count * cells.stride <= SHORT_LIST_BYTES then
    return lists.from_bytes(cells, count, read_string(on, region))
  end
  return lists.unpack(cells, count, function(block)
    read_into(on, region, block)
  end)
end

---Calls `read(queue, region, first, second)`, which waits, and raises what kernels have reported.
---@param fields any
---@param options cs.CommandOptions
---@param read function
---@param region cs.Region
---@param first? any
---@param second? any
---@return any ... its result if it has one, then a ProfileEvent if the options ask for it
local function perform_settled(fields, options, read, region, first, second)
  local gpu = fields.device
  local on = queue.choose(gpu, options)
  if options.profile then
    on:finish() -- so that an earlier fault is not raised while the profile is open
  end
  -- A read follows the kernels that wrote its object on other queues, so it must raise their faults too.
  reports.fetch_all(gpu, on)
  local result, profile = queue.perform(on, options, read, region, first, second)
  reports.deliver(gpu)
  if profile then
    return result, profile
  elseif result then
    return result
  end
end

---The methods that buffers and images share.
---@class cs.Memory: cs.Object
---@field device cs.Device
---@field access cs.Access what kernels may do with it
---@field cells cs.Cells
---@field shape cs.MemoryShape
---@field before_use? fun() prepares the LÖVE object that it wraps; every command calls it
local Memory = {}

---@param object any
---@return any fields
local function fields_of(object)
  local fields, type_name, alive = inspect(object)
  return alive and (type_name == "Buffer" or type_name == "Image") and fields
    or objects.fields(object, type_name == "Image" and "Image" or "Buffer")
end

---@param object any
---@param options any
---@return any fields, table options, cs.Region region, integer count
local function select_range(object, options)
  local fields = fields_of(object)
  options = expect.options(options, fields.shape.keys)
  return fields, options, fields.shape.region(object, fields, options)
end

---@param options? cs.RangeOptions
---@return string bytes
---@return cs.ProfileEvent? profile
function Memory:read(options)
  local fields, checked, region = select_range(self, options)
  return perform_settled(fields, checked, read_string, region)
end

---@param options? cs.RangeOptions
---@return any[] values
---@return cs.ProfileEvent? profile
function Memory:totable(options)
  local fields, checked, region, count = select_range(self, options)
  lists.check_length(count)
  return perform_settled(fields, checked, read_list, region, fields.cells, count)
end

---Starts a read of the contents as they are now, and returns at once.
---@param options? cs.RangeOptions
---@return cs.Readback readback
---@return cs.ProfileEvent? profile
function Memory:read_async(options)
  local fields, checked, region, count = select_range(self, options)
  return queue.perform(
    queue.choose(fields.device, checked),
    checked,
    readback.start,
    region,
    fields.cells,
    count,
    fields.shape.extent and fields.shape.extent(self, fields, checked)
  )
end

---Reads straight into the caller's memory.
---@param pointer cs.Pointer
---@param bytes integer how many there is room for
---@param options? cs.RangeOptions
---@return cs.ProfileEvent? profile
function Memory:read_into(pointer, bytes, options)
  local fields, checked, region, count = select_range(self, options)
  local extent = fields.shape.extent and fields.shape.extent(self, fields, checked)
  local target = readback.target(pointer, bytes, fields.cells, count, extent)
  return perform_settled(fields, checked, read_into, region, target)
end

---The data is free for reuse on return.
---@param data cs.HostData
---@param options? cs.RangeOptions
---@return cs.ProfileEvent? profile
function Memory:write(data, options)
  local fields, region = fields_of(self), nil
  local checked = expect.options(options, fields.shape.keys)
  local extent = fields.shape.extent and fields.shape.extent(self, fields, checked)
  local memory = host_data.take(fields.cells, data, function(count)
    region = fields.shape.region(self, fields, checked, count)
  end, extent)
  return queue.perform(queue.choose(fields.device, checked), checked, write, region, memory)
end

---Copies on the device. Ranges may overlap.
---@param source cs.Buffer|cs.Image
---@param options? cs.CopyOptions
---@return cs.ProfileEvent? profile
function Memory:copy(source, options)
  local fields = fields_of(self)
  local target_region, source_region, checked = copy_regions(self, source, options)
  return queue.perform(
    queue.choose(fields.device, checked),
    checked,
    transfer.copy,
    target_region,
    source_region
  )
end

---Saves an image or a grid as a PNG file. A failed save leaves the old file whole.
---@param path string
---@param options? cs.PictureOptions
---@return cs.ProfileEvent? profile
function Memory:save(path, options)
  return require("computeshader.memory.image_file").save(self, path, options)
end

---An image or a grid as coloured half blocks, to print in a terminal.
---@param columns? integer|cs.PictureOptions at most so many; 80 by default
---@param options? cs.PictureOptions
---@return string
function Memory:preview(columns, options)
  return require("computeshader.memory.preview")(self, columns, options)
end

local COMMAND_KEYS = queue.option_keys()

---The value of a region of one element, and a ProfileEvent if the options ask for it.
---@param fields any
---@param region cs.Region
---@param options any
---@return any value
---@return cs.ProfileEvent? profile
function transfer.get(fields, region, options)
  local checked = expect.options(options, COMMAND_KEYS)
  local cells = fields.cells
  local bytes, profile = perform_settled(fields, checked, read_string, region)
  return core.unpack_values(cells.layout.codec, cells.stride, bytes), profile
end

---@param methods table
function transfer.add_methods(methods)
  for name, method in pairs(Memory) do
    methods[name] = method
  end
end

return transfer
