#include "binding.h"

// (device, size[, bytes[, may_be_stale]]) -> Buffer
static int buffer(lua_State *L) {
  uint64_t size = cs_check_size(L, 2);
  cs_bytes contents = lua_isnoneornil(L, 3) ? (cs_bytes){.size = size} : cs_check_bytes(L, 3);
  luaL_argcheck(L, contents.size == size, 3, "of the wrong size");
  bool may_be_stale = lua_toboolean(L, 4);
  cs_box *box = cs_box_push(L, CS_BUFFER);
  cs_error error;
  cs_device *device = cs_to_object(L, 1, CS_ONLY(CS_DEVICE), &error);
  return cs_box_fill(
      L, box, device ? cs_buffer_new(device, size, contents.start, may_be_stale, &error) : NULL, &error);
}

// (buffer, offset, size) -> Buffer
static int slice(lua_State *L) {
  uint64_t offset = cs_check_size(L, 2);
  uint64_t size = cs_check_size(L, 3);
  cs_box *box = cs_box_push(L, CS_BUFFER);
  cs_error error;
  cs_memory *whole = cs_to_object(L, 1, CS_ONLY(CS_BUFFER), &error);
  return cs_box_fill(L, box, whole ? cs_slice_new(whole, offset, size, &error) : NULL, &error);
}

// (buffer, size): its commands so far must not be deferred, and it must have no slices.
static int shorten(lua_State *L) {
  uint64_t size = cs_check_size(L, 2);
  cs_error error;
  cs_memory *memory = cs_to_object(L, 1, CS_ONLY(CS_BUFFER), &error);
  if (memory && size < memory->extent[0]) memory->extent[0] = size;
  return cs_push_status(L, memory, &error);
}

const luaL_Reg cs_buffer_functions[] = {
    {"buffer", buffer}, {"slice", slice}, {"shorten", shorten}, {NULL, NULL}};
