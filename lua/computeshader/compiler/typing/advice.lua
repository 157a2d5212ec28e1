-- What to write instead of a name from a shading language, or of a function that only the host has.
local errors = require "computeshader.base.errors"
local lang = require "computeshader.lang"

local advice = {}

local FOREIGN = {
  atan2 = "atan(y, x)",
  degrees = "math.deg",
  exp2 = "2 ^ x",
  fabs = "abs",
  float2 = "vec2",
  float3 = "vec3",
  float4 = "vec4",
  frac = "fract",
  get_global_id = "global_id",
  get_global_size = "global_size",
  get_group_id = "group_id",
  get_local_id = "local_id",
  get_local_size = "local_size",
  gl_GlobalInvocationID = "global_id(axis)",
  gl_LocalInvocationID = "local_id(axis)",
  gl_WorkGroupID = "group_id(axis)",
  imageLoad = "image:get(x, y)",
  imageStore = "image:set(x, y, value)",
  inversesqrt = "1 / sqrt(x)",
  lerp = "mix",
  log2 = "log(x, 2)",
  mod = "x % y",
  pi = "math.pi",
  pow = "x ^ y",
  radians = "math.rad",
  saturate = "clamp(x, 0, 1)",
  texture = "image:sample(sampler, uv)",
  trunc = "int(x)",
}

local FOR_HOST_FUNCTIONS = {
  noise = 'use a function of require "computeshader.noise"',
  next = "loop over a table with pairs",
  ipairs = "call it directly in the header of a 'for'",
  pairs = "call it directly in the header of a 'for'",
  pcall = "a kernel cannot catch errors, so call the function itself",
  time = "pass the time as an argument",
  clock = "pass the time as an argument",
  getTime = "pass the time as an argument",
  random = "use math.random",
}

---@param name string that is not defined
---@param is_text boolean
---@return string ending for the message
function advice.for_name(name, is_text)
  local nearest, distance = errors.nearest(name, lang)
  if FOREIGN[name] then
    return "; write " .. FOREIGN[name]
  elseif nearest and distance <= #name / 4 then
    return ("; did you mean '%s'?"):format(nearest)
  end
  return ": it is no local, global or built-in" .. (is_text and "; text sees no locals outside itself" or "")
end

---@param label? string what the kernel calls a function that is written in C
---@return string
function advice.for_function(label)
  return FOR_HOST_FUNCTIONS[label and label:match("[%w_]*$")]
    or "only Lua functions, math.* and the built-ins can"
end

---@param label? string
---@return boolean is_loves whether it is a function of LÖVE's, some of which are Lua around C
function advice.is_loves(label)
  return label ~= nil and label:find("^love%.") ~= nil
end

return advice
