-- From the size of a run to its groups.
local core = require "computeshader.core"
local errors = require "computeshader.base.errors"
local expect = require "computeshader.base.expect"
local layouts = require "computeshader.data.layouts"
local objects = require "computeshader.base.objects"
local types = require "computeshader.data.types"

local geometry = {}

---Work items: a number, `{ x, y, z }`, a Buffer's length or an Image's extent. Or whole groups.
---@alias cs.Size integer|integer[]|cs.Buffer|cs.Image|{ groups: integer|integer[] }|{ indirect: cs.Buffer }

---The groups of a plan's last run. It is refilled, so that a run makes no garbage.
---@class cs.Geometry
---@field launch userdata the same in the core's form, and also the value of `hidden.SIZE`
---@field items integer[] on each axis
---@field size number the size that would change nothing, given the same `requested`; else NaN, which equals nothing
---@field item_axes? integer how many axes the size had; nil unless an equal size can reuse the geometry
---@field requested any the option `group_size`, if it was nil or a number; else NaN
---@field width integer items in a group; zeros let the driver choose
---@field height integer
---@field depth integer
---@field group_axes integer
---@field axes? integer as `launch` has them; nil if it has another group size, or an offset
---@field split? integer[] the groups, if they are more than one dispatch can take

local GROUPS_KEYS, INDIRECT_KEYS = expect.set("groups"), expect.set("indirect")
-- GLSL counts items in 32 bits, and the CPU drivers a run's groups in 31.
local MOST_ITEMS, MOST_INT_ITEMS, MOST_GROUPS = 2 ^ 32 - 1, 2 ^ 31 - 1, 2 ^ 31 - 1

geometry.NO_BASE = ("\0"):rep(16)

local NAN, ceil = 0 / 0, math.ceil
local inspect, triple, set_launch = core.inspect, core.triple, core.set_launch

---@param origin integer of the kernel's reports
---@return cs.Geometry
function geometry.new(origin)
  return { launch = core.launch(origin), items = { 0, 0, 0 }, size = NAN, requested = NAN }
end

---@param plan cs.Plan
---@param requested any
local function set_group_size(plan, requested)
  local self, fixed = plan.geometry, plan.group_size
  local width, height, depth, axes = 0, 0, 0, 1
  if requested ~= nil then
    width, height, depth, axes = expect.triple(requested, "`group_size`", 1, 1)
  end
  if fixed and requested ~= nil and (width ~= fixed[1] or height ~= fixed[2] or depth ~= fixed[3]) then
    local format = "%s fixes its group size at {%s}; leave `group_size` out"
    errors.raise("argument", format, plan.name, table.concat(fixed, ", "))
  elseif fixed then
    width, height, depth, axes = fixed[1], fixed[2], fixed[3], fixed[3] > 1 and 3 or fixed[2] > 1 and 2 or 1
  end
  self.size, self.requested = NAN, type(requested) == "table" and NAN or requested
  if width ~= self.width or height ~= self.height or depth ~= self.depth or axes ~= self.group_axes then
    self.width, self.height, self.depth, self.group_axes = width, height, depth, axes
    self.item_axes, self.axes = nil, nil
  end
end

---The items of a size that is not plain numbers.
---@param plan cs.Plan
---@param size any
---@return integer? x nil if it counts groups
---@return any y, any z, any axes
local function items_of_object(plan, size)
  local fields, type_name, alive = inspect(size)
  if type_name == "Buffer" or type_name == "Image" then
    fields = alive and fields or objects.fields(size, type_name, "the size")
    if plan.axes == 1 and type_name == "Buffer" then
      return fields.length, 1, 1, 1 -- a kernel with one id takes a grid as one long row
    end
    return fields.width or fields.length, fields.height or 1, fields.depth or 1, fields.dimensions or 1
  elseif type(size) ~= "table" or rawget(size, "groups") == nil and rawget(size, "indirect") == nil then
    return expect.triple(size, "the size", 0, 1)
  end
end

---@param plan cs.Plan
---@param items integer
---@param extent integer
---@return number
local function count_groups(plan, items, extent)
  local left_over = extent > 1 and items % extent or 0
  if left_over == 0 then
    return extent > 1 and items / extent or items
  end
  local groups = (items - left_over) / extent + 1
  if plan.whole_groups or not plan.takes_size then
    local format =
      "%s runs whole groups, and a size of %d is no multiple of %d; give such a size, or { groups = %d }"
    errors.raise("argument", format, plan.name, items, extent, groups)
  end
  return groups
end

---@param plan cs.Plan
---@param size table
---@return integer x, integer y, integer z, integer axes, cs.Buffer? indirect
local function groups_given(plan, size)
  if plan.geometry.width == 0 then
    local format = "%s has no group size of its own, so counting groups needs the option `group_size`"
    errors.raise("argument", format, plan.name)
  elseif size.groups ~= nil then
    return expect.triple(expect.options(size, GROUPS_KEYS).groups, "`groups`", 0, 1)
  end
  local indirect = expect.options(size, INDIRECT_KEYS).indirect
  local counts = objects.fields_on(plan.device, indirect, "Buffer", "`indirect`")
  if not tostring(counts.type):find("^u[iv][ne][tc][234]?$") or counts.size < 12 then
    errors.raise("argument", "`indirect` must be a uint buffer of three counts of groups")
  elseif counts.before_use then
    counts.before_use()
  end
  return 1, 1, 1, 3, indirect
end

---@param gpu cs.Device
---@param indirect cs.Buffer
---@return cs.Size size that it holds. This waits for the kernel that writes it.
function geometry.read_indirect(gpu, indirect)
  local bytes = indirect:read({ count = ceil(12 / gpu:sizeof(indirect.type)) }):sub(1, 12)
  return { groups = layouts.unpack(layouts.of(types.parse("uint[3]"), "tight"), bytes, "`indirect`") }
end

---@param plan cs.Plan
---@param offset any
---@return integer x, integer y, integer z, integer axes
local function offset_of(plan, offset)
  if plan.counts_in_ints or not plan.device.features.global_offset then
    errors.raise("unsupported", "only OpenCL C has a global offset; pass it as an argument")
  end
  return expect.triple(offset, "`offset`", 0, 0)
end

---@param plan cs.Plan
---@return number most on an axis
function geometry.most_items(plan)
  return plan.counts_in_ints and MOST_INT_ITEMS or MOST_ITEMS
end

---Brings the plan's geometry up to date.
---@param plan cs.Plan
---@param size any
---@param group_size any
---@param offset any
---@return cs.Buffer? indirect
function geometry.update(plan, size, group_size, offset)
  local self = plan.geometry
  if group_size ~= self.requested then
    set_group_size(plan, group_size)
  end
  local items, across, down, deep, item_axes = self.items, triple(size, 0, 1)
  if not across then
    across, down, deep, item_axes = items_of_object(plan, size)
  end
  if
    across == items[1]
    and down == items[2]
    and deep == items[3]
    and item_axes == self.item_axes
    and offset == nil
  then
    return nil
  end
  self.size, self.item_axes = NAN, nil
  local x, y, z, axes, indirect = 0, 0, 0, item_axes, nil
  if not across then
    x, y, z, axes, indirect = groups_given(plan, size)
    across, down, deep = x * 1.0 * self.width, y * 1.0 * self.height, z * 1.0 * self.depth
  elseif across > 0 and down > 0 and deep > 0 then
    x, y, z = count_groups(plan, across, self.width), 1, 1
    if axes > 1 or self.group_axes > 1 then
      y, z = count_groups(plan, down, self.height), count_groups(plan, deep, self.depth)
    end
  end
  local most = geometry.most_items(plan)
  local is_too_large = across > most or down > most or deep > most
  if is_too_large and plan.takes_size then
    local format = "a size of %.0f is over the limit of %.0f on an axis"
    errors.raise("argument", format, math.max(across, down, deep), most)
  elseif is_too_large or indirect then
    across, down, deep, item_axes = MOST_ITEMS, MOST_ITEMS, MOST_ITEMS, nil
  end
  items[1], items[2], items[3] = across, down, deep
  local width, height, depth, tile = self.width, self.height, self.depth, plan.tile
  if tile then
    width, height, depth = tile.group_size[1], tile.group_size[2], tile.group_size[3]
    x, y, z = ceil(across / tile.size[1]), ceil(down / tile.size[2]), ceil(deep / tile.size[3])
  end
  if plan.base_slot then
    local limit = plan.group_count
    plan.values[plan.base_slot] = geometry.NO_BASE
    self.split = (x > limit[1] or y > limit[2] or z > limit[3] or x * 1.0 * y * z > MOST_GROUPS)
        and { x, y, z }
      or nil
  end
  axes = axes > self.group_axes and axes or self.group_axes
  if offset ~= nil then
    local left, top, front, offset_axes = offset_of(plan, offset)
    axes, self.axes = math.max(axes, offset_axes), nil
    set_launch(
      self.launch,
      x,
      y,
      z,
      across,
      down,
      deep,
      axes,
      self.width,
      self.height,
      self.depth,
      left,
      top,
      front
    )
    return indirect
  elseif axes ~= self.axes then
    set_launch(self.launch, x, y, z, across, down, deep, axes, width, height, depth, 0, 0, 0)
  else
    set_launch(self.launch, x, y, z, across, down, deep)
  end
  self.axes, self.item_axes = axes, item_axes
  if item_axes == 1 then
    self.size = across
  end
  return indirect
end

---Calls `dispatch()` for each part of a run that is split.
---@param plan cs.Plan
---@param dispatch function
function geometry.split(plan, dispatch)
  local self, most = plan.geometry, plan.group_count
  local groups = self.split --[[@as table]]
  local layout = layouts.of(types.parse("uvec4"), "tight")
  local step_x = math.min(groups[1], most[1])
  local step_y = math.min(groups[2], most[2], math.floor(MOST_GROUPS / step_x))
  local step_z = math.min(groups[3], most[3], math.floor(MOST_GROUPS / step_x / step_y))
  for z = 0, groups[3] - 1, step_z do
    for y = 0, groups[2] - 1, step_y do
      for x = 0, groups[1] - 1, step_x do
        plan.values[plan.base_slot] = layouts.pack(layout, { x, y, z, 0 }, "the first group")
        local across, down = math.min(step_x, groups[1] - x), math.min(step_y, groups[2] - y)
        set_launch(self.launch, across, down, math.min(step_z, groups[3] - z))
        dispatch()
      end
    end
  end
end

return geometry
