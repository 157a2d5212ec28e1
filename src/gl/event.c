// An event's `state` is a fence. A profile adds two timestamps: llvmpipe's GL_TIME_ELAPSED reads 0 for
// compute.
#include "gl.h"

bool gl_event_mark(cs_event *event, cs_queue *queue, cs_error *error) {
  // Mesa's Zink can report a fence as passed too soon, if the commands before it had not been flushed.
  if (gl_state_of(&queue->object)->is_mesa) glFlush();
  event->object.state = glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
  return gl_check("make an event", error) && gl_queue_flush(queue, error);
}

bool gl_event_wait(cs_event *event, uint64_t nanoseconds, bool *done, cs_error *error) {
  GLenum result =
      glClientWaitSync(event->object.state, 0, nanoseconds < INT64_MAX / 2 ? nanoseconds : INT64_MAX / 2);
  *done = result != GL_TIMEOUT_EXPIRED;
  if (gl_state_of(&event->object)->has_reset_status && glGetGraphicsResetStatusARB() != GL_NO_ERROR) {
    return cs_fail(error, CS_ERROR_LOST, "the OpenGL context was reset" CS_LOST_ADVICE);
  }
  return gl_check("wait", error);
}

bool gl_profile_begin(cs_event *event, cs_error *error) {
  glGenQueries(2, event->queries);
  glQueryCounter(event->queries[0], GL_TIMESTAMP);
  return gl_check("start a timer", error);
}

bool gl_profile_end(cs_event *event, cs_queue *queue, cs_error *error) {
  glQueryCounter(event->queries[1], GL_TIMESTAMP);
  return gl_event_mark(event, queue, error);
}

// The time is kept, since queries do not outlive their context as other objects can.
bool gl_profile_time(cs_event *event, uint64_t *nanoseconds, cs_error *error) {
  *nanoseconds = event->nanoseconds;
  if (!event->queries[0]) return true;
  GLuint64 start = 0;
  GLuint64 end = 0;
  gl_device_state *state = gl_state_of(&event->object);
  if (state->has_query_buffer)
    gl_bind_buffer(state, GL_QUERY_BUFFER, 0); // or a caller's would get the answers
  glGetQueryObjectui64v(event->queries[0], GL_QUERY_RESULT, &start);
  glGetQueryObjectui64v(event->queries[1], GL_QUERY_RESULT, &end);
  *nanoseconds = event->nanoseconds = end > start ? end - start : 0;
  glDeleteQueries(2, event->queries);
  event->queries[0] = event->queries[1] = 0;
  return gl_check("time the command", error);
}

void gl_event_destroy(cs_event *event) {
  if (event->queries[0]) glDeleteQueries(2, event->queries);
  if (event->object.state) glDeleteSync(event->object.state);
}
