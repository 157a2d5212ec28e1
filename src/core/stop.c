// Stopping kernels that are running. The last word of a queue's report buffer is the stop word, which the
// loops of checked kernels poll. The host sets it from outside the queue, and clears it in the queue's order,
// so that it stops exactly the runs that were enqueued before.
#include "core.h"

enum { DRAIN_NANOSECONDS = 2000000000, STOP_AGAIN_NANOSECONDS = 100000000 };

static cs_region stop_word(const cs_queue *queue) {
  return cs_span(queue->reports, queue->reports->extent[0] - sizeof(uint32_t), sizeof(uint32_t));
}

static void set_mapped_words(const cs_device *device) {
  for (const cs_queue *queue = device->queues; queue; queue = queue->next) {
    if (queue->may_have_reports && queue->reports->coherent)
      queue->reports->coherent[stop_word(queue).origin[0] / sizeof(uint32_t)] = 1;
  }
}

// A GPU's memory is not mapped, but its copy engine works while a kernel runs. The setup queue never waits
// for another, so a copy on it gets through.
static bool copy_stop_word(cs_queue *queue, cs_error *error) {
  cs_device *device = queue->object.device;
  cs_region word = stop_word(queue);
  cs_region one;
  if (!cs_stage_upload(device->setup_queue, &(uint32_t){1}, sizeof(uint32_t), &one)) return false;
  device->setup_queue->busy = true;
  return device->backend->copy(device->setup_queue, &word, &one, error) &&
         cs_set_checkpoint(device->setup_queue, error) &&
         cs_follow_now(queue, device->setup_queue->checkpoint, error);
}

void cs_stop_kernels(cs_device *device) {
  cs_error ignored; // the wait that follows meets any failure that matters
  if (!cs_enter(device, &ignored)) return;
  set_mapped_words(device);
  for (cs_queue *queue = device->queues; queue; queue = queue->next) {
    if (!queue->may_have_reports) continue;
    cs_region word = stop_word(queue);
    if (!queue->reports->coherent) copy_stop_word(queue, &ignored);
    queue->busy = true;
    device->backend->fill(queue, &word, &(uint32_t){0}, sizeof(uint32_t), &ignored);
  }
  cs_leave(device, true, &ignored);
}

bool cs_can_stop(const cs_device *device) {
  const cs_queue *queue = device->queues;
  while (queue && !(queue->may_have_reports && queue->busy))
    queue = queue->next;
  return queue;
}

// It runs in a signal handler. The device's own thread may be inside a dispatch that only the word can end.
static void hear_interrupt(void *argument) {
  cs_watch *watch = argument;
  set_mapped_words(watch->device);
  watch->heard = true;
}

void cs_watch_begin(cs_watch *watch, cs_device *device) {
  *watch = (cs_watch){.device = device, .listener = {hear_interrupt, watch}};
  watch->is_listening = cs_can_stop(device) && os_listen_for_interrupt(&watch->listener);
}

void cs_watch_end(cs_watch *watch) {
  if (watch->is_listening) os_stop_listening(&watch->listener);
  if (!watch->heard) return;
  watch->device->interrupted = true;
  cs_stop_kernels(watch->device);
}

bool cs_wait_if_stoppable(cs_queue *queue, cs_error *error) {
  if (!queue->busy || !cs_can_stop(queue->object.device)) return true;
  bool done;
  cs_event *event = cs_marker_new(queue, error);
  bool ok = event && cs_event_wait(event, CS_FOREVER, &done, error);
  cs_release(event);
  return ok;
}

// Nobody can read what these kernels write, unless it is in an OpenGL object that outlives the device.
void cs_device_drain(cs_device *device) {
  cs_error ignored;
  if (!cs_can_stop(device) || !cs_enter(device, &ignored)) return;
  uint64_t deadline = os_nanoseconds() + DRAIN_NANOSECONDS;
  for (cs_queue *queue = device->queues; queue; queue = queue->next) {
    cs_event *event = queue->may_have_reports && queue->busy ? cs_marker_new(queue, &ignored) : NULL;
    bool done = false;
    while (event && cs_event_wait(event, STOP_AGAIN_NANOSECONDS, &done, &ignored) && !done) {
      if (!device->has_wrapped && os_nanoseconds() > deadline) cs_stop_kernels(device);
    }
    cs_release(event);
  }
  cs_leave(device, true, &ignored);
}

// os.exit closes no device, and drivers wait for their kernels in their exit handlers.
static cs_device *exit_list;
static os_mutex exit_lock;

static void drain_at_exit(void *unused) {
  (void)unused;
  os_lock(&exit_lock);
  for (cs_device *device = exit_list; device; device = device->next_at_exit)
    cs_device_drain(device);
  os_unlock(&exit_lock);
}

static void drain_at_exit_from_now(cs_device *device) {
  static const cs_backend *last_backend; // each has its own handler, which ours must precede
  if (device->drains_at_exit || !os_is_main_thread()) return;
  if (last_backend != device->backend && !os_at_thread_exit(drain_at_exit, NULL)) return;
  last_backend = device->backend;
  os_lock(&exit_lock);
  device->drains_at_exit = true;
  device->next_at_exit = exit_list;
  exit_list = device;
  os_unlock(&exit_lock);
}

void cs_forget_at_exit(cs_device *device) {
  if (!device->drains_at_exit) return;
  os_lock(&exit_lock);
  cs_device **link = &exit_list;
  while (*link != device)
    link = &(*link)->next_at_exit;
  *link = device->next_at_exit;
  os_unlock(&exit_lock);
}

cs_memory *cs_report_buffer(cs_queue *queue, uint64_t size, cs_error *error) {
  cs_device *device = queue->object.device;
  if (!queue->reports) {
    cs_memory *buffer = cs_buffer_describe(device, CS_BUFFER, size, error);
    if (!buffer) return NULL;
    buffer->object.internal = true;
    cs_object_set_bytes(&buffer->object, size);
    bool made = CS_CALL(device, error, report_buffer_create, buffer) &&
                cs_memory_initialise(device->setup_queue, buffer, NULL, error);
    queue->reports = cs_keep_if(made, buffer);
    if (!made) return NULL;
    // Pinning memory can wait for a running kernel, so the block for copy_stop_word is taken beforehand.
    if (!buffer->coherent && !device->one_stream)
      cs_stage_upload(device->setup_queue, "", 0, &(cs_region){0});
    drain_at_exit_from_now(device);
  }
  queue->reports->object.references++;
  return queue->reports;
}
