// Older releases of llvmpipe silently end a shader's loops after 65,535 iterations in all.
#include "gl.h"

enum { ITERATIONS = 70000 };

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

bool gl_probe_loop_limit(gl_device_state *state, bool *has_limit, cs_error *error) {
  GLuint words[3] = {ITERATIONS};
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
  for (uint32_t i = 0; i < ITERATIONS; i++)
    expected = expected * expected + i;
  *has_limit = words[1] != ITERATIONS || words[2] != expected;
  return ok && gl_check("probe the driver", error);
}
