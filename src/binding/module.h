// What every one of our C modules needs at its edge to Lua.
#ifndef CS_MODULE_H
#define CS_MODULE_H

#include "../core/error.h"
#include "../os/os.h"
#include "compat.h"

// Returns `nil, kind, message`; the Lua layer raises.
static inline int cs_push_failure(lua_State *L, const cs_error *error) {
  static const char *const kinds[] = {"argument", "compile",     "link",     "memory", "device",
                                      "device",   "unsupported", "lifetime", "io"};
  lua_pushnil(L);
  lua_pushstring(L, kinds[error->kind]);
  lua_pushstring(L, error->message);
  return 3;
}

static inline int cs_push_status(lua_State *L, bool ok, const cs_error *error) {
  if (!ok) return cs_push_failure(L, error);
  lua_pushboolean(L, true);
  return 1;
}

// The Lua layer has checked users' numbers, so a bad one here is the library's own mistake.
static inline uint64_t cs_check_size(lua_State *L, int index) {
  lua_Number number = lua_tonumber(L, index);
  luaL_argcheck(L, number >= 0 && number <= 0x1p53, index, "not a size");
  return (uint64_t)number;
}

static inline void cs_set_integer(lua_State *L, const char *key, int64_t value) {
  lua_pushinteger(L, (lua_Integer)value);
  lua_setfield(L, -2, key);
}

static inline void cs_set_string(lua_State *L, const char *key, const char *value) {
  lua_pushstring(L, value);
  lua_setfield(L, -2, key);
}

static inline void cs_set_boolean(lua_State *L, const char *key, bool value) {
  lua_pushboolean(L, value);
  lua_setfield(L, -2, key);
}

#endif
