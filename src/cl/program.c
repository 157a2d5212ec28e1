#include "cl.h"

#include <stdatomic.h>

// A build on a thread of ours. clBuildProgram takes a callback, but PoCL and NVIDIA block even with one.
typedef struct {
  os_thread thread;
  cl_program handle;
  cl_device_id device;
  cl_int status;
  atomic_bool is_done;
  char options[];
} build_job;

static atomic_int running_jobs;
static _Atomic uint64_t jobs_process;

static void run_job(void *argument) {
  build_job *job = argument;
  job->status = clBuildProgram(job->handle, 1, &job->device, job->options, NULL, NULL);
  job->is_done = true;
  running_jobs--;
}

// The driver's compiler crashes if the process exits while it runs.
static void wait_for_jobs(void *unused) {
  enum { NANOSECONDS = 1000000 };
  (void)unused;
  while (running_jobs > 0 && jobs_process == os_process_id())
    os_sleep(NANOSECONDS);
}

// Returns false if there is no thread to be had.
static bool start_job(cs_program *program, const char *options) {
  static _Thread_local bool watching;
  if (!watching) watching = os_at_thread_exit(wait_for_jobs, &watching);
  size_t size = strlen(options) + 1;
  build_job *job = watching ? calloc(1, sizeof *job + size) : NULL;
  if (!job) return false;
  job->thread = (os_thread){.work = run_job, .argument = job};
  job->handle = program->object.state;
  job->device = cl_state_of(&program->object)->id;
  memcpy(job->options, options, size);
  jobs_process = os_process_id();
  running_jobs++;
  program->is_building = os_thread_start(&job->thread);
  if (program->is_building) {
    program->job = job;
  } else {
    running_jobs--;
    free(job);
  }
  return program->is_building;
}

static cl_int join_job(cs_program *program) {
  build_job *job = program->job;
  os_thread_join(&job->thread);
  cl_int status = job->status;
  free(job);
  program->job = NULL;
  program->is_building = false;
  return status;
}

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
  } else if (!source->is_async || !start_job(program, source->options)) {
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

static bool read_outcome(cs_program *program, cs_source_kind kind, bool built, cs_error *error) {
  cl_program handle = program->object.state;
  cl_device_id id = cl_state_of(&program->object)->id;
  if (handle) CL_GET_TEXT(program->log, clGetProgramBuildInfo, handle, id, CL_PROGRAM_BUILD_LOG);
  if (!built) return false;
  // Lua knows the kernels of the other kinds, and some of those are not programs that could be asked.
  // A driver is not trusted to join a list of no names.
  size_t count = 0;
  if (kind == CS_SOURCE_TEXT &&
      !cl_check(clGetProgramInfo(handle, CL_PROGRAM_NUM_KERNELS, sizeof count, &count, NULL),
                "count the kernels", error)) {
    return false;
  }
  if (count > 0) {
    CL_GET_TEXT(program->kernel_names, clGetProgramInfo, handle, CL_PROGRAM_KERNEL_NAMES);
  } else {
    program->kernel_names = calloc(1, 1);
  }
  return program->kernel_names || cs_out_of_memory(error);
}

bool cl_program_build(cs_program *program, const cs_source *source, cs_error *error) {
  bool built = source->kind == CS_SOURCE_OBJECTS ? link_objects(program, source, error)
                                                 : compile(program, source, error);
  return program->is_building || read_outcome(program, source->kind, built, error);
}

bool cl_program_ready(cs_program *program, bool *ready, cs_error *error) {
  (void)error;
  *ready = ((build_job *)program->job)->is_done;
  return true;
}

bool cl_program_finish(cs_program *program, cs_error *error) {
  return read_outcome(program, CS_SOURCE_TEXT, cl_check(join_job(program), "build the program", error),
                      error);
}

void cl_program_destroy(cs_program *program) {
  if (program->job && jobs_process == os_process_id()) join_job(program); // a forked child has no such thread
  if (program->object.state && !program->object.device->unreachable) clReleaseProgram(program->object.state);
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
