// Array and cube images. A 3D image is given for one, and a texture of the kind that the shader declares
// stands in for it during the run.
#include "gl.h"

#include <stdlib.h>
#include <string.h>

GLenum gl_layered_target(const cs_slot *slot) {
  if (slot->dimensions != 3) return 0;
  bool is_array = strstr(slot->type, "Array");
  if (strstr(slot->type, "Cube")) return is_array ? GL_TEXTURE_CUBE_MAP_ARRAY : GL_TEXTURE_CUBE_MAP;
  return is_array ? GL_TEXTURE_2D_ARRAY : 0;
}

// The first image slot that has the same memory, since all of them must see the same writes.
static size_t first_holder(const cs_kernel *kernel, size_t slot) {
  if (kernel->slots[slot].kind != CS_SLOT_IMAGE) return slot;
  size_t first = 0;
  while (kernel->slots[first].kind != CS_SLOT_IMAGE ||
         kernel->arguments[first].memory != kernel->arguments[slot].memory) {
    first++;
  }
  return first;
}

static bool make_stand_ins(gl_device_state *state, const cs_kernel *kernel, GLuint *names, cs_error *error) {
  for (size_t i = 0; i < kernel->slot_count; i++) {
    size_t first = first_holder(kernel, i);
    GLenum target = gl_layered_target(&kernel->slots[i]);
    if (target != gl_layered_target(&kernel->slots[first])) {
      return cs_fail(error, CS_ERROR_ARGUMENT,
                     "\"%s\" and \"%s\" are different kinds of image, so give each an Image of its own",
                     kernel->slots[first].name, kernel->slots[i].name);
    }
    if (!target || first != i) continue;
    const cs_memory *image = kernel->arguments[i].memory;
    names[i] = gl_texture_new(state, target, gl_format_of(image->format).internal, image->extent);
    glCopyImageSubData(image->object.name, GL_TEXTURE_3D, 0, 0, 0, 0, names[i], target, 0, 0, 0, 0,
                       GL_XYZ(image->extent));
  }
  return gl_check("make an array or a cube of an image", error);
}

GLuint *gl_bind_stand_ins(gl_device_state *state, const cs_kernel *kernel, cs_error *error) {
  GLuint *names = calloc(kernel->slot_count, sizeof *names);
  if (!names) {
    cs_out_of_memory(error);
    return NULL;
  }
  if (!make_stand_ins(state, kernel, names, error)) {
    glDeleteTextures((GLsizei)kernel->slot_count, names);
    free(names);
    return NULL;
  }
  const gl_binding *bindings = kernel->object.parent->state;
  for (size_t i = 0; i < kernel->slot_count; i++) {
    GLuint name = names[first_holder(kernel, i)];
    GLuint unit = (GLuint)bindings[i].place;
    if (name && kernel->slots[i].kind == CS_SLOT_IMAGE) {
      gl_bind_image(state, unit, name, true, gl_format_of(kernel->arguments[i].memory->format).internal);
    } else if (name) {
      gl_bind_texture(state, unit, gl_layered_target(&kernel->slots[i]), name);
    }
  }
  return names;
}

void gl_end_stand_ins(const cs_kernel *kernel, GLuint *names) {
  for (size_t i = 0; i < kernel->slot_count; i++) {
    if (!names[i] || kernel->slots[i].kind != CS_SLOT_IMAGE) continue;
    const cs_memory *image = kernel->arguments[i].memory;
    glCopyImageSubData(names[i], gl_layered_target(&kernel->slots[i]), 0, 0, 0, 0, image->object.name,
                       GL_TEXTURE_3D, 0, 0, 0, 0, GL_XYZ(image->extent));
  }
  glDeleteTextures((GLsizei)kernel->slot_count, names);
  free(names);
}
