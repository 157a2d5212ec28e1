// The OpenGL backend. An object's `name` is its GL name. Nothing beyond 4.3 is used without a check.
#ifndef CS_GL_H
#define CS_GL_H

#include "../core/backend.h"
#include "platform.h"

#include <epoxy/gl.h>
#include <stdlib.h>

#pragma GCC visibility push(hidden)

// One piece of the caller's state that we changed.
typedef struct {
  GLenum what; // the query that reads it
  GLenum target;
  GLuint index;
  GLint64 values[6];
} gl_saved;

enum {
  GL_MAX_SAVED = 1024,
  GL_CACHED_RANGES = 16,
  GL_CACHED_UNITS = 16,
  GL_MAX_USES = 32,
  GL_BLIT_PROGRAMS = 41
};

typedef struct {
  GLuint buffer;
  GLintptr offset;
  GLsizeiptr size;
} gl_range;

// The bytes of a buffer, or an image, that a run reads and perhaps writes.
typedef struct {
  const cs_memory *memory;
  uint64_t start, end;
  bool writes;
} gl_use;

// The names that are bound to one unit, each plus 1. Zero is for what is not known.
typedef struct {
  GLuint image, texture, sampler;
} gl_unit;

// A context and its cached state. Its devices and its window each hold a reference.
typedef struct cs_context {
  gl_context context;
  bool is_borrowed;        // it is the caller's, so every change to its state is undone
  struct cs_context *host; // counted: the caller's context whose objects this one shares, or null
  int references, depth;
  uint64_t process;             // that made it; a forked child must leave it alone
  void (*dispose)(void *owner); // destroys a window's context
  void *owner;
  gl_context displaced; // the caller's, to be put back on leaving
  GLuint sentinel;      // a shader with the source `mark`; a new context at the same address lacks it
  char mark[32];
  bool is_gone;
  bool is_es;
  bool has_compiler_threads; // we have asked for them
  int version;               // 43 for 4.3, and for an older context that has proved that it computes
  bool has_buffer_storage, has_query_buffer, has_reset_status, is_mesa;
  GLuint program;                         // in use, in a context of our own
  gl_range storage[GL_CACHED_RANGES];     // what is bound, in a context that nobody else can reach
  GLuint blit_programs[GL_BLIT_PROGRAMS]; // those that fill and copy, once they are built
  struct {
    GLuint program, vertex_array, sampler, texture;
    cs_picture allocated; // the texture's format and extent
  } screen;
  gl_unit units[GL_CACHED_UNITS]; // as runs have bound them, until the device does anything else
  bool has_units;
  bool needs_barrier;
  size_t use_count;
  gl_use uses[GL_MAX_USES]; // of the runs since the last barrier
  size_t saved_count;
  gl_saved saved[GL_MAX_SAVED];
} gl_device_state;

static inline gl_device_state *gl_state_of(const cs_object *object) {
  return object->device->object.state;
}

// context.c
gl_device_state *gl_headless_new(void *display, cs_error *error);
gl_device_state *gl_attach(void (*dispose)(void *owner), void *owner, cs_error *error);
// A context of ours that computes on the objects of `host`, a caller's that cannot.
gl_device_state *gl_companion_new(gl_device_state *host, cs_error *error);
bool gl_move(gl_device_state *state, bool needs_objects, cs_error *error);
void gl_retain(gl_device_state *state);
void gl_release(gl_device_state *state);
bool gl_suspend(cs_error *error);
void gl_resume(void);
bool gl_reachable(gl_device_state *state, cs_error *error);
bool gl_enter(gl_device_state *state, cs_error *error);
bool gl_leave(gl_device_state *state, cs_error *error);
bool gl_check(const char *doing, cs_error *error);

// state.c: all state is set through these, so that a caller's can be put back.
void gl_use_program(gl_device_state *state, GLuint program);
void gl_bind_buffer(gl_device_state *state, GLenum target, GLuint buffer);
void gl_bind_range(gl_device_state *state, GLenum target, GLuint index, GLuint buffer, GLintptr offset,
                   GLsizeiptr size);
// The query for the texture that is bound to a target.
GLenum gl_binding_query(GLenum target);
// Also makes `unit` the active one.
void gl_bind_texture(gl_device_state *state, GLuint unit, GLenum target, GLuint texture);
void gl_activate_unit(gl_device_state *state, GLuint unit);
void gl_bind_renderbuffer(gl_device_state *state, GLuint renderbuffer);
void gl_bind_read_framebuffer(gl_device_state *state, GLuint framebuffer);
void gl_bind_sampler(gl_device_state *state, GLuint unit, GLuint sampler);
void gl_bind_image(gl_device_state *state, GLuint unit, GLuint texture, bool layered, GLenum format);
// Tightly packed rows, through `buffer`, or through host memory if that is 0.
void gl_prepare_pixels(gl_device_state *state, GLenum target, GLuint buffer);
void gl_restore(gl_device_state *state);

// device.c
size_t gl_list_devices(cs_device_info *devices, cs_error *error);
bool gl_open(cs_device *device, const cs_choice *choice, cs_error *error);
void gl_close(cs_device *device);

// barrier.c
// Places a barrier, if a run has come since the last.
void gl_place_barrier(gl_device_state *state);
// Places one if the run needs it, and notes what the run uses. Returns false if there is no room for that.
bool gl_order_run(gl_device_state *state, const cs_kernel *kernel);

// layers.c
// The texture target of an array or a cube, and 0 for any other slot.
GLenum gl_layered_target(const cs_slot *slot);
// Returns what gl_end_stand_ins takes after the dispatch, or null.
GLuint *gl_bind_stand_ins(gl_device_state *state, const cs_kernel *kernel, cs_error *error);
void gl_end_stand_ins(const cs_kernel *kernel, GLuint *names);

// probe.c
// Whether the context has what kernels need, whatever its version says.
bool gl_probe_compute(gl_device_state *state);
// Whether the driver silently ends a shader's loops early.
bool gl_probe_loop_limit(gl_device_state *state, bool *has_limit, cs_error *error);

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
bool gl_report_buffer_create(cs_memory *buffer, cs_error *error);

// image.c
typedef struct {
  GLenum internal, layout, type;
} gl_format;

gl_format gl_format_of(cs_format format);

static inline GLenum gl_texture_target(unsigned dimensions) {
  return dimensions == 3 ? GL_TEXTURE_3D : GL_TEXTURE_2D;
}

static inline GLenum gl_target_of(const cs_memory *image) {
  return gl_texture_target(image->dimensions);
}

bool gl_image_supported(cs_device *device, cs_format format, unsigned dimensions);
// The new texture is left bound on unit 0.
GLuint gl_texture_new(gl_device_state *state, GLenum target, GLenum internal_format,
                      const uint64_t extent[3]);
// Makes the bound texture complete with one level.
void gl_set_plain_sampling(GLenum target);
bool gl_image_create(cs_memory *image, cs_error *error);
bool gl_sampler_create(cs_sampler *sampler, cs_error *error);

// transfer.c
#define GL_XYZ(values) (GLint)(values)[0], (GLint)(values)[1], (GLint)(values)[2]

// Writes into the bound texture.
void gl_put_pixels(GLenum target, cs_format format, const uint64_t origin[3], const uint64_t size[3],
                   const void *source);
// Writes into the buffer that is bound to `target`. `by_copy` also reaches storage that the host cannot
// write.
void gl_put_bytes(gl_device_state *state, GLenum target, bool by_copy, uint64_t offset, uint64_t size,
                  const void *source);
bool gl_read(cs_queue *queue, const cs_region *source, void *target, cs_error *error);
bool gl_write(cs_queue *queue, const cs_region *target, const void *source, cs_error *error);
bool gl_copy(cs_queue *queue, const cs_region *target, const cs_region *source, cs_error *error);
bool gl_fill(cs_queue *queue, const cs_region *target, const void *pattern, size_t size, cs_error *error);
bool gl_clear_image(cs_queue *queue, const cs_region *target, const cs_pixel *pixel, bool *done,
                    cs_error *error);

// blit.c: each does nothing, and returns false, where the driver's own command is as fast.
bool gl_copied_by_shader(const cs_region *target, const cs_region *source);
bool gl_filled_by_shader(const cs_region *target, const void *pattern, size_t size);

// foreign.c: the caller's objects, in any context of OpenGL 2.1 or OpenGL ES 3.1 and later.
GLenum gl_shared_target(const cs_shared *object);
unsigned gl_bound(gl_device_state *state, const cs_shared *like);
bool gl_describe(gl_device_state *state, cs_shared *object, cs_error *error);
bool gl_allocate(gl_device_state *state, const cs_shared *texture, cs_error *error);

// mirror.c: copies of the caller's objects, in the same range of contexts.
// Copies between a whole texture or renderbuffer of the caller's and a texture of ours.
void gl_copy_shared(const cs_shared *object, GLuint texture, bool to_caller);
bool gl_download(gl_device_state *state, const cs_shared *object, const cs_region *part, void *target,
                 cs_error *error);
bool gl_upload(gl_device_state *state, const cs_shared *object, const cs_region *part, const void *source,
               cs_error *error);

// sharing.c
bool gl_share(cs_memory *memory);
bool gl_acquire(cs_queue *queue, cs_memory *memory, cs_error *error);
bool gl_hand_back(cs_queue *queue, cs_memory *memory, cs_error *error);
// Whether its GL name is the caller's object itself, and not a view or a copy of it.
bool gl_is_external(const cs_memory *memory);

// screen.c
bool gl_draw(gl_device_state *state, const cs_picture *picture, cs_error *error);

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
// Sets a uniform of the program in use.
void gl_set_uniform(GLint location, const gl_type *type, GLsizei count, const void *value);

// program.c
bool gl_program_build(cs_program *program, const cs_source *source, cs_error *error);
bool gl_program_ready(cs_program *program, bool *ready, cs_error *error);
bool gl_program_finish(cs_program *program, cs_error *error);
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
// Replaces gl_reflect for a SPIR-V program, which takes the slots of its first kernel.
bool gl_adopt_slots(cs_program *program, const cs_kernel *kernel, cs_error *error);

// kernel.c
bool gl_kernel_create(cs_kernel *kernel, const char *name, cs_error *error);
// Leaves the context as every command but a run expects it.
void gl_end_runs(gl_device_state *state);
bool gl_run(cs_queue *queue, cs_kernel *kernel, const cs_launch *launch, cs_error *error);

#pragma GCC visibility pop

#endif
