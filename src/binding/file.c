// Whole files. Lua's own io library cannot open a UTF-8 name on Windows, nor rename a file over another.
#include "binding.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static int push_reason(lua_State *L, const char *reason) {
  lua_pushnil(L);
  lua_pushstring(L, reason);
  return 2;
}

// The size is not asked for, since a pipe has none. Returns 0 or an errno; the caller frees `*bytes`.
static int read_stream(FILE *file, size_t most, char **bytes, size_t *size) {
  enum { FIRST_ROOM = 1 << 16 };
  for (size_t room = FIRST_ROOM; *size < most && !feof(file); room *= 2) {
    if (room > most) room = most;
    char *larger = realloc(*bytes, room);
    if (!larger) return ENOMEM;
    *bytes = larger;
    *size += fread(larger + *size, 1, room - *size, file);
    if (ferror(file)) return errno;
  }
  return 0;
}

// (path[, most bytes]) -> contents, or nil and a reason
static int read_file(lua_State *L) {
  size_t most = lua_isnoneornil(L, 2) ? SIZE_MAX : cs_check_size(L, 2);
  FILE *file = os_open_file(luaL_checkstring(L, 1), "rb");
  if (!file) return push_reason(L, strerror(errno));
  char *bytes = NULL;
  size_t size = 0;
  int failure = read_stream(file, most, &bytes, &size);
  (void)fclose(file);
  cs_error error;
  bool ok = !failure && cs_push_string(L, bytes ? bytes : "", size, &error);
  free(bytes);
  return ok ? 1 : push_reason(L, failure ? strerror(failure) : error.message);
}

// (path, the path of a draft that is written first, contents) -> true, or nil and a reason
static int write_file(lua_State *L) {
  size_t size;
  const char *path = luaL_checkstring(L, 1);
  const char *draft = luaL_checkstring(L, 2);
  const char *contents = luaL_checklstring(L, 3, &size);
  FILE *file = os_open_file(draft, "wb");
  if (!file) return push_reason(L, strerror(errno));
  int failure = fwrite(contents, 1, size, file) == size ? 0 : errno;
  if (fclose(file) != 0 && !failure) failure = errno;
  if (!failure && !os_replace_file(path, draft)) failure = errno;
  if (failure) {
    os_remove_file(draft);
    return push_reason(L, strerror(failure));
  }
  lua_pushboolean(L, true);
  return 1;
}

const luaL_Reg cs_file_functions[] = {{"read_file", read_file}, {"write_file", write_file}, {NULL, NULL}};
