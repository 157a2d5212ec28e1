-- A kernel's parameters: the types that the user lists, matched to the names in the function.
local errors = require "computeshader.base.errors"
local expect = require "computeshader.base.expect"
local ir = require "computeshader.compiler.ir.build"
local types = require "computeshader.compiler.ir.types"
local problem = require "computeshader.compiler.problem"
local data_types = require "computeshader.data.types"

local LUA_TYPES = { number = "float", integer = "int", boolean = "bool" }
local EXTENT_NAMES = { "_width", "_height", "_depth" }
local IMAGE_SCALARS = { [""] = types.float, i = types.int, u = types.uint }

local function describe(name, spec)
  local prefix, suffix
  if type(spec) == "string" then
    prefix, suffix = spec:match("^([iu]?)image(.*)$")
  end
  if suffix == "" or suffix == "2d" or suffix == "3d" then
    local axes = suffix == "3d" and 3 or 2
    return { kind = "image", type = types.static, scalar = IMAGE_SCALARS[prefix], axes = axes, samplers = {} }
  elseif spec == "sampler" then
    return { kind = "sampler", type = types.static }
  end
  local meant = type(spec) == "string" and LUA_TYPES[spec:match("^%l*")]
  if meant then
    errors.raise(
      "argument",
      "the parameter '%s' has Lua's type %q; a kernel's is %q",
      name,
      spec,
      (spec:gsub("^%l*", meant))
    )
  end
  local declared = data_types.parse(spec)
  local data_type, reason = types.of(declared)
  if not data_type then
    problem.unsupported(nil, "the parameter '%s': %s", name, reason)
  end
  local resource = {
    kind = data_types.is_open_array(declared) and "buffer" or "value",
    type = data_type,
    declared = declared,
  }
  if resource.kind == "buffer" then
    resource.length =
      { kind = "hidden", name = name .. "_length", type = types.int, low = 0.0, high = ir.INT_MAX }
  end
  if declared.axes then
    resource.extents, resource.length.low = {}, 1.0
    for axis = 1, declared.axes do
      resource.extents[axis] = {
        kind = "hidden",
        name = name .. EXTENT_NAMES[axis],
        type = types.int,
        low = 1.0,
        high = ir.INT_MAX,
        grid = resource,
        axis = axis,
      }
    end
  end
  return resource
end

---@param definition cs.Definition
---@param specs table by position or by name
---@return cs.Resource[]
return function(definition, specs)
  local declarations, known, resources = definition.syntax.parameters, {}, {}
  for i, declaration in ipairs(declarations) do
    if known[declaration.name] then
      local place = { source = definition.source, line = definition.syntax.line }
      problem.throw(place, "two parameters are called '%s'; runs give them by name", declaration.name)
    end
    known[i], known[declaration.name] = true, true
  end
  for key in next, expect.type(specs, "table", "the types") do
    if type(key) == "number" and not known[key] then
      errors.raise(
        "argument",
        "there is a type for parameter %s, but the function has %d",
        key,
        #declarations
      )
    elseif not known[key] then
      errors.unknown("parameter", key, known)
    end
  end
  for i, declaration in ipairs(declarations) do
    local name = declaration.name
    if (specs[i] == nil) == (specs[name] == nil) then
      local format = specs[i] and "the parameter '%s' has two types, by position and by name"
        or 'the parameter \'%s\' has no type; list one for each parameter, like { "float[]", "int" }'
      errors.raise("argument", format, name)
    end
    local spec = specs[i] == nil and specs[name] or specs[i]
    resources[i] = describe(name, spec)
    resources[i].name, resources[i].spec = name, spec
  end
  return resources
end
