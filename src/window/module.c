// computeshader.window: flat functions on a surface, as in computeshader.core.
#include "../binding/module.h"
#include "../binding/surface.h"
#include "window.h"

// (graphics, title, width, height, hidden) -> surface
static int open_window(lua_State *L) {
  luaL_checktype(L, 1, LUA_TLIGHTUSERDATA);
  window_options options = {luaL_checkstring(L, 2), (int)cs_check_size(L, 3), (int)cs_check_size(L, 4),
                            lua_toboolean(L, 5)};
  cs_surface *surface = lua_newuserdata(L, sizeof *surface);
  *surface = (cs_surface){.graphics = lua_touserdata(L, 1)};
  luaL_setmetatable(L, CS_SURFACE);
  cs_error error;
  surface->context = window_open(surface->graphics, &options, &surface->window, &error);
  return surface->context ? 1 : cs_push_failure(L, &error);
}

// (surface), and __gc. The window is hidden now, and destroyed once no device uses its context.
static int close_window(lua_State *L) {
  cs_error closed;
  cs_surface *surface = cs_to_surface(L, 1, &closed);
  if (!surface) return 0;
  window_hide(surface->window);
  surface->graphics->release(surface->context);
  surface->context = NULL;
  return 0;
}

// (surface)
static int swap(lua_State *L) {
  cs_error error;
  const cs_surface *surface = cs_to_surface(L, 1, &error);
  return cs_push_status(L, surface && window_swap(surface->graphics, surface->window, &error), &error);
}

// (surface) -> width, height, in pixels
static int size(lua_State *L) {
  cs_error error;
  const cs_surface *surface = cs_to_surface(L, 1, &error);
  if (!surface) return cs_push_failure(L, &error);
  int sides[2];
  window_size(surface->window, sides);
  lua_pushinteger(L, sides[0]);
  lua_pushinteger(L, sides[1]);
  return 2;
}

static void set_keys(lua_State *L, const window_input *input, const char *field, bool pressed) {
  lua_newtable(L);
  for (size_t i = 0; i < input->key_count; i++) {
    if (pressed ? input->keys[i].pressed : input->keys[i].held) cs_set_boolean(L, input->keys[i].name, true);
  }
  lua_setfield(L, -2, field);
}

// (surface, seconds to wait for an event) -> input
static int poll_input(lua_State *L) {
  lua_Number seconds = luaL_checknumber(L, 2);
  cs_error error;
  const cs_surface *surface = cs_to_surface(L, 1, &error);
  if (!surface) return cs_push_failure(L, &error);
  window_input input;
  window_poll(surface->window, seconds, &input);
  lua_newtable(L);
  cs_set_boolean(L, "is_open", input.is_open);
  cs_set_boolean(L, "button", input.button);
  for (int axis = 0; axis < 2; axis++) {
    lua_pushnumber(L, input.mouse[axis]);
    lua_setfield(L, -2, axis ? "y" : "x");
  }
  set_keys(L, &input, "held", false);
  set_keys(L, &input, "pressed", true);
  return 1;
}

static const luaL_Reg functions[] = {{"open", open_window}, {"close", close_window}, {"swap", swap},
                                     {"size", size},        {"poll", poll_input},    {NULL, NULL}};

int luaopen_computeshader_window(lua_State *L) {
  os_pin_module();
  luaL_newmetatable(L, CS_SURFACE);
  luaL_setfuncs(L, (const luaL_Reg[]){{"__gc", close_window}, {NULL, NULL}}, 0);
  lua_newtable(L);
  luaL_setfuncs(L, functions, 0);
  lua_newtable(L);
  for (int key = 0; key <= GLFW_KEY_LAST; key++) {
    char buffer[WINDOW_NAME_SIZE];
    const char *name = window_fixed_key_name(key, buffer);
    if (name) cs_set_boolean(L, name, true);
  }
  lua_setfield(L, -2, "key_names");
  return 1;
}
