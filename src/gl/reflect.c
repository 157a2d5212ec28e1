// A program's slots. Each block, image and texture is moved to a binding of its own, since sources often
// leave bindings out or repeat them.
#include "gl.h"

#include <string.h>

typedef struct {
  cs_program *owner;
  GLuint program;
  GLint next_place[CS_SLOT_OTHER];
  cs_error *error;
} reflection;

static GLint count_of(const reflection *r, GLenum interface) {
  GLint count = 0;
  glGetProgramInterfaceiv(r->program, interface, GL_ACTIVE_RESOURCES, &count);
  return count;
}

static GLint property(const reflection *r, GLenum interface, GLint index, GLenum name) {
  GLint value = 0;
  glGetProgramResourceiv(r->program, interface, (GLuint)index, 1, &name, 1, NULL, &value);
  return value;
}

enum { INDEX_SIZE = sizeof "[2147483647]" };

// From malloc, with room for an index.
static char *name_of(const reflection *r, GLenum interface, GLint index) {
  GLint size = property(r, interface, index, GL_NAME_LENGTH) + 1;
  char *name = calloc((size_t)size + INDEX_SIZE, 1);
  if (name) glGetProgramResourceName(r->program, interface, (GLuint)index, size, NULL, name);
  return name;
}

static gl_binding *binding_of(const reflection *r, const cs_slot *slot) {
  return (gl_binding *)r->owner->object.state + (slot - r->owner->slots);
}

static cs_slot *add_slot(reflection *r, cs_slot_kind kind, GLenum interface, GLint index, const char *type) {
  cs_slot *slot = &r->owner->slots[r->owner->slot_count++];
  *slot = (cs_slot){.kind = kind, .name = name_of(r, interface, index), .type = strdup(type), .count = 1};
  slot->reads = true;
  return (slot->name && slot->type) || cs_out_of_memory(r->error) ? slot : NULL;
}

static bool read_member(reflection *r, GLenum interface, GLint index, cs_member *member) {
  *member = (cs_member){.name = name_of(r, interface, index),
                        .type = gl_type_of((GLenum)property(r, interface, index, GL_TYPE))->name,
                        .offset = property(r, interface, index, GL_OFFSET),
                        .count = property(r, interface, index, GL_ARRAY_SIZE),
                        .stride = property(r, interface, index, GL_ARRAY_STRIDE),
                        .matrix_stride = property(r, interface, index, GL_MATRIX_STRIDE),
                        .row_major = property(r, interface, index, GL_IS_ROW_MAJOR)};
  if (interface == GL_BUFFER_VARIABLE) {
    member->outer_count = property(r, interface, index, GL_TOP_LEVEL_ARRAY_SIZE);
    member->outer_stride = property(r, interface, index, GL_TOP_LEVEL_ARRAY_STRIDE);
  }
  return member->name || cs_out_of_memory(r->error);
}

static bool read_members(reflection *r, GLenum interface, GLint index, cs_slot *slot) {
  GLint count = property(r, interface, index, GL_NUM_ACTIVE_VARIABLES);
  GLint *variables = calloc((size_t)count + 1, sizeof *variables);
  slot->members = calloc((size_t)count + 1, sizeof *slot->members);
  bool ok = (variables && slot->members) || cs_out_of_memory(r->error);
  if (ok) {
    glGetProgramResourceiv(r->program, interface, (GLuint)index, 1, (GLenum[]){GL_ACTIVE_VARIABLES}, count,
                           &count, variables);
  }
  GLenum inner = interface == GL_UNIFORM_BLOCK ? GL_UNIFORM : GL_BUFFER_VARIABLE;
  for (GLint i = 0; ok && i < count; i++)
    ok = read_member(r, inner, variables[i], &slot->members[slot->member_count++]);
  free(variables);
  return ok;
}

static bool add_block(reflection *r, GLenum interface, GLint index) {
  bool is_storage = interface == GL_SHADER_STORAGE_BLOCK;
  cs_slot *slot = add_slot(r, is_storage ? CS_SLOT_BUFFER : CS_SLOT_BLOCK, interface, index, "block");
  if (!slot) return false;
  slot->position = property(r, interface, index, GL_BUFFER_BINDING);
  slot->writes = is_storage;
  GLint place = binding_of(r, slot)->place = r->next_place[slot->kind]++;
  if (is_storage) {
    glShaderStorageBlockBinding(r->program, (GLuint)index, (GLuint)place);
  } else {
    slot->least_size = (uint64_t)property(r, interface, index, GL_BUFFER_DATA_SIZE);
    glUniformBlockBinding(r->program, (GLuint)index, (GLuint)place);
  }
  return read_members(r, interface, index, slot);
}

// Turns an array's name into "a[element]", and returns that element's location.
static GLint locate_element(const reflection *r, char *name, GLint element) {
  char *index = strrchr(name, '[');
  if (index && name[strlen(name) - 1] == ']') (void)snprintf(index, INDEX_SIZE, "[%d]", element);
  return glGetUniformLocation(r->program, name);
}

static bool add_value(reflection *r, GLint index, const gl_type *type, GLint count) {
  cs_slot *slot = add_slot(r, CS_SLOT_VALUE, GL_UNIFORM, index, type->name);
  if (!slot) return false;
  gl_binding *binding = binding_of(r, slot);
  size_t size = gl_type_size(type);
  slot->count = count;
  slot->least_size = size * (size_t)count;
  slot->has_default = true;
  binding->type = type;
  binding->initial = calloc(2, slot->least_size);
  if (!binding->initial) return cs_out_of_memory(r->error);
  binding->current = binding->initial + slot->least_size;
  for (GLint i = count - 1; i >= 0; i--) {
    binding->place = slot->position = locate_element(r, slot->name, i);
    if (binding->place >= 0)
      gl_get_uniform(r->program, binding->place, type, binding->initial + size * (size_t)i);
  }
  memcpy(binding->current, binding->initial, slot->least_size);
  return true;
}

// A counter's binding cannot be moved.
static bool add_counter(reflection *r, GLint index, GLint count) {
  cs_slot *slot = add_slot(r, CS_SLOT_COUNTER, GL_UNIFORM, index, "atomic_uint");
  if (!slot) return false;
  GLint buffer = property(r, GL_UNIFORM, index, GL_ATOMIC_COUNTER_BUFFER_INDEX);
  binding_of(r, slot)->place = slot->position =
      property(r, GL_ATOMIC_COUNTER_BUFFER, buffer, GL_BUFFER_BINDING);
  slot->least_size = (uint64_t)property(r, GL_UNIFORM, index, GL_OFFSET) + sizeof(GLuint) * (uint64_t)count;
  slot->writes = true;
  return true;
}

// An array of images or textures has a slot for each element.
static bool add_image(reflection *r, GLint index, const gl_type *type, GLint element) {
  cs_slot *slot = add_slot(r, type->kind, GL_UNIFORM, index, type->name);
  if (!slot || type->kind == CS_SLOT_OTHER) return slot;
  GLint location = locate_element(r, slot->name, element);
  slot->dimensions = type->rows;
  slot->writes = type->kind == CS_SLOT_IMAGE;
  glGetUniformiv(r->program, location, &slot->position);
  glProgramUniform1i(r->program, location, binding_of(r, slot)->place = r->next_place[slot->kind]++);
  return true;
}

static bool add_uniform(reflection *r, GLint index) {
  const gl_type *type = gl_type_of((GLenum)property(r, GL_UNIFORM, index, GL_TYPE));
  GLint count = property(r, GL_UNIFORM, index, GL_ARRAY_SIZE);
  if (type->kind == CS_SLOT_COUNTER) return add_counter(r, index, count);
  if (property(r, GL_UNIFORM, index, GL_BLOCK_INDEX) >= 0) return true;
  if (type->kind == CS_SLOT_VALUE) return add_value(r, index, type, count);
  bool ok = true;
  for (GLint element = 0; ok && element < count; element++)
    ok = add_image(r, index, type, element);
  return ok;
}

bool gl_reflect(cs_program *program, cs_error *error) {
  reflection r = {.owner = program, .program = program->object.name, .error = error};
  GLint storage = count_of(&r, GL_SHADER_STORAGE_BLOCK);
  GLint blocks = count_of(&r, GL_UNIFORM_BLOCK);
  GLint uniforms = count_of(&r, GL_UNIFORM);
  size_t most = 1 + (size_t)storage + (size_t)blocks;
  for (GLint i = 0; i < uniforms; i++)
    most += (size_t)property(&r, GL_UNIFORM, i, GL_ARRAY_SIZE);
  program->slots = calloc(most, sizeof *program->slots);
  program->object.state = calloc(most, sizeof(gl_binding));
  bool ok = (program->slots && program->object.state) || cs_out_of_memory(error);
  for (GLint i = 0; ok && i < storage; i++)
    ok = add_block(&r, GL_SHADER_STORAGE_BLOCK, i);
  for (GLint i = 0; ok && i < blocks; i++)
    ok = add_block(&r, GL_UNIFORM_BLOCK, i);
  for (GLint i = 0; ok && i < uniforms; i++)
    ok = add_uniform(&r, i);
  return ok && gl_check("list the program's parameters", error);
}

// SPIR-V's uniforms have no names, so they are found by location.
static bool adopt_value(const reflection *r, const cs_slot *slot, gl_binding *binding) {
  for (GLint i = count_of(r, GL_UNIFORM) - 1; i >= 0; i--) {
    const gl_type *type = gl_type_of((GLenum)property(r, GL_UNIFORM, i, GL_TYPE));
    if (type->kind != CS_SLOT_VALUE || property(r, GL_UNIFORM, i, GL_LOCATION) != slot->position) continue;
    size_t size = gl_type_size(type);
    if (size * (size_t)slot->count != slot->least_size) {
      return cs_fail(r->error, CS_ERROR_LINK, "the driver takes the uniform %s for a %s", slot->name,
                     type->name);
    }
    binding->initial = calloc(2, slot->least_size);
    if (!binding->initial) return cs_out_of_memory(r->error);
    binding->type = type;
    binding->current = binding->initial + slot->least_size;
    for (GLint element = 0; element < slot->count && element < property(r, GL_UNIFORM, i, GL_ARRAY_SIZE);
         element++)
      gl_get_uniform(r->program, slot->position + element, type, binding->initial + size * (size_t)element);
    memcpy(binding->current, binding->initial, slot->least_size);
    break;
  }
  return true;
}

static bool has_binding(const cs_slot *slot, cs_error *error) {
  static const GLenum limits[CS_SLOT_OTHER + 1] = {[CS_SLOT_BUFFER] = GL_MAX_SHADER_STORAGE_BUFFER_BINDINGS,
                                                   [CS_SLOT_BLOCK] = GL_MAX_UNIFORM_BUFFER_BINDINGS,
                                                   [CS_SLOT_COUNTER] = GL_MAX_ATOMIC_COUNTER_BUFFER_BINDINGS,
                                                   [CS_SLOT_IMAGE] = GL_MAX_IMAGE_UNITS,
                                                   [CS_SLOT_TEXTURE] = GL_MAX_COMBINED_TEXTURE_IMAGE_UNITS};
  GLint count = INT32_MAX;
  if (limits[slot->kind]) glGetIntegerv(limits[slot->kind], &count);
  return slot->position < count ||
         cs_fail(error, CS_ERROR_LINK, "%s has binding %d, and this device's are 0 to %d", slot->name,
                 slot->position, count - 1);
}

// Everything stays where the module puts it: OpenGL cannot move the bindings of SPIR-V.
bool gl_adopt_slots(cs_program *program, const cs_kernel *kernel, cs_error *error) {
  reflection r = {.owner = program, .program = program->object.name, .error = error};
  gl_binding *bindings = calloc(kernel->slot_count + 1, sizeof *bindings);
  bool ok = bindings || cs_out_of_memory(error);
  for (size_t i = 0; ok && i < kernel->slot_count; i++) {
    bindings[i].place = kernel->slots[i].position;
    ok = kernel->slots[i].kind == CS_SLOT_VALUE ? adopt_value(&r, &kernel->slots[i], &bindings[i])
                                                : has_binding(&kernel->slots[i], error);
  }
  if (!ok) {
    for (size_t i = 0; bindings && i < kernel->slot_count; i++)
      free(bindings[i].initial);
    free(bindings);
    return false;
  }
  program->object.state = bindings;
  program->slots = kernel->slots;
  program->slot_count = kernel->slot_count;
  return true;
}
