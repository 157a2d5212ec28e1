#include "binding.h"

// (device) -> Queue
static int queue_new(lua_State *L) {
  cs_box *box = cs_box_push(L, CS_QUEUE);
  cs_error error;
  cs_device *device = cs_to_object(L, 1, CS_ONLY(CS_DEVICE), &error);
  return cs_box_fill(L, box, device ? cs_queue_new(device, &error) : NULL, &error);
}

// (queue)
static int flush(lua_State *L) {
  cs_error error;
  cs_queue *queue = cs_to_object(L, 1, CS_ONLY(CS_QUEUE), &error);
  return cs_push_status(L, queue && CS_CALL(queue->object.device, &error, queue_flush, queue), &error);
}

// (queue, seconds) -> whether its commands are done
static int queue_wait(lua_State *L) {
  cs_error error;
  bool done = false;
  cs_queue *queue = cs_to_object(L, 1, CS_ONLY(CS_QUEUE), &error);
  bool ok = queue && cs_queue_wait(queue, cs_check_timeout(L, 2), &done, &error);
  cs_check_interrupt(L, queue);
  return cs_push_done(L, ok, done, &error);
}

// (queue, event): its later commands wait for the event.
static int follow(lua_State *L) {
  cs_error error;
  cs_queue *queue = cs_to_object(L, 1, CS_ONLY(CS_QUEUE), &error);
  cs_event *event = queue ? cs_to_object(L, 2, CS_ONLY(CS_SYNC_EVENT), &error) : NULL;
  return cs_push_status(L, event && cs_queue_follow(queue, event, &error), &error);
}

// (queue, size) -> its report buffer
static int report_buffer(lua_State *L) {
  uint64_t size = cs_check_size(L, 2);
  luaL_argcheck(L, size > CS_REPORT_COUNTERS_SIZE && size % 4 == 0, 2, "not a number of words");
  cs_box *box = cs_box_push(L, CS_BUFFER);
  cs_error error;
  cs_queue *queue = cs_to_object(L, 1, CS_ONLY(CS_QUEUE), &error);
  return cs_box_fill(L, box, queue ? cs_report_buffer(queue, size, &error) : NULL, &error);
}

const luaL_Reg cs_queue_functions[] = {{"queue", queue_new},
                                       {"flush", flush},
                                       {"queue_wait", queue_wait},
                                       {"follow", follow},
                                       {"report_buffer", report_buffer},
                                       {NULL, NULL}};
