// Instances and Devices.
#include "binding.h"

// (the value of a backend's module) -> Instance, shading language
static int instance(lua_State *L) {
  luaL_checktype(L, 1, LUA_TLIGHTUSERDATA);
  const cs_backend *backend = lua_touserdata(L, 1);
  cs_error error;
  if (backend->version != CS_BACKEND_VERSION) {
    cs_describe(&error, CS_ERROR_DEVICE,
                "the C modules are of different versions; install computeshader again");
    return cs_push_failure(L, &error);
  }
  cs_box *box = cs_box_push(L, CS_INSTANCE);
  cs_instance *made = cs_object_new(NULL, CS_INSTANCE, sizeof *made, &error);
  if (!made) return cs_push_failure(L, &error);
  made->backend = backend;
  box->object = &made->object;
  lua_pushstring(L, backend->shading_language);
  return 2;
}

static void push_info(lua_State *L, const cs_backend *backend, const cs_device_info *info) {
  lua_newtable(L);
  cs_set_string(L, "backend", backend->name);
  cs_set_string(L, "name", info->name);
  cs_set_string(L, "vendor", info->vendor);
  cs_set_string(L, "type", info->type);
  cs_set_string(L, "version", info->version);
}

// (instance) -> its devices; it fails, with the reason, if there are none
// A backend that lists some devices and refuses another says so in the error, which is then the third result.
static int list_devices(lua_State *L) {
  cs_error error = {0};
  const cs_instance *owner = cs_to_object(L, 1, CS_ONLY(CS_INSTANCE), &error);
  if (!owner) return cs_push_failure(L, &error);
  const cs_backend *backend = owner->backend;
  cs_device_info devices[CS_MAX_DEVICES];
  size_t count = cs_list_devices(backend, devices, &error);
  if (!count) return cs_push_failure(L, &error);
  lua_newtable(L);
  for (size_t i = 0; i < count; i++) {
    push_info(L, backend, &devices[i]);
    cs_set_integer(L, "index", (int64_t)i);
    lua_pushboolean(L, devices[i].has_own_memory);
    lua_setfield(L, -2, "discrete");
    cs_set_entry(L, -2, i + 1);
  }
  if (!error.message[0]) return 1;
  lua_pushnil(L);
  lua_pushstring(L, error.message);
  return 3;
}

// (instance, index) -> Device
static int open_device(lua_State *L) {
  cs_choice choice = {.index = cs_check_size(L, 2)};
  cs_box *box = cs_box_push(L, CS_DEVICE);
  cs_error error;
  const cs_instance *owner = cs_to_object(L, 1, CS_ONLY(CS_INSTANCE), &error);
  return cs_box_fill(L, box, owner ? cs_device_open(owner->backend, &choice, &error) : NULL, &error);
}

// (device) -> its properties. Call it only just after opening, when no finalizer can release the device.
static int describe_device(lua_State *L) {
  cs_error error;
  const cs_device *device = cs_to_object(L, 1, CS_ONLY(CS_DEVICE), &error);
  if (!device) return cs_push_failure(L, &error);
  const cs_limits *limits = &device->limits;
  push_info(L, device->backend, &device->info);
  cs_set_string(L, "shading_language", device->backend->shading_language);
  cs_set_string(L, "extensions", device->extensions);
  cs_set_string(L, "driver", device->driver);
  cs_set_string(L, "features", device->features);
  lua_newtable(L);
  cs_set_integer(L, "buffer_size", (int64_t)limits->buffer_size);
  cs_set_integer(L, "group_size", (int64_t)limits->group_size);
  cs_set_triple(L, "group_extent", limits->group_extent);
  cs_set_triple(L, "group_count", limits->group_count);
  cs_set_integer(L, "local_memory", (int64_t)limits->local_memory);
  cs_set_integer(L, "image_size", (int64_t)limits->image_size);
  cs_set_integer(L, "image_size_3d", (int64_t)limits->image_size_3d);
  cs_set_integer(L, "slice_alignment", (int64_t)limits->slice_alignment);
  if (limits->storage_blocks) cs_set_integer(L, "storage_blocks", (int64_t)limits->storage_blocks);
  lua_setfield(L, -2, "limits");
  return 1;
}

// (device) -> the users' objects and their bytes
static int stats(lua_State *L) {
  cs_error error;
  cs_device *device = cs_to_object(L, 1, CS_ONLY(CS_DEVICE), &error);
  if (!device) return cs_push_failure(L, &error);
  uint64_t objects;
  uint64_t bytes;
  cs_device_stats(device, &objects, &bytes);
  lua_pushinteger(L, (lua_Integer)objects);
  lua_pushinteger(L, (lua_Integer)bytes);
  return 2;
}

// (device, whether to empty the pools first) -> the bytes in use, with the library's own; those of spare
// buffers
static int held_bytes(lua_State *L) {
  cs_error error;
  cs_device *device = cs_to_object(L, 1, CS_ONLY(CS_DEVICE), &error);
  if (!device) return cs_push_failure(L, &error);
  cs_pools_expire(device);
  if (lua_toboolean(L, 2)) {
    cs_free_retired(device);
    for (cs_queue *queue = device->queues; queue; queue = queue->next)
      cs_end_uploads(queue);
    cs_pools_empty(device);
    cs_free_postponed(device);
  }
  lua_pushinteger(L, (lua_Integer)device->bytes);
  lua_pushinteger(L, (lua_Integer)device->spare_memory.cost);
  return 2;
}

// (device): waits for its checked kernels, and stops those that go on for seconds.
static int drain(lua_State *L) {
  cs_error ignored;
  cs_device *device = cs_to_object(L, 1, CS_ONLY(CS_DEVICE), &ignored);
  if (device) cs_device_drain(device);
  return 0;
}

// () -> seconds on a clock that never goes back
static int now(lua_State *L) {
  lua_pushnumber(L, (lua_Number)os_nanoseconds() * 1e-9);
  return 1;
}

const luaL_Reg cs_device_functions[] = {{"instance", instance},
                                        {"list_devices", list_devices},
                                        {"open_device", open_device},
                                        {"describe_device", describe_device},
                                        {"stats", stats},
                                        {"held_bytes", held_bytes},
                                        {"drain", drain},
                                        {"now", now},
                                        {NULL, NULL}};
