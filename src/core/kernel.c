// Programs, kernels, and the checks that keep a run from corrupting memory.
#include "core.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

cs_program *cs_program_new(cs_device *device, const cs_source *source, bool *built, cs_error *error) {
  cs_program *program = cs_object_new(device, CS_PROGRAM, sizeof *program, error);
  if (program) program->is_spirv = source->kind == CS_SOURCE_SPIRV;
  *built = program && CS_CALL(device, error, program_build, program, source);
  return program;
}

static bool copy_slots(cs_kernel *kernel, const cs_slot *slots, size_t count, cs_error *error) {
  kernel->slots = calloc(count + 1, sizeof *slots);
  if (!kernel->slots) return cs_out_of_memory(error);
  for (size_t i = 0; i < count; i++) {
    cs_slot *slot = &kernel->slots[kernel->slot_count++];
    *slot = slots[i];
    slot->name = strdup(slot->name);
    slot->type = strdup(slot->type);
    if (!slot->name || !slot->type) return cs_out_of_memory(error);
  }
  return true;
}

cs_kernel *cs_kernel_new(cs_program *program, const char *name, const cs_slot *slots, size_t slot_count,
                         cs_error *error) {
  cs_device *device = program->object.device;
  if (program->is_building || program->has_failed) {
    cs_describe(error, CS_ERROR_ARGUMENT, "the program is not built");
    return NULL;
  }
  cs_kernel *kernel = cs_object_new(device, CS_KERNEL, sizeof *kernel, error);
  if (!kernel) return NULL;
  cs_object_set_parent(&kernel->object, &program->object);
  if (!cs_keep_if(!slots || copy_slots(kernel, slots, slot_count, error), kernel)) return NULL;
  if (!cs_keep_if(CS_CALL(device, error, kernel_create, kernel, name), kernel)) return NULL;
  kernel->arguments = calloc(kernel->slot_count + 1, sizeof *kernel->arguments);
  return cs_keep_if(kernel->arguments || cs_out_of_memory(error), kernel);
}

static void free_slots(cs_slot *slots, size_t count) {
  for (size_t i = 0; i < count; i++) {
    for (size_t j = 0; j < slots[i].member_count; j++)
      free(slots[i].members[j].name);
    free(slots[i].members);
    free(slots[i].name);
    free(slots[i].type);
  }
  free(slots);
}

void cs_program_clear(cs_program *program) {
  free_slots(program->slots, program->slot_count);
  free(program->log);
  free(program->kernel_names);
}

void cs_kernel_clear(cs_kernel *kernel) {
  const cs_program *program = (cs_program *)kernel->object.parent;
  if (kernel->slots != program->slots) free_slots(kernel->slots, kernel->slot_count);
  free(kernel->arguments);
  free(kernel->last_run);
}

static bool has_right_kind(const cs_slot *slot, const cs_argument *argument) {
  const cs_memory *memory = argument->memory;
  bool is_buffer = memory && memory->object.kind == CS_BUFFER;
  switch (slot->kind) {
  case CS_SLOT_VALUE:
    return argument->bytes ? argument->size >= slot->least_size : slot->has_default;
  case CS_SLOT_BLOCK:
    return is_buffer || (argument->bytes && argument->size >= slot->least_size);
  case CS_SLOT_BUFFER:
    return is_buffer || (!memory && argument->size > 0);
  case CS_SLOT_COUNTER:
    return is_buffer;
  case CS_SLOT_LOCAL:
    return argument->size > 0;
  case CS_SLOT_IMAGE:
  case CS_SLOT_TEXTURE:
    return memory && memory->object.kind == CS_IMAGE && memory->dimensions == slot->dimensions;
  case CS_SLOT_PIPE:
    return memory && memory->object.kind == CS_PIPE;
  case CS_SLOT_SAMPLER:
    return argument->sampler;
  default:
    return false;
  }
}

static bool check_argument(const cs_device *device, const cs_slot *slot, const cs_argument *argument,
                           cs_error *error) {
  const cs_memory *memory = argument->memory;
  if (!has_right_kind(slot, argument)) {
    return cs_fail(error, CS_ERROR_ARGUMENT, "argument \"%s\" is of the wrong kind or size", slot->name);
  }
  if ((memory && memory->object.device != device) ||
      (argument->sampler && argument->sampler->object.device != device)) {
    return cs_fail(error, CS_ERROR_ARGUMENT, "argument \"%s\" belongs to another device", slot->name);
  }
  if (!memory || memory->object.kind != CS_BUFFER) return true;
  return memory->extent[0] >= slot->least_size ||
         cs_fail(error, CS_ERROR_ARGUMENT,
                 "argument \"%s\" needs a buffer of %" PRIu64 " bytes, not %" PRIu64, slot->name,
                 slot->least_size, memory->extent[0]);
}

static bool check_arguments(const cs_kernel *kernel, cs_error *error) {
  const cs_device *device = kernel->object.device;
  double local_memory = (double)kernel->local_memory; // a sum that cannot wrap
  for (size_t i = 0; i < kernel->slot_count; i++) {
    if (!check_argument(device, &kernel->slots[i], &kernel->arguments[i], error)) return false;
    if (kernel->slots[i].kind == CS_SLOT_LOCAL) local_memory += (double)kernel->arguments[i].size;
  }
  return local_memory <= (double)device->limits.local_memory ||
         cs_fail(error, CS_ERROR_ARGUMENT,
                 "the run needs %.0f bytes of local memory, and limits.local_memory is %" PRIu64,
                 local_memory, device->limits.local_memory);
}

static bool check_launch(const cs_kernel *kernel, const cs_launch *launch, cs_error *error) {
  const cs_limits *limits = &kernel->object.device->limits;
  double items = 1;
  double groups = 1;
  for (int axis = 0; axis < 3; axis++) {
    if (launch->group_size[axis] > limits->group_extent[axis]) {
      return cs_fail(error, CS_ERROR_ARGUMENT,
                     "a group of %" PRIu64 " items along %c is over this device's limit of %" PRIu64,
                     launch->group_size[axis], "xyz"[axis], limits -> group_extent[axis]);
    }
    // With no group size the driver may fall back on groups of one.
    if (launch->groups[axis] > limits->group_count[axis]) {
      return cs_fail(error, CS_ERROR_ARGUMENT,
                     "%" PRIu64 " groups along %c are over limits.group_count, %" PRIu64
                     "; use larger groups or more axes",
                     launch->groups[axis], "xyz"[axis], limits -> group_count[axis]);
    }
    items *= (double)launch->group_size[axis];
    groups *= (double)launch->groups[axis];
  }
  // The CPU drivers count a run's groups in 32 bits.
  if (groups > INT32_MAX) {
    return cs_fail(error, CS_ERROR_ARGUMENT, "%.0f groups are over the limit of %d a run; use larger groups",
                   groups, INT32_MAX);
  }
  return items <= (double)kernel->group_limit ||
         cs_fail(error, CS_ERROR_ARGUMENT, "a group of %.0f items is over this kernel's limit of %" PRIu64,
                 items, kernel->group_limit);
}

// The arguments' memory, and after that the counts of an indirect run.
static cs_region used_region(const cs_kernel *kernel, const cs_launch *launch, size_t i) {
  cs_memory *memory = i < kernel->slot_count ? kernel->arguments[i].memory : launch->indirect;
  if (!memory) return (cs_region){0};
  return (cs_region){
      cs_storage(memory), {memory->offset}, {memory->extent[0], memory->extent[1], memory->extent[2]}};
}

static cs_use use_of(const cs_kernel *kernel, size_t i) {
  return i < kernel->slot_count && kernel->slots[i].writes ? CS_CHANGES : CS_READS;
}

static bool run_holding(cs_queue *queue, cs_kernel *kernel, const cs_launch *launch, cs_error *error) {
  cs_device *device = kernel->object.device;
  if (!cs_enter(device, error)) return false;
  size_t held = 0;
  for (; held <= kernel->slot_count; held++) {
    cs_region region = used_region(kernel, launch, held);
    if (!cs_acquire_shared(queue, &region, use_of(kernel, held), error)) break;
  }
  bool ok = held > kernel->slot_count && device->backend->run(queue, kernel, launch, error);
  while (held-- > 0) {
    cs_region region = used_region(kernel, launch, held);
    ok = cs_release_shared(queue, &region, use_of(kernel, held), ok, error);
  }
  return cs_leave(device, ok, error);
}

static bool order_uses(cs_queue *queue, const cs_kernel *kernel, cs_error *error) {
  for (size_t i = 0; i < kernel->slot_count; i++) {
    if (!kernel->arguments[i].memory) continue;
    cs_memory *memory = cs_storage(kernel->arguments[i].memory);
    bool writes = kernel->slots[i].writes || kernel->slots[i].kind == CS_SLOT_PIPE;
    if (memory == queue->reports) {
      queue->may_have_reports = true;
    } else if (!cs_order_use(queue, memory, writes, error)) {
      return false;
    }
  }
  return true;
}

static bool dispatch(cs_queue *queue, cs_kernel *kernel, const cs_launch *launch, cs_error *error) {
  cs_device *device = kernel->object.device;
  if (device->context) return run_holding(queue, kernel, launch, error);
  device->enters_to_run = device->depth == 0;
  bool ok = CS_CALL(device, error, run, queue, kernel, launch);
  device->enters_to_run = false;
  return ok;
}

// llvmpipe runs a kernel inside the call that dispatches it. Zink on a CPU would hold up some later call
// instead, where nothing listens for Ctrl-C, so it is made to do the same.
static bool dispatch_watching(cs_queue *queue, cs_kernel *kernel, const cs_launch *launch, cs_error *error) {
  cs_watch watch;
  if (!cs_enter(queue->object.device, error)) return false;
  cs_watch_begin(&watch, queue->object.device);
  bool ok =
      dispatch(queue, kernel, launch, error) && queue->object.device->backend->queue_finish(queue, error);
  cs_watch_end(&watch);
  return cs_leave(queue->object.device, ok, error);
}

bool cs_run(cs_queue *queue, cs_kernel *kernel, const cs_launch *launch, cs_error *error) {
  if (queue->object.device != kernel->object.device) {
    return cs_fail(error, CS_ERROR_ARGUMENT, "the queue belongs to another device");
  }
  return check_arguments(kernel, error) && check_launch(kernel, launch, error) &&
         cs_run_again(queue, kernel, launch, error);
}

bool cs_run_again(cs_queue *queue, cs_kernel *kernel, const cs_launch *launch, cs_error *error) {
  cs_device *device = kernel->object.device;
  cs_region counts = cs_span(launch->indirect, 0, 3 * sizeof(uint32_t));
  if (launch->indirect && !cs_region_resolve(queue, &counts, error)) return false;
  if (!launch->groups[0] || !launch->groups[1] || !launch->groups[2]) return true;
  if (queue->blocked)
    return cs_defer((cs_command){CS_RUN, queue, .kernel = kernel, .launch = *launch}, error);
  queue->busy = queue->may_take_long = true;
  cs_queue_throttle(queue);
  // OpenCL reads the counts of an indirect run on the host.
  if (launch->indirect && !device->one_stream &&
      !(cs_order_use(queue, counts.memory, false, error) && cs_wait_if_stoppable(queue, error))) {
    return false;
  }
  if (!order_uses(queue, kernel, error)) return false;
  bool blocks = queue->may_have_reports && device->one_stream && cs_is_cpu(device);
  return (blocks ? dispatch_watching : dispatch)(queue, kernel, launch, error);
}
