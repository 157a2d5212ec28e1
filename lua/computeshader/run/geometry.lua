-- From the size of a run to its groups.
local errors = require "computeshader.base.errors"
local expect = require "computeshader.base.expect"
local objects = require "computeshader.base.objects"

local geometry = {}

---Work items: a number, `{ x, y, z }`, a Buffer's length or an Image's extent. Or whole groups.
---@alias cs.Size integer|integer[]|cs.Buffer|cs.Image|{ groups: integer|integer[] }|{ indirect: cs.Buffer }

---A plan keeps one and refills it, so that a run makes no garbage.
---@class cs.Geometry
---@field items integer[] on each axis, and then the reporter's origin: the value of `hidden.SIZE`
---@field item_axes? integer how many axes the size had; nil unless an equal size can reuse the geometry
---@field axes integer
---@field x integer groups
---@field y integer
---@field z integer
---@field width integer items in a group; zeros let the driver choose
---@field height integer
---@field depth integer
---@field is_split boolean it has more groups than one dispatch can

local GROUPS_KEYS, INDIRECT_KEYS = expect.set("groups"), expect.set("indirect")
-- GLSL counts items in 32 bits, and the CPU drivers a run's groups in 31.
local MOST_ITEMS, MOST_INT_ITEMS, MOST_GROUPS = 2 ^ 32 - 1, 2 ^ 31 - 1, 2 ^ 31 - 1

---@param plan cs.Plan
---@param requested any
---@return integer width, integer height, integer depth, integer axes
local function group_size_for(plan, requested)
  local fixed = plan.group_size
  if requested == nil and not fixed then
    return 0, 0, 0, 1
  elseif not fixed then
    return expect.triple(requested, "`group_size`", 1, 1)
  elseif requested ~= nil then
    local width, height, depth = expect.triple(requested, "`group_size`", 1, 1)
    if width ~= fixed[1] or height ~= fixed[2] or depth ~= fixed[3] then
      local format = "%s fixes its group size at {%s}; leave `group_size` out"
      errors.raise("argument", format, plan.name, table.concat(fixed, ", "))
    end
  end
  return fixed[1], fixed[2], fixed[3], fixed[3] > 1 and 3 or fixed[2] > 1 and 2 or 1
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

---The last size was checked, so an equal one needs no check.
---@param self cs.Geometry
---@param size any
---@return boolean
local function is_same_size(self, size)
  local items, axes = self.items, self.item_axes
  if size == items[1] then
    return axes == 1
  elseif type(size) == "table" then
    local found = 0
    for axis, count in next, size do
      if items[axis] ~= count or axis > axes then
        return false
      end
      found = found + 1
    end
    return found == axes
  elseif type(size) ~= "userdata" then
    return false
  end
  local x, y, z, found = count_items(size)
  return found == axes and x == items[1] and y == items[2] and z == items[3]
end

---@param plan cs.Plan
---@param items integer
---@param extent integer
---@return integer
local function count_groups(plan, items, extent)
  if extent > 0 and items % extent ~= 0 and (plan.whole_groups or not plan.takes_size) then
    local format =
      "%s runs whole groups, and a size of %d is no multiple of %d; give such a size, or { groups = %d }"
    errors.raise("argument", format, plan.name, items, extent, math.ceil(items / extent))
  end
  return extent > 0 and math.ceil(items / extent) or items
end

---Brings the plan's geometry up to date.
---@param plan cs.Plan
---@param size any
---@param group_size any
---@return cs.Buffer? indirect
function geometry.update(plan, size, group_size)
  local self, indirect = plan.geometry, nil
  if self.item_axes and group_size == nil and is_same_size(self, size) then
    return nil
  end
  self.item_axes = nil
  local width, height, depth, group_axes = group_size_for(plan, group_size)
  local x, y, z, axes, across, down, deep
  local counts_items = type(size) ~= "table"
    or rawget(size, "groups") == nil and rawget(size, "indirect") == nil
  if counts_items then
    across, down, deep, axes = count_items(size)
    x, y, z = 0, 0, 0
    if across > 0 and down > 0 and deep > 0 then
      x, y, z =
        count_groups(plan, across, width), count_groups(plan, down, height), count_groups(plan, deep, depth)
    end
  elseif width == 0 then
    local format = "%s has no group size of its own, so counting groups needs the option `group_size`"
    errors.raise("argument", format, plan.name)
  elseif size.groups ~= nil then
    x, y, z, axes = expect.triple(expect.options(size, GROUPS_KEYS).groups, "`groups`", 0, 1)
    across, down, deep = x * 1.0 * width, y * 1.0 * height, z * 1.0 * depth
  else
    indirect = expect.options(size, INDIRECT_KEYS).indirect
    local counts = objects.fields_on(plan.device, indirect, "Buffer", "`indirect`")
    if not tostring(counts.type):find("^u[iv][ne][tc][234]?$") or counts.size < 12 then
      errors.raise("argument", "`indirect` must be a uint buffer of three counts of groups")
    end
    x, y, z, axes, across, down, deep = 1, 1, 1, 3, MOST_ITEMS, MOST_ITEMS, MOST_ITEMS
  end
  local most_items = plan.counts_in_ints and not indirect and MOST_INT_ITEMS or MOST_ITEMS
  if plan.takes_size and math.max(across, down, deep) > most_items then
    local format = "a size of %.0f is over the limit of %.0f on an axis"
    errors.raise("argument", format, math.max(across, down, deep), most_items)
  end
  local most = plan.device.limits.group_count
  self.is_split = plan.base ~= nil
    and (x > most[1] or y > most[2] or z > most[3] or x * 1.0 * y * z > MOST_GROUPS)
  self.axes, self.x, self.y, self.z = math.max(axes, group_axes), x, y, z
  self.width, self.height, self.depth = width, height, depth
  self.items[1], self.items[2], self.items[3] = across, down, deep
  self.item_axes = counts_items and group_size == nil and not self.is_split and axes or nil
  if plan.base then
    plan.base[1], plan.base[2], plan.base[3] = 0, 0, 0
  end
  return indirect
end

---Calls `dispatch(x, y, z)` with the groups of each part of a run that is split.
---@param plan cs.Plan
---@param dispatch fun(x: integer, y: integer, z: integer)
function geometry.split(plan, dispatch)
  local self, most = plan.geometry, plan.device.limits.group_count
  local base = plan.base --[[@as table]]
  local step_x = math.min(self.x, most[1])
  local step_y = math.min(self.y, most[2], math.floor(MOST_GROUPS / step_x))
  local step_z = math.min(self.z, most[3], math.floor(MOST_GROUPS / step_x / step_y))
  for z = 0, self.z - 1, step_z do
    for y = 0, self.y - 1, step_y do
      for x = 0, self.x - 1, step_x do
        base[1], base[2], base[3] = x, y, z
        dispatch(math.min(step_x, self.x - x), math.min(step_y, self.y - y), math.min(step_z, self.z - z))
      end
    end
  end
end

return geometry
