// Large images are copied by a kernel, since NVIDIA's own command runs at a third of its memory's speed.
// Those in 3D are cleared by one too, which is a hundred times faster there.
#include "cl.h"

enum { MIN_SIZE = 1 << 20, GROUP_SIDE = 16, ROWS = 4, UNBUILT_USES = 8 };

// An item takes four rows. One that is past the last row does that row again.
static const char *const text =
    "#ifdef cl_khr_3d_image_writes\n"
    "#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable\n"
    "#endif\n"
    "#define AT(origin, k) (origin + (int4)(get_global_id(0), min((int)get_global_id(1) * 4 + k, size.y - "
    "1), "
    "get_global_id(2), 0)).AXES\n"
    "kernel void copy(write_only IMAGE target, int4 to, int4 size, read_only IMAGE source, int4 from) {\n"
    "  if (get_global_id(0) >= size.x || get_global_id(1) * 4 >= size.y) return;\n"
    "  PIXEL pixels[4];\n"
    "  for (int k = 0; k < 4; k++) pixels[k] = READ(source, AT(from, k));\n"
    "  for (int k = 0; k < 4; k++) WRITE(target, AT(to, k), pixels[k]);\n"
    "}\n"
    "kernel void clear(write_only IMAGE target, int4 to, int4 size, PIXEL colour) {\n"
    "  if (get_global_id(0) >= size.x || get_global_id(1) * 4 >= size.y) return;\n"
    "  for (int k = 0; k < 4; k++) WRITE(target, AT(to, k), colour);\n"
    "}\n";

// A kernel sees numbers and not bits. It would change a half's NaNs and the least signed normalised value,
// and only NVIDIA is known to pass every float through.
static bool copies_exactly(const cs_memory *image) {
  cs_scalar scalar = image->format.scalar;
  return scalar != CS_HALF && scalar != CS_SNORM8 && scalar != CS_SNORM16 &&
         (scalar != CS_FLOAT || cl_state_of(&image->object)->is_nvidia);
}

static bool can_blit(const cs_region *region) {
  const cs_memory *image = region->memory;
  return image->dimensions > 1 && cs_region_bytes(region) >= MIN_SIZE && !image->share &&
         !cs_is_cpu(image->object.device);
}

// A build can take a fifth of a second, so a program that moves an image only a few times is spared it. The
// kernels are null until then, and if it fails.
static const cl_blits *kernels_for(const cs_memory *image) {
  static const char *const classes[CL_PIXEL_CLASSES][2] = {{"float", "f"}, {"int", "i"}, {"uint", "ui"}};
  cl_device_state *state = cl_state_of(&image->object);
  cs_scalar scalar = image->format.scalar;
  size_t class = !cs_is_integer(scalar)                                        ? 0
                 : scalar == CS_INT8 || scalar == CS_INT16 || scalar == CS_INT ? 1
                                                                               : 2;
  cl_blits *kernels = &state->blits[image->dimensions - 2][class];
  if (kernels->uses > UNBUILT_USES || ++kernels->uses <= UNBUILT_USES) return kernels;
  char options[128];
  (void)snprintf(options, sizeof options,
                 "-DIMAGE=image%ud_t -DAXES=%s -DPIXEL=%s4 -DREAD=read_image%s -DWRITE=write_image%s",
                 image->dimensions, image->dimensions == 2 ? "xy" : "xyzw", classes[class][0],
                 classes[class][1], classes[class][1]);
  cl_program program =
      clCreateProgramWithSource(state->context, 1, (const char *[]){text}, (size_t[]){strlen(text)}, NULL);
  if (!program) return kernels;
  if (clBuildProgram(program, 1, &state->id, options, NULL, NULL) == CL_SUCCESS) {
    kernels->copy = clCreateKernel(program, "copy", NULL);
    kernels->clear = clCreateKernel(program, "clear", NULL);
  }
  clReleaseProgram(program);
  return kernels;
}

static bool set_triple(cl_kernel kernel, cl_uint index, const uint64_t values[3]) {
  cl_int4 vector = {{(cl_int)values[0], (cl_int)values[1], (cl_int)values[2], 0}};
  return clSetKernelArg(kernel, index, sizeof vector, &vector) == CL_SUCCESS;
}

static bool set_region(cl_kernel kernel, cl_uint index, const cs_region *region) {
  cl_mem image = region->memory->object.state;
  return clSetKernelArg(kernel, index, sizeof(cl_mem), (const void *)&image) == CL_SUCCESS &&
         set_triple(kernel, index + 1, region->origin);
}

static size_t whole_groups(uint64_t items) {
  return (items + GROUP_SIDE - 1) / GROUP_SIDE * GROUP_SIDE;
}

static bool run(cs_queue *queue, cl_kernel kernel, const cs_region *target) {
  const uint64_t *size = target->size;
  size_t items[] = {whole_groups(size[0]), whole_groups((size[1] + ROWS - 1) / ROWS), size[2]};
  return set_region(kernel, 0, target) && set_triple(kernel, 2, size) &&
         clEnqueueNDRangeKernel(queue->object.state, kernel, 3, NULL, items,
                                (size_t[]){GROUP_SIDE, GROUP_SIDE, 1}, 0, NULL,
                                cl_next_event(queue)) == CL_SUCCESS;
}

bool cl_copied_by_kernel(cs_queue *queue, const cs_region *target, const cs_region *source) {
  const cs_memory *image = target->memory;
  if (!can_blit(target) || !can_blit(source) || !copies_exactly(image) || image == source->memory ||
      image->dimensions != source->memory->dimensions) {
    return false;
  }
  cl_kernel kernel = kernels_for(image)->copy;
  return kernel && set_region(kernel, 3, source) && run(queue, kernel, target);
}

bool cl_cleared_by_kernel(cs_queue *queue, const cs_region *target, const void *colour) {
  cl_kernel kernel = can_blit(target) ? kernels_for(target->memory)->clear : NULL;
  return kernel && clSetKernelArg(kernel, 3, sizeof(cl_uint4), colour) == CL_SUCCESS &&
         run(queue, kernel, target);
}

void cl_blits_destroy(cl_device_state *state) {
  for (size_t i = 0; i < 2 * (size_t)CL_PIXEL_CLASSES; i++) {
    const cl_blits *kernels = &state->blits[i % 2][i / 2];
    if (kernels->copy) clReleaseKernel(kernels->copy);
    if (kernels->clear) clReleaseKernel(kernels->clear);
  }
}
