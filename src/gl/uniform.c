// GLSL's types, and the values of plain uniforms.
#include "gl.h"

#define VALUE(type, name, scalar, rows, columns)                                                             \
  { type, name, CS_SLOT_VALUE, scalar, rows, columns }
#define VECTORS(type, name, prefix, scalar)                                                                  \
  VALUE(type, name, scalar, 1, 1), VALUE(type##_VEC2, prefix "vec2", scalar, 2, 1),                          \
      VALUE(type##_VEC3, prefix "vec3", scalar, 3, 1), VALUE(type##_VEC4, prefix "vec4", scalar, 4, 1)
#define MATRIX(shape, rows, columns)                                                                         \
  VALUE(GL_FLOAT_MAT##shape, "mat" #shape, CS_FLOAT, rows, columns),                                         \
      VALUE(GL_DOUBLE_MAT##shape, "dmat" #shape, CS_DOUBLE, rows, columns)
#define IMAGES(type, name, kind, dimensions)                                                                 \
  {GL_##type, name, kind, CS_FLOAT, dimensions, 1}, {GL_INT_##type, "i" name, kind, CS_INT, dimensions, 1},  \
  {                                                                                                          \
    GL_UNSIGNED_INT_##type, "u" name, kind, CS_UINT, dimensions, 1                                           \
  }
#define WIDE(type, name, scalar)                                                                             \
  VALUE(type##_ARB, name, scalar, 1, 1), VALUE(type##_VEC2_ARB, name "x2", scalar, 2, 1),                    \
      VALUE(type##_VEC3_ARB, name "x3", scalar, 3, 1), VALUE(type##_VEC4_ARB, name "x4", scalar, 4, 1)

static const gl_type types[] = {
    VECTORS(GL_FLOAT, "float", "", CS_FLOAT),
    VECTORS(GL_INT, "int", "i", CS_INT),
    VECTORS(GL_UNSIGNED_INT, "uint", "u", CS_UINT),
    VECTORS(GL_BOOL, "bool", "b", CS_BOOL),
    VECTORS(GL_DOUBLE, "double", "d", CS_DOUBLE),
    WIDE(GL_INT64, "int64", CS_INT64), // only a driver with the extension reports these
    WIDE(GL_UNSIGNED_INT64, "uint64", CS_UINT64),
    MATRIX(2, 2, 2),
    MATRIX(3, 3, 3),
    MATRIX(4, 4, 4),
    MATRIX(2x3, 3, 2),
    MATRIX(2x4, 4, 2),
    MATRIX(3x2, 2, 3),
    MATRIX(3x4, 4, 3),
    MATRIX(4x2, 2, 4),
    MATRIX(4x3, 3, 4),
    IMAGES(IMAGE_2D, "image2D", CS_SLOT_IMAGE, 2),
    IMAGES(IMAGE_3D, "image3D", CS_SLOT_IMAGE, 3),
    IMAGES(SAMPLER_2D, "sampler2D", CS_SLOT_TEXTURE, 2),
    IMAGES(SAMPLER_3D, "sampler3D", CS_SLOT_TEXTURE, 3),
    IMAGES(IMAGE_2D_ARRAY, "image2DArray", CS_SLOT_IMAGE, 3),
    IMAGES(IMAGE_CUBE, "imageCube", CS_SLOT_IMAGE, 3),
    IMAGES(IMAGE_CUBE_MAP_ARRAY, "imageCubeArray", CS_SLOT_IMAGE, 3),
    IMAGES(SAMPLER_2D_ARRAY, "sampler2DArray", CS_SLOT_TEXTURE, 3),
    IMAGES(SAMPLER_CUBE, "samplerCube", CS_SLOT_TEXTURE, 3),
    IMAGES(SAMPLER_CUBE_MAP_ARRAY, "samplerCubeArray", CS_SLOT_TEXTURE, 3),
    {GL_UNSIGNED_INT_ATOMIC_COUNTER, "atomic_uint", CS_SLOT_COUNTER, CS_UINT, 1, 1},
};

const gl_type *gl_type_of(GLenum type) {
  static const gl_type other = {.name = "unknown", .kind = CS_SLOT_OTHER};
  for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
    if (types[i].type == type) return &types[i];
  }
  return &other;
}

size_t gl_type_size(const gl_type *type) {
  bool is_wide = type->scalar == CS_DOUBLE || type->scalar == CS_INT64 || type->scalar == CS_UINT64;
  return (size_t)type->rows * type->columns * (is_wide ? 8 : 4);
}

void gl_get_uniform(GLuint program, GLint location, const gl_type *type, void *value) {
  switch (type->scalar) {
  case CS_FLOAT:
    glGetUniformfv(program, location, value);
    break;
  case CS_DOUBLE:
    glGetUniformdv(program, location, value);
    break;
  case CS_UINT:
    glGetUniformuiv(program, location, value);
    break;
  case CS_INT64:
    glGetUniformi64vARB(program, location, value);
    break;
  case CS_UINT64:
    glGetUniformui64vARB(program, location, value);
    break;
  default:
    glGetUniformiv(program, location, value);
    break;
  }
}

#define BY_ROWS(suffix)                                                                                      \
  (type->rows == 1   ? glUniform1##suffix                                                                    \
   : type->rows == 2 ? glUniform2##suffix                                                                    \
   : type->rows == 3 ? glUniform3##suffix                                                                    \
                     : glUniform4##suffix)
#define BY_SHAPE(suffix)                                                                                     \
  {                                                                                                          \
    {glUniformMatrix2##suffix, glUniformMatrix2x3##suffix, glUniformMatrix2x4##suffix},                      \
        {glUniformMatrix3x2##suffix, glUniformMatrix3##suffix, glUniformMatrix3x4##suffix}, {                \
      glUniformMatrix4x2##suffix, glUniformMatrix4x3##suffix, glUniformMatrix4##suffix                       \
    }                                                                                                        \
  }

static void set_matrix(GLint location, const gl_type *type, GLsizei count, const void *value) {
  const PFNGLUNIFORMMATRIX2FVPROC floats[3][3] = BY_SHAPE(fv);
  const PFNGLUNIFORMMATRIX2DVPROC doubles[3][3] = BY_SHAPE(dv);
  if (type->scalar == CS_FLOAT) {
    floats[type->columns - 2][type->rows - 2](location, count, GL_FALSE, value);
  } else {
    doubles[type->columns - 2][type->rows - 2](location, count, GL_FALSE, value);
  }
}

void gl_set_uniform(GLint location, const gl_type *type, GLsizei count, const void *value) {
  if (type->columns > 1) {
    set_matrix(location, type, count, value);
    return;
  }
  switch (type->scalar) {
  case CS_FLOAT:
    BY_ROWS(fv)(location, count, value);
    break;
  case CS_DOUBLE:
    BY_ROWS(dv)(location, count, value);
    break;
  case CS_UINT:
    BY_ROWS(uiv)(location, count, value);
    break;
  case CS_INT64:
    BY_ROWS(i64vARB)(location, count, value);
    break;
  case CS_UINT64:
    BY_ROWS(ui64vARB)(location, count, value);
    break;
  default:
    BY_ROWS(iv)(location, count, value);
    break;
  }
}
