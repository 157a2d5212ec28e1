// Buffers and images that wrap a caller's OpenGL objects. Where the backend cannot share one, the device
// has memory of its own, which is copied in before each command and out after each that writes.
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

bool cs_shared_bound(cs_device *device, cs_shared_kind kind, unsigned *name, cs_error *error) {
  if (!enter_to_share(device, error)) return false;
  bool entered = device->graphics->enter(device->context, error);
  if (entered) *name = device->graphics->bound(device->context, kind);
  return cs_leave(device, entered && leave_context(device, true, error), error);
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

static bool fetch(cs_queue *queue, cs_memory *memory, cs_error *error) {
  cs_device *device = memory->object.device;
  const cs_share *share = memory->share;
  if (!device->graphics->enter(device->context, error)) return false;
  bool ok = is_unchanged(device, &share->object, error) &&
            (share->mirror ? device->graphics->download(device->context, &share->object, share->mirror, error)
                           : device->backend->acquire(queue, memory, error));
  cs_region region = whole(memory);
  return leave_context(device, ok, error) &&
         (!share->mirror || device->backend->write(queue, &region, share->mirror, error));
}

bool cs_acquire_shared(cs_queue *queue, cs_memory *memory, bool writes, cs_error *error) {
  cs_share *share = memory ? memory->share : NULL;
  if (!share) return true;
  if (share->acquisitions == 0 && !fetch(queue, memory, error)) return false;
  share->written = writes || (share->acquisitions > 0 && share->written);
  share->acquisitions++;
  queue->busy = true;
  return true;
}

static bool hand_back(cs_queue *queue, cs_memory *memory, cs_error *error) {
  cs_device *device = memory->object.device;
  const cs_share *share = memory->share;
  if (!share->mirror) {
    return device->graphics->enter(device->context, error) &&
           leave_context(device, device->backend->hand_back(queue, memory, error), error);
  }
  cs_region region = whole(memory);
  return !share->written || (device->backend->read(queue, &region, share->mirror, error) &&
                             IN_CONTEXT(device, error, upload, &share->object, share->mirror));
}

bool cs_release_shared(cs_queue *queue, cs_memory *memory, bool ok, cs_error *error) {
  cs_share *share = memory ? memory->share : NULL;
  if (!share || --share->acquisitions > 0) return ok;
  cs_error later;
  share->written = share->written && ok;
  return hand_back(queue, memory, ok ? error : &later) && ok;
}
