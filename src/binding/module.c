#include "binding.h"

static const luaL_Reg *const files[] = {
    cs_box_functions,      cs_bytes_functions,
    cs_codec_functions,    cs_pack_functions,
    cs_unpack_functions,   cs_device_functions,
    cs_queue_functions,    cs_event_functions,
    cs_buffer_functions,   cs_image_functions,
    cs_transfer_functions, cs_program_functions,
    cs_kernel_functions,   cs_run_functions,
    cs_formula_functions,  cs_repeat_functions,
    cs_repeater_functions, cs_opencl_functions,
    cs_sharing_functions,  cs_interrupt_functions,
    cs_file_functions,     NULL,
};

int luaopen_computeshader_core(lua_State *L) {
  os_pin_module();
  lua_newtable(L);
  for (size_t i = 0; files[i]; i++)
    luaL_setfuncs(L, files[i], 0);
  cs_set_string(L, "system", os_name);
  cs_open_boxes(L);
  cs_open_bytes(L);
  return 1;
}
