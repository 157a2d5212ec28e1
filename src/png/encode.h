// Writing PNG files.
#ifndef CS_PNG_ENCODE_H
#define CS_PNG_ENCODE_H

#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

// Rows are tightly packed, and 16-bit samples are in the host's byte order.
typedef struct {
  const uint8_t *samples;
  uint32_t width, height;
  unsigned channels; // 1, 3 or 4
  unsigned bits;     // 8 or 16
} cs_png_image;

// The room that cs_png_encode needs.
size_t cs_png_bound(const cs_png_image *image);
// Returns the size of the file, or 0 if memory ran out.
size_t cs_png_encode(const cs_png_image *image, uint8_t *file);

#pragma GCC visibility pop

#endif
