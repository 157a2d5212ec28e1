#include "sharing.h"

#include <string.h>

enum { VERSION_SIZE = 1024 };

// Found once a process: PoCL's start-up is not safe from two threads at a time.
static cl_device_id found[CS_MAX_DEVICES];
static size_t found_count;
static cl_uint platform_count;

// A series of queries to one device, with the status of the last one that failed.
typedef struct {
  cl_device_id id;
  cl_int status;
} device_query;

static size_t get(device_query *query, cl_device_info name, size_t room, void *answer) {
  size_t size = 0;
  cl_int status = clGetDeviceInfo(query->id, name, room, answer, &size);
  if (status) query->status = status;
  return size;
}

// For a query of any width up to 64 bits.
static uint64_t get_number(device_query *query, cl_device_info name) {
  union {
    cl_uint narrow;
    cl_ulong wide;
  } value = {.wide = 0};
  return get(query, name, sizeof value, &value) == sizeof value.narrow ? value.narrow : value.wide;
}

static void copy_text(device_query *query, cl_device_info name, char *target, size_t size) {
  char *text;
  CL_GET_TEXT(text, clGetDeviceInfo, query->id, name);
  if (!text) query->status = CL_OUT_OF_HOST_MEMORY;
  (void)snprintf(target, size, "%s", text ? text : "");
  free(text);
}

static cs_error refusal; // of the last device that was too old

static bool is_usable(cl_device_id id) {
  device_query query = {.id = id};
  char version[128];
  copy_text(&query, CL_DEVICE_VERSION, version, sizeof version);
  if (strncmp(version, "OpenCL 1.2", strlen("OpenCL 1.2")) >= 0)
    return get_number(&query, CL_DEVICE_AVAILABLE);
  char name[128];
  copy_text(&query, CL_DEVICE_NAME, name, sizeof name);
  cs_describe(&refusal, CS_ERROR_DEVICE, "%s has only %s, and 1.2 is needed", name, version);
  return false;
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
  static os_once_flag once;
  os_once(&once, find_devices);
  if (!found_count && refusal.message[0]) return cs_fail(error, CS_ERROR_DEVICE, "%s", refusal.message);
  return found_count || cs_fail(error, CS_ERROR_DEVICE, "%s",
                                platform_count ? "no OpenCL driver has a device of version 1.2 or later"
                                               : "the OpenCL loader found no driver");
}

static void describe(device_query *query, cs_device_info *info) {
  cl_device_type type = get_number(query, CL_DEVICE_TYPE);
  info->type = type & CL_DEVICE_TYPE_GPU ? "gpu" : type & CL_DEVICE_TYPE_CPU ? "cpu" : "accelerator";
  info->has_own_memory = !get_number(query, CL_DEVICE_HOST_UNIFIED_MEMORY);
  copy_text(query, CL_DEVICE_NAME, info->name, sizeof info->name);
  copy_text(query, CL_DEVICE_VENDOR, info->vendor, sizeof info->vendor);
  copy_text(query, CL_DEVICE_VERSION, info->version, sizeof info->version);
}

size_t cl_list_devices(cs_device_info *devices, cs_error *error) {
  if (!any_found(error)) return 0;
  for (size_t i = 0; i < found_count; i++) {
    device_query query = {.id = found[i]};
    describe(&query, &devices[i]);
    if (!cl_check(query.status, "describe a device", error)) return 0;
  }
  *error = refusal;
  return found_count;
}

static void read_limits(device_query *query, cs_limits *limits) {
  size_t extent[16] = {0};
  get(query, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizeof extent, extent);
  for (int axis = 0; axis < 3; axis++) {
    limits->group_extent[axis] = extent[axis];
    limits->group_count[axis] = INT32_MAX; // OpenCL states none
  }
  limits->buffer_size = get_number(query, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  limits->group_size = get_number(query, CL_DEVICE_MAX_WORK_GROUP_SIZE);
  limits->local_memory = get_number(query, CL_DEVICE_LOCAL_MEM_SIZE);
  uint64_t alignment_bits = get_number(query, CL_DEVICE_MEM_BASE_ADDR_ALIGN);
  limits->slice_alignment = alignment_bits < 8 ? 1 : alignment_bits / 8;
  static const cl_device_info sides[] = {CL_DEVICE_IMAGE2D_MAX_WIDTH, CL_DEVICE_IMAGE2D_MAX_HEIGHT,
                                         CL_DEVICE_IMAGE3D_MAX_WIDTH, CL_DEVICE_IMAGE3D_MAX_HEIGHT,
                                         CL_DEVICE_IMAGE3D_MAX_DEPTH};
  limits->image_size = limits->image_size_3d = UINT32_MAX;
  for (size_t i = 0; i < sizeof sides / sizeof *sides; i++) {
    uint64_t *limit = i < 2 ? &limits->image_size : &limits->image_size_3d;
    uint64_t side = get_number(query, sides[i]);
    if (side < *limit) *limit = side;
  }
}

// Returns the older of the platform's version and the device's.
static const char *read_driver_version(device_query *query, cs_device *device, char platform[VERSION_SIZE]) {
  cl_device_state *state = device->object.state;
  char release[128];
  copy_text(query, CL_DRIVER_VERSION, release, sizeof release);
  get(query, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &state->platform);
  if (!query->status)
    query->status = clGetPlatformInfo(state->platform, CL_PLATFORM_VERSION, VERSION_SIZE - 1, platform, NULL);
  (void)snprintf(device->driver, sizeof device->driver, "%s, %.250s", release, platform);
  return strcmp(platform, device->info.version) < 0 ? platform : device->info.version;
}

// Calls newer than 1.2 are looked up by name, so that the module loads with any loader. The loader jumps
// through a platform's table without checking its length, so the version is checked first.
static void find_newer_calls(device_query *query, cs_device *device, const char *version) {
  enum { DEVICE_MAX_PIPE_ARGS = 0x1055, DEVICE_IL_VERSION = 0x105B };
  cl_device_state *state = device->object.state;
  if (strcmp(version, "OpenCL 2.0") >= 0 && get_number(query, DEVICE_MAX_PIPE_ARGS))
    state->create_pipe = os_find_symbol(NULL, "clCreatePipe");

  void *create = strcmp(version, "OpenCL 2.1") >= 0 ? os_find_symbol(NULL, "clCreateProgramWithIL") : NULL;
  if (!create && strstr(device->extensions, "cl_khr_il_program")) {
    create = clGetExtensionFunctionAddressForPlatform(state->platform, "clCreateProgramWithILKHR");
  }
  char languages[VERSION_SIZE] = "";
  if (create) copy_text(query, DEVICE_IL_VERSION, languages, sizeof languages);
  if (strstr(languages, "SPIR-V")) state->create_with_il = create;
}

static bool add_spirv_extensions(device_query *query, cs_device *device, cs_error *error) {
  enum { DEVICE_SPIRV_EXTENSIONS = 0x12BA, MAX_COUNT = 512 };
  const char *names[MAX_COUNT];
  bool lists_them = strstr(device->extensions, "cl_khr_spirv_queries");
  size_t count = lists_them ? get(query, DEVICE_SPIRV_EXTENSIONS, sizeof names, names) / sizeof *names : 0;
  for (size_t i = 0; i < count && !query->status; i++) {
    size_t used = strlen(device->extensions);
    size_t added = strlen(names[i]) + sizeof " ";
    char *longer = realloc(device->extensions, used + added);
    if (!longer) return cs_out_of_memory(error);
    device->extensions = longer;
    (void)snprintf(longer + used, added, " %s", names[i]);
  }
  return true;
}

static bool inspect(cs_device *device, bool shares, cs_error *error) {
  cl_device_state *state = device->object.state;
  device_query *query = &(device_query){.id = state->id};
  char platform[VERSION_SIZE] = "";
  CL_GET_TEXT(device->extensions, clGetDeviceInfo, state->id, CL_DEVICE_EXTENSIONS);
  if (!device->extensions) return cs_out_of_memory(error);
  if (!add_spirv_extensions(query, device, error)) return false;
  describe(query, &device->info);
  find_newer_calls(query, device, read_driver_version(query, device, platform));
  read_limits(query, &device->limits);
  state->is_nvidia = get_number(query, CL_DEVICE_VENDOR_ID) == 0x10DE;
  state->has_images = get_number(query, CL_DEVICE_IMAGE_SUPPORT);
  state->constant_size = get_number(query, CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE);
  device->staged = !cs_is_cpu(device) && device->info.has_own_memory;
  device->shows_copies = device->staged && state->is_nvidia;
  bool has_double = get_number(query, CL_DEVICE_DOUBLE_FP_CONFIG);
  (void)snprintf(device->features, sizeof device->features, "opencl global_offset binaries %s %s %s %s %s",
                 shares ? "zero_copy" : "", state->has_images ? "images" : "", has_double ? "double" : "",
                 state->create_with_il ? "spirv" : "", state->create_pipe ? "pipes" : "");
  return cl_check(query->status, "describe the device", error);
}

bool cl_open_id(cs_device *device, cl_device_id id, const cl_context_properties *sharing, cs_error *error) {
  cl_device_state *state = device->object.state =
      calloc(1, sharing ? sizeof(cl_sharing_state) : sizeof *state);
  if (!state) return cs_out_of_memory(error);
  state->id = id;
  clRetainDevice(id); // which counts for a sub-device only
  if (!inspect(device, sharing, error)) return false;

  cl_context_properties properties[16] = {CL_CONTEXT_PLATFORM, (cl_context_properties)state->platform};
  for (size_t i = 0; sharing && sharing[i]; i += 2)
    memcpy(properties + 2 + i, sharing + i, 2 * sizeof *sharing);
  cl_int status;
  state->context = clCreateContext(properties, 1, &id, NULL, NULL, &status);
  if (cl_check(status, "open the device", error)) return true;
  if (error->kind != CS_ERROR_LOST) return false;
  // NVIDIA's driver refuses every context after a kernel has touched memory that was not its own.
  return cs_fail(error, CS_ERROR_DEVICE,
                 "the OpenCL driver does not recover from a fault (status %d); "
                 "start the program again, or go on with cs.open(\"gl\")",
                 status);
}

bool cl_open(cs_device *device, const cs_choice *choice, cs_error *error) {
  if (choice->part) {
    if (!cl_open_id(device, choice->part, NULL, error)) return false;
    cl_device_state *state = device->object.state;
    state->is_part = true;
    return true;
  }
  if (!any_found(error)) return false;
  if (choice->drives_context) return cl_open_in_context(device, found, found_count, error);
  if (choice->index >= found_count) return cs_fail(error, CS_ERROR_DEVICE, "there is no such OpenCL device");
  return cl_open_id(device, found[choice->index], NULL, error);
}

// PoCL's threads free a finished command after clFinish has returned, and read its sub-device as they do,
// which they have not retained. Until then the command holds the context. Returns false if that goes on for a
// second.
static bool wait_until_unused(cl_context context) {
  enum { PAUSE = 200000, MAX_PAUSES = 5000 };
  for (int pauses = 0; pauses < MAX_PAUSES; pauses++) {
    cl_uint holders = 0;
    clGetContextInfo(context, CL_CONTEXT_REFERENCE_COUNT, sizeof holders, &holders, NULL);
    if (holders <= 1) return true;
    os_sleep(PAUSE);
  }
  return false;
}

void cl_close(cs_device *device) {
  cl_device_state *state = device->object.state;
  if (state && !device->unreachable) {
    cl_blits_destroy(state);
    bool is_unused = !state->is_part || wait_until_unused(state->context);
    if (state->context) clReleaseContext(state->context);
    if (is_unused) clReleaseDevice(state->id);
  }
  free(state);
}
