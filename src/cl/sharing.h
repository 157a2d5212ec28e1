// OpenCL with OpenGL, through cl_khr_gl_sharing.
#ifndef CS_CL_SHARING_H
#define CS_CL_SHARING_H

#include "cl.h"

#pragma GCC visibility push(hidden)

// The state of a device that drives a context. Each platform has entry points of its own.
typedef struct {
  cl_device_state device;
  cl_mem (*from_buffer)(cl_context, cl_mem_flags, cl_uint name, cl_int *status);
  cl_mem (*from_renderbuffer)(cl_context, cl_mem_flags, cl_uint name, cl_int *status);
  cl_mem (*from_texture)(cl_context, cl_mem_flags, cl_uint target, cl_int level, cl_uint name,
                         cl_int *status);
  cl_int (*acquire)(cl_command_queue, cl_uint, const cl_mem *, cl_uint, const cl_event *, cl_event *);
  cl_int (*release)(cl_command_queue, cl_uint, const cl_mem *, cl_uint, const cl_event *, cl_event *);
  bool keeps_order; // cl_khr_gl_event: acquiring and releasing order it with the thread's current context
} cl_sharing_state;

// Opens the one among `ids` that drives `device->context`.
bool cl_open_in_context(cs_device *device, const cl_device_id *ids, size_t count, cs_error *error);
bool cl_share(cs_memory *memory);
bool cl_acquire(cs_queue *queue, cs_memory *memory, cs_error *error);
bool cl_hand_back(cs_queue *queue, cs_memory *memory, cs_error *error);

#pragma GCC visibility pop

#endif
