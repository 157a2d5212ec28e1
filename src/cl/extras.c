// What only OpenCL has.
#include "../core/opencl.h"
#include "cl.h"

#include <string.h>

static cl_int ask(cs_object *object, cs_subject subject, unsigned name, size_t size, void *answer,
                  size_t *needed) {
  const cl_device_state *state = subject <= CS_ABOUT_DEVICE ? object->state : cl_state_of(object);
  switch (subject) {
  case CS_ABOUT_PLATFORM:
    return clGetPlatformInfo(state->platform, name, size, answer, needed);
  case CS_ABOUT_DEVICE:
    return clGetDeviceInfo(state->id, name, size, answer, needed);
  case CS_ABOUT_KERNEL:
    return clGetKernelInfo(object->state, name, size, answer, needed);
  default:
    return clGetKernelWorkGroupInfo(object->state, state->id, name, size, answer, needed);
  }
}

static bool query(cs_object *object, cs_subject subject, unsigned name, char **bytes, size_t *size,
                  cs_error *error) {
  // Wine writes to the answer of this query even when it is asked only for the size.
  bool is_fixed = subject == CS_ABOUT_DEVICE && name == CL_DEVICE_EXECUTION_CAPABILITIES;
  cl_bitfield bits;
  cl_int status = ask(object, subject, name, is_fixed ? sizeof bits : 0, is_fixed ? &bits : NULL, size);
  if (status == CL_INVALID_VALUE)
    return cs_fail(error, CS_ERROR_UNSUPPORTED, "the driver does not answer it");
  if (!cl_check(status, "answer a query", error)) return false;
  *bytes = calloc(*size + 1, 1);
  if (!*bytes) return cs_out_of_memory(error);
  return !*size || cl_check(ask(object, subject, name, *size, *bytes, NULL), "answer a query", error);
}

static bool partition(cs_device *device, const intptr_t *properties, void **parts, unsigned *count,
                      cs_error *error) {
  const cl_device_state *state = device->object.state;
  cl_int status = clCreateSubDevices(state->id, properties, parts ? *count : 0, (cl_device_id *)parts,
                                     parts ? NULL : count);
  return cl_check(status, "partition the device", error);
}

static void release_part(void *part) {
  clReleaseDevice(part);
}

static bool pipe_create(cs_memory *pipe, cs_error *error) {
  const cl_device_state *state = cl_state_of(&pipe->object);
  if (!state->create_pipe) return cs_fail(error, CS_ERROR_UNSUPPORTED, "this device has no pipes");
  cl_int status;
  pipe->object.state =
      state->create_pipe(state->context, 0, pipe->cell_size, (cl_uint)pipe->extent[0], NULL, &status);
  return cl_check(status, "make a pipe", error);
}

const cs_opencl cl_opencl = {.query = query,
                             .partition = partition,
                             .release_part = release_part,
                             .pipe_create = pipe_create,
                             .pad_format = cl_pad_format};
