// Making a repeater, and having it learn the run that the Lua layer has just done in full.
#include "repeat.h"

#include <stdatomic.h>

const char cs_repeater_tag;

// Learning a run

static bool is_memory(const cs_box *box) {
  return box->kind == CS_BUFFER || box->kind == CS_IMAGE;
}

// Pushes a field of the table on top of the stack, and mixes it in: a table or a function by its address.
static uint64_t mix_field(lua_State *L, uint64_t hash, const char *key) {
  lua_getfield(L, -1, key);
  if (lua_type(L, -1) == LUA_TNUMBER) return mix(hash, cs_check_size(L, -1));
  if (lua_type(L, -1) != LUA_TSTRING) return mix(hash, (uintptr_t)lua_topointer(L, -1));
  for (const char *letter = lua_tostring(L, -1); *letter; letter++)
    hash = mix(hash, (unsigned char)*letter);
  return hash;
}

// The likeness covers every field that a parameter's checks, or the size of a run, go by.
void cs_identify(lua_State *L, cs_box *box, int index) {
  static const char *const keys[] = {"device", "format", "access", "size",
                                     "width",  "height", "depth",  "dimensions"};
  static atomic_uint_fast64_t last_serial;
  if (box->serial) return;
  box->serial = ++last_serial;
  if (!is_memory(box)) return;
  const cs_memory *memory = (cs_memory *)box->object;
  uint64_t alignment = memory->object.device->limits.slice_alignment;
  uint64_t hash = mix(mix(box->kind, alignment && memory->offset % alignment), memory->share != NULL);
  int top = lua_gettop(L);
  lua_getuservalue(L, index);
  for (size_t i = 0; i < sizeof keys / sizeof *keys; i++, lua_pop(L, 1))
    hash = mix_field(L, hash, keys[i]);
  lua_getfield(L, -1, "before_use");
  hash = mix(hash, (uint64_t)lua_toboolean(L, -1));
  lua_getfield(L, -2, "cells");
  if (lua_istable(L, -1)) {
    hash = mix_field(L, hash, "stride");
    lua_pop(L, 1);
    hash = mix_field(L, hash, "layout");
  }
  box->likeness = hash | 1;
  lua_settop(L, top);
}

// The object's cells are kept alive, so that no other layout gets the address that is in the likeness.
static void note_accepted(lua_State *L, accepted *kinds, const cs_box *box, int index,
                          const double *numbers) {
  if (!is_memory(box) || find_accepted(kinds, box)) return;
  size_t place = kinds->count++ % MOST_ACCEPTED;
  kinds->likenesses[place] = box->likeness;
  memcpy(kinds->numbers[place], numbers, sizeof kinds->numbers[place]);
  lua_getuservalue(L, REPEATER);
  lua_getuservalue(L, index);
  lua_pushlightuserdata(L, kinds->numbers[place]);
  lua_getfield(L, -2, "cells");
  lua_rawset(L, -4);
  lua_pop(L, 2);
}

static bool learn_value(lua_State *L, repeater *self, parameter *p, int index) {
  p->manner = p->kind != CS_ANY_VALUE && lua_type(L, index) == LUA_TNUMBER ? AS_NUMBER : AS_VALUE;
  if (!cs_take_repeated(L, self, p, index)) return false;
  EACH(piece, p->pieces, 2) {
    cs_argument *argument = &self->kernel->arguments[piece[0]];
    if (!argument->bytes || piece[1] + argument->size > p->codec->size) return false;
    argument->bytes = p->bytes + piece[1];
  }
  return true;
}

static bool learn_object(lua_State *L, repeater *self, parameter *p, int index) {
  cs_box *box = cs_to_box(L, index);
  if (!box || !box->object) return false;
  cs_identify(L, box, index);
  p->manner = AS_OBJECT;
  p->serial = box->serial;
  p->memory = is_memory(box) ? (cs_memory *)box->object : NULL;
  if (!p->accepted) return true;
  double numbers[MOST_NUMBERS] = {0};
  size_t count = 0;
  EACH(reading, p->readings, 3) {
    numbers[count++] = self->formulas->cells[reading[0]];
  }
  note_accepted(L, p->accepted, box, index, numbers);
  return true;
}

static bool learn_argument(lua_State *L, repeater *self, parameter *p, int index) {
  p->type = lua_type(L, index);
  p->memory = NULL;
  if (p->type == LUA_TUSERDATA) return learn_object(L, self, p, index);
  if (p->codec && p->type != LUA_TNIL) return learn_value(L, self, p, index);
  p->manner = AS_CONSTANT;
  p->number = constant_at(L, index, p->type);
  return p->type == LUA_TNIL || p->type == LUA_TBOOLEAN ||
         (p->type == LUA_TNUMBER &&
          fabs(p->number) < 0x1p53); // above that, Lua 5.4 has integers between doubles
}

static void learn_launch(repeater *self) {
  const cs_launch_box *box = self->full_runs;
  self->launch = box->launch;
  memcpy(self->size, box->size, sizeof self->size);
  for (int axis = 0; axis < 3; axis++) {
    self->items[axis] = box->size[axis];
    if (!self->tile[0]) self->group_size[axis] = box->launch.group_size[axis];
  }
  for (size_t i = 0; i < self->kernel->slot_count; i++) {
    if (self->kernel->arguments[i].bytes == box->size) self->kernel->arguments[i].bytes = self->size;
  }
}

// (repeater, queue, size, the size's axes or nil, the group's axes, strictness, values) -> whether it
// can be repeated. Nothing else may have run the kernel, or evaluated the formulas, since that run.
static int learn_run(lua_State *L) {
  enum { QUEUE = 2, ITEM_AXES = SIZE + 1, GROUP_AXES, STRICTNESS, GIVEN, VALUE };
  repeater *self = cs_to_tagged(L, REPEATER, &cs_repeater_tag);
  luaL_argcheck(L, self, REPEATER, "not a repeater");
  luaL_checktype(L, GIVEN, LUA_TTABLE);
  cs_error ignored;
  const cs_queue *queue = cs_to_object(L, QUEUE, CS_ONLY(CS_QUEUE), &ignored);
  uint64_t turn = ++self->full_runs->turn;
  if (!queue || !has_kernel(self)) return 0;
  self->queue_id = queue->id;
  self->item_axes = (unsigned)lua_tointeger(L, ITEM_AXES);
  self->group_axes = (unsigned)lua_tointeger(L, GROUP_AXES);
  self->keeps = self->formulas ? (strictness)lua_tointeger(L, STRICTNESS) : KEEP_NOTHING;
  learn_launch(self);
  cs_box *size = cs_to_box(L, SIZE);
  if (size) {
    if (!size->object || !self->item_axes) return 0;
    const double numbers[MOST_NUMBERS] = {self->size[0], self->size[1], self->size[2], self->item_axes};
    cs_identify(L, size, SIZE);
    note_accepted(L, &self->sizes, size, SIZE, numbers);
  }
  self->size_serial = size ? size->serial : 0;
  // Converting a value may allocate, and so a finalizer may run this very kernel, or release it.
  for (size_t i = 0; i <= self->count; i++) {
    if (self->full_runs->turn != turn || !has_kernel(self)) return 0;
    lua_settop(L, GIVEN);
    cs_push_entry(L, GIVEN, i + 1);
    if (i < self->count && !learn_argument(L, self, &self->parameters[i], VALUE)) return 0;
  }
  if (self->keeps != KEEP_NOTHING) self->shape = cs_hash_shape(self);
  uint64_t hash = self->keeps == KEEP_NUMBERS ? cs_hash_numbers(self) : 0;
  if (hash && !cs_was_checked(self, hash)) self->checked[self->checked_count++ % CHECKED_RUNS] = hash;
  self->is_stale = true;
  self->is_checked = false;
  self->turn = turn;
  lua_pushboolean(L, true);
  return 1;
}

// Making a repeater

enum { DESCRIPTION = 1, MADE, KEPT };

static void keep(lua_State *L) {
  cs_set_entry(L, KEPT, lua_rawlen(L, KEPT) + 1);
}

static void *keep_memory(lua_State *L, size_t size) {
  void *memory = memset(lua_newuserdata(L, size), 0, size);
  keep(L);
  return memory;
}

static const char *keep_text(lua_State *L, const char *text) {
  lua_pushstring(L, text);
  text = lua_tostring(L, -1);
  keep(L);
  return text;
}

// The number in each place of an entry must be below that place's limit.
static list read_list(lua_State *L, int table, const char *key, size_t width, const uint64_t *limits) {
  lua_getfield(L, table, key);
  int numbers = lua_gettop(L);
  size_t count = lua_istable(L, numbers) ? lua_rawlen(L, numbers) / width * width : 0;
  uint32_t *start = keep_memory(L, (count + 1) * sizeof *start);
  for (size_t i = 0; i < count; i++) {
    cs_push_entry(L, numbers, i + 1);
    luaL_argcheck(L, cs_check_size(L, -1) < limits[i % width], DESCRIPTION, key);
    start[i] = (uint32_t)cs_check_size(L, -1);
    lua_pop(L, 1);
  }
  lua_pop(L, 1);
  return (list){start, start + count};
}

static bool read_flag(lua_State *L, int table, const char *key) {
  lua_getfield(L, table, key);
  bool flag = lua_toboolean(L, -1);
  lua_pop(L, 1);
  return flag;
}

static uint64_t read_count(lua_State *L, const char *key) {
  lua_getfield(L, DESCRIPTION, key);
  uint64_t count = cs_check_size(L, -1);
  lua_pop(L, 1);
  return count;
}

static void read_triple(lua_State *L, const char *key, uint64_t values[3]) {
  lua_getfield(L, DESCRIPTION, key);
  if (!lua_isnil(L, -1)) luaL_argcheck(L, cs_to_triple(L, lua_gettop(L), 1, 1, values), DESCRIPTION, key);
  lua_pop(L, 1);
}

static const cs_box *read_box(lua_State *L, const char *key, cs_kind kind) {
  lua_getfield(L, DESCRIPTION, key);
  const cs_box *box = cs_to_box(L, -1);
  luaL_argcheck(L, box && box->kind == kind, DESCRIPTION, key);
  lua_pop(L, 1);
  return box;
}

static void read_parameter(lua_State *L, const repeater *self, parameter *p, int table) {
  uint64_t slots = self->kernel->slot_count;
  uint64_t inputs = self->formulas ? self->formulas->input_count : 0;
  lua_getfield(L, table, "codec");
  p->codec = cs_to_codec(L, -1);
  lua_pop(L, 1);
  uint64_t size = p->codec ? p->codec->size : 1;
  p->kind = cs_value_kind_of(p->codec);
  p->bytes = keep_memory(L, size + sizeof(double));
  p->is_counted = read_flag(L, table, "is_counted") && p->codec && p->codec->kind == CS_CODEC_SCALAR;
  if (read_flag(L, table, "slots")) p->accepted = keep_memory(L, sizeof *p->accepted);
  p->slots = read_list(L, table, "slots", 1, &slots);
  p->pieces = read_list(L, table, "pieces", 2, (uint64_t[]){slots, size});
  p->readings = read_list(L, table, "readings", 3, (uint64_t[]){inputs, size, CS_SCALAR_COUNT});
  luaL_argcheck(L, !p->accepted || p->readings.end - p->readings.start <= (ptrdiff_t)3 * MOST_NUMBERS,
                DESCRIPTION, "readings");
}

// (description) -> repeater; nothing if the kernel is gone. run/repeater.lua has the format.
static int repeater_new(lua_State *L) {
  luaL_checktype(L, DESCRIPTION, LUA_TTABLE);
  lua_settop(L, DESCRIPTION);
  size_t count = lua_rawlen(L, DESCRIPTION);
  size_t size = sizeof(repeater) + count * sizeof(parameter);
  repeater *self = memset(lua_newuserdata(L, size), 0, size);
  lua_newtable(L); // for whatever the repeater points at
  lua_pushvalue(L, KEPT);
  lua_setuservalue(L, MADE);
  lua_pushvalue(L, DESCRIPTION);
  keep(L);
  self->kernel_box = read_box(L, "kernel", CS_KERNEL);
  self->main_queue = read_box(L, "main_queue", CS_QUEUE);
  self->kernel = (cs_kernel *)self->kernel_box->object;
  if (!self->kernel) return 0;
  lua_getfield(L, DESCRIPTION, "launch");
  self->full_runs = cs_check_launch(L, -1);
  self->turn = self->full_runs->turn++;
  self->queue_key = keep_text(L, "queue");
  self->group_size_key = keep_text(L, "group_size");
  self->groups_key = keep_text(L, "groups");
  self->has_fixed_group = read_flag(L, DESCRIPTION, "group_size");
  self->needs_whole_groups = read_flag(L, DESCRIPTION, "needs_whole_groups");
  self->most_items = read_count(L, "most_items");
  read_triple(L, "group_size", self->group_size);
  read_triple(L, "tile", self->tile);
  lua_getfield(L, DESCRIPTION, "formulas");
  if (!lua_isnil(L, -1)) {
    self->formulas = cs_check_formulas(L, -1);
    self->choice = (double)read_count(L, "choice");
    self->choice_cell = read_count(L, "choice_cell");
    uint64_t cells = self->formulas->cell_count;
    luaL_argcheck(L, self->choice_cell < cells && self->formulas->input_count >= 3, DESCRIPTION, "formulas");
    const uint64_t limits[] = {cells, self->kernel->slot_count, CS_INLINE_VALUE_SIZE - 3, 2};
    self->outputs = read_list(L, DESCRIPTION, "outputs", 4, limits);
  }
  for (size_t i = 0; i < count; i++) {
    lua_settop(L, KEPT);
    luaL_argcheck(L, cs_push_entry(L, DESCRIPTION, i + 1) == LUA_TTABLE, DESCRIPTION, "parameter");
    read_parameter(L, self, &self->parameters[i], KEPT + 1);
  }
  self->count = count;
  self->header.tag = &cs_repeater_tag;
  lua_settop(L, MADE);
  return 1;
}

// () -> the number of each scalar type, by name
static int scalar_numbers(lua_State *L) {
  lua_newtable(L);
  for (int scalar = 0; scalar < CS_SCALAR_COUNT; scalar++)
    cs_set_integer(L, cs_scalar_names[scalar], scalar);
  return 1;
}

const luaL_Reg cs_repeater_functions[] = {
    {"scalar_numbers", scalar_numbers}, {"repeater", repeater_new}, {"learn_run", learn_run}, {NULL, NULL}};
