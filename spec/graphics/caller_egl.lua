-- The contexts of spec/graphics/caller.lua, from EGL.
local NONE, PLATFORM_DEVICE = 0x3038, 0x313F
local MAJOR, MINOR = 0x3098, 0x30FB
local KINDS = {
  core = { api = 0x30A2, attributes = { MAJOR, 4, MINOR, 3, NONE } },
  old = { api = 0x30A2, attributes = { MAJOR, 3, MINOR, 3, NONE } },
  es = { api = 0x30A0, attributes = { MAJOR, 3, MINOR, 2, NONE } },
}

return function(caller, tools)
  local call, answer, scratch = tools.call, tools.answer, tools.scratch
  local display
  local function open_display()
    call("eglQueryDevicesEXT", 1, true, scratch + 8)
    display = select(2, call("eglGetPlatformDisplayEXT", PLATFORM_DEVICE, answer(8), 0))
    assert(call("eglInitialize", display, 0, 0) == 1)
  end

  function caller.make_current(context)
    assert(call("eglMakeCurrent", display, 0, 0, context or 0) == 1)
  end

  function caller.current()
    return (select(2, call("eglGetCurrentContext")))
  end

  -- Mesa can be built without OpenGL ES.
  function caller.offers(kind)
    local _, before = call("eglQueryAPI")
    local is_offered = call("eglBindAPI", KINDS[kind].api) == 1
    call("eglBindAPI", before)
    return is_offered
  end

  function caller.open(kind)
    if not display then
      open_display()
    end
    caller.make_current(nil)
    call("eglBindAPI", KINDS[kind].api)
    local _, context = call("eglCreateContext", display, 0, 0, tools.words(KINDS[kind].attributes))
    assert(context ~= 0, "EGL gives no such context")
    caller.make_current(context)
    return context
  end

  function caller.close(context)
    caller.make_current(nil)
    call("eglDestroyContext", display, context)
  end
end
