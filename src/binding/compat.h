// Everything in which the C interfaces of Lua 5.4 and LuaJIT differ.
#ifndef CS_COMPAT_H
#define CS_COMPAT_H

#include <lauxlib.h>
#include <lua.h>
#include <stdbool.h>
#include <stdint.h>

#if LUA_VERSION_NUM >= 504

#define CS_LARGEST_EXACT_INTEGER INT64_MAX
// From this size on, an allocation is likely to be fresh from the system. malloc uses smaller ones again.
#define CS_FRESH_SIZE (4 << 20)

// Pushes t[index] and returns its type.
static inline int cs_push_entry(lua_State *L, int table, size_t index) {
  return lua_rawgeti(L, table, (lua_Integer)index);
}

static inline void cs_set_entry(lua_State *L, int table, size_t index) {
  lua_rawseti(L, table, (lua_Integer)index);
}

#else

#define CS_LARGEST_EXACT_INTEGER ((int64_t)1 << 53)
#define CS_FRESH_SIZE (128 << 10)
#define lua_rawlen lua_objlen
#define lua_getuservalue lua_getfenv // _G until it is set
#define lua_setuservalue lua_setfenv
#define lua_isinteger(L, index) false

static inline int cs_push_entry(lua_State *L, int table, size_t index) {
  lua_rawgeti(L, table, (int)index);
  return lua_type(L, -1);
}

static inline void cs_set_entry(lua_State *L, int table, size_t index) {
  lua_rawseti(L, table, (int)index);
}

#endif

#endif
