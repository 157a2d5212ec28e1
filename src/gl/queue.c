// A context is one stream of commands, which all of a device's queues share.
#include "gl.h"

bool gl_queue_create(cs_queue *queue, cs_error *error) {
  (void)queue, (void)error;
  return true;
}

bool gl_queue_flush(cs_queue *queue, cs_error *error) {
  (void)queue, (void)error;
  glFlush();
  return true;
}

bool gl_queue_finish(cs_queue *queue, cs_error *error) {
  (void)queue, (void)error;
  glFinish();
  return true;
}
