// Runs that repeat an earlier one but for what cannot need a new check: other numbers, another size, or
// objects like those that their parameters have accepted. run/repeater.lua says which those are. This file
// refuses nothing: what it does not recognise it declines, and the Lua layer does that run in full.
#include "repeat.h"

static void set_input(repeater *self, size_t cell, double number) {
  double *input = &self->formulas->cells[cell];
  if (*input == number) return;
  *input = number;
  self->is_stale = true;
}

// The arguments

static bool take_value(lua_State *L, repeater *self, parameter *p, int index) {
  int type = lua_type(L, index);
  if (type != LUA_TTABLE && type != LUA_TNUMBER && type != LUA_TBOOLEAN) return false;
  cs_error ignored;
  lua_pushvalue(L, index);
  if (!cs_pack_argument(L, p->codec, p->bytes, &ignored)) return false;
  lua_pop(L, 1);
  EACH(reading, p->readings, 3) {
    set_input(self, reading[0], cs_load_number(reading[2], p->bytes + reading[1]));
  }
  if (p->is_counted) p->number = cs_load_number(p->codec->scalar, p->bytes);
  return true;
}

static bool swap_object(lua_State *L, repeater *self, parameter *p, cs_box *box, int index) {
  if (!box->serial) cs_identify(L, box, index);
  const double *numbers = p->accepted ? find_accepted(p->accepted, box) : NULL;
  if (!numbers) return false;
  p->serial = box->serial;
  p->memory = (cs_memory *)box->object;
  self->is_moved = true;
  self->is_checked = false;
  EACH(slot, p->slots, 1) {
    self->kernel->arguments[*slot].memory = p->memory;
  }
  EACH(reading, p->readings, 3) {
    set_input(self, reading[0], *numbers++);
  }
  return true;
}

static inline bool take_argument(lua_State *L, repeater *self, parameter *p, int index) {
  if (p->manner == AS_OBJECT) {
    cs_box *box = cs_to_box(L, index);
    return box && box->object && (box->serial == p->serial || swap_object(L, self, p, box, index));
  }
  if (p->manner == AS_VALUE) return take_value(L, self, p, index);
  int type = lua_type(L, index);
  if (p->manner == AS_CONSTANT) {
    lua_Number number = constant_at(L, index, type);
    return type == p->type && number == p->number && !signbit(number) == !signbit(p->number);
  }
  if (type != LUA_TNUMBER) return false;
  p->number = lua_tonumber(L, index);
  EACH(reading, p->readings, 3) {
    set_input(self, reading[0], p->number);
  }
  return cs_convert_number(p->number, p->kind, p->bytes);
}

bool cs_take_repeated(lua_State *L, repeater *self, parameter *p, int index) {
  return take_argument(L, self, p, index);
}

// The size and the options

// Returns how many axes the size has, or 0.
static unsigned read_size(lua_State *L, const repeater *self, uint64_t items[3]) {
  unsigned axes = cs_to_triple(L, SIZE, 0, 1, items);
  if (axes || !lua_istable(L, SIZE) || !self->group_size[0]) return axes;
  lua_pushnil(L);
  if (!lua_next(L, SIZE) || lua_type(L, -2) != LUA_TSTRING || lua_tostring(L, -2) != self->groups_key)
    return 0;
  axes = cs_to_triple(L, lua_gettop(L), 0, 1, items);
  for (int axis = 0; axes && axis < 3; axis++) {
    if (items[axis] > self->most_items) return 0;
    items[axis] *= self->group_size[axis];
  }
  lua_pop(L, 1);
  return axes && !lua_next(L, SIZE) ? axes : 0;
}

// Declines a size that is an error, or that has to be split.
static bool resize(repeater *self, const uint64_t items[3], unsigned axes) {
  const cs_limits *limits = &self->kernel->object.device->limits;
  bool is_empty = !items[0] || !items[1] || !items[2];
  double all_groups = 1;
  for (int axis = 0; axis < 3; axis++) {
    uint64_t step = self->tile[axis] ? self->tile[axis] : self->group_size[axis] ? self->group_size[axis] : 1;
    uint64_t groups = is_empty ? 0 : (items[axis] + step - 1) / step;
    if (items[axis] > self->most_items || groups > limits->group_count[axis]) return false;
    if (self->needs_whole_groups && !is_empty && groups * step != items[axis]) return false;
    self->launch.groups[axis] = groups;
    self->items[axis] = self->size[axis] = (uint32_t)items[axis];
    all_groups *= (double)groups;
    if (self->formulas) set_input(self, (size_t)axis, (double)items[axis]);
  }
  self->item_axes = axes;
  self->is_checked = false;
  self->launch.dimensions = axes > self->group_axes ? axes : self->group_axes;
  self->is_moved = self->is_moved || self->keeps >= KEEP_SHAPE;
  return all_groups <= INT32_MAX;
}

static bool take_object_as_size(lua_State *L, repeater *self) {
  cs_box *box = cs_to_box(L, SIZE);
  if (!box || !box->object || !box->object->alive) return false;
  if (!box->serial) cs_identify(L, box, SIZE);
  if (box->serial == self->size_serial) return true;
  const double *numbers = find_accepted(&self->sizes, box);
  if (!numbers) return false;
  self->size_serial = box->serial;
  const uint64_t items[] = {(uint64_t)numbers[0], (uint64_t)numbers[1], (uint64_t)numbers[2]};
  return resize(self, items, (unsigned)numbers[3]);
}

static bool take_size(lua_State *L, repeater *self) {
  uint64_t items[3];
  unsigned axes = read_size(L, self, items);
  if (!axes) return take_object_as_size(L, self);
  self->size_serial = 0;
  bool is_same = items[0] == self->items[0] && items[1] == self->items[1] && items[2] == self->items[2];
  return (is_same && axes == self->item_axes) || resize(self, items, axes);
}

// Returns the queue, or null unless the options are only that and the group size of the learned run.
static cs_queue *take_options(lua_State *L, const repeater *self) {
  const cs_box *queue = self->main_queue;
  bool has_group_size = self->has_fixed_group || !self->group_size[0];
  int type = lua_type(L, OPTIONS);
  if (type != LUA_TNIL) {
    if (type != LUA_TTABLE || lua_getmetatable(L, OPTIONS)) return NULL;
    for (lua_pushnil(L); lua_next(L, OPTIONS); lua_pop(L, 1)) {
      const char *key = lua_type(L, -2) == LUA_TSTRING ? lua_tostring(L, -2) : NULL;
      if (key == self->queue_key) {
        queue = cs_to_box(L, -1);
        continue;
      }
      uint64_t given[3];
      unsigned axes = key == self->group_size_key ? cs_to_triple(L, lua_gettop(L), 1, 1, given) : 0;
      has_group_size = axes && (self->has_fixed_group || axes == self->group_axes) &&
                       memcmp(given, self->group_size, sizeof given) == 0;
      if (!has_group_size) return NULL;
    }
  }
  return has_group_size && queue && queue->kind == CS_QUEUE ? (cs_queue *)queue->object : NULL;
}

// What the checks of a Lua kernel depend on

// Which objects share memory, and at what distance; then whether each axis has no item, one or several.
uint64_t cs_hash_shape(const repeater *self) {
  uint64_t hash = 0;
  for (size_t i = 1; i < self->count; i++) {
    cs_memory *a = self->parameters[i].memory;
    for (size_t j = 0; a && j < i; j++) {
      cs_memory *b = self->parameters[j].memory;
      if (b && cs_storage(a) == cs_storage(b) && a->offset < b->offset + b->extent[0] &&
          b->offset < a->offset + a->extent[0])
        hash = mix(mix(hash, i << 16 | j), a->offset - b->offset);
    }
  }
  for (int axis = 0; self->keeps >= KEEP_SHAPE && axis < 3; axis++)
    hash = mix(hash, self->items[axis] < 2 ? self->items[axis] : 2);
  return hash;
}

// The search for races makes no use of a number that is not whole.
static uint64_t mix_whole(uint64_t hash, double number) {
  bool is_whole = number > -0x1p63 && number < 0x1p63 && (double)(int64_t)number == number;
  return mix(hash, is_whole ? (uint64_t)(int64_t)number : (uint64_t)INT64_MIN);
}

uint64_t cs_hash_numbers(const repeater *self) {
  uint64_t hash = self->shape;
  for (size_t i = 0; i < self->formulas->input_count; i++)
    hash = mix_whole(hash, self->formulas->cells[i]);
  for (const parameter *p = self->parameters; p < self->parameters + self->count; p++) {
    if (p->is_counted || p->manner == AS_CONSTANT) hash = mix_whole(hash, p->number);
  }
  return hash;
}

bool cs_was_checked(const repeater *self, uint64_t hash) {
  size_t count = self->checked_count < CHECKED_RUNS ? self->checked_count : CHECKED_RUNS;
  while (count && self->checked[count - 1] != hash)
    count--;
  return count;
}

// Whether the formulas choose this build again. If so, it gets their results.
static bool keeps_choice(repeater *self) {
  const double *cells = self->formulas->cells;
  cs_evaluate(self->formulas);
  if (cells[self->choice_cell] != self->choice) return false;
  EACH(output, self->outputs, 4) {
    unsigned char *value = self->kernel->arguments[output[1]].inline_value;
    if (!cs_convert_number(cells[output[0]], output[3] ? CS_UINT_VALUE : CS_INT_VALUE, value + output[2]))
      return false;
  }
  self->is_stale = false;
  return true;
}

static bool passes_checks(repeater *self) {
  if (self->is_moved && cs_hash_shape(self) != self->shape) return false;
  self->is_moved = false;
  if (self->keeps == KEEP_NUMBERS && !cs_was_checked(self, cs_hash_numbers(self))) return false;
  return !self->is_stale || !self->launch.groups[0] || keeps_choice(self);
}

// (repeater, kernel, size, options, values...) -> true if it has done the run; nothing if it declines.
// With no repeater, or anything but userdata for the kernel, it declines.
static int repeat_run(lua_State *L) {
  repeater *self = cs_to_tagged(L, REPEATER, &cs_repeater_tag);
  if (!self) return 0;
  bool ok = self->turn == self->full_runs->turn++ && lua_type(L, KERNEL) == LUA_TUSERDATA &&
            has_kernel(self) && (size_t)lua_gettop(L) == OPTIONS + self->count;
  for (size_t i = 0; ok && i < self->count; i++)
    ok = take_argument(L, self, &self->parameters[i], VALUES + (int)i);
  cs_queue *queue = ok && take_size(L, self) ? take_options(L, self) : NULL;
  if (!queue || queue->id != self->queue_id || queue->object.device != self->kernel->object.device) return 0;
  if (self->keeps != KEEP_NOTHING && !passes_checks(self)) return 0;
  self->turn = self->full_runs->turn;
  cs_error error;
  ok = (self->is_checked ? cs_run_again : cs_run)(queue, self->kernel, &self->launch, &error);
  self->is_checked = ok;
  cs_check_interrupt(L, queue);
  return cs_push_status(L, ok, &error);
}

const luaL_Reg cs_repeat_functions[] = {{"repeat_run", repeat_run}, {NULL, NULL}};
