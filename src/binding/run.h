// What the files that run a kernel share.
#ifndef CS_RUN_H
#define CS_RUN_H

#include "binding.h"

#pragma GCC visibility push(hidden)

// run.c

enum { CS_QUICK_SLOTS = 64 };

// The geometry of a kernel's runs, which changes far less often than it is used.
typedef struct {
  cs_tagged header;
  cs_launch launch;
  uint64_t turn;    // goes up with whatever may change the kernel's arguments, so a repeater can tell
  uint32_t size[4]; // what a kernel gets when it is given this userdata as a value
  uint8_t value_kinds[CS_QUICK_SLOTS]; // by slot, once a run has seen its codec
} cs_launch_box;

cs_launch_box *cs_check_launch(lua_State *L, int index);

// Reads a whole number or a list of up to three into x, y and z, and returns how many axes it has. For any
// other value that is 0, and something may be left on the stack. The index must count from the bottom.
unsigned cs_to_triple(lua_State *L, int index, uint64_t least, uint64_t fallback, uint64_t values[3]);

// The commonest arguments are converted without their codecs.
typedef enum { CS_ANY_VALUE, CS_FLOAT_VALUE, CS_INT_VALUE, CS_UINT_VALUE } cs_value_kind;

cs_value_kind cs_value_kind_of(const cs_codec *codec);

// Writes four bytes. Returns false for a number that needs the codec, if only for its message.
static inline bool cs_convert_number(lua_Number number, cs_value_kind kind, void *target) {
  if (kind == CS_FLOAT_VALUE) {
    memcpy(target, &(float){(float)number}, sizeof(float));
    return true;
  }
  bool fits = kind == CS_INT_VALUE ? number >= INT32_MIN && number <= INT32_MAX
                                   : kind == CS_UINT_VALUE && number >= 0 && number <= UINT32_MAX;
  if (!fits || (lua_Number)(int64_t)number != number) return false;
  memcpy(target, &(uint32_t){(uint32_t)(int64_t)number}, sizeof(uint32_t));
  return true;
}

// formulas.c

typedef struct {
  uint32_t operation, a, b;
} cs_step;

// A list of numbers, called cells. The first are inputs, constants follow, and each of the rest is an
// operation on two earlier cells.
typedef struct {
  cs_tagged header;
  size_t input_count, first_step, cell_count;
  cs_step *steps;
  double cells[];
} cs_formulas;

cs_formulas *cs_check_formulas(lua_State *L, int index);
// Brings every cell up to date with the inputs.
void cs_evaluate(cs_formulas *formulas);

#pragma GCC visibility pop

#endif
