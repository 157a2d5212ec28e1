#include "gl.h"

static void generate(cs_memory *buffer) {
  glGenBuffers(1, &buffer->object.name);
  gl_bind_buffer(gl_state_of(&buffer->object), GL_COPY_WRITE_BUFFER, buffer->object.name);
}

// On NVIDIA a sparse buffer would keep its speed in kernels that use over 400 MiB, where these halve theirs.
// But freeing one takes 23 ms for 64 MiB, and seconds for a GiB.
bool gl_buffer_create(cs_memory *buffer, cs_error *error) {
  GLsizeiptr size = (GLsizeiptr)cs_allocation_size(buffer);
  generate(buffer);
  // Given immutable storage, a driver does not move the buffer to the host after a few reads.
  if (gl_state_of(&buffer->object)->has_buffer_storage) {
    glBufferStorage(GL_COPY_WRITE_BUFFER, size, NULL, GL_DYNAMIC_STORAGE_BIT);
  } else {
    glBufferData(GL_COPY_WRITE_BUFFER, size, NULL, GL_DYNAMIC_COPY);
  }
  return gl_check("allocate a buffer", error);
}

bool gl_readback_create(cs_memory *readback, cs_error *error) {
  const GLbitfield mapping = GL_MAP_READ_BIT | GL_MAP_WRITE_BIT | GL_MAP_PERSISTENT_BIT | GL_MAP_COHERENT_BIT;
  GLsizeiptr size = (GLsizeiptr)cs_allocation_size(readback);
  generate(readback);
  if (!gl_state_of(&readback->object)->has_buffer_storage) {
    glBufferData(GL_COPY_WRITE_BUFFER, size, NULL, GL_STREAM_READ);
    return gl_check("allocate a readback", error);
  }
  glBufferStorage(GL_COPY_WRITE_BUFFER, size, NULL, mapping | GL_CLIENT_STORAGE_BIT);
  if (!gl_check("allocate a readback", error)) return false;
  readback->host = glMapBufferRange(GL_COPY_WRITE_BUFFER, 0, size, mapping);
  return gl_check("map a readback", error);
}

// OpenGL has one stream, so only mapped memory can reach a kernel that is running.
bool gl_report_buffer_create(cs_memory *buffer, cs_error *error) {
  if (!gl_state_of(&buffer->object)->has_buffer_storage) return gl_buffer_create(buffer, error);
  bool ok = gl_readback_create(buffer, error);
  buffer->coherent = buffer->host;
  return ok;
}
