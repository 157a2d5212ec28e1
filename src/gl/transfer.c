#include "gl.h"

#include <string.h>

static bool is_image(const cs_region *region) {
  return region->memory->object.kind == CS_IMAGE;
}

static GLuint name_of(const cs_region *region) {
  return region->memory->object.name;
}

// With a pixel buffer bound, GL takes an offset in place of a pointer.
static void *offset_of(const cs_region *region) {
  return (void *)(uintptr_t)region->origin[0]; // NOLINT(performance-no-int-to-ptr)
}

// OpenGL 4.3 reads only whole textures, so a part goes through a texture of its own. The pixel-store state
// decides how many bytes are written, so nothing is read if setting it failed.
static bool get_pixels(gl_device_state *state, const cs_region *source, GLuint buffer, void *target,
                       cs_error *error) {
  const cs_memory *image = source->memory;
  GLenum kind = gl_target_of(image);
  gl_format format = gl_format_of(image->format);
  GLuint part = 0;
  // Where Mesa reads a part with a shader, it takes the wrong layer of a 3D texture.
  if (state->version >= 45 && !image->share && !state->is_mesa) {
    gl_prepare_pixels(state, GL_PIXEL_PACK_BUFFER, buffer);
    if (!gl_check("read an image", error)) return false;
    glGetTextureSubImage(name_of(source), 0, GL_XYZ(source->origin), GL_XYZ(source->size), format.layout,
                         format.type, (GLsizei)cs_region_bytes(source), target);
    return true;
  }
  if (memcmp(source->size, image->extent, sizeof source->size) == 0) {
    gl_bind_texture(state, 0, kind, name_of(source));
  } else {
    part = gl_texture_new(state, kind, format.internal, source->size);
    glCopyImageSubData(name_of(source), kind, 0, GL_XYZ(source->origin), part, kind, 0, 0, 0, 0,
                       GL_XYZ(source->size));
  }
  gl_prepare_pixels(state, GL_PIXEL_PACK_BUFFER, buffer);
  bool ready = gl_check("read an image", error);
  if (ready) glGetTexImage(kind, 0, format.layout, format.type, target);
  glDeleteTextures(1, &part);
  return ready;
}

void gl_put_pixels(GLenum target, cs_format format, const uint64_t origin[3], const uint64_t size[3],
                   const void *source) {
  gl_format pixel = gl_format_of(format);
  if (target != GL_TEXTURE_2D) {
    glTexSubImage3D(target, 0, GL_XYZ(origin), GL_XYZ(size), pixel.layout, pixel.type, source);
  } else {
    glTexSubImage2D(target, 0, (GLint)origin[0], (GLint)origin[1], (GLsizei)size[0], (GLsizei)size[1],
                    pixel.layout, pixel.type, source);
  }
}

static bool set_pixels(gl_device_state *state, const cs_region *target, GLuint buffer, const void *source,
                       cs_error *error) {
  GLenum kind = gl_target_of(target->memory);
  gl_bind_texture(state, 0, kind, name_of(target));
  gl_prepare_pixels(state, GL_PIXEL_UNPACK_BUFFER, buffer);
  if (!gl_check("write an image", error)) return false;
  gl_put_pixels(kind, target->memory->format, target->origin, target->size, source);
  return true;
}

// Makes a staging buffer and leaves it bound for reading. `unstage` copies from it on the device, and frees
// it.
static GLuint stage(gl_device_state *state, uint64_t size, const void *source) {
  GLuint name = 0;
  glGenBuffers(1, &name);
  gl_bind_buffer(state, GL_COPY_READ_BUFFER, name);
  glBufferData(GL_COPY_READ_BUFFER, (GLsizeiptr)size, source, source ? GL_STREAM_DRAW : GL_STREAM_COPY);
  return name;
}

static void unstage(GLuint name, GLenum target, uint64_t offset, uint64_t size) {
  glCopyBufferSubData(GL_COPY_READ_BUFFER, target, 0, (GLintptr)offset, (GLsizeiptr)size);
  glDeleteBuffers(1, &name);
}

void gl_put_bytes(gl_device_state *state, GLenum target, bool by_copy, uint64_t offset, uint64_t size,
                  const void *source) {
  if (by_copy) {
    unstage(stage(state, size, source), target, offset, size);
  } else {
    glBufferSubData(target, (GLintptr)offset, (GLsizeiptr)size, source);
  }
}

bool gl_read(cs_queue *queue, const cs_region *source, void *target, cs_error *error) {
  gl_device_state *state = gl_state_of(&queue->object);
  if (is_image(source)) {
    if (!get_pixels(state, source, 0, target, error)) return false;
  } else {
    gl_bind_buffer(state, GL_COPY_READ_BUFFER, name_of(source));
    glGetBufferSubData(GL_COPY_READ_BUFFER, (GLintptr)source->origin[0], (GLsizeiptr)source->size[0], target);
  }
  return gl_check("read from the device", error);
}

bool gl_write(cs_queue *queue, const cs_region *target, const void *source, cs_error *error) {
  gl_device_state *state = gl_state_of(&queue->object);
  if (is_image(target)) {
    if (!set_pixels(state, target, 0, source, error)) return false;
  } else {
    gl_bind_buffer(state, GL_COPY_WRITE_BUFFER, name_of(target));
    bool is_immutable = gl_is_external(target->memory) && target->memory->share->object.is_immutable;
    // NVIDIA's glBufferSubData does not wait for an earlier clear, whatever barrier lies between.
    bool by_copy = is_immutable || !cs_is_cpu(queue->object.device);
    gl_put_bytes(state, GL_COPY_WRITE_BUFFER, by_copy, target->origin[0], target->size[0], source);
  }
  return gl_check("write to the device", error);
}

bool gl_copy(cs_queue *queue, const cs_region *target, const cs_region *source, cs_error *error) {
  gl_device_state *state = gl_state_of(&queue->object);
  if (gl_copied_by_shader(target, source)) return gl_check("copy", error);
  if (is_image(source) && is_image(target)) {
    glCopyImageSubData(name_of(source), gl_target_of(source->memory), 0, GL_XYZ(source->origin),
                       name_of(target), gl_target_of(target->memory), 0, GL_XYZ(target->origin),
                       GL_XYZ(source->size));
  } else if (is_image(source)) {
    if (!get_pixels(state, source, name_of(target), offset_of(target), error)) return false;
  } else if (is_image(target)) {
    if (!set_pixels(state, target, name_of(source), offset_of(source), error)) return false;
  } else {
    gl_bind_buffer(state, GL_COPY_READ_BUFFER, name_of(source));
    gl_bind_buffer(state, GL_COPY_WRITE_BUFFER, name_of(target));
    glCopyBufferSubData(GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER, (GLintptr)source->origin[0],
                        (GLintptr)target->origin[0], (GLsizeiptr)source->size[0]);
  }
  return gl_check("copy", error);
}

bool gl_fill(cs_queue *queue, const cs_region *target, const void *pattern, size_t size, cs_error *error) {
  if (gl_filled_by_shader(target, pattern, size)) return gl_check("fill a buffer", error);
  gl_device_state *state = gl_state_of(&queue->object);
  gl_format format = gl_format_of(size < 4 ? (cs_format){CS_UINT8, size} : (cs_format){CS_UINT, size / 4});
  gl_bind_buffer(state, GL_COPY_WRITE_BUFFER, name_of(target));
  gl_prepare_pixels(state, GL_PIXEL_UNPACK_BUFFER, 0); // Mesa reads the pattern as a pixel
  if (gl_is_external(target->memory)) {                // the caller's glBufferSubData could overtake a clear
    GLuint name = stage(state, target->size[0], NULL);
    glClearBufferData(GL_COPY_READ_BUFFER, format.internal, format.layout, format.type, pattern);
    unstage(name, GL_COPY_WRITE_BUFFER, target->origin[0], target->size[0]);
  } else {
    glClearBufferSubData(GL_COPY_WRITE_BUFFER, format.internal, (GLintptr)target->origin[0],
                         (GLsizeiptr)target->size[0], format.layout, format.type, pattern);
  }
  return gl_check("fill a buffer", error);
}

// A caller's texture may be sRGB, which a clear would convert.
bool gl_clear_image(cs_queue *queue, const cs_region *target, const cs_pixel *pixel, bool *done,
                    cs_error *error) {
  gl_device_state *state = gl_state_of(&queue->object);
  *done = gl_filled_by_shader(target, pixel->bytes, target->memory->cell_size);
  if (*done) return gl_check("clear an image", error);
  *done = state->version >= 44 && !target->memory->share && !cs_is_cpu(queue->object.device);
  if (!*done) return true;
  gl_format format = gl_format_of(target->memory->format);
  gl_prepare_pixels(state, GL_PIXEL_UNPACK_BUFFER, 0);
  glClearTexSubImage(name_of(target), 0, GL_XYZ(target->origin), GL_XYZ(target->size), format.layout,
                     format.type, pixel->bytes);
  return gl_check("clear an image", error);
}
