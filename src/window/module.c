// GLFW windows. A hidden one lends its OpenGL context where EGL gives none.
#define _GNU_SOURCE
#include "../binding/module.h"

#define GLFW_INCLUDE_NONE
#include <GLFW/glfw3.h>
#include <pthread.h>

#define WINDOW "computeshader.window"

// GLFW is not safe from two threads at a time.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static GLFWwindow **check_window(lua_State *L) {
  return luaL_checkudata(L, 1, WINDOW);
}

static int close_window(lua_State *L) {
  GLFWwindow **window = check_window(L);
  pthread_mutex_lock(&lock);
  if (*window) glfwDestroyWindow(*window);
  pthread_mutex_unlock(&lock);
  *window = NULL;
  return 0;
}

// () -> a window whose OpenGL 4.3 context is now current
static int open_hidden(lua_State *L) {
  GLFWwindow **window = lua_newuserdata(L, sizeof(GLFWwindow *));
  *window = NULL;
  luaL_setmetatable(L, WINDOW);
  cs_error error;
  pthread_mutex_lock(&lock);
  if (glfwInit()) {
    glfwDefaultWindowHints();
    glfwWindowHint(GLFW_VISIBLE, GLFW_FALSE);
    glfwWindowHint(GLFW_CONTEXT_VERSION_MAJOR, 4);
    glfwWindowHint(GLFW_CONTEXT_VERSION_MINOR, 3);
    glfwWindowHint(GLFW_OPENGL_PROFILE, GLFW_OPENGL_CORE_PROFILE);
    *window = glfwCreateWindow(1, 1, "computeshader", NULL, NULL);
  }
  const char *reason = NULL;
  glfwGetError(&reason);
  cs_describe(&error, CS_ERROR_DEVICE, "GLFW could not open a window (%s)",
              reason ? reason : "no reason given");
  if (*window) glfwMakeContextCurrent(*window);
  pthread_mutex_unlock(&lock);
  return *window ? 1 : cs_push_failure(L, &error);
}

CS_EXPORT int luaopen_computeshader_window(lua_State *L) {
  cs_keep_loaded(&lock);
  luaL_newmetatable(L, WINDOW);
  luaL_setfuncs(L, (const luaL_Reg[]){{"__gc", close_window}, {NULL, NULL}}, 0);
  lua_newtable(L);
  luaL_setfuncs(L, (const luaL_Reg[]){{"open_hidden", open_hidden}, {"close", close_window}, {NULL, NULL}},
                0);
  return 1;
}
