// Reference-counted objects, each on its device's list.
#include "core.h"

#include <stdatomic.h>
#include <stdlib.h>

static atomic_long live_objects;

long cs_live_objects(void) {
  return live_objects;
}

void *cs_object_new(cs_device *device, cs_kind kind, size_t size, cs_error *error) {
  cs_object *object = calloc(1, size);
  if (!object) {
    cs_out_of_memory(error);
    return NULL;
  }
  *object = (cs_object){.kind = kind, .references = 1, .alive = true, .device = device};
  live_objects++;
  if (device) {
    device->object.references++;
    object->next = device->objects;
    if (object->next) object->next->previous = object;
    device->objects = object;
  }
  return object;
}

void cs_object_set_bytes(cs_object *object, uint64_t bytes) {
  object->device->bytes += bytes - object->bytes;
  object->bytes = bytes;
}

void cs_object_set_parent(cs_object *object, cs_object *parent) {
  cs_object *former = object->parent;
  object->parent = parent;
  parent->references++;
  cs_release(former);
}

static void unlist(cs_object *object) {
  if (object->kind == CS_QUEUE) cs_queue_unlink((cs_queue *)object);
  *(object->previous ? &object->previous->next : &object->device->objects) = object->next;
  if (object->next) object->next->previous = object->previous;
  object->previous = object->next = NULL;
}

// A CPU driver's buffers are aligned blocks of the heap, which glibc is slow to use again or to give back.
static void count_freed(cs_device *device, uint64_t bytes) {
  enum { TRIM_BYTES = 64 << 20 };
  uint64_t trims = device->bytes_freed / TRIM_BYTES;
  device->bytes_freed += bytes;
  if (device->bytes_freed / TRIM_BYTES > trims && cs_is_cpu(device)) os_trim_heap();
}

static void destroy(cs_object *object) {
  cs_device *device = object->device;
  if (object->kind == CS_PROFILE_EVENT && object->parent) {
    cs_queue *queue = (cs_queue *)object->parent;
    if (queue->profile == (cs_event *)object) queue->profile = NULL;
  }
  if (object->kind != CS_SYNC_EVENT || !object->parent) device->backend->destroy(object);
  count_freed(device, object->bytes);
  cs_object_set_bytes(object, 0);
  object->alive = false;
}

static void clear_queue(cs_queue *queue) {
  cs_release(queue->throttle_event);
  cs_release(queue->checkpoint);
  cs_release(queue->reports);
  cs_release(queue->beacon);
  cs_release(queue->upload_block);
}

static void free_object(cs_object *object) {
  if (object->kind == CS_KERNEL) cs_kernel_clear((cs_kernel *)object);
  if (object->kind == CS_PROGRAM) cs_program_clear((cs_program *)object);
  if (object->kind == CS_BUFFER || object->kind == CS_IMAGE) cs_share_clear((cs_memory *)object);
  if (object->kind == CS_QUEUE) clear_queue((cs_queue *)object);
  if (object->kind == CS_BUFFER) free(((cs_memory *)object)->backing);
  if (object->kind == CS_DEVICE) free(((cs_device *)object)->extensions);
  cs_release(object->parent);
  cs_release(object->device);
  free(object);
  live_objects--;
}

// Freeing one object releases others, which comes back here. So the list is taken off the device first, or
// each object in it would be freed one call deeper than the last.
void cs_free_pending(cs_device *device) {
  while (device->pending_free) {
    cs_object *next = device->pending_free;
    device->pending_free = NULL;
    while (next) {
      cs_object *object = next;
      next = object->next;
      destroy(object);
      free_object(object);
    }
  }
}

void cs_free_postponed(cs_device *device) {
  cs_error ignored;
  if (!device->postponed || !cs_enter_to_free(device, &ignored)) return;
  while (device->postponed) {
    device->pending_free = device->postponed;
    device->postponed = NULL;
    cs_free_pending(device);
  }
  cs_leave(device, true, &ignored);
}

// Newest first, so that an object is destroyed before those it depends on.
void cs_destroy_all(cs_device *device) {
  cs_free_pending(device);
  device->pending_free = device->postponed;
  device->postponed = NULL;
  cs_free_pending(device);
  while (device->objects) {
    cs_object *object = device->objects;
    unlist(object);
    destroy(object);
  }
}

void cs_release(void *released) {
  cs_object *object = released;
  if (!object || --object->references > 0) return;
  cs_device *device = object->device;
  if (!device || !object->alive) {
    free_object(object);
    return;
  }
  bool is_memory = object->kind == CS_BUFFER || object->kind == CS_IMAGE || object->kind == CS_READBACK;
  if (is_memory && cs_pool_keep((cs_memory *)object)) return;
  if (object->kind == CS_QUEUE && cs_queue_retire((cs_queue *)object)) return;
  unlist(object);
  // NVIDIA's OpenCL waits for running kernels before it frees anything of theirs. At the end of a script that
  // comes before the device can stop an endless one, so it is put off until the next wait or allocation.
  bool is_event = object->kind == CS_SYNC_EVENT || object->kind == CS_PROFILE_EVENT;
  if (!is_event && !device->one_stream && !device->closing && cs_can_stop(device)) {
    object->next = device->postponed;
    device->postponed = object;
    return;
  }
  // A finalizer may run while the device's context is out of reach. Its next call then destroys the object.
  object->next = device->pending_free;
  device->pending_free = object;
  cs_error ignored;
  if (cs_enter_to_free(device, &ignored)) cs_leave(device, true, &ignored);
}

void *cs_keep_if(bool made, void *object) {
  if (!made) cs_release(object);
  return made ? object : NULL;
}
