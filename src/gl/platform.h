// Contexts. Only platform.c knows EGL and GLX.
#ifndef CS_GL_PLATFORM_H
#define CS_GL_PLATFORM_H

#include "../core/error.h"

#include <stddef.h>

#pragma GCC visibility push(hidden)

// A context, with all it takes to make it current again. Zeros are no context.
typedef struct {
  enum { GL_PLATFORM_NONE, GL_PLATFORM_EGL, GL_PLATFORM_GLX } platform;
  void *display, *handle;
  size_t draw, read;
  unsigned api;
} gl_context;

// Whether GL can be called at all: libepoxy aborts on a function that it cannot find.
bool gl_platform_ready(cs_error *error);
// The headless displays that EGL offers, up to `most`. They belong to the process, and are never terminated.
size_t gl_platform_displays(void **displays, size_t most, cs_error *error);
bool gl_context_create(gl_context *context, void *display, cs_error *error);
void gl_context_destroy(gl_context *context);

gl_context gl_context_current(void);
// As gl_platform_ready, for a caller's context, which is current.
bool gl_context_callable(const gl_context *context, cs_error *error);
// Whether the program may make a GLX context current on this thread. That ends the process if one of ours is.
bool gl_host_may_open_window(void);
bool gl_context_is_current(const gl_context *context);
// Makes `to` current in place of `from`; either may be no context.
bool gl_context_switch(const gl_context *from, const gl_context *to);

#pragma GCC visibility pop

#endif
