#include "scalar.h"

#include <math.h>

const char *const cs_scalar_names[] = {"int8",   "uint8",   "int16",  "uint16",  "int",   "uint",
                                       "int64",  "uint64",  "bool",   "half",    "float", "double",
                                       "unorm8", "unorm16", "snorm8", "snorm16", NULL};

const cs_scalar_info cs_scalars[] = {
    [CS_INT8] = {1, INT8_MIN, INT8_MAX},
    [CS_UINT8] = {1, 0, UINT8_MAX},
    [CS_INT16] = {2, INT16_MIN, INT16_MAX},
    [CS_UINT16] = {2, 0, UINT16_MAX},
    [CS_INT] = {4, INT32_MIN, INT32_MAX},
    [CS_UINT] = {4, 0, UINT32_MAX},
    [CS_INT64] = {8, INT64_MIN, INT64_MAX},
    [CS_UINT64] = {8, 0, UINT64_MAX},
    [CS_BOOL] = {4, 0, 1},
    [CS_HALF] = {2, 0, 0},
    [CS_FLOAT] = {4, 0, 0},
    [CS_DOUBLE] = {8, 0, 0},
    [CS_UNORM8] = {1, 0, UINT8_MAX},
    [CS_UNORM16] = {2, 0, UINT16_MAX},
    [CS_SNORM8] = {1, -INT8_MAX, INT8_MAX},
    [CS_SNORM16] = {2, -INT16_MAX, INT16_MAX},
};

enum { HALF_SIGN = 0x8000, HALF_INFINITY = 0x7C00, HALF_NAN = 0x7E00, HALF_FRACTION_BITS = 10 };

// These two do the work of ilogb and ldexp for normal numbers, several times faster.
static int exponent_of(double size) {
  return (int)(CS_LOAD(uint64_t, &size) >> 52) - 1023;
}

static double power_of_two(int exponent) {
  return CS_LOAD(double, &(uint64_t){(uint64_t)(exponent + 1023) << 52});
}

static uint16_t half_from_double(double number) {
  unsigned sign = signbit(number) ? HALF_SIGN : 0;
  double size = fabs(number);
  if (isnan(number)) return HALF_NAN;
  if (size >= 65520) return sign | HALF_INFINITY;
  int exponent = size < 0x1p-14 ? -14 : exponent_of(size);
  // A fraction that rounds up to the next power of two carries into the exponent by itself.
  unsigned steps = (unsigned)rint(size * power_of_two(HALF_FRACTION_BITS - exponent));
  return sign | (((unsigned)(exponent + 14) << HALF_FRACTION_BITS) + steps);
}

static double double_from_half(unsigned half) {
  int exponent = (int)(half >> HALF_FRACTION_BITS) & 31;
  unsigned fraction = half & 1023;
  double size = exponent ? (fraction + 1024) * power_of_two(exponent - 25) : fraction * 0x1p-24;
  if (exponent == 31) size = fraction ? NAN : INFINITY;
  return half & HALF_SIGN ? -size : size;
}

double cs_load_number(cs_scalar scalar, const void *source) {
  if (scalar == CS_FLOAT) return CS_LOAD(float, source);
  if (scalar == CS_DOUBLE) return CS_LOAD(double, source);
  uint64_t bits = cs_load_integer(scalar, source);
  if (scalar == CS_HALF) return double_from_half((unsigned)bits);
  if (!cs_is_integer(scalar))
    return (int64_t)bits < cs_scalars[scalar].least ? -1
                                                    : (double)(int64_t)bits / (double)cs_scalars[scalar].most;
  return cs_scalars[scalar].least < 0 ? (double)(int64_t)bits : (double)bits;
}

void cs_store_number(cs_scalar scalar, void *target, double number) {
  if (scalar == CS_FLOAT) {
    CS_STORE(float, target, number);
  } else if (scalar == CS_DOUBLE) {
    CS_STORE(double, target, number);
  } else if (scalar == CS_HALF) {
    CS_STORE(uint16_t, target, half_from_double(number));
  } else if (cs_is_integer(scalar)) {
    cs_store_integer(scalar, target, number < 0 ? (uint64_t)(int64_t)number : (uint64_t)number);
  } else {
    double least = cs_scalars[scalar].least < 0 ? -1 : 0;
    double clamped = isnan(number) ? 0 : number < least ? least : number > 1 ? 1 : number;
    cs_store_integer(scalar, target, (uint64_t)(int64_t)rint(clamped * (double)cs_scalars[scalar].most));
  }
}
