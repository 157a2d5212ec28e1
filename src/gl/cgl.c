// CGL, on macOS. It has no compute shaders, so its contexts are only ever a caller's, to copy into.
#ifdef __APPLE__
#include "platform.h"

#define NO_COMPUTE "OpenGL on macOS has no compute shaders"

static void *(*get_current)(void);
static int (*set_current)(void *context);

static void find_calls(void) {
  void *library = os_load_library("/System/Library/Frameworks/OpenGL.framework/Versions/Current/OpenGL");
  set_current = library ? os_find_symbol(library, "CGLSetCurrentContext") : NULL;
  get_current = set_current ? os_find_symbol(library, "CGLGetCurrentContext") : NULL;
}

bool gl_platform_ready(cs_error *error) {
  static os_once_flag once;
  os_once(&once, find_calls);
  return get_current || cs_fail(error, CS_ERROR_DEVICE, "this macOS has no OpenGL");
}

size_t gl_platform_displays(void **displays, size_t most, cs_error *error) {
  (void)displays, (void)most;
  return cs_fail(error, CS_ERROR_DEVICE, NO_COMPUTE);
}

bool gl_context_create(gl_context *context, void *display, cs_error *error) {
  (void)context, (void)display;
  return cs_fail(error, CS_ERROR_DEVICE, NO_COMPUTE);
}

void gl_context_destroy(gl_context *context) {
  (void)context;
}

bool gl_context_callable(const gl_context *context, cs_error *error) {
  (void)context;
  return gl_platform_ready(error);
}

gl_context gl_context_current(void) {
  void *handle = gl_platform_ready(&(cs_error){0}) ? get_current() : NULL;
  return handle ? (gl_context){.platform = &gl_cgl, .handle = handle} : (gl_context){0};
}

bool gl_host_may_open_window(void) {
  return false;
}

static bool is_current(const gl_context *context) {
  return get_current() == context->handle;
}

static bool make_current(const gl_context *context) {
  return set_current(context->handle) == 0;
}

const gl_platform gl_cgl = {
    .name = CS_CGL, .current = gl_context_current, .is_current = is_current, .make_current = make_current};
#endif
