// Lets a Windows program under Wine run a command in the shell of the Linux beneath it.
#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#include <lauxlib.h>
#include <windows.h>

// (command) -> its exit status. It has the folder and the variables that Wine was started with.
static int run(lua_State *L) {
  LONG(WINAPI * spawn)
  (const char *const *, int) = (void *)GetProcAddress(GetModuleHandleA("ntdll.dll"), "__wine_unix_spawnvp");
  lua_pushinteger(L, spawn((const char *[]){"/bin/sh", "-c", luaL_checkstring(L, 1), NULL}, TRUE));
  return 1;
}

// The specs compare output byte for byte, so lines end as they do on Linux.
int luaopen_wine(lua_State *L) {
  _setmode(_fileno(stdout), _O_BINARY);
  _setmode(_fileno(stderr), _O_BINARY);
  lua_pushcfunction(L, run);
  return 1;
}
#endif
