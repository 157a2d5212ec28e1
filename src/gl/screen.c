// Drawing a picture in a window, with OpenGL 3.3. The objects for it are freed with the window's context.
#include "gl.h"

#include <string.h>

// One triangle that covers the viewport, with row 0 at the top.
static const char vertex_source[] = "#version 330 core\n"
                                    "out vec2 place;\n"
                                    "void main() {\n"
                                    "  place = vec2(gl_VertexID & 1, gl_VertexID >> 1) * 2.0;\n"
                                    "  gl_Position = vec4(place.x * 2.0 - 1.0, 1.0 - place.y * 2.0, 0, 1);\n"
                                    "}\n";

static const char fragment_source[] = "#version 330 core\n"
                                      "uniform sampler2D picture;\n"
                                      "uniform bool is_grey;\n"
                                      "in vec2 place;\n"
                                      "out vec4 color;\n"
                                      "void main() {\n"
                                      "  vec3 pixel = texture(picture, place).rgb;\n"
                                      "  color = vec4(is_grey ? pixel.rrr : pixel, 1);\n"
                                      "}\n";

static void add_shader(GLuint program, GLenum stage, const char *source) {
  GLuint shader = glCreateShader(stage);
  glShaderSource(shader, 1, &source, NULL);
  glCompileShader(shader);
  glAttachShader(program, shader);
  glDeleteShader(shader);
}

static void prepare(gl_device_state *state) {
  GLuint program = state->screen.program = glCreateProgram();
  add_shader(program, GL_VERTEX_SHADER, vertex_source);
  add_shader(program, GL_FRAGMENT_SHADER, fragment_source);
  glLinkProgram(program);
  glGenVertexArrays(1, &state->screen.vertex_array);
  glBindVertexArray(state->screen.vertex_array);
  glGenTextures(1, &state->screen.texture);
  glGenSamplers(1, &state->screen.sampler);
  GLuint sampler = state->screen.sampler;
  glSamplerParameteri(sampler, GL_TEXTURE_MIN_FILTER, GL_LINEAR);
  glSamplerParameteri(sampler, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
  glSamplerParameteri(sampler, GL_TEXTURE_WRAP_S, GL_CLAMP_TO_EDGE);
  glSamplerParameteri(sampler, GL_TEXTURE_WRAP_T, GL_CLAMP_TO_EDGE);
}

// Uploads into the bound texture, whose storage is reused while the format and extent stay the same.
static void upload(gl_device_state *state, const cs_picture *picture) {
  const cs_picture *allocated = &state->screen.allocated;
  gl_format format = gl_format_of(picture->format);
  gl_prepare_pixels(state, GL_PIXEL_UNPACK_BUFFER, 0);
  if (gl_format_of(allocated->format).internal != format.internal ||
      memcmp(allocated->extent, picture->extent, sizeof allocated->extent) != 0) {
    glTexImage2D(GL_TEXTURE_2D, 0, (GLint)format.internal, (GLsizei)picture->extent[0],
                 (GLsizei)picture->extent[1], 0, format.layout, format.type, NULL);
    state->screen.allocated = *picture;
  }
  gl_put_pixels(GL_TEXTURE_2D, picture->format, (uint64_t[3]){0}, picture->extent, picture->pixels);
}

bool gl_draw(gl_device_state *state, const cs_picture *picture, cs_error *error) {
  GLint limit = 0;
  glGetIntegerv(GL_MAX_TEXTURE_SIZE, &limit);
  if (picture->extent[0] > (uint64_t)limit || picture->extent[1] > (uint64_t)limit) {
    return cs_fail(error, CS_ERROR_UNSUPPORTED, "this window shows at most %d pixels a side; show a part",
                   limit);
  }
  if (!state->screen.program) prepare(state);
  gl_bind_texture(state, 0, GL_TEXTURE_2D, picture->texture ? picture->texture : state->screen.texture);
  if (!picture->texture) upload(state, picture);
  gl_bind_sampler(state, 0, state->screen.sampler);
  gl_use_program(state, state->screen.program);
  glUniform1i(glGetUniformLocation(state->screen.program, "is_grey"), picture->format.channels == 1);
  glClearColor(0, 0, 0, 1);
  glClear(GL_COLOR_BUFFER_BIT);
  glViewport(picture->viewport[0], picture->viewport[1], picture->viewport[2], picture->viewport[3]);
  glDrawArrays(GL_TRIANGLES, 0, 3);
  gl_bind_texture(state, 0, GL_TEXTURE_2D, 0);
  return gl_check("draw the image", error);
}
