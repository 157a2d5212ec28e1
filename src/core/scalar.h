// The numbers that buffers and pixels are made of.
#ifndef CS_SCALAR_H
#define CS_SCALAR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#pragma GCC visibility push(hidden)

typedef enum {
  CS_INT8,
  CS_UINT8,
  CS_INT16,
  CS_UINT16,
  CS_INT,
  CS_UINT,
  CS_INT64,
  CS_UINT64,
  CS_BOOL,
  CS_HALF,
  CS_FLOAT,
  CS_DOUBLE,
  CS_UNORM8,
  CS_UNORM16,
  CS_SNORM8,
  CS_SNORM16,
  CS_SCALAR_COUNT
} cs_scalar;

typedef struct {
  unsigned size;
  int64_t least; // these two for integers
  uint64_t most;
} cs_scalar_info;

extern const char *const cs_scalar_names[CS_SCALAR_COUNT + 1];
extern const cs_scalar_info cs_scalars[CS_SCALAR_COUNT];

static inline bool cs_is_integer(cs_scalar scalar) {
  return scalar <= CS_BOOL;
}

// Packed structs put numbers at any address, hence memcpy.
#define CS_LOAD(type, source) (*(type *)memcpy(&(type){0}, source, sizeof(type)))
#define CS_STORE(type, target, value) memcpy(target, &(type){(type)(value)}, sizeof(type))

// An integer's bits, extended by its sign where it has one.
static inline uint64_t cs_load_integer(cs_scalar scalar, const void *source) {
  bool is_signed = cs_scalars[scalar].least < 0;
  switch (cs_scalars[scalar].size) {
  case 1:
    return is_signed ? (uint64_t)CS_LOAD(int8_t, source) : CS_LOAD(uint8_t, source);
  case 2:
    return is_signed ? (uint64_t)CS_LOAD(int16_t, source) : CS_LOAD(uint16_t, source);
  case 4:
    return is_signed ? (uint64_t)CS_LOAD(int32_t, source) : CS_LOAD(uint32_t, source);
  default:
    return CS_LOAD(uint64_t, source);
  }
}

static inline void cs_store_integer(cs_scalar scalar, void *target, uint64_t bits) {
  switch (cs_scalars[scalar].size) {
  case 1:
    CS_STORE(uint8_t, target, bits);
    break;
  case 2:
    CS_STORE(uint16_t, target, bits);
    break;
  case 4:
    CS_STORE(uint32_t, target, bits);
    break;
  default:
    CS_STORE(uint64_t, target, bits);
  }
}

double cs_load_number(cs_scalar scalar, const void *source);
// Rounds. Normalised types clamp; an integer must fit.
void cs_store_number(cs_scalar scalar, void *target, double number);

#pragma GCC visibility pop

#endif
