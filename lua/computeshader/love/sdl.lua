-- LÖVE's window and context, through the SDL that LÖVE has loaded.
local ffi = require "ffi"

local sdl = {}

local SHARE_WITH_CURRENT_CONTEXT, OPENGL_WINDOW, HIDDEN_WINDOW = 22, 2, 8

-- Under names of our own, since the game may declare these too.
ffi.cdef([[
  void *cs_sdl_window(void) __asm__("SDL_GL_GetCurrentWindow");
  void *cs_sdl_context(void) __asm__("SDL_GL_GetCurrentContext");
  uint32_t cs_sdl_window_id(void *) __asm__("SDL_GetWindowID");
  void *cs_sdl_new_window(const char *, int, int, int, int, uint32_t) __asm__("SDL_CreateWindow");
  void cs_sdl_free_window(void *) __asm__("SDL_DestroyWindow");
  void *cs_sdl_new_context(void *) __asm__("SDL_GL_CreateContext");
  void cs_sdl_free_context(void *) __asm__("SDL_GL_DeleteContext");
  int cs_sdl_make_current(void *, void *) __asm__("SDL_GL_MakeCurrent");
  int cs_sdl_set_attribute(int, int) __asm__("SDL_GL_SetAttribute");
]])

local is_found, C = pcall(function()
  ---@type any
  local library = ffi.os == "Windows" and ffi.load("SDL2") or ffi.C
  return library.cs_sdl_window and library
end)

---@return integer id that differs for each window that LÖVE opens, and so for each context
function sdl.window_id()
  return is_found and C.cs_sdl_window_id(C.cs_sdl_window()) or 0
end

---Keeps the objects of LÖVE's context alive while LÖVE replaces it. A hidden context that shares them becomes
---current, and SDL is told to share with the current context, so LÖVE's next one has them too. The hidden window
---must not stay, since SDL quits only when its last window is closed.
---@return fun()? let_go to call once LÖVE has a window again; nil if there can be no such context
function sdl.hold_objects()
  local window = is_found and C.cs_sdl_new_window("", 0, 0, 1, 1, OPENGL_WINDOW + HIDDEN_WINDOW) or nil
  if window == nil then
    return nil
  end
  local old_window, old_context = C.cs_sdl_window(), C.cs_sdl_context()
  C.cs_sdl_set_attribute(SHARE_WITH_CURRENT_CONTEXT, 1)
  local context = C.cs_sdl_new_context(window)
  local function let_go()
    C.cs_sdl_set_attribute(SHARE_WITH_CURRENT_CONTEXT, 0)
    if context == nil or C.cs_sdl_context() == context then -- LÖVE has kept its context after all
      C.cs_sdl_make_current(old_window, old_context)
    end
    if context ~= nil then
      C.cs_sdl_free_context(context)
    end
    C.cs_sdl_free_window(window)
  end
  return context ~= nil and let_go or let_go()
end

return sdl
