// Pixels from one format to another, on the host.
#include "core.h"

void cs_convert_pixels(void *target, cs_format to, const void *source, cs_format from, size_t count) {
  char *out = target;
  const char *in = source;
  for (size_t i = 0; i < count; i++) {
    double pixel[4] = {0, 0, 0, 1};
    for (unsigned channel = 0; channel < from.channels; channel++, in += cs_scalars[from.scalar].size) {
      pixel[channel] = cs_load_number(from.scalar, in);
    }
    if (from.channels == 1) pixel[1] = pixel[2] = pixel[0];
    for (unsigned channel = 0; channel < to.channels; channel++, out += cs_scalars[to.scalar].size) {
      cs_store_number(to.scalar, out, pixel[channel]);
    }
  }
}
