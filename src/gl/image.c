// Images and samplers.
#include "gl.h"

gl_format gl_format_of(cs_format format) {
  // For 1, 2 and 4 channels, then the type of a channel.
  static const GLenum formats[CS_SCALAR_COUNT][4] = {
      [CS_UNORM8] = {GL_R8, GL_RG8, GL_RGBA8, GL_UNSIGNED_BYTE},
      [CS_UNORM16] = {GL_R16, GL_RG16, GL_RGBA16, GL_UNSIGNED_SHORT},
      [CS_HALF] = {GL_R16F, GL_RG16F, GL_RGBA16F, GL_HALF_FLOAT},
      [CS_FLOAT] = {GL_R32F, GL_RG32F, GL_RGBA32F, GL_FLOAT},
      [CS_UINT8] = {GL_R8UI, GL_RG8UI, GL_RGBA8UI, GL_UNSIGNED_BYTE},
      [CS_SNORM8] = {GL_R8_SNORM, GL_RG8_SNORM, GL_RGBA8_SNORM, GL_BYTE},
      [CS_SNORM16] = {GL_R16_SNORM, GL_RG16_SNORM, GL_RGBA16_SNORM, GL_SHORT},
      [CS_INT8] = {GL_R8I, GL_RG8I, GL_RGBA8I, GL_BYTE},
      [CS_INT16] = {GL_R16I, GL_RG16I, GL_RGBA16I, GL_SHORT},
      [CS_UINT16] = {GL_R16UI, GL_RG16UI, GL_RGBA16UI, GL_UNSIGNED_SHORT},
      [CS_INT] = {GL_R32I, GL_RG32I, GL_RGBA32I, GL_INT},
      [CS_UINT] = {GL_R32UI, GL_RG32UI, GL_RGBA32UI, GL_UNSIGNED_INT},
  };
  static const GLenum layouts[][3] = {{GL_RED, GL_RG, GL_RGBA},
                                      {GL_RED_INTEGER, GL_RG_INTEGER, GL_RGBA_INTEGER}};
  if (format.channels == 3) return (gl_format){0};
  unsigned column = format.channels / 2;
  return (gl_format){formats[format.scalar][column], layouts[cs_is_integer(format.scalar)][column],
                     formats[format.scalar][3]};
}

// OpenGL 4.3 requires every one of them.
bool gl_image_supported(cs_device *device, cs_format format, unsigned dimensions) {
  (void)device, (void)dimensions;
  return gl_format_of(format).internal;
}

// With the default filters an integer texture is incomplete, and reads as zeros.
void gl_set_plain_sampling(GLenum target) {
  glTexParameteri(target, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
  glTexParameteri(target, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
  glTexParameteri(target, GL_TEXTURE_WRAP_S, GL_CLAMP_TO_EDGE);
  glTexParameteri(target, GL_TEXTURE_WRAP_T, GL_CLAMP_TO_EDGE);
  glTexParameteri(target, GL_TEXTURE_WRAP_R, GL_CLAMP_TO_EDGE);
}

GLuint gl_texture_new(gl_device_state *state, GLenum target, GLenum internal_format,
                      const uint64_t extent[3]) {
  GLuint texture;
  glGenTextures(1, &texture);
  gl_bind_texture(state, 0, target, texture);
  if (target != GL_TEXTURE_2D && target != GL_TEXTURE_CUBE_MAP) {
    glTexStorage3D(target, 1, internal_format, GL_XYZ(extent));
  } else {
    glTexStorage2D(target, 1, internal_format, (GLsizei)extent[0], (GLsizei)extent[1]);
  }
  gl_set_plain_sampling(target);
  return texture;
}

bool gl_image_create(cs_memory *image, cs_error *error) {
  image->object.name = gl_texture_new(gl_state_of(&image->object), gl_target_of(image),
                                      gl_format_of(image->format).internal, image->extent);
  return gl_check("allocate an image", error);
}

bool gl_sampler_create(cs_sampler *sampler, cs_error *error) {
  static const GLint modes[] = {[CS_WRAP_CLAMP] = GL_CLAMP_TO_EDGE,
                                [CS_WRAP_REPEAT] = GL_REPEAT,
                                [CS_WRAP_MIRROR] = GL_MIRRORED_REPEAT,
                                [CS_WRAP_BORDER] = GL_CLAMP_TO_BORDER};
  glGenSamplers(1, &sampler->object.name);
  GLuint name = sampler->object.name;
  glSamplerParameteri(name, GL_TEXTURE_MIN_FILTER, sampler->linear ? GL_LINEAR : GL_NEAREST);
  glSamplerParameteri(name, GL_TEXTURE_MAG_FILTER, sampler->linear ? GL_LINEAR : GL_NEAREST);
  glSamplerParameteri(name, GL_TEXTURE_WRAP_S, modes[sampler->wrap]);
  glSamplerParameteri(name, GL_TEXTURE_WRAP_T, modes[sampler->wrap]);
  glSamplerParameteri(name, GL_TEXTURE_WRAP_R, modes[sampler->wrap]);
  return gl_check("make a sampler", error);
}
