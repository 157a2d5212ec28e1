// What only OpenCL has: queries, sub-devices and pipes.
#include "../core/opencl.h"
#include "binding.h"

#include <stdlib.h>

static cs_device *device_of(cs_object *object) {
  return object->device ? object->device : (cs_device *)object;
}

// The first argument, with its device entered.
static void *enter_opencl(lua_State *L, cs_kind kind, cs_error *error) {
  cs_object *object = cs_to_object(L, 1, CS_ONLY(kind), error);
  if (!object) return NULL;
  cs_device *device = device_of(object);
  bool is_opencl = device->backend->opencl || cs_fail(error, CS_ERROR_UNSUPPORTED, "only OpenCL has that");
  return is_opencl && cs_enter(device, error) ? object : NULL;
}

// (device or kernel, subject, the query's number) -> the driver's bytes
static int query(lua_State *L) {
  static const char *const subjects[] = {"platform", "device", "kernel", "group", NULL};
  cs_subject subject = (cs_subject)luaL_checkoption(L, 2, NULL, subjects);
  unsigned name = cs_check_size(L, 3);
  cs_error error;
  cs_object *object = enter_opencl(L, subject <= CS_ABOUT_DEVICE ? CS_DEVICE : CS_KERNEL, &error);
  if (!object) return cs_push_failure(L, &error);
  cs_device *device = device_of(object);
  char *bytes = NULL;
  size_t size = 0;
  bool ok = device->backend->opencl->query(object, subject, name, &bytes, &size, &error);
  ok = cs_leave(device, ok, &error) && cs_push_string(L, bytes, size, &error);
  free(bytes);
  return ok ? 1 : cs_push_failure(L, &error);
}

// Returns the backend, or null.
static const cs_backend *split(lua_State *L, const intptr_t *properties, void **parts, unsigned *count,
                               cs_error *error) {
  cs_device *device = enter_opencl(L, CS_DEVICE, error);
  bool ok =
      device &&
      cs_leave(device, device->backend->opencl->partition(device, properties, parts, count, error), error);
  return ok ? device->backend : NULL;
}

// (device, OpenCL's properties without the last zero) -> a list of Devices
static int partition(lua_State *L) {
  luaL_checktype(L, 2, LUA_TTABLE);
  size_t length = lua_rawlen(L, 2);
  intptr_t *properties = lua_newuserdata(L, (length + 1) * sizeof *properties);
  for (size_t i = 0; i <= length; i++) {
    cs_push_entry(L, 2, i + 1);
    properties[i] = (intptr_t)cs_check_size(L, -1);
    lua_pop(L, 1);
  }
  cs_error error;
  unsigned count = 0;
  if (!split(L, properties, NULL, &count, &error)) return cs_push_failure(L, &error);
  void **parts = lua_newuserdata(L, count * sizeof *parts);
  lua_newtable(L);
  for (size_t i = 0; i < count; i++) {
    cs_box_push(L, CS_DEVICE);
    cs_set_entry(L, -2, i + 1);
  }
  const cs_backend *backend = split(L, properties, parts, &count, &error);
  bool ok = backend;
  for (size_t i = 0; backend && i < count; i++) {
    cs_push_entry(L, -1, i + 1);
    cs_box *box = cs_to_box(L, -1);
    lua_pop(L, 1);
    if (ok) box->object = (cs_object *)cs_device_open(backend, &(cs_choice){.part = parts[i]}, &error);
    ok = box->object;
    backend->opencl->release_part(parts[i]);
  }
  return ok ? 1 : cs_push_failure(L, &error);
}

// (device, bytes a packet, packets) -> Pipe
static int pipe_new(lua_State *L) {
  uint64_t packet_size = cs_check_size(L, 2);
  uint64_t packets = cs_check_size(L, 3);
  luaL_argcheck(L, packet_size <= UINT32_MAX && packets <= UINT32_MAX, 3, "too large");
  cs_box *box = cs_box_push(L, CS_PIPE);
  cs_error error;
  cs_device *device = enter_opencl(L, CS_DEVICE, &error);
  if (!device) return cs_push_failure(L, &error);
  bool fits = cs_buffer_fits(device, packet_size * packets, &error);
  cs_memory *pipe = fits ? cs_buffer_describe(device, CS_PIPE, packets, &error) : NULL;
  if (pipe) {
    pipe->cell_size = packet_size;
    cs_object_set_bytes(&pipe->object, packet_size * packets);
  }
  bool made = cs_leave(device, pipe && device->backend->opencl->pipe_create(pipe, &error), &error);
  return cs_box_fill(L, box, cs_keep_if(made, pipe), &error);
}

// (device, scalar, channels, dimensions)
static int pad_format(lua_State *L) {
  cs_format format = cs_check_format(L, 2);
  unsigned dimensions = cs_check_size(L, 4);
  cs_error error;
  cs_device *device = enter_opencl(L, CS_DEVICE, &error);
  if (!device) return cs_push_failure(L, &error);
  cs_pools_empty(device); // a spare image of that format has no padding
  device->backend->opencl->pad_format(device, format, dimensions);
  return cs_push_status(L, cs_leave(device, true, &error), &error);
}

const luaL_Reg cs_opencl_functions[] = {
    {"query", query}, {"partition", partition}, {"pipe", pipe_new}, {"pad_format", pad_format}, {NULL, NULL}};
