// SyncEvents and ProfileEvents.
#include "binding.h"

// (queue[, the readback that it has just started, whose event then serves]) -> SyncEvent
static int sync_event(lua_State *L) {
  bool has_readback = !lua_isnoneornil(L, 2);
  cs_box *box = cs_box_push(L, CS_SYNC_EVENT);
  cs_error error;
  cs_queue *queue = cs_to_object(L, 1, CS_ONLY(CS_QUEUE), &error);
  const cs_object *readback = has_readback ? cs_to_object(L, 2, CS_ONLY(CS_READBACK), &error) : NULL;
  cs_event *last = readback ? (cs_event *)readback->parent : NULL;
  if (last && last->status == CS_EVENT_SUBMITTED)
    return cs_box_fill(L, box, cs_event_share(last, &error), &error);
  return cs_box_fill(L, box, queue ? cs_sync_event_new(queue, &error) : NULL, &error);
}

// (event or readback, seconds, whether the caller will give up in time) -> whether it is done
static int event_wait(lua_State *L) {
  cs_error error;
  bool done = false;
  uint64_t timeout = cs_check_timeout(L, 2);
  unsigned kinds = CS_ONLY(CS_SYNC_EVENT) | CS_ONLY(CS_PROFILE_EVENT) | CS_ONLY(CS_READBACK);
  cs_object *object = cs_to_object(L, 1, kinds, &error);
  if (object && object->kind == CS_SYNC_EVENT && lua_toboolean(L, 3)) {
    cs_event_status status = ((cs_event *)object)->status;
    if (status == CS_EVENT_OPEN || status == CS_EVENT_DEFERRED) { // only this thread could end it
      os_sleep(timeout);
      timeout = 0;
    }
  }
  bool ok =
      object && (object->kind == CS_READBACK ? cs_readback_wait((cs_memory *)object, timeout, &done, &error)
                                             : cs_event_wait((cs_event *)object, timeout, &done, &error));
  cs_check_interrupt(L, object);
  return cs_push_done(L, ok, done, &error);
}

// (queue) -> a ProfileEvent that times the queue's commands until profile_end
static int profile_begin(lua_State *L) {
  cs_box *box = cs_box_push(L, CS_PROFILE_EVENT);
  cs_error error;
  cs_queue *queue = cs_to_object(L, 1, CS_ONLY(CS_QUEUE), &error);
  return cs_box_fill(L, box, queue ? cs_profile_begin(queue, &error) : NULL, &error);
}

// (event)
static int profile_end(lua_State *L) {
  cs_error error;
  cs_event *event = cs_to_object(L, 1, CS_ONLY(CS_PROFILE_EVENT), &error);
  return cs_push_status(L, event && cs_profile_end((cs_queue *)event->object.parent, event, &error), &error);
}

// (an event that is done) -> nanoseconds
static int profile_time(lua_State *L) {
  cs_error error;
  uint64_t nanoseconds = 0;
  cs_event *event = cs_to_object(L, 1, CS_ONLY(CS_PROFILE_EVENT), &error);
  if (!event || !CS_CALL(event->object.device, &error, profile_time, event, &nanoseconds)) {
    return cs_push_failure(L, &error);
  }
  lua_pushinteger(L, (lua_Integer)nanoseconds);
  return 1;
}

// (device) -> SyncEvent
static int user_event(lua_State *L) {
  cs_box *box = cs_box_push(L, CS_SYNC_EVENT);
  cs_error error;
  cs_device *device = cs_to_object(L, 1, CS_ONLY(CS_DEVICE), &error);
  return cs_box_fill(L, box, device ? cs_user_event_new(device, &error) : NULL, &error);
}

// (user event, whether it is completed and not failed)
static int user_event_end(lua_State *L) {
  cs_error error;
  cs_event *event = cs_to_object(L, 1, CS_ONLY(CS_SYNC_EVENT), &error);
  return cs_push_status(L, event && cs_user_event_end(event, lua_toboolean(L, 2), &error), &error);
}

// (readback) -> whether its copy was behind a user event that failed
static int was_dropped(lua_State *L) {
  cs_error ignored;
  const cs_object *readback = cs_to_object(L, 1, CS_ONLY(CS_READBACK), &ignored);
  lua_pushboolean(L,
                  readback && readback->parent && ((cs_event *)readback->parent)->status == CS_EVENT_FAILED);
  return 1;
}

// (queue) -> whether a user event holds its commands back, so that they may yet be dropped
static int is_held_back(lua_State *L) {
  cs_error ignored;
  const cs_queue *queue = cs_to_object(L, 1, CS_ONLY(CS_QUEUE), &ignored);
  lua_pushboolean(L, queue && queue->blocked);
  return 1;
}

const luaL_Reg cs_event_functions[] = {{"sync_event", sync_event},         {"event_wait", event_wait},
                                       {"profile_begin", profile_begin},   {"profile_end", profile_end},
                                       {"profile_time", profile_time},     {"user_event", user_event},
                                       {"user_event_end", user_event_end}, {"was_dropped", was_dropped},
                                       {"is_held_back", is_held_back},     {NULL, NULL}};
