#include "gl.h"

#include <string.h>

// Found once a process, since naming a device takes a context.
static void *displays[CS_MAX_DEVICES];
static cs_device_info found[CS_MAX_DEVICES];
static size_t found_count;
static cs_error why_none;

static const char *get_text(GLenum query) {
  const char *text = (const char *)glGetString(query);
  return text ? text : "";
}

static uint64_t get_number(GLenum query) {
  GLint64 value = 0;
  glGetInteger64v(query, &value);
  return value > 0 ? (uint64_t)value : 0;
}

static bool describe(cs_device_info *info, bool computes, cs_error *error) {
  (void)snprintf(info->name, sizeof info->name, "%s", get_text(GL_RENDERER));
  (void)snprintf(info->vendor, sizeof info->vendor, "%s", get_text(GL_VENDOR));
  (void)snprintf(info->version, sizeof info->version, "OpenGL %s", get_text(GL_VERSION));
  info->type = strstr(info->name, "llvmpipe") || strstr(info->name, "softpipe") ? "cpu" : "gpu";
  return computes || cs_fail(error, CS_ERROR_UNSUPPORTED, "compute needs OpenGL 4.3, and this context is %s",
                             get_text(GL_VERSION));
}

static void find_devices(void) {
  size_t count = gl_platform_ready(&why_none) ? gl_platform_displays(displays, CS_MAX_DEVICES, &why_none) : 0;
  for (size_t i = 0; i < count; i++) {
    gl_context callers = gl_context_current();
    gl_context context;
    if (!gl_context_create(&context, displays[i], &why_none)) continue;
    cs_describe(&why_none, CS_ERROR_DEVICE, "the driver cannot use a context that has no window");
    if (gl_context_switch(&callers, &context) &&
        describe(&found[found_count], epoxy_is_desktop_gl() && epoxy_gl_version() >= 43, &why_none)) {
      displays[found_count++] = displays[i];
    }
    gl_context_switch(&context, &callers);
    gl_context_destroy(&context);
  }
}

static bool any_found(cs_error *error) {
  static os_once_flag once;
  os_once(&once, find_devices);
  if (!found_count) *error = why_none;
  return found_count;
}

size_t gl_list_devices(cs_device_info *devices, cs_error *error) {
  if (any_found(error)) memcpy(devices, found, found_count * sizeof *found);
  return found_count;
}

static void read_limits(cs_limits *limits) {
  for (GLuint axis = 0; axis < 3; axis++) {
    GLint extent = 0;
    GLint count = 0;
    glGetIntegeri_v(GL_MAX_COMPUTE_WORK_GROUP_SIZE, axis, &extent);
    glGetIntegeri_v(GL_MAX_COMPUTE_WORK_GROUP_COUNT, axis, &count);
    limits->group_extent[axis] = (uint64_t)extent;
    limits->group_count[axis] = (uint64_t)count;
  }
  limits->buffer_size = get_number(GL_MAX_SHADER_STORAGE_BLOCK_SIZE) & ~(uint64_t)3;
  limits->group_size = get_number(GL_MAX_COMPUTE_WORK_GROUP_INVOCATIONS);
  limits->local_memory = get_number(GL_MAX_COMPUTE_SHARED_MEMORY_SIZE);
  limits->storage_blocks = get_number(GL_MAX_COMPUTE_SHADER_STORAGE_BLOCKS);
  limits->image_size = get_number(GL_MAX_TEXTURE_SIZE);
  limits->image_size_3d = get_number(GL_MAX_3D_TEXTURE_SIZE);
  uint64_t storage = get_number(GL_SHADER_STORAGE_BUFFER_OFFSET_ALIGNMENT);
  uint64_t uniform = get_number(GL_UNIFORM_BUFFER_OFFSET_ALIGNMENT);
  limits->slice_alignment = storage > uniform ? storage : uniform;
  if (limits->slice_alignment < 16) limits->slice_alignment = 16; // a vec4
}

// OpenGL's own come first, and then those of SPIR-V.
static const char *extension(GLuint index, GLuint own) {
  const char *name = (const char *)(index < own ? glGetStringi(GL_EXTENSIONS, index)
                                                : glGetStringi(GL_SPIR_V_EXTENSIONS, index - own));
  return name ? name : "";
}

static char *join_extensions(void) {
  GLuint own = (GLuint)get_number(GL_NUM_EXTENSIONS);
  bool lists_spirv = epoxy_has_gl_extension("GL_ARB_spirv_extensions");
  GLuint count = own + (lists_spirv ? (GLuint)get_number(GL_NUM_SPIR_V_EXTENSIONS) : 0);
  size_t size = 1;
  for (GLuint i = 0; i < count; i++)
    size += strlen(extension(i, own)) + 1;
  char *text = calloc(size, 1);
  size_t used = 0;
  for (GLuint i = 0; text && i < count && used < size; i++) {
    used += (size_t)snprintf(text + used, size - used, "%s ", extension(i, own));
  }
  return text;
}

static bool inspect(cs_device *device, cs_error *error) {
  gl_device_state *state = device->object.state;
  if (!describe(&device->info, gl_probe_compute(state), error)) return false;
  read_limits(&device->limits);
  device->one_stream = true;
  device->staged = state->has_buffer_storage && !cs_is_cpu(device);
  device->shows_copies = device->staged && strstr(device->info.vendor, "NVIDIA");
  // Only Mesa has such a driver, though it can lie beneath another, such as zink. Elsewhere the probe would
  // add a tenth of a second to the opening.
  bool has_loop_limit = false;
  if (state->is_mesa && !gl_probe_loop_limit(state, &has_loop_limit, error)) return false;
  (void)snprintf(device->features, sizeof device->features, "images double %s %s %s %s %s",
                 state->host ? "second_context" : "",
                 get_number(GL_NUM_PROGRAM_BINARY_FORMATS) ? "binaries" : "",
                 epoxy_has_gl_extension("GL_ARB_gl_spirv") ? "spirv" : "",
                 device->drives_context ? "zero_copy" : "", has_loop_limit ? "loop_limit" : "");
  device->extensions = join_extensions();
  return device->extensions || cs_out_of_memory(error);
}

static gl_device_state *find_context(const cs_choice *choice, cs_error *error) {
  if (choice->drives_context) {
    gl_retain(choice->shared_context);
    return choice->shared_context;
  }
  bool exists = any_found(error) && (choice->index < found_count ||
                                     cs_fail(error, CS_ERROR_DEVICE, "there is no such OpenGL device"));
  return exists ? gl_headless_new(displays[choice->index], error) : NULL;
}

bool gl_open(cs_device *device, const cs_choice *choice, cs_error *error) {
  gl_device_state *state = device->object.state = find_context(choice, error);
  if (!state || !gl_enter(state, error)) return false;
  bool ok = inspect(device, error) && gl_check("describe the device", error);
  // No specification promises that an older context computes, so its failure leaves the other ways open.
  if (!ok && error->kind == CS_ERROR_DEVICE && epoxy_gl_version() < 43) error->kind = CS_ERROR_UNSUPPORTED;
  cs_error later;
  return gl_leave(state, ok ? error : &later) && ok;
}

void gl_close(cs_device *device) {
  if (device->object.state) gl_release(device->object.state);
}
