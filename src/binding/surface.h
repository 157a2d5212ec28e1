// The window module's userdata, which the core draws in and opens devices in.
#ifndef CS_SURFACE_H
#define CS_SURFACE_H

#include "../core/graphics.h"
#include "compat.h"

#define CS_SURFACE "computeshader.surface"

typedef struct {
  const cs_graphics *graphics;
  cs_context *context; // counted; null once the window is closed
  struct cs_window *window;
} cs_surface;

static inline cs_surface *cs_to_surface(lua_State *L, int index, cs_error *error) {
  cs_surface *surface = luaL_checkudata(L, index, CS_SURFACE);
  return surface->context || cs_fail(error, CS_ERROR_LIFETIME, "the Window was closed") ? surface : NULL;
}

#endif
