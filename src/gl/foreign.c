// Describing and allocating a caller's buffers, textures and renderbuffers.
#include "gl.h"

static const char *const kind_names[] = {"buffer", "texture", "renderbuffer"};

GLenum gl_shared_target(const cs_shared *object) {
  if (object->kind == CS_SHARED_RENDERBUFFER) return GL_RENDERBUFFER;
  return object->is_array ? GL_TEXTURE_2D_ARRAY : gl_texture_target(object->dimensions);
}

unsigned gl_bound(gl_device_state *state, const cs_shared *like) {
  GLint name = 0;
  bool is_texture = like->kind == CS_SHARED_TEXTURE;
  if (is_texture) gl_activate_unit(state, 0);
  glGetIntegerv(is_texture ? gl_binding_query(gl_shared_target(like)) : GL_ARRAY_BUFFER_BINDING, &name);
  return (unsigned)name;
}

static GLint buffer_parameter(GLenum query) {
  GLint value = 0;
  glGetBufferParameteriv(GL_ARRAY_BUFFER, query, &value);
  return value;
}

static GLint texture_parameter(GLenum target, GLenum query) {
  GLint value = 0;
  glGetTexParameteriv(target, query, &value);
  return value;
}

static GLint level_parameter(GLenum target, GLenum query) {
  GLint value = 0;
  glGetTexLevelParameteriv(target, 0, query, &value);
  return value;
}

static GLint renderbuffer_parameter(GLenum query) {
  GLint value = 0;
  glGetRenderbufferParameteriv(GL_RENDERBUFFER, query, &value);
  return value;
}

static bool has_texture_storage(const gl_device_state *state) {
  return state->is_es || state->version >= 42;
}

static bool check_exists(const cs_shared *object, bool exists, cs_error *error) {
  return exists || cs_fail(error, CS_ERROR_ARGUMENT, "%u is not the name of a %s in this OpenGL context",
                           object->name, kind_names[object->kind]);
}

static bool describe_buffer(gl_device_state *state, cs_shared *buffer, cs_error *error) {
  if (!check_exists(buffer, glIsBuffer(buffer->name), error)) return false;
  gl_bind_buffer(state, GL_ARRAY_BUFFER, buffer->name);
  GLint64 size = 0;
  if (state->version >= 32) {
    glGetBufferParameteri64v(GL_ARRAY_BUFFER, GL_BUFFER_SIZE, &size);
  } else {
    size = buffer_parameter(GL_BUFFER_SIZE);
  }
  bool is_immutable = state->has_buffer_storage && buffer_parameter(GL_BUFFER_IMMUTABLE_STORAGE);
  buffer->is_immutable =
      is_immutable && !(buffer_parameter(GL_BUFFER_STORAGE_FLAGS) & GL_DYNAMIC_STORAGE_BIT);
  buffer->extent[0] = (uint64_t)size;
  buffer->extent[1] = buffer->dimensions = buffer->cell_size = 1;
  return !buffer_parameter(GL_BUFFER_MAPPED) ||
         (is_immutable && buffer_parameter(GL_BUFFER_ACCESS_FLAGS) & GL_MAP_PERSISTENT_BIT) ||
         cs_fail(error, CS_ERROR_ARGUMENT, "buffer %u is mapped; unmap it first", buffer->name);
}

static unsigned channel_size(GLenum type) {
  return type == GL_UNSIGNED_BYTE ? 1 : type == GL_UNSIGNED_SHORT || type == GL_HALF_FLOAT ? 2 : 4;
}

// sRGB is taken as the bytes that it stores.
static bool find_format(cs_shared *object, GLenum internal, cs_error *error) {
  if (object->internal_format == internal && object->format.channels) return true;
  object->internal_format = internal;
  if (internal == GL_SRGB8_ALPHA8 || internal == GL_RGBA) internal = GL_RGBA8;
  for (cs_scalar scalar = 0; scalar < CS_SCALAR_COUNT; scalar++) {
    for (unsigned channels = 1; channels <= 4; channels *= 2) {
      object->format = (cs_format){scalar, channels};
      gl_format format = gl_format_of(object->format);
      object->cell_size = channels * channel_size(format.type);
      if (format.internal == internal) return true;
    }
  }
  return cs_fail(error, CS_ERROR_UNSUPPORTED,
                 "%s %u has the internal format 0x%04X, which kernels cannot write; use one such as RGBA8",
                 kind_names[object->kind], object->name, internal);
}

static bool binds(gl_device_state *state, cs_shared *texture, unsigned dimensions, bool is_array) {
  texture->dimensions = dimensions;
  texture->is_array = is_array;
  gl_bind_texture(state, 0, gl_shared_target(texture), texture->name);
  return glGetError() == GL_NO_ERROR;
}

// OpenGL 4.3 has no query for a texture's target, but binding it to another one fails.
static bool bind_texture(gl_device_state *state, cs_shared *texture, cs_error *error) {
  bool is_bound = texture->dimensions ? binds(state, texture, texture->dimensions, texture->is_array)
                                      : binds(state, texture, 2, false) || binds(state, texture, 3, false) ||
                                            binds(state, texture, 3, true);
  return is_bound ||
         cs_fail(error, CS_ERROR_ARGUMENT,
                 "texture %u is of another kind (multisampled or a cube map); use a GL_TEXTURE_2D",
                 texture->name);
}

// Without immutable storage, only filters that need no mipmaps make it sure that a texture is complete.
static bool is_complete(const cs_shared *texture, GLenum target) {
  if (texture->is_immutable) return true;
  bool is_integer = cs_is_integer(texture->format.scalar);
  GLint filter = texture_parameter(target, GL_TEXTURE_MIN_FILTER);
  return texture->internal_format != GL_RGBA && texture_parameter(target, GL_TEXTURE_BASE_LEVEL) == 0 &&
         (filter == GL_NEAREST || (filter == GL_LINEAR && !is_integer)) &&
         (!is_integer || texture_parameter(target, GL_TEXTURE_MAG_FILTER) == GL_NEAREST);
}

static bool describe_texture(gl_device_state *state, cs_shared *texture, cs_error *error) {
  if (!check_exists(texture, glIsTexture(texture->name), error) || !bind_texture(state, texture, error))
    return false;
  GLenum target = gl_shared_target(texture);
  texture->extent[0] = (uint64_t)level_parameter(target, GL_TEXTURE_WIDTH);
  texture->extent[1] = (uint64_t)level_parameter(target, GL_TEXTURE_HEIGHT);
  if (texture->dimensions == 3) texture->extent[2] = (uint64_t)level_parameter(target, GL_TEXTURE_DEPTH);
  if (!texture->extent[0]) return true;
  texture->is_immutable =
      has_texture_storage(state) && texture_parameter(target, GL_TEXTURE_IMMUTABLE_FORMAT);
  if (!find_format(texture, (GLenum)level_parameter(target, GL_TEXTURE_INTERNAL_FORMAT), error)) return false;
  texture->is_complete = is_complete(texture, target);
  texture->is_read_whole = state->version < 30 || !texture->is_complete; // parts need a framebuffer
  return true;
}

static bool describe_renderbuffer(gl_device_state *state, cs_shared *object, cs_error *error) {
  if (state->version < (state->is_es ? 32 : 43)) {
    return cs_fail(error, CS_ERROR_UNSUPPORTED,
                   "sharing a renderbuffer needs OpenGL 4.3 or OpenGL ES 3.2; render to a texture");
  }
  if (!check_exists(object, glIsRenderbuffer(object->name), error)) return false;
  gl_bind_renderbuffer(state, object->name);
  if (renderbuffer_parameter(GL_RENDERBUFFER_SAMPLES) > 0) {
    return cs_fail(error, CS_ERROR_ARGUMENT,
                   "renderbuffer %u is multisampled; resolve it into one that is not, and wrap that",
                   object->name);
  }
  object->dimensions = 2;
  object->is_complete = true;
  object->extent[0] = (uint64_t)renderbuffer_parameter(GL_RENDERBUFFER_WIDTH);
  object->extent[1] = (uint64_t)renderbuffer_parameter(GL_RENDERBUFFER_HEIGHT);
  return !object->extent[0] ||
         find_format(object, (GLenum)renderbuffer_parameter(GL_RENDERBUFFER_INTERNAL_FORMAT), error);
}

static bool can_describe(const gl_device_state *state, cs_error *error) {
  return !state->is_es || state->version >= 31 ||
         cs_fail(error, CS_ERROR_UNSUPPORTED,
                 "sharing objects needs OpenGL ES 3.1; read the result and upload it (in LÖVE, to_image)");
}

bool gl_describe(gl_device_state *state, cs_shared *object, cs_error *error) {
  object->extent[2] = 1;
  bool ok = can_describe(state, error) &&
            (object->kind == CS_SHARED_BUFFER    ? describe_buffer(state, object, error)
             : object->kind == CS_SHARED_TEXTURE ? describe_texture(state, object, error)
                                                 : describe_renderbuffer(state, object, error));
  return ok && ((object->extent[0] && object->extent[1]) ||
                cs_fail(error, CS_ERROR_ARGUMENT, "%s %u has no storage yet; give it some first",
                        kind_names[object->kind], object->name));
}

bool gl_allocate(gl_device_state *state, const cs_shared *texture, cs_error *error) {
  if (!can_describe(state, error)) return false;
  gl_bind_texture(state, 0, GL_TEXTURE_2D, texture->name);
  if (glGetError() != GL_NO_ERROR || level_parameter(GL_TEXTURE_2D, GL_TEXTURE_WIDTH)) {
    return cs_fail(error, CS_ERROR_ARGUMENT,
                   "%u is not a fresh texture name; give one from glGenTextures, or use gpu:wrap_texture",
                   texture->name);
  }
  gl_format format = gl_format_of(texture->format);
  GLsizei width = (GLsizei)texture->extent[0];
  GLsizei height = (GLsizei)texture->extent[1];
  if (has_texture_storage(state)) {
    glTexStorage2D(GL_TEXTURE_2D, 1, format.internal, width, height);
  } else {
    gl_prepare_pixels(state, GL_PIXEL_UNPACK_BUFFER, 0);
    glTexImage2D(GL_TEXTURE_2D, 0, (GLint)format.internal, width, height, 0, format.layout, format.type,
                 NULL);
  }
  gl_set_plain_sampling(GL_TEXTURE_2D);
  return gl_check("allocate the texture", error);
}
