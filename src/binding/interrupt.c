// Tells the Lua layer that Ctrl-C has stopped a device's kernels, and lets the REPL outlive it.
#include "binding.h"

#include <signal.h>

static const char handler_key;

static int do_nothing(lua_State *L) {
  (void)L;
  return 0;
}

// The interpreter's own handler has set a hook, which raises "interrupted!" at the next call. That call is
// made here, so that the Lua layer can raise the kernel's fuller message in its place.
// A debugger's hook looks the same but raises nothing, and must stop no kernel.
void cs_report_interrupt(lua_State *L, cs_device *device) {
  bool has_stopped = device->interrupted;
  device->interrupted = false;
  lua_pushlightuserdata(L, (void *)&handler_key);
  lua_rawget(L, LUA_REGISTRYINDEX);
  lua_pushcfunction(L, do_nothing);
  device->pins++; // a finalizer may release it meanwhile
  bool has_raised = lua_pcall(L, 0, 0, 0) != 0;
  if (has_raised && !has_stopped && !device->closing && cs_can_stop(device)) cs_stop_kernels(device);
  cs_device_unpin(device);
  if (has_raised || has_stopped) {
    lua_call(L, has_raised, 0);
  } else {
    lua_pop(L, 1);
  }
}

// (handler): it is called with what the interpreter raised, if anything.
static int on_interrupt(lua_State *L) {
  lua_pushlightuserdata(L, (void *)&handler_key);
  lua_pushvalue(L, 1);
  lua_rawset(L, LUA_REGISTRYINDEX);
  return 0;
}

// Both interpreters handle one Ctrl-C by raising an error, and let a second end the process. The first call
// notes their handler, and each later call puts it back.
static int rearm_interrupt(lua_State *L) {
  (void)L;
  static void (*handler)(int);
  static bool is_known;
  if (!is_known) handler = signal(SIGINT, SIG_IGN);
  is_known = true;
  (void)signal(SIGINT, handler);
  return 0;
}

// () -> whether someone is typing, who may also press Ctrl-C
static int has_terminal(lua_State *L) {
  lua_pushboolean(L, os_has_terminal());
  return 1;
}

const luaL_Reg cs_interrupt_functions[] = {{"on_interrupt", on_interrupt},
                                           {"rearm_interrupt", rearm_interrupt},
                                           {"has_terminal", has_terminal},
                                           {NULL, NULL}};
