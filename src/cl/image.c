// Images and samplers.
#include "cl.h"

static cl_image_format format_of(cs_format format) {
  static const cl_channel_order orders[] = {[1] = CL_R, [2] = CL_RG, [4] = CL_RGBA};
  static const cl_channel_type types[CS_SCALAR_COUNT] = {
      [CS_UNORM8] = CL_UNORM_INT8,   [CS_UNORM16] = CL_UNORM_INT16, [CS_HALF] = CL_HALF_FLOAT,
      [CS_FLOAT] = CL_FLOAT,         [CS_UINT8] = CL_UNSIGNED_INT8, [CS_INT] = CL_SIGNED_INT32,
      [CS_UINT] = CL_UNSIGNED_INT32, [CS_SNORM8] = CL_SNORM_INT8,   [CS_SNORM16] = CL_SNORM_INT16,
      [CS_INT8] = CL_SIGNED_INT8,    [CS_INT16] = CL_SIGNED_INT16,  [CS_UINT16] = CL_UNSIGNED_INT16};
  return (cl_image_format){orders[format.channels], types[format.scalar]};
}

static cl_mem_object_type type_of(unsigned dimensions) {
  return dimensions == 3 ? CL_MEM_OBJECT_IMAGE3D : CL_MEM_OBJECT_IMAGE2D;
}

bool cl_image_supported(cs_device *device, cs_format format, unsigned dimensions) {
  enum { MAX_COUNT = 512 };
  const cl_device_state *state = device->object.state;
  cl_image_format wanted = format_of(format);
  cl_image_format listed[MAX_COUNT];
  cl_uint count = 0;
  if (!state->has_images || clGetSupportedImageFormats(state->context, CL_MEM_READ_WRITE, type_of(dimensions),
                                                       MAX_COUNT, listed, &count) != CL_SUCCESS) {
    return false;
  }
  for (cl_uint i = 0; i < count && i < MAX_COUNT; i++) {
    if (listed[i].image_channel_order == wanted.image_channel_order &&
        listed[i].image_channel_data_type == wanted.image_channel_data_type) {
      return true;
    }
  }
  return false;
}

bool cl_image_create(cs_memory *image, cs_error *error) {
  cl_image_format format =
      format_of(cl_is_padded(image) ? (cs_format){image->format.scalar, 4} : image->format);
  cl_image_desc shape = {.image_type = type_of(image->dimensions),
                         .image_width = image->extent[0],
                         .image_height = image->extent[1],
                         .image_depth = image->extent[2]};
  cl_int status;
  image->object.state =
      clCreateImage(cl_state_of(&image->object)->context, CL_MEM_READ_WRITE, &format, &shape, NULL, &status);
  return cl_check(status, "allocate an image", error);
}

bool cl_sampler_create(cs_sampler *sampler, cs_error *error) {
  static const cl_addressing_mode modes[] = {[CS_WRAP_CLAMP] = CL_ADDRESS_CLAMP_TO_EDGE,
                                             [CS_WRAP_REPEAT] = CL_ADDRESS_REPEAT,
                                             [CS_WRAP_MIRROR] = CL_ADDRESS_MIRRORED_REPEAT,
                                             [CS_WRAP_BORDER] = CL_ADDRESS_CLAMP};
  cl_int status;
  sampler->object.state =
      clCreateSampler(cl_state_of(&sampler->object)->context, sampler->normalized, modes[sampler->wrap],
                      sampler->linear ? CL_FILTER_LINEAR : CL_FILTER_NEAREST, &status);
  return cl_check(status, "make a sampler", error);
}
