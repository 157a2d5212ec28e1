// WGL. Every context needs a window, so those without one of their own share a hidden one.
#ifdef _WIN32
#include "platform.h"

#include <epoxy/gl.h>
#include <windows.h>

#define NO_DRIVER "the graphics driver does not offer OpenGL 4.3"

static HDC hidden;
static HANDLE hidden_is_ready;
static HGLRC(WINAPI *create_context)(HDC, HGLRC, const int *);

// A window ends with its thread, and one whose messages nobody takes holds up programs that broadcast.
static DWORD WINAPI keep_hidden_window(void *unused) {
  (void)unused;
  WNDCLASSW class = {.style = CS_OWNDC,
                     .lpfnWndProc = DefWindowProcW,
                     .hInstance = GetModuleHandleW(NULL),
                     .lpszClassName = L"computeshader"};
  RegisterClassW(&class);
  HWND window = CreateWindowExW(WS_EX_TOOLWINDOW, class.lpszClassName, L"", WS_POPUP | WS_DISABLED, 0, 0, 1,
                                1, NULL, NULL, class.hInstance, NULL);
  PIXELFORMATDESCRIPTOR format = {.nSize = sizeof format,
                                  .nVersion = 1,
                                  .dwFlags = PFD_DRAW_TO_WINDOW | PFD_SUPPORT_OPENGL | PFD_DOUBLEBUFFER,
                                  .iPixelType = PFD_TYPE_RGBA,
                                  .cColorBits = 24,
                                  .cAlphaBits = 8};
  HDC device = window ? GetDC(window) : NULL;
  // The call that makes newer contexts can be found only in an old one.
  HGLRC old = device && SetPixelFormat(device, ChoosePixelFormat(device, &format), &format)
                  ? wglCreateContext(device)
                  : NULL;
  if (old && wglMakeCurrent(device, old)) {
    create_context = (void *)wglGetProcAddress("wglCreateContextAttribsARB");
    wglMakeCurrent(NULL, NULL);
  }
  if (old) wglDeleteContext(old);
  if (create_context) hidden = device;
  SetEvent(hidden_is_ready);
  for (MSG message; hidden && GetMessageW(&message, NULL, 0, 0) > 0;)
    DispatchMessageW(&message);
  return 0;
}

static void open_hidden_window(void) {
  hidden_is_ready = CreateEventW(NULL, TRUE, FALSE, NULL);
  HANDLE thread = hidden_is_ready ? CreateThread(NULL, 0, keep_hidden_window, NULL, 0, NULL) : NULL;
  if (!thread) return;
  WaitForSingleObject(hidden_is_ready, INFINITE);
  CloseHandle(thread);
}

// Windows chooses the GPU for a whole process, so there is one display.
size_t gl_platform_displays(void **displays, size_t most, cs_error *error) {
  static os_once_flag once;
  os_once(&once, open_hidden_window);
  if (!hidden || !most) return cs_fail(error, CS_ERROR_DEVICE, NO_DRIVER);
  displays[0] = hidden;
  return 1;
}

static bool create(gl_context *context, void *display, HGLRC with) {
  enum {
    MAJOR = 0x2091,
    MINOR = 0x2092,
    PROFILE = 0x9126,
    CORE = 1,
    ON_RESET = 0x8256,
    LOSE_CONTEXT = 0x8252
  };
  // The first pair asks to hear of a device fault, and is left out where a driver refuses it, as it does
  // if `with` has not asked too.
  static const int attributes[] = {ON_RESET, LOSE_CONTEXT, MAJOR, 4, MINOR, 3, PROFILE, CORE, 0};
  HGLRC handle = create_context(display, with, attributes);
  if (!handle) handle = create_context(display, with, attributes + 2);
  if (!handle) return false;
  *context = (gl_context){.platform = &gl_wgl, .display = display, .handle = handle};
  return true;
}

bool gl_context_create(gl_context *context, void *display, cs_error *error) {
  return create(context, display, NULL) || cs_fail(error, CS_ERROR_DEVICE, NO_DRIVER);
}

static bool create_shared(gl_context *context, const gl_context *with) {
  void *display = NULL;
  return gl_platform_displays(&display, 1, &(cs_error){0}) && create(context, display, with->handle);
}

void gl_context_destroy(gl_context *context) {
  if (gl_context_is_current(context)) gl_context_switch(context, &(gl_context){0});
  wglDeleteContext(context->handle);
}

// libepoxy looks for the functions of OpenGL ES in libGLESv2.dll, and ends the process without it, though a
// context of WGL's has them itself. Where libepoxy is linked in, the linker sends those look-ups here.
void *__wrap_epoxy_gles2_dlsym(const char *name) {
  void *function = os_find_symbol(os_find_loaded_library("opengl32.dll"), name);
  return function ? function : (void *)wglGetProcAddress(name);
}

void *__wrap_epoxy_gles3_dlsym(const char *name) {
  return __wrap_epoxy_gles2_dlsym(name);
}

bool gl_context_callable(const gl_context *context, cs_error *error) {
  (void)context;
  return epoxy_is_desktop_gl() || !os_find_loaded_library("libepoxy-0.dll") ||
         cs_fail(
             error, CS_ERROR_DEVICE,
             "the context is OpenGL ES, which libepoxy's DLL cannot call; use the modules of `make windows`");
}

bool gl_platform_ready(cs_error *error) {
  (void)error;
  return true;
}

bool gl_host_may_open_window(void) {
  return false;
}

gl_context gl_context_current(void) {
  HGLRC handle = wglGetCurrentContext();
  return handle ? (gl_context){.platform = &gl_wgl, .display = wglGetCurrentDC(), .handle = handle}
                : (gl_context){0};
}

static bool is_current(const gl_context *context) {
  return wglGetCurrentContext() == context->handle;
}

static bool make_current(const gl_context *context) {
  return wglMakeCurrent(context->handle ? context->display : NULL, context->handle);
}

const gl_platform gl_wgl = {.name = CS_WGL,
                            .current = gl_context_current,
                            .is_current = is_current,
                            .make_current = make_current,
                            .create_shared = create_shared,
                            .destroy = gl_context_destroy};
#endif
