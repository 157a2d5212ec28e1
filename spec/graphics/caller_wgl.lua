-- The contexts of spec/graphics/caller.lua, from WGL.
local MAJOR, MINOR, PROFILE, ES = 0x2091, 0x2092, 0x9126, 4
local KINDS = {
  core = { MAJOR, 4, MINOR, 3, 0 },
  old = { MAJOR, 3, MINOR, 3, 0 },
  es = { MAJOR, 3, MINOR, 2, PROFILE, ES, 0 },
}
local PIXEL_FORMAT = { 0x10028, 0x25, 0x2000, 0, 0, 0, 0, 0, 0, 0 } -- 32 bits, for OpenGL in a window

return function(caller, tools)
  local function pointer(...)
    return (select(2, tools.call(...)))
  end

  local device, first
  local function open_window()
    device = pointer("GetDC", pointer("CreateWindowExA", 0, "STATIC", "", 0, 0, 0, 1, 1))
    local format = tools.words(PIXEL_FORMAT)
    assert(tools.call("SetPixelFormat", device, tools.call("ChoosePixelFormat", device, format), format) == 1)
    first = pointer("wglCreateContext", device)
  end

  function caller.make_current(context)
    assert(tools.call("wglMakeCurrent", device, context or 0) == 1)
  end

  function caller.current()
    return pointer("wglGetCurrentContext")
  end

  function caller.offers(kind)
    return KINDS[kind] ~= nil
  end

  function caller.open(kind)
    if not device then
      open_window()
    end
    caller.make_current(first) -- only in a context can the next call be found
    local context = pointer("wglCreateContextAttribsARB", device, 0, tools.words(KINDS[kind]))
    assert(context ~= 0, "WGL gives no such context")
    caller.make_current(context)
    return context
  end

  function caller.close(context)
    caller.make_current(nil)
    tools.call("wglDeleteContext", context)
  end
end
