// Making buffers, slices, images and samplers.
#include "core.h"

#include <inttypes.h>

bool cs_buffer_fits(const cs_device *device, uint64_t size, cs_error *error) {
  return size <= device->limits.buffer_size ||
         cs_fail(error, CS_ERROR_MEMORY,
                 "%" PRIu64 " bytes are more than this device's limits.buffer_size of %" PRIu64
                 "; split the data",
                 size, device->limits.buffer_size);
}

cs_memory *cs_buffer_describe(cs_device *device, cs_kind kind, uint64_t size, cs_error *error) {
  cs_memory *buffer = cs_object_new(device, kind, sizeof *buffer, error);
  if (!buffer) return NULL;
  buffer->extent[0] = size;
  buffer->extent[1] = buffer->extent[2] = buffer->cell_size = buffer->dimensions = 1;
  return buffer;
}

static cs_memory *allocate(cs_memory *memory, cs_error *error) {
  if (!memory) return NULL;
  cs_device *device = memory->object.device;
  cs_pools_expire(device);
  memory->object.internal = true;
  cs_pool_choose_capacity(memory);
  cs_object_set_bytes(&memory->object, cs_memory_bytes(memory));
  return cs_keep_if(memory->object.kind == CS_IMAGE ? CS_CALL(device, error, image_create, memory)
                                                    : CS_CALL(device, error, buffer_create, memory),
                    memory);
}

cs_memory *cs_scratch_new(cs_queue *queue, uint64_t size, cs_error *error) {
  cs_memory *buffer = cs_pool_take(queue->object.device, CS_BUFFER, size, queue);
  return buffer ? buffer : allocate(cs_buffer_describe(queue->object.device, CS_BUFFER, size, error), error);
}

void cs_scratch_release(cs_queue *queue, cs_memory *buffer, bool ok) {
  cs_error ignored;
  if (buffer) buffer->is_reusable = ok && cs_order_use(queue, buffer, true, &ignored);
  cs_release(buffer);
}

// A CPU driver's threads may all be in an endless kernel.
static bool finish_setup(cs_device *device, cs_error *error) {
  cs_watch watch;
  cs_watch_begin(&watch, device);
  bool ok = CS_CALL(device, error, queue_finish, device->setup_queue);
  if (ok) cs_note_finished(device, (cs_position){device->setup_queue->id, device->clock});
  if (ok) device->setup_queue->uploaded = device->setup_queue->busy = 0;
  cs_watch_end(&watch);
  return ok;
}

bool cs_memory_initialise(cs_queue *queue, cs_memory *memory, const void *contents, cs_error *error) {
  static const unsigned char zeros[16];
  cs_device *device = memory->object.device;
  cs_region whole = {memory, {0}, {memory->extent[0], memory->extent[1], memory->extent[2]}};
  bool ok = true;
  if (memory->object.kind == CS_BUFFER) {
    // The padding up to a whole word is zeroed too: GLSL can read it.
    uint64_t start = contents ? memory->extent[0] & ~(uint64_t)3 : 0;
    uint64_t end = cs_storage_size(memory);
    uint64_t aligned_end = (end + sizeof zeros - 1) / sizeof zeros * sizeof zeros; // which fills faster
    if (!contents && aligned_end <= memory->capacity) end = aligned_end;
    cs_region zeroed = cs_span(memory, start, end - start);
    cs_queue_throttle(queue);
    queue->busy = true;
    ok = !zeroed.size[0] || (cs_order_use(queue, memory, true, error) && cs_enter(device, error) &&
                             cs_leave(device, cs_fill_buffer(queue, &zeroed, zeros, 4, error), error));
  } else if (!contents) {
    ok = cs_fill(queue, whole, zeros, memory->cell_size, error);
  }
  ok = ok && (!contents || cs_write(queue, whole, contents, error));
  return ok && (device->one_stream || queue != device->setup_queue || finish_setup(device, error));
}

// Gives storage and contents to a buffer or an image that was only described, or else returns a spare one in
// its place. That is filled on the device's only queue, with no wait. A new one is waited for, since drivers
// allocate at the first use, and only then find that memory is short.
static cs_memory *create(cs_memory *memory, const void *contents, bool may_be_stale, cs_error *error) {
  if (!memory) return NULL;
  cs_device *device = memory->object.device;
  cs_queue *queue = cs_only_queue(device);
  bool would_block = contents && cs_memory_bytes(memory) > (device->staged ? CS_PIECE_SIZE : CS_SMALL_SIZE);
  if (!queue || queue->blocked || would_block) queue = device->setup_queue;
  cs_free_postponed(device);
  cs_memory *spare = cs_pool_take_like(memory, queue);
  if (spare) cs_release(memory);
  memory = spare ? spare : allocate(memory, error);
  if (!memory) return NULL;
  memory->object.internal = false;
  memory->is_reusable = (spare && may_be_stale) ||
                        cs_memory_initialise(spare ? queue : device->setup_queue, memory, contents, error);
  return cs_keep_if(memory->is_reusable, memory);
}

cs_memory *cs_buffer_new(cs_device *device, uint64_t size, const void *contents, bool may_be_stale,
                         cs_error *error) {
  if (!cs_buffer_fits(device, size, error)) return NULL;
  // The padding of a last, partial word must be zeros.
  may_be_stale = may_be_stale && !contents && size % 4 == 0;
  return create(cs_buffer_describe(device, CS_BUFFER, size, error), contents, may_be_stale, error);
}

cs_memory *cs_slice_new(cs_memory *buffer, uint64_t offset, uint64_t size, cs_error *error) {
  cs_device *device = buffer->object.device;
  cs_region region = cs_span(buffer, offset, size);
  if (!cs_region_resolve(device->setup_queue, &region, error)) return NULL;
  cs_memory *slice = cs_buffer_describe(device, CS_BUFFER, size, error);
  if (!slice) return NULL;
  slice->offset = region.origin[0];
  cs_object_set_parent(&slice->object, &region.memory->object);
  return slice;
}

cs_memory *cs_image_describe(cs_device *device, cs_format format, unsigned dimensions,
                             const uint64_t extent[3], cs_error *error) {
  uint64_t limit = dimensions == 3 ? device->limits.image_size_3d : device->limits.image_size;
  for (unsigned axis = 0; axis < 3; axis++) {
    if (extent[axis] < 1 || extent[axis] > (axis < dimensions ? limit : 1)) {
      cs_describe(error, CS_ERROR_ARGUMENT, "an image's sides are 1 to %" PRIu64 " here, not %" PRIu64, limit,
                  extent[axis]);
      return NULL;
    }
  }
  cs_memory *image = cs_object_new(device, CS_IMAGE, sizeof *image, error);
  if (!image) return NULL;
  for (unsigned axis = 0; axis < 3; axis++)
    image->extent[axis] = extent[axis];
  image->cell_size = cs_scalars[format.scalar].size * format.channels;
  image->dimensions = dimensions;
  image->format = format;
  return image;
}

cs_memory *cs_image_new(cs_device *device, cs_format format, unsigned dimensions, const uint64_t extent[3],
                        const void *contents, cs_error *error) {
  return create(cs_image_describe(device, format, dimensions, extent, error), contents, false, error);
}

cs_sampler *cs_sampler_new(cs_device *device, bool linear, cs_wrap wrap, bool normalized, cs_error *error) {
  cs_sampler *sampler = cs_object_new(device, CS_SAMPLER, sizeof *sampler, error);
  if (!sampler) return NULL;
  sampler->linear = linear;
  sampler->wrap = wrap;
  sampler->normalized = normalized;
  return cs_keep_if(CS_CALL(device, error, sampler_create, sampler), sampler);
}
