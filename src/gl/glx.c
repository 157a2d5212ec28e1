// GLX. Its contexts are only ever a caller's or a window's, so the library is used only if it is loaded
// already.
#ifdef __linux__
#include "platform.h"

static _Thread_local struct {
  void *(*context)(void), *(*display)(void);
  size_t (*draw)(void), (*read)(void);
  int (*make_current)(void *display, size_t draw, size_t read, void *context);
} glx;

static void *find_library(void) {
  void *library = os_find_loaded_library("libGLX.so.0");
  return library ? library : os_find_loaded_library("libGL.so.1");
}

static bool has_glx(void) {
  if (glx.context) return true;
  void *library = find_library();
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

typedef int (*x_error_handler)(void *display, void *event);

static int ignore_x_error(void *display, void *event) {
  (void)display, (void)event;
  return 0;
}

static void destroy_shared(gl_context *context) {
  void (*destroy)(void *display, void *context) = os_find_symbol(find_library(), "glXDestroyContext");
  destroy(context->display, context->handle);
}

static void *create_like(const gl_context *with, void *xlib) {
  enum { SCREEN = 0x800C, CONFIG_ID = 0x8013, MAJOR = 0x2091, MINOR = 0x2092, PROFILE = 0x9126, CORE = 1 };
  void *library = find_library();
  void *(*find)(const char *name) = os_find_symbol(library, "glXGetProcAddressARB");
  int (*query)(void *, void *, int, int *) = os_find_symbol(library, "glXQueryContext");
  void **(*choose)(void *, int, const int *, int *) = os_find_symbol(library, "glXChooseFBConfig");
  void *(*create)(void *, void *, void *, int, const int *) =
      find ? find("glXCreateContextAttribsARB") : NULL;
  int (*free_list)(void *) = os_find_symbol(xlib, "XFree");
  if (!query || !choose || !create) return NULL;
  int screen = 0;
  int count = 0;
  int wanted[] = {CONFIG_ID, 0, 0};
  query(with->display, with->handle, SCREEN, &screen);
  query(with->display, with->handle, CONFIG_ID, &wanted[1]);
  void **configs = choose(with->display, screen, wanted[1] > 0 ? wanted : &wanted[2], &count);
  if (!configs) return NULL;
  void *handle =
      create(with->display, configs[0], with->handle, 1, (int[]){MAJOR, 4, MINOR, 3, PROFILE, CORE, 0});
  free_list(configs);
  return handle;
}

// GLX reports a refusal as an X error, and by default Xlib ends the process at one.
static bool create_shared(gl_context *context, const gl_context *with) {
  void *xlib = os_find_loaded_library("libX11.so.6");
  if (!xlib) return false;
  x_error_handler (*set_handler)(x_error_handler) = os_find_symbol(xlib, "XSetErrorHandler");
  int (*synchronise)(void *display, int discards) = os_find_symbol(xlib, "XSync");
  synchronise(with->display, 0);
  x_error_handler callers = set_handler(ignore_x_error);
  gl_context made = {.platform = &gl_glx, .display = with->display, .handle = create_like(with, xlib)};
  bool works = made.handle && make_current(&made);
  if (made.handle) make_current(with);
  if (made.handle && !works) destroy_shared(&made);
  synchronise(with->display, 0);
  set_handler(callers);
  if (works) *context = made;
  return works;
}

const gl_platform gl_glx = {CS_GLX, current, is_current, make_current, create_shared, destroy_shared};
#endif
