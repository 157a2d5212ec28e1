-- The pass that types a kernel: from its syntax tree to one block of typed statements.
local calls = require "computeshader.compiler.typing.calls"
local conversions = require "computeshader.compiler.typing.conversions"
local ir = require "computeshader.compiler.ir.build"
local signature = require "computeshader.compiler.typing.signature"
local work_item = require "computeshader.compiler.ir.work_item"

---By how many axes the kernel asks about.
local GROUP_SIZES = { { 256, 1, 1 }, { 32, 8, 1 }, { 8, 8, 4 } }

local function default_group_size(axes, limits)
  local size, room = {}, limits.group_size
  for axis, extent in ipairs(GROUP_SIZES[axes]) do
    size[axis] = math.max(1, math.min(extent, room, limits.group_extent[axis]))
    room = math.floor(room / size[axis])
  end
  return size
end

---@param unit cs.Translation
---@param axes integer
local function type_kernel(unit, axes)
  local definition, options, arguments = unit.definition, unit.options, {}
  unit.group_size = options.group_size or default_group_size(axes, unit.target.limits)
  unit.geometry = work_item.new(unit.group_size)
  local program = {
    target = unit.target,
    language = unit.language,
    checked = not options.unchecked,
    geometry = unit.geometry,
    sources = unit.sources,
    parameters = unit.parameters,
    call = calls.call,
    apply = calls.apply,
    definitions = {},
    instances = {},
    active = { [definition.closure or definition] = true },
    families = {},
    shared_arrays = {},
    steps = 0,
    depth = 0,
    axes = options.group_size and 3 or axes,
  }
  for i, parameter in ipairs(unit.parameters) do
    arguments[i] = conversions.load(ir.resource(parameter))
  end
  local kernel = { definition = definition, name = unit.name, is_kernel = true, widened = {}, notes = {} }
  local c = calls.type_body(program, kernel, nil, arguments)
  unit.body = c.has_exit and { op = "block", { op = "scope", label = c.label, c.body } } or c.body
  unit.place, unit.whole_groups = c:place(), program.uses_subgroups or false
end

---The default group size depends on the axes, so typing starts again when the kernel asks about a higher one.
---@param unit cs.Translation
return function(unit)
  unit.parameters = signature(unit.definition, unit.specs)
  local ok, failure = pcall(type_kernel, unit, 1)
  while not ok do
    if not (type(failure) == "table" and failure.wants_axes) then
      error(failure, 0)
    end
    ok, failure = pcall(type_kernel, unit, failure.wants_axes)
  end
end
