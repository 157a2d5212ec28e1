// An OpenCL layer that makes a CPU driver's device look like a GPU with memory of its own.
// spec/gpus/run.lua makes it a particular GPU, with the variables that are read here.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static cl_icd_dispatch layer;
static const cl_icd_dispatch *driver;

static size_t setting(const char *name) {
  const char *text = getenv(name);
  return text ? strtoul(text, NULL, 10) : 0;
}

static void limit_group(size_t *items) {
  size_t most = setting("SPEC_GROUP_SIZE");
  if (most && *items > most) *items = most;
}

static cl_int get_device_info(cl_device_id id, cl_device_info name, size_t room, void *target, size_t *size) {
  cl_int status = driver->clGetDeviceInfo(id, name, room, target, size);
  if (status != CL_SUCCESS || !target || setting("SPEC_STAYS_CPU")) return status;
  if (name == CL_DEVICE_TYPE) *(cl_device_type *)target = CL_DEVICE_TYPE_GPU;
  if (name == CL_DEVICE_HOST_UNIFIED_MEMORY) *(cl_bool *)target = CL_FALSE;
  if (name == CL_DEVICE_DOUBLE_FP_CONFIG && setting("SPEC_NO_DOUBLE")) *(cl_device_fp_config *)target = 0;
  if (name == CL_DEVICE_LOCAL_MEM_SIZE && setting("SPEC_LOCAL_MEMORY"))
    *(cl_ulong *)target = setting("SPEC_LOCAL_MEMORY");
  if (name == CL_DEVICE_MAX_WORK_GROUP_SIZE) limit_group(target);
  for (int axis = 0; axis < 3 && name == CL_DEVICE_MAX_WORK_ITEM_SIZES; axis++)
    limit_group((size_t *)target + axis);
  return status;
}

static cl_int get_group_info(cl_kernel kernel, cl_device_id id, cl_kernel_work_group_info name, size_t room,
                             void *target, size_t *size) {
  cl_int status = driver->clGetKernelWorkGroupInfo(kernel, id, name, room, target, size);
  if (status == CL_SUCCESS && target && name == CL_KERNEL_WORK_GROUP_SIZE) limit_group(target);
  return status;
}

// The file is named by a hash of the text, so a kernel that many specs build is kept once.
static void save_source(const char *folder, const char *text, size_t length) {
  uint64_t hash = 0xCBF29CE484222325;
  for (size_t i = 0; i < length; i++)
    hash = (hash ^ (unsigned char)text[i]) * 0x100000001B3;
  char path[4096];
  (void)snprintf(path, sizeof path, "%s/%016" PRIx64 ".cl", folder, hash);
  FILE *file = fopen(path, "wb");
  if (!file || fwrite(text, 1, length, file) != length || fclose(file) != 0) abort();
}

// Intel's CPU runtime runs a kernel in sub-groups of the width that its attribute asks for.
static cl_program create_program(cl_context context, cl_uint count, const char **texts, const size_t *lengths,
                                 cl_int *status) {
  if (count != 1 || !lengths) abort();
  const char *folder = getenv("SPEC_SOURCES");
  if (folder) save_source(folder, texts[0], lengths[0]);
  if (!setting("SPEC_LANES")) return driver->clCreateProgramWithSource(context, 1, texts, lengths, status);
  char head[128];
  (void)snprintf(head, sizeof head,
                 "#define kernel __kernel __attribute__((intel_reqd_sub_group_size(%u)))\n#line 1\n",
                 (unsigned)setting("SPEC_LANES"));
  return driver->clCreateProgramWithSource(context, 2, (const char *[]){head, texts[0]},
                                           (size_t[]){strlen(head), lengths[0]}, status);
}

cl_int clGetLayerInfo(cl_layer_info name, size_t room, void *target, size_t *size) {
  if (name != CL_LAYER_API_VERSION || (target && room < sizeof(cl_layer_api_version)))
    return CL_INVALID_VALUE;
  if (size) *size = sizeof(cl_layer_api_version);
  if (target) *(cl_layer_api_version *)target = CL_LAYER_API_VERSION_100;
  return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint count, const cl_icd_dispatch *target, cl_uint *own_count,
                   const cl_icd_dispatch **own) {
  driver = target;
  layer.clGetDeviceInfo = get_device_info;
  layer.clGetKernelWorkGroupInfo = get_group_info;
  layer.clCreateProgramWithSource = create_program;
  cl_uint entries = sizeof layer / sizeof(void *);
  *own_count = count < entries ? count : entries;
  *own = &layer;
  return CL_SUCCESS;
}
