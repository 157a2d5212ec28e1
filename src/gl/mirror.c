// Copying a caller's whole object, for a device that cannot share it.
#include "gl.h"

#include <string.h>

void gl_copy_shared(const cs_shared *object, GLuint texture, bool to_caller) {
  GLuint names[] = {object->name, texture};
  GLenum targets[] = {gl_shared_target(object), gl_texture_target(object->dimensions)};
  glCopyImageSubData(names[to_caller], targets[to_caller], 0, 0, 0, 0, names[!to_caller], targets[!to_caller],
                     0, 0, 0, 0, GL_XYZ(object->extent));
}

// Binds the texture. The host reaches a renderbuffer through a texture of ours, which is to be deleted.
static GLuint bind_image(gl_device_state *state, const cs_shared *object) {
  if (object->kind == CS_SHARED_RENDERBUFFER)
    return gl_texture_new(state, GL_TEXTURE_2D, gl_format_of(object->format).internal, object->extent);
  gl_bind_texture(state, 0, gl_shared_target(object), object->name);
  return 0;
}

// OpenGL ES reads a buffer only by mapping it, and a texture only through a framebuffer.
static void map_bytes(size_t size, void *target) {
  const void *bytes = glMapBufferRange(GL_ARRAY_BUFFER, 0, (GLsizeiptr)size, GL_MAP_READ_BIT);
  if (!bytes) return;
  memcpy(target, bytes, size);
  glUnmapBuffer(GL_ARRAY_BUFFER);
}

static void read_pixels(gl_device_state *state, const cs_shared *object, GLuint texture, void *target) {
  gl_format format = gl_format_of(object->format);
  GLuint framebuffer;
  glGenFramebuffers(1, &framebuffer);
  gl_bind_read_framebuffer(state, framebuffer);
  glFramebufferTexture2D(GL_READ_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, texture, 0);
  glReadPixels(0, 0, (GLsizei)object->extent[0], (GLsizei)object->extent[1], format.layout, format.type,
               target);
  glDeleteFramebuffers(1, &framebuffer);
}

static void download_image(gl_device_state *state, const cs_shared *object, void *target) {
  gl_format format = gl_format_of(object->format);
  GLuint stage = bind_image(state, object);
  if (stage) gl_copy_shared(object, stage, false);
  gl_prepare_pixels(state, GL_PIXEL_PACK_BUFFER, 0);
  if (state->is_es) {
    read_pixels(state, object, stage ? stage : object->name, target);
  } else {
    glGetTexImage(gl_texture_target(object->dimensions), 0, format.layout, format.type, target);
  }
  glDeleteTextures(1, &stage);
}

bool gl_download(gl_device_state *state, const cs_shared *object, void *target, cs_error *error) {
  if (object->kind != CS_SHARED_BUFFER) {
    download_image(state, object, target);
    return gl_check("read the shared image", error);
  }
  gl_bind_buffer(state, GL_ARRAY_BUFFER, object->name);
  if (state->is_es) {
    map_bytes(object->extent[0], target);
  } else {
    glGetBufferSubData(GL_ARRAY_BUFFER, 0, (GLsizeiptr)object->extent[0], target);
  }
  return gl_check("read the shared buffer", error);
}

bool gl_upload(gl_device_state *state, const cs_shared *object, const void *source, cs_error *error) {
  if (object->kind == CS_SHARED_BUFFER) {
    gl_bind_buffer(state, GL_ARRAY_BUFFER, object->name);
    gl_put_bytes(state, GL_ARRAY_BUFFER, object->is_immutable, 0, object->extent[0], source);
    return gl_check("write the shared buffer", error);
  }
  GLuint stage = bind_image(state, object);
  gl_prepare_pixels(state, GL_PIXEL_UNPACK_BUFFER, 0);
  gl_put_pixels(gl_texture_target(object->dimensions), object->format, (uint64_t[3]){0}, object->extent,
                source);
  if (stage) gl_copy_shared(object, stage, true);
  glDeleteTextures(1, &stage);
  return gl_check("write the shared image", error);
}
