// Queues and events.
#include "core.h"

cs_queue *cs_queue_new(cs_device *device, cs_error *error) {
  cs_queue *queue = cs_object_new(device, CS_QUEUE, sizeof *queue, error);
  return cs_keep_if(queue && CS_CALL(device, error, queue_create, queue), queue);
}

static bool defer(cs_command_kind kind, cs_queue *queue, cs_event *event, cs_error *error) {
  return cs_defer((cs_command){.kind = kind, .queue = queue, .event = event}, error);
}

bool cs_event_mark(cs_queue *queue, cs_event *event, cs_error *error) {
  event->status = queue->blocked ? CS_EVENT_DEFERRED : CS_EVENT_SUBMITTED;
  return queue->blocked ? defer(CS_MARK, queue, event, error)
                        : CS_CALL(queue->object.device, error, event_mark, event, queue);
}

cs_event *cs_sync_event_new(cs_queue *queue, cs_error *error) {
  cs_event *event = cs_object_new(queue->object.device, CS_SYNC_EVENT, sizeof *event, error);
  return cs_keep_if(event && cs_event_mark(queue, event, error), event);
}

static bool refuse_failed(cs_error *error) {
  return cs_fail(error, CS_ERROR_DEVICE,
                 "a user event was failed or released, so the commands behind it never ran");
}

// A sleep can overrun by milliseconds, so a wait spins first: for long on a GPU, and briefly where the device
// needs the core. It yields only after a while, since a short wait would feel the system call.
static bool spin_and_wait(cs_event *event, uint64_t nanoseconds, bool *done, cs_error *error) {
  enum { GPU_SPIN = 20000000, CPU_SPIN = 100000, YIELD_DIVISOR = 40 };
  const cs_device *device = event->object.device;
  uint64_t spin = cs_is_cpu(device) ? CPU_SPIN : GPU_SPIN;
  for (uint64_t start = os_nanoseconds();;) {
    if (!device->backend->event_wait(event, 0, done, error)) return false;
    uint64_t waited = os_nanoseconds() - start;
    if (*done || waited >= nanoseconds) return true;
    if (waited >= spin) return device->backend->event_wait(event, nanoseconds - waited, done, error);
    if (waited > spin / YIELD_DIVISOR) os_yield();
  }
}

bool cs_event_wait(cs_event *event, uint64_t nanoseconds, bool *done, cs_error *error) {
  *done = event->status == CS_EVENT_DONE;
  cs_device *device = event->object.device;
  if (event->status == CS_EVENT_SUBMITTED)
    return cs_enter(device, error) && cs_leave(device, spin_and_wait(event, nanoseconds, done, error), error);
  if (event->status == CS_EVENT_FAILED) return refuse_failed(error);
  return *done || !nanoseconds || cs_refuse_wait(error);
}

static void set_throttle_event(cs_queue *queue, cs_event *event) {
  cs_release(queue->throttle_event);
  queue->throttle_event = event;
  if (event) event->object.internal = true;
  queue->commands = 0;
  queue->bytes_freed = queue->object.device->bytes_freed;
}

bool cs_queue_wait(cs_queue *queue, uint64_t nanoseconds, bool *done, cs_error *error) {
  cs_device *device = queue->object.device;
  if (!cs_can_wait(queue, error) || !cs_enter(device, error)) return false;
  bool ok = true;
  *done = true;
  if (queue->busy) {
    cs_event *event = cs_sync_event_new(queue, error);
    ok = event && cs_event_wait(event, nanoseconds, done, error);
    cs_release(event);
    queue->busy = !(ok && *done);
  }
  if (!queue->busy) set_throttle_event(queue, NULL);
  return cs_leave(device, ok, error);
}

// PoCL queues commands without end, and each keeps its memory alive. The wait is bounded, so that Ctrl-C is
// heard, and a failure is left for the command itself to meet.
void cs_queue_throttle(cs_queue *queue) {
  enum { CPU_COMMANDS = 1024, GPU_COMMANDS = 16384, MAX_BYTES = 64 << 20, MAX_WAIT = 1000000000 };
  uint64_t dropped = queue->object.device->bytes_freed;
  if (queue->blocked || queue == queue->object.device->setup_queue) return;
  unsigned most = cs_is_cpu(queue->object.device) ? CPU_COMMANDS : GPU_COMMANDS;
  if (++queue->commands < most && dropped - queue->bytes_freed < MAX_BYTES) return;
  cs_error ignored;
  bool done = true;
  if (queue->throttle_event && cs_event_wait(queue->throttle_event, MAX_WAIT, &done, &ignored) && !done)
    return;
  set_throttle_event(queue, cs_sync_event_new(queue, &ignored));
}

bool cs_queue_follow(cs_queue *queue, cs_event *event, cs_error *error) {
  cs_device *device = queue->object.device;
  if (event->object.device != device) {
    return cs_fail(error, CS_ERROR_ARGUMENT, "an event in `after` belongs to another device");
  }
  if (event->status == CS_EVENT_FAILED) return refuse_failed(error);
  if (event->status == CS_EVENT_DONE) return true;
  if (queue->blocked || event->status != CS_EVENT_SUBMITTED) return defer(CS_FOLLOW, queue, event, error);
  queue->busy = true;
  return device->one_stream || CS_CALL(device, error, queue_follow, queue, event);
}

bool cs_profile_start(cs_queue *queue, cs_event *event, cs_error *error) {
  cs_device *device = queue->object.device;
  event->status = queue->blocked ? CS_EVENT_DEFERRED : CS_EVENT_SUBMITTED;
  if (queue->blocked) return defer(CS_PROFILE_BEGIN, queue, event, error);
  queue->profile = event;
  return !device->backend->profile_begin || CS_CALL(device, error, profile_begin, event);
}

cs_event *cs_profile_begin(cs_queue *queue, cs_error *error) {
  cs_event *event = cs_object_new(queue->object.device, CS_PROFILE_EVENT, sizeof *event, error);
  if (!event) return NULL;
  cs_object_set_parent(&event->object, &queue->object);
  return cs_keep_if(cs_profile_start(queue, event, error), event);
}

bool cs_profile_end(cs_queue *queue, cs_event *event, cs_error *error) {
  if (queue->blocked) return defer(CS_PROFILE_END, queue, event, error);
  queue->profile = NULL;
  return CS_CALL(queue->object.device, error, profile_end, event, queue);
}
