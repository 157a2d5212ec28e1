// GLFW windows, each with an OpenGL context of its own.
#ifndef CS_WINDOW_H
#define CS_WINDOW_H

#include "../core/graphics.h"

#define GLFW_INCLUDE_NONE
#include <GLFW/glfw3.h>

#pragma GCC visibility push(hidden)

// The left mouse button counts as one more key.
enum { WINDOW_BUTTON = GLFW_KEY_LAST + 1, WINDOW_KEY_COUNT, WINDOW_NAME_SIZE = 16 };

typedef struct cs_window {
  GLFWwindow *handle;
  bool held[WINDOW_KEY_COUNT];
  bool pressed[WINDOW_KEY_COUNT]; // since the last poll
} cs_window;

typedef struct {
  const char *title;
  int width, height;
  bool is_hidden;
} window_options;

typedef struct {
  bool is_open, button;
  double mouse[2]; // in the pixels of `size`
  int size[2];
  size_t key_count;
  struct {
    char name[WINDOW_NAME_SIZE];
    bool held, pressed;
  } keys[WINDOW_KEY_COUNT]; // those that are one or the other
} window_input;

// window.c

// The window lasts until the last reference to its context is released.
cs_context *window_open(const cs_graphics *graphics, const window_options *options, cs_window **window,
                        cs_error *error);
void window_hide(cs_window *window);
bool window_swap(const cs_graphics *graphics, cs_window *window, cs_error *error);
void window_size(cs_window *window, int size[2]);
// Takes the events so far, after waiting up to `seconds` for one.
void window_poll(cs_window *window, double seconds, window_input *input);

// keys.c

// LÖVE's name for a key that types no character, or null.
const char *window_fixed_key_name(int key, char buffer[WINDOW_NAME_SIZE]);
// Empty for a key that has none.
void window_key_name(int key, char name[WINDOW_NAME_SIZE]);

#pragma GCC visibility pop

#endif
