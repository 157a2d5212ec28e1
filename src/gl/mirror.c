// Copying a caller's object, or a part of it, for a device that cannot share it.
#include "gl.h"

#include <string.h>

void gl_copy_shared(const cs_shared *object, GLuint texture, bool to_caller) {
  GLuint names[] = {object->name, texture};
  GLenum targets[] = {gl_shared_target(object), gl_texture_target(object->dimensions)};
  glCopyImageSubData(names[to_caller], targets[to_caller], 0, 0, 0, 0, names[!to_caller], targets[!to_caller],
                     0, 0, 0, 0, GL_XYZ(object->extent));
}

// Binds the texture. The host reaches a renderbuffer through a copy in a texture of ours, which is to be
// deleted.
static GLuint bind_image(gl_device_state *state, const cs_shared *object) {
  if (object->kind != CS_SHARED_RENDERBUFFER) {
    gl_bind_texture(state, 0, gl_shared_target(object), object->name);
    return 0;
  }
  GLuint stage = gl_texture_new(state, GL_TEXTURE_2D, gl_format_of(object->format).internal, object->extent);
  gl_copy_shared(object, stage, false);
  return stage;
}

// OpenGL ES reads a buffer only by mapping it.
static void map_bytes(const cs_region *part, void *target) {
  const void *bytes = glMapBufferRange(GL_ARRAY_BUFFER, (GLintptr)part->origin[0], (GLsizeiptr)part->size[0],
                                       GL_MAP_READ_BIT);
  if (!bytes) return;
  memcpy(target, bytes, part->size[0]);
  glUnmapBuffer(GL_ARRAY_BUFFER);
}

// A part of a texture is read through a framebuffer, as is all of one on OpenGL ES.
static void read_pixels(gl_device_state *state, const cs_shared *object, GLuint texture,
                        const cs_region *part, char *target) {
  gl_format format = gl_format_of(object->format);
  GLuint framebuffer;
  glGenFramebuffers(1, &framebuffer);
  gl_bind_read_framebuffer(state, framebuffer);
  for (uint64_t z = 0; z < part->size[2]; z++) {
    if (object->dimensions == 3) {
      glFramebufferTextureLayer(GL_READ_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, texture, 0,
                                (GLint)(part->origin[2] + z));
    } else {
      glFramebufferTexture2D(GL_READ_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, texture, 0);
    }
    glReadPixels((GLint)part->origin[0], (GLint)part->origin[1], (GLsizei)part->size[0],
                 (GLsizei)part->size[1], format.layout, format.type,
                 target + z * part->size[0] * part->size[1] * object->cell_size);
  }
  glDeleteFramebuffers(1, &framebuffer);
}

static void download_image(gl_device_state *state, const cs_shared *object, const cs_region *part,
                           void *target) {
  gl_format format = gl_format_of(object->format);
  GLuint stage = bind_image(state, object);
  gl_prepare_pixels(state, GL_PIXEL_PACK_BUFFER, 0);
  if (state->is_es || memcmp(part->size, object->extent, sizeof part->size) != 0) {
    read_pixels(state, object, stage ? stage : object->name, part, target);
  } else {
    glGetTexImage(stage ? GL_TEXTURE_2D : gl_shared_target(object), 0, format.layout, format.type, target);
  }
  glDeleteTextures(1, &stage);
}

bool gl_download(gl_device_state *state, const cs_shared *object, const cs_region *part, void *target,
                 cs_error *error) {
  if (object->kind != CS_SHARED_BUFFER) {
    download_image(state, object, part, target);
    return gl_check("read the shared image", error);
  }
  gl_bind_buffer(state, GL_ARRAY_BUFFER, object->name);
  if (state->is_es) {
    map_bytes(part, target);
  } else {
    glGetBufferSubData(GL_ARRAY_BUFFER, (GLintptr)part->origin[0], (GLsizeiptr)part->size[0], target);
  }
  return gl_check("read the shared buffer", error);
}

bool gl_upload(gl_device_state *state, const cs_shared *object, const cs_region *part, const void *source,
               cs_error *error) {
  if (object->kind == CS_SHARED_BUFFER) {
    gl_bind_buffer(state, GL_ARRAY_BUFFER, object->name);
    gl_put_bytes(state, GL_ARRAY_BUFFER, object->is_immutable, part->origin[0], part->size[0], source);
    return gl_check("write the shared buffer", error);
  }
  GLuint stage = bind_image(state, object);
  gl_prepare_pixels(state, GL_PIXEL_UNPACK_BUFFER, 0);
  gl_put_pixels(stage ? GL_TEXTURE_2D : gl_shared_target(object), object->format, part->origin, part->size,
                source);
  if (stage) gl_copy_shared(object, stage, true);
  glDeleteTextures(1, &stage);
  return gl_check("write the shared image", error);
}
