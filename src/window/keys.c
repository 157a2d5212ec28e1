// Keys by LÖVE's names. One that types a character is named by that, in the user's layout.
#include "window.h"

static const char *const names[GLFW_KEY_LAST + 1] = {
    [GLFW_KEY_SPACE] = "space",
    [GLFW_KEY_ESCAPE] = "escape",
    [GLFW_KEY_ENTER] = "return",
    [GLFW_KEY_TAB] = "tab",
    [GLFW_KEY_BACKSPACE] = "backspace",
    [GLFW_KEY_INSERT] = "insert",
    [GLFW_KEY_DELETE] = "delete",
    [GLFW_KEY_RIGHT] = "right",
    [GLFW_KEY_LEFT] = "left",
    [GLFW_KEY_DOWN] = "down",
    [GLFW_KEY_UP] = "up",
    [GLFW_KEY_PAGE_UP] = "pageup",
    [GLFW_KEY_PAGE_DOWN] = "pagedown",
    [GLFW_KEY_HOME] = "home",
    [GLFW_KEY_END] = "end",
    [GLFW_KEY_CAPS_LOCK] = "capslock",
    [GLFW_KEY_SCROLL_LOCK] = "scrolllock",
    [GLFW_KEY_NUM_LOCK] = "numlock",
    [GLFW_KEY_PRINT_SCREEN] = "printscreen",
    [GLFW_KEY_PAUSE] = "pause",
    [GLFW_KEY_KP_DECIMAL] = "kp.",
    [GLFW_KEY_KP_DIVIDE] = "kp/",
    [GLFW_KEY_KP_MULTIPLY] = "kp*",
    [GLFW_KEY_KP_SUBTRACT] = "kp-",
    [GLFW_KEY_KP_ADD] = "kp+",
    [GLFW_KEY_KP_ENTER] = "kpenter",
    [GLFW_KEY_KP_EQUAL] = "kp=",
    [GLFW_KEY_LEFT_SHIFT] = "lshift",
    [GLFW_KEY_LEFT_CONTROL] = "lctrl",
    [GLFW_KEY_LEFT_ALT] = "lalt",
    [GLFW_KEY_LEFT_SUPER] = "lgui",
    [GLFW_KEY_RIGHT_SHIFT] = "rshift",
    [GLFW_KEY_RIGHT_CONTROL] = "rctrl",
    [GLFW_KEY_RIGHT_ALT] = "ralt",
    [GLFW_KEY_RIGHT_SUPER] = "rgui",
    [GLFW_KEY_MENU] = "application",
};

const char *window_fixed_key_name(int key, char buffer[WINDOW_NAME_SIZE]) {
  if (key >= GLFW_KEY_F1 && key <= GLFW_KEY_F24) {
    (void)snprintf(buffer, WINDOW_NAME_SIZE, "f%d", key - GLFW_KEY_F1 + 1);
  } else if (key >= GLFW_KEY_KP_0 && key <= GLFW_KEY_KP_9) {
    (void)snprintf(buffer, WINDOW_NAME_SIZE, "kp%d", key - GLFW_KEY_KP_0);
  } else {
    return names[key];
  }
  return buffer;
}

void window_key_name(int key, char name[WINDOW_NAME_SIZE]) {
  char buffer[WINDOW_NAME_SIZE];
  const char *found = window_fixed_key_name(key, buffer);
  if (!found) found = glfwGetKeyName(key, 0);
  (void)snprintf(name, WINDOW_NAME_SIZE, "%s", found ? found : "");
}
