// Devices in an OpenGL context, the caller's objects, and images in windows.
#include "binding.h"
#include "surface.h"

#include <limits.h>

static const cs_graphics *to_graphics(lua_State *L, int index, cs_error *error) {
  const cs_instance *gl = cs_to_object(L, index, CS_ONLY(CS_INSTANCE), error);
  luaL_argcheck(L, !gl || gl->backend->graphics, index, "not OpenGL's");
  return gl && cs_start_drivers(error) ? gl->backend->graphics : NULL;
}

// (OpenGL's Instance) -> what the window module needs of it
static int graphics(lua_State *L) {
  cs_error error;
  const cs_graphics *table = to_graphics(L, 1, &error);
  if (!table) return cs_push_failure(L, &error);
  lua_pushlightuserdata(L, (void *)table);
  return 1;
}

// (instance, index or nil for the context's own device, OpenGL's Instance, window or nil for the current
// context, whether that is for this device alone, whether to compute in a second context that shares its
// objects) -> Device
static int open_in_context(lua_State *L) {
  lua_settop(L, 6);
  cs_choice choice = {.drives_context = lua_isnil(L, 2),
                      .index = lua_isnil(L, 2) ? 0 : cs_check_size(L, 2),
                      .is_private = lua_toboolean(L, 5)};
  cs_box *box = cs_box_push(L, CS_DEVICE);
  cs_error error;
  const cs_instance *owner = cs_to_object(L, 1, CS_ONLY(CS_INSTANCE), &error);
  choice.graphics = owner ? to_graphics(L, 3, &error) : NULL;
  if (!choice.graphics) return cs_push_failure(L, &error);
  bool borrows = lua_isnil(L, 4);
  const cs_surface *window = borrows ? NULL : cs_to_surface(L, 4, &error);
  choice.shared_context = borrows  ? choice.graphics->attach(NULL, NULL, &error)
                          : window ? window->context
                                   : NULL;
  if (choice.shared_context && lua_toboolean(L, 6)) {
    cs_context *host = choice.shared_context;
    choice.shared_context = choice.graphics->companion(host, &error);
    if (borrows) choice.graphics->release(host);
    borrows = true;
  }
  if (!choice.shared_context) return cs_push_failure(L, &error);
  cs_device *device = cs_device_open(owner->backend, &choice, &error);
  if (borrows) choice.graphics->release(choice.shared_context);
  return cs_box_fill(L, box, device, &error);
}

static cs_shared_kind check_kind(lua_State *L, int index) {
  static const char *const kinds[] = {"buffer", "texture", "renderbuffer", NULL};
  return (cs_shared_kind)luaL_checkoption(L, index, NULL, kinds);
}

static unsigned check_name(lua_State *L, int index) {
  uint64_t name = cs_check_size(L, index);
  luaL_argcheck(L, name > 0 && name <= UINT_MAX, index, "not a name");
  return (unsigned)name;
}

// (device, kind, name) -> its properties
static int describe_shared(lua_State *L) {
  cs_shared object = {.kind = check_kind(L, 2), .name = check_name(L, 3)};
  cs_error error;
  cs_device *device = cs_to_object(L, 1, CS_ONLY(CS_DEVICE), &error);
  if (!device || !cs_shared_describe(device, &object, &error)) return cs_push_failure(L, &error);
  lua_newtable(L);
  cs_set_triple(L, "extent", object.extent);
  cs_set_integer(L, "dimensions", object.dimensions);
  cs_set_string(L, "scalar", cs_scalar_names[object.format.scalar]);
  cs_set_integer(L, "channels", object.format.channels);
  return 1;
}

// (device, kind, name) -> Buffer or Image
static int wrap(lua_State *L) {
  cs_shared object = {.kind = check_kind(L, 2), .name = check_name(L, 3)};
  cs_box *box = cs_box_push(L, object.kind == CS_SHARED_BUFFER ? CS_BUFFER : CS_IMAGE);
  cs_error error;
  cs_device *device = cs_to_object(L, 1, CS_ONLY(CS_DEVICE), &error);
  return cs_box_fill(L, box, device ? cs_wrap_shared(device, object, &error) : NULL, &error);
}

// (a Buffer or an Image from `wrap`, name)
static int rewrap(lua_State *L) {
  unsigned name = check_name(L, 2);
  cs_error error;
  cs_memory *memory = cs_to_object(L, 1, CS_ONLY(CS_BUFFER) | CS_ONLY(CS_IMAGE), &error);
  return cs_push_status(L, memory && cs_rewrap_shared(memory, name, &error), &error);
}

// (device), before its context is replaced
static int prepare_move(lua_State *L) {
  cs_error error;
  cs_device *device = cs_to_object(L, 1, CS_ONLY(CS_DEVICE), &error);
  return cs_push_status(L, device && cs_prepare_move(device, &error), &error);
}

// (device), once the new context is current
static int move_to_current(lua_State *L) {
  cs_error error;
  cs_device *device = cs_to_object(L, 1, CS_ONLY(CS_DEVICE), &error);
  return cs_push_status(L,
                        device && cs_can_share(device, &error) &&
                            device->graphics->move(device->context, device->drives_context, &error),
                        &error);
}

// The next three work in the thread's current context, with no device. Each takes OpenGL's Instance first.
typedef struct {
  const cs_graphics *graphics;
  cs_context *context;
} visit;

static bool begin_visit(lua_State *L, visit *to, cs_error *error) {
  to->graphics = to_graphics(L, 1, error);
  to->context = to->graphics ? to->graphics->attach(NULL, NULL, error) : NULL;
  if (!to->context) return false;
  if (to->graphics->enter(to->context, error)) return true;
  to->graphics->release(to->context);
  return false;
}

static bool end_visit(const visit *to, bool ok, cs_error *error) {
  ok = to->graphics->leave(to->context, ok ? error : &(cs_error){0}) && ok;
  to->graphics->release(to->context);
  return ok;
}

// (instance, "buffer", "2d", "volume" or "array") -> the name of the vertex buffer, or texture of unit 0,
// that is bound
static int bound_name(lua_State *L) {
  static const char *const targets[] = {"buffer", "2d", "volume", "array", NULL};
  static const cs_shared objects[] = {{.kind = CS_SHARED_BUFFER},
                                      {.kind = CS_SHARED_TEXTURE, .dimensions = 2},
                                      {.kind = CS_SHARED_TEXTURE, .dimensions = 3},
                                      {.kind = CS_SHARED_TEXTURE, .dimensions = 3, .is_array = true}};
  const cs_shared *like = &objects[luaL_checkoption(L, 2, NULL, targets)];
  cs_error error;
  visit to;
  if (!begin_visit(L, &to, &error)) return cs_push_failure(L, &error);
  unsigned name = to.graphics->bound(to.context, like);
  if (!end_visit(&to, true, &error)) return cs_push_failure(L, &error);
  lua_pushinteger(L, name);
  return 1;
}

// (instance, kind, name, address, size): copies all of the object to or from that memory.
static int copy_whole(lua_State *L, bool downloads) {
  cs_shared object = {.kind = check_kind(L, 2), .name = check_name(L, 3)};
  luaL_checktype(L, 4, LUA_TLIGHTUSERDATA);
  void *bytes = lua_touserdata(L, 4);
  uint64_t size = cs_check_size(L, 5);
  cs_error error;
  visit to;
  if (!begin_visit(L, &to, &error)) return cs_push_failure(L, &error);
  bool ok = to.graphics->describe(to.context, &object, &error);
  cs_region all = {.size = {object.extent[0], object.extent[1], object.extent[2]}};
  ok = ok && (size == all.size[0] * all.size[1] * all.size[2] * object.cell_size ||
              cs_fail(&error, CS_ERROR_LIFETIME, "the OpenGL object has changed in size; wrap it again"));
  ok = ok && (downloads ? to.graphics->download(to.context, &object, &all, bytes, &error)
                        : to.graphics->upload(to.context, &object, &all, bytes, &error));
  return cs_push_status(L, end_visit(&to, ok, &error), &error);
}

static int download(lua_State *L) {
  return copy_whole(L, true);
}

static int upload(lua_State *L) {
  return copy_whole(L, false);
}

static cs_memory *to_image(lua_State *L, cs_queue **queue, cs_error *error) {
  *queue = cs_to_object(L, 1, CS_ONLY(CS_QUEUE), error);
  return *queue ? cs_to_object(L, 2, CS_ONLY(CS_IMAGE), error) : NULL;
}

// (queue, image, texture name)
static int bind_to_texture(lua_State *L) {
  unsigned name = check_name(L, 3);
  cs_error error;
  cs_queue *queue;
  cs_memory *image = to_image(L, &queue, &error);
  return cs_push_status(L, image && cs_bind_to_texture(queue, image, name, &error), &error);
}

// (queue, image, window, x, y, width, height), from the bottom left
static int present(lua_State *L) {
  int viewport[4];
  for (int i = 0; i < 4; i++)
    viewport[i] = (int)cs_check_size(L, 4 + i);
  cs_error error;
  cs_queue *queue;
  const cs_surface *window = cs_to_surface(L, 3, &error);
  cs_memory *image = window ? to_image(L, &queue, &error) : NULL;
  return cs_push_status(
      L, image && cs_present(window->graphics, window->context, queue, image, viewport, &error), &error);
}

const luaL_Reg cs_sharing_functions[] = {{"graphics", graphics},
                                         {"open_in_context", open_in_context},
                                         {"describe_shared", describe_shared},
                                         {"wrap", wrap},
                                         {"rewrap", rewrap},
                                         {"prepare_move", prepare_move},
                                         {"move_to_current", move_to_current},
                                         {"bound_name", bound_name},
                                         {"download", download},
                                         {"upload", upload},
                                         {"bind_to_texture", bind_to_texture},
                                         {"present", present},
                                         {NULL, NULL}};
