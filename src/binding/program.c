#include "binding.h"

// (device, text, options) -> Program, log, kernel names; or nil, kind, message, log
static int program(lua_State *L) {
  cs_source source = {.options = luaL_optstring(L, 3, "")};
  source.text = luaL_checklstring(L, 2, &source.size);
  cs_box *box = cs_box_push(L, CS_PROGRAM);
  cs_error error;
  bool built = false;
  cs_device *device = cs_to_object(L, 1, CS_ONLY(CS_DEVICE), &error);
  cs_program *made = device ? cs_program_new(device, &source, &built, &error) : NULL;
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

const luaL_Reg cs_program_functions[] = {{"program", program}, {NULL, NULL}};
