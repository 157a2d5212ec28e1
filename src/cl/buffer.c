#include "cl.h"

// Always read-write: PoCL does not enforce access modes, so the Lua layer does.
static bool create(cs_memory *buffer, cl_mem_flags flags, cs_error *error) {
  cl_int status;
  buffer->object.state = clCreateBuffer(cl_state_of(&buffer->object)->context, CL_MEM_READ_WRITE | flags,
                                        cs_storage_size(buffer), NULL, &status);
  return cl_check(status, "allocate a buffer", error);
}

bool cl_buffer_create(cs_memory *buffer, cs_error *error) {
  return create(buffer, 0, error);
}

static cl_command_queue setup_queue(const cs_memory *memory) {
  return memory->object.device->setup_queue->object.state;
}

// The buffer is never used as such: mapping one is how OpenCL gives out pinned memory.
bool cl_readback_create(cs_memory *readback, cs_error *error) {
  if (!create(readback, CL_MEM_ALLOC_HOST_PTR, error)) return false;
  cl_int status;
  readback->host =
      clEnqueueMapBuffer(setup_queue(readback), readback->object.state, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE,
                         0, readback->extent[0], 0, NULL, NULL, &status);
  return cl_check(status, "pin host memory", error);
}

bool cl_memory_handle(cs_memory *memory, cl_mem *handle, cs_error *error) {
  cl_int status = CL_SUCCESS;
  cl_mem whole = cs_storage(memory)->object.state;
  if (!memory->object.state && memory->extent[0]) {
    cl_buffer_region region = {memory->offset, memory->extent[0]};
    memory->object.state = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &status);
  }
  *handle = memory->object.state ? memory->object.state : whole; // OpenCL has no empty sub-buffers
  return cl_check(status, "make a sub-buffer", error);
}

void cl_memory_destroy(cs_memory *memory) {
  if (memory->host) {
    clEnqueueUnmapMemObject(setup_queue(memory), memory->object.state, memory->host, 0, NULL, NULL);
    clFinish(setup_queue(memory));
  }
  if (memory->object.state) clReleaseMemObject(memory->object.state);
}
