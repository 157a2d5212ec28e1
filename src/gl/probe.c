// Finding out what a driver does, by running a shader.
#include "gl.h"

// The count comes from the buffer, and each step depends on the last, so that no compiler can drop the loop.
static const char *const text = "#version 430\n"
                                "layout(local_size_x = 1) in;\n"
                                "layout(std430, binding = 0) buffer Data { uint wanted, done, value; };\n"
                                "void main() {\n"
                                "  uint count = wanted, i = 0u, x = value;\n"
                                "  for (; i < count; i++) x = x * x + i;\n"
                                "  done = i;\n"
                                "  value = x;\n"
                                "}\n";

static bool run_loop(gl_device_state *state, GLuint iterations, bool *is_wrong, cs_error *error) {
  GLuint words[3] = {iterations};
  GLuint program = glCreateShaderProgramv(GL_COMPUTE_SHADER, 1, &text);
  GLuint buffer = 0;
  glGenBuffers(1, &buffer);
  gl_bind_buffer(state, GL_COPY_READ_BUFFER, buffer);
  glBufferData(GL_COPY_READ_BUFFER, sizeof words, words, GL_STREAM_READ);
  gl_bind_range(state, GL_SHADER_STORAGE_BUFFER, 0, buffer, 0, sizeof words);
  gl_use_program(state, program);
  bool ok = gl_check("probe the driver", error);
  if (ok) {
    glDispatchCompute(1, 1, 1);
    glMemoryBarrier(GL_ALL_BARRIER_BITS);
    glGetBufferSubData(GL_COPY_READ_BUFFER, 0, sizeof words, words);
  }
  gl_use_program(state, 0);
  gl_bind_range(state, GL_SHADER_STORAGE_BUFFER, 0, 0, 0, 0);
  glDeleteBuffers(1, &buffer);
  glDeleteProgram(program);
  uint32_t expected = 0;
  for (uint32_t i = 0; i < iterations; i++)
    expected = expected * expected + i;
  *is_wrong = words[1] != iterations || words[2] != expected;
  return ok && gl_check("probe the driver", error);
}

// Older releases of llvmpipe silently end a shader's loops after 65,535 iterations in all.
bool gl_probe_loop_limit(gl_device_state *state, bool *has_limit, cs_error *error) {
  return run_loop(state, 70000, has_limit, error);
}

// NVIDIA gives exactly the version that was asked for, with the rest as extensions. They are checked first,
// since libepoxy aborts on a function that neither the version nor an extension promises.
bool gl_probe_compute(gl_device_state *state) {
  static const char *const needed[] = {"GL_ARB_ES2_compatibility",
                                       "GL_ARB_clear_buffer_object",
                                       "GL_ARB_compute_shader",
                                       "GL_ARB_copy_image",
                                       "GL_ARB_get_program_binary",
                                       "GL_ARB_gpu_shader_fp64",
                                       "GL_ARB_program_interface_query",
                                       "GL_ARB_separate_shader_objects",
                                       "GL_ARB_shader_atomic_counters",
                                       "GL_ARB_shader_image_load_store",
                                       "GL_ARB_shader_storage_buffer_object",
                                       "GL_ARB_texture_storage",
                                       "GL_ARB_texture_view"};
  if (state->is_es || state->version < 33) return false;
  if (state->version >= 43) return true;
  for (size_t i = 0; i < sizeof needed / sizeof *needed; i++) {
    if (!epoxy_has_gl_extension(needed[i])) return false;
  }
  bool is_wrong = true;
  if (!run_loop(state, 5, &is_wrong, &(cs_error){0}) || is_wrong) return false;
  state->version = 43;
  return true;
}
