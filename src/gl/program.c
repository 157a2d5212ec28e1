#include "gl.h"

#include <string.h>

// The compiler's log and then the linker's. Either name may be 0.
static char *read_logs(GLuint shader, GLuint program) {
  GLint shader_size = 0;
  GLint program_size = 0;
  GLsizei used = 0;
  if (shader) glGetShaderiv(shader, GL_INFO_LOG_LENGTH, &shader_size);
  if (program) glGetProgramiv(program, GL_INFO_LOG_LENGTH, &program_size);
  char *log = calloc((size_t)shader_size + (size_t)program_size + 1, 1);
  if (log && shader_size) glGetShaderInfoLog(shader, shader_size, &used, log);
  if (log && program_size) glGetProgramInfoLog(program, program_size, NULL, log + used);
  return log;
}

static bool has_compiled(GLuint shader) {
  GLint compiled = GL_FALSE;
  glGetShaderiv(shader, GL_COMPILE_STATUS, &compiled);
  return compiled;
}

static bool builds_in_background(void) {
  return epoxy_has_gl_extension("GL_KHR_parallel_shader_compile");
}

// Any query about the shader or the program would wait for the driver's threads, so there is none in the
// background. The shader is deleted once it is detached.
static void start_link(cs_program *program, const cs_source *source) {
  GLuint shader = glCreateShader(GL_COMPUTE_SHADER);
  program->is_building = source->is_async && builds_in_background();
  gl_device_state *state = gl_state_of(&program->object);
  if (program->is_building && !state->has_compiler_threads) {
    state->has_compiler_threads = true;
    GLint threads = 0; // some drivers start none until this is set
    glGetIntegerv(GL_MAX_SHADER_COMPILER_THREADS_KHR, &threads);
    glMaxShaderCompilerThreadsKHR((GLuint)threads);
  }
  if (source->kind == CS_SOURCE_TEXT) {
    glShaderSource(shader, 1, &source->text, (GLint[]){(GLint)source->size});
    glCompileShader(shader);
  } else if (source->kind == CS_SOURCE_SPIRV && epoxy_has_gl_extension("GL_ARB_gl_spirv")) {
    glShaderBinary(1, &shader, GL_SHADER_BINARY_FORMAT_SPIR_V_ARB, source->text, (GLsizei)source->size);
    glSpecializeShaderARB(shader, source->options, 0, NULL, NULL);
  }
  glAttachShader(program->object.name, shader);
  if (program->is_building || has_compiled(shader)) glLinkProgram(program->object.name);
  glDeleteShader(shader);
}

static bool load_binary(cs_program *program, const cs_source *source) {
  GLenum format;
  if (source->size <= sizeof format) return false;
  memcpy(&format, source->text, sizeof format);
  glProgramBinary(program->object.name, format, source->text + sizeof format,
                  (GLsizei)(source->size - sizeof format));
  return true;
}

static bool read_outcome(cs_program *program, bool compiled, cs_error *error) {
  GLuint name = program->object.name;
  GLuint shader = 0;
  glGetAttachedShaders(name, 1, NULL, &shader);
  compiled = compiled && (!shader || has_compiled(shader));
  program->log = read_logs(shader, compiled ? name : 0);
  if (shader) glDetachShader(name, shader);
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

bool gl_program_build(cs_program *program, const cs_source *source, cs_error *error) {
  program->object.name = glCreateProgram();
  glProgramParameteri(program->object.name, GL_PROGRAM_BINARY_RETRIEVABLE_HINT, GL_TRUE);
  if (source->kind == CS_SOURCE_BINARY) return read_outcome(program, load_binary(program, source), error);
  start_link(program, source);
  return program->is_building || read_outcome(program, true, error);
}

bool gl_program_ready(cs_program *program, bool *ready, cs_error *error) {
  (void)error; // leaving the context checks for one
  GLint is_complete = GL_TRUE;
  glGetProgramiv(program->object.name, GL_COMPLETION_STATUS_KHR, &is_complete);
  *ready = is_complete;
  return true;
}

bool gl_program_finish(cs_program *program, cs_error *error) {
  program->is_building = false;
  return read_outcome(program, true, error);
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
