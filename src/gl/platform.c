#define _GNU_SOURCE
#include "platform.h"

#include <dlfcn.h>
#include <epoxy/egl.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

// GLX is only ever the caller's or a window's, so it is used if loaded and never loaded for its own sake.
typedef struct {
  void *(*context)(void), *(*display)(void);
  size_t (*draw)(void), (*read)(void);
  int (*make_current)(void *display, size_t draw, size_t read, void *context);
} glx_calls;

static const glx_calls *loaded_glx(void) {
  static _Thread_local glx_calls glx;
  if (glx.context) return &glx;
  void *library = dlopen("libGLX.so.0", RTLD_LAZY | RTLD_NOLOAD);
  if (!library) library = dlopen("libGL.so.1", RTLD_LAZY | RTLD_NOLOAD);
  if (!library) return NULL;
  glx.display = dlsym(library, "glXGetCurrentDisplay");
  glx.draw = dlsym(library, "glXGetCurrentDrawable");
  glx.read = dlsym(library, "glXGetCurrentReadDrawable");
  glx.make_current = dlsym(library, "glXMakeContextCurrent");
  if (glx.display && glx.draw && glx.read && glx.make_current)
    glx.context = dlsym(library, "glXGetCurrentContext");
  return glx.context ? &glx : NULL;
}

static bool has_egl(void) {
  static atomic_int known; // 1 for no, 2 for yes
  if (!known) known = 1 + epoxy_has_egl();
  return known == 2;
}

bool gl_platform_ready(cs_error *error) {
  static atomic_bool loaded;
  if (!loaded) loaded = dlopen("libOpenGL.so.0", RTLD_LAZY) || dlopen("libGL.so.1", RTLD_LAZY);
  return loaded || cs_fail(error, CS_ERROR_DEVICE, "neither libOpenGL.so.0 nor libGL.so.1 is installed");
}

// Extensions are looked up by hand: libepoxy would look among those of the current display, and abort.
size_t gl_platform_displays(void **displays, size_t most, cs_error *error) {
  enum { MOST_DEVICES = 64 };
  if (!has_egl()) return cs_fail(error, CS_ERROR_DEVICE, "libEGL.so.1 is not installed");
  const char *extensions = eglQueryString(EGL_NO_DISPLAY, EGL_EXTENSIONS);
  PFNEGLGETPLATFORMDISPLAYEXTPROC display_of = (void *)eglGetProcAddress("eglGetPlatformDisplayEXT");
  PFNEGLQUERYDEVICESEXTPROC query_devices = (void *)eglGetProcAddress("eglQueryDevicesEXT");
  EGLDeviceEXT devices[MOST_DEVICES];
  EGLint device_count = 0;
  size_t count = 0;
  cs_describe(error, CS_ERROR_DEVICE, "EGL has no driver that works without a display");
  if (!extensions || !display_of) return 0;
  if (strstr(extensions, "EGL_EXT_platform_device") && query_devices) {
    query_devices(MOST_DEVICES, devices, &device_count);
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

bool gl_context_create(gl_context *context, void *display, cs_error *error) {
  static const EGLint wanted[] = {EGL_RENDERABLE_TYPE, EGL_OPENGL_BIT, EGL_SURFACE_TYPE, 0, EGL_NONE};
  // The first pair asks to hear of a device fault, and is left out where a driver refuses it.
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
    handle = eglCreateContext(display, config, EGL_NO_CONTEXT, attributes);
    if (!handle) handle = eglCreateContext(display, config, EGL_NO_CONTEXT, attributes + 2);
  }
  eglBindAPI(callers_api);
  if (!handle) return cs_fail(error, CS_ERROR_DEVICE, "no EGL driver offers OpenGL 4.3");
  *context =
      (gl_context){.platform = GL_PLATFORM_EGL, .display = display, .handle = handle, .api = EGL_OPENGL_API};
  return true;
}

void gl_context_destroy(gl_context *context) {
  if (gl_context_is_current(context)) gl_context_switch(context, &(gl_context){0});
  eglDestroyContext(context->display, context->handle);
}

gl_context gl_context_current(void) {
  void *handle = has_egl() ? eglGetCurrentContext() : NULL;
  if (handle) {
    return (gl_context){GL_PLATFORM_EGL,
                        eglGetCurrentDisplay(),
                        handle,
                        (size_t)eglGetCurrentSurface(EGL_DRAW),
                        (size_t)eglGetCurrentSurface(EGL_READ),
                        eglQueryAPI()};
  }
  const glx_calls *glx = loaded_glx();
  handle = glx ? glx->context() : NULL;
  return handle ? (gl_context){GL_PLATFORM_GLX, glx->display(), handle, glx->draw(), glx->read(), 0}
                : (gl_context){0};
}

bool gl_context_callable(const gl_context *context, cs_error *error) {
  EGLint api = EGL_OPENGL_API;
  if (context->platform == GL_PLATFORM_EGL)
    eglQueryContext(context->display, context->handle, EGL_CONTEXT_CLIENT_TYPE, &api);
  return api == EGL_OPENGL_API || dlopen("libGLESv2.so.2", RTLD_LAZY) ||
         cs_fail(error, CS_ERROR_DEVICE, "the context is OpenGL ES, and libGLESv2.so.2 is not installed");
}

bool gl_host_may_open_window(void) {
  static _Thread_local int known; // 1 for no, 2 for yes
  if (!known) {
    bool has_toolkit = dlsym(RTLD_DEFAULT, "SDL_GL_CreateContext") || dlsym(RTLD_DEFAULT, "glfwCreateWindow");
    known = 1 + (has_toolkit && gettid() == getpid());
  }
  return known == 2;
}

bool gl_context_is_current(const gl_context *context) {
  if (context->platform == GL_PLATFORM_EGL) return eglGetCurrentContext() == context->handle;
  return context->platform == GL_PLATFORM_GLX && loaded_glx()->context() == context->handle;
}

static bool make_current(const gl_context *context) {
  if (context->platform == GL_PLATFORM_GLX) {
    return loaded_glx()->make_current(context->display, context->draw, context->read, context->handle);
  }
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  EGLSurface surfaces[] = {(EGLSurface)context->draw, (EGLSurface)context->read};
  return eglBindAPI(context->api) &&
         eglMakeCurrent(context->display, surfaces[0], surfaces[1], context->handle);
}

// A thread holds a GLX or an EGL context, never both, so the one is let go before the other is taken.
bool gl_context_switch(const gl_context *from, const gl_context *to) {
  if (from->platform && from->platform != to->platform) {
    make_current(&(gl_context){.platform = from->platform, .display = from->display, .api = from->api});
  }
  return !to->platform || make_current(to);
}
