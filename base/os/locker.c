#include "base/os/locker.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/os/channel.h"
#include "base/os/file.h"

// A ticket is FIRST_TICKET + locker * MAX_SLOTS + slot, and a slot is a descriptor of the locker.
#define FIRST_TICKET (1 << 30)
#define MAX_SLOTS (1 << 16)
#define MAX_LOCKERS 4096
#define BATCH_SIZE 256

struct order {
	enum {
		ORDER_KEEP,
		ORDER_LEND,
		ORDER_CLOSE,
		ORDER_BATCH
	} kind;
	int slot;

	// Of a batch.
	unsigned long request; // for ioctl(), or 0 to read
	unsigned count;
	uint16_t slots[BATCH_SIZE];
};

static struct locker {
	int channel; // -1 in a forked child
	int room;
} lockers[MAX_LOCKERS];
static unsigned nr_lockers;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static int descriptor_limit(void)
{
	struct rlimit limit;
	return getrlimit(RLIMIT_NOFILE, &limit) ? FIRST_TICKET : MIN(limit.rlim_cur, FIRST_TICKET);
}

static struct locker_reading operate(int fd, unsigned long request)
{
	struct locker_reading reading = { 0 };
	if ((request ? ioctl(fd, request, 0) : read(fd, reading.words, sizeof(reading.words))) < 0)
		reading.error = errno;
	return reading;
}

static void serve_batch(int channel, const struct order *order)
{
	struct locker_reading readings[BATCH_SIZE];
	for (unsigned i = 0; i < order->count; i++)
		readings[i] = operate(order->slots[i], order->request);
	channel_send(channel, readings, order->count * sizeof(*readings), -1);
}

/** The parent may have threads, so this makes system calls only. */
static G_GNUC_NORETURN void serve(int channel, int limit)
{
	sigset_t all;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL); // Ctrl-C is for the parent, which still needs us
	prctl(PR_SET_NAME, "opar-locker");
	for (int fd = 0; fd < limit; fd++)
		if (fd != channel)
			close(fd);
	struct order order;
	for (int fd; channel_receive(channel, &order, sizeof(order), &fd);) {
		if (order.kind == ORDER_BATCH) {
			serve_batch(channel, &order);
			continue;
		}
		if (order.kind == ORDER_CLOSE)
			close(order.slot);
		channel_send(channel, &fd, sizeof(fd), order.kind == ORDER_LEND ? order.slot : -1);
	}
	_exit(EXIT_SUCCESS);
}

static void disown_lockers(void)
{
	pthread_mutex_init(&lock, NULL);
	for (unsigned i = 0; i < nr_lockers; i++) {
		fd_clear(&lockers[i].channel);
		lockers[i].room = 0;
	}
}

static bool add_locker(void)
{
	int limit = descriptor_limit();
	int ends[2];
	if (nr_lockers == MAX_LOCKERS ||
	    (!nr_lockers && pthread_atfork(NULL, NULL, disown_lockers)) ||
	    socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return false;
	pid_t child = fork();
	if (child == 0)
		serve(ends[1], limit);
	close(ends[1]);
	if (child < 0) {
		close(ends[0]);
		return false;
	}
	lockers[nr_lockers] = (struct locker){ ends[0], MIN(limit, MAX_SLOTS) - 1 };
	nr_lockers++;
	return true;
}

/** Returns the slot that @fd was given, or -1. *@loan gets what is lent. */
static int ask(const struct locker *locker, struct order order, int fd, int *loan)
{
	int slot = -1;
	if (channel_send(locker->channel, &order, sizeof(order), fd))
		channel_receive(locker->channel, &slot, sizeof(slot), loan);
	return slot;
}

static int hand_over(int fd)
{
	unsigned i = 0;
	while (i < nr_lockers && !lockers[i].room)
		i++;
	if (i == nr_lockers && !add_locker())
		return fd;
	int slot = ask(&lockers[i], (struct order){ ORDER_KEEP }, fd, NULL);
	if (slot < 0)
		return fd;
	lockers[i].room--;
	close(fd);
	return FIRST_TICKET + (int)i * MAX_SLOTS + slot;
}

/** A new descriptor has the lowest free number, which thus tells how many are in use. */
static bool is_scarce(int fd)
{
	return fd > descriptor_limit() / 2 && (!fd_raise_limit() || fd > descriptor_limit() / 2);
}

int locker_deposit(int fd)
{
	int cause = errno;
	if (is_scarce(fd)) {
		pthread_mutex_lock(&lock);
		fd = hand_over(fd);
		pthread_mutex_unlock(&lock);
	}
	errno = cause;
	return fd;
}

static struct locker *locker_of(int ticket)
{
	return &lockers[(ticket - FIRST_TICKET) / MAX_SLOTS];
}

int locker_borrow(int ticket, int *loan)
{
	if (ticket < FIRST_TICKET)
		return ticket;
	fd_clear(loan);
	pthread_mutex_lock(&lock);
	ask(locker_of(ticket), (struct order){ ORDER_LEND, ticket % MAX_SLOTS }, -1, loan);
	pthread_mutex_unlock(&lock);
	return *loan;
}

static int ticket_at(const GArray *array, size_t offset, unsigned index)
{
	size_t size = g_array_get_element_size((GArray *)array);
	return G_STRUCT_MEMBER(int, array->data, index *size + offset);
}

/** Does the tickets from @first on that are of its locker, and returns how many that was. */
static unsigned run_batch(const GArray *array, size_t offset, unsigned first, unsigned long request,
			  struct locker_reading *readings)
{
	const struct locker *locker = locker_of(ticket_at(array, offset, first));
	struct order order = { ORDER_BATCH, .request = request };
	while (order.count < MIN(BATCH_SIZE, array->len - first)) {
		int ticket = ticket_at(array, offset, first + order.count);
		if (ticket < FIRST_TICKET || locker_of(ticket) != locker)
			break;
		readings[order.count].error = EPIPE;
		order.slots[order.count++] = ticket % MAX_SLOTS;
	}
	pthread_mutex_lock(&lock);
	if (channel_send(locker->channel, &order, sizeof(order), -1))
		channel_receive(locker->channel, readings, order.count * sizeof(*readings), NULL);
	pthread_mutex_unlock(&lock);
	return order.count;
}

static struct locker_reading *operate_all(const GArray *array, size_t offset, unsigned long request)
{
	struct locker_reading *readings = g_new0(struct locker_reading, array->len);
	for (unsigned i = 0; i < array->len;) {
		int ticket = ticket_at(array, offset, i);
		if (ticket < FIRST_TICKET)
			readings[i++] = operate(ticket, request);
		else
			i += run_batch(array, offset, i, request, readings + i);
	}
	return readings;
}

void locker_control_all(const GArray *array, size_t offset, unsigned long request)
{
	g_free(operate_all(array, offset, request));
}

struct locker_reading *locker_read_all(const GArray *array, size_t offset)
{
	return operate_all(array, offset, 0);
}

void locker_discard(int *ticket)
{
	if (*ticket < FIRST_TICKET) {
		fd_clear(ticket);
		return;
	}
	int cause = errno;
	struct locker *locker = locker_of(*ticket);
	pthread_mutex_lock(&lock);
	ask(locker, (struct order){ ORDER_CLOSE, fd_steal(ticket) % MAX_SLOTS }, -1, NULL);
	locker->room += locker->channel >= 0;
	pthread_mutex_unlock(&lock);
	errno = cause;
}

int locker_withdraw(int *ticket)
{
	if (*ticket < FIRST_TICKET)
		return fd_steal(ticket);
	int fd = -1;
	locker_borrow(*ticket, &fd);
	locker_discard(ticket);
	return fd;
}
