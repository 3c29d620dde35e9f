#include "base/os/sandbox_confine.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/futex.h>
#include <sched.h>
#include <seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/os/file.h"

/** The bytes that count against RLIMIT_DATA now, or 0 without /proc. */
static uint64_t data_size(void)
{
	char text[256] = "";
	uint64_t pages = 0;
	AUTO_CLOSE int fd = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
	if (fd_read_at(fd, text, sizeof(text) - 1, 0) > 0)
		sscanf(text, "%*s %*s %*s %*s %*s %" SCNu64, &pages);
	return pages * getpagesize();
}

static void lower_limit(int resource, rlim_t soft, rlim_t hard)
{
	struct rlimit now;
	if (getrlimit(resource, &now) == 0)
		setrlimit(resource,
			  &(struct rlimit){ MIN(soft, now.rlim_cur), MIN(hard, now.rlim_max) });
}

void sandbox_limit(const struct sandbox_job *job, pid_t parent)
{
	// The parent decides what Ctrl-C means, and its handlers must not run here.
	sigset_t blocked;
	sigfillset(&blocked);
	sigdelset(&blocked, SIGXCPU);
	signal(SIGXCPU, SIG_DFL);
	sigprocmask(SIG_SETMASK, &blocked, NULL);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != parent)
		_exit(1);

	rlim_t memory = data_size() + job->memory;
	lower_limit(RLIMIT_DATA, memory, memory);
	lower_limit(RLIMIT_CPU, job->seconds, job->seconds + 1);
	lower_limit(RLIMIT_CORE, 0, 0);
}

static int allow_if(scmp_filter_ctx filter, int call, struct scmp_arg_cmp condition)
{
	return seccomp_rule_add(filter, SCMP_ACT_ALLOW, call, 1, condition);
}

// The calls whose names hold a 64 are those of 32-bit machines. Elsewhere libseccomp skips them.
static int allow_basics(scmp_filter_ctx filter, int reply_fd)
{
	static const int harmless[] = {
		SCMP_SYS(brk),	       SCMP_SYS(munmap),	  SCMP_SYS(mremap),
		SCMP_SYS(madvise),     SCMP_SYS(mprotect),	  SCMP_SYS(pread64),
		SCMP_SYS(lseek),       SCMP_SYS(fstat),		  SCMP_SYS(close),
		SCMP_SYS(getpid),      SCMP_SYS(gettid),	  SCMP_SYS(clock_gettime),
		SCMP_SYS(sched_yield), SCMP_SYS(rt_sigprocmask),  SCMP_SYS(sigaltstack),
		SCMP_SYS(exit),	       SCMP_SYS(exit_group),	  SCMP_SYS(_llseek),
		SCMP_SYS(fstat64),     SCMP_SYS(clock_gettime64),
	};
	int status = 0;
	for (size_t i = 0; i < G_N_ELEMENTS(harmless) && !status; i++)
		status = seccomp_rule_add(filter, SCMP_ACT_ALLOW, harmless[i], 0);

	// Where there is an mmap2, mmap takes its arguments from memory, which a filter cannot see.
	int map = SCMP_SYS(mmap2) >= 0 ? SCMP_SYS(mmap2) : SCMP_SYS(mmap);
	const struct {
		int call;
		struct scmp_arg_cmp condition;
	} guarded[] = {
		{ SCMP_SYS(write), SCMP_A0(SCMP_CMP_EQ, reply_fd) },
		{ SCMP_SYS(read), SCMP_A0(SCMP_CMP_EQ, reply_fd) },
		// A shared mapping would be a way to write to a file.
		{ map, SCMP_A3(SCMP_CMP_MASKED_EQ, MAP_TYPE, MAP_PRIVATE) },
		// This is how glibc spells fstat().
		{ SCMP_SYS(newfstatat), SCMP_A3(SCMP_CMP_EQ, AT_EMPTY_PATH) },
		{ SCMP_SYS(fstatat64), SCMP_A3(SCMP_CMP_EQ, AT_EMPTY_PATH) },
		{ SCMP_SYS(statx), SCMP_A2(SCMP_CMP_EQ, AT_EMPTY_PATH | AT_NO_AUTOMOUNT) },
		{ SCMP_SYS(fcntl), SCMP_A1(SCMP_CMP_EQ, F_GETFD) },
		{ SCMP_SYS(fcntl64), SCMP_A1(SCMP_CMP_EQ, F_GETFD) },
		{ SCMP_SYS(tgkill), SCMP_A0(SCMP_CMP_EQ, getpid()) },
#ifdef __SANITIZE_ADDRESS__
		{ SCMP_SYS(write), SCMP_A0(SCMP_CMP_EQ, STDERR_FILENO) },
#endif
	};
	for (size_t i = 0; i < G_N_ELEMENTS(guarded) && !status; i++)
		status = allow_if(filter, guarded[i].call, guarded[i].condition);
	return status;
}

static int allow_threads(scmp_filter_ctx filter)
{
	static const int calls[] = { SCMP_SYS(futex),		SCMP_SYS(futex_time64),
				     SCMP_SYS(set_robust_list), SCMP_SYS(rseq),
				     SCMP_SYS(rt_sigaction),	SCMP_SYS(sched_getaffinity) };
	// A filter cannot see the flags of clone3. On ENOSYS, glibc uses clone instead.
	int status = seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(clone3), 0);
	for (size_t i = 0; i < G_N_ELEMENTS(calls) && !status; i++)
		status = seccomp_rule_add(filter, SCMP_ACT_ALLOW, calls[i], 0);
	unsigned flags_argument = seccomp_arch_native() == SCMP_ARCH_S390X;
	struct scmp_arg_cmp is_thread =
		SCMP_CMP(flags_argument, SCMP_CMP_MASKED_EQ, CLONE_THREAD, CLONE_THREAD);
	return status ?: allow_if(filter, SCMP_SYS(clone), is_thread);
}

// A lone thread waits only for a lock that another thread of the parent held during the fork, and
// would wait for ever. SIGSYS tells the parent to fork again.
static int forbid_waiting(scmp_filter_ctx filter, int futex)
{
	static const int waits[] = { FUTEX_WAIT, FUTEX_WAIT_BITSET };
	int status = allow_if(filter, futex, SCMP_A1(SCMP_CMP_MASKED_EQ, 15, FUTEX_WAKE));
	for (size_t i = 0; i < G_N_ELEMENTS(waits) && !status; i++)
		status = seccomp_rule_add(filter, SCMP_ACT_TRAP, futex, 1,
					  SCMP_A1(SCMP_CMP_MASKED_EQ, 15, waits[i]));
	return status;
}

int sandbox_confine(const struct sandbox_job *job, int reply_fd)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
	if (!filter)
		return ENOSYS;
	seccomp_attr_set(filter, SCMP_FLTATR_API_SYSRAWRC, 1);
	int status = allow_basics(filter, reply_fd);
	if (!status)
		status = job->threads ? allow_threads(filter)
				      : forbid_waiting(filter, SCMP_SYS(futex));
	if (!status && !job->threads)
		status = forbid_waiting(filter, SCMP_SYS(futex_time64));
	if (!status)
		status = seccomp_load(filter);
	seccomp_release(filter);
	return -status;
}
