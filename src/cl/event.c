// A profile keeps the event of its first command in `start`, and that of its last in `state`.
#include "cl.h"

enum { MAX_SLEEP_NANOSECONDS = 1000000 };

cl_event *cl_next_event(cs_queue *queue) {
  cs_event *profile = queue->profile;
  if (!profile) return NULL;
  if (!profile->start) return (cl_event *)&profile->start;
  if (profile->object.state) clReleaseEvent(profile->object.state);
  profile->object.state = NULL;
  return (cl_event *)&profile->object.state;
}

bool cl_event_mark(cs_event *event, cs_queue *queue, cs_error *error) {
  cl_int status = clEnqueueMarkerWithWaitList(queue->object.state, 0, NULL, (cl_event *)&event->object.state);
  return cl_check_wait(status, "make an event", error) && cl_queue_flush(queue, error);
}

static cl_event last_event(const cs_event *event) {
  return event->object.state ? event->object.state : event->start;
}

// OpenCL has no wait with a time-out, so this polls.
bool cl_event_wait(cs_event *event, uint64_t nanoseconds, bool *done, cs_error *error) {
  for (uint64_t start = os_nanoseconds();;) {
    cl_int state = CL_COMPLETE;
    cl_int status =
        clGetEventInfo(last_event(event), CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
    if (!cl_check_wait(status, "wait", error)) return false;
    if (state == CL_OUT_OF_RESOURCES) return cl_check_wait(state, "wait", error);
    if (state < 0) return cs_fail(error, CS_ERROR_LOST, "a command failed (status %d)" CS_LOST_ADVICE, state);
    uint64_t waited = os_nanoseconds() - start;
    *done = state == CL_COMPLETE;
    // Only a real wait promises that the host sees what the commands wrote.
    if (*done) return cl_check_wait(clWaitForEvents(1, (cl_event[]){last_event(event)}), "wait", error);
    if (waited >= nanoseconds) return true;
    uint64_t sleep = waited / 64 < MAX_SLEEP_NANOSECONDS ? waited / 64 : MAX_SLEEP_NANOSECONDS;
    os_sleep(sleep);
  }
}

bool cl_profile_end(cs_event *event, cs_queue *queue, cs_error *error) {
  return event->start ? cl_queue_flush(queue, error) : cl_event_mark(event, queue, error);
}

bool cl_profile_time(cs_event *event, uint64_t *nanoseconds, cs_error *error) {
  *nanoseconds = 0;
  if (!event->start) return true; // the command had nothing to do
  cl_ulong start = 0;
  cl_ulong end = 0;
  cl_int status =
      clGetEventProfilingInfo(event->start, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL);
  if (!status)
    status = clGetEventProfilingInfo(last_event(event), CL_PROFILING_COMMAND_END, sizeof end, &end, NULL);
  if (end > start) *nanoseconds = end - start;
  return cl_check(status, "time the command", error);
}

void cl_event_destroy(cs_event *event) {
  if (event->start) clReleaseEvent(event->start);
  if (event->object.state) clReleaseEvent(event->object.state);
}
