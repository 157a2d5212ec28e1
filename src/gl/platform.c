// The thread's context, whichever platform it belongs to.
#include "platform.h"

#include <stdatomic.h>

// Linux has two platforms. Elsewhere the file of the only one has these.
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

static bool has_toolkit(void) {
  return os_find_symbol(NULL, "SDL_GL_CreateContext") || os_find_symbol(NULL, "glfwCreateWindow");
}

bool gl_host_may_open_window(void) {
  static _Thread_local int known; // 1 for no, 2 for yes
  if (!known) known = 1 + (has_toolkit() && os_is_main_thread());
  return known == 2;
}

// NVIDIA's driver rewrites libglvnd's entry points, and while any thread has a context from its GLX, no
// thread can have one from EGL, nor the other way round. A program that has a toolkit draws with GLX, so
// there GLX stands in for this display of EGL's.
static void *first_of_nvidia;

// A null display is GLX's.
size_t gl_platform_displays(void **displays, size_t most, cs_error *error) {
  size_t count = gl_egl_displays(displays, most, error);
  for (size_t i = 0; i < count && !first_of_nvidia; i++) {
    if (gl_egl_is_from(displays[i], "NVIDIA")) first_of_nvidia = displays[i];
  }
  if (!count && has_toolkit() && gl_glx_is_from("")) displays[count++] = NULL;
  return count;
}

bool gl_context_create(gl_context *context, void *display, cs_error *error) {
  bool prefers_glx = !display || (display == first_of_nvidia && has_toolkit() && !gl_egl.current().platform &&
                                  gl_glx_is_from("NVIDIA"));
  return (prefers_glx && gl_glx_create(context)) || (display && gl_egl_create(context, display)) ||
         cs_fail(error, CS_ERROR_DEVICE, "no %s driver offers OpenGL 4.3", display ? "EGL" : "GLX");
}

void gl_context_destroy(gl_context *context) {
  if (gl_context_is_current(context)) gl_context_switch(context, &(gl_context){0});
  context->platform->destroy(context);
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
