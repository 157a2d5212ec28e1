// What only OpenCL has. Each call comes between cs_enter and cs_leave.
#ifndef CS_OPENCL_H
#define CS_OPENCL_H

#include "backend.h"

typedef enum { CS_ABOUT_PLATFORM, CS_ABOUT_DEVICE, CS_ABOUT_KERNEL, CS_ABOUT_GROUP } cs_subject;

typedef struct cs_opencl {
  // The raw answer to a query, from malloc. `object` is a device, or a kernel for the last two subjects.
  bool (*query)(cs_object *object, cs_subject subject, unsigned name, char **bytes, size_t *size,
                cs_error *error);
  // With no `parts` it only counts them; else `count` is how many there is room for. Each is for a cs_choice.
  bool (*partition)(cs_device *device, const intptr_t *properties, void **parts, unsigned *count,
                    cs_error *error);
  void (*release_part)(void *part);
  // Its extent is in packets, and its cell is one of them.
  bool (*pipe_create)(cs_memory *pipe, cs_error *error);
  // From now on, images of this format and these dimensions are stored with four channels.
  void (*pad_format)(cs_device *device, cs_format format, unsigned dimensions);
} cs_opencl;

#endif
