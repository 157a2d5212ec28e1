// Transfers through readbacks: host memory that the device can reach, which comes from a pool.
// A readback's parent is the event of its last copy, until that is seen to be over.
#include "core.h"

enum { UPLOAD_BLOCK_SIZE = 4 * CS_SMALL_SIZE, UPLOAD_ALIGNMENT = 16 };

bool cs_readback_wait(cs_memory *readback, uint64_t nanoseconds, bool *done, cs_error *error) {
  cs_device *device = readback->object.device;
  cs_event *event = (cs_event *)readback->object.parent;
  *done = true;
  if (!cs_enter(device, error)) return false; // its memory is gone if the context is
  bool ok = !event || cs_event_wait(event, nanoseconds, done, error);
  if (event && ok && *done) { // the driver need be asked no more
    readback->object.parent = NULL;
    cs_release(event);
  }
  return cs_leave(device, ok, error);
}

cs_memory *cs_readback_take(cs_device *device, uint64_t size, cs_error *error) {
  enum { MAX_PINNED_SIZE = 64 << 20 };
  cs_memory *readback = cs_pool_take(device, CS_READBACK, size, NULL);
  if (readback) return readback;
  cs_free_postponed(device);
  readback = cs_buffer_describe(device, CS_READBACK, size, error);
  if (!readback) return NULL;
  readback->object.internal = true;
  cs_pool_choose_capacity(readback);
  cs_object_set_bytes(&readback->object, size);
  // A readback too large for the pool would be pinned anew each time, so it uses device memory instead.
  cs_watch watch; // PoCL maps memory on a thread that an endless kernel may have
  cs_watch_begin(&watch, device);
  readback->is_reusable = size > MAX_PINNED_SIZE ? CS_CALL(device, error, buffer_create, readback)
                                                 : CS_CALL(device, error, readback_create, readback);
  cs_watch_end(&watch);
  return cs_keep_if(readback->is_reusable, readback);
}

// Gives the readback the event that ends its copies. With no event to tell when they end, they must end now.
static bool end_copies(cs_queue *queue, cs_memory *readback, cs_event *event) {
  cs_error ignored;
  if (event) {
    event->object.internal = true;
    cs_object_set_parent(&readback->object, &event->object);
    cs_release(event);
  } else {
    (void)CS_CALL(queue->object.device, &ignored, queue_finish, queue);
  }
  return event;
}

bool cs_readback_copy(cs_queue *queue, cs_region target, cs_region source, cs_error *error) {
  cs_device *device = queue->object.device;
  cs_memory *readback = target.memory->object.kind == CS_READBACK ? target.memory : source.memory;
  if (!cs_enter(device, error)) return false;
  bool ok =
      cs_copy(queue, target, source, error) && end_copies(queue, readback, cs_sync_event_new(queue, error));
  return cs_leave(device, ok, error);
}

cs_memory *cs_readback_start(cs_queue *queue, cs_region source, cs_region extra, cs_error *error) {
  if (!cs_region_resolve(queue, &source, error)) return NULL;
  uint64_t size = cs_region_bytes(&source);
  uint64_t extra_size = extra.memory ? cs_region_bytes(&extra) : 0;
  cs_device *device = queue->object.device;
  if (!cs_enter(device, error)) return NULL;
  cs_memory *readback = cs_readback_take(device, size + extra_size, error);
  bool ok = readback && (!extra_size || cs_copy(queue, cs_span(readback, size, extra_size), extra, error));
  if (ok && !cs_readback_copy(queue, cs_span(readback, 0, size), source, error)) {
    ok = false;
    if (extra_size) end_copies(queue, readback, NULL);
  }
  return cs_keep_if(cs_leave(device, ok, error), readback);
}

void cs_end_uploads(cs_queue *queue) {
  cs_memory *block = queue->upload_block;
  cs_error ignored;
  queue->upload_block = NULL;
  if (block && queue->busy) end_copies(queue, block, cs_marker_new(queue, &ignored));
  cs_release(block);
}

// Small writes share a block, and one event for all of them, so that each costs the driver a single call.
bool cs_stage_upload(cs_queue *queue, const void *bytes, uint64_t size, cs_region *staged) {
  cs_error ignored;
  if (queue->uploaded + size > UPLOAD_BLOCK_SIZE) cs_end_uploads(queue);
  if (!queue->upload_block) {
    queue->upload_block = cs_readback_take(queue->object.device, UPLOAD_BLOCK_SIZE, &ignored);
    queue->uploaded = 0;
  }
  if (!queue->upload_block || !queue->upload_block->host) return false;
  memcpy((char *)queue->upload_block->host + queue->uploaded, bytes, size);
  *staged = cs_span(queue->upload_block, queue->uploaded, size);
  queue->uploaded += (size + UPLOAD_ALIGNMENT - 1) / UPLOAD_ALIGNMENT * UPLOAD_ALIGNMENT;
  return true;
}

static bool is_worth_staging(const cs_queue *queue, uint64_t size) {
  const cs_device *device = queue->object.device;
  return device->staged ? size <= CS_PIECE_SIZE : size <= CS_SMALL_SIZE && queue->busy && !device->one_stream;
}

// Copies what is wanted of the report buffer's counters and the data into the stage, and waits for them.
static bool fetch(cs_queue *queue, cs_memory *stage, cs_region counters, cs_region data, uint64_t nanoseconds,
                  bool *done, cs_error *error) {
  bool ok =
      (!counters.memory || cs_copy(queue, cs_span(stage, 0, counters.size[0]), counters, error)) &&
      (!data.memory || cs_copy(queue, cs_span(stage, CS_SETTLED_DATA, cs_region_bytes(&data)), data, error));
  cs_error later;
  ok = end_copies(queue, stage, cs_marker_new(queue, ok ? error : &later)) && ok &&
       cs_readback_wait(stage, nanoseconds, done, error);
  if (ok && *done) cs_queue_note_idle(queue);
  return ok;
}

bool cs_settle(cs_queue *queue, cs_region data, uint64_t nanoseconds, cs_settled *result, cs_error *error) {
  static const char zeros[CS_REPORT_COUNTERS_SIZE];
  cs_device *device = queue->object.device;
  const void *counters = queue->may_have_reports ? queue->reports->host : zeros;
  *result = (cs_settled){0};
  if (queue->blocked || queue->lost_commands) return true;
  if (data.memory && !is_worth_staging(queue, cs_region_bytes(&data))) data.memory = NULL;
  if (!cs_enter(device, error)) return false;
  cs_memory *stage = NULL;
  bool ok = true;
  bool done = false;
  if (counters && !data.memory) {
    ok = cs_queue_wait(queue, nanoseconds, &done, error);
  } else {
    cs_error ignored; // the caller's slower way needs no stage, or reports the failure itself
    stage = cs_readback_take(device, CS_SETTLED_DATA + (data.memory ? cs_region_bytes(&data) : 0), &ignored);
  }
  if (stage && stage->host) {
    cs_region source = cs_span(counters ? NULL : queue->reports, 0, sizeof zeros);
    ok = fetch(queue, stage, source, data, nanoseconds, &done, error);
    if (!counters) counters = stage->host;
  }
  result->is_quiet = ok && done && counters && memcmp(counters, zeros, sizeof zeros) == 0;
  ok = cs_leave(device, ok, error);
  if (ok && result->is_quiet) queue->may_have_reports = false;
  result->stage = cs_keep_if(ok && result->is_quiet && data.memory, stage);
  return ok;
}
