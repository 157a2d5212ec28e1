// Queues and events.
#include "core.h"

cs_queue *cs_queue_new(cs_device *device, cs_error *error) {
  cs_queue *queue = cs_object_new(device, CS_QUEUE, sizeof *queue, error);
  return cs_keep_if(queue && CS_CALL(device, error, queue_create, queue), queue);
}

cs_event *cs_sync_event_new(cs_queue *queue, cs_error *error) {
  cs_device *device = queue->object.device;
  cs_event *event = cs_object_new(device, CS_SYNC_EVENT, sizeof *event, error);
  return cs_keep_if(event && CS_CALL(device, error, event_mark, event, queue), event);
}

bool cs_event_wait(cs_event *event, uint64_t nanoseconds, bool *done, cs_error *error) {
  return CS_CALL(event->object.device, error, event_wait, event, nanoseconds, done);
}

bool cs_queue_wait(cs_queue *queue, uint64_t nanoseconds, bool *done, cs_error *error) {
  cs_device *device = queue->object.device;
  if (!cs_enter(device, error)) return false;
  bool ok = true;
  *done = true;
  if (queue->busy) {
    cs_event *event = cs_sync_event_new(queue, error);
    ok = event && cs_event_wait(event, nanoseconds, done, error);
    cs_release(event);
    queue->busy = !(ok && *done);
  }
  return cs_leave(device, ok, error);
}

bool cs_queue_follow(cs_queue *queue, cs_event *event, cs_error *error) {
  cs_device *device = queue->object.device;
  if (event->object.device != device) {
    return cs_fail(error, CS_ERROR_ARGUMENT, "an event in `after` belongs to another device");
  }
  queue->busy = true;
  return device->one_stream || CS_CALL(device, error, queue_follow, queue, event);
}

cs_event *cs_profile_begin(cs_queue *queue, cs_error *error) {
  cs_device *device = queue->object.device;
  cs_event *event = cs_object_new(device, CS_PROFILE_EVENT, sizeof *event, error);
  if (!event) return NULL;
  cs_object_set_parent(&event->object, &queue->object);
  queue->profile = event;
  return cs_keep_if(!device->backend->profile_begin || CS_CALL(device, error, profile_begin, event), event);
}

bool cs_profile_end(cs_queue *queue, cs_event *event, cs_error *error) {
  queue->profile = NULL;
  return CS_CALL(queue->object.device, error, profile_end, event, queue);
}
