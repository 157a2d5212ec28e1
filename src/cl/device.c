#include "sharing.h"

#include <pthread.h>
#include <string.h>

#define GET(id, query, target) clGetDeviceInfo(id, query, sizeof(target), &(target), NULL)

// Found once a process: PoCL's start-up is not safe from two threads at a time.
static cl_device_id found[CS_MAX_DEVICES];
static size_t found_count;
static cl_uint platform_count;

static void copy_text(cl_device_id id, cl_device_info query, char *target, size_t size) {
  char *text;
  CL_GET_TEXT(text, clGetDeviceInfo, id, query);
  (void)snprintf(target, size, "%s", text ? text : "");
  free(text);
}

static bool is_usable(cl_device_id id) {
  char version[128];
  cl_bool available = CL_FALSE;
  GET(id, CL_DEVICE_AVAILABLE, available);
  copy_text(id, CL_DEVICE_VERSION, version, sizeof version);
  return available && strncmp(version, "OpenCL 1.2", strlen("OpenCL 1.2")) >= 0;
}

static void find_devices(void) {
  cl_platform_id platforms[CS_MAX_DEVICES];
  if (clGetPlatformIDs(CS_MAX_DEVICES, platforms, &platform_count) != CL_SUCCESS) platform_count = 0;
  for (cl_uint i = 0; i < platform_count && i < CS_MAX_DEVICES; i++) {
    cl_device_id ids[CS_MAX_DEVICES];
    cl_uint count = 0;
    if (clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, CS_MAX_DEVICES, ids, &count) != CL_SUCCESS) continue;
    for (cl_uint j = 0; j < count && j < CS_MAX_DEVICES && found_count < CS_MAX_DEVICES; j++) {
      if (is_usable(ids[j])) found[found_count++] = ids[j];
    }
  }
}

static bool any_found(cs_error *error) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, find_devices);
  return found_count || cs_fail(error, CS_ERROR_DEVICE, "%s",
                                platform_count ? "no OpenCL driver has a device of version 1.2 or later"
                                               : "the OpenCL loader found no driver");
}

static void describe(cl_device_id id, cs_device_info *info) {
  cl_device_type type = 0;
  GET(id, CL_DEVICE_TYPE, type);
  info->type = type & CL_DEVICE_TYPE_GPU ? "gpu" : type & CL_DEVICE_TYPE_CPU ? "cpu" : "accelerator";
  copy_text(id, CL_DEVICE_NAME, info->name, sizeof info->name);
  copy_text(id, CL_DEVICE_VENDOR, info->vendor, sizeof info->vendor);
  copy_text(id, CL_DEVICE_VERSION, info->version, sizeof info->version);
}

size_t cl_list_devices(cs_device_info *devices, cs_error *error) {
  if (!any_found(error)) return 0;
  for (size_t i = 0; i < found_count; i++)
    describe(found[i], &devices[i]);
  return found_count;
}

// For a query of any width up to 64 bits.
static uint64_t get_number(cl_device_id id, cl_device_info query) {
  union {
    cl_uint narrow;
    cl_ulong wide;
  } value = {.wide = 0};
  size_t size = 0;
  clGetDeviceInfo(id, query, sizeof value, &value, &size);
  return size == sizeof value.narrow ? value.narrow : value.wide;
}

static void read_limits(cl_device_id id, cs_limits *limits) {
  size_t extent[16] = {0};
  GET(id, CL_DEVICE_MAX_WORK_ITEM_SIZES, extent);
  for (int axis = 0; axis < 3; axis++) {
    limits->group_extent[axis] = extent[axis];
    limits->group_count[axis] = INT32_MAX; // OpenCL states none
  }
  limits->buffer_size = get_number(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  limits->group_size = get_number(id, CL_DEVICE_MAX_WORK_GROUP_SIZE);
  limits->local_memory = get_number(id, CL_DEVICE_LOCAL_MEM_SIZE);
  uint64_t alignment_bits = get_number(id, CL_DEVICE_MEM_BASE_ADDR_ALIGN);
  limits->slice_alignment = alignment_bits < 8 ? 1 : alignment_bits / 8;
  static const cl_device_info sides[] = {CL_DEVICE_IMAGE2D_MAX_WIDTH, CL_DEVICE_IMAGE2D_MAX_HEIGHT,
                                         CL_DEVICE_IMAGE3D_MAX_WIDTH, CL_DEVICE_IMAGE3D_MAX_HEIGHT,
                                         CL_DEVICE_IMAGE3D_MAX_DEPTH};
  limits->image_size = limits->image_size_3d = UINT32_MAX;
  for (size_t i = 0; i < sizeof sides / sizeof *sides; i++) {
    uint64_t *limit = i < 2 ? &limits->image_size : &limits->image_size_3d;
    uint64_t side = get_number(id, sides[i]);
    if (side < *limit) *limit = side;
  }
}

static void name_driver(cs_device *device, const cl_device_state *state) {
  char *platform;
  char release[128];
  CL_GET_TEXT(platform, clGetPlatformInfo, state->platform, CL_PLATFORM_VERSION);
  copy_text(state->id, CL_DRIVER_VERSION, release, sizeof release);
  (void)snprintf(device->driver, sizeof device->driver, "%s, %s", release, platform ? platform : "");
  free(platform);
}

bool cl_open_id(cs_device *device, cl_device_id id, const cl_context_properties *sharing, cs_error *error) {
  cl_device_state *state = device->object.state =
      calloc(1, sharing ? sizeof(cl_sharing_state) : sizeof *state);
  if (!state) return cs_out_of_memory(error);
  state->id = id;
  clRetainDevice(id); // which counts for a sub-device only
  clGetDeviceInfo(id, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &state->platform, NULL);
  name_driver(device, state);
  describe(id, &device->info);
  read_limits(id, &device->limits);
  state->is_cpu = !strcmp(device->info.type, "cpu");
  state->has_images = get_number(id, CL_DEVICE_IMAGE_SUPPORT);
  state->constant_size = get_number(id, CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE);
  device->staged = !state->is_cpu && !get_number(id, CL_DEVICE_HOST_UNIFIED_MEMORY);
  CL_GET_TEXT(device->extensions, clGetDeviceInfo, id, CL_DEVICE_EXTENSIONS);
  if (!device->extensions) return cs_out_of_memory(error);
  cl_find_newer_calls(device);
  (void)snprintf(device->features, sizeof device->features, "opencl global_offset binaries %s %s %s %s %s",
                 sharing ? "zero_copy" : "", state->has_images ? "images" : "",
                 get_number(id, CL_DEVICE_DOUBLE_FP_CONFIG) ? "double" : "",
                 state->create_with_il ? "spirv" : "", state->create_pipe ? "pipes" : "");

  cl_context_properties properties[16] = {CL_CONTEXT_PLATFORM, (cl_context_properties)state->platform};
  for (size_t i = 0; sharing && sharing[i]; i += 2)
    memcpy(properties + 2 + i, sharing + i, 2 * sizeof *sharing);
  cl_int status;
  state->context = clCreateContext(properties, 1, &id, NULL, NULL, &status);
  return cl_check(status, "open the device", error);
}

bool cl_open(cs_device *device, const cs_choice *choice, cs_error *error) {
  if (choice->part) return cl_open_id(device, choice->part, NULL, error);
  if (!any_found(error)) return false;
  if (choice->drives_context) return cl_open_in_context(device, found, found_count, error);
  if (choice->index >= found_count) return cs_fail(error, CS_ERROR_DEVICE, "there is no such OpenCL device");
  return cl_open_id(device, found[choice->index], NULL, error);
}

void cl_close(cs_device *device) {
  cl_device_state *state = device->object.state;
  if (state && state->context && !device->unreachable) clReleaseContext(state->context);
  if (state && !device->unreachable) clReleaseDevice(state->id);
  free(state);
}
