// Pixels from one format to another, on the host. Samples pass through doubles a block at a time, so that the
// common types have a loop of their own.
#include "core.h"

#include <math.h>
#include <string.h>

enum { BLOCK = 256, ALPHA = 3 };

#define LOAD_ALL(type, most)                                                                                 \
  for (size_t i = 0; i < count; i++) {                                                                       \
    type sample;                                                                                             \
    memcpy(&sample, source + i * sizeof sample, sizeof sample);                                              \
    samples[i] = (double)sample / (most);                                                                    \
  }

static void load_samples(double *samples, cs_scalar scalar, const char *source, size_t count) {
  switch (scalar) {
  case CS_FLOAT:
    LOAD_ALL(float, 1) break;
  case CS_INT:
    LOAD_ALL(int32_t, 1) break;
  case CS_UINT8:
    LOAD_ALL(uint8_t, 1) break;
  case CS_UNORM8:
    LOAD_ALL(uint8_t, UINT8_MAX) break;
  default:
    for (size_t i = 0; i < count; i++)
      samples[i] = cs_load_number(scalar, source + i * cs_scalars[scalar].size);
  }
}

// NaN gives 0.
#define STORE_NORMALISED(type, most)                                                                         \
  for (size_t i = 0; i < count; i++) {                                                                       \
    double positive = samples[i] > 0 ? samples[i] : 0;                                                       \
    type sample = (type)((positive < 1 ? positive : 1) * (most) + 0.5);                                      \
    memcpy(target + i * sizeof sample, &sample, sizeof sample);                                              \
  }

static void store_samples(char *target, cs_scalar scalar, const double *samples, size_t count) {
  switch (scalar) {
  case CS_UNORM8:
    STORE_NORMALISED(uint8_t, UINT8_MAX) break;
  case CS_UNORM16:
    STORE_NORMALISED(uint16_t, UINT16_MAX) break;
  default:
    for (size_t i = 0; i < count; i++)
      cs_store_number(scalar, target + i * cs_scalars[scalar].size, samples[i]);
  }
}

static void scale(double *samples, cs_format format, size_t count, const double range[2]) {
  // Halving keeps the width of the range finite.
  double width = range[1] / 2 - range[0] / 2;
  for (unsigned channel = 0; channel < format.channels; channel++) {
    double low = channel == ALPHA ? 0 : range[0];
    double factor = channel != ALPHA ? 0.5 / width : format.scalar == CS_UINT8 ? 1.0 / UINT8_MAX : 1;
    for (size_t i = channel; i < count * format.channels; i += format.channels)
      samples[i] = (samples[i] - low) * factor;
  }
}

static void change_channels(double *target, unsigned to, const double *source, unsigned from, size_t count) {
  for (unsigned channel = 0; channel < to; channel++) {
    unsigned origin = from == 1 && channel != ALPHA ? 0 : channel;
    for (size_t i = 0; i < count; i++)
      target[i * to + channel] = origin < from ? source[i * from + origin] : channel == ALPHA;
  }
}

void cs_convert_pixels(void *target, cs_format to, const void *source, cs_format from, size_t count,
                       const double *range) {
  double loaded[BLOCK * 4] = {0};
  double changed[BLOCK * 4] = {0};
  for (size_t done = 0; done < count; done += BLOCK) {
    size_t length = count - done < BLOCK ? count - done : BLOCK;
    load_samples(loaded, from.scalar, (const char *)source + done * cs_pixel_size(from),
                 length * from.channels);
    if (range) scale(loaded, from, length, range);
    if (to.channels != from.channels) change_channels(changed, to.channels, loaded, from.channels, length);
    store_samples((char *)target + done * cs_pixel_size(to), to.scalar,
                  to.channels != from.channels ? changed : loaded, length * to.channels);
  }
}

void cs_pixel_range(const void *source, cs_format format, size_t count, double range[2]) {
  double samples[BLOCK * 4] = {0};
  double least = INFINITY;
  double greatest = -INFINITY;
  for (size_t done = 0; done < count; done += BLOCK) {
    size_t length = (count - done < BLOCK ? count - done : BLOCK) * format.channels;
    load_samples(samples, format.scalar, (const char *)source + done * cs_pixel_size(format), length);
    for (size_t i = 0; i < length; i++) {
      double sample = samples[i];
      if ((sample >= least && sample <= greatest) || !isfinite(sample)) continue;
      if (format.channels == 4 && i % 4 == ALPHA) continue;
      least = sample < least ? sample : least;
      greatest = sample > greatest ? sample : greatest;
    }
  }
  range[0] = least <= greatest ? least : 0;
  range[1] = least <= greatest ? greatest : 0;
}
