// The life of a context, and entering and leaving it.
#include "gl.h"

#include <inttypes.h>
#include <string.h>

#define REOPEN_ADVICE "open a new device in the current one"

// A context of ours stays current between calls, since switching costs more than a dispatch.
// Any other context that we displace is put back.
static _Thread_local void *left_current;
// The context that has displaced the caller's for the call in progress.
static _Thread_local const gl_device_state *displacer;
static _Thread_local gl_context suspended;

static bool take_context(gl_device_state *state, cs_error *error) {
  gl_context current = gl_context_current();
  if (!gl_context_switch(&current, &state->context)) {
    gl_context_switch(&(gl_context){0}, &current);
    return cs_fail(error, CS_ERROR_DEVICE,
                   "the device's OpenGL context is in use on another thread, or gone");
  }
  if (current.handle != left_current) state->displaced = current;
  left_current = state->displaced.platform ? NULL : state->context.handle;
  if (state->displaced.platform && !displacer) displacer = state;
  return true;
}

static void restore_context(gl_device_state *state) {
  if (!state->displaced.platform) return;
  gl_context_switch(&state->context, &state->displaced);
  state->displaced = (gl_context){0};
  if (displacer == state) displacer = NULL;
}

// A lost context may report an error for ever.
static void clear_errors(void) {
  for (int i = 0; i < 8 && glGetError() != GL_NO_ERROR; i++)
    continue;
}

// A new context often has the address of the last one, and gives out the same names.
static bool has_sentinel(const gl_device_state *state) {
  char source[sizeof state->mark] = "";
  if (glIsShader(state->sentinel)) glGetShaderSource(state->sentinel, sizeof source, NULL, source);
  return strcmp(source, state->mark) == 0;
}

// We never make a caller's context current unless we displaced it: it may have been destroyed.
static bool reach_borrowed(gl_device_state *state, cs_error *error) {
  if (!state->is_gone && !gl_context_is_current(&state->context)) {
    if (!displacer || displacer->displaced.handle != state->context.handle) {
      return cs_fail(
          error, CS_ERROR_DEVICE,
          "the OpenGL context that this device was opened in is not current; make it current, or if "
          "it was replaced (as by love.window.setMode), " REOPEN_ADVICE);
    }
    state->context = displacer->displaced;
    if (!take_context(state, error)) return false;
  }
  state->is_gone = state->is_gone || !has_sentinel(state);
  if (!state->is_gone) return true;
  restore_context(state);
  return cs_fail(
      error, CS_ERROR_LOST,
      "the OpenGL context that this device was opened in was replaced (as by love.window.setMode); "
      "release the device and " REOPEN_ADVICE);
}

// Each of two contexts has its own stream of commands, so the next one waits on the GPU for the last.
static GLsync end_turn(void) {
  GLsync fence = glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
  glFlush();
  return fence;
}

static void begin_turn(GLsync fence) {
  if (!fence) return;
  glWaitSync(fence, 0, GL_TIMEOUT_IGNORED);
  glDeleteSync(fence);
}

static bool enter_from_host(gl_device_state *state, cs_error *error) {
  if (!gl_enter(state->host, error)) return false;
  GLsync fence = end_turn();
  bool ok = take_context(state, error);
  begin_turn(fence);
  if (!ok) gl_leave(state->host, &(cs_error){0});
  return ok;
}

static void return_to_host(gl_device_state *state) {
  GLsync fence = end_turn();
  restore_context(state);
  begin_turn(fence);
  gl_leave(state->host, &(cs_error){0});
}

bool gl_reachable(gl_device_state *state, cs_error *error) {
  if (state->host) return gl_reachable(state->host, error);
  if (!state->is_borrowed || state->depth > 0) return true;
  if (!reach_borrowed(state, error)) return false;
  restore_context(state);
  return true;
}

bool gl_enter(gl_device_state *state, cs_error *error) {
  if (state->depth == 0 && state->is_borrowed) {
    if (!reach_borrowed(state, error)) return false;
    clear_errors();
  } else if (state->depth == 0 && state->host) {
    if (!enter_from_host(state, error)) return false;
  } else if (state->depth == 0 && !gl_context_is_current(&state->context) && !take_context(state, error)) {
    return false;
  }
  state->depth++;
  return true;
}

bool gl_check(const char *doing, cs_error *error) {
  GLenum code = glGetError();
  if (code == GL_NO_ERROR) return true;
  clear_errors();
  if (code == GL_OUT_OF_MEMORY) return cs_fail(error, CS_ERROR_MEMORY, "OpenGL has no memory to %s", doing);
  if (code == GL_CONTEXT_LOST)
    return cs_fail(error, CS_ERROR_LOST, "the OpenGL context was lost" CS_LOST_ADVICE);
  return cs_fail(error, CS_ERROR_DEVICE, "OpenGL could not %s (error 0x%04X)", doing, code);
}

bool gl_leave(gl_device_state *state, cs_error *error) {
  if (--state->depth > 0) return true;
  if (state->saved_count) gl_restore(state);
  bool ok = gl_check("carry out the command", error);
  if (state->host) return_to_host(state);
  restore_context(state);
  if (left_current == state->context.handle && gl_host_may_open_window()) {
    gl_context_switch(&state->context, &(gl_context){0});
    left_current = NULL;
  }
  return ok;
}

static gl_device_state *state_new(gl_context context, cs_error *error) {
  gl_device_state *state = calloc(1, sizeof *state);
  if (!state) {
    cs_out_of_memory(error);
    return NULL;
  }
  state->context = context;
  state->references = 1;
  state->process = os_process_id();
  return state;
}

static void read_capabilities(gl_device_state *state) {
  state->is_es = !epoxy_is_desktop_gl();
  state->version = epoxy_gl_version();
  state->has_buffer_storage =
      !state->is_es && (state->version >= 44 || epoxy_has_gl_extension("GL_ARB_buffer_storage"));
  state->has_query_buffer = state->version >= 44 || epoxy_has_gl_extension("GL_ARB_query_buffer_object");
  state->has_reset_status = epoxy_has_gl_extension("GL_ARB_robustness");
  const char *version = (const char *)glGetString(GL_VERSION);
  state->is_mesa = version && strstr(version, "Mesa");
}

// Takes a state whose context has just been made, or could not be.
static gl_device_state *start(gl_device_state *state, bool is_made, cs_error *error) {
  if (is_made && gl_enter(state, error)) {
    read_capabilities(state);
    if (gl_leave(state, error)) return state;
  }
  gl_release(state);
  return NULL;
}

gl_device_state *gl_headless_new(void *display, cs_error *error) {
  gl_device_state *state = state_new((gl_context){0}, error);
  if (!state) return NULL;
  bool is_made = gl_context_create(&state->context, display, error);
  state = start(state, is_made, error);
  if (is_made && !state && error->kind == CS_ERROR_DEVICE) {
    cs_describe(error, CS_ERROR_DEVICE,
                "this device cannot be used while another thread draws with NVIDIA's driver; "
                "open the one that draws, or use \"cl\"");
  }
  return state;
}

gl_device_state *gl_companion_new(gl_device_state *host, cs_error *error) {
  enum { WITH_FENCES = 32 };
  gl_device_state *state = state_new((gl_context){0}, error);
  if (!state) return NULL;
  const gl_platform *platform = host->context.platform;
  bool is_made = host->is_borrowed && !host->is_es && host->version >= WITH_FENCES &&
                 platform->create_shared && platform->create_shared(&state->context, &host->context);
  cs_describe(error, CS_ERROR_UNSUPPORTED,
              "compute needs OpenGL 4.3, and no such context can share this one's objects");
  state->host = host;
  gl_retain(host);
  return start(state, is_made, error);
}

static bool borrow(gl_device_state *state, cs_error *error) {
  if (state->version < (state->is_es ? 20 : 21)) {
    return cs_fail(error, CS_ERROR_DEVICE, "the current context is older than OpenGL 2.1 and OpenGL ES 2");
  }
  (void)snprintf(state->mark, sizeof state->mark, "// cs %" PRIx64, os_nanoseconds());
  state->is_borrowed = true;
  state->sentinel = glCreateShader(GL_VERTEX_SHADER);
  glShaderSource(state->sentinel, 1, (const GLchar *[]){state->mark}, NULL);
  return true;
}

gl_device_state *gl_attach(void (*dispose)(void *owner), void *owner, cs_error *error) {
  if (!gl_platform_ready(error)) return NULL;
  gl_context current = gl_context_current();
  if (!current.platform || (!dispose && current.handle == left_current)) {
    cs_describe(
        error, CS_ERROR_DEVICE,
        "no OpenGL context is current on this thread; make one current first, or leave `context` out");
    return NULL;
  }
  gl_device_state *state = gl_context_callable(&current, error) ? state_new(current, error) : NULL;
  if (!state) return NULL;
  state->dispose = dispose;
  state->owner = owner;
  read_capabilities(state);
  if (dispose || borrow(state, error)) return state;
  free(state);
  return NULL;
}

bool gl_move(gl_device_state *state, bool needs_objects, cs_error *error) {
  if (state->host) return gl_move(state->host, needs_objects, error);
  gl_context current = gl_context_current();
  if (!state->is_borrowed || !current.platform || current.handle == left_current)
    return cs_fail(error, CS_ERROR_DEVICE, "there is no context of the caller's to move from, or to");
  state->context = current;
  state->has_compiler_threads = false;
  if (needs_objects || has_sentinel(state)) return gl_reachable(state, error);
  state->is_gone = false;
  return borrow(state, error);
}

void gl_retain(gl_device_state *state) {
  state->references++;
}

static void destroy(gl_device_state *state) {
  cs_error ignored;
  if (state->is_borrowed) {
    if (!gl_enter(state, &ignored)) return;
    glDeleteShader(state->sentinel);
    for (size_t i = 0; i < GL_BLIT_PROGRAMS; i++)
      glDeleteProgram(state->blit_programs[i]);
    gl_leave(state, &ignored);
    return;
  }
  if (state->host) {
    // Once the host's context is gone, its display may be too.
    if (gl_reachable(state->host, &ignored)) state->context.platform->destroy(&state->context);
    return;
  }
  if (gl_context_is_current(&state->context)) gl_context_switch(&state->context, &(gl_context){0});
  if (left_current == state->context.handle) left_current = NULL;
  if (state->dispose) {
    state->dispose(state->owner);
  } else {
    gl_context_destroy(&state->context);
  }
}

void gl_release(gl_device_state *state) {
  if (--state->references > 0) return;
  if (state->context.platform && state->process == os_process_id()) destroy(state);
  if (state->host) gl_release(state->host);
  free(state);
}

bool gl_suspend(cs_error *error) {
  if (!gl_platform_ready(error)) return false;
  suspended = gl_context_current();
  gl_context_switch(&suspended, &(gl_context){0});
  if (suspended.handle == left_current) suspended = (gl_context){0};
  left_current = NULL;
  return true;
}

void gl_resume(void) {
  gl_context current = gl_context_current();
  gl_context_switch(&current, &suspended);
}
