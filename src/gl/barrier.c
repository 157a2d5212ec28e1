// The barriers between runs. One makes the GPU wait until it is idle, which takes NVIDIA's three times as
// long as a small run. So in a context that nobody else can reach, it is put off until a run needs it, or
// until the device is entered for anything else. Until then, runs that do not touch what another writes may
// overlap.
#include "gl.h"

void gl_place_barrier(gl_device_state *state) {
  if (!state->needs_barrier) return;
  glMemoryBarrier(GL_ALL_BARRIER_BITS);
  state->needs_barrier = false;
  state->use_count = 0;
}

static gl_use use_of(const cs_kernel *kernel, size_t slot) {
  cs_memory *memory = kernel->arguments[slot].memory;
  return (gl_use){cs_storage(memory), memory->offset, memory->offset + cs_storage_size(memory),
                  kernel->slots[slot].writes};
}

static bool conflicts(const gl_device_state *state, gl_use use) {
  for (const gl_use *other = state->uses; other < state->uses + state->use_count; other++) {
    bool overlaps = other->memory == use.memory && other->start < use.end && use.start < other->end;
    if (overlaps && (use.writes || other->writes)) return true;
  }
  return false;
}

bool gl_order_run(gl_device_state *state, const cs_kernel *kernel) {
  size_t count = 0;
  for (size_t i = 0; i < kernel->slot_count; i++) {
    if (!kernel->arguments[i].memory) continue;
    if (state->use_count + ++count > GL_MAX_USES || conflicts(state, use_of(kernel, i)))
      gl_place_barrier(state);
  }
  if (count > GL_MAX_USES) return false;
  for (size_t i = 0; count; i++) {
    if (!kernel->arguments[i].memory) continue;
    state->uses[state->use_count++] = use_of(kernel, i);
    count--;
  }
  return true;
}
