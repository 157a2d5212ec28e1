// GLX. Its contexts are only ever a caller's or a window's, so the library is used only if it is loaded
// already.
#ifdef __linux__
#include "platform.h"

static _Thread_local struct {
  void *(*context)(void), *(*display)(void);
  size_t (*draw)(void), (*read)(void);
  int (*make_current)(void *display, size_t draw, size_t read, void *context);
} glx;

static bool has_glx(void) {
  if (glx.context) return true;
  void *library = os_find_loaded_library("libGLX.so.0");
  if (!library) library = os_find_loaded_library("libGL.so.1");
  if (!library) return false;
  glx.display = os_find_symbol(library, "glXGetCurrentDisplay");
  glx.draw = os_find_symbol(library, "glXGetCurrentDrawable");
  glx.read = os_find_symbol(library, "glXGetCurrentReadDrawable");
  glx.make_current = os_find_symbol(library, "glXMakeContextCurrent");
  if (glx.display && glx.draw && glx.read && glx.make_current)
    glx.context = os_find_symbol(library, "glXGetCurrentContext");
  return glx.context;
}

static gl_context current(void) {
  void *handle = has_glx() ? glx.context() : NULL;
  return handle ? (gl_context){&gl_glx, glx.display(), handle, glx.draw(), glx.read(), 0} : (gl_context){0};
}

static bool is_current(const gl_context *context) {
  return has_glx() && glx.context() == context->handle;
}

static bool make_current(const gl_context *context) {
  return has_glx() && glx.make_current(context->display, context->draw, context->read, context->handle);
}

const gl_platform gl_glx = {CS_GLX, current, is_current, make_current};
#endif
