// Showing an image in a window.
#include "core.h"

#include <stdlib.h>

static bool draw(const cs_graphics *graphics, cs_context *context, const cs_picture *picture,
                 cs_error *error) {
  if (!graphics->enter(context, error)) return false;
  bool ok = graphics->draw(context, picture, error);
  cs_error later;
  return graphics->leave(context, ok ? error : &later) && ok;
}

static bool is_texture_of(const cs_context *context, const cs_memory *image) {
  const cs_device *device = image->object.device;
  return device->context == context && device->drives_context && device->backend->graphics && !image->share &&
         image->dimensions == 2 && !cs_is_integer(image->format.scalar);
}

// As in a preview, bytes count from 0 to 255, and wider integers from 0 to 1.
static void make_normalised(cs_picture *picture, void *pixels) {
  cs_format from = picture->format;
  if (!cs_is_integer(from.scalar)) return;
  picture->format.scalar = CS_UNORM8;
  if (from.scalar != CS_UINT8)
    cs_convert_pixels(pixels, picture->format, pixels, from, picture->extent[0] * picture->extent[1], NULL);
}

bool cs_present(const cs_graphics *graphics, cs_context *context, cs_queue *queue, cs_memory *image,
                const int viewport[4], cs_error *error) {
  cs_picture picture = {.format = image->format,
                        .extent = {image->extent[0], image->extent[1], 1},
                        .viewport = {viewport[0], viewport[1], viewport[2], viewport[3]}};
  if (is_texture_of(context, image)) {
    picture.texture = image->object.name;
    return draw(graphics, context, &picture, error);
  }
  cs_region layer = {image, {0}, {image->extent[0], image->extent[1], 1}};
  void *pixels = malloc(cs_region_bytes(&layer));
  if (!pixels) return cs_out_of_memory(error);
  bool ok = cs_read(queue, layer, pixels, error);
  if (ok) make_normalised(&picture, pixels);
  picture.pixels = pixels;
  ok = ok && draw(graphics, context, &picture, error);
  free(pixels);
  return ok;
}
