// Large fills and copies through a shader. NVIDIA's own run at a few percent of its memory's speed.
#include "gl.h"

#include <string.h>

enum {
  MIN_SIZE = 1 << 20,
  WORDS_PER_ITERATION = 1024,
  MAX_GROUPS = 1024,
  RANGE = 0,
  PATTERN = 1,
  COPIES = 2
};

// A group takes one unbroken span, which is faster there than many short-lived groups.
static const char *const text =
    "#version 430\n"
    "layout(local_size_x = 256) in;\n"
    "layout(std430, binding = 0) writeonly buffer Target { uint target[]; };\n"
    "layout(std430, binding = 1) readonly buffer Source { uint source[]; };\n"
    "layout(location = 0) uniform uvec4 range; // target, source, count, span\n"
    "layout(location = 1) uniform uvec4 pattern;\n"
    "layout(location = 2) uniform bool copies;\n"
    "void main() {\n"
    "  uint first = gl_WorkGroupID.x * range.w, end = min(first + range.w, range.z);\n"
    "  for (uint i = first + gl_LocalInvocationID.x; i < end; i += 1024u) {\n"
    "    uvec4 words = uvec4(pattern[i % 4u]);\n"
    "    if (copies) for (uint k = 0u; k < 4u; k++) words[k] = source[range.y + min(i + 256u * k, end - "
    "1u)];\n"
    "    for (uint k = 0u; k < 4u; k++) if (i + 256u * k < end) target[range.x + i + 256u * k] = words[k];\n"
    "  }\n"
    "}\n";

static bool can_blit(const cs_region *region) {
  const cs_memory *memory = region->memory;
  const cs_device *device = memory->object.device;
  return !cs_is_cpu(device) && memory->dimensions == 1 && !memory->host && region->size[0] >= MIN_SIZE &&
         (region->origin[0] | region->size[0]) % 4 == 0 &&
         cs_allocation_size(memory) <= device->limits.buffer_size;
}

static void bind(gl_device_state *state, GLuint place, const cs_region *region) {
  gl_bind_range(state, GL_SHADER_STORAGE_BUFFER, place, region->memory->object.name, 0,
                (GLsizeiptr)(region->origin[0] + region->size[0]));
}

static bool blit(const cs_region *target, const cs_region *source, const GLuint pattern[4]) {
  gl_device_state *state = gl_state_of(&target->memory->object);
  GLint linked = GL_FALSE;
  if (!state->blit_program) state->blit_program = glCreateShaderProgramv(GL_COMPUTE_SHADER, 1, &text);
  if (state->blit_program) glGetProgramiv(state->blit_program, GL_LINK_STATUS, &linked);
  if (!linked) return false;
  GLuint count = (GLuint)(target->size[0] / 4);
  GLuint span = (count / MAX_GROUPS / WORDS_PER_ITERATION + 1) * WORDS_PER_ITERATION;
  gl_use_program(state, state->blit_program);
  bind(state, 0, target);
  bind(state, 1, source);
  glUniform4ui(RANGE, (GLuint)(target->origin[0] / 4), (GLuint)(source->origin[0] / 4), count, span);
  glUniform4uiv(PATTERN, 1, pattern);
  glUniform1i(COPIES, source != target);
  glDispatchCompute((count + span - 1) / span, 1, 1);
  glMemoryBarrier(GL_ALL_BARRIER_BITS);
  return true;
}

bool gl_copied_by_shader(const cs_region *target, const cs_region *source) {
  return can_blit(target) && can_blit(source) && blit(target, source, (GLuint[4]){0});
}

bool gl_filled_by_shader(const cs_region *target, const void *pattern, size_t size) {
  GLuint words[4];
  for (size_t at = 0; at < sizeof words; at += size)
    memcpy((char *)words + at, pattern, size);
  return can_blit(target) && blit(target, target, words);
}
