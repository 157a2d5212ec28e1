// GLX. Most programs never have one of its contexts, so we are not linked with it, nor with Xlib.
#ifdef __linux__
#include "platform.h"

#include <string.h>

#define XLIB "libX11.so.6"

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

static void destroy(gl_context *context) {
  void (*free_context)(void *display, void *context) = os_find_symbol(find_library(), "glXDestroyContext");
  free_context(context->display, context->handle);
}

// With the first configuration that has what is `wanted`.
static void *create(void *display, int screen, const int *wanted, void *with) {
  enum { RESET = 0x8256, LOSE_CONTEXT = 0x8252, MAJOR = 0x2091, MINOR = 0x2092, PROFILE = 0x9126, CORE = 1 };
  // The first pair asks to hear of a device fault. Contexts that share must agree on it, and few callers ask.
  static const int attributes[] = {RESET, LOSE_CONTEXT, MAJOR, 4, MINOR, 3, PROFILE, CORE, 0};
  void *library = find_library();
  void *(*find)(const char *name) = os_find_symbol(library, "glXGetProcAddressARB");
  void **(*choose)(void *, int, const int *, int *) = os_find_symbol(library, "glXChooseFBConfig");
  void *(*make)(void *, void *, void *, int, const int *) = find ? find("glXCreateContextAttribsARB") : NULL;
  int (*free_list)(void *) = os_find_symbol(os_find_loaded_library(XLIB), "XFree");
  int count = 0;
  void **configs = choose && make ? choose(display, screen, wanted, &count) : NULL;
  if (!configs) return NULL;
  void *handle = with ? NULL : make(display, configs[0], NULL, 1, attributes);
  if (!handle) handle = make(display, configs[0], with, 1, attributes + 2);
  free_list(configs);
  return handle;
}

static void *create_like(const gl_context *with) {
  enum { SCREEN = 0x800C, CONFIG_ID = 0x8013 };
  int (*query)(void *, void *, int, int *) = os_find_symbol(find_library(), "glXQueryContext");
  if (!query) return NULL;
  int screen = 0;
  int wanted[] = {CONFIG_ID, 0, 0};
  query(with->display, with->handle, SCREEN, &screen);
  query(with->display, with->handle, CONFIG_ID, &wanted[1]);
  return create(with->display, screen, wanted[1] > 0 ? wanted : &wanted[2], with->handle);
}

// Keeps a new context only if it can be current with no window.
static bool try_out(gl_context *context, void *display, void *handle) {
  if (!handle) return false;
  gl_context made = {.platform = &gl_glx, .display = display, .handle = handle};
  gl_context callers = current();
  bool works = make_current(&made);
  make_current(callers.platform ? &callers : &(gl_context){.display = display});
  if (works) {
    *context = made;
  } else {
    destroy(&made);
  }
  return works;
}

// GLX reports a refusal as an X error, and by default Xlib ends the process at one.
static bool create_shared(gl_context *context, const gl_context *with) {
  void *xlib = os_find_loaded_library(XLIB);
  if (!xlib) return false;
  x_error_handler (*set_handler)(x_error_handler) = os_find_symbol(xlib, "XSetErrorHandler");
  int (*synchronise)(void *display, int discards) = os_find_symbol(xlib, "XSync");
  synchronise(with->display, 0);
  x_error_handler callers = set_handler(ignore_x_error);
  bool works = try_out(context, with->display, create_like(with));
  synchronise(with->display, 0);
  set_handler(callers);
  return works;
}

// A connection of our own, for every thread's headless contexts. It lasts as long as the process.
static struct {
  void *display;
  int screen;
  const char *vendor;
} own;

static int drop_x_error(void *display, void *event, void *wire) {
  (void)display, (void)event, (void)wire;
  return 0;
}

static void connect_to_server(void) {
  enum { VENDOR = 1, ERROR_CODES = 256 };
  void *xlib = os_load_library(XLIB);
  if (!xlib || !(os_load_library("libGLX.so.0") || os_load_library("libGL.so.1")) || !has_glx()) return;
  int (*allow_threads)(void) = os_find_symbol(xlib, "XInitThreads");
  void *(*open_display)(const char *name) = os_find_symbol(xlib, "XOpenDisplay");
  int (*default_screen)(void *display) = os_find_symbol(xlib, "XDefaultScreen");
  void *(*set_filter)(void *, int, int (*)(void *, void *, void *)) =
      os_find_symbol(xlib, "XESetWireToError");
  const char *(*get_text)(void *display, int name) = os_find_symbol(find_library(), "glXGetClientString");
  own.display = allow_threads() ? open_display(NULL) : NULL;
  if (!own.display) return;
  // Xlib's error handler is the whole process's, and so no thread's to borrow. These are the connection's.
  for (int code = 1; code < ERROR_CODES; code++)
    set_filter(own.display, code, drop_x_error);
  own.screen = default_screen(own.display);
  own.vendor = get_text(own.display, VENDOR);
}

bool gl_glx_is_from(const char *vendor) {
  static os_once_flag once;
  os_once(&once, connect_to_server);
  return own.vendor && strstr(own.vendor, vendor);
}

bool gl_glx_create(gl_context *context) {
  return try_out(context, own.display, create(own.display, own.screen, (int[]){0}, NULL));
}

const gl_platform gl_glx = {CS_GLX, current, is_current, make_current, create_shared, destroy};
#endif
