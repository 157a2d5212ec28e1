// An OpenCL.dll that hands every call to Linux's loader. Wine's own stops at OpenCL 1.2, and has no
// clCompileProgram, clLinkProgram or functions of extensions. It takes no callbacks, and the library gives
// none.
//
// Built for Linux and preloaded beneath Wine, this file tells the DLL where dlopen and dlsym are.
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>

#ifndef _WIN32
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>

__attribute__((constructor)) static void publish(void) {
  char text[64];
  (void)snprintf(text, sizeof text, "%p %p", (void *)dlopen, (void *)dlsym);
  setenv("SPEC_LINUX_LOADER", text, 1);
}

// Wine's handler of SIGINT crashes on a thread that Wine did not make, such as PoCL's. So each thread starts
// with the signal blocked, and Wine unblocks it in its own.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int pthread_create(pthread_t *thread, const pthread_attr_t *settings, void *(*work)(void *), void *argument) {
  __typeof__(pthread_create) *create = dlsym(RTLD_NEXT, __func__);
  sigset_t interrupt;
  sigset_t before;
  sigemptyset(&interrupt);
  sigaddset(&interrupt, SIGINT);
  pthread_sigmask(SIG_BLOCK, &interrupt, &before);
  int status = create(thread, settings, work, argument);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  return status;
}
#else
#include <stdint.h>
#include <string.h>
#include <windows.h>

#define LINUX __attribute__((sysv_abi))

// OpenCL takes integers and pointers only, and fourteen at most, so one signature serves every function.
#define PARAMETERS                                                                                           \
  intptr_t a, intptr_t b, intptr_t c, intptr_t d, intptr_t e, intptr_t f, intptr_t g, intptr_t h,            \
      intptr_t i, intptr_t j, intptr_t k, intptr_t l, intptr_t m, intptr_t n
#define CALL(function) function(a, b, c, d, e, f, g, h, i, j, k, l, m, n)
typedef intptr_t(LINUX *linux_function)(PARAMETERS);

static void *(LINUX *linux_dlopen)(const char *name, int flags);
static void *(LINUX *linux_dlsym)(void *library, const char *name);

static void *find(const char *library, const char *name) {
  enum { LAZY = 1 };
  return linux_dlsym(linux_dlopen(library, LAZY), name);
}

// The makefile lists the functions of OpenCL's headers in EACH_FUNCTION.
#define X(name)                                                                                              \
  __declspec(dllexport) intptr_t name(PARAMETERS) {                                                          \
    static linux_function function;                                                                          \
    if (!function) function = find("libOpenCL.so.1", #name);                                                 \
    return CALL(function);                                                                                   \
  }
EACH_FUNCTION
#undef X

#define EACH_EXTENSION                                                                                       \
  X(clCreateFromGLBuffer)                                                                                    \
  X(clCreateFromGLRenderbuffer) X(clCreateFromGLTexture) X(clCreateProgramWithILKHR) X(clGetGLContextInfoKHR)

#define X(name)                                                                                              \
  static linux_function found_##name;                                                                        \
  static intptr_t call_##name(PARAMETERS) {                                                                  \
    return CALL(found_##name);                                                                               \
  }
EACH_EXTENSION
#undef X

__declspec(dllexport) void *clGetExtensionFunctionAddressForPlatform(void *platform, const char *wanted) {
  void *(LINUX * look_up)(void *, const char *) = find("libOpenCL.so.1", __func__);
  void *found = look_up(platform, wanted);
#define X(name)                                                                                              \
  if (found && !strcmp(wanted, #name)) return found_##name = found, call_##name;
  EACH_EXTENSION
#undef X
  return NULL;
}

static void *LINUX current_context(void) {
  return wglGetCurrentContext();
}

static void *LINUX current_device(void) {
  return wglGetCurrentDC();
}

static void(LINUX *layers_finish)(void);

static void finish(void) {
  layers_finish();
}

// The layer of cl_gl_sharing.c has to know WGL's context, and to see each glFinish.
static void serve_layer(const char *path) {
  void *(LINUX * introduce)(void *, void *) = find(path, "sharing_under_wine");
  if (!introduce) return;
  layers_finish = introduce(current_context, current_device);
  unsigned char jump[] = {0x48, 0xB8, [10] = 0xFF, 0xE0}; // mov rax, finish; jmp rax
  memcpy(jump + 2, &(void *){finish}, sizeof(void *));
  void *original = GetProcAddress(GetModuleHandleA("opengl32.dll"), "glFinish");
  VirtualProtect(original, sizeof jump, PAGE_EXECUTE_READWRITE, &(DWORD){0});
  memcpy(original, jump, sizeof jump);
}

BOOL WINAPI DllMain(HINSTANCE module, DWORD reason, void *reserved) {
  (void)module, (void)reserved;
  if (reason != DLL_PROCESS_ATTACH) return TRUE;
  char *text = getenv("SPEC_LINUX_LOADER");
  if (!text) return FALSE;
  linux_dlopen = (void *)strtoull(text, &text, 16);
  linux_dlsym = (void *)strtoull(text, NULL, 16);
  if (getenv("OPENCL_LAYERS")) serve_layer(getenv("OPENCL_LAYERS"));
  return TRUE;
}
#endif
