// Opening and closing devices, and entering and leaving one around every backend call.
#include "core.h"

#include <stdlib.h>

// A child has the driver's state but none of its threads, so any call into it could hang.
static bool forked;

static void note_fork(void) {
  forked = true;
}

static void watch_for_forks(void) {
  os_watch_forks(note_fork);
}

static bool drivers_usable(cs_error *error) {
  return !forked || cs_fail(error, CS_ERROR_DEVICE,
                            "drivers do not survive a fork; fork before the first cs.open or cs.devices");
}

bool cs_start_drivers(cs_error *error) {
  static os_once_flag once;
  os_once(&once, watch_for_forks);
  return drivers_usable(error);
}

size_t cs_list_devices(const cs_backend *backend, cs_device_info *devices, cs_error *error) {
  return cs_start_drivers(error) ? backend->list_devices(devices, error) : 0;
}

static void close_backend(cs_device *device) {
  device->backend->close(device);
  if (device->context) device->graphics->release(device->context);
  device->context = NULL;
}

cs_device *cs_device_open(const cs_backend *backend, const cs_choice *choice, cs_error *error) {
  cs_device *device = cs_start_drivers(error) ? cs_object_new(NULL, CS_DEVICE, sizeof *device, error) : NULL;
  if (!device) return NULL;
  device->backend = backend;
  if (choice->shared_context && !choice->is_private) {
    device->graphics = choice->graphics;
    device->context = choice->shared_context;
    device->drives_context = choice->drives_context;
    device->graphics->retain(device->context);
  }
  if (backend->open(device, choice, error)) device->setup_queue = cs_queue_new(device, error);
  if (device->setup_queue) {
    device->setup_queue->object.internal = true;
    return device;
  }
  close_backend(device);
  cs_release(device);
  return NULL;
}

static bool leave_backend(cs_device *device, cs_error *error) {
  return --device->depth > 0 || !device->backend->leave || device->backend->leave(device, error);
}

bool cs_enter_to_free(cs_device *device, cs_error *error) {
  if (!drivers_usable(error)) return false;
  if (device->depth == 0 && device->backend->enter && !device->backend->enter(device, error)) return false;
  device->depth++;
  if (device->pending_free) cs_free_pending(device);
  return true;
}

static bool note_failure(cs_device *device, const cs_error *error) {
  if (error->kind == CS_ERROR_LOST && !device->lost) {
    device->lost = true;
    device->loss = *error;
  }
  return false;
}

// On every backend, a device that was opened in a context works only while that context can be reached.
// The context's own OpenGL device makes this check when it enters.
static bool context_usable(cs_device *device, cs_error *error) {
  bool checks_itself = device->drives_context && device->backend->graphics;
  return !device->context || checks_itself || device->depth > 0 ||
         device->graphics->reachable(device->context, error);
}

bool cs_enter(cs_device *device, cs_error *error) {
  if (device->lost) {
    *error = device->loss;
    return false;
  }
  return (context_usable(device, error) && cs_enter_to_free(device, error)) || note_failure(device, error);
}

bool cs_leave(cs_device *device, bool ok, cs_error *error) {
  cs_error later;
  if (!leave_backend(device, &later) && (ok || later.kind == CS_ERROR_LOST)) {
    *error = later;
    ok = false;
  }
  return ok || note_failure(device, error);
}

static void finish_queues(cs_device *device) {
  cs_error ignored;
  cs_device_drain(device);
  for (cs_queue *queue = device->queues; queue; queue = queue->next)
    device->backend->queue_finish(queue, &ignored);
}

void cs_device_close(cs_device *device) {
  device->closing = true;
  if (device->pins > 0 || !device->object.alive) return;
  cs_forget_at_exit(device);
  cs_error ignored;
  bool entered = cs_enter_to_free(device, &ignored);
  device->unreachable = !entered;
  if (entered) {
    finish_queues(device);
  } else {
    device->depth++; // so that releases below do not try the context again
  }
  cs_drop_deferred(device);
  cs_free_retired(device);
  cs_pools_empty(device);
  cs_destroy_all(device);
  if (entered) leave_backend(device, &ignored);
  close_backend(device);
  device->object.alive = false;
  cs_release(device->setup_queue);
}

void cs_device_unpin(cs_device *device) {
  if (--device->pins == 0 && device->closing) cs_device_close(device);
}

void cs_device_stats(cs_device *device, uint64_t *objects, uint64_t *bytes) {
  *objects = *bytes = 0;
  for (const cs_object *object = device->objects; object; object = object->next) {
    *objects += !object->internal;
    *bytes += object->internal ? 0 : object->bytes;
  }
}
