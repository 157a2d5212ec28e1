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

// (device, text or a list of objects[, options[, kind]]) -> Program, log, kernel names;
// or nil, kind, message, log
static int program(lua_State *L) {
  static const char *const kinds[] = {"text", "binary", "spirv", "builtin", "unit", "objects", NULL};
  cs_source source = {.options = luaL_optstring(L, 3, ""),
                      .kind = (cs_source_kind)luaL_checkoption(L, 4, "text", kinds)};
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
  if (!built) cs_push_failure(L, &error);
  lua_pushstring(L, made->log ? made->log : "");
  if (built) {
    lua_pushstring(L, made->kernel_names);
    return 3;
  }
  box->object = NULL;
  cs_release(made);
  return 4;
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

const luaL_Reg cs_program_functions[] = {
    {"program", program}, {"program_binary", program_binary}, {"checksum", checksum}, {NULL, NULL}};
