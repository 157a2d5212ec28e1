-- The compiler's entrance: a Lua function and its types in, OpenCL C or GLSL out. It knows no device.
local calls = require "computeshader.compiler.typing.calls"
local check_limits = require "computeshader.compiler.passes.limits"
local conversions = require "computeshader.compiler.typing.conversions"
local emit = require "computeshader.compiler.emit.program"
local grids = require "computeshader.compiler.ir.position"
local ir = require "computeshader.compiler.ir.nodes"
local kinds = require "computeshader.compiler.ir.types"
local locals = require "computeshader.compiler.typing.locals"
local problem = require "computeshader.compiler.problem"
local signature = require "computeshader.compiler.typing.signature"
local source = require "computeshader.compiler.syntax.source"
local uniformity = require "computeshader.compiler.passes.uniformity"
local usages = require "computeshader.compiler.passes.usage"

---@class cs.Target
---@field language "cl"|"glsl"
---@field limits { group_size: integer, group_extent: integer[], local_memory: integer }
---@field ptx? boolean its OpenCL C takes NVIDIA's assembly
---@field subgroups? boolean it has sub-groups of 32
---@field float_atomics? boolean GL_NV_shader_atomic_float
---@field is_cpu? boolean it is OpenCL on a CPU, which divides exactly
---@field is_mesa? boolean
---@field is_llvmpipe? boolean
---@field writes_3d_images? boolean

---@class cs.TranslateOptions
---@field group_size? integer[] all three axes
---@field unchecked? boolean
---@field name? string in place of the function's own

---@class cs.Translation: cs.Emitted
---@field name string
---@field parameters cs.Resource[]
---@field group_size integer[]
---@field whole_groups boolean
---@field sites table[]
---@field needs { resource: cs.Resource, side: integer, axis: integer }[] sides that must be at least the size on an axis
---@field sources table<string, cs.Source> while they are held, their files are not parsed again
---@field prints? boolean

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

local function type_kernel(definition, parameters, target, options, sources, axes)
  local program = {
    target = target,
    checked = not options.unchecked,
    grid = grids.new(options.group_size or default_group_size(axes, target.limits)),
    sources = sources,
    call = calls.call,
    apply = calls.apply,
    instances = {},
    active = { [definition.closure or definition] = true },
    bakes = {},
    families = {},
    steps = 0,
    depth = 0,
    axes = options.group_size and 3 or axes,
  }
  local kernel =
    { definition = definition, name = options.name or definition.syntax.name or "kernel", is_kernel = true }
  calls.type_body(program, kernel --[[@as cs.Function]], nil, function(c)
    for i, declaration in ipairs(definition.syntax.parameters) do
      local node = conversions.load(ir.resource(parameters[i]))
      if node.resource and not (declaration.assigned or declaration.modified) then
        c.bindings[declaration] = node
      else
        locals.bind(c, declaration, node)
      end
    end
  end)
  return kernel, program
end

---The default group size depends on the axes, so typing starts again when the kernel asks about a higher one.
local function type_for_its_axes(definition, parameters, target, options, sources)
  local axes = 1
  while true do
    local ok, result, program = pcall(type_kernel, definition, parameters, target, options, sources, axes)
    if ok then
      return result, program
    elseif not (type(result) == "table" and result.wants_axes) then
      error(result, 0)
    end
    axes = result.wants_axes
  end
end

---Has the items of a group fill the shared arrays with zeros, ahead of the kernel's own statements.
local function clear_shared(kernel, usage)
  local grid, body, count = usage.grid, kernel.body, 0
  for _, resource in ipairs(usage.resources) do
    if resource.kind == "shared" and not resource.is_ours then
      local index = { name = "at", type = kinds.int }
      local clear = {
        op = "assign",
        ir.element(ir.resource(resource), ir.variable(index)),
        ir.zero(resource.type.element),
      }
      local last, step = ir.literal(resource.type.count - 1), ir.literal(grid.items)
      count = count + 1
      table.insert(
        body,
        count,
        { op = "for", variable = index, grids.local_index(grid), last, step, { clear } }
      )
    end
  end
  if count > 0 then
    table.insert(body, count + 1, { op = "barrier" })
  end
end

local function translate(fn, specs, target, options)
  local sources = {}
  local definition = type(fn) == "string" and source.of_text(fn) or source.find(fn, nil, sources)
  local parameters = signature(definition, specs, target)
  local kernel, program = type_for_its_axes(definition, parameters, target, options, sources)
  local group_size = program.grid.group_size
  if program.synchronises then
    uniformity.verify(kernel)
  end
  local usage = usages.collect(kernel, program.grid, target)
  check_limits(kernel, usage, target)
  local whole_groups = usage.has_barrier or program.uses_subgroups or false
  for _, resource in ipairs(usage.resources) do
    whole_groups = whole_groups or resource.kind == "shared"
  end
  if program.checked then
    clear_shared(kernel, usage)
  end
  local result = emit(kernel, parameters, usage, target, whole_groups) --[[@as cs.Translation]]
  result.name, result.parameters, result.group_size = kernel.name, parameters, group_size
  result.whole_groups, result.sites, result.prints = whole_groups, usage.sites, usage.prints
  result.sources, result.needs = sources, usage.needs
  return result
end

---@param fn function|string
---@param specs table the parameters' types, by position or by name
---@param target cs.Target
---@param options? cs.TranslateOptions
---@return cs.Translation
return function(fn, specs, target, options)
  return problem.guard(translate, fn, specs, target, options or {})
end
