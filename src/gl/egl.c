// EGL, which gives the contexts that need no display.
#ifdef __linux__
#include "platform.h"

#include <epoxy/egl.h>
#include <stdatomic.h>
#include <string.h>

static bool has_egl(void) {
  static atomic_int known; // 1 for no, 2 for yes
  if (!known) known = 1 + epoxy_has_egl();
  return known == 2;
}

// Extensions are looked up by hand: libepoxy would look among those of the current display, and abort.
size_t gl_egl_displays(void **displays, size_t most, cs_error *error) {
  enum { MAX_DEVICES = 64 };
  if (!has_egl()) return cs_fail(error, CS_ERROR_DEVICE, "libEGL.so.1 is not installed");
  const char *extensions = eglQueryString(EGL_NO_DISPLAY, EGL_EXTENSIONS);
  PFNEGLGETPLATFORMDISPLAYEXTPROC display_of = (void *)eglGetProcAddress("eglGetPlatformDisplayEXT");
  PFNEGLQUERYDEVICESEXTPROC query_devices = (void *)eglGetProcAddress("eglQueryDevicesEXT");
  EGLDeviceEXT devices[MAX_DEVICES];
  EGLint device_count = 0;
  size_t count = 0;
  cs_describe(error, CS_ERROR_DEVICE, "EGL has no driver that works without a display");
  if (!extensions || !display_of) return 0;
  if (strstr(extensions, "EGL_EXT_platform_device") && query_devices) {
    query_devices(MAX_DEVICES, devices, &device_count);
  }
  for (EGLint i = 0; i < device_count && count < most; i++) {
    displays[count] = display_of(EGL_PLATFORM_DEVICE_EXT, devices[i], NULL);
    count += displays[count] && eglInitialize(displays[count], NULL, NULL);
  }
  if (!count && strstr(extensions, "EGL_MESA_platform_surfaceless")) {
    displays[0] = display_of(EGL_PLATFORM_SURFACELESS_MESA, NULL, NULL);
    count = displays[0] && eglInitialize(displays[0], NULL, NULL);
  }
  return count;
}

static bool create(gl_context *context, void *display, EGLContext with) {
  static const EGLint wanted[] = {EGL_RENDERABLE_TYPE, EGL_OPENGL_BIT, EGL_SURFACE_TYPE, 0, EGL_NONE};
  // The first pair asks to hear of a device fault, and is left out where a driver refuses it, as it does
  // if `with` has not asked too.
  static const EGLint attributes[] = {EGL_CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY_KHR,
                                      EGL_LOSE_CONTEXT_ON_RESET_KHR,
                                      EGL_CONTEXT_MAJOR_VERSION_KHR,
                                      4,
                                      EGL_CONTEXT_MINOR_VERSION_KHR,
                                      3,
                                      EGL_CONTEXT_OPENGL_PROFILE_MASK_KHR,
                                      EGL_CONTEXT_OPENGL_CORE_PROFILE_BIT_KHR,
                                      EGL_NONE};
  EGLConfig config = NULL;
  EGLint config_count = 0;
  EGLContext handle = EGL_NO_CONTEXT;
  EGLenum callers_api = eglQueryAPI();
  eglChooseConfig(display, wanted, &config, 1, &config_count);
  if (eglBindAPI(EGL_OPENGL_API)) {
    handle = eglCreateContext(display, config, with, attributes);
    if (!handle) handle = eglCreateContext(display, config, with, attributes + 2);
  }
  eglBindAPI(callers_api);
  if (!handle) return false;
  *context = (gl_context){.platform = &gl_egl, .display = display, .handle = handle, .api = EGL_OPENGL_API};
  return true;
}

bool gl_egl_is_from(void *display, const char *vendor) {
  const char *name = eglQueryString(display, EGL_VENDOR);
  return name && strstr(name, vendor);
}

bool gl_egl_create(gl_context *context, void *display) {
  return create(context, display, EGL_NO_CONTEXT);
}

static bool create_shared(gl_context *context, const gl_context *with) {
  return create(context, with->display, with->handle);
}

static void destroy(gl_context *context) {
  eglDestroyContext(context->display, context->handle);
}

static gl_context current(void) {
  void *handle = has_egl() ? eglGetCurrentContext() : NULL;
  if (!handle) return (gl_context){0};
  return (gl_context){&gl_egl,
                      eglGetCurrentDisplay(),
                      handle,
                      (size_t)eglGetCurrentSurface(EGL_DRAW),
                      (size_t)eglGetCurrentSurface(EGL_READ),
                      eglQueryAPI()};
}

static bool is_current(const gl_context *context) {
  return eglGetCurrentContext() == context->handle;
}

static bool make_current(const gl_context *context) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  EGLSurface surfaces[] = {(EGLSurface)context->draw, (EGLSurface)context->read};
  return eglBindAPI(context->api) &&
         eglMakeCurrent(context->display, surfaces[0], surfaces[1], context->handle);
}

bool gl_context_callable(const gl_context *context, cs_error *error) {
  EGLint api = EGL_OPENGL_API;
  if (context->platform == &gl_egl)
    eglQueryContext(context->display, context->handle, EGL_CONTEXT_CLIENT_TYPE, &api);
  return api == EGL_OPENGL_API || os_load_library("libGLESv2.so.2") ||
         cs_fail(error, CS_ERROR_DEVICE, "the context is OpenGL ES, and libGLESv2.so.2 is not installed");
}

const gl_platform gl_egl = {CS_EGL, current, is_current, make_current, create_shared, destroy};
#endif
