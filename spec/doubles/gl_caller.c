// A Lua module through which specs play a program that has its own OpenGL context: it calls any EGL, WGL or
// OpenGL function that takes whole numbers and pointers. It uses only what Lua 5.4 and LuaJIT have in common.
#include <lua.h>
#include <stdint.h>

enum { MOST_ARGUMENTS = 12, SCRATCH_SIZE = 1 << 16 };

static _Alignas(16) char scratch[SCRATCH_SIZE];

#ifdef _WIN32
#include <windows.h>

static void *find(const char *name) {
  static const char *const libraries[] = {"opengl32.dll", "gdi32.dll", "user32.dll", "msvcrt.dll"};
  void *exported = NULL;
  for (size_t i = 0; i < sizeof libraries / sizeof *libraries && !exported; i++)
    exported = (void *)GetProcAddress(LoadLibraryA(libraries[i]), name);
  return exported ? exported : (void *)wglGetProcAddress(name);
}
#else
#include <dlfcn.h>

static void *find(const char *name) {
  static void *egl;
  if (!egl) egl = dlopen("libEGL.so.1", RTLD_LAZY);
  void *(*address_of)(const char *) = dlsym(egl, "eglGetProcAddress");
  void *exported = dlsym(egl, name);
  return exported ? exported : address_of(name);
}
#endif

// (name, ...) -> the result as 32 bits, and as a pointer. `true` stands for the scratch memory.
static int call(lua_State *L) {
  intptr_t a[MOST_ARGUMENTS] = {0};
  for (int i = 0; i < MOST_ARGUMENTS; i++) {
    int type = lua_type(L, i + 2);
    a[i] = type == LUA_TSTRING    ? (intptr_t)lua_tolstring(L, i + 2, NULL)
           : type == LUA_TBOOLEAN ? (intptr_t)scratch
                                  : (intptr_t)lua_tonumberx(L, i + 2, NULL);
  }
  intptr_t (*function)(intptr_t, intptr_t, intptr_t, intptr_t, intptr_t, intptr_t, intptr_t, intptr_t,
                       intptr_t, intptr_t, intptr_t, intptr_t) = find(lua_tolstring(L, 1, NULL));
  intptr_t result = function(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11]);
  lua_pushinteger(L, (uint32_t)result);
  lua_pushinteger(L, result);
  return 2;
}

// (size[, address]) -> those bytes, by default of the scratch memory
static int peek(lua_State *L) {
  const char *address =
      (const char *)(intptr_t)lua_tonumberx(L, 2, NULL); // NOLINT(performance-no-int-to-ptr)
  lua_pushlstring(L, address ? address : scratch, (size_t)lua_tonumberx(L, 1, NULL));
  return 1;
}

// () -> call, peek, the scratch memory's address
int luaopen_gl_caller(lua_State *L) {
  lua_pushcclosure(L, call, 0);
  lua_pushcclosure(L, peek, 0);
  lua_pushinteger(L, (intptr_t)scratch);
  return 3;
}
