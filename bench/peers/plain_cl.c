#define CL_TARGET_OPENCL_VERSION 120
#include "plain.h"

#include <CL/cl.h>

static cl_context context;
static cl_command_queue queue;
static cl_kernel kernel, kernels[2];
static cl_mem buffers[2];

static bool open_device(void) {
  cl_platform_id platforms[16];
  cl_uint count = 0;
  cl_device_id device = NULL;
  clGetPlatformIDs(16, platforms, &count);
  for (cl_uint i = 0; i < count && !device; i++)
    clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_GPU, 1, &device, NULL);
  bool on_gpu = device;
  for (cl_uint i = 0; i < count && !device; i++)
    clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 1, &device, NULL);
  require(device, "find a device");
  context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  queue = clCreateCommandQueue(context, device, 0, NULL);
  for (int i = 0; i < 2; i++) {
    cl_program program =
        clCreateProgramWithSource(context, 1, (const char *[]){read_source("bench/saxpy.cl")}, NULL, NULL);
    require(clBuildProgram(program, 1, &device, "", NULL, NULL) == CL_SUCCESS, "build");
    kernel = kernels[i] = clCreateKernel(program, "saxpy", NULL);
  }
  return on_gpu;
}

static void use_kernel(bool second) {
  kernel = kernels[second];
}

static void make_buffers(size_t size) {
  for (int i = 0; i < 2; i++) {
    if (buffers[i]) clReleaseMemObject(buffers[i]);
    buffers[i] = clCreateBuffer(context, CL_MEM_READ_WRITE, size, NULL, NULL);
    require(
        !clEnqueueFillBuffer(queue, buffers[i], &(float){(float)i}, sizeof(float), 0, size, 0, NULL, NULL),
        "fill");
  }
}

static void run_saxpy(size_t count, unsigned axes, bool swapped, float a) {
  clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffers[swapped]);
  clSetKernelArg(kernel, 1, sizeof(cl_mem), &buffers[!swapped]);
  clSetKernelArg(kernel, 2, sizeof a, &a);
  require(!clEnqueueNDRangeKernel(queue, kernel, axes, NULL, (size_t[]){count, 1}, (size_t[]){256, 1}, 0,
                                  NULL, NULL),
          "run");
}

static void finish(void) {
  clFinish(queue);
}
