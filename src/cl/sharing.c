#include "sharing.h"

#include <CL/cl_gl.h>
#include <string.h>

enum { TEXTURE_2D = 0x0DE1, TEXTURE_3D = 0x806F, SRGB8_ALPHA8 = 0x8C43 }; // OpenGL's

static bool has_extension(cl_device_id id, const char *name) {
  char *list;
  char *rest = NULL;
  CL_GET_TEXT(list, clGetDeviceInfo, id, CL_DEVICE_EXTENSIONS);
  const char *word = list ? strtok_r(list, " ", &rest) : NULL;
  while (word && strcmp(word, name) != 0)
    word = strtok_r(NULL, " ", &rest);
  bool found = word;
  free(list);
  return found;
}

// The extension is asked for first: PoCL takes a context's properties without having it.
static bool drives_context(cl_device_id id, cl_context_properties *properties) {
  if (!has_extension(id, "cl_khr_gl_sharing")) return false;
  cl_platform_id platform = NULL;
  clGetDeviceInfo(id, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform, NULL);
  properties[1] = (cl_context_properties)platform;
  cl_int (*ask)(const cl_context_properties *, cl_gl_context_info, size_t, void *, size_t *) =
      clGetExtensionFunctionAddressForPlatform(platform, "clGetGLContextInfoKHR");
  cl_device_id driver = NULL;
  return ask &&
         ask(properties, CL_CURRENT_DEVICE_FOR_GL_CONTEXT_KHR, sizeof(cl_device_id), &driver, NULL) ==
             CL_SUCCESS &&
         driver == id;
}

// Some platforms offer these only through the loader, which sends each call to its object's platform.
static void *entry_point(cl_platform_id platform, const char *name, void *from_loader) {
  void *own = clGetExtensionFunctionAddressForPlatform(platform, name);
  return own ? own : from_loader;
}

#define ENTRY_POINT(state, name) entry_point((state)->device.platform, #name, (void *)name)

static void find_entry_points(cl_sharing_state *state) {
  state->from_buffer = ENTRY_POINT(state, clCreateFromGLBuffer);
  state->from_renderbuffer = ENTRY_POINT(state, clCreateFromGLRenderbuffer);
  state->from_texture = ENTRY_POINT(state, clCreateFromGLTexture);
  state->acquire = ENTRY_POINT(state, clEnqueueAcquireGLObjects);
  state->release = ENTRY_POINT(state, clEnqueueReleaseGLObjects);
  state->keeps_order = has_extension(state->device.id, "cl_khr_gl_event");
}

static bool open_driver(cs_device *device, const cl_device_id *ids, size_t count, cs_error *error) {
  static const cl_context_properties display_keys[] = {[CS_EGL] = CL_EGL_DISPLAY_KHR,
                                                       [CS_GLX] = CL_GLX_DISPLAY_KHR,
                                                       [CS_WGL] = CL_WGL_HDC_KHR,
                                                       [CS_CGL] = CL_CGL_SHAREGROUP_KHR};
  cs_native_context native = device->graphics->native(device->context);
  cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                        0,
                                        CL_GL_CONTEXT_KHR,
                                        (cl_context_properties)native.handle,
                                        display_keys[native.platform],
                                        (cl_context_properties)native.display,
                                        0};
  for (size_t i = 0; i < count; i++) {
    if (!drives_context(ids[i], properties)) continue;
    if (!cl_open_id(device, ids[i], properties + 2, error)) break;
    find_entry_points(device->object.state);
    return true;
  }
  return cs_fail(error, CS_ERROR_UNSUPPORTED, "no OpenCL device shares objects with this OpenGL context");
}

bool cl_open_in_context(cs_device *device, const cl_device_id *ids, size_t count, cs_error *error) {
  if (!device->graphics->enter(device->context, error)) return false;
  bool ok = open_driver(device, ids, count, error);
  cs_error ignored;
  device->graphics->leave(device->context, &ignored);
  return ok;
}

// OpenCL takes no incomplete texture, would convert sRGB, and has another type for an array.
bool cl_share(cs_memory *memory) {
  const cl_sharing_state *state = memory->object.device->object.state;
  const cs_shared *object = &memory->share->object;
  cl_context context = state->device.context;
  cl_int status = CL_SUCCESS;
  if (object->kind == CS_SHARED_BUFFER) {
    memory->object.state = state->from_buffer(context, CL_MEM_READ_WRITE, object->name, &status);
  } else if (!object->is_complete || object->is_array || object->internal_format == SRGB8_ALPHA8) {
    return false;
  } else if (object->kind == CS_SHARED_RENDERBUFFER) {
    memory->object.state = state->from_renderbuffer(context, CL_MEM_READ_WRITE, object->name, &status);
  } else {
    cl_uint target = object->dimensions == 3 ? TEXTURE_3D : TEXTURE_2D;
    memory->object.state = state->from_texture(context, CL_MEM_READ_WRITE, target, 0, object->name, &status);
  }
  return memory->object.state;
}

bool cl_acquire(cs_queue *queue, cs_memory *memory, cs_error *error) {
  const cs_device *device = queue->object.device;
  const cl_sharing_state *state = device->object.state;
  if (!state->keeps_order) device->graphics->finish();
  cl_int status = state->acquire(queue->object.state, 1, (cl_mem[]){memory->object.state}, 0, NULL, NULL);
  return cl_check(status, "acquire an OpenGL object", error);
}

bool cl_hand_back(cs_queue *queue, cs_memory *memory, cs_error *error) {
  const cl_sharing_state *state = queue->object.device->object.state;
  cl_int status = state->release(queue->object.state, 1, (cl_mem[]){memory->object.state}, 0, NULL, NULL);
  return cl_check(status, "release an OpenGL object", error) &&
         (state->keeps_order ? cl_queue_flush(queue, error) : cl_queue_finish(queue, error));
}
