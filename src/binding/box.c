// The userdata that points at a counted object, and its table of fields.
#include "binding.h"

static const char box_tag;

static const char *const kind_names[CS_KIND_COUNT] = {"Instance",  "Device",       "Queue",    "Program",
                                                      "Kernel",    "Buffer",       "Image",    "Sampler",
                                                      "SyncEvent", "ProfileEvent", "Readback", "Pipe"};

static void push_metatable_key(lua_State *L, cs_kind kind) {
  lua_pushlightuserdata(L, (void *)&kind_names[kind]);
}

cs_box *cs_box_push(lua_State *L, cs_kind kind) {
  cs_box *box = lua_newuserdata(L, sizeof *box);
  *box = (cs_box){.header.tag = &box_tag, .kind = kind};
  lua_createtable(L, 0,
                  kind == CS_BUFFER || kind == CS_IMAGE ? 16 : 0); // growing it would cost more than the rest
  lua_setuservalue(L, -2);
  push_metatable_key(L, kind);
  lua_rawget(L, LUA_REGISTRYINDEX);
  lua_setmetatable(L, -2);
  return box;
}

int cs_box_fill(lua_State *L, cs_box *box, void *object, const cs_error *error) {
  box->object = object;
  return object ? 1 : cs_push_failure(L, error);
}

cs_box *cs_to_box(lua_State *L, int index) {
  return cs_to_tagged(L, index, &box_tag);
}

static bool is_alive(const cs_box *box) {
  return box->object && box->object->alive;
}

void *cs_to_object(lua_State *L, int index, unsigned kinds, cs_error *error) {
  const cs_box *box = cs_to_box(L, index);
  if (!box || !(kinds & CS_ONLY(box->kind))) {
    cs_describe(error, CS_ERROR_ARGUMENT, "expected a %s", kind_names[__builtin_ctz(kinds)]);
  } else if (!is_alive(box)) {
    cs_describe(error, CS_ERROR_LIFETIME, "the %s was released", kind_names[box->kind]);
  } else {
    return box->object;
  }
  return NULL;
}

// __gc, __close and :release().
static int release(lua_State *L) {
  cs_box *box = cs_to_box(L, 1);
  cs_object *object = box ? box->object : NULL;
  if (!object) return 0;
  box->object = NULL;
  if (box->kind == CS_DEVICE) cs_device_close((cs_device *)object);
  if (box->kind == CS_SYNC_EVENT && object->alive) cs_user_event_abandon((cs_event *)object);
  cs_release(object);
  return 0;
}

// (value) -> fields, type name, alive; nothing for what is not one of our objects
static int inspect(lua_State *L) {
  const cs_box *box = cs_to_box(L, 1);
  if (!box) return 0;
  lua_getuservalue(L, 1);
  lua_pushvalue(L, lua_upvalueindex(1 + (int)box->kind));
  lua_pushboolean(L, is_alive(box));
  return 3;
}

// (object, key): a method, else a field. A number goes to the Lua layer's `__element`.
static int index_object(lua_State *L) {
  lua_settop(L, 2);
  if (lua_type(L, 2) == LUA_TNUMBER && luaL_getmetafield(L, 1, "__element")) {
    lua_insert(L, 1);
    lua_call(L, 2, 1);
    return 1;
  }
  lua_pushvalue(L, 2);
  lua_rawget(L, lua_upvalueindex(1));
  if (lua_isnil(L, -1) && cs_to_box(L, 1)) {
    lua_getuservalue(L, 1);
    lua_pushvalue(L, 2);
    lua_rawget(L, -2);
  }
  return 1;
}

// (a, b): each takes the other's place, which is how a reload reaches the kernels that users hold.
static int exchange(lua_State *L) {
  cs_box *a = cs_to_box(L, 1);
  cs_box *b = cs_to_box(L, 2);
  if (!a || !b || a->kind != b->kind) return luaL_argerror(L, 2, "not of the same type");
  cs_object *object = a->object;
  a->object = b->object;
  b->object = object;
  lua_getuservalue(L, 1);
  lua_getuservalue(L, 2);
  lua_setuservalue(L, 1);
  lua_setuservalue(L, 2);
  return 0;
}

// (object) -> another userdata for it, with fields of its own, which outlives its release
static int alias(lua_State *L) {
  const cs_box *original = cs_to_box(L, 1);
  luaL_argcheck(L, original, 1, "not an object");
  cs_box *box = cs_box_push(L, original->kind);
  cs_error error;
  cs_object *object = cs_to_object(L, 1, CS_ONLY(original->kind), &error);
  if (object) object->references++;
  return cs_box_fill(L, box, object, &error);
}

// (object): leaves one of the library's own objects out of gpu:stats().
static int hide(lua_State *L) {
  const cs_box *box = cs_to_box(L, 1);
  if (box && box->object) box->object->internal = true;
  return 0;
}

static int live_objects(lua_State *L) {
  lua_pushinteger(L, cs_live_objects());
  return 1;
}

const luaL_Reg cs_box_functions[] = {{"release", release}, {"exchange", exchange},         {"alias", alias},
                                     {"hide", hide},       {"live_objects", live_objects}, {NULL, NULL}};

// Adds `metatables` and `methods`, by type name, for the Lua layer to fill.
void cs_open_boxes(lua_State *L) {
  int module = lua_gettop(L);
  lua_newtable(L);
  lua_newtable(L);
  for (cs_kind kind = 0; kind < CS_KIND_COUNT; kind++) {
    push_metatable_key(L, kind);
    lua_newtable(L);
    cs_set_string(L, "__name", kind_names[kind]);
    luaL_setfuncs(L, (const luaL_Reg[]){{"__gc", release}, {"__close", release}, {NULL, NULL}}, 0);
    lua_newtable(L);
    lua_pushvalue(L, -1);
    lua_setfield(L, module + 2, kind_names[kind]);
    lua_pushcclosure(L, index_object, 1);
    lua_setfield(L, -2, "__index");
    lua_pushvalue(L, -1);
    lua_setfield(L, module + 1, kind_names[kind]);
    lua_rawset(L, LUA_REGISTRYINDEX);
  }
  lua_setfield(L, module, "methods");
  lua_setfield(L, module, "metatables");
  for (cs_kind kind = 0; kind < CS_KIND_COUNT; kind++)
    lua_pushstring(L, kind_names[kind]);
  lua_pushcclosure(L, inspect, CS_KIND_COUNT);
  lua_setfield(L, module, "inspect");
}
