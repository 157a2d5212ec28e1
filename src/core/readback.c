// Transfers through readbacks: host memory that the device can reach, which comes from a pool.
// A readback's parent is the event of its last copy, until that is seen to be over.
#include "core.h"

#include <stdatomic.h>

enum { UPLOAD_BLOCK_SIZE = 4 * CS_SMALL_SIZE, UPLOAD_ALIGNMENT = 16 };

// Where a device `shows_copies`, a short wait watches the readback's memory, since an event comes
// microseconds after the data. Each word is set to this value first. Data that happens to hold it costs only
// time: the wait then ends with the event, as a long one does.
static const uint32_t unwritten = 0xFFD6A3C9;

// Only aligned words are sure to arrive whole.
static bool can_watch(const cs_queue *queue, cs_region source) {
  enum { MAX_SIZE = 16 << 10 };
  if (!queue->object.device->shows_copies || queue->blocked) return false;
  if (!source.memory) return true;
  bool is_words = source.memory->dimensions == 1 ? (source.origin[0] | source.size[0]) % 4 == 0
                                                 : source.memory->cell_size % 4 == 0;
  return is_words && cs_region_bytes(&source) <= MAX_SIZE;
}

// It starts from the last word, so as not to take the memory from the device while that writes it. Ctrl-C
// stops no kernel meanwhile, so the later steps of a long wait only look.
static bool watch(const cs_memory *readback, uint64_t nanoseconds) {
  enum { MAX_NANOSECONDS = 200000 };
  const volatile uint32_t *words = readback->host;
  uint64_t deadline = 0;
  if (readback->object.device->wait_timed_out) nanoseconds = 0;
  for (uint64_t left = readback->watched_words; left > 0; left--) {
    while (words[left - 1] == unwritten) {
      uint64_t now = os_nanoseconds();
      if (!deadline) deadline = now + (nanoseconds < MAX_NANOSECONDS ? nanoseconds : MAX_NANOSECONDS);
      if (now >= deadline) return false;
    }
  }
  atomic_thread_fence(memory_order_acquire);
  return readback->watched_words > 0;
}

bool cs_readback_wait(cs_memory *readback, uint64_t nanoseconds, bool *done, cs_error *error) {
  cs_device *device = readback->object.device;
  cs_event *event = (cs_event *)readback->object.parent;
  *done = true;
  if (!cs_enter(device, error)) return false; // its memory is gone if the context is
  bool ok = !event || watch(readback, nanoseconds) || cs_event_wait(event, nanoseconds, done, error);
  if (event && ok && *done) { // the driver need be asked no more
    cs_note_finished(device, event->position);
    event->status = CS_EVENT_DONE;
    readback->object.parent = NULL;
    readback->watched_words = 0;
    cs_release(event);
  }
  return cs_leave(device, ok, error);
}

cs_memory *cs_readback_take(cs_device *device, uint64_t size, cs_error *error) {
  enum { MAX_PINNED_SIZE = 64 << 20 };
  cs_memory *readback = cs_pool_take(device, CS_READBACK, size, NULL);
  if (readback) {
    readback->watched_words = 0;
    return readback;
  }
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

static uint64_t size_of(cs_region region) {
  return region.memory ? cs_region_bytes(&region) : 0;
}

// Starts to copy two regions into the readback, one after the other. The memory of either may be null.
static bool copy_in(cs_queue *queue, cs_memory *readback, cs_region first, cs_region second,
                    cs_error *error) {
  if (readback->host && can_watch(queue, first) && can_watch(queue, second))
    readback->watched_words = (size_of(first) + size_of(second)) / 4;
  uint32_t *words = readback->host;
  for (uint64_t i = 0, count = readback->watched_words; i < count; i++)
    words[i] = unwritten;
  return (!first.memory || cs_copy(queue, cs_span(readback, 0, size_of(first)), first, error)) &&
         (!second.memory ||
          cs_copy(queue, cs_span(readback, size_of(first), size_of(second)), second, error));
}

cs_memory *cs_readback_start(cs_queue *queue, cs_region source, cs_region extra, cs_error *error) {
  cs_device *device = queue->object.device;
  if (!cs_region_resolve(queue, &source, error) || !cs_enter(device, error)) return NULL;
  cs_memory *readback = cs_readback_take(device, size_of(source) + size_of(extra), error);
  bool ok = readback && copy_in(queue, readback, source, extra, error);
  cs_error later;
  ok = readback && end_copies(queue, readback, cs_sync_event_new(queue, ok ? error : &later)) && ok;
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

// Copies the two regions into the stage, and waits for them. An event is made only if watching does not do.
static bool fetch(cs_queue *queue, cs_memory *stage, cs_region data, cs_region words, uint64_t nanoseconds,
                  bool *done, cs_error *error) {
  bool ok = copy_in(queue, stage, data, words, error) &&
            (!stage->watched_words || queue->object.device->backend->queue_flush(queue, error));
  *done = ok && watch(stage, nanoseconds);
  stage->watched_words = 0;
  // OpenGL does not promise that an earlier upload to other memory is over, so its bytes must stay.
  uint64_t uploaded = *done ? queue->uploaded : 0;
  if (!*done) {
    cs_error later;
    ok = end_copies(queue, stage, cs_marker_new(queue, ok ? error : &later)) && ok &&
         cs_readback_wait(stage, nanoseconds, done, error);
  }
  if (ok && *done) cs_queue_note_idle(queue);
  if (uploaded) queue->uploaded = uploaded;
  return ok;
}

// A word to fetch where no other is wanted, since on OpenGL it tells sooner than an event that the queue is
// done. Its memory is null if there is none: an allocation could wait for a kernel that must be stopped.
static cs_region beacon(cs_queue *queue) {
  cs_device *device = queue->object.device;
  cs_error ignored;
  if (!queue->reports && !queue->beacon && !cs_can_stop(device))
    queue->beacon = cs_scratch_new(queue, sizeof unwritten, &ignored);
  return cs_span(queue->reports ? queue->reports : queue->beacon, 0, sizeof unwritten);
}

bool cs_settle(cs_queue *queue, cs_region data, uint64_t nanoseconds, cs_settled *result, cs_error *error) {
  static const char zeros[CS_REPORT_COUNTERS_SIZE];
  cs_device *device = queue->object.device;
  const void *counters = queue->may_have_reports ? queue->reports->host : zeros;
  *result = (cs_settled){0};
  if (queue->blocked || queue->lost_commands) return true;
  if (data.memory && !is_worth_staging(queue, cs_region_bytes(&data))) data.memory = NULL;
  if (!cs_enter(device, error)) return false;
  cs_region words = cs_span(counters ? NULL : queue->reports, 0, sizeof zeros);
  if (!words.memory && !data.memory && queue->busy && device->shows_copies && device->one_stream)
    words = beacon(queue);
  cs_memory *stage = NULL;
  bool ok = true;
  bool done = false;
  if (words.memory || data.memory) {
    cs_error ignored; // the caller's slower way needs no stage, or reports the failure itself
    stage = cs_readback_take(device, size_of(data) + size_of(words), &ignored);
  } else {
    ok = cs_queue_wait(queue, nanoseconds, &done, error);
  }
  if (stage && stage->host) {
    ok = fetch(queue, stage, data, words, nanoseconds, &done, error);
    if (!counters) counters = (char *)stage->host + size_of(data);
  }
  result->is_quiet = ok && done && counters && memcmp(counters, zeros, sizeof zeros) == 0;
  ok = cs_leave(device, ok, error);
  if (ok && result->is_quiet) queue->may_have_reports = false;
  result->stage = cs_keep_if(ok && result->is_quiet && data.memory, stage);
  return ok;
}
