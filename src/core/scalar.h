// The numbers that buffers and pixels are made of.
#ifndef CS_SCALAR_H
#define CS_SCALAR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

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

// An integer's bits, extended by its sign where it has one.
uint64_t cs_load_integer(cs_scalar scalar, const void *source);
void cs_store_integer(cs_scalar scalar, void *target, uint64_t bits);

double cs_load_number(cs_scalar scalar, const void *source);
// Rounds. Normalised types clamp; an integer must fit.
void cs_store_number(cs_scalar scalar, void *target, double number);

#pragma GCC visibility pop

#endif
