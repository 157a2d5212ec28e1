// Makes the n-th call that our modules make to a driver or an allocator fail, and tracks what those calls
// hand out. It rewrites the modules' tables of imports, so the drivers' own calls are left alone.
#define _GNU_SOURCE
#include <lauxlib.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#ifdef _WIN32
#include <windows.h>
#else
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>
#endif

// Every function of interest takes integers and pointers only, so one signature serves them all.
#define PARAMETERS                                                                                           \
  intptr_t a, intptr_t b, intptr_t c, intptr_t d, intptr_t e, intptr_t f, intptr_t g, intptr_t h,            \
      intptr_t i, intptr_t j, intptr_t k, intptr_t l, intptr_t m, intptr_t n, intptr_t o
#define EACH(x) x(0), x(1), x(2), x(3), x(4), x(5), x(6), x(7), x(8), x(9), x(10), x(11), x(12), x(13), x(14)
typedef intptr_t (*function)(PARAMETERS);

enum { MOST_HOOKS = 256, MOST_LIVE = 1 << 16 };

// spec/reliability/faults.lua says what the fields mean.
typedef struct {
  const char *name;
  function original, *pointer, stand_in;
  int fails, family, status_at, makes, retains, frees, names_at;
} hook;

enum { NEVER, WITH_NULL, WITH_STATUS, WITH_GL_ERROR, REPORTS_GL_ERROR, WORKS_WITH_GL_ERROR };
enum { RESULT = -1 };
enum { INTERRUPT = 1 }; // as the status: the call works, but Ctrl-C is pressed during it

static hook hooks[MOST_HOOKS];
static int hook_count;
static struct {
  const hook *maker;
  intptr_t handle;
} live[MOST_LIVE];
static int live_count;
static long countdown, status, gl_error;
static const char *victim;

static void *address(intptr_t value) {
  return (void *)value; // NOLINT(performance-no-int-to-ptr)
}

static void track(const hook *h, intptr_t handle, bool made) {
  if (made && handle && live_count < MOST_LIVE) {
    live[live_count].maker = h;
    live[live_count++].handle = handle;
  }
  for (int i = live_count - 1; !made && i >= 0; i--) {
    if (live[i].handle != handle || live[i].maker->family != h->family) continue;
    live[i] = live[--live_count];
    return;
  }
}

static intptr_t fail(const hook *h, const intptr_t *values) {
  victim = h->name;
  if (h->fails == WITH_GL_ERROR || h->fails == WORKS_WITH_GL_ERROR) gl_error = status;
  if (h->status_at) *(int *)address(values[h->status_at - 1]) = (int)status;
  return h->fails == WITH_STATUS ? status : 0;
}

static intptr_t intercept(const hook *h, const intptr_t *values) {
  if (h->fails == REPORTS_GL_ERROR && gl_error) {
    long code = gl_error;
    gl_error = 0;
    return code;
  }
  bool is_chosen = h->fails != NEVER && h->fails != REPORTS_GL_ERROR && --countdown == 0;
  if (is_chosen && status == INTERRUPT) {
    (void)raise(SIGINT);
  } else if (is_chosen) {
    intptr_t failure = fail(h, values);
    if (h->fails != WORKS_WITH_GL_ERROR) return failure;
  }
#define VALUE(index) values[index]
  intptr_t result = (h->pointer ? *h->pointer : h->original)(EACH(VALUE));
  if (h->names_at) {
    for (int i = 0; i < (int)values[0]; i++)
      track(h, ((unsigned *)address(values[h->names_at - 1]))[i], h->makes);
    return result;
  }
  intptr_t mask = h->pointer && !strstr(h->name, "Sync") ? (intptr_t)UINT32_MAX : -1; // a GL name
  if (h->frees) track(h, values[h->frees - 1] & mask, false);
  if (h->retains) track(h, values[h->retains - 1], true);
  if (h->makes == RESULT) track(h, result & mask, true);
  if (h->makes > 0 && values[h->makes - 1]) track(h, *(intptr_t *)address(values[h->makes - 1]), true);
  return result;
}

// It reads more arguments than its caller passed.
#define STUB(x, y)                                                                                           \
  __attribute__((no_sanitize_address)) static intptr_t stub_##x##y(PARAMETERS) {                             \
    return intercept(&hooks[0x##x##y], (intptr_t[]){a, b, c, d, e, f, g, h, i, j, k, l, m, n, o});           \
  }
#define NAME(x, y) stub_##x##y,
// clang-format off
#define ROW(do, x) do(x, 0) do(x, 1) do(x, 2) do(x, 3) do(x, 4) do(x, 5) do(x, 6) do(x, 7) \
                   do(x, 8) do(x, 9) do(x, A) do(x, B) do(x, C) do(x, D) do(x, E) do(x, F)
#define ALL(do) ROW(do, 0) ROW(do, 1) ROW(do, 2) ROW(do, 3) ROW(do, 4) ROW(do, 5) ROW(do, 6) ROW(do, 7) \
                ROW(do, 8) ROW(do, 9) ROW(do, A) ROW(do, B) ROW(do, C) ROW(do, D) ROW(do, E) ROW(do, F)
ALL(STUB)
static const function stubs[MOST_HOOKS] = {ALL(NAME)};
// clang-format on

static int field(lua_State *L, const char *key) {
  lua_getfield(L, -1, key);
  int value = (int)lua_tointeger(L, -1);
  lua_pop(L, 1);
  return value;
}

// Returns null if the rule, which is the second argument, has nothing for that name.
static hook *add_hook(lua_State *L, const char *name) {
  lua_pushvalue(L, 2);
  lua_pushstring(L, name);
  lua_call(L, 1, 1);
  if (!lua_istable(L, -1)) {
    lua_pop(L, 1);
    return NULL;
  }
  if (hook_count == MOST_HOOKS) luaL_error(L, "too many hooks");
  hook *h = &hooks[hook_count];
  *h = (hook){.name = name,
              .stand_in = stubs[hook_count++],
              .fails = field(L, "fails"),
              .family = field(L, "family"),
              .status_at = field(L, "status_at"),
              .makes = field(L, "makes"),
              .retains = field(L, "retains"),
              .frees = field(L, "frees"),
              .names_at = field(L, "names_at")};
  lua_pop(L, 1);
  return h;
}

#ifdef _WIN32
static void overwrite(void **import, void *value) {
  VirtualProtect(import, sizeof *import, PAGE_READWRITE, &(DWORD){0});
  *import = value;
}

// libepoxy is inside the module there, so it is handed the stand-ins when it looks its functions up.
static void *stand_in_for(const char *name, void *found) {
  for (hook *h = hooks; found && h < hooks + hook_count; h++) {
    if (!h->pointer || strcmp(h->name + strlen("epoxy_"), name) != 0) continue;
    h->original = found;
    return h->stand_in;
  }
  return found;
}

static void *find_exported(HMODULE library, const char *name) {
  return stand_in_for(name, GetProcAddress(library, name));
}

static void *find_in_driver(const char *name) {
  return stand_in_for(name, wglGetProcAddress(name));
}

// (the path of a loaded module, rule, the names of libepoxy's that it uses)
int faults_hook(lua_State *L) {
  // The module calls the stand-ins until the process ends.
  GetModuleHandleExA(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                     (const char *)hooks, &(HMODULE){0});
  char *module = (char *)LoadLibraryA(luaL_checkstring(L, 1));
  IMAGE_NT_HEADERS *headers = (void *)(module + ((IMAGE_DOS_HEADER *)module)->e_lfanew);
  IMAGE_IMPORT_DESCRIPTOR *library =
      (void *)(module + headers->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_IMPORT].VirtualAddress);
  for (; library->Name; library++) {
    void **import = (void *)(module + library->FirstThunk);
    for (uintptr_t *entry = (void *)(module + library->OriginalFirstThunk); *entry; entry++, import++) {
      const char *name = (const char *)((IMAGE_IMPORT_BY_NAME *)(module + *entry))->Name;
      hook *h = add_hook(L, name + (name[0] == '_'));
      if (h) h->original = *import;
      if (h) overwrite(import, h->stand_in);
      if (!strcmp(name, "GetProcAddress")) overwrite(import, find_exported);
      if (!strcmp(name, "wglGetProcAddress")) overwrite(import, find_in_driver);
    }
  }
  for (int i = 3; i <= lua_gettop(L); i++) {
    hook *h = add_hook(L, strdup(lua_tostring(L, i)));
    if (h) h->pointer = &h->original;
  }
  return 0;
}
#else
// libepoxy's functions are variables that hold pointers.
static void replace(hook *h, void **import) {
  bool is_variable = !strncmp(h->name, "epoxy_", strlen("epoxy_"));
  h->original = (function)*import;
  h->pointer = is_variable ? *import : NULL;
  size_t page = (size_t)sysconf(_SC_PAGESIZE);
  mprotect((char *)import - (uintptr_t)import % page, page, PROT_READ | PROT_WRITE);
  *import = is_variable ? (void *)&h->stand_in : (void *)h->stand_in;
}

// (the path of a loaded module, rule): `rule(symbol)` gives the fields of a hook, or nothing.
int faults_hook(lua_State *L) {
  struct link_map *module = dlopen(luaL_checkstring(L, 1), RTLD_NOW | RTLD_NOLOAD);
  if (!module) return luaL_argerror(L, 1, "not loaded");
  intptr_t tags[DT_NUM] = {0};
  for (const ElfW(Dyn) *entry = module->l_ld; entry->d_tag != DT_NULL; entry++) {
    if (entry->d_tag < DT_NUM) tags[entry->d_tag] = (intptr_t)entry->d_un.d_ptr;
  }
  const ElfW(Sym) *symbols = address(tags[DT_SYMTAB]);
  const ElfW(Rela) *imports = address(tags[DT_RELA]);
  for (size_t i = 0; symbols && imports && i < (size_t)tags[DT_RELASZ] / sizeof *imports; i++) {
    const char *name = address(tags[DT_STRTAB] + symbols[ELF64_R_SYM(imports[i].r_info)].st_name);
    hook *h = add_hook(L, name);
    if (h) replace(h, address((intptr_t)(module->l_addr + imports[i].r_offset)));
  }
  return 0;
}
#endif

static lua_Alloc lua_allocator;
static long lua_countdown;

// Once it has failed it goes on failing, since Lua collects and tries again.
static void *allocate(void *state, void *block, size_t old_size, size_t size) {
  bool grows = size > (block ? old_size : 0);
  if (!grows || lua_countdown <= 0 || (lua_countdown > 1 && lua_countdown--))
    return lua_allocator(state, block, old_size, size);
  victim = "Lua's allocator";
  return NULL;
}

// (n, status, work) -> the name of what failed, if anything did; then the results of pcall(work).
// With no status it is Lua's n-th allocation that fails.
int faults_run(lua_State *L) {
  void *state;
  lua_allocator = lua_getallocf(L, &state);
  status = lua_tointeger(L, 2);
  *(status ? &countdown : &lua_countdown) = luaL_checkinteger(L, 1);
  victim = NULL;
  lua_setallocf(L, allocate, state);
  bool ok = lua_pcall(L, 0, 1, 0) == 0;
  lua_setallocf(L, lua_allocator, state);
  countdown = lua_countdown = 0;
  lua_pushstring(L, victim);
  lua_pushboolean(L, ok);
  lua_pushvalue(L, 3);
  return 3;
}

// () -> for each handle and block that is still alive, the function that made it
int faults_live(lua_State *L) {
  lua_newtable(L);
  for (int i = 0; i < live_count; i++) {
    lua_pushstring(L, live[i].maker->name);
    lua_rawseti(L, -2, i + 1);
  }
  return 1;
}
