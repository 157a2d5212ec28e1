// Large fills and copies through shaders. NVIDIA's own run at a few percent of its memory's speed.
#include "gl.h"

#include <string.h>

enum { MIN_SIZE = 1 << 20, WORDS_PER_ITERATION = 1024, MAX_GROUPS = 1024 };
enum { RANGE, PATTERN, COPIES, TARGET_ORIGIN, SOURCE_ORIGIN }; // the uniforms' locations

// A group takes one unbroken span, which is faster there than many short-lived groups.
static const char *const words_text =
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

// Pixels are moved as unsigned integers of their size, so that no bit changes. An item takes four rows, and
// where it writes a buffer, enough pixels of each to make a whole word.
static const char *const pixels_text =
    "layout(local_size_x = 16, local_size_y = 16) in;\n"
    "layout(FORMAT, binding = 0) writeonly uniform IMAGE target;\n"
    "layout(FORMAT, binding = 1) readonly uniform IMAGE source;\n"
    "layout(std430, binding = 0) buffer Words { uint words[]; };\n"
    "layout(location = 0) uniform uvec4 range; // width, height, the buffer's first pixel\n"
    "layout(location = 1) uniform uvec4 pattern;\n"
    "layout(location = 3) uniform ivec3 target_origin;\n"
    "layout(location = 4) uniform ivec3 source_origin;\n"
    "const uint WORDS = (SIZE + 3u) / 4u, IN_WORD = (SIZE + 3u) / SIZE;\n"
    "uint index_of(uvec3 p) { return range.z + (p.z * range.y + p.y) * range.x + p.x; }\n"
    "uvec4 load(uvec3 p) {\n"
    "  uvec4 pixel = uvec4(0u);\n"
    "#if defined(CLEAR)\n"
    "  pixel = pattern;\n"
    "#elif defined(FROM_BUFFER)\n"
    "  uint i = index_of(p);\n"
    "  for (uint k = 0u; k < WORDS; k++) pixel[k] = words[i / IN_WORD * WORDS + k];\n"
    "  if (SIZE < 4u) pixel.x = bitfieldExtract(pixel.x, int(i % IN_WORD * SIZE * 8u), int(SIZE * 8u));\n"
    "#else\n"
    "  pixel = imageLoad(source, (source_origin + ivec3(p)).AXES);\n"
    "  for (uint k = 1u; k < ACROSS; k++)\n"
    "    pixel.x |= imageLoad(source, (source_origin + ivec3(p.x + k, p.yz)).AXES).x << k * SIZE * 8u;\n"
    "#endif\n"
    "  return pixel;\n"
    "}\n"
    "void store(uvec3 p, uvec4 pixel) {\n"
    "#if defined(TO_BUFFER)\n"
    "  for (uint k = 0u; k < WORDS; k++) words[index_of(p) / IN_WORD * WORDS + k] = pixel[k];\n"
    "#else\n"
    "  imageStore(target, (target_origin + ivec3(p)).AXES, pixel);\n"
    "#endif\n"
    "}\n"
    "void main() {\n"
    "  uvec3 p = gl_GlobalInvocationID * uvec3(ACROSS, 4u, 1u);\n"
    "  if (p.x >= range.x) return;\n"
    "  uvec4 pixels[4];\n"
    "  for (uint k = 0u; k < 4u; k++) pixels[k] = load(uvec3(p.x, min(p.y + k, range.y - 1u), p.z));\n"
    "  for (uint k = 0u; k < 4u; k++) if (p.y + k < range.y) store(uvec3(p.x, p.y + k, p.z), pixels[k]);\n"
    "}\n";

static bool is_image(const cs_region *region) {
  return region->memory->dimensions > 1;
}

// A caller's texture may be of a format that shaders cannot store to.
static bool can_blit(const cs_region *region) {
  const cs_memory *memory = region->memory;
  const cs_device *device = memory->object.device;
  if (cs_is_cpu(device) || cs_region_bytes(region) < MIN_SIZE) return false;
  if (is_image(region)) return !memory->share;
  return !memory->host && cs_allocation_size(memory) <= device->limits.buffer_size &&
         cs_allocation_size(memory) <= UINT32_MAX;
}

static bool is_whole_words(const cs_region *span) {
  return (span->origin[0] | span->size[0]) % 4 == 0;
}

static void bind_words(gl_device_state *state, GLuint place, const cs_region *span) {
  gl_bind_range(state, GL_SHADER_STORAGE_BUFFER, place, span->memory->object.name, 0,
                (GLsizeiptr)((span->origin[0] + span->size[0] + 3) / 4 * 4));
}

// Builds the program of that index when it is first wanted, and makes it the one in use.
static bool use(gl_device_state *state, size_t index, const char *definitions, const char *text) {
  GLuint *program = &state->blit_programs[index];
  GLint linked = GL_FALSE;
  if (!*program)
    *program =
        glCreateShaderProgramv(GL_COMPUTE_SHADER, 3, (const char *[]){"#version 430\n", definitions, text});
  if (*program) glGetProgramiv(*program, GL_LINK_STATUS, &linked);
  if (linked) gl_use_program(state, *program);
  return linked;
}

static void dispatch(uint64_t x, uint64_t y, uint64_t z) {
  glDispatchCompute((GLuint)x, (GLuint)y, (GLuint)z);
  glMemoryBarrier(GL_ALL_BARRIER_BITS);
}

// A null source stands for the pattern, here and below.
static bool blit_words(const cs_region *target, const cs_region *source, const GLuint pattern[4]) {
  gl_device_state *state = gl_state_of(&target->memory->object);
  const cs_region *from = source ? source : target;
  if (!is_whole_words(target) || !is_whole_words(from) || !use(state, 0, "", words_text)) return false;
  GLuint count = (GLuint)(target->size[0] / 4);
  GLuint span = (count / MAX_GROUPS / WORDS_PER_ITERATION + 1) * WORDS_PER_ITERATION;
  bind_words(state, 0, target);
  bind_words(state, 1, from);
  glUniform4ui(RANGE, (GLuint)(target->origin[0] / 4), (GLuint)(from->origin[0] / 4), count, span);
  glUniform4uiv(PATTERN, 1, pattern);
  glUniform1i(COPIES, source != NULL);
  dispatch((count + span - 1) / span, 1, 1);
  return true;
}

typedef enum { CLEAR, COPY, FROM_BUFFER, TO_BUFFER, WAY_COUNT } way;

static const struct {
  GLenum internal;
  const char *name;
} raw_formats[] = {{GL_R8UI, "r8ui"},
                   {GL_R16UI, "r16ui"},
                   {GL_R32UI, "r32ui"},
                   {GL_RG32UI, "rg32ui"},
                   {GL_RGBA32UI, "rgba32ui"}};

enum { RAW_FORMAT_COUNT = sizeof raw_formats / sizeof *raw_formats };
_Static_assert(GL_BLIT_PROGRAMS == 1 + WAY_COUNT * RAW_FORMAT_COUNT * 2,
               "one for words, and these in 2D and 3D");

static size_t raw_format_of(const cs_memory *image) {
  return (size_t)__builtin_ctz(image->cell_size);
}

static bool use_for_pixels(way how, const cs_memory *image, unsigned across) {
  static const char *const ways[] = {"CLEAR", "COPY", "FROM_BUFFER", "TO_BUFFER"};
  gl_device_state *state = gl_state_of(&image->object);
  size_t index = 1 + ((size_t)how * RAW_FORMAT_COUNT + raw_format_of(image)) * 2 + (image->dimensions - 2);
  char definitions[256] = "";
  if (!state->blit_programs[index]) {
    (void)snprintf(definitions, sizeof definitions,
                   "#define %s\n#define FORMAT %s\n#define IMAGE uimage%uD\n#define AXES %.*s\n"
                   "#define SIZE %uu\n#define ACROSS %uu\n",
                   ways[how], raw_formats[raw_format_of(image)].name, image->dimensions,
                   (int)image->dimensions, "xyz", image->cell_size, across);
  }
  return use(state, index, definitions, pixels_text);
}

static void bind_pixels(gl_device_state *state, GLuint unit, GLint origin, const cs_region *region) {
  const cs_memory *memory = region->memory;
  if (!is_image(region)) {
    bind_words(state, 0, region);
    return;
  }
  gl_bind_image(state, unit, memory->object.name, memory->dimensions == 3,
                raw_formats[raw_format_of(memory)].internal);
  glUniform3i(origin, GL_XYZ(region->origin));
}

static bool blit_pixels(const cs_region *target, const cs_region *source, const GLuint pattern[4]) {
  gl_device_state *state = gl_state_of(&target->memory->object);
  way how = !source ? CLEAR : !is_image(target) ? TO_BUFFER : is_image(source) ? COPY : FROM_BUFFER;
  const cs_region *pixels = how == TO_BUFFER ? source : target;
  const uint64_t *size = pixels->size;
  unsigned pixel_size = pixels->memory->cell_size;
  uint64_t first = (how == FROM_BUFFER ? source : target)->origin[0] / pixel_size;
  uint64_t across = how == TO_BUFFER && pixel_size < 4 ? 4 / pixel_size : 1;
  if ((first | size[0]) % across != 0 ||
      (how == COPY && source->memory->dimensions != target->memory->dimensions) ||
      !use_for_pixels(how, pixels->memory, (unsigned)across)) {
    return false;
  }
  bind_pixels(state, 0, TARGET_ORIGIN, target);
  if (source) bind_pixels(state, 1, SOURCE_ORIGIN, source);
  if (!source) glUniform4uiv(PATTERN, 1, pattern);
  glUniform4ui(RANGE, (GLuint)size[0], (GLuint)size[1], (GLuint)first, 0);
  dispatch((size[0] / across + 15) / 16, (size[1] + 63) / 64, size[2]);
  return true;
}

bool gl_copied_by_shader(const cs_region *target, const cs_region *source) {
  return can_blit(target) && can_blit(source) &&
         (is_image(target) || is_image(source) ? blit_pixels : blit_words)(target, source, (GLuint[4]){0});
}

bool gl_filled_by_shader(const cs_region *target, const void *pattern, size_t size) {
  GLuint words[4] = {0};
  for (size_t at = 0; at < (is_image(target) ? size : sizeof words); at += size)
    memcpy((char *)words + at, pattern, size);
  return can_blit(target) && (is_image(target) ? blit_pixels : blit_words)(target, NULL, words);
}
