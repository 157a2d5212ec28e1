// Orders the commands that use one buffer or image across queues: a read follows the last write, and a write
// follows every earlier use. A queue is held back only if nothing shows that the other has passed that use.
#include "core.h"

static cs_queue *find_queue(const cs_device *device, uint64_t id) {
  cs_queue *queue = device->queues;
  while (queue && queue->id != id)
    queue = queue->next;
  return queue;
}

// The other queue on which that use may still be running. A queue that is gone has finished.
static cs_queue *unfinished_on(const cs_queue *queue, cs_position use) {
  if (!use.queue || use.queue == queue->id) return NULL;
  cs_position followed = queue->followed[use.queue % CS_FOLLOWED_COUNT];
  if (followed.queue == use.queue && followed.time >= use.time) return NULL;
  cs_queue *other = find_queue(queue->object.device, use.queue);
  return other && other->finished < use.time ? other : NULL;
}

void cs_note_finished(cs_device *device, cs_position position) {
  cs_queue *queue = find_queue(device, position.queue);
  if (queue && queue->finished < position.time) queue->finished = position.time;
}

bool cs_follow_now(cs_queue *queue, cs_event *event, cs_error *error) {
  cs_device *device = queue->object.device;
  queue->busy = queue->may_take_long = true;
  if (device->one_stream) return true;
  if (!CS_CALL(device, error, queue_follow, queue, event)) return false;
  cs_position *followed = &queue->followed[event->position.queue % CS_FOLLOWED_COUNT];
  if (followed->queue != event->position.queue || followed->time < event->position.time)
    *followed = event->position;
  return true;
}

bool cs_set_checkpoint(cs_queue *queue, cs_error *error) {
  cs_release(queue->checkpoint);
  queue->checkpoint = cs_marker_new(queue, error);
  return queue->checkpoint;
}

static bool follow_use(cs_queue *queue, cs_position use, cs_error *error) {
  cs_queue *other = unfinished_on(queue, use);
  if (!other) return true;
  bool is_covered = other->checkpoint && other->checkpoint->position.time >= use.time;
  return (is_covered || cs_set_checkpoint(other, error)) && cs_follow_now(queue, other->checkpoint, error);
}

bool cs_is_free_for(const cs_queue *queue, const cs_memory *memory) {
  bool is_free = !unfinished_on(queue, memory->uses.writer);
  for (size_t i = 0; i < CS_READER_COUNT; i++)
    is_free = is_free && !unfinished_on(queue, memory->uses.readers[i]);
  return is_free;
}

bool cs_order_use(cs_queue *queue, cs_memory *memory, bool writes, cs_error *error) {
  cs_device *device = queue->object.device;
  if (device->one_stream || !memory || memory->object.kind == CS_READBACK) return true;
  cs_uses *uses = &memory->uses;
  if (!follow_use(queue, uses->writer, error)) return false;
  // With no room to record one more reader, the read is ordered as a write is.
  for (size_t i = 0; i < CS_READER_COUNT && !writes; i++) {
    if (uses->readers[i].queue != queue->id && unfinished_on(queue, uses->readers[i])) continue;
    uses->readers[i] = (cs_position){queue->id, ++device->clock};
    return true;
  }
  for (size_t i = 0; i < CS_READER_COUNT; i++) {
    if (!follow_use(queue, uses->readers[i], error)) return false;
  }
  *uses = (cs_uses){.writer = {queue->id, ++device->clock}};
  return true;
}
