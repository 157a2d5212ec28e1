// Images and Samplers.
#include "binding.h"

// (device, scalar, channels, dimensions) -> boolean
static int image_supported(lua_State *L) {
  cs_format format = cs_check_format(L, 2);
  unsigned dimensions = cs_check_size(L, 4) == 3 ? 3 : 2;
  cs_error error;
  cs_device *device = cs_to_object(L, 1, CS_ONLY(CS_DEVICE), &error);
  if (!device || !cs_enter(device, &error)) return cs_push_failure(L, &error);
  bool supported = device->backend->image_supported(device, format, dimensions);
  return cs_push_done(L, cs_leave(device, true, &error), supported, &error);
}

// (device, scalar, channels, dimensions, width, height, depth[, bytes]) -> Image
static int image(lua_State *L) {
  cs_format format = cs_check_format(L, 2);
  unsigned dimensions = cs_check_size(L, 4) == 3 ? 3 : 2;
  uint64_t extent[3] = {cs_check_size(L, 5), cs_check_size(L, 6), cs_check_size(L, 7)};
  cs_bytes contents = {0};
  if (!lua_isnoneornil(L, 8)) {
    contents = cs_check_bytes(L, 8);
    uint64_t size = extent[0] * extent[1] * extent[2] * cs_scalars[format.scalar].size * format.channels;
    luaL_argcheck(L, contents.size == size, 8, "of the wrong size");
  }
  cs_box *box = cs_box_push(L, CS_IMAGE);
  cs_error error;
  cs_device *device = cs_to_object(L, 1, CS_ONLY(CS_DEVICE), &error);
  cs_memory *made = device ? cs_image_new(device, format, dimensions, extent, contents.start, &error) : NULL;
  return cs_box_fill(L, box, made, &error);
}

// (device, linear, wrap, normalized) -> Sampler
static int sampler(lua_State *L) {
  static const char *const wraps[] = {"clamp", "repeat", "mirror", "border", NULL};
  bool linear = lua_toboolean(L, 2);
  cs_wrap wrap = (cs_wrap)luaL_checkoption(L, 3, NULL, wraps);
  bool normalized = lua_toboolean(L, 4);
  cs_box *box = cs_box_push(L, CS_SAMPLER);
  cs_error error;
  cs_device *device = cs_to_object(L, 1, CS_ONLY(CS_DEVICE), &error);
  return cs_box_fill(L, box, device ? cs_sampler_new(device, linear, wrap, normalized, &error) : NULL,
                     &error);
}

const luaL_Reg cs_image_functions[] = {
    {"image_supported", image_supported}, {"image", image}, {"sampler", sampler}, {NULL, NULL}};
