// Reading, writing, copying and filling, the same for buffers and images.
#include "core.h"

// Two readbacks used in turn, so that the device moves one piece while the host copies the other.
typedef struct {
  cs_memory *stages[2];
  uint64_t piece_size;
} pipeline;

// On a GPU transfers are staged. NVIDIA's glGetBufferSubData takes time in proportion to the whole
// buffer.
static bool pipeline_open(pipeline *line, const cs_queue *queue, const cs_region *region) {
  cs_device *device = region->memory->object.device;
  uint64_t size = cs_region_bytes(region);
  *line = (pipeline){0};
  if (!device->staged || !size || region->memory->host || queue->blocked) return false;
  cs_error ignored; // without pinned memory the plain path still works
  // A transfer too small for several threads to copy still gains from being in pieces.
  bool is_middling = size >= 1 << 20 && size < CS_PARALLEL_SIZE;
  // OpenCL's own staging is quicker at that size, but waits for the commands before it.
  if (is_middling && !device->one_stream && !queue->may_take_long && region->memory->dimensions == 1)
    return false;
  line->piece_size = is_middling ? 512 << 10 : CS_PIECE_SIZE;
  bool single = size <= line->piece_size;
  line->stages[0] = cs_readback_take(device, single ? size : line->piece_size, &ignored);
  if (!single) line->stages[1] = cs_readback_take(device, line->piece_size, &ignored);
  return line->stages[0] && line->stages[0]->host && (single || (line->stages[1] && line->stages[1]->host));
}

static void pipeline_close(pipeline *line) {
  cs_release(line->stages[0]);
  cs_release(line->stages[1]);
}

static bool read_staged(cs_queue *queue, pipeline *line, const cs_region *source, char *target,
                        cs_error *error) {
  uint64_t size = cs_region_bytes(source);
  uint64_t started = 0;
  for (uint64_t copied = 0, turn = 0; copied < size; turn ^= 1) {
    uint64_t arriving = started - copied;
    if (started < size) {
      cs_region piece = cs_region_piece(source, started, line->piece_size);
      cs_region stage = cs_span(line->stages[turn], 0, cs_region_bytes(&piece));
      if (!cs_readback_copy(queue, stage, piece, error)) return false;
      started += stage.size[0];
    }
    cs_memory *arrival = line->stages[turn ^ 1];
    if (arriving && arrival) {
      bool done;
      if (!cs_readback_wait(arrival, CS_FOREVER, &done, error)) return false;
      cs_host_copy(target + copied, arrival->host, arriving);
      copied += arriving;
    }
  }
  return true;
}

static bool write_staged(cs_queue *queue, pipeline *line, const cs_region *target, const char *source,
                         cs_error *error) {
  uint64_t size = cs_region_bytes(target);
  for (uint64_t sent = 0, turn = 0; sent < size; turn ^= 1) {
    cs_region piece = cs_region_piece(target, sent, line->piece_size);
    cs_region stage = cs_span(line->stages[turn], 0, cs_region_bytes(&piece));
    bool done;
    if (!cs_readback_wait(stage.memory, CS_FOREVER, &done, error)) return false;
    cs_host_copy(stage.memory->host, source + sent, stage.size[0]);
    if (!cs_readback_copy(queue, piece, stage, error)) return false;
    sent += stage.size[0];
  }
  return true;
}

// A command on a region comes between `begin` and `end`.
static bool begin(cs_queue *queue, const cs_region *region, bool writes, cs_error *error) {
  cs_device *device = queue->object.device;
  if (writes && region->memory->object.kind != CS_READBACK) cs_queue_throttle(queue);
  if (!cs_enter(device, error)) return false;
  queue->busy = queue->busy || writes;
  return (cs_order_use(queue, region->memory, writes, error) &&
          cs_acquire_shared(queue, region, writes ? CS_OVERWRITES : CS_READS, error)) ||
         cs_leave(device, false, error);
}

// The use is recorded again, since an event may have been marked before the last of the driver's calls.
static bool end(cs_queue *queue, const cs_region *region, bool writes, bool ok, cs_error *error) {
  cs_error later;
  ok = cs_order_use(queue, region->memory, writes, ok ? error : &later) && ok;
  return cs_leave(queue->object.device,
                  cs_release_shared(queue, region, writes ? CS_OVERWRITES : CS_READS, ok, error), error);
}

static bool read_directly(cs_queue *queue, const cs_region *source, void *target, cs_error *error) {
  bool done;
  if (!cs_region_bytes(source)) return true;
  if (source->memory->object.kind != CS_READBACK) {
    if (!cs_wait_if_stoppable(queue, error)) return false;
  } else if (!cs_readback_wait(source->memory, CS_FOREVER, &done, error)) {
    return false;
  }
  if (!source->memory->host) return queue->object.device->backend->read(queue, source, target, error);
  cs_host_copy(target, (char *)source->memory->host + source->origin[0], source->size[0]);
  return true;
}

bool cs_read(cs_queue *queue, cs_region source, void *target, cs_error *error) {
  if (queue->blocked && source.memory->object.kind != CS_READBACK) return cs_refuse_wait(error);
  if (!cs_region_resolve(queue, &source, error) || !begin(queue, &source, false, error)) return false;
  pipeline line;
  bool ok = pipeline_open(&line, queue, &source) ? read_staged(queue, &line, &source, target, error)
                                                 : read_directly(queue, &source, target, error);
  pipeline_close(&line);
  return end(queue, &source, false, ok, error);
}

// A small write does not wait for the commands before it. On llvmpipe those are done already.
static bool write_region(cs_queue *queue, const cs_region *target, const void *source, cs_error *error) {
  const cs_device *device = queue->object.device;
  uint64_t size = cs_region_bytes(target);
  cs_region staged;
  if (!size) return true;
  if (size <= CS_SMALL_SIZE && (device->staged || !device->one_stream) &&
      cs_stage_upload(queue, source, size, &staged))
    return device->backend->copy(queue, target, &staged, error);
  pipeline line;
  bool ok = pipeline_open(&line, queue, target)
                ? write_staged(queue, &line, target, source, error)
                : cs_wait_if_stoppable(queue, error) && device->backend->write(queue, target, source, error);
  pipeline_close(&line);
  return ok;
}

bool cs_write(cs_queue *queue, cs_region target, const void *source, cs_error *error) {
  if (!cs_region_resolve(queue, &target, error)) return false;
  if (queue->blocked) {
    return cs_defer(
        (cs_command){CS_WRITE, queue, .target = target, .bytes = source, .size = cs_region_bytes(&target)},
        error);
  }
  return begin(queue, &target, true, error) &&
         end(queue, &target, true, write_region(queue, &target, source, error), error);
}

static bool same_shape(const cs_region *a, const cs_region *b) {
  if (a->memory->dimensions == 1 || b->memory->dimensions == 1)
    return cs_region_bytes(a) == cs_region_bytes(b);
  return a->memory->format.scalar == b->memory->format.scalar &&
         a->memory->format.channels == b->memory->format.channels && a->size[0] == b->size[0] &&
         a->size[1] == b->size[1] && a->size[2] == b->size[2];
}

// Drivers want the buffer of a copy to or from an image to start on a whole pixel.
static bool splits_pixel(const cs_region *buffer, const cs_region *other) {
  return buffer->memory->dimensions == 1 && buffer->origin[0] % other->memory->cell_size != 0;
}

static bool copy_regions(cs_queue *queue, const cs_region *target, const cs_region *source, cs_error *error) {
  cs_device *device = queue->object.device;
  if (!cs_regions_overlap(target, source) && !splits_pixel(target, source) && !splits_pixel(source, target)) {
    return device->backend->copy(queue, target, source, error);
  }
  uint64_t size = cs_region_bytes(target);
  cs_region scratch = cs_span(cs_scratch_new(queue, size, error), 0, size);
  bool ok = scratch.memory && device->backend->copy(queue, &scratch, source, error) &&
            device->backend->copy(queue, target, &scratch, error);
  cs_scratch_release(queue, scratch.memory, ok);
  return ok;
}

bool cs_copy(cs_queue *queue, cs_region target, cs_region source, cs_error *error) {
  if (!cs_region_resolve(queue, &target, error) || !cs_region_resolve(queue, &source, error)) return false;
  if (!same_shape(&target, &source)) {
    return cs_fail(error, CS_ERROR_ARGUMENT, "a copy's source and target differ in size or format");
  }
  if (!cs_region_bytes(&target)) return true;
  if (queue->blocked)
    return cs_defer((cs_command){CS_COPY, queue, .target = target, .source = source}, error);
  if (!begin(queue, &target, true, error)) return false;
  bool ok = cs_order_use(queue, source.memory, false, error) &&
            cs_acquire_shared(queue, &source, CS_READS, error) &&
            cs_release_shared(queue, &source, CS_READS, copy_regions(queue, &target, &source, error), error);
  return end(queue, &target, true, ok, error);
}

bool cs_fill_buffer(cs_queue *queue, const cs_region *target, const void *pattern, size_t size,
                    cs_error *error) {
  enum { MAX_WRITTEN = 4 << 10 };
  const cs_device *device = queue->object.device;
  const cs_backend *backend = device->backend;
  uint64_t start = target->origin[0];
  // An OpenCL driver fills with a kernel, which takes a GPU longer to start than a small write.
  // Pinning a block to write from could wait for a kernel that is running.
  if (target->size[0] <= MAX_WRITTEN && device->staged && !device->one_stream &&
      (queue->upload_block || !cs_can_stop(device))) {
    char bytes[MAX_WRITTEN];
    memcpy(bytes, pattern, size);
    for (uint64_t done = size; done < target->size[0]; done *= 2)
      memcpy(bytes + done, bytes, done < target->size[0] - done ? done : target->size[0] - done);
    return write_region(queue, target, bytes, error);
  }
  if (size <= 16 && (size & (size - 1)) == 0 && start % size == 0) {
    return backend->fill(queue, target, pattern, size, error);
  }
  // Drivers take no other pattern, so one element is written and then doubled.
  cs_region filled = cs_span(target->memory, start, size);
  if (!write_region(queue, &filled, pattern, error)) return false;
  for (uint64_t done = size; done < target->size[0]; done *= 2) {
    cs_region next = cs_region_piece(target, done, done);
    filled.size[0] = next.size[0];
    if (!backend->copy(queue, &next, &filled, error)) return false;
  }
  return true;
}

// Mostly through a buffer, since OpenGL 4.3 cannot clear a texture and PoCL's own fill truncates where
// kernels round.
static bool fill_image(cs_queue *queue, const cs_region *target, const void *pixel, cs_error *error) {
  cs_device *device = queue->object.device;
  bool is_cleared = false;
  cs_format format = target->memory->format;
  cs_pixel both = {.bytes = pixel};
  for (size_t i = 0; i < format.channels; i++)
    both.channels[i] =
        cs_load_number(format.scalar, (const char *)pixel + i * cs_scalars[format.scalar].size);
  if (!device->backend->clear_image(queue, target, &both, &is_cleared, error)) return false;
  if (is_cleared) return true;
  cs_region piece = cs_region_piece(target, 0, CS_PIECE_SIZE);
  uint64_t size = cs_region_bytes(&piece);
  cs_region scratch = cs_span(cs_scratch_new(queue, size, error), 0, size);
  bool ok = scratch.memory && cs_fill_buffer(queue, &scratch, pixel, target->memory->cell_size, error);
  for (uint64_t done = 0; ok && done < cs_region_bytes(target); done += scratch.size[0]) {
    piece = cs_region_piece(target, done, CS_PIECE_SIZE);
    scratch.size[0] = cs_region_bytes(&piece);
    ok = device->backend->copy(queue, &piece, &scratch, error);
  }
  cs_scratch_release(queue, scratch.memory, ok);
  return ok;
}

bool cs_fill(cs_queue *queue, cs_region target, const void *pattern, size_t size, cs_error *error) {
  if (!cs_region_resolve(queue, &target, error)) return false;
  bool is_image = target.memory->dimensions > 1;
  if (!size || (is_image ? size != target.memory->cell_size : target.size[0] % size != 0)) {
    return cs_fail(error, CS_ERROR_ARGUMENT, "the value does not fit the range a whole number of times");
  }
  if (!cs_region_bytes(&target)) return true;
  if (queue->blocked) {
    return cs_defer((cs_command){CS_FILL, queue, .target = target, .bytes = pattern, .size = size}, error);
  }
  if (!begin(queue, &target, true, error)) return false;
  bool ok = is_image ? fill_image(queue, &target, pattern, error)
                     : cs_fill_buffer(queue, &target, pattern, size, error);
  return end(queue, &target, true, ok, error);
}
