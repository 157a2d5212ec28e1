// The OpenGL module's services to other modules: windows, and devices that share objects with a context.
#ifndef CS_GRAPHICS_H
#define CS_GRAPHICS_H

#include "objects.h"

// What a window shows: a texture of its own context, or else pixels.
typedef struct {
  unsigned texture;
  const void *pixels;
  cs_format format;
  uint64_t extent[3];
  int viewport[4];
} cs_picture;

typedef enum { CS_EGL, CS_GLX, CS_WGL, CS_CGL } cs_gl_platform;

// The handles by which OpenCL identifies a context.
typedef struct {
  cs_gl_platform platform;
  void *display, *handle;
} cs_native_context;

struct cs_graphics {
  // The thread's current context, with one reference. It stays the caller's, unless `dispose` is given: then
  // it is the library's, and `dispose(owner)` follows the last release.
  cs_context *(*attach)(void (*dispose)(void *owner), void *owner, cs_error *error);
  // A new context that computes on the objects of a caller's. It is reachable while that one is.
  cs_context *(*companion)(cs_context *host, cs_error *error);
  // The thread's current context takes the place of a caller's. With `needs_objects` it must share that
  // one's.
  bool (*move)(cs_context *context, bool needs_objects, cs_error *error);
  void (*retain)(cs_context *context);
  void (*release)(cs_context *context);
  cs_native_context (*native)(const cs_context *context);

  // Between these two the thread has no context, so that GLFW may make one current. They do not nest.
  bool (*suspend)(cs_error *error);
  void (*resume)(void);

  // Whether `enter` would succeed.
  bool (*reachable)(cs_context *context, cs_error *error);
  // Every call below comes between these two, which nest. Leaving puts back the caller's context and state.
  bool (*enter)(cs_context *context, cs_error *error);
  bool (*leave)(cs_context *context, cs_error *error);

  void (*finish)(void);
  // The vertex buffer that is bound, or the texture of unit 0 that has the dimensions of `like`.
  unsigned (*bound)(cs_context *context, const cs_shared *like);
  // Fills in the rest from `kind` and `name`, and from `dimensions` if that is known.
  bool (*describe)(cs_context *context, cs_shared *object, cs_error *error);
  // Gives a 2D texture that has no storage the format and extent in `texture`.
  bool (*allocate)(cs_context *context, const cs_shared *texture, cs_error *error);
  // Only the origin and size of `part` count.
  bool (*download)(cs_context *context, const cs_shared *object, const cs_region *part, void *target,
                   cs_error *error);
  bool (*upload)(cs_context *context, const cs_shared *object, const cs_region *part, const void *source,
                 cs_error *error);
  bool (*draw)(cs_context *context, const cs_picture *picture, cs_error *error);
};

#endif
