// Host-visible memory, pooled because pinning it costs far more than a copy through it.
// The pool holds a reference to each readback, so none is freed while the device still writes to it.
#include "core.h"

#include <stdlib.h>

enum { SIZE_STEP = 64 << 10 };

bool cs_readback_wait(cs_memory *readback, uint64_t nanoseconds, bool *done, cs_error *error) {
  cs_device *device = readback->object.device;
  cs_event *event = (cs_event *)readback->object.parent;
  *done = true;
  if (!cs_enter(device, error)) return false; // its memory is gone if the context is
  bool ok = !event || cs_event_wait(event, nanoseconds, done, error);
  if (event && ok && *done) event->status = CS_EVENT_DONE; // so that the driver is asked no more
  return cs_leave(device, ok, error);
}

static bool is_idle(cs_memory *readback) {
  cs_error ignored; // a copy that failed is over too
  bool done;
  return readback->object.references == 1 && (!cs_readback_wait(readback, 0, &done, &ignored) || done);
}

void cs_readbacks_trim(cs_device *device, uint64_t kept) {
  uint64_t spare = 0;
  for (size_t i = device->readback_count; i-- > 0;) {
    cs_memory *readback = device->readbacks[i];
    if (readback->object.references > 1) continue;
    if (spare + readback->extent[0] > kept && is_idle(readback)) {
      device->readback_count--;
      for (size_t j = i; j < device->readback_count; j++)
        device->readbacks[j] = device->readbacks[j + 1];
      cs_release(readback);
    } else {
      spare += readback->extent[0];
    }
  }
}

static cs_memory *readback_new(cs_device *device, uint64_t size, cs_error *error) {
  cs_memory **grown = realloc(device->readbacks, (device->readback_count + 1) * sizeof(cs_memory *));
  if (!grown) {
    cs_out_of_memory(error);
    return NULL;
  }
  device->readbacks = grown;
  cs_memory *readback = cs_buffer_describe(device, CS_READBACK, size, error);
  // A readback too large for the pool would be pinned anew each time, so it uses device memory instead.
  bool made = readback && (size > CS_READBACK_BYTES_KEPT ? CS_CALL(device, error, buffer_create, readback)
                                                         : CS_CALL(device, error, readback_create, readback));
  readback = cs_keep_if(made, readback);
  if (!readback) return NULL;
  readback->object.internal = true;
  cs_object_set_bytes(&readback->object, size);
  device->readbacks[device->readback_count++] = readback;
  return readback;
}

cs_memory *cs_readback_take(cs_device *device, uint64_t size, cs_error *error) {
  size = size ? (size + SIZE_STEP - 1) / SIZE_STEP * SIZE_STEP : SIZE_STEP;
  cs_memory *found = NULL;
  for (size_t i = device->readback_count; !found && i-- > 0;) {
    cs_memory *readback = device->readbacks[i];
    if (readback->extent[0] >= size && readback->extent[0] / 4 < size && is_idle(readback)) found = readback;
  }
  if (!found) {
    cs_readbacks_trim(device, CS_READBACK_BYTES_KEPT);
    found = readback_new(device, size, error);
  }
  if (!found) return NULL;
  found->object.references++;
  cs_release(found->object.parent); // the event of its last copy, which may have failed
  found->object.parent = NULL;
  return found;
}

bool cs_readback_copy(cs_queue *queue, cs_region target, cs_region source, cs_error *error) {
  cs_device *device = queue->object.device;
  cs_memory *readback = target.memory->object.kind == CS_READBACK ? target.memory : source.memory;
  if (!cs_enter(device, error)) return false;
  bool copying = cs_copy(queue, target, source, error);
  cs_event *event = copying ? cs_sync_event_new(queue, error) : NULL;
  if (event) {
    event->object.internal = true;
    cs_object_set_parent(&readback->object, &event->object);
    cs_release(event);
  } else if (copying) {
    cs_error ignored; // with no event to tell when the copy ends, it must end now
    device->backend->queue_finish(queue, &ignored);
  }
  return cs_leave(device, event != NULL, error);
}

cs_memory *cs_readback_start(cs_queue *queue, cs_region source, cs_error *error) {
  if (!cs_region_resolve(queue, &source, error)) return NULL;
  uint64_t size = cs_region_bytes(&source);
  cs_memory *readback = cs_readback_take(queue->object.device, size, error);
  return cs_keep_if(readback && cs_readback_copy(queue, cs_span(readback, 0, size), source, error), readback);
}
