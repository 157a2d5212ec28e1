#include "../binding/module.h"
#include "gl.h"

static void destroy(cs_object *object) {
  if (object->kind == CS_PROGRAM) gl_program_destroy((cs_program *)object);
  if (object->device->unreachable) return;
  gl_end_runs(gl_state_of(object)); // what is freed on the way to a run may still be in use, or bound
  switch (object->kind) {
  case CS_SYNC_EVENT:
  case CS_PROFILE_EVENT:
    gl_event_destroy((cs_event *)object);
    break;
  case CS_BUFFER:
  case CS_READBACK:
    if (!gl_is_external((cs_memory *)object)) glDeleteBuffers(1, &object->name);
    memset(gl_state_of(object)->storage, 0, sizeof(gl_range[GL_CACHED_RANGES])); // the name may come back
    break;
  case CS_IMAGE:
    if (!gl_is_external((cs_memory *)object)) glDeleteTextures(1, &object->name);
    break;
  case CS_SAMPLER:
    glDeleteSamplers(1, &object->name);
    break;
  default:
    break;
  }
}

static bool enter(cs_device *device, cs_error *error) {
  if (!gl_enter(device->object.state, error)) return false;
  if (!device->enters_to_run) gl_end_runs(device->object.state);
  return true;
}

static bool leave(cs_device *device, cs_error *error) {
  return gl_leave(device->object.state, error);
}

static cs_native_context native(const gl_device_state *state) {
  const gl_context *context = &state->context;
  return (cs_native_context){context->platform->name, context->display, context->handle};
}

static void finish(void) {
  glFinish();
}

static const cs_graphics graphics = {
    .attach = gl_attach,
    .companion = gl_companion_new,
    .move = gl_move,
    .retain = gl_retain,
    .release = gl_release,
    .native = native,
    .suspend = gl_suspend,
    .resume = gl_resume,
    .reachable = gl_reachable,
    .enter = gl_enter,
    .leave = gl_leave,
    .finish = finish,
    .bound = gl_bound,
    .describe = gl_describe,
    .allocate = gl_allocate,
    .download = gl_download,
    .upload = gl_upload,
    .draw = gl_draw,
};

static const cs_backend backend = {
    .version = CS_BACKEND_VERSION,
    .name = "gl",
    .shading_language = "glsl",
    .graphics = &graphics,
    .list_devices = gl_list_devices,
    .open = gl_open,
    .enter = enter,
    .leave = leave,
    .destroy = destroy,
    .close = gl_close,
    .queue_create = gl_queue_create,
    .queue_flush = gl_queue_flush,
    .queue_finish = gl_queue_finish,
    .event_mark = gl_event_mark,
    .event_wait = gl_event_wait,
    .profile_begin = gl_profile_begin,
    .profile_end = gl_profile_end,
    .profile_time = gl_profile_time,
    .buffer_create = gl_buffer_create,
    .readback_create = gl_readback_create,
    .report_buffer_create = gl_report_buffer_create,
    .image_supported = gl_image_supported,
    .image_create = gl_image_create,
    .sampler_create = gl_sampler_create,
    .share = gl_share,
    .acquire = gl_acquire,
    .hand_back = gl_hand_back,
    .read = gl_read,
    .write = gl_write,
    .copy = gl_copy,
    .fill = gl_fill,
    .clear_image = gl_clear_image,
    .program_build = gl_program_build,
    .program_ready = gl_program_ready,
    .program_finish = gl_program_finish,
    .program_binary = gl_program_binary,
    .kernel_create = gl_kernel_create,
    .run = gl_run,
};

int luaopen_computeshader_gl(lua_State *L) {
  os_pin_module();
  lua_pushlightuserdata(L, (void *)&backend);
  return 1;
}
