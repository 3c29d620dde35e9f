// The names by which a recorder tells of waiting, and by which readers know it again. They are
// stored in archives, so they never change.
#pragma once

#define EVENT_BLOCKED "off-cpu"
#define EVENT_RUNNABLE "runnable"
#define EVENT_WAKERS "wakers"
#define EVENT_WALL "wall" // not stored: see analyze/events/wall.h

// A sample of EVENT_WAKERS ends at the very time at which a sample of EVENT_BLOCKED does, of the
// thread whose ID is its label.
#define LABEL_WOKE "woke"

#define LABEL_LOCK "futex"
#define LABEL_QUOTA "throttled-by" // the cgroup

// On the last part of a wait, if its end was seen.
#define LABEL_ENDED_BY "ended-by"
#define ENDED_BY_THREAD "thread" // of the target
#define ENDED_BY_EXIT "exit"	 // of its process
#define ENDED_BY_TIMER "timer"
#define ENDED_BY_INTERRUPT "interrupt"
#define ENDED_BY_OUTSIDER "outsider" // and after a space its name, if that is known
#define ENDED_BY_OTHER "other"	     // one of those three, for all that the sampler could see
#define ENDED_BY_UNKNOWN "unknown"

// Frames that stand for no code.
#define FRAME_NAME_RUNNING "[running]"
#define FRAME_NAME_RUNNABLE "[runnable]"
#define FRAME_NAME_THROTTLED "[runnable: throttled by cgroup quota]"
#define FRAME_NAME_BLOCKED "[blocked]"
#define FRAME_NAME_NEW_THREAD "[new thread]"
#define FRAME_NAME_OWN_COST "[opar]"
