#include "gl.h"

#include <string.h>

// The compiler's log, if there is a shader, and then the linker's.
static char *read_logs(GLuint shader, GLuint program) {
  GLint shader_size = 0;
  GLint program_size = 0;
  GLsizei used = 0;
  if (shader) glGetShaderiv(shader, GL_INFO_LOG_LENGTH, &shader_size);
  glGetProgramiv(program, GL_INFO_LOG_LENGTH, &program_size);
  char *log = calloc((size_t)shader_size + (size_t)program_size + 1, 1);
  if (log && shader_size) glGetShaderInfoLog(shader, shader_size, &used, log);
  if (log && program_size) glGetProgramInfoLog(program, program_size, NULL, log + used);
  return log;
}

static bool compile(GLuint shader, const cs_source *source) {
  if (source->kind == CS_SOURCE_TEXT) {
    glShaderSource(shader, 1, &source->text, (GLint[]){(GLint)source->size});
    glCompileShader(shader);
  } else if (source->kind == CS_SOURCE_SPIRV && epoxy_has_gl_extension("GL_ARB_gl_spirv")) {
    glShaderBinary(1, &shader, GL_SHADER_BINARY_FORMAT_SPIR_V_ARB, source->text, (GLsizei)source->size);
    glSpecializeShaderARB(shader, source->options, 0, NULL, NULL);
  }
  GLint compiled = GL_FALSE;
  glGetShaderiv(shader, GL_COMPILE_STATUS, &compiled);
  return compiled;
}

// Returns whether the shader compiled.
static bool link_shader(cs_program *program, const cs_source *source) {
  GLuint name = program->object.name;
  GLuint shader = glCreateShader(GL_COMPUTE_SHADER);
  bool compiled = compile(shader, source);
  if (compiled) {
    glAttachShader(name, shader);
    glLinkProgram(name);
    glDetachShader(name, shader);
  }
  program->log = read_logs(shader, name);
  glDeleteShader(shader);
  return compiled;
}

static bool load_binary(cs_program *program, const cs_source *source) {
  GLenum format;
  if (source->size <= sizeof format) return false;
  memcpy(&format, source->text, sizeof format);
  glProgramBinary(program->object.name, format, source->text + sizeof format,
                  (GLsizei)(source->size - sizeof format));
  program->log = read_logs(0, program->object.name);
  return true;
}

bool gl_program_build(cs_program *program, const cs_source *source, cs_error *error) {
  GLuint name = program->object.name = glCreateProgram();
  glProgramParameteri(name, GL_PROGRAM_BINARY_RETRIEVABLE_HINT, GL_TRUE);
  bool compiled =
      source->kind == CS_SOURCE_BINARY ? load_binary(program, source) : link_shader(program, source);
  GLint linked = GL_FALSE;
  glGetProgramiv(name, GL_LINK_STATUS, &linked);
  if (!compiled) {
    // Refusing SPIR-V sets GL's error too, which says less.
    if (!gl_check("build the program", error) && error->kind == CS_ERROR_LOST) return false;
    return cs_fail(error, CS_ERROR_COMPILE, "OpenGL could not compile the shader");
  }
  if (!gl_check("build the program", error)) return false;
  if (!linked) return cs_fail(error, CS_ERROR_LINK, "OpenGL could not link the program");
  program->kernel_names = strdup("main");
  if (!program->kernel_names) return cs_out_of_memory(error);
  return program->is_spirv || gl_reflect(program, error);
}

void gl_program_destroy(cs_program *program) {
  cs_object *object = &program->object;
  gl_binding *bindings = object->state;
  for (size_t i = 0; i < program->slot_count; i++) {
    if (!object->device->unreachable) glDeleteBuffers(1, &bindings[i].buffer);
    free(bindings[i].initial);
  }
  free(bindings);
  if (object->device->unreachable) return;
  if (gl_state_of(object)->program == object->name)
    gl_use_program(gl_state_of(object), 0); // or it would linger
  glDeleteProgram(object->name);
}

// The driver's format comes first.
bool gl_program_binary(cs_program *program, char **bytes, size_t *size, cs_error *error) {
  // Mesa crashes on the names that such a program lacks.
  if (program->is_spirv)
    return cs_fail(error, CS_ERROR_UNSUPPORTED, "on OpenGL, SPIR-V has no binary; keep the module");
  GLint length = 0;
  GLenum format = 0;
  glGetProgramiv(program->object.name, GL_PROGRAM_BINARY_LENGTH, &length);
  if (length <= 0) return cs_fail(error, CS_ERROR_UNSUPPORTED, "this OpenGL driver gives no binaries");
  *bytes = malloc(sizeof format + (size_t)length);
  if (!*bytes) return cs_out_of_memory(error);
  glGetProgramBinary(program->object.name, length, &length, &format, *bytes + sizeof format);
  memcpy(*bytes, &format, sizeof format);
  *size = sizeof format + (size_t)length;
  return gl_check("give the binary", error);
}
