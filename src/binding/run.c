// A run of a kernel, and the few steps before it that Lua 5.4 would take too long to interpret.
#include "run.h"

// (value) -> how many keys a table has; nothing for any other value
static int count_keys(lua_State *L) {
  if (!lua_istable(L, 1)) return 0;
  lua_Integer count = 0;
  for (lua_pushnil(L); lua_next(L, 1); lua_pop(L, 1))
    count++;
  lua_pushinteger(L, count);
  return 1;
}

// Reads the value at that index if it is a whole number that both interpreters hold exactly.
static inline bool to_whole(lua_State *L, int index, uint64_t least, uint64_t *whole) {
  lua_Number number = lua_type(L, index) == LUA_TNUMBER ? lua_tonumber(L, index) : -1;
  if (!(number >= 0 && number < 0x1p53)) return false;
  *whole = (uint64_t)(int64_t)number;
  return (lua_Number)(int64_t)*whole == number && *whole >= least;
}

unsigned cs_to_triple(lua_State *L, int index, uint64_t least, uint64_t fallback, uint64_t values[3]) {
  values[1] = values[2] = fallback;
  if (to_whole(L, index, least, &values[0])) return 1;
  if (!lua_istable(L, index)) return 0;
  unsigned count = 0;
  uint64_t last = 0;
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1), count++) {
    uint64_t axis;
    if (!to_whole(L, -2, 1, &axis) || axis > 3 || !to_whole(L, -1, least, &values[axis - 1])) return 0;
    if (axis > last) last = axis;
  }
  return count == last ? count : 0;
}

// (value, least, default) -> x, y, z, axes of a whole number or a list of up to three; nothing for the rest
static int triple(lua_State *L) {
  uint64_t values[3];
  unsigned axes = cs_to_triple(L, 1, cs_check_size(L, 2), cs_check_size(L, 3), values);
  if (!axes) return 0;
  for (int i = 0; i < 3; i++)
    lua_pushinteger(L, (lua_Integer)values[i]);
  lua_pushinteger(L, axes);
  return 4;
}

static const char launch_tag;

cs_launch_box *cs_check_launch(lua_State *L, int index) {
  cs_launch_box *box = cs_to_tagged(L, index, &launch_tag);
  luaL_argcheck(L, box, index, "not a launch");
  return box;
}

// (origin) -> launch
static int launch_new(lua_State *L) {
  uint32_t origin = (uint32_t)cs_check_size(L, 1);
  cs_launch_box *box = lua_newuserdata(L, sizeof *box);
  *box = (cs_launch_box){.header.tag = &launch_tag, .launch.dimensions = 1, .size[3] = origin};
  return 1;
}

// (launch, groups x 3[, items x 3[, dimensions, group size x 3, offset x 3]]): what is left out stays.
static int set_launch(lua_State *L) {
  enum { GROUPS = 2, ITEMS = GROUPS + 3, DIMENSIONS = ITEMS + 3, GROUP_SIZE, OFFSET = GROUP_SIZE + 3 };
  cs_launch_box *box = cs_check_launch(L, 1);
  int given = lua_gettop(L);
  for (int axis = 0; axis < 3; axis++) {
    box->launch.groups[axis] = cs_check_size(L, GROUPS + axis);
    if (given >= ITEMS) box->size[axis] = (uint32_t)cs_check_size(L, ITEMS + axis);
    if (given < DIMENSIONS) continue;
    box->launch.group_size[axis] = cs_check_size(L, GROUP_SIZE + axis);
    box->launch.offset[axis] = cs_check_size(L, OFFSET + axis);
  }
  if (given < DIMENSIONS) return 0;
  lua_Integer dimensions = lua_tointeger(L, DIMENSIONS);
  luaL_argcheck(L, dimensions >= 1 && dimensions <= 3, DIMENSIONS, "not 1 to 3");
  box->launch.dimensions = (unsigned)dimensions;
  return 0;
}

// The arguments of `run`.
enum { KERNEL = 1, QUEUE, VALUES, CODECS, LAUNCH, INDIRECT };

cs_value_kind cs_value_kind_of(const cs_codec *codec) {
  if (!codec || codec->kind != CS_CODEC_SCALAR) return CS_ANY_VALUE;
  if (codec->scalar == CS_FLOAT) return CS_FLOAT_VALUE;
  return codec->scalar == CS_INT ? CS_INT_VALUE : codec->scalar == CS_UINT ? CS_UINT_VALUE : CS_ANY_VALUE;
}

static bool take_value(lua_State *L, cs_launch_box *box, size_t i, int type, cs_argument *argument,
                       cs_error *error) {
  cs_value_kind kind = i < CS_QUICK_SLOTS ? box->value_kinds[i] : CS_ANY_VALUE;
  if (type == LUA_TNUMBER && cs_convert_number(lua_tonumber(L, -1), kind, argument->inline_value)) {
    argument->bytes = argument->inline_value;
    argument->size = sizeof(uint32_t);
    return true;
  }
  if (type == LUA_TUSERDATA && lua_touserdata(L, -1) == box) {
    argument->bytes = box->size;
    argument->size = sizeof box->size;
    return true;
  }
  cs_push_entry(L, CODECS, i + 1);
  const cs_codec *codec = cs_to_codec(L, -1);
  lua_pop(L, 1);
  if (i < CS_QUICK_SLOTS) box->value_kinds[i] = (uint8_t)cs_value_kind_of(codec);
  if (codec && codec->size <= CS_INLINE_VALUE_SIZE) {
    argument->bytes = argument->inline_value;
    argument->size = codec->size;
    return cs_pack_argument(L, codec, argument->inline_value, error);
  }
  if (type == LUA_TSTRING) {
    argument->bytes = lua_tostring(L, -1);
    argument->size = lua_rawlen(L, -1);
  }
  return true;
}

// Takes the value on top of the stack. What is of no use to the slot is left for the core to refuse.
static bool take_argument(lua_State *L, cs_launch_box *box, cs_kernel *kernel, size_t i, int type,
                          cs_error *error) {
  cs_argument *argument = &kernel->arguments[i];
  cs_slot_kind kind = kernel->slots[i].kind;
  argument->memory = NULL;
  argument->sampler = NULL;
  argument->bytes = NULL;
  argument->size = 0;
  if (type == LUA_TNIL) return true;
  if (kind == CS_SLOT_VALUE || (kind == CS_SLOT_BLOCK && type == LUA_TSTRING)) {
    return take_value(L, box, i, type, argument, error);
  }
  if (kind == CS_SLOT_LOCAL) {
    argument->size = cs_check_size(L, -1);
    return true;
  }
  if (kind == CS_SLOT_BUFFER && type == LUA_TBOOLEAN) { // OpenCL's NULL, which is a size with no bytes
    argument->size = kernel->object.device->one_stream ? 0 : sizeof(void *);
    return true;
  }
  if (kind == CS_SLOT_SAMPLER) return (argument->sampler = cs_to_object(L, -1, CS_ONLY(CS_SAMPLER), error));
  argument->memory = cs_to_object(L, -1, CS_ONLY(CS_BUFFER) | CS_ONLY(CS_IMAGE) | CS_ONLY(CS_PIPE), error);
  if (!argument->memory || kind != CS_SLOT_TEXTURE) return argument->memory;
  bool has_sampler = cs_push_entry(L, VALUES, kernel->slot_count + i + 1) != LUA_TNIL;
  if (has_sampler) argument->sampler = cs_to_object(L, -1, CS_ONLY(CS_SAMPLER), error);
  lua_pop(L, 1);
  return !has_sampler || argument->sampler;
}

// (kernel, queue, values, codecs, launch, indirect or nil)
// `values` and `codecs` go by slot; a texture's sampler is at the slot count plus its slot. A value with no
// codec is bytes. A failure's fourth result is the slot whose value is at fault.
static int run(lua_State *L) {
  enum { POP_EVERY = LUA_MINSTACK / 2 };
  luaL_checktype(L, VALUES, LUA_TTABLE);
  luaL_checktype(L, CODECS, LUA_TTABLE);
  cs_error error;
  cs_launch_box *box = cs_check_launch(L, LAUNCH);
  cs_launch launch = box->launch;
  box->turn++;
  cs_kernel *kernel = cs_to_object(L, KERNEL, CS_ONLY(CS_KERNEL), &error);
  cs_queue *queue = kernel ? cs_to_object(L, QUEUE, CS_ONLY(CS_QUEUE), &error) : NULL;
  if (!queue) return cs_push_failure(L, &error);
  if (lua_toboolean(L, INDIRECT)) {
    launch.indirect = cs_to_object(L, INDIRECT, CS_ONLY(CS_BUFFER), &error);
    if (!launch.indirect) return cs_push_failure(L, &error);
  }
  for (size_t i = 0; i < kernel->slot_count; i++) {
    if (!take_argument(L, box, kernel, i, cs_push_entry(L, VALUES, i + 1), &error)) {
      cs_push_failure(L, &error);
      lua_pushinteger(L, (lua_Integer)i + 1);
      return 4;
    }
    if (i % POP_EVERY == POP_EVERY - 1) lua_pop(L, POP_EVERY);
  }
  bool ok = cs_run(queue, kernel, &launch, &error);
  cs_check_interrupt(L, queue);
  return cs_push_status(L, ok, &error);
}

const luaL_Reg cs_run_functions[] = {{"count_keys", count_keys}, {"triple", triple}, {"launch", launch_new},
                                     {"set_launch", set_launch}, {"run", run},       {NULL, NULL}};
