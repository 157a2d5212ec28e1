#include "cl.h"

#include <inttypes.h>
#include <string.h>

#define GET_ARGUMENT(kernel, index, query, target)                                                           \
  cl_check(clGetKernelArgInfo(kernel, index, query, sizeof(target), &(target), NULL), "list the parameters", \
           error)
#define GET_GROUP(kernel, id, query, target)                                                                 \
  cl_check(clGetKernelWorkGroupInfo(kernel, id, query, sizeof(target), &(target), NULL),                     \
           "describe a kernel", error)

enum { ARG_TYPE_PIPE = 1 << 3 }; // OpenCL 2.0's

// A kernel keeps its arguments between runs, so a small one that has not changed is not set again.
typedef struct {
  uint64_t released; // the device's count at the time: after a release, a handle may mean another object
  size_t size;       // 0 if unknown
  unsigned char bytes[16];
} set_value;

// Setting another image costs NVIDIA's driver half a run. So a kernel whose images change gets a twin, and
// two sets of images that take turns each stay with one of them.
typedef struct {
  cl_kernel twin;
  bool is_second; // the values of the kernel in use are the second half of those below
  set_value values[];
} set_values;

static set_value *values_of(const cs_kernel *kernel) {
  set_values *last = kernel->last_run;
  return last->values + (last->is_second ? kernel->slot_count : 0);
}

// Drivers say nothing of a built-in kernel's parameters, which are mostly buffers.
static bool assume_buffer(cl_uint index, cs_slot *slot, cs_error *error) {
  char name[16];
  (void)snprintf(name, sizeof name, "arg%u", index + 1);
  *slot = (cs_slot){CS_SLOT_BUFFER, strdup(name), strdup("void*"), .reads = true, .writes = true};
  return (slot->name && slot->type) || cs_out_of_memory(error);
}

// Types come as written, typedefs unresolved. Only an image or a pipe has an access qualifier, whatever it is
// called.
static bool reflect(cl_kernel kernel, cl_uint index, cs_slot *slot, cs_error *error) {
  cl_kernel_arg_address_qualifier address;
  cl_kernel_arg_access_qualifier access;
  cl_kernel_arg_type_qualifier qualifiers;
  cl_int status =
      clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER, sizeof address, &address, NULL);
  if (status == CL_KERNEL_ARG_INFO_NOT_AVAILABLE) return assume_buffer(index, slot, error);
  if (!cl_check(status, "list the parameters", error) ||
      !GET_ARGUMENT(kernel, index, CL_KERNEL_ARG_ACCESS_QUALIFIER, access) ||
      !GET_ARGUMENT(kernel, index, CL_KERNEL_ARG_TYPE_QUALIFIER, qualifiers)) {
    return false;
  }
  CL_GET_TEXT(slot->name, clGetKernelArgInfo, kernel, index, CL_KERNEL_ARG_NAME);
  CL_GET_TEXT(slot->type, clGetKernelArgInfo, kernel, index, CL_KERNEL_ARG_TYPE_NAME);
  if (!slot->name || !slot->type) return cs_out_of_memory(error);
  slot->position = (int)index;
  slot->count = 1;
  slot->reads = access != CL_KERNEL_ARG_ACCESS_WRITE_ONLY;
  if (qualifiers & ARG_TYPE_PIPE) {
    slot->kind = CS_SLOT_PIPE;
  } else if (access != CL_KERNEL_ARG_ACCESS_NONE) {
    slot->dimensions = strstr(slot->type, "image2d_t") ? 2 : strstr(slot->type, "image3d_t") ? 3 : 0;
    slot->kind = slot->dimensions ? CS_SLOT_IMAGE : CS_SLOT_OTHER;
    slot->writes = access != CL_KERNEL_ARG_ACCESS_READ_ONLY;
  } else if (address == CL_KERNEL_ARG_ADDRESS_LOCAL) {
    slot->kind = CS_SLOT_LOCAL;
  } else if (address == CL_KERNEL_ARG_ADDRESS_PRIVATE) {
    slot->kind = strcmp(slot->type, "sampler_t") ? CS_SLOT_VALUE : CS_SLOT_SAMPLER;
  } else {
    slot->kind = CS_SLOT_BUFFER;
    slot->writes = address == CL_KERNEL_ARG_ADDRESS_GLOBAL && !(qualifiers & CL_KERNEL_ARG_TYPE_CONST);
    slot->is_constant = address == CL_KERNEL_ARG_ADDRESS_CONSTANT;
  }
  return true;
}

bool cl_kernel_create(cs_kernel *kernel, const char *name, cs_error *error) {
  cl_int status;
  cl_kernel handle = kernel->object.state = clCreateKernel(kernel->object.parent->state, name, &status);
  if (!cl_check(status, "make the kernel", error)) return false;
  cl_device_id id = cl_state_of(&kernel->object)->id;
  size_t fixed[3];
  size_t limit;
  cl_ulong local_memory;
  cl_uint count;
  if (!GET_GROUP(handle, id, CL_KERNEL_COMPILE_WORK_GROUP_SIZE, fixed) ||
      !GET_GROUP(handle, id, CL_KERNEL_WORK_GROUP_SIZE, limit) ||
      !GET_GROUP(handle, id, CL_KERNEL_LOCAL_MEM_SIZE, local_memory) ||
      !cl_check(clGetKernelInfo(handle, CL_KERNEL_NUM_ARGS, sizeof count, &count, NULL), "describe a kernel",
                error)) {
    return false;
  }
  for (int axis = 0; axis < 3; axis++)
    kernel->group_size[axis] = fixed[axis];
  // NVIDIA says 256 of any kernel, yet runs as many as its registers allow, and refuses more cleanly.
  kernel->group_limit =
      cl_state_of(&kernel->object)->is_nvidia ? kernel->object.device->limits.group_size : limit;
  kernel->local_memory = local_memory;
  kernel->last_run = calloc(1, sizeof(set_values) + sizeof(set_value) * 2 * count);
  if (!kernel->last_run) return cs_out_of_memory(error);
  if (kernel->slots) {
    return count == kernel->slot_count ||
           cs_fail(error, CS_ERROR_LINK, "the driver gives %s %u parameters, and its signature %zu", name,
                   count, kernel->slot_count);
  }
  kernel->slots = calloc(count + 1, sizeof *kernel->slots);
  if (!kernel->slots) return cs_out_of_memory(error);
  kernel->slot_count = count;
  for (cl_uint i = 0; i < count; i++) {
    if (!reflect(handle, i, &kernel->slots[i], error)) return false;
  }
  return true;
}

void cl_kernel_destroy(cs_kernel *kernel) {
  const set_values *last = kernel->last_run;
  if (last && last->twin) clReleaseKernel(last->twin);
  if (kernel->object.state) clReleaseKernel(kernel->object.state);
}

static bool has_other_images(const cs_kernel *kernel) {
  const set_value *last = values_of(kernel);
  for (size_t i = 0; i < kernel->slot_count; i++) {
    if (kernel->slots[i].kind == CS_SLOT_IMAGE && last[i].size &&
        !cs_same_bytes(last[i].bytes, &kernel->arguments[i].memory->object.state, sizeof(cl_mem)))
      return true;
  }
  return false;
}

static bool switch_to_twin(cs_kernel *kernel, cs_error *error) {
  set_values *last = kernel->last_run;
  cl_kernel in_use = kernel->object.state;
  if (!last->twin) {
    char *name;
    cl_int status;
    CL_GET_TEXT(name, clGetKernelInfo, in_use, CL_KERNEL_FUNCTION_NAME);
    if (!name) return cs_out_of_memory(error);
    last->twin = clCreateKernel(kernel->object.parent->state, name, &status);
    free(name);
    if (!cl_check(status, "make the kernel", error)) return false;
  }
  kernel->object.state = last->twin;
  last->twin = in_use;
  last->is_second = !last->is_second;
  return true;
}

static bool set_argument(cs_kernel *kernel, cl_uint index, cs_error *error) {
  const cs_argument *argument = &kernel->arguments[index];
  const cs_slot *slot = &kernel->slots[index];
  const void *value = argument->bytes;
  size_t size = argument->size;
  cl_mem memory;
  if (argument->memory) {
    uint64_t limit = cl_state_of(&kernel->object)->constant_size;
    if (slot->is_constant && argument->memory->extent[0] > limit) {
      return cs_fail(error, CS_ERROR_ARGUMENT,
                     "argument \"%s\" is over the %" PRIu64
                     " bytes of constant memory; declare it global const",
                     slot->name, limit);
    }
    if (!cl_memory_handle(argument->memory, &memory, error)) return false;
    value = &memory;
    size = sizeof(cl_mem);
  } else if (argument->sampler) {
    value = &argument->sampler->object.state;
    size = sizeof(cl_sampler);
  }
  set_value *last = values_of(kernel) + index;
  uint64_t released = cl_state_of(&kernel->object)->released;
  bool is_small = value && size <= sizeof last->bytes;
  if (is_small && last->size == size && last->released == released && cs_same_bytes(last->bytes, value, size))
    return true;
  cl_int status = clSetKernelArg(kernel->object.state, index, size, value);
  last->released = released;
  last->size = is_small && status == CL_SUCCESS ? size : 0;
  if (is_small) memcpy(last->bytes, value, size);
  return cl_check(status, "set an argument", error);
}

// OpenCL has no indirect run, so the counts come by way of the host.
static bool read_groups(cs_queue *queue, cs_memory *buffer, uint64_t groups[3], cs_error *error) {
  cl_uint counts[3];
  cl_int status = clEnqueueReadBuffer(queue->object.state, cs_storage(buffer)->object.state, CL_TRUE,
                                      buffer->offset, sizeof counts, counts, 0, NULL, NULL);
  if (!cl_check_wait(status, "read the counts of an indirect run", error)) return false;
  for (int axis = 0; axis < 3; axis++)
    groups[axis] = counts[axis];
  return (double)counts[0] * counts[1] * counts[2] <= INT32_MAX ||
         cs_fail(error, CS_ERROR_ARGUMENT, "%u x %u x %u groups are over the limit of %d a run", counts[0],
                 counts[1], counts[2], INT32_MAX);
}

bool cl_run(cs_queue *queue, cs_kernel *kernel, const cs_launch *launch, cs_error *error) {
  uint64_t groups[3] = {launch->groups[0], launch->groups[1], launch->groups[2]};
  if (launch->indirect && !read_groups(queue, launch->indirect, groups, error)) return false;
  size_t items[3];
  size_t group_size[3];
  size_t offset[3];
  for (int axis = 0; axis < 3; axis++) {
    group_size[axis] = launch->group_size[axis];
    items[axis] = groups[axis] * (group_size[axis] ? group_size[axis] : 1);
    offset[axis] = launch->offset[axis];
    if (!items[axis]) return true;
  }
  if (has_other_images(kernel) && !switch_to_twin(kernel, error)) return false;
  for (cl_uint i = 0; i < kernel->slot_count; i++) {
    if (!set_argument(kernel, i, error)) return false;
  }
  bool has_offset = offset[0] || offset[1] || offset[2];
  cl_int status = clEnqueueNDRangeKernel(queue->object.state, kernel->object.state, launch->dimensions,
                                         has_offset ? offset : NULL, items, group_size[0] ? group_size : NULL,
                                         0, NULL, cl_next_event(queue));
  // Other drivers' limits on a group are checked beforehand, so from them this status means something else.
  if (status == CL_OUT_OF_RESOURCES && !cl_state_of(&queue->object)->is_nvidia) {
    return cs_fail(error, CS_ERROR_DEVICE,
                   "OpenCL could not run the kernel (CL_OUT_OF_RESOURCES): it needs too much private memory, "
                   "or earlier " CL_WATCHDOG_ADVICE);
  }
  if (status == CL_OUT_OF_RESOURCES || status == CL_INVALID_WORK_GROUP_SIZE) {
    return cs_fail(error, CS_ERROR_ARGUMENT,
                   "the kernel needs more registers or local memory than a group of this size can have; "
                   "use a smaller group_size");
  }
  return cl_check(status, "run the kernel", error) &&
         (!cl_state_of(&queue->object)->has_padding || cl_restore_padding(queue, kernel, error));
}
