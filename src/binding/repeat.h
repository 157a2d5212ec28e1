// A repeater: what a kernel remembers of its last full run. repeater.c fills it, and repeat.c runs from it.
#ifndef CS_REPEAT_H
#define CS_REPEAT_H

#include "run.h"

#include <math.h>

#pragma GCC visibility push(hidden)

extern const char cs_repeater_tag;

enum { MOST_NUMBERS = 6, MOST_ACCEPTED = 16, CHECKED_RUNS = 32 };

// Lua gives it as a flat list of numbers, `width` to an entry.
typedef struct {
  const uint32_t *start, *end;
} list;

#define EACH(entry, list, width)                                                                             \
  for (const uint32_t *entry = (list).start; (entry) < (list).end; (entry) += (width))

// The kinds of object that a parameter, or the size, has lately accepted, and the numbers that come from
// each.
typedef struct {
  unsigned count; // of all that it ever noted
  uint64_t likenesses[MOST_ACCEPTED];
  double numbers[MOST_ACCEPTED][MOST_NUMBERS];
} accepted;

// How a parameter took the argument of the run that is being repeated.
typedef enum { AS_NUMBER, AS_VALUE, AS_OBJECT, AS_CONSTANT } manner;

typedef struct {
  manner manner;
  cs_value_kind kind;
  bool is_counted;    // the search for races may depend on its value
  accepted *accepted; // null unless another object may take this one's place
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
  uint64_t turn;   // theirs, when the run was learned
  bool is_stale;   // an input of the formulas has changed since they were evaluated
  bool is_moved;   // an object or the size has changed since `shape` was compared
  bool is_checked; // the core has passed these objects and this size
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
  accepted sizes;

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

// Gives the userdata at that index its `serial` and `likeness`, unless it has them.
void cs_identify(lua_State *L, cs_box *box, int index);

static inline double *find_accepted(accepted *kinds, const cs_box *box) {
  size_t count = kinds->count < MOST_ACCEPTED ? kinds->count : MOST_ACCEPTED;
  for (size_t i = 0; i < count; i++) {
    if (kinds->likenesses[i] == box->likeness) return kinds->numbers[i];
  }
  return NULL;
}

static inline uint64_t mix(uint64_t hash, uint64_t word) {
  hash = (hash ^ word) * 0x9E3779B97F4A7C15U;
  return (hash ^ hash >> 32) + 1;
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
