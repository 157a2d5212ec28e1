#include "gl.h"

#include <string.h>

bool gl_kernel_create(cs_kernel *kernel, const char *name, cs_error *error) {
  (void)name;
  cs_program *program = (cs_program *)kernel->object.parent;
  GLint group_size[3] = {0};
  glGetProgramiv(program->object.name, GL_COMPUTE_WORK_GROUP_SIZE, group_size);
  for (int axis = 0; axis < 3; axis++)
    kernel->group_size[axis] = (uint64_t)group_size[axis];
  kernel->group_limit = kernel->object.device->limits.group_size;
  if (!program->is_spirv) {
    kernel->slots = program->slots;
    kernel->slot_count = program->slot_count;
  } else if (!program->slots && !gl_adopt_slots(program, kernel, error)) {
    return false;
  }
  return gl_check("describe a kernel", error);
}

static void bind_buffer(gl_device_state *state, GLenum target, GLint place, cs_memory *buffer) {
  // A range cannot be empty; one byte makes an array of no elements.
  GLsizeiptr size = buffer->extent[0] ? (GLsizeiptr)cs_storage_size(buffer) : 1;
  GLintptr offset = buffer->extent[0] ? (GLintptr)buffer->offset : 0;
  gl_bind_range(state, target, (GLuint)place, cs_storage(buffer)->object.name, offset, size);
}

static void bind_bytes(gl_device_state *state, gl_binding *binding, const cs_argument *argument) {
  if (!binding->buffer) glGenBuffers(1, &binding->buffer);
  gl_bind_buffer(state, GL_UNIFORM_BUFFER, binding->buffer);
  glBufferData(GL_UNIFORM_BUFFER, (GLsizeiptr)argument->size, argument->bytes, GL_STREAM_DRAW);
  gl_bind_range(state, GL_UNIFORM_BUFFER, (GLuint)binding->place, binding->buffer, 0,
                (GLsizeiptr)argument->size);
}

static void set_value(const cs_slot *slot, gl_binding *binding, const cs_argument *argument) {
  if (!binding->type) return; // the driver dropped it
  const void *value = argument->bytes ? argument->bytes : binding->initial;
  if (cs_same_bytes(binding->current, value, slot->least_size)) return;
  memcpy(binding->current, value, slot->least_size);
  gl_set_uniform(binding->place, binding->type, slot->count, binding->current);
}

// Returns false if the name is bound there already.
static bool note_name(GLuint *known, GLuint name) {
  if (*known == name + 1) return false;
  *known = name + 1;
  return true;
}

static void bind_unit(gl_device_state *state, const cs_slot *slot, GLuint unit, const cs_argument *argument) {
  const cs_memory *image = argument->memory;
  GLuint name = image->object.name;
  GLuint sampler = argument->sampler ? argument->sampler->object.name : 0;
  gl_unit unknown = {0};
  gl_unit *known = unit < GL_CACHED_UNITS ? &state->units[unit] : &unknown;
  state->has_units = true;
  if (slot->kind == CS_SLOT_TEXTURE) {
    if (note_name(&known->texture, name)) gl_bind_texture(state, unit, gl_target_of(image), name);
    if (note_name(&known->sampler, sampler)) gl_bind_sampler(state, unit, sampler);
  } else if (note_name(&known->image, name)) {
    gl_bind_image(state, unit, name, image->dimensions == 3, gl_format_of(image->format).internal);
  }
}

static void bind(gl_device_state *state, const cs_slot *slot, gl_binding *binding,
                 const cs_argument *argument) {
  cs_memory *memory = argument->memory;
  switch (slot->kind) {
  case CS_SLOT_BUFFER:
    bind_buffer(state, GL_SHADER_STORAGE_BUFFER, binding->place, memory);
    break;
  case CS_SLOT_COUNTER:
    bind_buffer(state, GL_ATOMIC_COUNTER_BUFFER, binding->place, memory);
    break;
  case CS_SLOT_BLOCK:
    if (memory) {
      bind_buffer(state, GL_UNIFORM_BUFFER, binding->place, memory);
    } else {
      bind_bytes(state, binding, argument);
    }
    break;
  case CS_SLOT_IMAGE:
  case CS_SLOT_TEXTURE:
    bind_unit(state, slot, (GLuint)binding->place, argument);
    break;
  default:
    set_value(slot, binding, argument);
  }
}

void gl_end_runs(gl_device_state *state) {
  gl_place_barrier(state);
  if (state->has_units) memset(state->units, 0, sizeof state->units);
  state->has_units = false;
}

bool gl_run(cs_queue *queue, cs_kernel *kernel, const cs_launch *launch, cs_error *error) {
  gl_device_state *state = gl_state_of(&queue->object);
  gl_binding *bindings = kernel->object.parent->state;
  gl_use_program(state, kernel->object.parent->name);
  bool has_layers = false;
  for (size_t i = 0; i < kernel->slot_count; i++) {
    bind(state, &kernel->slots[i], &bindings[i], &kernel->arguments[i]);
    has_layers = has_layers || (kernel->slots[i].dimensions == 3 && gl_layered_target(&kernel->slots[i]));
  }
  bool may_overlap = queue->object.device->enters_to_run && !state->dispose && !has_layers &&
                     !launch->indirect && gl_order_run(state, kernel);
  if (!may_overlap) gl_end_runs(state);
  GLuint *stand_ins = has_layers ? gl_bind_stand_ins(state, kernel, error) : NULL;
  if (has_layers && !stand_ins) return false;
  if (launch->indirect) {
    gl_bind_buffer(state, GL_DISPATCH_INDIRECT_BUFFER, cs_storage(launch->indirect)->object.name);
    glDispatchComputeIndirect((GLintptr)launch->indirect->offset);
  } else {
    glDispatchCompute((GLuint)launch->groups[0], (GLuint)launch->groups[1], (GLuint)launch->groups[2]);
  }
  state->needs_barrier = true;
  if (!may_overlap) gl_place_barrier(state);
  if (stand_ins) gl_end_stand_ins(kernel, stand_ins);
  return true; // leaving the context checks for an error
}
