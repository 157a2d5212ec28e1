// Failures travel up as a status and a message. Header-only, since every module has its own symbols.
#ifndef CS_ERROR_H
#define CS_ERROR_H

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>

typedef enum {
  CS_ERROR_ARGUMENT,
  CS_ERROR_COMPILE,
  CS_ERROR_LINK,
  CS_ERROR_MEMORY,
  CS_ERROR_DEVICE,
  CS_ERROR_LOST, // a device error that every later call repeats
  CS_ERROR_UNSUPPORTED,
  CS_ERROR_LIFETIME,
  CS_ERROR_IO,
} cs_error_kind;

#define CS_LOST_ADVICE "; the device has faulted, so release it and call cs.open again"

typedef struct {
  cs_error_kind kind;
  char message[512];
} cs_error;

// MinGW has a printf of its own, since that of Windows lacks C99's formats.
#ifdef __MINGW_PRINTF_FORMAT
#define CS_PRINTF(string, first) __attribute__((format(__MINGW_PRINTF_FORMAT, string, first)))
#else
#define CS_PRINTF(string, first) __attribute__((format(printf, string, first)))
#endif

CS_PRINTF(3, 4) static inline void cs_describe(cs_error *error, cs_error_kind kind, const char *format, ...) {
  va_list values;
  va_start(values, format);
  error->kind = kind;
  (void)vsnprintf(error->message, sizeof error->message, format, values);
  va_end(values);
}

// Always false, so that `return cs_fail(...)` ends a function. A macro, so that analysers see that too.
#define cs_fail(...) (cs_describe(__VA_ARGS__), false)

static inline bool cs_out_of_memory(cs_error *error) {
  return cs_fail(error, CS_ERROR_MEMORY, "the host is out of memory");
}

#endif
