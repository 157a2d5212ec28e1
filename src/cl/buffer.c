#include "cl.h"

// Always read-write: PoCL does not enforce access modes, so the Lua layer does.
static bool create(cs_memory *buffer, cl_mem_flags flags, void *host, cs_error *error) {
  cl_int status;
  buffer->object.state = clCreateBuffer(cl_state_of(&buffer->object)->context, CL_MEM_READ_WRITE | flags,
                                        cs_allocation_size(buffer), host, &status);
  return cl_check(status, "allocate a buffer", error);
}

bool cl_buffer_create(cs_memory *buffer, cs_error *error) {
  return create(buffer, 0, NULL, error);
}

// A CPU driver works in the given memory itself, if that is aligned. It may have no thread free for a command
// that writes the stop word.
bool cl_report_buffer_create(cs_memory *buffer, cs_error *error) {
  if (!cs_is_cpu(buffer->object.device)) return cl_buffer_create(buffer, error);
  char *block = buffer->backing = malloc(cs_allocation_size(buffer) + OS_PAGE_SIZE);
  if (!block) return cs_out_of_memory(error);
  void *aligned = block + -(uintptr_t)block % OS_PAGE_SIZE;
  buffer->coherent = aligned;
  return create(buffer, CL_MEM_USE_HOST_PTR, aligned, error);
}

static cl_command_queue setup_queue(const cs_memory *memory) {
  return memory->object.device->setup_queue->object.state;
}

// The buffer is never used as such: mapping one is how OpenCL gives out pinned memory.
bool cl_readback_create(cs_memory *readback, cs_error *error) {
  if (!create(readback, CL_MEM_ALLOC_HOST_PTR, NULL, error)) return false;
  cl_int status;
  readback->host =
      clEnqueueMapBuffer(setup_queue(readback), readback->object.state, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE,
                         0, cs_allocation_size(readback), 0, NULL, NULL, &status);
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
