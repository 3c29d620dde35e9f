// Does what a tracer could disturb, and exits with 1 and a message if it was. See the table of
// acts.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define FRAME __attribute__((noinline, used))
#define EXPECT(condition) expect(condition, #condition)
#define SIZE (4 << 20)

static volatile unsigned long sink;
static volatile sig_atomic_t nr_signals;
static char sent[SIZE], received[SIZE];

static void expect(int holds, const char *what)
{
	if (holds)
		return;
	perror(what);
	exit(1);
}

static double milliseconds(clockid_t clock)
{
	struct timespec now;
	clock_gettime(clock, &now);
	return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static inline __attribute__((always_inline)) void loop(unsigned long count)
{
	for (unsigned long i = 0; i < count; i++)
		sink += i;
}

static int is_within(double budget)
{
	return milliseconds(CLOCK_THREAD_CPUTIME_ID) < budget;
}

static void count_signal(int number)
{
	nr_signals++;
}

/** Waits so briefly and so often that many stops meet a call on its way in or out. */
static void waits(long budget)
{
	int epoll = epoll_create1(0);
	sigset_t none;
	sigemptyset(&none);
	for (int i = 0; is_within((double)budget); i++) {
		EXPECT(sigtimedwait(&none, NULL, &(struct timespec){ 0, 1000 }) < 0 &&
		       errno == EAGAIN);
		EXPECT(epoll_wait(epoll, &(struct epoll_event){ 0 }, 1, i % 100 == 0) == 0);
	}
}

static void reads(long count)
{
	int zero = open("/dev/zero", O_RDONLY);
	struct iovec halves[] = { { received, SIZE / 2 }, { received + SIZE / 2, SIZE / 2 } };
	for (long i = 0; i < count; i++) {
		received[SIZE - 1] = 1;
		EXPECT(read(zero, received, SIZE) == SIZE && !received[SIZE - 1]);
		received[SIZE - 1] = 1;
		EXPECT(readv(zero, halves, 2) == SIZE && !received[SIZE - 1]);
		EXPECT(getrandom(received, SIZE / 8, 0) == SIZE / 8);
	}
}

static void transfers(long count)
{
	int ends[2];
	EXPECT(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	for (int i = 0; i < SIZE; i++)
		sent[i] = (char)(i % 251);
	if (!fork()) {
		close(ends[0]);
		for (long i = 0; i < 3 * count; i++)
			EXPECT(recv(ends[1], received, SIZE, MSG_WAITALL) == SIZE &&
			       !memcmp(sent, received, SIZE));
		exit(0);
	}
	close(ends[1]);
	struct iovec parts[] = { { sent, 5 },
				 { sent + 5, SIZE / 2 - 5 },
				 { sent + SIZE / 2, SIZE / 2 } };
	struct msghdr message = { .msg_iov = parts, .msg_iovlen = 3 };
	for (long i = 0; i < count; i++) {
		EXPECT(write(ends[0], sent, SIZE) == SIZE);
		EXPECT(writev(ends[0], parts, 3) == SIZE);
		EXPECT(sendmsg(ends[0], &message, 0) == SIZE);
	}
	int status;
	EXPECT(wait(&status) > 0 && !status);
}

static void ignore_alarms(void)
{
	(void)signal(SIGALRM, SIG_IGN);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 20000 }, { 0, 20000 } }, NULL);
}

/** A signal that is ignored must neither end a wait nor, by restarting it, make it endless. */
static void timeout(long duration)
{
	ignore_alarms();
	pid_t waiter = getpid(), pest = fork();
	while (!pest)
		if (usleep(20000) || kill(waiter, SIGWINCH))
			exit(0);
	int epoll = epoll_create1(0);
	double start = milliseconds(CLOCK_MONOTONIC);
	EXPECT(epoll_wait(epoll, &(struct epoll_event){ 0 }, 1, (int)duration) == 0);
	EXPECT(milliseconds(CLOCK_MONOTONIC) - start >= (double)duration);
	(void)signal(SIGALRM, count_signal);
	EXPECT(epoll_wait(epoll, &(struct epoll_event){ 0 }, 1, -1) < 0 && errno == EINTR);
	EXPECT(nr_signals > 0);
	kill(pest, SIGKILL);
	alarm(0);
	nr_signals = 0;
}

static void wait_on_and_on(long duration)
{
	for (int epoll = epoll_create1(0);;)
		EXPECT(epoll_wait(epoll, &(struct epoll_event){ 0 }, 1, (int)duration) == 0);
}

static void socket_timeout(long duration)
{
	int ends[2];
	EXPECT(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	struct timeval time = { 0, duration * 1000 };
	EXPECT(!setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &time, sizeof(time)));
	ignore_alarms();
	double start = milliseconds(CLOCK_MONOTONIC);
	EXPECT(read(ends[0], received, 1) < 0 && errno == EAGAIN);
	EXPECT(milliseconds(CLOCK_MONOTONIC) - start >= (double)duration - 10);
}

/** By the kernel's numbers, which older headers lack. Exits with 77 if it has no such waits. */
static void ring_timeout(long duration)
{
	unsigned parameters[30] = { 0 };
	long ring = syscall(425, 1, parameters);
	if (ring < 0 || !(parameters[5] & 0x100))
		exit(77);
	unsigned long long time[] = { 0, duration * 1000000 },
			   arguments[] = { 0, 0, (unsigned long)time };
	ignore_alarms();
	double start = milliseconds(CLOCK_MONOTONIC);
	EXPECT(syscall(426, ring, 0, 1, 0x09, arguments, sizeof(arguments)) < 0 && errno == ETIME);
	EXPECT(milliseconds(CLOCK_MONOTONIC) - start >= (double)duration);
}

static void *write_out(void *unused)
{
	for (ssize_t done = 0, part; done < SIZE; done += part)
		EXPECT((part = write(STDOUT_FILENO, sent + done, SIZE - done)) > 0);
	exit(0);
}

/** Another thread than the one that takes signals writes, and goes on after a short write. */
static void flood(long unused)
{
	pthread_t thread;
	pthread_create(&thread, NULL, write_out, NULL);
	for (;;)
		pause();
}

static void signals(long count)
{
	(void)signal(SIGTRAP, count_signal);
	for (long i = 0; i < count; i++)
		(void)raise(SIGTRAP);
	EXPECT(nr_signals == count);
	(void)signal(SIGPROF, count_signal);
	setitimer(ITIMER_PROF, &(struct itimerval){ { 0, 10000 }, { 0, 10000 } }, NULL);
	while (nr_signals < count + 10)
		loop(1000);
}

static void *exec_subject(void *unused)
{
	execl("./prog", "./prog", "spin", "100", NULL);
	exit(1);
}

static void exec_in_thread(long unused)
{
	pthread_t thread;
	pthread_create(&thread, NULL, exec_subject, NULL);
	pause();
}

static void show_user(long unused)
{
	printf("user %d, %s\n", geteuid(), getenv("WORD"));
}

FRAME static void first(void)
{
	loop(50000);
}

FRAME static void second(void)
{
	loop(150000);
}

/** A fixed amount of work, with a call at which the scheduler likes to switch. */
static void mix(long rounds)
{
	for (long i = 0; i < rounds; i++) {
		first();
		second();
		milliseconds(CLOCK_THREAD_CPUTIME_ID);
	}
}

static void *rest(void *unused)
{
	pause();
	return NULL;
}

static void idle_threads(long count)
{
	pthread_t thread;
	for (long i = 0; i < count; i++)
		EXPECT(!pthread_create(&thread, NULL, rest, NULL));
}

static void doze(long duration)
{
	usleep(duration * 1000);
}

static const struct {
	const char *name;
	void (*run)(long number);
} acts[] = {
	{ "waits", waits },	      { "reads", reads },
	{ "transfers", transfers },   { "timeout", timeout },
	{ "signals", signals },	      { "exec", exec_in_thread },
	{ "user", show_user },	      { "mix", mix },
	{ "idle", idle_threads },     { "doze", doze },
	{ "socket", socket_timeout }, { "ring", ring_timeout },
	{ "flood", flood },	      { "linger", wait_on_and_on },
};

int main(int argc, char **argv)
{
	for (int i = 1; i + 1 < argc; i += 2) {
		size_t act = 0;
		while (strcmp(acts[act].name, argv[i]) != 0)
			EXPECT(++act < sizeof(acts) / sizeof(*acts));
		acts[act].run(strtol(argv[i + 1], NULL, 10));
	}
	return 0;
}
