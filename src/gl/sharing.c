// A caller's objects on the device of their own context.
#include "gl.h"

// Shaders cannot write a renderbuffer or sRGB, and only immutable storage can be viewed in another format.
// Nor can they take an array for a 3D image. Those are copied on the device, to and from a texture of ours.
static bool needs_proxy(const cs_shared *object) {
  return object->kind == CS_SHARED_RENDERBUFFER || object->is_array ||
         (object->internal_format == GL_SRGB8_ALPHA8 && !object->is_immutable);
}

bool gl_is_external(const cs_memory *memory) {
  const cs_share *share = memory->share;
  return share && !share->mirror &&
         (share->object.kind == CS_SHARED_BUFFER ||
          (!needs_proxy(&share->object) && !share->object.is_immutable));
}

// A view has filters of its own, so it is complete whatever the caller sets.
static void make_view(cs_memory *image) {
  GLenum target = gl_target_of(image);
  glGenTextures(1, &image->object.name);
  glTextureView(image->object.name, target, image->share->object.name, gl_format_of(image->format).internal,
                0, 1, 0, 1);
  gl_bind_texture(gl_state_of(&image->object), 0, target, image->object.name);
  gl_set_plain_sampling(target);
}

bool gl_share(cs_memory *memory) {
  const cs_shared *object = &memory->share->object;
  cs_error ignored;
  // GLSL reads and writes whole words.
  if (object->kind == CS_SHARED_BUFFER ? object->extent[0] % 4 != 0 : !object->is_complete) return false;
  if (gl_is_external(memory)) {
    memory->object.name = object->name;
    return true;
  }
  if (!needs_proxy(object)) make_view(memory);
  if (needs_proxy(object) ? gl_image_create(memory, &ignored) : gl_check("view a texture", &ignored))
    return true;
  glDeleteTextures(1, &memory->object.name);
  memory->object.name = 0;
  return false;
}

bool gl_acquire(cs_queue *queue, cs_memory *memory, cs_error *error) {
  (void)queue, (void)error; // leaving the context checks for one
  const cs_share *share = memory->share;
  if (needs_proxy(&share->object)) gl_copy_shared(&share->object, memory->object.name, false);
  return true;
}

bool gl_hand_back(cs_queue *queue, cs_memory *memory, cs_error *error) {
  (void)queue, (void)error;
  const cs_share *share = memory->share;
  if (share->written && needs_proxy(&share->object))
    gl_copy_shared(&share->object, memory->object.name, true);
  return true;
}
