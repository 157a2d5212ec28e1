// Moving data. Each function takes a queue and then a region: `{memory, x, y, z, width, height, depth}`.
#include "binding.h"

#include <stdlib.h>

typedef struct {
  cs_queue *queue;
  cs_region region;
  uint64_t size;
  cs_error error;
} transfer;

static bool to_region(lua_State *L, int index, const cs_queue *queue, cs_region *region, cs_error *error) {
  luaL_checktype(L, index, LUA_TTABLE);
  for (size_t i = 1; i <= 7; i++)
    cs_push_entry(L, index, i);
  for (int axis = 0; axis < 3; axis++) {
    region->origin[axis] = cs_check_size(L, axis - 6);
    region->size[axis] = cs_check_size(L, axis - 3);
  }
  region->memory = cs_to_object(L, -7, CS_ONLY(CS_BUFFER) | CS_ONLY(CS_IMAGE) | CS_ONLY(CS_READBACK), error);
  lua_pop(L, 7);
  return region->memory && cs_region_resolve(queue, region, error);
}

static bool start(lua_State *L, transfer *t) {
  t->queue = cs_to_object(L, 1, CS_ONLY(CS_QUEUE), &t->error);
  if (!t->queue || !to_region(L, 2, t->queue, &t->region, &t->error)) return false;
  t->size = cs_region_bytes(&t->region);
  return true;
}

static int finish(lua_State *L, transfer *t, bool ok) {
  cs_check_interrupt(L, t->queue);
  return cs_push_status(L, ok, &t->error);
}

// (queue, region, bytes)
static int read_into(lua_State *L) {
  cs_bytes target = cs_check_bytes(L, 3);
  transfer t;
  if (!start(L, &t)) return cs_push_failure(L, &t.error);
  luaL_argcheck(L, target.writable && target.size >= t.size, 3, "too small");
  return finish(L, &t, cs_read(t.queue, t.region, target.start, &t.error));
}

// A finalizer may run while Lua makes the string, and must not take the bytes away.
static bool push_mapped(lua_State *L, cs_memory *readback, uint64_t offset, transfer *t) {
  cs_device *device = readback->object.device;
  bool done;
  if (!cs_readback_wait(readback, CS_FOREVER, &done, &t->error)) return false;
  readback->object.references++;
  device->pins++;
  bool ok = cs_push_string(L, (char *)readback->host + offset, t->size, &t->error);
  cs_device_unpin(device);
  cs_release(readback);
  return ok;
}

static bool push_copied(lua_State *L, transfer *t) {
  char *bytes = malloc(t->size + 1);
  if (!bytes) return cs_out_of_memory(&t->error);
  cs_host_prepare(bytes, t->size);
  bool ok = cs_read(t->queue, t->region, bytes, &t->error) && cs_push_string(L, bytes, t->size, &t->error);
  free(bytes);
  return ok;
}

// (queue, region) -> string
static int read_string(lua_State *L) {
  transfer t;
  if (!start(L, &t)) return cs_push_failure(L, &t.error);
  cs_memory *memory = t.region.memory;
  bool ok = memory->host ? push_mapped(L, memory, t.region.origin[0], &t) : push_copied(L, &t);
  if (cs_to_box(L, 1)->object) cs_check_interrupt(L, t.queue); // unless a finalizer has released it
  return ok ? 1 : cs_push_failure(L, &t.error);
}

// (queue, seconds[, region[, bytes]]) -> whether its commands ended in time with nothing to report, and the
// region's contents if they came in the same round trip: as a string, or true if they are in `bytes`
static int settle(lua_State *L) {
  uint64_t timeout = cs_check_timeout(L, 2);
  cs_bytes target = lua_isnoneornil(L, 4) ? (cs_bytes){0} : cs_check_bytes(L, 4);
  transfer t = {0};
  t.queue = cs_to_object(L, 1, CS_ONLY(CS_QUEUE), &t.error);
  if (!t.queue || !(lua_isnoneornil(L, 3) || to_region(L, 3, t.queue, &t.region, &t.error)))
    return cs_push_failure(L, &t.error);
  t.size = t.region.memory ? cs_region_bytes(&t.region) : 0;
  luaL_argcheck(L, !target.start || (target.writable && target.size >= t.size), 4, "too small");
  cs_settled result;
  bool ok = cs_settle(t.queue, t.region, timeout, &result, &t.error);
  if (!ok || cs_may_be_interrupted(L, t.queue->object.device)) {
    cs_release(result.stage);
    cs_check_interrupt(L, t.queue);
    return cs_push_done(L, ok, false, &t.error);
  }
  lua_pushboolean(L, result.is_quiet);
  if (!result.stage) return 1;
  if (target.start) {
    cs_host_copy(target.start, result.stage->host, t.size);
    lua_pushboolean(L, true);
  } else {
    ok = push_mapped(L, result.stage, 0, &t);
  }
  cs_release(result.stage);
  return ok ? 2 : cs_push_failure(L, &t.error);
}

// (queue, region[, a region whose bytes follow]) -> Readback
static int read_async(lua_State *L) {
  bool has_extra = !lua_isnoneornil(L, 3);
  cs_box *box = cs_box_push(L, CS_READBACK);
  transfer t;
  cs_region extra = {0};
  bool ok = start(L, &t) && (!has_extra || to_region(L, 3, t.queue, &extra, &t.error));
  int results =
      cs_box_fill(L, box, ok ? cs_readback_start(t.queue, t.region, extra, &t.error) : NULL, &t.error);
  cs_check_interrupt(L, t.queue);
  return results;
}

// (queue, region, bytes)
static int write_bytes(lua_State *L) {
  cs_bytes source = cs_check_bytes(L, 3);
  transfer t;
  if (!start(L, &t)) return cs_push_failure(L, &t.error);
  luaL_argcheck(L, source.size == t.size, 3, "of the wrong size");
  return finish(L, &t, cs_write(t.queue, t.region, source.start, &t.error));
}

// (queue, region, pattern)
static int fill(lua_State *L) {
  cs_bytes pattern = cs_check_bytes(L, 3);
  transfer t;
  bool ok = start(L, &t) && cs_fill(t.queue, t.region, pattern.start, pattern.size, &t.error);
  return finish(L, &t, ok);
}

// (queue, target region, source region)
static int copy(lua_State *L) {
  transfer t;
  cs_region source;
  bool ok = start(L, &t) && to_region(L, 3, t.queue, &source, &t.error) &&
            cs_copy(t.queue, t.region, source, &t.error);
  return finish(L, &t, ok);
}

// (target, source): copies all of the source, on the host.
static int copy_bytes(lua_State *L) {
  cs_bytes target = cs_check_bytes(L, 1);
  cs_bytes source = cs_check_bytes(L, 2);
  luaL_argcheck(L, target.writable && target.size >= source.size, 1, "too small");
  cs_host_copy(target.start, source.start, source.size);
  return 0;
}

const luaL_Reg cs_transfer_functions[] = {{"copy_bytes", copy_bytes},
                                          {"read_into", read_into},
                                          {"read", read_string},
                                          {"read_async", read_async},
                                          {"write", write_bytes},
                                          {"fill", fill},
                                          {"copy", copy},
                                          {"settle", settle},
                                          {NULL, NULL}};
