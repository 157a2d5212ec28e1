#include "cl.h"

bool cl_program_build(cs_program *program, const cs_source *source, cs_error *error) {
  const cl_device_state *state = cl_state_of(&program->object);
  const char *text = source->text;
  cl_int status;
  cl_program handle = clCreateProgramWithSource(state->context, 1, &text, &source->size, &status);
  program->object.state = handle;
  if (!cl_check(status, "take the source", error)) return false;
  status = clBuildProgram(handle, 1, &state->id, source->options, NULL, NULL);
  CL_GET_TEXT(program->log, clGetProgramBuildInfo, handle, state->id, CL_PROGRAM_BUILD_LOG);
  if (!cl_check(status, "build the program", error)) return false;
  CL_GET_TEXT(program->kernel_names, clGetProgramInfo, handle, CL_PROGRAM_KERNEL_NAMES);
  return program->kernel_names || cs_out_of_memory(error);
}

bool cl_program_binary(cs_program *program, char **bytes, size_t *size, cs_error *error) {
  cl_program handle = program->object.state;
  cl_int status = clGetProgramInfo(handle, CL_PROGRAM_BINARY_SIZES, sizeof *size, size, NULL);
  if (!cl_check(status, "give the binary", error)) return false;
  if (!*size) return cs_fail(error, CS_ERROR_UNSUPPORTED, "the driver has no binary of this program");
  *bytes = malloc(*size);
  if (!*bytes) return cs_out_of_memory(error);
  return cl_check(clGetProgramInfo(handle, CL_PROGRAM_BINARIES, sizeof *bytes, bytes, NULL),
                  "give the binary", error);
}
