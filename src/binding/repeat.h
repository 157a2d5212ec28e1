// A repeater: what a kernel remembers of its last full run. repeater.c fills it, and repeat.c runs from it.
#ifndef CS_REPEAT_H
#define CS_REPEAT_H

#include "run.h"

#include <math.h>

#pragma GCC visibility push(hidden)

extern const char cs_repeater_tag;

enum { MOST_NUMBERS = 8, CHECKED_RUNS = 32 };

// Lua gives it as a flat list of numbers, `width` to an entry.
typedef struct {
  const uint32_t *start, *end;
} list;

#define EACH(entry, list, width)                                                                             \
  for (const uint32_t *entry = (list).start; (entry) < (list).end; (entry) += (width))

// How a parameter took the argument of the run that is being repeated.
typedef enum { AS_NUMBER, AS_VALUE, AS_OBJECT, AS_CONSTANT } manner;

typedef struct {
  manner manner;
  cs_value_kind kind;
  bool is_counted; // the search for races may depend on its value
  bool may_swap;   // for another object that it has accepted
  const cs_codec *codec;
  unsigned char *bytes; // the converted value
  list pieces;          // a slot, and the offset in `bytes` of what it takes
  list slots;           // that take the object
  list readings;        // a cell; and for a value, the offset and the scalar of that number in `bytes`
  int type;             // of a constant
  lua_Number number;
  uint64_t serial; // of the object's userdata
  cs_memory *memory;
} parameter;

// What must stay as it was, besides the choice of a build. Each includes the one before.
typedef enum { KEEP_NOTHING, KEEP_OVERLAP, KEEP_SHAPE, KEEP_NUMBERS } strictness;

typedef struct {
  cs_tagged header;
  cs_launch_box *full_runs;
  uint64_t turn; // theirs, when the run was learned
  bool is_stale; // an input of the formulas has changed since they were evaluated
  bool is_moved; // an object or the size has changed since `shape` was compared
  strictness keeps;
  const cs_box *kernel_box, *main_queue;
  cs_kernel *kernel; // the box's, unless that has been released since
  uint64_t queue_id;
  const char *queue_key, *group_size_key, *groups_key; // Lua keeps one copy of a short string

  cs_launch launch;
  uint32_t size[4];
  uint64_t items[3], group_size[3], tile[3], most_items;
  unsigned item_axes, group_axes;
  bool has_fixed_group, needs_whole_groups;
  uint64_t size_serial;

  cs_formulas *formulas; // its first three inputs are the size
  list outputs;          // a cell, a slot, an offset in that, and whether it is unsigned
  size_t choice_cell;
  double choice;
  uint64_t shape, checked[CHECKED_RUNS]; // hashes
  unsigned checked_count;

  size_t count;
  parameter parameters[];
} repeater;

// The arguments of `repeat_run`. `learn_run` has the repeater and the size in the same places.
enum { REPEATER = 1, KERNEL, SIZE, OPTIONS, VALUES };

// Its user value holds a weak table for the size, and one for each parameter, from the objects that have been
// accepted to their numbers. Whatever the repeater points at follows those.
static inline void push_accepted(lua_State *L, size_t table) {
  lua_getuservalue(L, REPEATER);
  cs_push_entry(L, lua_gettop(L), table);
}

static inline lua_Number constant_at(lua_State *L, int index, int type) {
  return type == LUA_TNUMBER ? lua_tonumber(L, index) : lua_toboolean(L, index);
}

static inline bool has_kernel(const repeater *self) {
  return self->kernel_box->object == &self->kernel->object && self->kernel->object.alive;
}

// Takes the value at that index as the learned run took its own, or returns false.
bool cs_take_repeated(lua_State *L, repeater *self, parameter *p, int index);
uint64_t cs_hash_shape(const repeater *self);
uint64_t cs_hash_numbers(const repeater *self);
bool cs_was_checked(const repeater *self, uint64_t hash);

#pragma GCC visibility pop

#endif
