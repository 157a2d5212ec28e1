// The thread's context, whichever platform it belongs to.
#include "platform.h"

#include <stdatomic.h>

// Linux has two platforms. Elsewhere the file of the only one has these three.
#ifdef __linux__
bool gl_platform_ready(cs_error *error) {
  static atomic_bool loaded;
  if (!loaded) loaded = os_load_library("libOpenGL.so.0") || os_load_library("libGL.so.1");
  return loaded || cs_fail(error, CS_ERROR_DEVICE, "neither libOpenGL.so.0 nor libGL.so.1 is installed");
}

gl_context gl_context_current(void) {
  gl_context context = gl_egl.current();
  return context.platform ? context : gl_glx.current();
}

bool gl_host_may_open_window(void) {
  static _Thread_local int known; // 1 for no, 2 for yes
  if (!known) {
    bool has_toolkit =
        os_find_symbol(NULL, "SDL_GL_CreateContext") || os_find_symbol(NULL, "glfwCreateWindow");
    known = 1 + (has_toolkit && os_is_main_thread());
  }
  return known == 2;
}
#endif

bool gl_context_is_current(const gl_context *context) {
  return context->platform && context->platform->is_current(context);
}

// A thread cannot have contexts of two platforms, so the old one is released before the new one is taken.
bool gl_context_switch(const gl_context *from, const gl_context *to) {
  if (from->platform && from->platform != to->platform) {
    from->platform->make_current(&(gl_context){.display = from->display, .api = from->api});
  }
  return !to->platform || to->platform->make_current(to);
}
