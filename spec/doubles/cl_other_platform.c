// An OpenCL layer that makes a driver look like one that none of ours is: OpenCL 1.2, with AMD's attributes
// and a built-in kernel. Whatever is newer than 1.2 aborts.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_ext.h>
#include <CL/cl_layer.h>
#include <stdlib.h>
#include <string.h>

static cl_icd_dispatch layer;
static const cl_icd_dispatch *driver;
static cl_program builtin;

static cl_int answer(const void *value, size_t length, size_t room, void *target, size_t *size) {
  if (size) *size = length;
  if (target && room < length) return CL_INVALID_VALUE;
  if (target) memcpy(target, value, length);
  return CL_SUCCESS;
}

#define ANSWER(value) answer(&(value), sizeof(value), room, target, size)

static cl_int get_platform_info(cl_platform_id platform, cl_platform_info name, size_t room, void *target,
                                size_t *size) {
  if (name >= CL_PLATFORM_HOST_TIMER_RESOLUTION && name <= CL_PLATFORM_EXTENSIONS_WITH_VERSION) abort();
  return name == CL_PLATFORM_VERSION ? ANSWER("OpenCL 1.2 Other")
                                     : driver->clGetPlatformInfo(platform, name, room, target, size);
}

static cl_int get_device_info(cl_device_id id, cl_device_info name, size_t room, void *target, size_t *size) {
  static const cl_device_topology_amd topology = {.pcie = {CL_DEVICE_TOPOLOGY_TYPE_PCIE_AMD, {0}, 3, 2, 1}};
  static const size_t free_memory[] = {4096, 1024};
  static const cl_uint wavefront = 64;
  if (name >= CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS && name <= CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED)
    abort();
  if (name == CL_DEVICE_VERSION && getenv("SPEC_OLD_DEVICE")) return ANSWER("OpenCL 1.1 Mesa");
  switch (name) {
  case CL_DEVICE_EXTENSIONS:
    return ANSWER("cl_amd_device_attribute_query");
  case CL_DEVICE_BUILT_IN_KERNELS:
    return ANSWER("add;scale");
  case CL_DEVICE_TOPOLOGY_AMD:
    return ANSWER(topology);
  case CL_DEVICE_GLOBAL_FREE_MEMORY_AMD:
    return ANSWER(free_memory);
  case CL_DEVICE_WAVEFRONT_WIDTH_AMD:
    return ANSWER(wavefront);
  default:
    return driver->clGetDeviceInfo(id, name, room, target, size);
  }
}

// As OpenCL has it, the program comes built, cannot be built again, and says nothing of its parameters.
static cl_program create_builtin(cl_context context, cl_uint count, const cl_device_id *ids,
                                 const char *names, cl_int *status) {
  const char *source =
      "kernel void add(global int *a, global int *b) { a[get_global_id(0)] += b[get_global_id(0)]; }"
      "kernel void scale(global int *a, float by) { a[get_global_id(0)] *= by; }";
  if (strcmp(names, "add;scale") != 0) abort();
  builtin = driver->clCreateProgramWithSource(context, 1, &source, NULL, status);
  *status = driver->clBuildProgram(builtin, count, ids, "", NULL, NULL);
  return builtin;
}

static cl_int build(cl_program program, cl_uint count, const cl_device_id *ids, const char *options,
                    void (*notify)(cl_program, void *), void *data) {
  return program == builtin ? CL_INVALID_OPERATION
                            : driver->clBuildProgram(program, count, ids, options, notify, data);
}

static cl_int get_argument_info(cl_kernel kernel, cl_uint index, cl_kernel_arg_info name, size_t room,
                                void *target, size_t *size) {
  return builtin ? CL_KERNEL_ARG_INFO_NOT_AVAILABLE
                 : driver->clGetKernelArgInfo(kernel, index, name, room, target, size);
}

cl_int clGetLayerInfo(cl_layer_info name, size_t room, void *target, size_t *size) {
  static const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
  return name == CL_LAYER_API_VERSION ? ANSWER(version) : CL_INVALID_VALUE;
}

cl_int clInitLayer(cl_uint count, const cl_icd_dispatch *target, cl_uint *own_count,
                   const cl_icd_dispatch **own) {
  driver = target;
  layer = (cl_icd_dispatch){.clGetPlatformInfo = get_platform_info,
                            .clGetDeviceInfo = get_device_info,
                            .clCreateProgramWithBuiltInKernels = create_builtin,
                            .clBuildProgram = build,
                            .clGetKernelArgInfo = get_argument_info};
  cl_uint entries = sizeof layer / sizeof(void *);
  *own_count = count < entries ? count : entries;
  *own = &layer;
  return CL_SUCCESS;
}
