#include "capture/samplers/timer/timeouts.h"

#include <errno.h>
#include <sys/syscall.h>

bool call_has_timed_out(const struct call *call, int64_t result)
{
	switch (call->number) {
#ifdef __x86_64__
	case SYS_poll:
		return !result && (int)call->arguments[2];
	case SYS_select:
		return !result;
	case SYS_epoll_wait:
#endif
	case SYS_epoll_pwait:
		return !result && (int)call->arguments[3];
#if CAN_TRACE
	case SYS_nanosleep:
	case SYS_clock_nanosleep:
	case SYS_ppoll:
	case SYS_pselect6:
		return !result;
#endif
	default:
		return result == -ETIMEDOUT;
	}
}
