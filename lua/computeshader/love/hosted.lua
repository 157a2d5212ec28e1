-- What the other files here need to know of LÖVE and of its objects.
local core = require "computeshader.core"
local errors = require "computeshader.base.errors"
local formats = require "computeshader.data.formats"
local instance = require "computeshader.devices.instance"
local objects = require "computeshader.base.objects"

local hosted = {}

local OUR_FORMATS = { srgba8 = "rgba8", normal = "rgba8", hdr = "rgba16f" }

local opengl

---@return cs.Instance instance for the core's calls that work in LÖVE's context, with no device
function hosted.opengl()
  opengl = opengl or instance.new("gl")
  return opengl
end

---@return string? name of what LÖVE draws with, if that is not OpenGL. LÖVE 12 has Vulkan and Metal too.
function hosted.other_renderer()
  local name = love.graphics.getRendererInfo()
  return not name:find("^OpenGL") and name or nil
end

---@param value any
---@param love_type string
---@return boolean
function hosted.is_a(value, love_type)
  local ok, is_one = pcall(function()
    return type(value) == "userdata" and value:typeOf(love_type)
  end)
  return ok and is_one == true
end

---@param value any
---@return string
function hosted.describe(value)
  return hosted.is_a(value, "Object") and "LÖVE's " .. value:type() or errors.describe(value)
end

---A function that raises once the game has released `object`, and until then keeps it alive.
---@param object any
---@param method function one of its own that takes no argument
---@return fun()
function hosted.guard(object, method)
  local kind = objects.track(object):type()
  return function()
    if not pcall(method, object) then
      errors.raise(
        "lifetime",
        "LÖVE's %s was released; release it only after your last use of it here",
        kind
      )
    end
  end
end

---Whether a wrapped object can be used, and will stay so while the caller holds it.
---@param object any
---@param method function one of its own that takes no argument
---@return boolean
function hosted.is_usable(object, method)
  return not objects.is_dropped(object) and (pcall(method, object))
end

---@param object any a Texture or an ImageData
---@return cs.FormatName
function hosted.format_of(object)
  local name = object:getFormat()
  name = OUR_FORMATS[name] or name
  if not formats.by_name[name] then
    errors.raise(
      "unsupported",
      'kernels cannot use the format "%s"; use one such as "rgba8" or "rgba32f"',
      name
    )
  end
  return name
end

---@return table set whose keys do not keep their objects alive
function hosted.weak_table()
  return setmetatable({}, { __mode = "k" })
end

---Points wrappers at the new name of their object. One that cannot follow is released, so that it never reaches
---another object through the old name.
---@param wrappers table<cs.Image|cs.Buffer, true>
---@param name integer
function hosted.rewrap(wrappers, name)
  for wrapper in pairs(wrappers) do
    if not core.rewrap(wrapper, name) then
      wrapper:release()
      wrappers[wrapper] = nil
    end
  end
end

return hosted
