#include "cl.h"

static cl_program create(const cl_device_state *state, const cs_source *source, cl_int *status) {
  const char *text = source->text;
  switch (source->kind) {
  case CS_SOURCE_BINARY:
    return clCreateProgramWithBinary(state->context, 1, &state->id, &source->size,
                                     (const unsigned char **)&text, NULL, status);
  case CS_SOURCE_SPIRV:
    *status = CL_INVALID_OPERATION;
    return state->create_with_il ? state->create_with_il(state->context, text, source->size, status) : NULL;
  case CS_SOURCE_BUILTIN:
    return clCreateProgramWithBuiltInKernels(state->context, 1, &state->id, text, status);
  default:
    return clCreateProgramWithSource(state->context, 1, &text, &source->size, status);
  }
}

static bool compile(cs_program *program, const cs_source *source, cs_error *error) {
  const cl_device_state *state = cl_state_of(&program->object);
  cl_int status;
  cl_program handle = program->object.state = create(state, source, &status);
  if (!cl_check(status, "take the program", error)) return false;
  if (source->kind == CS_SOURCE_UNIT) {
    status = clCompileProgram(handle, 1, &state->id, source->options, 0, NULL, NULL, NULL, NULL);
  } else {
    status = clBuildProgram(handle, 1, &state->id, source->options, NULL, NULL);
    // OpenCL forbids building built-in kernels, and PoCL requires it.
    if (source->kind == CS_SOURCE_BUILTIN && status == CL_INVALID_OPERATION) status = CL_SUCCESS;
  }
  return cl_check(status, "build the program", error);
}

static bool link_objects(cs_program *program, const cs_source *source, cs_error *error) {
  const cl_device_state *state = cl_state_of(&program->object);
  cl_program *handles = calloc(source->size + 1, sizeof(cl_program));
  if (!handles) return cs_out_of_memory(error);
  for (size_t i = 0; i < source->size; i++)
    handles[i] = source->objects[i]->object.state;
  cl_int status;
  program->object.state = clLinkProgram(state->context, 1, &state->id, source->options, (cl_uint)source->size,
                                        handles, NULL, NULL, &status);
  free(handles);
  if (cl_check(status, "link the program", error)) return true;
  if (error->kind == CS_ERROR_COMPILE) error->kind = CS_ERROR_LINK;
  return false;
}

bool cl_program_build(cs_program *program, const cs_source *source, cs_error *error) {
  bool built = source->kind == CS_SOURCE_OBJECTS ? link_objects(program, source, error)
                                                 : compile(program, source, error);
  cl_program handle = program->object.state;
  cl_device_id id = cl_state_of(&program->object)->id;
  if (handle) CL_GET_TEXT(program->log, clGetProgramBuildInfo, handle, id, CL_PROGRAM_BUILD_LOG);
  if (!built) return false;
  // Lua knows the kernels of the other kinds, and some of those are not programs that could be asked.
  if (source->kind == CS_SOURCE_TEXT) {
    CL_GET_TEXT(program->kernel_names, clGetProgramInfo, handle, CL_PROGRAM_KERNEL_NAMES);
  } else {
    program->kernel_names = calloc(1, 1);
  }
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
