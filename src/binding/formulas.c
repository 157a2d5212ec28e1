// Arithmetic on the numbers of a run: the guards of a Lua kernel's builds, and their hidden arguments.
// A result that may be inexact is NaN, which fails every guard.
#include "run.h"

#include <math.h>

static const char formulas_tag;

// Doubles add and multiply whole numbers exactly up to here, with room to spare.
#define EXACT 0x1p48

enum { ADD, MULTIPLY, DIVIDE, MIN, MAX, UNLESS_ZERO, AT_MOST, BITS, MULTIPLIER, WHOLE_FROM, UP_TO };
static const char *const names[] = {"+",  "*",    "//",         "min",        "max",   "unless_zero",
                                    "<=", "bits", "multiplier", "whole_from", "up_to", NULL};

static int bits_for(double divisor) {
  int bits = 0;
  while (bits < 62 && (double)((int64_t)1 << bits) < divisor)
    bits++;
  return bits;
}

// What a division by multiplication needs: Granlund and Montgomery's, for words of 32 bits.
static double multiplier_for(double divisor) {
  if (!(divisor >= 1 && divisor <= 0x1p32)) return NAN;
  uint64_t whole = (uint64_t)divisor;
  uint64_t multiplier = ((((uint64_t)1 << bits_for(divisor)) - whole) << 32) / whole + 1;
  return (double)multiplier;
}

static inline double operate(unsigned operation, double a, double b) {
  switch (operation) {
  case ADD:
    return a + b;
  case MULTIPLY:
    return fabs(a * b) <= EXACT ? a * b : NAN;
  case DIVIDE:
    return isfinite(a / b) ? floor(a / b) : NAN;
  case MIN:
    return a < b || isnan(a) ? a : b;
  case MAX:
    return a > b || isnan(a) ? a : b;
  case UNLESS_ZERO:
    return a == 0 ? b : a;
  case AT_MOST:
    return a <= b;
  case BITS:
    return bits_for(a);
  case MULTIPLIER:
    return multiplier_for(a);
  case WHOLE_FROM:
    return a >= b && fabs(a) <= 0x1p53 && (double)(int64_t)a == a ? a : NAN;
  default:
    return a <= b ? a : NAN;
  }
}

void cs_evaluate(cs_formulas *formulas) {
  double *cells = formulas->cells;
  const cs_step *step = formulas->steps;
  for (size_t i = formulas->first_step, end = formulas->cell_count; i < end; i++, step++)
    cells[i] = operate(step->operation, cells[step->a], cells[step->b]);
}

cs_formulas *cs_check_formulas(lua_State *L, int index) {
  cs_formulas *formulas = cs_to_tagged(L, index, &formulas_tag);
  luaL_argcheck(L, formulas, index, "not formulas");
  return formulas;
}

// (operation, a, b) -> result
static int operate_once(lua_State *L) {
  unsigned operation = (unsigned)luaL_checkoption(L, 1, NULL, names);
  lua_pushnumber(L, operate(operation, luaL_checknumber(L, 2), luaL_checknumber(L, 3)));
  return 1;
}

// (input count, constants, {operation, a, b, operation, a, b, ...}) -> formulas. Cells count from 0.
static int formulas_new(lua_State *L) {
  enum { INPUT_COUNT = 1, CONSTANTS, STEPS, FORMULAS };
  luaL_checktype(L, CONSTANTS, LUA_TTABLE);
  luaL_checktype(L, STEPS, LUA_TTABLE);
  lua_settop(L, STEPS);
  size_t inputs = cs_check_size(L, INPUT_COUNT);
  size_t first = inputs + lua_rawlen(L, CONSTANTS);
  size_t steps = lua_rawlen(L, STEPS) / 3;
  cs_formulas *self =
      lua_newuserdata(L, sizeof *self + (first + steps) * sizeof(double) + steps * sizeof(cs_step));
  *self = (cs_formulas){{.tag = &formulas_tag}, inputs, first, first + steps, NULL};
  self->steps = (cs_step *)(self->cells + self->cell_count);
  for (size_t i = 0; i < self->cell_count; i++) {
    self->cells[i] = NAN;
    if (i >= first) {
      for (size_t part = 1; part <= 3; part++)
        cs_push_entry(L, STEPS, 3 * (i - first) + part);
      uint64_t a = cs_check_size(L, -2);
      uint64_t b = cs_check_size(L, -1);
      luaL_argcheck(L, a < i && b < i, STEPS, "not an earlier cell");
      self->steps[i - first] =
          (cs_step){(uint32_t)luaL_checkoption(L, -3, NULL, names), (uint32_t)a, (uint32_t)b};
    } else if (i >= inputs) {
      cs_push_entry(L, CONSTANTS, i - inputs + 1);
      self->cells[i] = lua_tonumber(L, -1);
    }
    lua_settop(L, FORMULAS);
  }
  return 1;
}

// (formulas, cell) -> its value
static int formula_value(lua_State *L) {
  const cs_formulas *self = cs_check_formulas(L, 1);
  uint64_t cell = cs_check_size(L, 2);
  luaL_argcheck(L, cell < self->cell_count, 2, "not a cell");
  lua_pushnumber(L, self->cells[cell]);
  return 1;
}

// (formulas, cell, inputs) -> that cell's new value. An input that is no number counts as NaN.
static int evaluate(lua_State *L) {
  cs_formulas *self = cs_check_formulas(L, 1);
  luaL_checktype(L, 3, LUA_TTABLE);
  for (size_t i = 0; i < self->input_count; i++) {
    self->cells[i] = cs_push_entry(L, 3, i + 1) == LUA_TNUMBER ? lua_tonumber(L, -1) : NAN;
    lua_pop(L, 1);
  }
  cs_evaluate(self);
  return formula_value(L);
}

const luaL_Reg cs_formula_functions[] = {{"operate", operate_once},
                                         {"formulas", formulas_new},
                                         {"evaluate", evaluate},
                                         {"formula_value", formula_value},
                                         {NULL, NULL}};
