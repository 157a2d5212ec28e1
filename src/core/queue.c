// Queues and events.
#include "core.h"

cs_queue *cs_queue_new(cs_device *device, cs_error *error) {
  cs_queue *queue = cs_object_new(device, CS_QUEUE, sizeof *queue, error);
  if (!queue) return NULL;
  cs_free_retired(device);
  // Until now buffers were filled on the only queue. The new one should wait for that, and for no later work.
  cs_queue *only = cs_only_queue(device);
  cs_error ignored;
  if (only && only->busy && !device->one_stream) cs_set_checkpoint(only, &ignored);
  queue->id = ++device->queue_count;
  queue->next = device->queues;
  device->queues = queue;
  return cs_keep_if(CS_CALL(device, error, queue_create, queue), queue);
}

cs_queue *cs_only_queue(const cs_device *device) {
  cs_queue *newest = device->queues;
  return newest && newest->next && newest->next == device->setup_queue && !newest->retired ? newest : NULL;
}

void cs_queue_unlink(cs_queue *queue) {
  cs_queue **link = &queue->object.device->queues;
  while (*link != queue)
    link = &(*link)->next;
  *link = queue->next;
}

// Destroying a busy queue waits for it, which an endless kernel would make endless too.
bool cs_queue_retire(cs_queue *queue) {
  cs_device *device = queue->object.device;
  cs_error ignored;
  if (queue->retired || device->closing) return false;
  cs_end_uploads(queue);
  if (!queue->busy || !cs_can_stop(device) || !cs_set_checkpoint(queue, &ignored)) return false;
  queue->object.references = 1;
  return queue->object.internal = queue->retired = true;
}

static bool has_passed(cs_event *event) {
  cs_error ignored;
  bool done;
  return !event || !cs_event_wait(event, 0, &done, &ignored) || done;
}

void cs_free_retired(cs_device *device) {
  for (cs_queue *queue = device->queues; queue;) {
    bool is_due =
        queue->retired && queue->object.references == 1 && (device->closing || has_passed(queue->checkpoint));
    if (is_due) cs_release(queue);
    queue = is_due ? device->queues : queue->next; // a release may free other queues too
  }
}

static bool defer(cs_command_kind kind, cs_queue *queue, cs_event *event, cs_error *error) {
  return cs_defer((cs_command){.kind = kind, .queue = queue, .event = event}, error);
}

static bool mark_now(cs_queue *queue, cs_event *event, cs_error *error) {
  event->status = CS_EVENT_SUBMITTED;
  event->position = (cs_position){queue->id, queue->object.device->clock};
  return CS_CALL(queue->object.device, error, event_mark, event, queue);
}

bool cs_event_mark(cs_queue *queue, cs_event *event, cs_error *error) {
  event->status = CS_EVENT_DEFERRED;
  return queue->blocked ? defer(CS_MARK, queue, event, error) : mark_now(queue, event, error);
}

cs_event *cs_marker_new(cs_queue *queue, cs_error *error) {
  cs_event *event = cs_object_new(queue->object.device, CS_SYNC_EVENT, sizeof *event, error);
  if (event) event->object.internal = true;
  return cs_keep_if(event && mark_now(queue, event, error), event);
}

cs_event *cs_sync_event_new(cs_queue *queue, cs_error *error) {
  cs_event *event = cs_object_new(queue->object.device, CS_SYNC_EVENT, sizeof *event, error);
  return cs_keep_if(event && cs_event_mark(queue, event, error), event);
}

cs_event *cs_event_share(cs_event *original, cs_error *error) {
  cs_event *event = cs_object_new(original->object.device, CS_SYNC_EVENT, sizeof *event, error);
  if (!event) return NULL;
  cs_object_set_parent(&event->object, &original->object);
  event->object.state = original->object.state;
  event->position = original->position;
  return event;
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

// Listening for Ctrl-C takes system calls, so a wait starts without. A wait with a time-out ends at Ctrl-C.
static bool wait_watching(cs_event *event, uint64_t nanoseconds, bool *done, cs_error *error) {
  enum { UNWATCHED = 200000, STEP = 50000000 };
  cs_device *device = event->object.device;
  uint64_t step = device->wait_timed_out ? 0 : nanoseconds < UNWATCHED ? nanoseconds : UNWATCHED;
  bool ok = spin_and_wait(event, step, done, error);
  for (uint64_t left = nanoseconds - step; ok && !*done && left > 0; left -= step) {
    step = left < STEP ? left : STEP;
    cs_watch watch;
    cs_watch_begin(&watch, device);
    ok = spin_and_wait(event, step, done, error);
    cs_watch_end(&watch);
    if (watch.heard && nanoseconds != CS_FOREVER) break;
  }
  if (nanoseconds) device->wait_timed_out = !*done;
  if (ok && *done) cs_note_finished(device, event->position);
  return ok;
}

bool cs_event_wait(cs_event *event, uint64_t nanoseconds, bool *done, cs_error *error) {
  const cs_event *original = event->object.kind == CS_SYNC_EVENT ? (cs_event *)event->object.parent : NULL;
  if (original && original->status == CS_EVENT_DONE) event->status = CS_EVENT_DONE;
  *done = event->status == CS_EVENT_DONE;
  cs_device *device = event->object.device;
  if (event->status == CS_EVENT_SUBMITTED)
    return cs_enter(device, error) && cs_leave(device, wait_watching(event, nanoseconds, done, error), error);
  if (event->status == CS_EVENT_FAILED) return refuse_failed(error);
  return *done || !nanoseconds || cs_refuse_wait(error);
}

static void set_throttle_event(cs_queue *queue, cs_event *event) {
  cs_release(queue->throttle_event);
  queue->throttle_event = event;
  queue->commands = 0;
  queue->bytes_freed = queue->object.device->bytes_freed;
}

void cs_queue_note_idle(cs_queue *queue) {
  cs_device *device = queue->object.device;
  if (device->interrupted) return; // stopping its kernels has added a command
  queue->busy = queue->may_take_long = false;
  queue->finished = device->clock;
  queue->uploaded = 0;
  cs_release(queue->checkpoint);
  queue->checkpoint = NULL;
  set_throttle_event(queue, NULL);
  cs_free_retired(device);
  cs_pools_expire(device);
  if (!cs_can_stop(device)) cs_free_postponed(device);
}

// The driver's own wait is quicker than an event, but Ctrl-C cannot end it. So it is for a GPU's transfers,
// while no queue has a kernel that could hold them up.
static bool ends_soon(const cs_device *device) {
  const cs_queue *slow = device->queues;
  while (slow && !slow->may_take_long)
    slow = slow->next;
  return !slow && device->staged && !device->one_stream;
}

bool cs_queue_wait(cs_queue *queue, uint64_t nanoseconds, bool *done, cs_error *error) {
  cs_device *device = queue->object.device;
  if (!cs_can_wait(queue, error) || !cs_enter(device, error)) return false;
  bool ok = true;
  *done = true;
  if (queue->busy && nanoseconds && ends_soon(device)) {
    ok = device->backend->queue_finish(queue, error);
  } else if (queue->busy) {
    cs_event *event = cs_marker_new(queue, error);
    ok = event && cs_event_wait(event, nanoseconds, done, error);
    cs_release(event);
  }
  if (ok && *done) cs_queue_note_idle(queue);
  return cs_leave(device, ok, error);
}

// PoCL queues commands without end, and each keeps its memory alive. NVIDIA's OpenGL takes 4 KiB for each. On
// a GPU's OpenCL the marks are further apart, since each slows a tight loop. The wait is bounded, so that
// Ctrl-C is heard, and a failure is left for the command itself to meet.
void cs_queue_throttle(cs_queue *queue) {
  enum { COMMANDS = 1024, OPENCL_GPU_COMMANDS = 16384, MAX_BYTES = 64 << 20, MAX_WAIT = 1000000000 };
  cs_device *device = queue->object.device;
  uint64_t freed = device->bytes_freed;
  if (queue->blocked || queue == device->setup_queue) return;
  unsigned most = cs_is_cpu(device) || device->one_stream ? COMMANDS : OPENCL_GPU_COMMANDS;
  if (++queue->commands < most && freed - queue->bytes_freed < MAX_BYTES) return;
  cs_error ignored;
  bool done = true;
  if (queue->throttle_event && cs_event_wait(queue->throttle_event, MAX_WAIT, &done, &ignored) && !done)
    return;
  set_throttle_event(queue, cs_marker_new(queue, &ignored));
  cs_pools_expire(device);
  cs_free_postponed(device);
}

bool cs_queue_follow(cs_queue *queue, cs_event *event, cs_error *error) {
  cs_device *device = queue->object.device;
  if (event->object.device != device) {
    return cs_fail(error, CS_ERROR_ARGUMENT, "an event in `after` belongs to another device");
  }
  if (event->status == CS_EVENT_FAILED) return refuse_failed(error);
  if (event->status == CS_EVENT_DONE) return true;
  if (queue->blocked || event->status != CS_EVENT_SUBMITTED) return defer(CS_FOLLOW, queue, event, error);
  return cs_follow_now(queue, event, error);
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
