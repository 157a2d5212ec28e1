-- From the size of a run to its groups, and the call into the core.
local core = require "computeshader.core"
local errors = require "computeshader.base.errors"
local expect = require "computeshader.base.expect"
local objects = require "computeshader.base.objects"
local plan = require "computeshader.run.plan"
local queue = require "computeshader.commands.queue"
local reports = require "computeshader.commands.reports"

---Work items: a number, `{ x, y, z }`, a Buffer's length or an Image's extent. Or whole groups.
---@alias cs.Size integer|integer[]|cs.Buffer|cs.Image|{ groups: integer|integer[] }|{ indirect: cs.Buffer }

---@class cs.RunOptions: cs.CommandOptions
---@field group_size? integer|integer[]
---@field offset? integer|integer[] OpenCL's global offset

---Kept and refilled, so that a run makes no garbage. A group size of zeros lets the driver choose.
---@class cs.Grid
---@field items integer[] the size that it was laid for, with no more axes than that had
---@field size number the same as a lone number; NaN, which equals nothing, if it had more axes
---@field is_reusable? boolean a run of those items with no options is one dispatch of it
---@field axes integer
---@field x integer groups
---@field y integer
---@field z integer
---@field width integer items in a group
---@field height integer
---@field depth integer
---@field splits boolean it has more groups than one dispatch can

local KEYS = queue.option_keys("group_size", "offset")
local GROUPS_KEYS, INDIRECT_KEYS = expect.set("groups"), expect.set("indirect")
-- GLSL counts items in 32 bits, and the CPU drivers a run's groups in 31.
local MOST_ITEMS, MOST_INT_ITEMS, MOST_GROUPS = 2 ^ 32 - 1, 2 ^ 31 - 1, 2 ^ 31 - 1
local run = core.run

---@param self cs.Plan
---@param requested any
---@return integer width, integer height, integer depth, integer axes
local function group_size_for(self, requested)
  local fixed = self.group_size
  if requested == nil and not fixed then
    return 0, 0, 0, 1
  end
  local width, height, depth, axes =
    expect.triple(requested == nil and fixed or requested, "`group_size`", 1, 1)
  if fixed and (width ~= fixed[1] or height ~= fixed[2] or depth ~= fixed[3]) then
    errors.raise(
      "argument",
      "%s fixes its group size at {%s}; leave `group_size` out",
      self.name,
      table.concat(fixed, ", ")
    )
  end
  return width, height, depth, fixed and (depth > 1 and 3 or height > 1 and 2 or 1) or axes
end

---@param size any
---@return integer x, integer y, integer z, integer axes
local function count_items(size)
  local type_name = type(size) == "userdata" and objects.type_name(size)
  if type_name == "Buffer" then
    return objects.fields(size, "Buffer", "the size").length, 1, 1, 1
  elseif type_name == "Image" then
    local image = objects.fields(size, "Image", "the size")
    return image.width, image.height, image.depth, image.dimensions
  end
  return expect.triple(size, "the size", 0, 1)
end

---@param items integer[] which were checked, so that an equal size needs no check
---@param size any
---@return boolean is_same false for a number, which the caller compares itself
local function is_same_size(items, size)
  local kind = type(size)
  if kind == "table" then
    local axes = 0
    for axis, count in next, size do
      if items[axis] ~= count then
        return false
      end
      axes = axes + 1
    end
    return axes == #items
  elseif kind ~= "userdata" then
    return false
  end
  local x, y, z, axes = count_items(size)
  return axes == #items and x == items[1] and y == (items[2] or 1) and z == (items[3] or 1)
end

---@param self cs.Plan
---@param items integer
---@param extent integer
---@return integer
local function count_groups(self, items, extent)
  if extent > 0 and items % extent ~= 0 and (self.whole_groups or not self.size) then
    local format =
      "%s runs whole groups, and a size of %d is no multiple of %d; give such a size, or { groups = %d }"
    errors.raise("argument", format, self.name, items, extent, math.ceil(items / extent))
  end
  return extent > 0 and math.ceil(items / extent) or items
end

---@param self cs.Plan
---@param size any
---@param group_size any
---@return cs.Buffer? indirect
local function lay_grid(self, size, group_size)
  local grid, indirect = self.grid, nil
  grid.is_reusable = false
  local width, height, depth, group_axes = group_size_for(self, group_size)
  local x, y, z, axes, across, down, deep
  local counts_items = type(size) ~= "table"
    or rawget(size, "groups") == nil and rawget(size, "indirect") == nil
  if counts_items then
    across, down, deep, axes = count_items(size)
    x, y, z = 0, 0, 0
    if across > 0 and down > 0 and deep > 0 then
      x, y, z =
        count_groups(self, across, width), count_groups(self, down, height), count_groups(self, deep, depth)
    end
  elseif width == 0 then
    errors.raise(
      "argument",
      "%s has no group size of its own, so counting groups needs the option `group_size`",
      self.name
    )
  elseif size.groups ~= nil then
    x, y, z, axes = expect.triple(expect.options(size, GROUPS_KEYS).groups, "`groups`", 0, 1)
    across, down, deep = x * 1.0 * width, y * 1.0 * height, z * 1.0 * depth
  else
    indirect = expect.options(size, INDIRECT_KEYS).indirect
    local counts = objects.fields_on(self.device, indirect, "Buffer", "`indirect`")
    if not tostring(counts.type):find("^u[iv][ne][tc][234]?$") or counts.size < 12 then
      errors.raise("argument", "`indirect` must be a uint buffer of three counts of groups")
    end
    x, y, z, axes, across, down, deep = 1, 1, 1, 3, MOST_ITEMS, MOST_ITEMS, MOST_ITEMS
  end
  local most = self.device.limits.group_count
  if self.size then
    local most_items = self.counts_in_ints and not indirect and MOST_INT_ITEMS or MOST_ITEMS
    if math.max(across, down, deep) > most_items then
      errors.raise(
        "argument",
        "a size of %.0f is over the limit of %.0f on an axis",
        math.max(across, down, deep),
        most_items
      )
    end
    self.size[1], self.size[2], self.size[3] = across, down, deep
  end
  grid.splits = self.base ~= nil
    and (x > most[1] or y > most[2] or z > most[3] or x * 1.0 * y * z > MOST_GROUPS)
  grid.axes, grid.x, grid.y, grid.z = math.max(axes, group_axes), x, y, z
  grid.width, grid.height, grid.depth = width, height, depth
  grid.items[1], grid.items[2], grid.items[3] = across, axes > 1 and down or nil, axes > 2 and deep or nil
  grid.size = axes == 1 and across or 0 / 0
  grid.is_reusable = counts_items and group_size == nil and not grid.splits
  if self.base then
    self.base[1], self.base[2], self.base[3] = 0, 0, 0
  end
  return indirect
end

---@param on cs.Queue
---@param kernel cs.Kernel
---@param self cs.Plan
---@param x integer
---@param y integer
---@param z integer
---@param ... any the offset and the indirect buffer
local function dispatch(on, kernel, self, x, y, z, ...)
  local grid = self.grid
  local ok, kind, message, slot =
    run(kernel, on, self.values, self.codecs, grid.axes, x, y, z, grid.width, grid.height, grid.depth, ...)
  if not ok then
    plan.raise(self, kind, message, slot)
  end
end

---@param on cs.Queue
---@param kernel cs.Kernel
---@param self cs.Plan
---@param ... any
local function dispatch_in_parts(on, kernel, self, ...)
  local grid, most = self.grid, self.device.limits.group_count
  local base = self.base --[[@as table]]
  local step_x = math.min(grid.x, most[1])
  local step_y = math.min(grid.y, most[2], math.floor(MOST_GROUPS / step_x))
  local step_z = math.min(grid.z, most[3], math.floor(MOST_GROUPS / step_x / step_y))
  for z = 0, grid.z - 1, step_z do
    for y = 0, grid.y - 1, step_y do
      for x = 0, grid.x - 1, step_x do
        base[1], base[2], base[3] = x, y, z
        local across, down, deep =
          math.min(step_x, grid.x - x), math.min(step_y, grid.y - y), math.min(step_z, grid.z - z)
        dispatch(on, kernel, self, across, down, deep, ...)
      end
    end
  end
end

---@param on cs.Queue
---@param kernel cs.Kernel
---@param self cs.Plan
---@param ... any
local function dispatch_grid(on, kernel, self, ...)
  local grid = self.grid
  if grid.splits then
    return dispatch_in_parts(on, kernel, self, ...)
  end
  dispatch(on, kernel, self, grid.x, grid.y, grid.z, ...)
end

---Enqueues a run whose arguments are bound.
---@param kernel cs.Kernel
---@param self cs.Plan
---@param size any
---@param options any
---@return cs.ProfileEvent|false|nil profile false if the run does not fit this build, and was not enqueued
return function(kernel, self, size, options)
  local grid = self.grid
  if options == nil and grid.is_reusable and (size == grid.size or is_same_size(grid.items, size)) then
    local on, values, report_slot = self.main_queue, self.values, self.report_slot
    if self.fits and not self.fits(self.size) then
      return false
    end
    if report_slot then
      values[report_slot] = reports.buffer_for(on, self.reporter)
    end
    -- Not through `dispatch`: in Lua 5.4 the calls would be a tenth of a run's time.
    local ok, kind, message, slot = run(
      kernel,
      on,
      values,
      self.codecs,
      grid.axes,
      grid.x,
      grid.y,
      grid.z,
      grid.width,
      grid.height,
      grid.depth
    )
    if not ok then
      plan.raise(self, kind, message, slot)
    elseif report_slot and not self.is_step then
      reports.poll(self.device)
    end
    return nil
  end
  options = expect.options(options, KEYS)
  local indirect, x, y, z = lay_grid(self, size, options.group_size), 0, 0, 0
  if options.offset ~= nil then
    if self.counts_in_ints or not self.device.features.global_offset then
      errors.raise("unsupported", "only OpenCL C has a global offset; pass it as an argument")
    end
    local axes
    x, y, z, axes = expect.triple(options.offset, "`offset`", 0, 0)
    grid.axes, grid.is_reusable = math.max(grid.axes, axes), false
  end
  if self.fits and not self.fits(self.size) then
    return false
  end
  local on = queue.choose(self.device, options)
  if self.report_slot then
    self.values[self.report_slot] = reports.buffer_for(on, self.reporter)
  end
  local profile = queue.perform(on, options, dispatch_grid, kernel, self, x, y, z, indirect)
  if self.report_slot and not self.is_step then
    reports.poll(self.device)
  end
  return profile
end
