#include "window.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>

// GLFW is not safe from two threads at a time. It is never terminated, since the caller may use it too.
static os_mutex lock;
static GLFWwindow *callers_window;

// GLFW knows only its own contexts, and ends the process if it meets another. So the thread's is put aside.
static bool begin_switching(const cs_graphics *graphics, cs_error *error) {
  if (!graphics->suspend(error)) return false;
  os_lock(&lock);
  callers_window = glfwGetCurrentContext();
  return true;
}

static void end_switching(const cs_graphics *graphics) {
  glfwMakeContextCurrent(callers_window);
  os_unlock(&lock);
  graphics->resume();
}

static bool glfw_failure(cs_error *error) {
  const char *reason = NULL;
  glfwGetError(&reason);
  return cs_fail(error, CS_ERROR_DEVICE, "GLFW could not open a window (%s)",
                 reason ? reason : "no reason given");
}

// GLFW takes up the user's locale, which would change what Lua's patterns call a letter.
static bool start_glfw(void) {
  char *locale = strdup(setlocale(LC_CTYPE, NULL));
  bool started = glfwInit();
  if (locale && strcmp(locale, setlocale(LC_CTYPE, NULL)) != 0) (void)setlocale(LC_CTYPE, locale);
  free(locale);
  return started;
}

static void note_key(GLFWwindow *handle, int key, int scancode, int action, int modifiers) {
  (void)scancode, (void)modifiers;
  cs_window *window = glfwGetWindowUserPointer(handle);
  if (key < 0) return;
  window->held[key] = action != GLFW_RELEASE;
  if (action == GLFW_PRESS) window->pressed[key] = true;
}

static void note_button(GLFWwindow *handle, int button, int action, int modifiers) {
  if (button == GLFW_MOUSE_BUTTON_LEFT) note_key(handle, WINDOW_BUTTON, 0, action, modifiers);
}

// Compute needs OpenGL 4.3, and showing an image only 3.3.
static GLFWwindow *create(const window_options *options) {
  GLFWwindow *handle = NULL;
  for (int major = 4; !handle && major >= 3; major--) {
    glfwDefaultWindowHints();
    glfwWindowHint(GLFW_VISIBLE, !options->is_hidden);
    glfwWindowHint(GLFW_DEPTH_BITS, 0);
    glfwWindowHint(GLFW_STENCIL_BITS, 0);
    glfwWindowHint(GLFW_CONTEXT_VERSION_MAJOR, major);
    glfwWindowHint(GLFW_CONTEXT_VERSION_MINOR, 3);
    glfwWindowHint(GLFW_OPENGL_PROFILE, GLFW_OPENGL_CORE_PROFILE);
    handle = glfwCreateWindow(options->width, options->height, options->title, NULL, NULL);
  }
  glfwDefaultWindowHints();
  return handle;
}

static void dispose(void *owner) {
  cs_window *window = owner;
  os_lock(&lock);
  if (window->handle) glfwDestroyWindow(window->handle);
  os_unlock(&lock);
  free(window);
}

cs_context *window_open(const cs_graphics *graphics, const window_options *options, cs_window **window,
                        cs_error *error) {
  cs_window *made = calloc(1, sizeof *made);
  if (!(made || cs_out_of_memory(error)) || !begin_switching(graphics, error)) {
    free(made);
    return NULL;
  }
  cs_context *context = NULL;
  made->handle = start_glfw() ? create(options) : NULL;
  if (made->handle || glfw_failure(error)) {
    glfwSetWindowUserPointer(made->handle, made);
    glfwSetKeyCallback(made->handle, note_key);
    glfwSetMouseButtonCallback(made->handle, note_button);
    glfwMakeContextCurrent(made->handle);
    glfwSwapInterval(1);
    context = graphics->attach(dispose, made, error);
  }
  end_switching(graphics);
  if (!context) dispose(made);
  *window = context ? made : NULL;
  return context;
}

void window_hide(cs_window *window) {
  os_lock(&lock);
  glfwHideWindow(window->handle);
  os_unlock(&lock);
}

bool window_swap(const cs_graphics *graphics, cs_window *window, cs_error *error) {
  if (!begin_switching(graphics, error)) return false;
  glfwMakeContextCurrent(window->handle);
  glfwSwapBuffers(window->handle);
  end_switching(graphics);
  return true;
}

void window_size(cs_window *window, int size[2]) {
  os_lock(&lock);
  glfwGetFramebufferSize(window->handle, &size[0], &size[1]);
  os_unlock(&lock);
}

static void take_keys(cs_window *window, window_input *input) {
  input->key_count = 0;
  for (int key = 0; key <= GLFW_KEY_LAST; key++) {
    if (!window->held[key] && !window->pressed[key]) continue;
    window_key_name(key, input->keys[input->key_count].name);
    input->keys[input->key_count].held = window->held[key];
    input->keys[input->key_count++].pressed = window->pressed[key];
  }
  input->button = window->held[WINDOW_BUTTON] || window->pressed[WINDOW_BUTTON]; // so that no click is missed
  memset(window->pressed, 0, sizeof window->pressed);
}

void window_poll(cs_window *window, double seconds, window_input *input) {
  int points[2]; // which differ from pixels on a scaled display
  os_lock(&lock);
  if (seconds > 0) {
    glfwWaitEventsTimeout(seconds);
  } else {
    glfwPollEvents();
  }
  input->is_open = !glfwWindowShouldClose(window->handle);
  glfwGetCursorPos(window->handle, &input->mouse[0], &input->mouse[1]);
  glfwGetWindowSize(window->handle, &points[0], &points[1]);
  glfwGetFramebufferSize(window->handle, &input->size[0], &input->size[1]);
  take_keys(window, input);
  os_unlock(&lock);
  for (int axis = 0; axis < 2; axis++) {
    if (points[axis] > 0) input->mouse[axis] *= (double)input->size[axis] / points[axis];
  }
}
