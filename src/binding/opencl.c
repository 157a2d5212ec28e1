#include "../core/opencl.h"
#include "binding.h"

const luaL_Reg cs_opencl_functions[] = {{NULL, NULL}};
