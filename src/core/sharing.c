// Buffers and images that wrap a caller's OpenGL objects. Where the backend cannot share one, the device
// has memory of its own, and the part that a command touches is copied in before it and out after it.
#include "core.h"

#include <stdlib.h>
#include <string.h>

bool cs_can_share(const cs_device *device, cs_error *error) {
  return device->context ||
         cs_fail(error, CS_ERROR_UNSUPPORTED,
                 "this device knows no OpenGL context; open it with cs.open { context = \"current\" }");
}

static bool leave_context(cs_device *device, bool ok, cs_error *error) {
  cs_error later;
  return device->graphics->leave(device->context, ok ? error : &later) && ok;
}

// One call in the device's shared context, whose last argument is the error.
#define IN_CONTEXT(device, error, function, ...)                                                             \
  ((device)->graphics->enter((device)->context, error) &&                                                    \
   leave_context(device, (device)->graphics->function((device)->context, __VA_ARGS__, error), error))

static bool enter_to_share(cs_device *device, cs_error *error) {
  return cs_can_share(device, error) && cs_enter(device, error);
}

bool cs_shared_describe(cs_device *device, cs_shared *object, cs_error *error) {
  return enter_to_share(device, error) &&
         cs_leave(device, IN_CONTEXT(device, error, describe, object), error);
}

static cs_region whole(cs_memory *memory) {
  return (cs_region){memory, {0}, {memory->extent[0], memory->extent[1], memory->extent[2]}};
}

static bool shares_directly(cs_memory *memory) {
  cs_device *device = memory->object.device;
  cs_error ignored; // the fallback, which copies, will report it
  if (!device->drives_context || !device->graphics->enter(device->context, &ignored)) return false;
  bool shared = device->backend->share(memory);
  device->graphics->leave(device->context, &ignored);
  return shared;
}

// Gives storage to memory that has only been described: the caller's object itself, or a mirror of it.
static bool attach_shared(cs_memory *memory, const cs_shared *object, cs_error *error) {
  const cs_backend *backend = memory->object.device->backend;
  cs_region region = whole(memory);
  memory->share = calloc(1, sizeof *memory->share);
  if (!memory->share) return cs_out_of_memory(error);
  memory->share->object = *object;
  memory->object.device->has_wrapped = true;
  if (shares_directly(memory)) return true;
  memory->share->mirror = malloc(cs_region_bytes(&region));
  if (!memory->share->mirror) return cs_out_of_memory(error);
  cs_object_set_bytes(&memory->object, cs_region_bytes(&region));
  return (object->kind == CS_SHARED_BUFFER ? backend->buffer_create : backend->image_create)(memory, error);
}

cs_memory *cs_wrap_shared(cs_device *device, cs_shared object, cs_error *error) {
  if (!cs_shared_describe(device, &object, error)) return NULL;
  bool is_buffer = object.kind == CS_SHARED_BUFFER;
  if (is_buffer && !cs_buffer_fits(device, object.extent[0], error)) return NULL;
  cs_memory *memory = is_buffer
                          ? cs_buffer_describe(device, CS_BUFFER, object.extent[0], error)
                          : cs_image_describe(device, object.format, object.dimensions, object.extent, error);
  return cs_keep_if(memory && cs_enter(device, error) &&
                        cs_leave(device, attach_shared(memory, &object, error), error),
                    memory);
}

void cs_share_clear(cs_memory *memory) {
  if (memory->share) free(memory->share->mirror);
  free(memory->share);
}

static void exchange_storage(cs_memory *a, cs_memory *b) {
  cs_memory former = *a;
  a->object.state = b->object.state;
  a->object.name = b->object.name;
  a->object.bytes = b->object.bytes;
  a->share = b->share;
  a->uses = b->uses;
  b->object.state = former.object.state;
  b->object.name = former.object.name;
  b->object.bytes = former.object.bytes;
  b->share = former.share;
}

bool cs_rewrap_shared(cs_memory *memory, unsigned name, cs_error *error) {
  cs_device *device = memory->object.device;
  if (!memory->share) return cs_fail(error, CS_ERROR_ARGUMENT, "the object wraps nothing");
  if (!cs_enter(device, error)) return false;
  cs_memory *wrapped =
      cs_wrap_shared(device, (cs_shared){.kind = memory->share->object.kind, .name = name}, error);
  bool ok = wrapped && ((memcmp(wrapped->extent, memory->extent, sizeof memory->extent) == 0 &&
                         wrapped->format.scalar == memory->format.scalar &&
                         wrapped->format.channels == memory->format.channels) ||
                        cs_fail(error, CS_ERROR_LIFETIME,
                                "the OpenGL object has changed in size or format; wrap it again"));
  if (ok) exchange_storage(memory, wrapped);
  // A backend makes its handle of a slice when a kernel first takes it.
  for (cs_object *slice = device->objects; ok && slice; slice = slice->next) {
    if (slice->parent != &memory->object || !slice->state) continue;
    device->backend->destroy(slice);
    slice->state = NULL;
  }
  cs_release(wrapped);
  return cs_leave(device, ok, error);
}

bool cs_prepare_move(cs_device *device, cs_error *error) {
  if (!enter_to_share(device, error)) return false;
  bool ok = true;
  for (cs_queue *queue = device->queues; ok && queue; queue = queue->next) {
    ok = device->backend->queue_finish(queue, error);
    if (ok && !queue->retired && !queue->blocked) cs_queue_note_idle(queue); // so that frees are not put off
  }
  for (cs_object *object = device->objects; ok && object; object = object->next) {
    cs_event *event = (cs_event *)object;
    if (object->kind == CS_PROFILE_EVENT && event->queries[0] && object->state)
      ok = device->backend->profile_time(event, &(uint64_t){0}, error);
  }
  return cs_leave(device, ok, error);
}

bool cs_bind_to_texture(cs_queue *queue, cs_memory *image, unsigned name, cs_error *error) {
  cs_device *device = image->object.device;
  if (image->share || image->dimensions != 2) {
    return cs_fail(error, CS_ERROR_ARGUMENT, "%s; copy it to another image, and bind that",
                   image->share ? "the image already stands for an OpenGL object"
                                : "a 3D image is no 2D texture");
  }
  if (queue->blocked) return cs_refuse_wait(error); // the copy below must come before the exchange
  if (!enter_to_share(device, error)) return false;
  cs_shared texture = {.kind = CS_SHARED_TEXTURE, .name = name, .format = image->format};
  memcpy(texture.extent, image->extent, sizeof texture.extent);
  cs_memory *wrapped =
      IN_CONTEXT(device, error, allocate, &texture) ? cs_wrap_shared(device, texture, error) : NULL;
  bool ok = wrapped && cs_copy(queue, whole(wrapped), whole(image), error);
  if (ok) exchange_storage(image, wrapped);
  cs_release(wrapped);
  return cs_leave(device, ok, error);
}

// The name may since have been deleted, or given to another object.
static bool is_unchanged(cs_device *device, const cs_shared *object, cs_error *error) {
  cs_shared now = *object;
  cs_error why;
  bool described = device->graphics->describe(device->context, &now, &why);
  if (described && memcmp(now.extent, object->extent, sizeof now.extent) == 0 &&
      now.internal_format == object->internal_format && now.is_immutable == object->is_immutable &&
      now.is_complete >= object->is_complete) {
    return true;
  }
  return cs_fail(error, CS_ERROR_LIFETIME,
                 "the OpenGL object has changed since it was wrapped (%.300s); wrap it again",
                 described ? "in size, format or filters" : why.message);
}

static bool fetch(cs_queue *queue, cs_region region, cs_use use, cs_error *error) {
  cs_memory *memory = region.memory;
  cs_device *device = memory->object.device;
  const cs_share *share = memory->share;
  bool copies = share->mirror && use != CS_OVERWRITES && cs_region_bytes(&region);
  if (share->object.is_read_whole) region = whole(memory);
  if (!device->graphics->enter(device->context, error)) return false;
  bool ok =
      is_unchanged(device, &share->object, error) &&
      (share->mirror || device->backend->acquire(queue, memory, error)) &&
      (!copies || device->graphics->download(device->context, &share->object, &region, share->mirror, error));
  return leave_context(device, ok, error) &&
         (!copies || device->backend->write(queue, &region, share->mirror, error));
}

// Whether an earlier acquisition by the same command stands for this one, as for the pieces of a transfer.
static bool is_held(const cs_share *share, const cs_region *region, cs_use use) {
  const cs_region *held = &share->held;
  bool is_within = use == share->use;
  for (int axis = 0; axis < 3; axis++) {
    is_within = is_within && region->origin[axis] >= held->origin[axis] &&
                region->origin[axis] + region->size[axis] <= held->origin[axis] + held->size[axis];
  }
  return share->acquisitions > 0 && (is_within || !share->mirror);
}

bool cs_acquire_shared(cs_queue *queue, const cs_region *region, cs_use use, cs_error *error) {
  cs_share *share = region->memory ? region->memory->share : NULL;
  if (!share) return true;
  if (!is_held(share, region, use) && !fetch(queue, *region, use, error)) return false;
  if (share->acquisitions++ == 0) {
    share->held = *region;
    share->use = use;
    share->written = false;
  }
  share->written = share->written || use != CS_READS;
  queue->busy = queue->may_take_long = true;
  return true;
}

bool cs_release_shared(cs_queue *queue, const cs_region *region, cs_use use, bool ok, cs_error *error) {
  cs_share *share = region->memory ? region->memory->share : NULL;
  if (!share) return ok;
  share->acquisitions--;
  if (is_held(share, region, use)) return ok;
  cs_device *device = queue->object.device;
  if (share->mirror) {
    return ok && (use == CS_READS || !cs_region_bytes(region) ||
                  (device->backend->read(queue, region, share->mirror, error) &&
                   IN_CONTEXT(device, error, upload, &share->object, region, share->mirror)));
  }
  cs_error later;
  cs_error *first = ok ? error : &later;
  share->written = share->written && ok;
  return device->graphics->enter(device->context, first) &&
         leave_context(device, device->backend->hand_back(queue, region->memory, first), first) && ok;
}
