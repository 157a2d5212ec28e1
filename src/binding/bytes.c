// Host memory as Lua holds it: strings, scratch blocks and users' pointers.
#include "binding.h"

static const char block_tag;

char *cs_push_block(lua_State *L, uint64_t size) {
  cs_tagged *block = lua_newuserdata(L, sizeof *block + size);
  if (size >= CS_FRESH_SIZE) cs_host_prepare(block, sizeof *block + size);
  *block = (cs_tagged){.tag = &block_tag};
  return (char *)(block + 1);
}

cs_bytes cs_check_bytes(lua_State *L, int index) {
  cs_tagged *block = cs_to_tagged(L, index, &block_tag);
  if (block) return (cs_bytes){(char *)(block + 1), lua_rawlen(L, index) - sizeof *block, true};
  if (lua_type(L, index) == LUA_TSTRING) {
    return (cs_bytes){(char *)lua_tostring(L, index), lua_rawlen(L, index), false};
  }
  luaL_checktype(L, index, LUA_TTABLE);
  // C cannot read an FFI pointer, so that comes as a number.
  bool is_number = cs_push_entry(L, index, 1) == LUA_TNUMBER;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  char *start = is_number ? (char *)(uintptr_t)cs_check_size(L, -1) : lua_touserdata(L, -1);
  cs_push_entry(L, index, 2);
  cs_bytes bytes = {start, cs_check_size(L, -1), true};
  lua_pop(L, 2);
  return bytes;
}

typedef struct {
  lua_Alloc allocate;
  void *state;
  const char *bytes;
  size_t size;
} new_string;

// Page faults are most of the cost of a large string, and only its allocator sees it before Lua fills it.
static void *allocate_prepared(void *state, void *block, size_t old_size, size_t size) {
  const new_string *string = state;
  void *result = string->allocate(string->state, block, old_size, size);
  if (result && !block) cs_host_prepare(result, size);
  return result;
}

static int push_new_string(lua_State *L) {
  const new_string *string = lua_touserdata(L, 1);
  lua_pushlstring(L, string->bytes, string->size);
  return 1;
}

// On LuaJIT pushing a C function allocates, which could raise.
void cs_open_bytes(lua_State *L) {
  lua_pushlightuserdata(L, (void *)&block_tag);
  lua_pushcfunction(L, push_new_string);
  lua_rawset(L, LUA_REGISTRYINDEX);
}

bool cs_push_string(lua_State *L, const void *bytes, size_t size, cs_error *error) {
  new_string string = {.bytes = bytes, .size = size};
  lua_pushlightuserdata(L, (void *)&block_tag);
  lua_rawget(L, LUA_REGISTRYINDEX);
  lua_pushlightuserdata(L, &string);
  string.allocate = lua_getallocf(L, &string.state);
  if (size >= CS_FRESH_SIZE) lua_setallocf(L, allocate_prepared, &string);
  int status = lua_pcall(L, 1, 1, 0);
  lua_setallocf(L, string.allocate, string.state);
  if (status == 0) return true;
  bool was_interrupted =
      lua_type(L, -1) == LUA_TSTRING && strstr(lua_tostring(L, -1), "interrupted!"); // by Ctrl-C
  lua_pop(L, 1);
  if (was_interrupted) return cs_fail(error, CS_ERROR_IO, "interrupted!");
  return cs_fail(error, CS_ERROR_MEMORY, "Lua has no room for a string of %zu bytes; read it in parts", size);
}

cs_format cs_check_format(lua_State *L, int index) {
  cs_format format = {(cs_scalar)luaL_checkoption(L, index, NULL, cs_scalar_names),
                      cs_check_size(L, index + 1)};
  luaL_argcheck(L, format.channels >= 1 && format.channels <= 4, index + 1, "not 1 to 4 channels");
  return format;
}

// (size) -> block, its address
static int block(lua_State *L) {
  uint64_t size = cs_check_size(L, 1);
  char *start = cs_push_block(L, size);
  lua_pushlightuserdata(L, start);
  return 2;
}

// (light userdata) -> its address; nothing for another value
static int address(lua_State *L) {
  if (!lua_islightuserdata(L, 1)) return 0;
  lua_pushnumber(L, (lua_Number)(uintptr_t)lua_touserdata(L, 1));
  return 1;
}

// (bytes, scalar, channels, new scalar, new channels[, low, high]) -> block, its address
static int convert_pixels(lua_State *L) {
  cs_bytes source = cs_check_bytes(L, 1);
  cs_format from = cs_check_format(L, 2);
  cs_format to = cs_check_format(L, 4);
  bool scales = lua_isnumber(L, 6);
  double range[2] = {lua_tonumber(L, 6), lua_tonumber(L, 7)};
  size_t count = source.size / cs_pixel_size(from);
  char *target = cs_push_block(L, count * cs_pixel_size(to));
  cs_convert_pixels(target, to, source.start, from, count, scales ? range : NULL);
  lua_pushlightuserdata(L, target);
  return 2;
}

// (bytes, scalar, channels) -> least, greatest
static int pixel_range(lua_State *L) {
  cs_bytes source = cs_check_bytes(L, 1);
  cs_format format = cs_check_format(L, 2);
  double range[2];
  cs_pixel_range(source.start, format, source.size / cs_pixel_size(format), range);
  lua_pushnumber(L, range[0]);
  lua_pushnumber(L, range[1]);
  return 2;
}

// (bytes) -> string
static int to_string(lua_State *L) {
  cs_bytes source = cs_check_bytes(L, 1);
  cs_error error;
  return cs_push_string(L, source.start, source.size, &error) ? 1 : cs_push_failure(L, &error);
}

const luaL_Reg cs_bytes_functions[] = {{"block", block},
                                       {"address", address},
                                       {"convert_pixels", convert_pixels},
                                       {"pixel_range", pixel_range},
                                       {"to_string", to_string},
                                       {NULL, NULL}};
