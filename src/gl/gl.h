// The OpenGL backend. An object's `name` is its GL name. Nothing beyond 4.3 is used without a check.
#ifndef CS_GL_H
#define CS_GL_H

#include "../core/backend.h"
#include "platform.h"

#include <epoxy/gl.h>
#include <stdlib.h>

// One piece of the caller's state that we changed.
typedef struct {
  GLenum what; // the query that reads it
  GLenum target;
  GLuint index;
  GLint64 values[6];
} gl_saved;

enum { GL_MOST_SAVED = 1024 };

typedef struct {
  gl_context context;
  cs_context_use use;
  gl_context displaced; // the caller's, to be put back on leaving
  bool has_buffer_storage, has_reset_status;
  GLuint program; // in use, in a context of our own
  size_t saved_count;
  gl_saved saved[GL_MOST_SAVED];
} gl_device_state;

static inline gl_device_state *gl_state_of(const cs_object *object) {
  return object->device->object.state;
}

// context.c
bool gl_enter(cs_device *device, cs_error *error);
bool gl_leave(cs_device *device, cs_error *error);
bool gl_check(const char *doing, cs_error *error);

// state.c: all state is set through these, so that a caller's can be put back.
void gl_use_program(gl_device_state *state, GLuint program);
void gl_bind_buffer(gl_device_state *state, GLenum target, GLuint buffer);
void gl_bind_range(gl_device_state *state, GLenum target, GLuint index, GLuint buffer, GLintptr offset,
                   GLsizeiptr size);
// Also makes `unit` the active one.
void gl_bind_texture(gl_device_state *state, GLuint unit, GLenum target, GLuint texture);
void gl_bind_sampler(gl_device_state *state, GLuint unit, GLuint sampler);
void gl_bind_image(gl_device_state *state, GLuint unit, GLuint texture, bool layered, GLenum format);
// Tightly packed rows, through `buffer`, or through host memory if that is 0.
void gl_prepare_pixels(gl_device_state *state, GLenum target, GLuint buffer);
void gl_restore(gl_device_state *state);

// device.c
size_t gl_list_devices(cs_device_info *devices, cs_error *error);
bool gl_open(cs_device *device, const cs_choice *choice, cs_error *error);
void gl_close(cs_device *device);

// queue.c
bool gl_queue_create(cs_queue *queue, cs_error *error);
bool gl_queue_flush(cs_queue *queue, cs_error *error);
bool gl_queue_finish(cs_queue *queue, cs_error *error);

// event.c
bool gl_event_mark(cs_event *event, cs_queue *queue, cs_error *error);
bool gl_event_wait(cs_event *event, uint64_t nanoseconds, bool *done, cs_error *error);
bool gl_profile_begin(cs_event *event, cs_error *error);
bool gl_profile_end(cs_event *event, cs_queue *queue, cs_error *error);
bool gl_profile_time(cs_event *event, uint64_t *nanoseconds, cs_error *error);
void gl_event_destroy(cs_event *event);

// buffer.c
bool gl_buffer_create(cs_memory *buffer, cs_error *error);
bool gl_readback_create(cs_memory *readback, cs_error *error);

// image.c
typedef struct {
  GLenum internal, layout, type;
} gl_format;

gl_format gl_format_of(cs_format format);
GLenum gl_target_of(const cs_memory *image);
bool gl_image_supported(cs_device *device, cs_format format, unsigned dimensions);
// A texture like `image` but of this extent, left bound on unit 0.
GLuint gl_texture_new(const cs_memory *image, const uint64_t extent[3]);
bool gl_image_create(cs_memory *image, cs_error *error);
bool gl_sampler_create(cs_sampler *sampler, cs_error *error);

// transfer.c
bool gl_read(cs_queue *queue, const cs_region *source, void *target, cs_error *error);
bool gl_write(cs_queue *queue, const cs_region *target, const void *source, cs_error *error);
bool gl_copy(cs_queue *queue, const cs_region *target, const cs_region *source, cs_error *error);
bool gl_fill(cs_queue *queue, const cs_region *target, const void *pattern, size_t size, cs_error *error);

// uniform.c
typedef struct {
  GLenum type;
  const char *name;
  cs_slot_kind kind;
  cs_scalar scalar;
  unsigned rows, columns; // an image's or a texture's dimensions are its rows
} gl_type;

const gl_type *gl_type_of(GLenum type);
size_t gl_type_size(const gl_type *type);
void gl_get_uniform(GLuint program, GLint location, const gl_type *type, void *value);
// Of the program in use.
void gl_set_uniform(GLint location, const gl_type *type, GLsizei count, const void *value);

// program.c
bool gl_program_build(cs_program *program, const cs_source *source, cs_error *error);
bool gl_program_binary(cs_program *program, char **bytes, size_t *size, cs_error *error);
void gl_program_destroy(cs_program *program);

// reflect.c
// Where a slot's argument goes. A program's `state` is one of these for each slot.
typedef struct {
  const gl_type *type;     // null for a block
  GLint place;             // a location, a binding or a unit
  GLuint buffer;           // holds a uniform block that is given as bytes
  char *initial, *current; // a uniform's value; one allocation
} gl_binding;

// Fills the slots and bindings of a program that was just linked.
bool gl_reflect(cs_program *program, cs_error *error);

// kernel.c
bool gl_kernel_create(cs_kernel *kernel, const char *name, cs_error *error);
bool gl_run(cs_queue *queue, cs_kernel *kernel, const cs_launch *launch, cs_error *error);

#endif
