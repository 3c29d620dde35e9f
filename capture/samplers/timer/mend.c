#include "capture/samplers/timer/mend.h"

#include <errno.h>
#include <glib.h>
#include <linux/net.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/os/file.h"
#include "capture/target/clock.h"
#include "capture/target/tasks.h"

#define FIRST_RESTART_CODE 512 // the kernel's ERESTARTSYS, up to ERESTART_RESTARTBLOCK
#define LAST_RESTART_CODE 516
#define MEMORY_DEVICES 1	 // the major number of /dev/zero and /dev/urandom
#define KERNEL_LOG 11		 // the minor number of /dev/kmsg, which gives one line at a time
#define LONGEST_CALL 0x7ffff000U // bytes that the kernel moves at once
#define LONGEST_TIMEOUT INT32_MAX
#define SOCKETCALL 102 // on i386

// Calls that some processors or older headers lack.
#ifndef SYS_epoll_wait
#define SYS_epoll_wait NO_CALL
#endif
#ifndef SYS_accept
#define SYS_accept NO_CALL
#endif
#ifndef SYS_semop
#define SYS_semop NO_CALL
#define SYS_semtimedop NO_CALL
#endif
#define EVERYWHERE_IO_URING_ENTER 426
#define EVERYWHERE_PIDFD_OPEN 434
#define EVERYWHERE_PIDFD_GETFD 438
#define EVERYWHERE_EPOLL_PWAIT2 441

// Flags of io_uring_enter: it has the first, and neither of the others, with a plain timeout.
#define RING_HAS_ARGUMENTS 0x08
#define RING_TIME_IS_ABSOLUTE 0x20
#define RING_ARGUMENTS_ARE_REGISTERED 0x40

enum layout {
	NO_BYTES,
	BUFFER,	 // descriptor, address, size
	VECTOR,	 // descriptor, iovecs, their number
	MESSAGE, // descriptor, msghdr, flags
	RANDOM,	 // address, size
	COPY,	 // two descriptors, offset, size
};

enum transfer {
	READS = 1,
	RECEIVES,
	WRITES,
};

enum timeout {
	MILLISECONDS = 1,
	TIMESPEC,     // of two words
	TIMESPEC_64,  // even in a 32-bit program
	OF_RING,      // a TIMESPEC_64 that io_uring's further arguments point to
	OF_RECEIVING, // the socket's option, if the descriptor is a socket
	OF_SENDING,
};

static const struct fragile_call {
	long numbers[2]; // ours, and i386's
	enum layout layout;
	enum transfer transfer;
	enum timeout timeout;
	unsigned timeout_argument;
	int timeout_result;
} fragile_calls[] = {
	{ { SYS_read, 3 }, BUFFER, READS, OF_RECEIVING, 0, -EAGAIN },
	{ { SYS_write, 4 }, BUFFER, WRITES, OF_SENDING, 0, -EAGAIN },
	{ { SYS_recvfrom, 371 }, BUFFER, RECEIVES, OF_RECEIVING, 0, -EAGAIN },
	{ { SYS_sendto, 369 }, BUFFER, WRITES, OF_SENDING, 0, -EAGAIN },
	{ { SYS_pread64, NO_CALL }, BUFFER, READS }, // of devices that have no position
	{ { SYS_readv, 145 }, VECTOR, READS, OF_RECEIVING, 0, -EAGAIN },
	{ { SYS_writev, 146 }, VECTOR, WRITES, OF_SENDING, 0, -EAGAIN },
	{ { SYS_recvmsg, 372 }, MESSAGE, RECEIVES, OF_RECEIVING, 0, -EAGAIN },
	{ { SYS_sendmsg, 370 }, MESSAGE, WRITES, OF_SENDING, 0, -EAGAIN },
	{ { SYS_getrandom, 355 }, RANDOM },
	{ { SYS_sendfile, 239 }, COPY, WRITES, OF_SENDING, 0, -EAGAIN },
	{ { SYS_epoll_wait, 256 }, .timeout = MILLISECONDS, 3 },
	{ { SYS_epoll_pwait, 319 }, .timeout = MILLISECONDS, 3 },
	{ { EVERYWHERE_EPOLL_PWAIT2, EVERYWHERE_EPOLL_PWAIT2 }, .timeout = TIMESPEC_64, 3 },
	{ { SYS_rt_sigtimedwait, 177 }, .timeout = TIMESPEC, 2, -EAGAIN },
	{ { NO_CALL, 421 }, .timeout = TIMESPEC_64, 2, -EAGAIN }, // rt_sigtimedwait_time64
	{ { SYS_semtimedop, NO_CALL }, .timeout = TIMESPEC, 3, -EAGAIN },
	{ { NO_CALL, 420 }, .timeout = TIMESPEC_64, 3, -EAGAIN }, // semtimedop_time64
	{ { SYS_io_getevents, 247 }, .timeout = TIMESPEC, 4 },
	{ { EVERYWHERE_IO_URING_ENTER, EVERYWHERE_IO_URING_ENTER }, .timeout = OF_RING, 4, -ETIME },
	{ { SYS_semop, 117 } }, // i386's ipc
	{ { SYS_accept, NO_CALL }, .timeout = OF_RECEIVING, 0, -EAGAIN },
	{ { NO_CALL, SOCKETCALL } },
	{ { SYS_accept4, 364 }, .timeout = OF_RECEIVING, 0, -EAGAIN },
	{ { SYS_connect, 362 } },
	{ { SYS_recvmmsg, 337 }, .timeout = OF_RECEIVING, 0, -EAGAIN },
	{ { SYS_sendmmsg, 345 }, .timeout = OF_SENDING, 0, -EAGAIN },
};

static const struct fragile_call *find_kind(long number, bool is_32_bit)
{
	for (size_t i = 0; number != NO_CALL && i < G_N_ELEMENTS(fragile_calls); i++)
		if (fragile_calls[i].numbers[is_32_bit] == number)
			return &fragile_calls[i];
	return NULL;
}

bool result_is_interruption(int64_t result)
{
	return result == -EINTR || (result <= -FIRST_RESTART_CODE && result >= -LAST_RESTART_CODE);
}

static bool read_word(pid_t tid, uint64_t array, uint64_t index, size_t size, uint64_t *word)
{
	*word = 0; // both processors are little-endian
	return task_read_memory(tid, array + index * size, word, size) == size;
}

static size_t word_size(const struct mend *mend)
{
	return mend->end.is_32_bit ? 4 : 8;
}

/** Returns 0 if it has none, or if the kernel does not lend us the socket. */
static int64_t socket_timeout(pid_t tid, int descriptor, int option)
{
	AUTO_CLOSE int process =
		(int)syscall(EVERYWHERE_PIDFD_OPEN, task_find_process(tid, NULL), 0);
	AUTO_CLOSE int copy = (int)syscall(EVERYWHERE_PIDFD_GETFD, process, descriptor, 0);
	struct timeval time;
	if (getsockopt(copy, SOL_SOCKET, option, &time, &(socklen_t){ sizeof(time) }) ||
	    time.tv_sec > LONGEST_TIMEOUT)
		return 0;
	return time.tv_sec * SECOND + (int64_t)time.tv_usec * 1000;
}

static bool is_of_socket(enum timeout timeout)
{
	return timeout == OF_RECEIVING || timeout == OF_SENDING;
}

static int64_t find_deadline(const struct mend *mend, pid_t tid, int64_t began)
{
	const struct fragile_call *kind = mend->kind;
	uint64_t argument = mend->call.arguments[kind->timeout_argument], seconds, nanoseconds;
	if (is_of_socket(kind->timeout)) {
		// Some sockets begin their timeout anew with each piece that they move.
		int option = kind->timeout == OF_SENDING ? SO_SNDTIMEO : SO_RCVTIMEO;
		int64_t timeout = mend->done ? 0 : socket_timeout(tid, (int)argument, option);
		return timeout ? began + timeout : 0;
	}
	uint64_t ring_flags =
		mend->call.arguments[3] &
		(RING_HAS_ARGUMENTS | RING_TIME_IS_ABSOLUTE | RING_ARGUMENTS_ARE_REGISTERED);
	if (kind->timeout == OF_RING &&
	    (ring_flags != RING_HAS_ARGUMENTS || !read_word(tid, argument, 2, 8, &argument)))
		return 0;
	if (kind->timeout == MILLISECONDS)
		return (int32_t)argument < 0 ? 0 : began + (int32_t)argument * MILLISECOND;
	size_t size = kind->timeout == TIMESPEC ? word_size(mend) : 8;
	if (!kind->timeout || !read_word(tid, argument, 0, size, &seconds) ||
	    !read_word(tid, argument, 1, size, &nanoseconds) || seconds > LONGEST_TIMEOUT)
		return 0;
	return began + (int64_t)seconds * SECOND + (uint32_t)nanoseconds;
}

/** Before Linux 5.15 the protocol of every local socket is "UNIX", so its table is asked. */
static bool is_local_stream(pid_t tid, const char *path, const char *protocol)
{
	struct stat socket;
	if (!g_str_equal(protocol, "UNIX") || stat(path, &socket))
		return g_str_equal(protocol, "UNIX-STREAM");
	g_autofree char *table = task_read(tid, "net/unix", NULL);
	// The columns are the address, references, protocol, flags, type, state and inode.
	g_autofree char *row = g_strdup_printf("^\\S+( \\S+){3} %04X \\S+ +%ju( |$)", SOCK_STREAM,
					       (uintmax_t)socket.st_ino);
	return table && g_regex_match_simple(row, table, G_REGEX_MULTILINE | G_REGEX_RAW, 0);
}

/** Whether the call, left alone, would have gone on until all of its bytes were done. */
static bool wants_all(const struct mend *mend, pid_t tid)
{
	const struct fragile_call *kind = mend->kind;
	const uint64_t *arguments = mend->call.arguments;
	if (!kind->transfer)
		return kind->layout == RANDOM;
	g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", tid, (int)arguments[0]);
	if (kind->transfer == RECEIVES) {
		char protocol[32] = "";
		uint64_t flags = arguments[kind->layout == MESSAGE ? 2 : 3], control = 0;
		// Descriptors end a message early, and a plain call for the rest would drop the
		// next.
		if (kind->layout == MESSAGE)
			read_word(tid, arguments[1], 4, word_size(mend), &control);
		return (flags & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL &&
		       getxattr(path, "system.sockprotoname", protocol, sizeof(protocol) - 1) > 0 &&
		       (strstr(protocol, "TCP") ||
			(!control && is_local_stream(tid, path, protocol)));
	}
	struct stat file;
	if (stat(path, &file))
		return false;
	if (kind->transfer == READS)
		return S_ISCHR(file.st_mode) && major(file.st_rdev) == MEMORY_DEVICES &&
		       minor(file.st_rdev) != KERNEL_LOG;
	return kind->layout == COPY || S_ISSOCK(file.st_mode) || S_ISFIFO(file.st_mode) ||
	       S_ISCHR(file.st_mode);
}

/** Makes @rest a plain call for what is left of the first unfinished of some iovecs. */
static bool find_piece(const struct mend *mend, pid_t tid, uint64_t vector, uint64_t count,
		       struct call *rest)
{
	uint64_t skipped = mend->done, address, size;
	for (uint64_t i = 0; i < count; i++, skipped -= size) {
		if (!read_word(tid, vector, 2 * i + 1, word_size(mend), &size))
			return false;
		if (skipped >= size)
			continue;
		if (!read_word(tid, vector, 2 * i, word_size(mend), &address))
			return false;
		rest->arguments[1] = address + skipped;
		rest->arguments[2] = size - skipped;
		return true;
	}
	return false;
}

static bool shorten(const struct mend *mend, uint64_t *address, uint64_t *size)
{
	if (mend->done >= MIN(*size, LONGEST_CALL))
		return false;
	if (address)
		*address += mend->done;
	*size = MIN(*size, LONGEST_CALL) - mend->done;
	return true;
}

/** Returns false if nothing is left. */
static bool find_rest(const struct mend *mend, pid_t tid, struct call *rest)
{
	*rest = mend->done ? mend->call : mend->end.call;
	if (!mend->done)
		return true;
	uint64_t *arguments = rest->arguments, vector, count;
	bool writes = mend->kind->transfer == WRITES, is_32_bit = mend->end.is_32_bit;
	switch (mend->kind->layout) {
	case BUFFER:
		return shorten(mend, &arguments[1], &arguments[2]);
	case RANDOM:
		return shorten(mend, &arguments[0], &arguments[1]);
	case COPY:
		return shorten(mend, NULL, &arguments[3]);
	case VECTOR:
		rest->number = find_kind(writes ? SYS_write : SYS_read, false)->numbers[is_32_bit];
		return find_piece(mend, tid, arguments[1], arguments[2], rest);
	case MESSAGE:
		rest->number =
			find_kind(writes ? SYS_sendto : SYS_recvfrom, false)->numbers[is_32_bit];
		arguments[3] = arguments[2];
		arguments[4] = arguments[5] = 0;
		return read_word(tid, arguments[1], 2, word_size(mend), &vector) &&
		       read_word(tid, arguments[1], 3, word_size(mend), &count) &&
		       find_piece(mend, tid, vector, count, rest);
	default:
		return false;
	}
}

static void rewind_to(struct mend *mend, pid_t tid, const struct call *rest)
{
	registers_rewind(tid, &mend->end, rest);
	mend->state = MEND_REWOUND;
}

/** The call of its own, if any, that does the same as the socketcall @call. */
static struct call unwrap_socketcall(pid_t tid, const struct call *call)
{
	static const struct {
		long number;
		unsigned nr_arguments;
	} transfers[] = {
		[SYS_SEND] = { SYS_sendto, 4 },	    [SYS_RECV] = { SYS_recvfrom, 4 },
		[SYS_SENDTO] = { SYS_sendto, 6 },   [SYS_RECVFROM] = { SYS_recvfrom, 6 },
		[SYS_SENDMSG] = { SYS_sendmsg, 3 }, [SYS_RECVMSG] = { SYS_recvmsg, 3 },
	};
	uint64_t which = call->arguments[0];
	if (which >= G_N_ELEMENTS(transfers) || !transfers[which].nr_arguments)
		return *call;
	struct call plain = { find_kind(transfers[which].number, false)->numbers[true] };
	for (unsigned i = 0; i < transfers[which].nr_arguments; i++)
		if (!read_word(tid, call->arguments[1], i, 4, &plain.arguments[i]))
			return *call;
	return plain;
}

void mend_begin(struct mend *mend, pid_t tid, const struct registers *end, int64_t began)
{
	bool is_wrapped = end->is_32_bit && end->call.number == SOCKETCALL;
	struct call call = is_wrapped ? unwrap_socketcall(tid, &end->call) : end->call;
	const struct fragile_call *kind = find_kind(call.number, end->is_32_bit);
	if (mend->state || !kind || (end->result != -EINTR && (end->result <= 0 || !kind->layout)))
		return;
	struct mend fresh = {
		.done = MAX(end->result, 0), .kind = kind, .end = *end, .call = call
	};
	struct call rest;
	if (!find_rest(&fresh, tid, &rest))
		return;
	fresh.wants_all = wants_all(&fresh, tid);
	if (fresh.done && !fresh.wants_all)
		return;
	fresh.deadline = find_deadline(&fresh, tid, began);
	*mend = fresh;
	rewind_to(mend, tid, &rest);
}

static void finish(struct mend *mend, pid_t tid, int64_t result)
{
	registers_return(tid, &mend->end, mend->done ? (int64_t)mend->done : result);
	*mend = (struct mend){ 0 };
}

void mend_step(struct mend *mend, pid_t tid, const struct registers *now, bool must_end)
{
	if (mend->state == MEND_REWOUND) {
		mend->state = MEND_INSIDE;
		return;
	}
	int64_t result = now->result;
	if (result > 0 && mend->wants_all)
		mend->done += result;
	if (mend->done && is_of_socket(mend->kind->timeout))
		mend->deadline = 0;
	bool is_cut = mend->done ? !must_end && (result > 0 || result_is_interruption(result))
				 : result == -EINTR;
	struct call rest;
	if (!is_cut || !find_rest(mend, tid, &rest))
		finish(mend, tid, result);
	else if (mend->deadline && clock_now() >= mend->deadline)
		finish(mend, tid, mend->kind->timeout_result);
	else
		rewind_to(mend, tid, &rest);
}

void mend_cancel(struct mend *mend, pid_t tid)
{
	if (mend->state == MEND_REWOUND)
		finish(mend, tid, -EINTR);
}
