// Contexts. Only a platform's own file, such as egl.c or glx.c, calls that platform.
#ifndef CS_GL_PLATFORM_H
#define CS_GL_PLATFORM_H

#include "../core/graphics.h"

#pragma GCC visibility push(hidden)

// A context, with all it takes to make it current again. All zeros means no context.
typedef struct {
  const struct gl_platform *platform;
  void *display, *handle;
  size_t draw, read;
  unsigned api;
} gl_context;

typedef struct gl_platform {
  cs_gl_platform name;
  gl_context (*current)(void);
  bool (*is_current)(const gl_context *context);
  bool (*make_current)(const gl_context *context); // a null handle releases the current context
  // A context of OpenGL 4.3 with no window, which shares the objects of `with`. Both may be null.
  bool (*create_shared)(gl_context *context, const gl_context *with);
  void (*destroy)(gl_context *context);
} gl_platform;

extern const gl_platform gl_egl, gl_glx, gl_wgl, gl_cgl;

// Linux's two sources of headless contexts, between which platform.c chooses

size_t gl_egl_displays(void **displays, size_t most, cs_error *error);
bool gl_egl_is_from(void *display, const char *vendor);
bool gl_egl_create(gl_context *context, void *display);
// Whether the X server of DISPLAY has GLX, with that word in its vendor's name.
bool gl_glx_is_from(const char *vendor);
// Only after gl_glx_is_from. It fails unless the context can be made current too.
bool gl_glx_create(gl_context *context);

// Headless contexts: platform.c on Linux, or else wgl.c or cgl.c

// The headless displays, up to `most`. They belong to the process, and are never terminated.
size_t gl_platform_displays(void **displays, size_t most, cs_error *error);
bool gl_context_create(gl_context *context, void *display, cs_error *error);
void gl_context_destroy(gl_context *context);
// As gl_platform_ready, for a caller's context, which is current.
bool gl_context_callable(const gl_context *context, cs_error *error);

// platform.c

// Whether GL can be called at all: libepoxy aborts on a function that it cannot find.
bool gl_platform_ready(cs_error *error);
gl_context gl_context_current(void);
// Whether the program may make a GLX context current on this thread. That ends the process if one of ours is.
bool gl_host_may_open_window(void);
bool gl_context_is_current(const gl_context *context);
// Makes `to` current in place of `from`; either may be no context.
bool gl_context_switch(const gl_context *from, const gl_context *to);

#pragma GCC visibility pop

#endif
