#include "../core/opencl.h"
#include "cl.h"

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
  cl_int status = ask(object, subject, name, 0, NULL, size);
  if (status == CL_INVALID_VALUE)
    return cs_fail(error, CS_ERROR_UNSUPPORTED, "the driver does not answer it");
  if (!cl_check(status, "answer a query", error)) return false;
  *bytes = calloc(*size + 1, 1);
  if (!*bytes) return cs_out_of_memory(error);
  return !*size || cl_check(ask(object, subject, name, *size, *bytes, NULL), "answer a query", error);
}

const cs_opencl cl_opencl = {.query = query};
