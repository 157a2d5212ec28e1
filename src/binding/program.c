#include "binding.h"

#include <stdlib.h>

static bool take_objects(lua_State *L, const cs_device *device, cs_program **objects, size_t count,
                         cs_error *error) {
  for (size_t i = 0; i < count; i++) {
    cs_push_entry(L, 2, i + 1);
    objects[i] = cs_to_object(L, -1, CS_ONLY(CS_PROGRAM), error);
    lua_pop(L, 1);
    if (!objects[i]) return false;
    if (objects[i]->object.device != device) {
      return cs_fail(error, CS_ERROR_ARGUMENT, "an object belongs to another device");
    }
  }
  return true;
}

// Returns the box on top of the stack, the log and the kernels' names; or nil, kind, message and the log.
static int push_outcome(lua_State *L, const cs_program *program) {
  if (program->has_failed) cs_push_failure(L, &program->failure);
  lua_pushstring(L, program->log ? program->log : "");
  if (program->has_failed) return 4;
  lua_pushstring(L, program->kernel_names ? program->kernel_names : "");
  return 3;
}

// (device, text or a list of objects[, options[, kind[, whether it may go on in the background]]])
// -> Program, log, kernel names; or nil, kind, message, log
static int program(lua_State *L) {
  static const char *const kinds[] = {"text", "binary", "spirv", "builtin", "unit", "objects", NULL};
  cs_source source = {.options = luaL_optstring(L, 3, ""),
                      .kind = (cs_source_kind)luaL_checkoption(L, 4, "text", kinds),
                      .is_async = lua_toboolean(L, 5)};
  cs_program **objects = NULL;
  if (source.kind == CS_SOURCE_OBJECTS) {
    luaL_checktype(L, 2, LUA_TTABLE);
    source.size = lua_rawlen(L, 2);
    source.objects = objects = lua_newuserdata(L, source.size * sizeof(cs_program *));
  } else {
    source.text = luaL_checklstring(L, 2, &source.size);
  }
  cs_box *box = cs_box_push(L, CS_PROGRAM);
  cs_error error;
  bool built = false;
  cs_device *device = cs_to_object(L, 1, CS_ONLY(CS_DEVICE), &error);
  bool ready = device && (!objects || take_objects(L, device, objects, source.size, &error));
  cs_program *made = ready ? cs_program_new(device, &source, &built, &error) : NULL;
  if (!made) return cs_push_failure(L, &error);
  box->object = &made->object;
  made->has_failed = !built;
  if (!built) made->failure = error;
  int results = push_outcome(L, made);
  if (built) return results;
  box->object = NULL;
  cs_release(made);
  return results;
}

// (program) -> whether program_finish would return at once
static int program_ready(lua_State *L) {
  cs_error error;
  bool ready = true;
  cs_program *program = cs_to_object(L, 1, CS_ONLY(CS_PROGRAM), &error);
  bool ok = program && (!program->is_building ||
                        CS_CALL(program->object.device, &error, program_ready, program, &ready));
  return cs_push_done(L, ok, ready, &error);
}

// (program) -> the same as `program`, once its build has ended
static int program_finish(lua_State *L) {
  lua_settop(L, 1);
  cs_error error;
  cs_program *program = cs_to_object(L, 1, CS_ONLY(CS_PROGRAM), &error);
  if (!program) return cs_push_failure(L, &error);
  if (program->is_building && !CS_CALL(program->object.device, &error, program_finish, program)) {
    if (program->is_building) return cs_push_failure(L, &error); // the device was out of reach
    program->has_failed = true;
    program->failure = error;
  }
  return push_outcome(L, program);
}

// (program) -> the driver's bytes
static int program_binary(lua_State *L) {
  cs_error error;
  char *bytes = NULL;
  size_t size = 0;
  cs_program *built = cs_to_object(L, 1, CS_ONLY(CS_PROGRAM), &error);
  bool ok = built && CS_CALL(built->object.device, &error, program_binary, built, &bytes, &size) &&
            cs_push_string(L, bytes, size, &error);
  free(bytes);
  return ok ? 1 : cs_push_failure(L, &error);
}

// (string) -> its CRC-32, as in PNG and zip
static int checksum(lua_State *L) {
  size_t size;
  const unsigned char *bytes = (const unsigned char *)luaL_checklstring(L, 1, &size);
  uint32_t remainders[256];
  for (uint32_t byte = 0; byte < 256; byte++) {
    remainders[byte] = byte;
    for (int bit = 0; bit < 8; bit++)
      remainders[byte] = remainders[byte] >> 1 ^ (remainders[byte] & 1 ? 0xEDB88320 : 0);
  }
  uint32_t sum = UINT32_MAX;
  for (size_t i = 0; i < size; i++)
    sum = sum >> 8 ^ remainders[(sum ^ bytes[i]) & 0xFF];
  lua_pushinteger(L, (lua_Integer)(sum ^ UINT32_MAX));
  return 1;
}

const luaL_Reg cs_program_functions[] = {{"program", program},
                                         {"program_ready", program_ready},
                                         {"program_finish", program_finish},
                                         {"program_binary", program_binary},
                                         {"checksum", checksum},
                                         {NULL, NULL}};
