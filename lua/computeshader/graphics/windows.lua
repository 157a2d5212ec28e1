-- Windows that show any device's images and grids.
local backends = require "computeshader.devices.backends"
local core = require "computeshader.core"
local errors = require "computeshader.base.errors"
local expect = require "computeshader.base.expect"
local extents = require "computeshader.data.extents"
local formats = require "computeshader.data.formats"
local glfw = require "computeshader.devices.glfw"
local image = require "computeshader.memory.image"
local instance = require "computeshader.devices.instance"
local objects = require "computeshader.base.objects"
local picture = require "computeshader.memory.picture"
local queue = require "computeshader.commands.queue"

local windows = {}

---@class cs.WindowOptions
---@field title? string
---@field width? integer 800 by default
---@field height? integer 600 by default

local NEW_KEYS = expect.set("title", "width", "height")
local SHOW_KEYS = expect.set("queue", "after", "range", "layer")
local LONGEST_SIDE = 16384
local NO_INPUT = { held = {}, pressed = {}, x = 0, y = 0, button = false }
local ONE_CHARACTER = "^[!-@[-~\194-\244][\128-\191]*$" -- but no capital: keys are named in lower case

---@class cs.Window
---@field title string
---@field package module table computeshader.window
---@field surface? userdata nil once closed
---@field package opened number
---@field package input table as of the last poll
---@field package view { x: number, y: number, scale: number } where the last image was shown
local Window = {}
local metatable = { __index = Window, __name = "Window" }

---@param options? cs.WindowOptions
---@return cs.Window
function windows.new(options)
  options = expect.options(options, NEW_KEYS)
  local title = options.title == nil and "computeshader" or expect.text(options.title, "the title")
  local width = options.width == nil and 800 or expect.whole(options.width, "the width", 1, LONGEST_SIDE)
  local height = options.height == nil and 600 or expect.whole(options.height, "the height", 1, LONGEST_SIDE)
  local module, reason = glfw.load()
  if not module then
    errors.raise("unsupported", "windows need GLFW; install libglfw3 (%s)", reason)
  end
  local surface, kind, message = module.open(
    errors.check(core.graphics(instance.new(backends.graphics.name))),
    title,
    width,
    height,
    false
  )
  if not surface then
    errors.raise(kind, "%s; with no display, use image:save or image:preview", message)
  end
  local view = { x = 0, y = 0, scale = 1 }
  return setmetatable(
    { title = title, module = module, surface = surface, opened = core.now(), input = NO_INPUT, view = view },
    metatable
  )
end

---@param shown cs.Picture
---@param options table
---@return cs.Image image of 8 bits, which the caller releases
local function scaled_image(shown, options)
  local format = formats.by_name[shown.channels == 1 and "r8" or "rgba8"]
  local pixels = picture.read(shown, 8, format.channels, options)
  return image.allocate(shown.source.device, format, { shown.width, shown.height }, pixels, "read")
end

---Shows an image or a grid as large as fits, at the display's next refresh.
---@param object cs.Image|cs.Grid
---@param options? cs.PictureOptions
function Window:show(object, options)
  local surface, checked = glfw.surface(self), expect.options(options, SHOW_KEYS)
  local shown = picture.of(object, checked, "what a window shows")
  local on = queue.choose(object.device, checked)
  local screen_width, screen_height = errors.check(self.module.size(surface))
  local scale = math.min(math.max(screen_width, 1) / shown.width, math.max(screen_height, 1) / shown.height)
  local width, height = math.ceil(shown.width * scale - 0.25), math.ceil(shown.height * scale - 0.25)
  width, height = math.max(width, 1), math.max(height, 1)
  local x, y =
    math.max(0, math.floor((screen_width - width) / 2)), math.max(0, math.floor((screen_height - height) / 2))
  self.view.x, self.view.y, self.view.scale = x, screen_height - height - y, scale
  local scaled = (shown.range or shown.layer) and scaled_image(shown, checked)
  errors.check(core.present(on, scaled or object, surface, x, y, width, height))
  if scaled then
    scaled:release()
  end
  errors.check(self.module.swap(surface))
end

---Takes in keys, the mouse and the close button. Call it once a frame.
---@param seconds? number waits so long for something to happen; 0 by default
---@return boolean open
function Window:poll(seconds)
  objects.check_class(self, "Window")
  local wait = expect.optional(seconds, "number", "the seconds to wait") or 0
  if self.surface then
    self.input = errors.check(self.module.poll(self.surface, math.min(wait, 86400)))
    if not self.input.is_open then
      self:close()
    end
  end
  return self.surface ~= nil
end

---@param self cs.Window
---@param name any
---@return table input
local function input_for_key(self, name)
  objects.check_class(self, "Window")
  if type(name) ~= "string" or not (self.module.key_names[name] or name:find(ONE_CHARACTER)) then
    if type(name) == "string" and name:find("^%u$") then
      errors.raise("argument", 'keys are named in lower case: "%s", not "%s"', name:lower(), name)
    end
    errors.unknown("key", name, self.module.key_names)
  end
  return self.input
end

---Whether a key was down at the last poll.
---@param name string as in LÖVE: "a", "1", "space", "left", "escape"
---@return boolean
function Window:key(name)
  return input_for_key(self, name).held[name] == true
end

---Whether a key went down between the last two polls.
---@param name string
---@return boolean
function Window:pressed(name)
  return input_for_key(self, name).pressed[name] == true
end

---Where the mouse was at the last poll, in the pixels of the last image shown. It may be outside the image.
---@return number x
---@return number y
---@return boolean down the left button
function Window:mouse()
  objects.check_class(self, "Window")
  local input, view = self.input, self.view
  return (input.x - view.x) / view.scale, (input.y - view.y) / view.scale, input.button
end

---Lua has no clock that is fine enough for animation.
---@return number seconds since the window opened
function Window:time()
  objects.check_class(self, "Window")
  return core.now() - self.opened
end

---Repeating it is harmless. Devices that were opened in the window go on working.
function Window:close()
  objects.check_class(self, "Window")
  if self.surface then
    self.module.close(self.surface)
    self.surface, self.input = nil, NO_INPUT
  end
end

Window.release, metatable.__close = Window.close, Window.close

function metatable:__tostring()
  return ("Window(%s)"):format(self.surface and self.title or "closed")
end

local SMALLEST_VIEW, LARGEST_VIEW, REDRAW_SECONDS = 512, 1024, 0.25

---@param window cs.Window
---@param object cs.Image|cs.Grid
---@param options any
local function show_until_dismissed(window, object, options)
  repeat
    window:show(object, options)
  until not window:poll(REDRAW_SECONDS) or window:pressed("escape")
end

---Shows an image or a grid in a window of its own until Escape or the close button.
---@param object cs.Image|cs.Grid
---@param options any
function windows.view(object, options)
  local shown = picture.of(object, expect.options(options, SHOW_KEYS))
  object.device:finish()
  local side = math.max(shown.width, shown.height)
  local scale = side > LARGEST_VIEW and LARGEST_VIEW / side or math.ceil(SMALLEST_VIEW / side)
  local width, height = math.ceil(shown.width * scale), math.ceil(shown.height * scale)
  local title = object.format and tostring(object) or ("Grid(%s)"):format(extents.text(extents.of(object)))
  local window = windows.new({ title = title, width = width, height = height })
  local ok, problem = pcall(show_until_dismissed, window, object, options)
  window:close()
  if not ok then
    error(problem, 0)
  end
end

return windows
