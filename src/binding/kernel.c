#include "binding.h"

static const char *const slot_kinds[] = {"value",   "buffer",  "block", "counter", "local", "image",
                                         "texture", "sampler", "pipe",  "other",   NULL};

static void push_member(lua_State *L, const cs_member *member) {
  lua_newtable(L);
  cs_set_string(L, "name", member->name);
  cs_set_string(L, "type", member->type);
  cs_set_integer(L, "offset", member->offset);
  cs_set_integer(L, "count", member->count);
  cs_set_integer(L, "stride", member->stride);
  cs_set_integer(L, "matrix_stride", member->matrix_stride);
  cs_set_integer(L, "outer_count", member->outer_count);
  cs_set_integer(L, "outer_stride", member->outer_stride);
  cs_set_boolean(L, "row_major", member->row_major);
}

static void push_slot(lua_State *L, const cs_slot *slot) {
  lua_newtable(L);
  cs_set_string(L, "kind", slot_kinds[slot->kind]);
  cs_set_string(L, "name", slot->name);
  cs_set_string(L, "type", slot->type);
  cs_set_integer(L, "position", slot->position);
  cs_set_integer(L, "count", slot->count);
  cs_set_integer(L, "dimensions", slot->dimensions);
  cs_set_integer(L, "least_size", (int64_t)slot->least_size);
  cs_set_boolean(L, "reads", slot->reads);
  cs_set_boolean(L, "writes", slot->writes);
  cs_set_boolean(L, "is_constant", slot->is_constant);
  lua_newtable(L);
  for (size_t i = 0; i < slot->member_count; i++) {
    push_member(L, &slot->members[i]);
    cs_set_entry(L, -2, i + 1);
  }
  lua_setfield(L, -2, "members");
}

// The table on top of the stack keeps the slot's strings alive. What it lacks is zero.
static cs_slot check_slot(lua_State *L) {
  static const char *const keys[] = {"kind",       "name",       "type",   "position",    "count",
                                     "dimensions", "least_size", "writes", "is_constant", "has_default"};
  int table = lua_gettop(L);
  for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
    lua_getfield(L, table, keys[i]);
  luaL_checktype(L, table + 2, LUA_TSTRING);
  luaL_checktype(L, table + 3, LUA_TSTRING);
  cs_slot slot = {.kind = (cs_slot_kind)luaL_checkoption(L, table + 1, NULL, slot_kinds),
                  .name = (char *)lua_tostring(L, table + 2),
                  .type = (char *)lua_tostring(L, table + 3),
                  .position = (int)lua_tointeger(L, table + 4),
                  .count = (int)cs_check_size(L, table + 5),
                  .dimensions = cs_check_size(L, table + 6),
                  .least_size = cs_check_size(L, table + 7),
                  .writes = lua_toboolean(L, table + 8),
                  .is_constant = lua_toboolean(L, table + 9),
                  .has_default = lua_toboolean(L, table + 10)};
  lua_settop(L, table);
  return slot;
}

// (program, name[, slots in place of the driver's]) -> Kernel, reflection
static int kernel_new(lua_State *L) {
  const char *name = luaL_checkstring(L, 2);
  size_t count = lua_istable(L, 3) ? lua_rawlen(L, 3) : 0;
  cs_slot *slots = lua_istable(L, 3) ? lua_newuserdata(L, (count + 1) * sizeof *slots) : NULL;
  for (size_t i = 0; slots && i < count; i++) {
    cs_push_entry(L, 3, i + 1);
    slots[i] = check_slot(L);
    lua_pop(L, 1);
  }
  cs_box *box = cs_box_push(L, CS_KERNEL);
  cs_error error;
  cs_program *program = cs_to_object(L, 1, CS_ONLY(CS_PROGRAM), &error);
  cs_kernel *kernel = program ? cs_kernel_new(program, name, slots, count, &error) : NULL;
  if (!kernel) return cs_push_failure(L, &error);
  box->object = &kernel->object;
  lua_newtable(L);
  if (kernel->group_size[0]) cs_set_triple(L, "group_size", kernel->group_size);
  cs_set_integer(L, "group_limit", (int64_t)kernel->group_limit);
  cs_set_integer(L, "local_memory", (int64_t)kernel->local_memory);
  lua_newtable(L);
  for (size_t i = 0; i < kernel->slot_count; i++) {
    push_slot(L, &kernel->slots[i]);
    cs_set_entry(L, -2, i + 1);
  }
  lua_setfield(L, -2, "slots");
  return 2;
}

// (program) -> a Kernel that cannot run, which stands for one until the program is built
static int kernel_placeholder(lua_State *L) {
  cs_box *box = cs_box_push(L, CS_KERNEL);
  cs_error error;
  cs_object *program = cs_to_object(L, 1, CS_ONLY(CS_PROGRAM), &error);
  cs_object *kernel = program ? cs_object_new(program->device, CS_KERNEL, sizeof(cs_kernel), &error) : NULL;
  if (kernel) cs_object_set_parent(kernel, program);
  return cs_box_fill(L, box, kernel, &error);
}

// (kernel, slot): the source shows that it never writes there, which OpenGL does not tell.
static int note_read_only(lua_State *L) {
  cs_error error;
  cs_kernel *kernel = cs_to_object(L, 1, CS_ONLY(CS_KERNEL), &error);
  uint64_t slot = cs_check_size(L, 2);
  if (kernel && slot >= 1 && slot <= kernel->slot_count) kernel->slots[slot - 1].writes = false;
  return 0;
}

const luaL_Reg cs_kernel_functions[] = {{"note_read_only", note_read_only},
                                        {"kernel", kernel_new},
                                        {"kernel_placeholder", kernel_placeholder},
                                        {NULL, NULL}};
