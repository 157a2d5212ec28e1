#include "../binding/module.h"
#include "sharing.h"

static void destroy(cs_object *object) {
  if (object->kind == CS_PROGRAM) cl_program_destroy((cs_program *)object);
  if (object->device->unreachable) return;
  switch (object->kind) {
  case CS_QUEUE:
    cl_queue_destroy((cs_queue *)object);
    break;
  case CS_SYNC_EVENT:
  case CS_PROFILE_EVENT:
    cl_event_destroy((cs_event *)object);
    break;
  case CS_PROGRAM:
    break;
  case CS_KERNEL:
    cl_kernel_destroy((cs_kernel *)object);
    break;
  case CS_SAMPLER:
    if (object->state) clReleaseSampler(object->state);
    cl_state_of(object)->released++;
    break;
  default:
    cl_memory_destroy((cs_memory *)object);
    cl_state_of(object)->released++;
  }
}

static const cs_backend backend = {
    .version = CS_BACKEND_VERSION,
    .name = "cl",
    .shading_language = "cl",
    .opencl = &cl_opencl,
    .list_devices = cl_list_devices,
    .open = cl_open,
    .destroy = destroy,
    .close = cl_close,
    .queue_create = cl_queue_create,
    .queue_flush = cl_queue_flush,
    .queue_finish = cl_queue_finish,
    .queue_follow = cl_queue_follow,
    .event_mark = cl_event_mark,
    .event_wait = cl_event_wait,
    .profile_begin = cl_profile_begin,
    .profile_end = cl_profile_end,
    .profile_time = cl_profile_time,
    .buffer_create = cl_buffer_create,
    .readback_create = cl_readback_create,
    .report_buffer_create = cl_report_buffer_create,
    .image_supported = cl_image_supported,
    .image_create = cl_image_create,
    .sampler_create = cl_sampler_create,
    .share = cl_share,
    .acquire = cl_acquire,
    .hand_back = cl_hand_back,
    .read = cl_read,
    .write = cl_write,
    .copy = cl_copy,
    .fill = cl_fill,
    .clear_image = cl_clear_image,
    .program_build = cl_program_build,
    .program_ready = cl_program_ready,
    .program_finish = cl_program_finish,
    .program_binary = cl_program_binary,
    .kernel_create = cl_kernel_create,
    .run = cl_run,
};

int luaopen_computeshader_cl(lua_State *L) {
  os_pin_module();
  lua_pushlightuserdata(L, (void *)&backend);
  return 1;
}
