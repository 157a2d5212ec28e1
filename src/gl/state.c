// GL state. In a borrowed context the first change to each piece is logged, and undone on leaving.
#include "gl.h"

// A context that shares a caller's objects keeps none of them bound. Only a fresh binding shows what the
// caller has done to one since, and a binding would keep it alive once it is deleted.
static bool undoes_changes(const gl_device_state *state) {
  return state->is_borrowed || state->host;
}

// Returns a new entry, or null if there is no need for one.
static gl_saved *log_change(gl_device_state *state, GLenum what, GLenum target, GLuint index) {
  if (!undoes_changes(state) || state->saved_count == GL_MAX_SAVED) return NULL;
  for (const gl_saved *saved = state->saved; saved < state->saved + state->saved_count; saved++) {
    if (saved->what == what && saved->target == target && saved->index == index) return NULL;
  }
  gl_saved *saved = &state->saved[state->saved_count++];
  *saved = (gl_saved){.what = what, .target = target, .index = index};
  return saved;
}

static void save(gl_device_state *state, GLenum what, GLenum target, GLuint index) {
  gl_saved *saved = log_change(state, what, target, index);
  GLint value = 0;
  if (!saved) return;
  glGetIntegerv(what, &value);
  saved->values[0] = value;
}

static void save_indexed(gl_device_state *state, const GLenum *queries, size_t count, GLenum target,
                         GLuint index) {
  gl_saved *saved = log_change(state, queries[0], target, index);
  for (size_t i = 0; saved && i < count; i++)
    glGetInteger64i_v(queries[i], index, &saved->values[i]);
}

void gl_use_program(gl_device_state *state, GLuint program) {
  if (!undoes_changes(state)) {
    if (state->program == program) return;
    state->program = program;
  }
  save(state, GL_CURRENT_PROGRAM, 0, 0);
  glUseProgram(program);
}

// The queries for a buffer target's binding, start and size.
static const GLenum *queries_of(GLenum target) {
  static const GLenum targets[][4] = {
      {GL_SHADER_STORAGE_BUFFER, GL_SHADER_STORAGE_BUFFER_BINDING, GL_SHADER_STORAGE_BUFFER_START,
       GL_SHADER_STORAGE_BUFFER_SIZE},
      {GL_UNIFORM_BUFFER, GL_UNIFORM_BUFFER_BINDING, GL_UNIFORM_BUFFER_START, GL_UNIFORM_BUFFER_SIZE},
      {GL_ATOMIC_COUNTER_BUFFER, GL_ATOMIC_COUNTER_BUFFER_BINDING, GL_ATOMIC_COUNTER_BUFFER_START,
       GL_ATOMIC_COUNTER_BUFFER_SIZE},
      {GL_PIXEL_PACK_BUFFER, GL_PIXEL_PACK_BUFFER_BINDING},
      {GL_PIXEL_UNPACK_BUFFER, GL_PIXEL_UNPACK_BUFFER_BINDING},
      {GL_DISPATCH_INDIRECT_BUFFER, GL_DISPATCH_INDIRECT_BUFFER_BINDING},
      {GL_ARRAY_BUFFER, GL_ARRAY_BUFFER_BINDING},
      {GL_QUERY_BUFFER, GL_QUERY_BUFFER_BINDING},
      {GL_COPY_READ_BUFFER, GL_COPY_READ_BUFFER_BINDING},
      {GL_COPY_WRITE_BUFFER, GL_COPY_WRITE_BUFFER_BINDING},
  };
  size_t i = 0;
  while (i + 1 < sizeof targets / sizeof *targets && targets[i][0] != target)
    i++;
  return &targets[i][1];
}

// The index that means a target's generic binding point, as opposed to its indexed ones.
#define GENERIC UINT32_MAX

void gl_bind_buffer(gl_device_state *state, GLenum target, GLuint buffer) {
  save(state, queries_of(target)[0], target, GENERIC);
  glBindBuffer(target, buffer);
}

void gl_bind_range(gl_device_state *state, GLenum target, GLuint index, GLuint buffer, GLintptr offset,
                   GLsizeiptr size) {
  if (undoes_changes(state)) {
    save(state, queries_of(target)[0], target, GENERIC); // which glBindBufferRange sets too
    save_indexed(state, queries_of(target), 3, target, index);
  } else if (!state->dispose && target == GL_SHADER_STORAGE_BUFFER && index < GL_CACHED_RANGES) {
    gl_range *bound = &state->storage[index];
    if (bound->buffer == buffer && bound->offset == offset && bound->size == size) return;
    *bound = (gl_range){buffer, offset, size};
  }
  glBindBufferRange(target, index, buffer, offset, size);
}

void gl_activate_unit(gl_device_state *state, GLuint unit) {
  save(state, GL_ACTIVE_TEXTURE, 0, 0);
  glActiveTexture(GL_TEXTURE0 + unit);
}

GLenum gl_binding_query(GLenum target) {
  if (target == GL_TEXTURE_CUBE_MAP) return GL_TEXTURE_BINDING_CUBE_MAP;
  if (target == GL_TEXTURE_CUBE_MAP_ARRAY) return GL_TEXTURE_BINDING_CUBE_MAP_ARRAY;
  return target == GL_TEXTURE_2D   ? GL_TEXTURE_BINDING_2D
         : target == GL_TEXTURE_3D ? GL_TEXTURE_BINDING_3D
                                   : GL_TEXTURE_BINDING_2D_ARRAY;
}

void gl_bind_texture(gl_device_state *state, GLuint unit, GLenum target, GLuint texture) {
  gl_activate_unit(state, unit);
  save(state, gl_binding_query(target), target, unit);
  glBindTexture(target, texture);
}

void gl_bind_renderbuffer(gl_device_state *state, GLuint renderbuffer) {
  save(state, GL_RENDERBUFFER_BINDING, 0, 0);
  glBindRenderbuffer(GL_RENDERBUFFER, renderbuffer);
}

void gl_bind_read_framebuffer(gl_device_state *state, GLuint framebuffer) {
  save(state, GL_READ_FRAMEBUFFER_BINDING, 0, 0);
  glBindFramebuffer(GL_READ_FRAMEBUFFER, framebuffer);
}

void gl_bind_sampler(gl_device_state *state, GLuint unit, GLuint sampler) {
  gl_activate_unit(state, unit);
  save(state, GL_SAMPLER_BINDING, 0, unit);
  glBindSampler(unit, sampler);
}

void gl_bind_image(gl_device_state *state, GLuint unit, GLuint texture, bool layered, GLenum format) {
  static const GLenum queries[] = {GL_IMAGE_BINDING_NAME,  GL_IMAGE_BINDING_LEVEL,  GL_IMAGE_BINDING_LAYERED,
                                   GL_IMAGE_BINDING_LAYER, GL_IMAGE_BINDING_ACCESS, GL_IMAGE_BINDING_FORMAT};
  save_indexed(state, queries, 6, 0, unit);
  glBindImageTexture(unit, texture, 0, layered, 0, GL_READ_WRITE, format);
}

void gl_prepare_pixels(gl_device_state *state, GLenum target, GLuint buffer) {
  static const GLenum settings[][7] = {
      {GL_UNPACK_ALIGNMENT, GL_UNPACK_ROW_LENGTH, GL_UNPACK_SKIP_PIXELS, GL_UNPACK_SKIP_ROWS,
       GL_UNPACK_IMAGE_HEIGHT, GL_UNPACK_SKIP_IMAGES, GL_UNPACK_SWAP_BYTES},
      {GL_PACK_ALIGNMENT, GL_PACK_ROW_LENGTH, GL_PACK_SKIP_PIXELS, GL_PACK_SKIP_ROWS, GL_PACK_IMAGE_HEIGHT,
       GL_PACK_SKIP_IMAGES, GL_PACK_SWAP_BYTES}};
  bool packs = target == GL_PIXEL_PACK_BUFFER;
  const GLenum *names = settings[packs];
  size_t count = !state->is_es ? 7 : packs ? 4 : 6; // OpenGL ES lacks the last ones
  gl_bind_buffer(state, target, buffer);
  for (size_t i = 0; i < count; i++) {
    save(state, names[i], 0, 0);
    glPixelStorei(names[i], i == 0);
  }
}

static void restore_buffer(const gl_saved *saved) {
  GLuint buffer = (GLuint)saved->values[0];
  if (saved->index == GENERIC) {
    glBindBuffer(saved->target, buffer);
  } else if (buffer && saved->values[2]) {
    glBindBufferRange(saved->target, saved->index, buffer, saved->values[1], saved->values[2]);
  } else {
    glBindBufferBase(saved->target, saved->index, buffer);
  }
}

// Last change first, so that the active unit and the generic bindings end up as they began.
void gl_restore(gl_device_state *state) {
  while (state->saved_count) {
    const gl_saved *saved = &state->saved[--state->saved_count];
    const GLint64 *values = saved->values;
    GLuint name = (GLuint)values[0];
    switch (saved->what) {
    case GL_CURRENT_PROGRAM:
      glUseProgram(name);
      break;
    case GL_ACTIVE_TEXTURE:
      glActiveTexture(name);
      break;
    case GL_TEXTURE_BINDING_2D:
    case GL_TEXTURE_BINDING_2D_ARRAY:
    case GL_TEXTURE_BINDING_3D:
    case GL_TEXTURE_BINDING_CUBE_MAP:
    case GL_TEXTURE_BINDING_CUBE_MAP_ARRAY:
      glActiveTexture(GL_TEXTURE0 + saved->index);
      glBindTexture(saved->target, name);
      break;
    case GL_RENDERBUFFER_BINDING:
      glBindRenderbuffer(GL_RENDERBUFFER, name);
      break;
    case GL_READ_FRAMEBUFFER_BINDING:
      glBindFramebuffer(GL_READ_FRAMEBUFFER, name);
      break;
    case GL_SAMPLER_BINDING:
      glBindSampler(saved->index, name);
      break;
    case GL_IMAGE_BINDING_NAME:
      glBindImageTexture(saved->index, name, (GLint)values[1], (GLboolean)values[2], (GLint)values[3],
                         (GLenum)values[4], (GLenum)values[5]);
      break;
    default:
      if (saved->target) {
        restore_buffer(saved);
      } else {
        glPixelStorei(saved->what, (GLint)values[0]);
      }
    }
  }
}
