// The OpenCL backend. An object's `state` is its OpenCL handle.
#ifndef CS_CL_H
#define CS_CL_H

#define CL_TARGET_OPENCL_VERSION 120
#include "../core/backend.h"

#include <CL/cl.h>
#include <stdlib.h>

#pragma GCC visibility push(hidden)

enum { CL_PIXEL_CLASSES = 3 }; // floats, and signed and unsigned integers

typedef struct {
  cl_kernel copy, clear;
  unsigned uses; // counted until they are built
} cl_blits;

typedef struct {
  cl_platform_id platform;
  cl_device_id id;
  cl_context context;
  bool has_images, is_nvidia, is_part;
  bool has_padding, is_padded[2][CS_SCALAR_COUNT][4]; // for 2D and 3D, by scalar and channels
  cl_ulong constant_size;
  uint64_t released;                   // how many objects a kernel could hold the stale handle of
  cl_blits blits[2][CL_PIXEL_CLASSES]; // for 2D and 3D
  // Calls newer than OpenCL 1.2; null where the loader, the platform or the device lacks them.
  cl_program (*create_with_il)(cl_context, const void *, size_t, cl_int *);
  cl_mem (*create_pipe)(cl_context, cl_mem_flags, cl_uint, cl_uint, const intptr_t *, cl_int *);
} cl_device_state;

static inline cl_device_state *cl_state_of(const cs_object *object) {
  return object->device->object.state;
}

// status.c
#define CL_WATCHDOG_ADVICE                                                                                   \
  "a kernel probably ran for so long that the system's GPU watchdog killed it, so split long runs"

bool cl_check(cl_int status, const char *doing, cs_error *error);

// For a call that waits for the queue's commands.
bool cl_check_wait(cl_int status, const char *doing, cs_error *error);

// device.c
size_t cl_list_devices(cs_device_info *devices, cs_error *error);
bool cl_open(cs_device *device, const cs_choice *choice, cs_error *error);
// `sharing` is null, or further context properties that end in a zero.
bool cl_open_id(cs_device *device, cl_device_id id, const cl_context_properties *sharing, cs_error *error);
void cl_close(cs_device *device);

// queue.c
bool cl_queue_create(cs_queue *queue, cs_error *error);
void cl_queue_destroy(cs_queue *queue);
bool cl_profile_begin(cs_event *event, cs_error *error);
bool cl_queue_flush(cs_queue *queue, cs_error *error);
bool cl_queue_finish(cs_queue *queue, cs_error *error);
bool cl_queue_follow(cs_queue *queue, cs_event *event, cs_error *error);

// event.c
// Where the next command should put its event: null unless it is being profiled, since events are costly.
cl_event *cl_next_event(cs_queue *queue);
bool cl_event_mark(cs_event *event, cs_queue *queue, cs_error *error);
bool cl_event_wait(cs_event *event, uint64_t nanoseconds, bool *done, cs_error *error);
bool cl_profile_end(cs_event *event, cs_queue *queue, cs_error *error);
bool cl_profile_time(cs_event *event, uint64_t *nanoseconds, cs_error *error);
void cl_event_destroy(cs_event *event);

// buffer.c
bool cl_buffer_create(cs_memory *buffer, cs_error *error);
bool cl_readback_create(cs_memory *readback, cs_error *error);
bool cl_report_buffer_create(cs_memory *buffer, cs_error *error);
// What a kernel is given for a buffer, a slice or an image.
bool cl_memory_handle(cs_memory *memory, cl_mem *handle, cs_error *error);
void cl_memory_destroy(cs_memory *memory);

// image.c
bool cl_image_supported(cs_device *device, cs_format format, unsigned dimensions);
bool cl_image_create(cs_memory *image, cs_error *error);
bool cl_sampler_create(cs_sampler *sampler, cs_error *error);

// padding.c
// Pixels in a buffer from an offset on, or else in host memory.
typedef struct {
  cl_mem buffer;
  size_t offset;
  void *host;
  cl_bool blocking;
} cl_pixels;
void cl_pad_format(cs_device *device, cs_format format, unsigned dimensions);
bool cl_is_padded(const cs_memory *memory);
bool cl_read_padded(cs_queue *queue, const cs_region *source, cl_pixels tight, cs_error *error);
bool cl_write_padded(cs_queue *queue, const cs_region *target, cl_pixels tight, cs_error *error);
bool cl_restore_padding(cs_queue *queue, const cs_kernel *kernel, cs_error *error);

// transfer.c
bool cl_read(cs_queue *queue, const cs_region *source, void *target, cs_error *error);
bool cl_write(cs_queue *queue, const cs_region *target, const void *source, cs_error *error);
bool cl_copy(cs_queue *queue, const cs_region *target, const cs_region *source, cs_error *error);
bool cl_fill(cs_queue *queue, const cs_region *target, const void *pattern, size_t size, cs_error *error);
bool cl_clear_image(cs_queue *queue, const cs_region *target, const cs_pixel *pixel, bool *done,
                    cs_error *error);

// blit.c
// These two do nothing, and return false, where the driver's own command is as fast or more exact.
bool cl_copied_by_kernel(cs_queue *queue, const cs_region *target, const cs_region *source);
bool cl_cleared_by_kernel(cs_queue *queue, const cs_region *target, const void *colour);
void cl_blits_destroy(cl_device_state *state);

// program.c
bool cl_program_build(cs_program *program, const cs_source *source, cs_error *error);
bool cl_program_ready(cs_program *program, bool *ready, cs_error *error);
bool cl_program_finish(cs_program *program, cs_error *error);
void cl_program_destroy(cs_program *program);
bool cl_program_binary(cs_program *program, char **bytes, size_t *size, cs_error *error);

// extras.c
extern const struct cs_opencl cl_opencl;

// kernel.c
bool cl_kernel_create(cs_kernel *kernel, const char *name, cs_error *error);
void cl_kernel_destroy(cs_kernel *kernel);
bool cl_run(cs_queue *queue, cs_kernel *kernel, const cs_launch *launch, cs_error *error);

// Sets `text` to the answer of a clGet…Info call, from malloc, or to null. Give all but its last three
// arguments.
#define CL_GET_TEXT(text, query, ...)                                                                        \
  do {                                                                                                       \
    size_t size_ = 0;                                                                                        \
    (text) = query(__VA_ARGS__, 0, NULL, &size_) == CL_SUCCESS ? calloc(size_ + 1, 1) : NULL;                \
    if ((text) && size_ && query(__VA_ARGS__, size_, text, NULL) != CL_SUCCESS) {                            \
      free(text);                                                                                            \
      (text) = NULL;                                                                                         \
    }                                                                                                        \
  } while (0)

#pragma GCC visibility pop

#endif
