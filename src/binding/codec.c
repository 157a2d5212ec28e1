// Codecs: the layouts that Lua works out, in a form that C walks quickly. No part can lie outside its whole.
#include "binding.h"

static const char codec_tag;

const cs_codec *cs_to_codec(lua_State *L, int index) {
  return cs_to_tagged(L, index, &codec_tag);
}

const cs_codec *cs_check_codec(lua_State *L, int index) {
  const cs_codec *codec = cs_to_codec(L, index);
  luaL_argcheck(L, codec, index, "not a codec");
  return codec;
}

// Pushes the codec, and above it the table in which it keeps alive what it points at.
static cs_codec *push_codec(lua_State *L, uint64_t size, size_t field_count) {
  cs_codec *codec = lua_newuserdata(L, sizeof *codec + field_count * sizeof *codec->fields);
  *codec = (cs_codec){.header = {.tag = &codec_tag}, .kind = CS_CODEC_BYTES, .size = size};
  lua_newtable(L);
  lua_pushvalue(L, -1);
  lua_setuservalue(L, -3);
  return codec;
}

static int return_codec(lua_State *L) {
  lua_pop(L, 1);
  return 1;
}

// (size): a value that only a byte string can give
static int bytes_codec(lua_State *L) {
  push_codec(L, cs_check_size(L, 1), 0);
  return return_codec(L);
}

// (name)
static int scalar_codec(lua_State *L) {
  cs_scalar scalar = (cs_scalar)luaL_checkoption(L, 1, NULL, cs_scalar_names);
  cs_codec *codec = push_codec(L, cs_scalars[scalar].size, 0);
  codec->kind = CS_CODEC_SCALAR;
  codec->scalar = scalar;
  return return_codec(L);
}

// (size, element, count, stride)
static int list_codec(lua_State *L) {
  cs_codec *codec = push_codec(L, cs_check_size(L, 1), 0);
  codec->element = cs_check_codec(L, 2);
  codec->count = cs_check_size(L, 3);
  codec->stride = cs_check_size(L, 4);
  double end = ((double)codec->count - 1) * (double)codec->stride + (double)codec->element->size;
  luaL_argcheck(L, codec->count <= INT32_MAX && (!codec->count || end <= (double)codec->size), 1,
                "too small");
  codec->kind = CS_CODEC_LIST;
  lua_pushvalue(L, 2);
  cs_set_entry(L, -2, 1);
  return return_codec(L);
}

// (size, {name, offset, codec, name, offset, codec, ...})
static int struct_codec(lua_State *L) {
  luaL_checktype(L, 2, LUA_TTABLE);
  size_t count = lua_rawlen(L, 2) / 3;
  cs_codec *codec = push_codec(L, cs_check_size(L, 1), count);
  int kept = lua_gettop(L);
  for (size_t i = 0; i < count; i++) {
    cs_codec_field *field = &codec->fields[i];
    for (size_t part = 1; part <= 3; part++)
      cs_push_entry(L, 2, 3 * i + part);
    field->name = luaL_checklstring(L, kept + 1, &field->name_size);
    field->offset = cs_check_size(L, kept + 2);
    field->codec = cs_check_codec(L, kept + 3);
    luaL_argcheck(L, field->offset + field->codec->size <= codec->size, 1, "too small");
    for (size_t part = 3; part >= 1; part--)
      cs_set_entry(L, kept, 3 * i + part);
  }
  codec->kind = CS_CODEC_STRUCT;
  codec->count = count;
  return return_codec(L);
}

const luaL_Reg cs_codec_functions[] = {{"bytes_codec", bytes_codec},
                                       {"scalar_codec", scalar_codec},
                                       {"list_codec", list_codec},
                                       {"struct_codec", struct_codec},
                                       {NULL, NULL}};
