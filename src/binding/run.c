// A run of a kernel, and the few steps before it that Lua 5.4 would take too long to interpret.
#include "binding.h"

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
static bool to_whole(lua_State *L, int index, lua_Integer least, lua_Integer *whole) {
  lua_Number number = lua_type(L, index) == LUA_TNUMBER ? lua_tonumber(L, index) : -1;
  if (!(number >= (lua_Number)least && number < 0x1p53)) return false;
  *whole = (lua_Integer)number;
  return (lua_Number)*whole == number;
}

// (value, least, default) -> x, y, z, axes of a whole number or a list of up to three; nothing for the rest
static int triple(lua_State *L) {
  lua_Integer least = lua_tointeger(L, 2);
  lua_Integer fallback = lua_tointeger(L, 3);
  lua_Integer values[4] = {fallback, fallback, fallback, 0};
  lua_Integer last = 1;
  if (lua_istable(L, 1)) {
    for (lua_pushnil(L); lua_next(L, 1); lua_pop(L, 1), values[3]++) {
      lua_Integer axis;
      if (!to_whole(L, -2, 1, &axis) || axis > 3 || !to_whole(L, -1, least, &values[axis - 1])) return 0;
      if (axis > last) last = axis;
    }
  } else {
    values[3] = to_whole(L, 1, least, &values[0]);
  }
  if (values[3] != last) return 0;
  for (int i = 0; i < 4; i++)
    lua_pushinteger(L, values[i]);
  return 4;
}

static const char launch_tag;

// The commonest arguments are converted without looking up their codecs again.
enum { QUICK_SLOTS = 64 };
typedef enum { ANY_VALUE, FLOAT_VALUE, INT_VALUE, UINT_VALUE } value_kind;

// The geometry of a kernel's runs, which changes far less often than it is used.
typedef struct {
  cs_tagged header;
  cs_launch launch;
  uint32_t size[4];                 // what a kernel gets when it is given this userdata as a value
  uint8_t value_kinds[QUICK_SLOTS]; // by slot, once a run has seen its codec
} launch_box;

static launch_box *check_launch(lua_State *L, int index) {
  launch_box *box = cs_to_tagged(L, index, &launch_tag);
  luaL_argcheck(L, box, index, "not a launch");
  return box;
}

// (origin) -> launch
static int launch_new(lua_State *L) {
  uint32_t origin = (uint32_t)cs_check_size(L, 1);
  launch_box *box = lua_newuserdata(L, sizeof *box);
  *box = (launch_box){{.tag = &launch_tag}, {.dimensions = 1}, {[3] = origin}, {0}};
  return 1;
}

// (launch, groups x 3[, items x 3[, dimensions, group size x 3, offset x 3]]): what is left out stays.
static int set_launch(lua_State *L) {
  enum { GROUPS = 2, ITEMS = GROUPS + 3, DIMENSIONS = ITEMS + 3, GROUP_SIZE, OFFSET = GROUP_SIZE + 3 };
  launch_box *box = check_launch(L, 1);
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

// Returns false for a number that needs the codec, if only for its message.
static bool take_number(lua_Number number, value_kind kind, cs_argument *argument) {
  if (kind == FLOAT_VALUE) {
    memcpy(argument->inline_value, &(float){(float)number}, sizeof(float));
  } else {
    bool fits =
        kind == INT_VALUE ? number >= INT32_MIN && number <= INT32_MAX : number >= 0 && number <= UINT32_MAX;
    if (!fits || (lua_Number)(int64_t)number != number) return false;
    memcpy(argument->inline_value, &(uint32_t){(uint32_t)(int64_t)number}, sizeof(uint32_t));
  }
  argument->bytes = argument->inline_value;
  argument->size = sizeof(uint32_t);
  return true;
}

static value_kind kind_of(const cs_codec *codec) {
  if (!codec || codec->kind != CS_CODEC_SCALAR) return ANY_VALUE;
  if (codec->scalar == CS_FLOAT) return FLOAT_VALUE;
  return codec->scalar == CS_INT ? INT_VALUE : codec->scalar == CS_UINT ? UINT_VALUE : ANY_VALUE;
}

static bool take_value(lua_State *L, launch_box *box, size_t i, int type, cs_argument *argument,
                       cs_error *error) {
  value_kind kind = i < QUICK_SLOTS ? box->value_kinds[i] : ANY_VALUE;
  if (type == LUA_TNUMBER && kind != ANY_VALUE && take_number(lua_tonumber(L, -1), kind, argument))
    return true;
  if (type == LUA_TUSERDATA && lua_touserdata(L, -1) == box) {
    argument->bytes = box->size;
    argument->size = sizeof box->size;
    return true;
  }
  cs_push_entry(L, CODECS, i + 1);
  const cs_codec *codec = cs_to_codec(L, -1);
  lua_pop(L, 1);
  if (i < QUICK_SLOTS) box->value_kinds[i] = (uint8_t)kind_of(codec);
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
static bool take_argument(lua_State *L, launch_box *box, cs_kernel *kernel, size_t i, int type,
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
  launch_box *box = check_launch(L, LAUNCH);
  cs_launch launch = box->launch;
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
