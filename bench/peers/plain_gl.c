#include "../../src/gl/platform.h"
#include "plain.h"

#include <epoxy/gl.h>

static GLuint buffers[2], programs[2];

static void use_kernel(bool second) {
  glUseProgram(programs[second]);
}

static bool open_device(void) {
  cs_error error;
  void *display;
  gl_context context;
  require(gl_platform_displays(&display, 1, &error) && gl_context_create(&context, display, &error) &&
              gl_context_switch(&(gl_context){0}, &context),
          "make a context");
  for (int i = 0; i < 2; i++)
    programs[i] =
        glCreateShaderProgramv(GL_COMPUTE_SHADER, 1, (const char *[]){read_source("bench/saxpy.glsl")});
  use_kernel(false);
  return !strstr((const char *)glGetString(GL_RENDERER), "llvmpipe");
}

static void make_buffers(size_t size) {
  glDeleteBuffers(2, buffers);
  glGenBuffers(2, buffers);
  for (int i = 0; i < 2; i++) {
    glBindBuffer(GL_COPY_WRITE_BUFFER, buffers[i]);
    glBufferData(GL_COPY_WRITE_BUFFER, (GLsizeiptr)size, NULL, GL_DYNAMIC_COPY);
    glClearBufferData(GL_COPY_WRITE_BUFFER, GL_R32F, GL_RED, GL_FLOAT, &(float){(float)i});
  }
}

static void run_saxpy(size_t count, unsigned axes, bool swapped, float a) {
  (void)axes; // OpenGL always has three
  glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, buffers[swapped]);
  glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 1, buffers[!swapped]);
  glUniform1f(2, a);
  glDispatchCompute((GLuint)(count / 256), 1, 1);
  glMemoryBarrier(GL_ALL_BARRIER_BITS);
}

static void finish(void) {
  glFinish();
  require(glGetError() == GL_NO_ERROR, "run");
}
