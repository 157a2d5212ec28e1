// An OpenCL layer that makes a CPU driver's device look like a GPU with memory of its own.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>

static cl_icd_dispatch layer;
static const cl_icd_dispatch *driver;

static cl_int get_device_info(cl_device_id id, cl_device_info name, size_t room, void *target, size_t *size) {
  cl_int status = driver->clGetDeviceInfo(id, name, room, target, size);
  if (status != CL_SUCCESS || !target) return status;
  if (name == CL_DEVICE_TYPE) *(cl_device_type *)target = CL_DEVICE_TYPE_GPU;
  if (name == CL_DEVICE_HOST_UNIFIED_MEMORY) *(cl_bool *)target = CL_FALSE;
  return status;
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
  cl_uint entries = sizeof layer / sizeof(void *);
  *own_count = count < entries ? count : entries;
  *own = &layer;
  return CL_SUCCESS;
}
