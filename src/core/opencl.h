// What only OpenCL has. Each call comes between cs_enter and cs_leave.
#ifndef CS_OPENCL_H
#define CS_OPENCL_H

#include "backend.h"

typedef enum { CS_ABOUT_PLATFORM, CS_ABOUT_DEVICE, CS_ABOUT_KERNEL, CS_ABOUT_GROUP } cs_subject;

typedef struct cs_opencl {
  // The raw answer to a query, from malloc. `object` is a device, or a kernel for the last two subjects.
  bool (*query)(cs_object *object, cs_subject subject, unsigned name, char **bytes, size_t *size,
                cs_error *error);
} cs_opencl;

#endif
