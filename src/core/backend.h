// What a backend implements. The core has checked kinds, ranges and lifetimes before any of it is called.
#ifndef CS_BACKEND_H
#define CS_BACKEND_H

#include "graphics.h"

enum { CS_BACKEND_VERSION = 1, CS_MAX_DEVICES = 64 };

typedef struct {
  size_t index; // in the list of devices
  void *part;   // in place of the index: a sub-device from cs_opencl.partition
  const cs_graphics *graphics;
  cs_context *shared_context; // whose objects the device is to share, or null
  bool drives_context;        // in place of the index: that context's own device
  bool is_private;            // nobody else has that context, so there is nothing to share
} cs_choice;

typedef enum {
  CS_SOURCE_TEXT,
  CS_SOURCE_BINARY,
  CS_SOURCE_SPIRV,
  // The rest are OpenCL's.
  CS_SOURCE_BUILTIN, // names, separated by semicolons
  CS_SOURCE_UNIT,    // text, to be compiled and not linked
  CS_SOURCE_OBJECTS, // `size` compiled programs, to be linked
} cs_source_kind;

typedef struct {
  cs_source_kind kind;
  const char *text; // ends in a zero byte
  cs_program *const *objects;
  size_t size;
  const char *options; // for SPIR-V on OpenGL, the entry point
  bool is_async;       // text may be built in the background
} cs_source;

// One pixel, both as an image stores it and as numbers.
typedef struct {
  const void *bytes;
  double channels[4];
} cs_pixel;

// Most arguments have one of these sizes, at which the comparison needs no call.
static inline bool cs_same_bytes(const void *a, const void *b, size_t size) {
  if (size == 4) return memcmp(a, b, 4) == 0;
  if (size == 8) return memcmp(a, b, 8) == 0;
  return (size == 16 ? memcmp(a, b, 16) : memcmp(a, b, size)) == 0;
}

struct cs_backend {
  int version;
  const char *name, *shading_language;
  const struct cs_opencl *opencl; // what only OpenCL has, or null
  const cs_graphics *graphics;    // what only OpenGL has, or null

  // Fills up to CS_MAX_DEVICES entries. With none, the error says why.
  size_t (*list_devices)(cs_device_info *devices, cs_error *error);
  bool (*open)(cs_device *device, const cs_choice *choice, cs_error *error);

  // Every call below comes between these two, which may be null. `leave` reports what went wrong between.
  bool (*enter)(cs_device *device, cs_error *error);
  bool (*leave)(cs_device *device, cs_error *error);

  // Both take what was only half made. `close` comes last, outside `enter` and `leave`.
  void (*destroy)(cs_object *object);
  void (*close)(cs_device *device);

  bool (*queue_create)(cs_queue *queue, cs_error *error);
  bool (*queue_flush)(cs_queue *queue, cs_error *error);
  bool (*queue_finish)(cs_queue *queue, cs_error *error);
  bool (*queue_follow)(cs_queue *queue, cs_event *event, cs_error *error); // null with one stream

  // The event completes when the commands so far have; they are sent on their way.
  bool (*event_mark)(cs_event *event, cs_queue *queue, cs_error *error);
  bool (*event_wait)(cs_event *event, uint64_t nanoseconds, bool *done, cs_error *error);
  bool (*profile_begin)(cs_event *event, cs_error *error); // may be null
  bool (*profile_end)(cs_event *event, cs_queue *queue, cs_error *error);
  bool (*profile_time)(cs_event *event, uint64_t *nanoseconds, cs_error *error);

  bool (*buffer_create)(cs_memory *buffer, cs_error *error);
  bool (*readback_create)(cs_memory *readback, cs_error *error);
  // Sets `coherent` if it can, and `host` too if the host may read the buffer there once its kernels are
  // done.
  bool (*report_buffer_create)(cs_memory *buffer, cs_error *error);
  bool (*image_supported)(cs_device *device, cs_format format, unsigned dimensions);
  bool (*image_create)(cs_memory *image, cs_error *error);
  bool (*sampler_create)(cs_sampler *sampler, cs_error *error);

  // For a device that drives a context, inside that context. `share` stands in for creating the memory, and
  // leaves nothing behind if the driver cannot share the object. The other two come around each command.
  bool (*share)(cs_memory *memory);
  bool (*acquire)(cs_queue *queue, cs_memory *memory, cs_error *error);
  bool (*hand_back)(cs_queue *queue, cs_memory *memory, cs_error *error);

  // Regions are never empty, never of a slice, and never overlap. `read` and `write` block.
  bool (*read)(cs_queue *queue, const cs_region *source, void *target, cs_error *error);
  bool (*write)(cs_queue *queue, const cs_region *target, const void *source, cs_error *error);
  bool (*copy)(cs_queue *queue, const cs_region *target, const cs_region *source, cs_error *error);
  // Of a buffer, with a pattern of 1, 2, 4, 8 or 16 bytes on which the region is aligned.
  bool (*fill)(cs_queue *queue, const cs_region *target, const void *pattern, size_t size, cs_error *error);
  // Of an image, with one pixel. It leaves `done` false where the driver has no quick and exact way.
  bool (*clear_image)(cs_queue *queue, const cs_region *target, const cs_pixel *pixel, bool *done,
                      cs_error *error);

  bool (*program_build)(cs_program *program, const cs_source *source, cs_error *error);
  // For a program that `program_build` left building. `program_finish` waits for it, and clears that flag.
  bool (*program_ready)(cs_program *program, bool *ready, cs_error *error);
  bool (*program_finish)(cs_program *program, cs_error *error);
  // The bytes come from malloc.
  bool (*program_binary)(cs_program *program, char **bytes, size_t *size, cs_error *error);
  // The kernel has its slots already if the caller gave them.
  bool (*kernel_create)(cs_kernel *kernel, const char *name, cs_error *error);
  bool (*run)(cs_queue *queue, cs_kernel *kernel, const cs_launch *launch, cs_error *error);
};

#endif
