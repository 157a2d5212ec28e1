// OpenCL's status codes as our errors.
#include "cl.h"

#define STATUS(name, kind)                                                                                   \
  { name, CS_ERROR_##kind, #name }

enum { NVIDIA_ILLEGAL_ACCESS = -9999 };

static const struct {
  cl_int status;
  cs_error_kind kind;
  const char *name;
} statuses[] = {
    STATUS(CL_DEVICE_NOT_AVAILABLE, LOST),
    STATUS(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, LOST),
    STATUS(CL_INVALID_COMMAND_QUEUE, LOST), // ours are valid, until a kernel faults
    STATUS(CL_INVALID_CONTEXT, LOST),
    STATUS(NVIDIA_ILLEGAL_ACCESS, LOST),
    STATUS(CL_MEM_OBJECT_ALLOCATION_FAILURE, MEMORY),
    STATUS(CL_OUT_OF_HOST_MEMORY, MEMORY),
    STATUS(CL_OUT_OF_RESOURCES, MEMORY),
    STATUS(CL_INVALID_BUFFER_SIZE, MEMORY),
    STATUS(CL_INVALID_IMAGE_SIZE, MEMORY),
    STATUS(CL_MAP_FAILURE, MEMORY),
    STATUS(CL_BUILD_PROGRAM_FAILURE, COMPILE),
    STATUS(CL_COMPILE_PROGRAM_FAILURE, COMPILE),
    STATUS(CL_INVALID_BUILD_OPTIONS, COMPILE),
    STATUS(CL_INVALID_COMPILER_OPTIONS, COMPILE),
    STATUS(CL_LINK_PROGRAM_FAILURE, LINK),
    STATUS(CL_INVALID_LINKER_OPTIONS, LINK),
    STATUS(CL_INVALID_BINARY, LINK), // NVIDIA's word for a function with no body
    STATUS(CL_COMPILER_NOT_AVAILABLE, UNSUPPORTED),
    STATUS(CL_LINKER_NOT_AVAILABLE, UNSUPPORTED),
    STATUS(CL_DEVICE_PARTITION_FAILED, UNSUPPORTED),
    STATUS(CL_IMAGE_FORMAT_NOT_SUPPORTED, UNSUPPORTED),
    STATUS(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, UNSUPPORTED),
    STATUS(CL_INVALID_OPERATION, UNSUPPORTED),
    STATUS(CL_KERNEL_ARG_INFO_NOT_AVAILABLE, UNSUPPORTED),
    STATUS(CL_INVALID_ARG_SIZE, ARGUMENT),
    STATUS(CL_INVALID_ARG_VALUE, ARGUMENT),
    STATUS(CL_INVALID_DEVICE_PARTITION_COUNT, ARGUMENT),
    STATUS(CL_INVALID_GLOBAL_OFFSET, ARGUMENT),
    STATUS(CL_INVALID_GLOBAL_WORK_SIZE, ARGUMENT),
    STATUS(CL_INVALID_KERNEL_ARGS, ARGUMENT),
    STATUS(CL_INVALID_KERNEL_NAME, ARGUMENT),
    STATUS(CL_INVALID_VALUE, ARGUMENT),
    STATUS(CL_INVALID_WORK_GROUP_SIZE, ARGUMENT),
    STATUS(CL_INVALID_WORK_ITEM_SIZE, ARGUMENT),
};

bool cl_check(cl_int status, const char *doing, cs_error *error) {
  if (status == CL_SUCCESS) return true;
  for (size_t i = 0; i < sizeof statuses / sizeof *statuses; i++) {
    if (statuses[i].status != status) continue;
    const char *advice = statuses[i].kind == CS_ERROR_LOST ? CS_LOST_ADVICE : "";
    return cs_fail(error, statuses[i].kind, "OpenCL could not %s (%s)%s", doing, statuses[i].name, advice);
  }
  return cs_fail(error, CS_ERROR_DEVICE, "OpenCL could not %s (status %d)", doing, status);
}

// Intel's and NVIDIA's GPUs report a kernel that the system has killed as a lack of resources.
bool cl_check_wait(cl_int status, const char *doing, cs_error *error) {
  if (status != CL_OUT_OF_RESOURCES) return cl_check(status, doing, error);
  return cs_fail(error, CS_ERROR_LOST,
                 "OpenCL could not %s (CL_OUT_OF_RESOURCES): " CL_WATCHDOG_ADVICE CS_LOST_ADVICE, doing);
}
