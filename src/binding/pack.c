// Lua values to bytes. Each function takes the value on top of the stack, and leaves it there if it succeeds.
#include "binding.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LUAJIT_CDATA = 10, BATCH = 64, ROW = 3 /* where pack_elements has its list */ };

typedef struct {
  lua_State *L;
  bool takes_booleans; // for integers, since OpenCL has no bool parameters
  bool has_path;       // the message begins with the path to the bad value
  cs_error *error;
  size_t skipped; // the elements in the rows before this one, which messages count too
} packer;

static bool pack(packer *p, const cs_codec *codec, char *target, int type);

// Prefixes the message with one step of the path to the bad value.
CS_PRINTF(2, 3) static bool fail_inside(packer *p, const char *format, ...) {
  char step[128];
  va_list values;
  va_start(values, format);
  (void)vsnprintf(step, sizeof step, format, values);
  va_end(values);
  cs_error inner = *p->error;
  cs_describe(p->error, CS_ERROR_ARGUMENT, "%s%s %.380s", step, p->has_path ? "," : ":", inner.message);
  p->has_path = true;
  return false;
}

static bool mismatch(packer *p, const char *expected) {
  lua_State *L = p->L;
  if (lua_type(L, -1) == LUA_TNUMBER) {
    lua_pushvalue(L, -1);
    return cs_fail(p->error, CS_ERROR_ARGUMENT, "expected %s, not %s", expected, lua_tostring(L, -1));
  }
  const char *article = lua_isnil(L, -1) ? "" : "a ";
  return cs_fail(p->error, CS_ERROR_ARGUMENT, "expected %s, not %s%s", expected, article,
                 luaL_typename(L, -1));
}

static bool integer_mismatch(packer *p, cs_scalar scalar) {
  char expected[128];
  (void)snprintf(expected, sizeof expected, "a whole number from %" PRId64 " to %" PRIu64 " (%s)",
                 cs_scalars[scalar].least, cs_scalars[scalar].most, cs_scalar_names[scalar]);
  return mismatch(p, scalar == CS_BOOL ? "true or false" : expected);
}

// A 64-bit integer beyond Lua's numbers comes as decimal digits, or on LuaJIT as cdata.
static bool parse_wide(lua_State *L, int type, bool *negative, uint64_t *size) {
  bool boxed = type == LUAJIT_CDATA && luaL_callmeta(L, -1, "__tostring");
  const char *text = lua_tostring(L, -1);
  bool ok = false;
  if (text) {
    *negative = *text == '-';
    const char *digits = text + *negative;
    char *end;
    errno = 0;
    *size = strtoull(digits, &end, 10);
    bool ends_well = boxed ? !strcmp(end, "LL") || !strcmp(end, "ULL") : !*end && *size > (uint64_t)1 << 53;
    ok = *digits >= '0' && *digits <= '9' && errno == 0 && ends_well;
  }
  if (boxed) lua_pop(L, 1);
  return ok;
}

static bool pack_integer(packer *p, cs_scalar scalar, char *target, int type) {
  lua_State *L = p->L;
  bool negative = false;
  uint64_t size = 0;
  if (type == LUA_TNUMBER && lua_isinteger(L, -1)) {
    int64_t integer = lua_tointeger(L, -1);
    negative = integer < 0;
    size = negative ? -(uint64_t)integer : (uint64_t)integer;
  } else if (type == LUA_TNUMBER) {
    double number = lua_tonumber(L, -1);
    negative = number < 0;
    size = fabs(number) < 0x1p64 ? (uint64_t)fabs(number) : 0;
    if ((double)size != fabs(number)) return integer_mismatch(p, scalar);
  } else if (type == LUA_TBOOLEAN && (scalar == CS_BOOL || p->takes_booleans)) {
    size = (uint64_t)lua_toboolean(L, -1);
  } else if (cs_scalars[scalar].size < 8 || !parse_wide(L, type, &negative, &size)) {
    return integer_mismatch(p, scalar);
  }
  if (size > (negative ? -(uint64_t)cs_scalars[scalar].least : cs_scalars[scalar].most)) {
    return integer_mismatch(p, scalar);
  }
  cs_store_integer(scalar, target, negative ? -size : size);
  return true;
}

static inline bool pack_scalar(packer *p, cs_scalar scalar, char *target, int type) {
  if (type != LUA_TNUMBER)
    return cs_is_integer(scalar) ? pack_integer(p, scalar, target, type) : mismatch(p, "a number");
  double number = lua_tonumber(p->L, -1);
  if (cs_is_integer(scalar)) {
    // A double holds every integer of this size exactly.
    bool is_plain = fabs(number) < 0x1p32 && number >= (double)cs_scalars[scalar].least &&
                    number <= (double)cs_scalars[scalar].most && (double)(int64_t)number == number;
    if (is_plain) cs_store_integer(scalar, target, (uint64_t)(int64_t)number);
    return is_plain || pack_integer(p, scalar, target, type);
  }
  if (scalar == CS_FLOAT) {
    memcpy(target, &(float){(float)number}, sizeof(float));
    return true;
  }
  // A normalised type takes what rounds into its range, such as a sum that came out a little over 1.
  double most = (double)cs_scalars[scalar].most;
  double least = (double)cs_scalars[scalar].least;
  if (most > 0 && !(number * most >= least - 0.5 && number * most <= most + 0.5)) {
    if (least < 0) return mismatch(p, "a number from -1 to 1 (scale or clamp it first)");
    return mismatch(p, scalar == CS_UNORM8 ? "a number from 0 to 1 (divide bytes by 255, and clamp the rest)"
                                           : "a number from 0 to 1 (scale or clamp it first)");
  }
  cs_store_number(scalar, target, number);
  return true;
}

// Packs `count` entries from the index `first` on. Scalars are popped in batches, which is much
// quicker.
static bool pack_entries(packer *p, int list, const cs_codec *element, char *target, uint64_t stride,
                         size_t first, size_t count, const char *noun) {
  lua_State *L = p->L;
  bool is_scalar = element->kind == CS_CODEC_SCALAR;
  int pushed = 0;
  for (size_t i = 0; i < count; i++, target += stride) {
    int type = cs_push_entry(L, list, first + i);
    if (!(is_scalar ? pack_scalar(p, element->scalar, target, type) : pack(p, element, target, type))) {
      return fail_inside(p, "%s %zu", noun, first + i + (list == ROW ? p->skipped : 0));
    }
    if (++pushed == BATCH || !is_scalar || i + 1 == count) {
      lua_pop(L, pushed);
      pushed = 0;
    }
  }
  return true;
}

// Pushes the field of the table on top of the stack whose name is that letter, and returns its type.
static int push_component(lua_State *L, const char *letter) {
  lua_pushlstring(L, letter, 1);
  lua_rawget(L, -2);
  return lua_type(L, -1);
}

static bool has_component(lua_State *L, const char *letter) {
  bool found = push_component(L, letter) != LUA_TNIL;
  lua_pop(L, 1);
  return found;
}

// A vector with named components: { x = 1, y = 2 }, which is also how computeshader.lang holds one.
static bool pack_components(packer *p, const cs_codec *codec, char *target, const char *letters) {
  for (size_t i = 0; i < 4; i++, target += i < codec->count ? codec->stride : 0) {
    int type = push_component(p->L, letters + i);
    if (i >= codec->count && type != LUA_TNIL) {
      return cs_fail(p->error, CS_ERROR_ARGUMENT, "expected %" PRIu64 " components, but there is a \"%c\"",
                     codec->count, letters[i]);
    }
    if (i < codec->count && !pack_scalar(p, codec->element->scalar, target, type)) {
      return fail_inside(p, "component \"%c\"", letters[i]);
    }
    lua_pop(p->L, 1);
  }
  return true;
}

// A matrix of computeshader.lang, whose columns count from 0.
static bool is_matrix(lua_State *L) {
  if (!luaL_getmetafield(L, -1, "__name")) return false;
  bool found = lua_type(L, -1) == LUA_TSTRING && !strcmp(lua_tostring(L, -1), "Matrix");
  lua_pop(L, 1);
  if (!found) return false;
  found = cs_push_entry(L, lua_gettop(L), 0) != LUA_TNIL;
  lua_pop(L, 1);
  return found;
}

static bool pack_list(packer *p, const cs_codec *codec, char *target, int type) {
  size_t length = type == LUA_TTABLE ? lua_rawlen(p->L, -1) : 0;
  size_t first = 1;
  if (type == LUA_TTABLE && codec->element->kind != CS_CODEC_SCALAR && is_matrix(p->L)) {
    first = 0;
    length++;
  } else if (type == LUA_TTABLE && length == 0 && codec->count <= 4 &&
             codec->element->kind == CS_CODEC_SCALAR) {
    if (has_component(p->L, "x")) return pack_components(p, codec, target, "xyzw");
    if (has_component(p->L, "r")) return pack_components(p, codec, target, "rgba");
  }
  if (length != codec->count || type != LUA_TTABLE) {
    char expected[64];
    (void)snprintf(expected, sizeof expected, "a list of %" PRIu64, codec->count);
    if (type != LUA_TTABLE) return mismatch(p, expected);
    return cs_fail(p->error, CS_ERROR_ARGUMENT, "expected %s, not of %zu", expected, length);
  }
  return pack_entries(p, lua_gettop(p->L), codec->element, target, codec->stride, first, length, "entry");
}

static const cs_codec_field *find_field(lua_State *L, const cs_codec *codec, int key) {
  if (lua_type(L, key) != LUA_TSTRING) return NULL;
  size_t size;
  const char *name = lua_tolstring(L, key, &size);
  for (size_t i = 0; i < codec->count; i++) {
    const cs_codec_field *field = &codec->fields[i];
    if (field->name == name || (field->name_size == size && !memcmp(field->name, name, size))) return field;
  }
  return NULL;
}

static bool unknown_field(packer *p, const cs_codec *codec, int key) {
  if (lua_type(p->L, key) == LUA_TSTRING) {
    return cs_fail(p->error, CS_ERROR_ARGUMENT, "unknown field \"%.100s\"", lua_tostring(p->L, key));
  }
  return cs_fail(p->error, CS_ERROR_ARGUMENT, "a struct goes by field name, like { %.100s = ... }",
                 codec->count ? codec->fields[0].name : "name");
}

static bool missing_field(packer *p, const cs_codec *codec) {
  const cs_codec_field *field = codec->fields;
  for (; field < codec->fields + codec->count - 1; field++) {
    lua_pushlstring(p->L, field->name, field->name_size);
    lua_rawget(p->L, -2);
    if (lua_isnil(p->L, -1)) break;
    lua_pop(p->L, 1);
  }
  return cs_fail(p->error, CS_ERROR_ARGUMENT, "the field \"%.100s\" is missing", field->name);
}

static bool pack_struct(packer *p, const cs_codec *codec, char *target) {
  lua_State *L = p->L;
  size_t found = 0;
  for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1), found++) {
    const cs_codec_field *field = find_field(L, codec, -2);
    if (!field) return unknown_field(p, codec, -2);
    if (!pack(p, field->codec, target + field->offset, lua_type(L, -1))) {
      return fail_inside(p, "field \"%.100s\"", field->name);
    }
  }
  return found == codec->count || missing_field(p, codec);
}

static bool pack(packer *p, const cs_codec *codec, char *target, int type) {
  if (codec->kind == CS_CODEC_SCALAR) return pack_scalar(p, codec->scalar, target, type);
  if (codec->kind == CS_CODEC_LIST) return pack_list(p, codec, target, type);
  if (codec->kind == CS_CODEC_STRUCT && type == LUA_TTABLE) return pack_struct(p, codec, target);
  if (type == LUA_TSTRING && lua_rawlen(p->L, -1) == codec->size) {
    memcpy(target, lua_tostring(p->L, -1), codec->size);
    return true;
  }
  char expected[96];
  (void)snprintf(expected, sizeof expected, "%sa string of %" PRIu64 " bytes",
                 codec->kind == CS_CODEC_STRUCT ? "a table of fields or " : "", codec->size);
  if (type != LUA_TSTRING) return mismatch(p, expected);
  return cs_fail(p->error, CS_ERROR_ARGUMENT, "expected %s, not of %zu", expected,
                 (size_t)lua_rawlen(p->L, -1));
}

// The message starts with the separator that should follow the value's name.
static bool pack_named(packer *p, const cs_codec *codec, char *target) {
  if (codec->kind != CS_CODEC_SCALAR) {
    if (!lua_checkstack(p->L, CS_CODEC_STACK)) return cs_out_of_memory(p->error);
    memset(target, 0, codec->size);
  }
  return pack(p, codec, target, lua_type(p->L, -1)) || fail_inside(p, "%s", "");
}

bool cs_pack_argument(lua_State *L, const cs_codec *codec, void *target, cs_error *error) {
  return pack_named(&(packer){.L = L, .takes_booleans = true, .error = error}, codec, target);
}

// (codec, value, is argument) -> string
static int pack_value(lua_State *L) {
  const cs_codec *codec = cs_check_codec(L, 1);
  cs_error error;
  packer p = {.L = L, .takes_booleans = lua_toboolean(L, 3), .error = &error};
  lua_settop(L, 2);
  char *target = cs_push_block(L, codec->size);
  lua_pushvalue(L, 2);
  if (!pack_named(&p, codec, target)) return cs_push_failure(L, &error);
  lua_pushlstring(L, target, codec->size);
  return 1;
}

// (codec, stride, list, count, flat, block, skipped): packs the list into the block, after so many elements.
// A flat list holds the numbers of `count` vectors.
static int pack_elements(lua_State *L) {
  const cs_codec *codec = cs_check_codec(L, 1);
  uint64_t stride = cs_check_size(L, 2);
  uint64_t count = cs_check_size(L, 4);
  bool flat = lua_toboolean(L, 5) && codec->kind == CS_CODEC_LIST;
  cs_bytes block = cs_check_bytes(L, 6);
  cs_error error;
  packer p = {.L = L, .error = &error, .skipped = cs_check_size(L, 7)};
  luaL_checktype(L, ROW, LUA_TTABLE);
  luaL_argcheck(L, stride >= codec->size, 2, "bad stride");
  luaL_argcheck(L, block.writable && (double)(p.skipped + count) * (double)stride <= (double)block.size, 6,
                "too small");
  luaL_checkstack(L, CS_CODEC_STACK, NULL);
  char *target = block.start + p.skipped * stride;
  if (codec->kind != CS_CODEC_SCALAR || stride > codec->size) memset(target, 0, count * stride);
  bool ok = flat || pack_entries(&p, ROW, codec, target, stride, 1, count, "element");
  for (size_t i = 0; flat && ok && i < count; i++, target += stride) {
    ok = pack_entries(&p, ROW, codec->element, target, codec->stride, i * codec->count + 1, codec->count,
                      "number");
  }
  return cs_push_status(L, ok, &error);
}

const luaL_Reg cs_pack_functions[] = {{"pack", pack_value}, {"pack_elements", pack_elements}, {NULL, NULL}};
