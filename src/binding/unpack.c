// Bytes to Lua values.
#include "binding.h"

#include <inttypes.h>
#include <string.h>

static void push_integer(lua_State *L, cs_scalar scalar, const char *source) {
  uint64_t bits = cs_load_integer(scalar, source);
  bool negative = cs_scalars[scalar].least < 0 && (int64_t)bits < 0;
  uint64_t size = negative ? -bits : bits;
  if (scalar == CS_BOOL) {
    lua_pushboolean(L, bits != 0);
  } else if (size - (negative && CS_LARGEST_EXACT_INTEGER == INT64_MAX) <= CS_LARGEST_EXACT_INTEGER) {
    lua_pushinteger(L, (lua_Integer)bits);
  } else {
    char digits[24]; // a number would be rounded or wrapped
    (void)snprintf(digits, sizeof digits, "%s%" PRIu64, negative ? "-" : "", size);
    lua_pushstring(L, digits);
  }
}

static inline void push_scalar(lua_State *L, cs_scalar scalar, const char *source) {
  if (scalar == CS_FLOAT) {
    float number;
    memcpy(&number, source, sizeof number);
    lua_pushnumber(L, number);
  } else if (scalar <= CS_UINT) {
    lua_pushinteger(L, (lua_Integer)cs_load_integer(scalar, source));
  } else if (cs_is_integer(scalar)) {
    push_integer(L, scalar, source);
  } else {
    lua_pushnumber(L, cs_load_number(scalar, source));
  }
}

static void push_value(lua_State *L, const cs_codec *codec, const char *source);

static void push_list(lua_State *L, const cs_codec *element, const char *source, uint64_t stride,
                      size_t count) {
  lua_createtable(L, (int)count, 0);
  int list = lua_gettop(L);
  for (size_t i = 1; i <= count; i++, source += stride) {
    if (element->kind == CS_CODEC_SCALAR) {
      push_scalar(L, element->scalar, source);
    } else {
      push_value(L, element, source);
    }
    cs_set_entry(L, list, i);
  }
}

static void push_value(lua_State *L, const cs_codec *codec, const char *source) {
  switch (codec->kind) {
  case CS_CODEC_SCALAR:
    push_scalar(L, codec->scalar, source);
    break;
  case CS_CODEC_LIST:
    push_list(L, codec->element, source, codec->stride, codec->count);
    break;
  case CS_CODEC_STRUCT:
    lua_createtable(L, 0, (int)codec->count);
    for (const cs_codec_field *field = codec->fields; field < codec->fields + codec->count; field++) {
      push_value(L, field->codec, source + field->offset);
      lua_setfield(L, -2, field->name);
    }
    break;
  default:
    lua_pushlstring(L, source, codec->size);
  }
}

typedef struct {
  const cs_codec *codec;
  const char *source;
  uint64_t stride;
  size_t count;
} elements;

// (codec, stride, bytes)
static elements check_elements(lua_State *L) {
  const cs_codec *codec = cs_check_codec(L, 1);
  uint64_t stride = cs_check_size(L, 2);
  cs_bytes bytes = cs_check_bytes(L, 3);
  luaL_argcheck(L, stride && stride >= codec->size && bytes.size / stride <= INT32_MAX - CS_CODEC_STACK, 2,
                "bad stride");
  return (elements){codec, bytes.start, stride, bytes.size / stride};
}

// (codec, stride, bytes) -> list
static int unpack_elements(lua_State *L) {
  elements all = check_elements(L);
  luaL_checkstack(L, CS_CODEC_STACK, NULL);
  push_list(L, all.codec, all.source, all.stride, all.count);
  return 1;
}

// (codec, stride, bytes) -> each element as a result
static int unpack_values(lua_State *L) {
  elements all = check_elements(L);
  bool is_scalar = all.codec->kind == CS_CODEC_SCALAR;
  cs_scalar scalar = all.codec->scalar;
  luaL_checkstack(L, (int)all.count + (is_scalar ? 0 : CS_CODEC_STACK), NULL);
  for (size_t i = 0; i < all.count; i++, all.source += all.stride) {
    if (is_scalar) {
      push_scalar(L, scalar, all.source);
    } else {
      push_value(L, all.codec, all.source);
    }
  }
  return (int)all.count;
}

const luaL_Reg cs_unpack_functions[] = {
    {"unpack_elements", unpack_elements}, {"unpack_values", unpack_values}, {NULL, NULL}};
