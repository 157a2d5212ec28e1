// An OpenCL layer that gives a driver cl_khr_gl_sharing, and cl_khr_gl_event if SHARING_HAS_EVENT is set.
// It promises no more than Khronos does, so a missing step gives stale data, and a forbidden one aborts.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>
#include <GL/glcorearb.h>
#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_OBJECTS = 256, MOST_ARGUMENTS = 1024 };

typedef struct {
  cl_mem memory;
  GLenum target;
  GLuint name;
  size_t extent[3], bytes;
  cl_command_queue holder;   // which has acquired it
  cl_command_queue releaser; // which has released it, though OpenGL cannot see that yet
} shared;

typedef struct {
  cl_kernel kernel;
  cl_uint index;
  cl_mem memory;
} argument;

static cl_icd_dispatch layer;
static const cl_icd_dispatch *driver;
static shared objects[MOST_OBJECTS];
static argument arguments[MOST_ARGUMENTS];
static cl_context sharing_context;
static bool has_event, gl_finished;
static long acquisitions;

static void require(bool holds, const char *rule) {
  if (holds) return;
  (void)fprintf(stderr, "cl_khr_gl_sharing: %s\n", rule);
  abort();
}

static void *egl(const char *name) {
  return dlsym(dlopen("libEGL.so.1", RTLD_LAZY), name);
}

static void *gl(const char *name) {
  return ((void *(*)(const char *))egl("eglGetProcAddress"))(name);
}

static void note_finish(void) {
  ((PFNGLFINISHPROC)gl("glFinish"))();
  gl_finished = true;
}

// Under Wine, wine_opencl.c gives these, and calls the result in place of glFinish.
static void *(*wgl_context)(void), *(*wgl_device)(void);

void *sharing_under_wine(void *(*context)(void), void *(*device)(void)) {
  wgl_context = context;
  wgl_device = device;
  return note_finish;
}

static cl_int answer(const void *value, size_t size, size_t room, void *target, size_t *size_out) {
  if (target && room < size) return CL_INVALID_VALUE;
  if (target) memcpy(target, value, size);
  if (size_out) *size_out = size;
  return CL_SUCCESS;
}

static cl_int get_device_info(cl_device_id id, cl_device_info name, size_t room, void *target, size_t *size) {
  if (name != CL_DEVICE_EXTENSIONS) return driver->clGetDeviceInfo(id, name, room, target, size);
  char own[4096] = "";
  char all[sizeof own + 64];
  driver->clGetDeviceInfo(id, name, sizeof own, own, NULL);
  (void)snprintf(all, sizeof all, "%s cl_khr_gl_sharing%s", own, has_event ? " cl_khr_gl_event" : "");
  return answer(all, strlen(all) + 1, room, target, size);
}

static void *property(const cl_context_properties *properties, cl_context_properties key) {
  for (; properties && *properties; properties += 2) {
    if (*properties == key) return (void *)properties[1]; // NOLINT(performance-no-int-to-ptr)
  }
  return NULL;
}

static void check_properties(const cl_context_properties *properties) {
  require(property(properties, CL_CONTEXT_PLATFORM), "the properties name no platform");
  void *(*context)(void) = wgl_context ? (void *)wgl_context : egl("eglGetCurrentContext");
  void *(*display)(void) = wgl_context ? (void *)wgl_device : egl("eglGetCurrentDisplay");
  require(property(properties, CL_GL_CONTEXT_KHR) == context() &&
              property(properties, wgl_context ? CL_WGL_HDC_KHR : CL_EGL_DISPLAY_KHR) == display() &&
              !property(properties, CL_GLX_DISPLAY_KHR),
          "the properties name another context or display");
}

static cl_int get_gl_context_info(const cl_context_properties *properties, cl_gl_context_info name,
                                  size_t room, void *target, size_t *size) {
  (void)name; // both questions have the one answer
  check_properties(properties);
  cl_device_id id = NULL;
  driver->clGetDeviceIDs(property(properties, CL_CONTEXT_PLATFORM), CL_DEVICE_TYPE_ALL, 1, &id, NULL);
  return answer(&id, sizeof(cl_device_id), room, target, size);
}

static cl_context create_context(const cl_context_properties *properties, cl_uint count,
                                 const cl_device_id *ids,
                                 void (*notify)(const char *, const void *, size_t, void *), void *data,
                                 cl_int *status) {
  cl_context context = driver->clCreateContext(NULL, count, ids, notify, data, status);
  if (!property(properties, CL_GL_CONTEXT_KHR)) return context;
  check_properties(properties);
  // libepoxy calls OpenGL through pointers that it exports.
  if (!wgl_context)
    *(PFNGLFINISHPROC *)dlsym(dlopen("libepoxy.so.0", RTLD_LAZY), "epoxy_glFinish") = note_finish;
  return sharing_context = context;
}

static shared *find(cl_mem memory) {
  for (shared *object = objects; object < objects + MOST_OBJECTS; object++) {
    if (object->memory == memory) return object;
  }
  return NULL;
}

// Only RGBA8 is offered, so that other formats show what a driver's refusal leads to.
static cl_mem create(cl_context context, shared object, GLint format, cl_int *status) {
  require(context == sharing_context, "the context was not made from an OpenGL context");
  cl_image_desc shape = {
      .image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = object.extent[0], .image_height = object.extent[1]};
  *status = CL_INVALID_IMAGE_FORMAT_DESCRIPTOR;
  if (object.target == GL_ARRAY_BUFFER) {
    object.memory = driver->clCreateBuffer(context, CL_MEM_READ_WRITE, object.bytes, NULL, status);
  } else if (format == GL_RGBA8 && object.target != GL_TEXTURE_3D) {
    object.bytes = object.extent[0] * object.extent[1] * 4;
    object.memory = driver->clCreateImage(context, CL_MEM_READ_WRITE,
                                          &(cl_image_format){CL_RGBA, CL_UNORM_INT8}, &shape, NULL, status);
  }
  require(find(NULL), "too many objects are alive");
  if (object.memory) *find(NULL) = object;
  return object.memory;
}

static cl_mem from_buffer(cl_context context, cl_mem_flags flags, cl_GLuint name, cl_int *status) {
  (void)flags;
  GLint size = 0;
  ((PFNGLGETNAMEDBUFFERPARAMETERIVPROC)gl("glGetNamedBufferParameteriv"))(name, GL_BUFFER_SIZE, &size);
  require(size > 0, "the name is no buffer with storage");
  return create(context, (shared){.target = GL_ARRAY_BUFFER, .name = name, .bytes = (size_t)size}, 0, status);
}

static cl_mem from_texture(cl_context context, cl_mem_flags flags, cl_GLenum target, cl_GLint level,
                           cl_GLuint name, cl_int *status) {
  (void)flags;
  static const GLenum levels[] = {GL_TEXTURE_WIDTH, GL_TEXTURE_HEIGHT, GL_TEXTURE_INTERNAL_FORMAT};
  static const GLenum wholes[] = {GL_TEXTURE_TARGET, GL_TEXTURE_IMMUTABLE_FORMAT, GL_TEXTURE_MIN_FILTER};
  GLint shape[3] = {0};
  GLint facts[3] = {0};
  for (int i = 0; i < 3; i++) {
    ((PFNGLGETTEXTURELEVELPARAMETERIVPROC)gl("glGetTextureLevelParameteriv"))(name, level, levels[i],
                                                                              &shape[i]);
    ((PFNGLGETTEXTUREPARAMETERIVPROC)gl("glGetTextureParameteriv"))(name, wholes[i], &facts[i]);
  }
  require(facts[0] == (GLint)target, "the texture has another target");
  require(facts[1] || facts[2] == GL_NEAREST || facts[2] == GL_LINEAR, "the texture is incomplete");
  shared object = {.target = target, .name = name, .extent = {(size_t)shape[0], (size_t)shape[1], 1}};
  return create(context, object, shape[2], status);
}

static cl_mem from_renderbuffer(cl_context context, cl_mem_flags flags, cl_GLuint name, cl_int *status) {
  (void)flags;
  static const GLenum queries[] = {GL_RENDERBUFFER_WIDTH, GL_RENDERBUFFER_HEIGHT,
                                   GL_RENDERBUFFER_INTERNAL_FORMAT};
  GLint shape[3] = {0};
  for (int i = 0; i < 3; i++)
    ((PFNGLGETNAMEDRENDERBUFFERPARAMETERIVPROC)gl("glGetNamedRenderbufferParameteriv"))(name, queries[i],
                                                                                        &shape[i]);
  shared object = {
      .target = GL_RENDERBUFFER, .name = name, .extent = {(size_t)shape[0], (size_t)shape[1], 1}};
  return create(context, object, shape[2], status);
}

// Through a texture and packing of its own, since a real driver neither sees nor changes the context's state.
static void move_pixels(const shared *object, void *bytes, bool to_gl) {
  static const GLenum settings[] = {GL_PACK_ALIGNMENT, GL_PACK_ROW_LENGTH, GL_UNPACK_ALIGNMENT,
                                    GL_UNPACK_ROW_LENGTH};
  GLsizei width = (GLsizei)object->extent[0];
  GLsizei height = (GLsizei)object->extent[1];
  PFNGLCOPYIMAGESUBDATAPROC copy = gl("glCopyImageSubData");
  PFNGLPIXELSTOREIPROC store = gl("glPixelStorei");
  GLint saved[4];
  GLuint stage;
  for (int i = 0; i < 4; i++) {
    ((PFNGLGETINTEGERVPROC)gl("glGetIntegerv"))(settings[i], &saved[i]);
    store(settings[i], i % 2 == 0);
  }
  ((PFNGLCREATETEXTURESPROC)gl("glCreateTextures"))(GL_TEXTURE_2D, 1, &stage);
  ((PFNGLTEXTURESTORAGE2DPROC)gl("glTextureStorage2D"))(stage, 1, GL_RGBA8, width, height);
  if (to_gl) {
    ((PFNGLTEXTURESUBIMAGE2DPROC)gl("glTextureSubImage2D"))(stage, 0, 0, 0, width, height, GL_RGBA,
                                                            GL_UNSIGNED_BYTE, bytes);
    copy(stage, GL_TEXTURE_2D, 0, 0, 0, 0, object->name, object->target, 0, 0, 0, 0, width, height, 1);
  } else {
    copy(object->name, object->target, 0, 0, 0, 0, stage, GL_TEXTURE_2D, 0, 0, 0, 0, width, height, 1);
    ((PFNGLGETTEXTUREIMAGEPROC)gl("glGetTextureImage"))(stage, 0, GL_RGBA, GL_UNSIGNED_BYTE,
                                                        (GLsizei)object->bytes, bytes);
  }
  ((PFNGLDELETETEXTURESPROC)gl("glDeleteTextures"))(1, &stage);
  for (int i = 0; i < 4; i++)
    store(settings[i], saved[i]);
}

static void take_from_gl(const shared *object, cl_command_queue queue) {
  void *bytes = malloc(object->bytes);
  if (object->target == GL_ARRAY_BUFFER) {
    ((PFNGLGETNAMEDBUFFERSUBDATAPROC)gl("glGetNamedBufferSubData"))(object->name, 0,
                                                                    (GLsizeiptr)object->bytes, bytes);
    driver->clEnqueueWriteBuffer(queue, object->memory, CL_TRUE, 0, object->bytes, bytes, 0, NULL, NULL);
  } else {
    move_pixels(object, bytes, false);
    driver->clEnqueueWriteImage(queue, object->memory, CL_TRUE, (size_t[3]){0}, object->extent, 0, 0, bytes,
                                0, NULL, NULL);
  }
  free(bytes);
}

static void give_to_gl(shared *object) {
  void *bytes = malloc(object->bytes);
  if (object->target == GL_ARRAY_BUFFER) {
    GLuint stage;
    driver->clEnqueueReadBuffer(object->releaser, object->memory, CL_TRUE, 0, object->bytes, bytes, 0, NULL,
                                NULL);
    ((PFNGLCREATEBUFFERSPROC)gl("glCreateBuffers"))(1, &stage);
    ((PFNGLNAMEDBUFFERDATAPROC)gl("glNamedBufferData"))(stage, (GLsizeiptr)object->bytes, bytes,
                                                        GL_STREAM_DRAW);
    ((PFNGLCOPYNAMEDBUFFERSUBDATAPROC)gl("glCopyNamedBufferSubData"))(stage, object->name, 0, 0,
                                                                      (GLsizeiptr)object->bytes);
    ((PFNGLDELETEBUFFERSPROC)gl("glDeleteBuffers"))(1, &stage);
  } else {
    driver->clEnqueueReadImage(object->releaser, object->memory, CL_TRUE, (size_t[3]){0}, object->extent, 0,
                               0, bytes, 0, NULL, NULL);
    move_pixels(object, bytes, true);
  }
  object->releaser = NULL;
  free(bytes);
}

static cl_int acquire(cl_command_queue queue, cl_uint count, const cl_mem *list, cl_uint waits,
                      const cl_event *after, cl_event *event) {
  require(has_event || gl_finished, "without cl_khr_gl_event, glFinish must come before acquiring");
  gl_finished = false;
  for (cl_uint i = 0; i < count; i++) {
    shared *object = find(list[i]);
    require(object && !object->holder, "the object is acquired already, or not OpenGL's");
    object->holder = queue;
    take_from_gl(object, queue);
    acquisitions++;
  }
  return driver->clEnqueueMarkerWithWaitList(queue, waits, after, event);
}

static cl_int release(cl_command_queue queue, cl_uint count, const cl_mem *list, cl_uint waits,
                      const cl_event *after, cl_event *event) {
  for (cl_uint i = 0; i < count; i++) {
    shared *object = find(list[i]);
    require(object && object->holder == queue, "the object was not acquired by this queue");
    object->holder = NULL;
    object->releaser = queue;
    if (has_event) give_to_gl(object);
  }
  return driver->clEnqueueMarkerWithWaitList(queue, waits, after, event);
}

static cl_int finish(cl_command_queue queue) {
  for (shared *object = objects; object < objects + MOST_OBJECTS; object++) {
    if (object->memory && object->releaser == queue) give_to_gl(object);
  }
  return driver->clFinish(queue);
}

static void use(cl_command_queue queue, cl_mem memory) {
  cl_mem whole = NULL;
  driver->clGetMemObjectInfo(memory, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof(cl_mem), &whole, NULL);
  const shared *object = find(whole ? whole : memory);
  require(!object || object->holder == queue, "a command uses an object that its queue has not acquired");
}

static cl_int release_memory(cl_mem memory) {
  shared *object = find(memory);
  require(!object || !object->holder, "an object is freed while it is acquired");
  if (object) *object = (shared){0};
  for (argument *each = arguments; each < arguments + MOST_ARGUMENTS; each++) {
    if (each->memory == memory) *each = (argument){0};
  }
  return driver->clReleaseMemObject(memory);
}

static cl_int set_argument(cl_kernel kernel, cl_uint index, size_t size, const void *value) {
  cl_kernel_arg_address_qualifier address = 0;
  driver->clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER, sizeof address, &address, NULL);
  argument *place = NULL;
  for (argument *each = arguments; each < arguments + MOST_ARGUMENTS; each++) {
    if (each->kernel == kernel && each->index == index) *each = (argument){0};
    if (!each->kernel) place = each;
  }
  require(place, "too many arguments are set");
  if (address == CL_KERNEL_ARG_ADDRESS_GLOBAL || address == CL_KERNEL_ARG_ADDRESS_CONSTANT)
    *place = (argument){kernel, index, *(const cl_mem *)value};
  return driver->clSetKernelArg(kernel, index, size, value);
}

static cl_int release_kernel(cl_kernel kernel) {
  for (argument *each = arguments; each < arguments + MOST_ARGUMENTS; each++) {
    if (each->kernel == kernel) *each = (argument){0};
  }
  return driver->clReleaseKernel(kernel);
}

static void use_arguments(cl_command_queue queue, cl_kernel kernel) {
  for (const argument *each = arguments; each < arguments + MOST_ARGUMENTS; each++) {
    if (each->kernel == kernel) use(queue, each->memory);
  }
}

// A command that first checks its objects. Each takes a queue first, and events last.
#define GUARD(name, checks, parameters, ...)                                                                 \
  static cl_int guard_##name(cl_command_queue queue, UNWRAP parameters, cl_uint waits,                       \
                             const cl_event *after, cl_event *event) {                                       \
    checks;                                                                                                  \
    return driver->clEnqueue##name(queue, __VA_ARGS__, waits, after, event);                                 \
  }
#define UNWRAP(...) __VA_ARGS__
#define BOTH (use(queue, a), use(queue, b))

typedef const size_t *triple;

GUARD(NDRangeKernel, use_arguments(queue, k), (cl_kernel k, cl_uint n, triple x, triple y, triple z), k, n, x,
      y, z)
GUARD(ReadBuffer, use(queue, a), (cl_mem a, cl_bool w, size_t x, size_t n, void *p), a, w, x, n, p)
GUARD(WriteBuffer, use(queue, a), (cl_mem a, cl_bool w, size_t x, size_t n, const void *p), a, w, x, n, p)
GUARD(FillBuffer, use(queue, a), (cl_mem a, const void *p, size_t s, size_t x, size_t n), a, p, s, x, n)
GUARD(ReadImage, use(queue, a), (cl_mem a, cl_bool w, triple x, triple n, size_t r, size_t s, void *p), a, w,
      x, n, r, s, p)
GUARD(WriteImage, use(queue, a), (cl_mem a, cl_bool w, triple x, triple n, size_t r, size_t s, const void *p),
      a, w, x, n, r, s, p)
GUARD(CopyBuffer, BOTH, (cl_mem a, cl_mem b, size_t x, size_t y, size_t n), a, b, x, y, n)
GUARD(CopyImage, BOTH, (cl_mem a, cl_mem b, triple x, triple y, triple n), a, b, x, y, n)
GUARD(CopyImageToBuffer, BOTH, (cl_mem a, cl_mem b, triple x, triple n, size_t y), a, b, x, n, y)
GUARD(CopyBufferToImage, BOTH, (cl_mem a, cl_mem b, size_t x, triple y, triple n), a, b, x, y, n)

// Acquiring and releasing are left to the loader's own entry points, as on some platforms.
static void *function_for_platform(cl_platform_id platform, const char *name) {
  if (!strcmp(name, "clGetGLContextInfoKHR")) return get_gl_context_info;
  if (!strcmp(name, "clCreateFromGLBuffer")) return from_buffer;
  if (!strcmp(name, "clCreateFromGLTexture")) return from_texture;
  if (!strcmp(name, "clCreateFromGLRenderbuffer")) return from_renderbuffer;
  return strstr(name, "GLObjects") ? NULL : driver->clGetExtensionFunctionAddressForPlatform(platform, name);
}

static void report(void) {
  (void)fprintf(stderr, "cl_khr_gl_sharing: %ld acquisitions\n", acquisitions);
}

cl_int clGetLayerInfo(cl_layer_info name, size_t room, void *target, size_t *size) {
  cl_layer_api_version version = CL_LAYER_API_VERSION_100;
  return name == CL_LAYER_API_VERSION ? answer(&version, sizeof version, room, target, size)
                                      : CL_INVALID_VALUE;
}

cl_int clInitLayer(cl_uint count, const cl_icd_dispatch *target, cl_uint *own_count,
                   const cl_icd_dispatch **own) {
  driver = target;
  has_event = getenv("SHARING_HAS_EVENT");
  layer = (cl_icd_dispatch){.clGetDeviceInfo = get_device_info,
                            .clCreateContext = create_context,
                            .clGetExtensionFunctionAddressForPlatform = function_for_platform,
                            .clEnqueueAcquireGLObjects = acquire,
                            .clEnqueueReleaseGLObjects = release,
                            .clFinish = finish,
                            .clReleaseMemObject = release_memory,
                            .clSetKernelArg = set_argument,
                            .clReleaseKernel = release_kernel,
                            .clEnqueueNDRangeKernel = guard_NDRangeKernel,
                            .clEnqueueReadBuffer = guard_ReadBuffer,
                            .clEnqueueWriteBuffer = guard_WriteBuffer,
                            .clEnqueueFillBuffer = guard_FillBuffer,
                            .clEnqueueReadImage = guard_ReadImage,
                            .clEnqueueWriteImage = guard_WriteImage,
                            .clEnqueueCopyBuffer = guard_CopyBuffer,
                            .clEnqueueCopyImage = guard_CopyImage,
                            .clEnqueueCopyImageToBuffer = guard_CopyImageToBuffer,
                            .clEnqueueCopyBufferToImage = guard_CopyBufferToImage};
  cl_uint entries = sizeof layer / sizeof(void *);
  *own_count = count < entries ? count : entries;
  *own = &layer;
  return atexit(report) ? CL_OUT_OF_HOST_MEMORY : CL_SUCCESS;
}
