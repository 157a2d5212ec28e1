// Entering and leaving a device's context.
#include "gl.h"

// A headless context of ours stays current between calls, since switching costs more than a dispatch.
// Any other context that we displace is put back.
static _Thread_local void *left_current;

static bool take_context(gl_device_state *state, cs_error *error) {
  gl_context current = gl_context_current();
  if (!gl_context_switch(&current, &state->context)) {
    gl_context_switch(&(gl_context){0}, &current);
    return cs_fail(error, CS_ERROR_DEVICE,
                   "the device's OpenGL context is in use on another thread, or gone");
  }
  if (current.handle != left_current) state->displaced = current;
  left_current = state->displaced.platform || state->use != CS_CONTEXT_PRIVATE ? NULL : state->context.handle;
  return true;
}

// A lost context may report an error for ever.
static void forget_errors(void) {
  for (int i = 0; i < 8 && glGetError() != GL_NO_ERROR; i++)
    continue;
}

bool gl_enter(cs_device *device, cs_error *error) {
  gl_device_state *state = device->object.state;
  bool is_current = gl_context_is_current(&state->context);
  if (state->use != CS_CONTEXT_BORROWED) return is_current || take_context(state, error);
  if (!is_current) {
    return cs_fail(error, CS_ERROR_DEVICE,
                   "the OpenGL context that this device was opened in is not current");
  }
  forget_errors();
  return true;
}

bool gl_check(const char *doing, cs_error *error) {
  GLenum code = glGetError();
  if (code == GL_NO_ERROR) return true;
  forget_errors();
  if (code == GL_OUT_OF_MEMORY) return cs_fail(error, CS_ERROR_MEMORY, "OpenGL has no memory to %s", doing);
  if (code == GL_CONTEXT_LOST)
    return cs_fail(error, CS_ERROR_LOST, "the OpenGL context was lost" CS_LOST_ADVICE);
  return cs_fail(error, CS_ERROR_DEVICE, "OpenGL could not %s (error 0x%04X)", doing, code);
}

bool gl_leave(cs_device *device, cs_error *error) {
  gl_device_state *state = device->object.state;
  if (state->saved_count) gl_restore(state);
  bool ok = gl_check("carry out the command", error);
  if (state->displaced.platform) {
    gl_context_switch(&state->context, &state->displaced);
    state->displaced = (gl_context){0};
  }
  return ok;
}
