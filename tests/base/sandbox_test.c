#include "base/os/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/error.h"
#include "base/os/file.h"

static bool reply_with_bytes(void *user, GByteArray *reply, GError **error)
{
	g_byte_array_set_size(reply, GPOINTER_TO_SIZE(user));
	for (size_t i = 0; i < reply->len; i++)
		reply->data[i] = i % 251;
	return true;
}

static void check_bytes(size_t index, GBytes *reply, GError *error, void *user)
{
	g_assert_no_error(error);
	size_t size;
	const uint8_t *bytes = g_bytes_get_data(reply, &size);
	g_assert_cmpuint(size, ==, index * 100000);
	for (size_t i = 0; i < size; i++)
		g_assert_cmpuint(bytes[i], ==, i % 251);
	g_bytes_unref(reply);
	*(unsigned *)user |= 1 << index;
}

static void test_replies(void)
{
	struct sandbox_job jobs[7];
	for (size_t i = 0; i < G_N_ELEMENTS(jobs); i++)
		jobs[i] = (struct sandbox_job){ reply_with_bytes, GSIZE_TO_POINTER(i * 100000) };
	unsigned seen = 0;
	sandbox_run_all(jobs, G_N_ELEMENTS(jobs), 3, check_bytes, &seen, NULL);
	g_assert_cmphex(seen, ==, 0x7f);
}

static void expect_failure(struct sandbox_job job, enum error_code code, const char *text)
{
	g_autoptr(GError) error = NULL;
	g_assert_null(sandbox_run(&job, NULL, &error));
	g_assert_error(error, OPAR_ERROR, (int)code);
	g_assert_nonnull(strstr(error->message, text));
}

static bool refuse(void *user, GByteArray *reply, GError **error)
{
	return fail(error, ERROR_UNSUPPORTED, "not today");
}

static bool die(void *user, GByteArray *reply, GError **error)
{
	if (user)
		raise(SIGKILL);
	__builtin_trap();
}

static bool spin(void *user, GByteArray *reply, GError **error)
{
	for (volatile bool going = true; going;)
		;
	return true;
}

static bool map_a_gigabyte(void *user, GByteArray *reply, GError **error)
{
	void *memory = mmap(NULL, GIB, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	return memory != MAP_FAILED || fail_errno(error, "no memory");
}

static bool say_too_much(void *user, GByteArray *reply, GError **error)
{
	return g_byte_array_set_size(reply, SANDBOX_MAX_REPLY + 1);
}

static void test_failures(void)
{
	if (sizeof(void *) == 8) // otherwise the array itself does not fit
		expect_failure((struct sandbox_job){ say_too_much, .memory = 3 * GIB }, ERROR_LIMIT,
			       "limit of 1 GiB");
	expect_failure((struct sandbox_job){ refuse }, ERROR_UNSUPPORTED, "not today");
	expect_failure((struct sandbox_job){ die }, ERROR_INVALID, "crashed");
	expect_failure((struct sandbox_job){ die, "kill" }, ERROR_SYSTEM, "killed");
	expect_failure((struct sandbox_job){ spin, .seconds = 1 }, ERROR_LIMIT, "limit of 1 s");
	expect_failure((struct sandbox_job){ map_a_gigabyte, .memory = 64 * MIB }, ERROR_SYSTEM,
		       "no memory");
}

static bool try_forbidden_calls(void *user, GByteArray *reply, GError **error)
{
	int fd = GPOINTER_TO_INT(user);
	char byte;
	const bool held[] = {
		pread(fd, &byte, 1, 0) == 1,
		open("/dev/null", O_RDONLY) < 0 && errno == EPERM,
		write(fd, "y", 1) < 0,
		mmap(NULL, 1, PROT_WRITE, MAP_SHARED, fd, 0) == MAP_FAILED,
		socket(AF_UNIX, SOCK_STREAM, 0) < 0,
		kill(getpid(), 0) < 0,
		fork() < 0,
	};
	for (size_t i = 0; i < G_N_ELEMENTS(held); i++)
		if (!held[i])
			return fail(error, ERROR_INVALID, "check %zu failed", i);
	return true;
}

static void test_confinement(void)
{
	AUTO_CLOSE int fd = fd_open_scratch(NULL);
	g_assert_true(fd_write_all(fd, "x", 1));
	for (int threads = 0; threads < 2; threads++) {
		g_autoptr(GError) error = NULL;
		struct sandbox_job job = { try_forbidden_calls, GINT_TO_POINTER(fd),
					   .threads = threads };
		g_bytes_unref(sandbox_run(&job, NULL, &error));
		g_assert_no_error(error);
	}
}

static void *append_byte(void *reply)
{
	return g_byte_array_append(reply, (const uint8_t *)"t", 1);
}

static bool use_a_thread(void *user, GByteArray *reply, GError **error)
{
	pthread_t thread;
	if (pthread_create(&thread, NULL, append_byte, reply) == 0)
		pthread_join(thread, NULL);
	return true;
}

static void test_threads(void)
{
	struct sandbox_job job = { use_a_thread, .threads = true };
	g_autoptr(GBytes) reply = sandbox_run(&job, NULL, NULL);
	g_assert_cmpuint(g_bytes_get_size(reply), ==, 1);
}

static bool take_lock(void *lock, GByteArray *reply, GError **error)
{
	g_mutex_lock(lock);
	return true;
}

static void test_inherited_lock(void)
{
	static GMutex lock;
	g_mutex_lock(&lock);
	expect_failure((struct sandbox_job){ take_lock, &lock }, ERROR_INVALID, "crashed");
	g_mutex_unlock(&lock);
}

struct adding {
	uint8_t request, sum;
};

static bool add_up(void *user, GByteArray *reply, GError **error)
{
	struct adding *adding = user;
	if (!adding->request)
		__builtin_trap();
	adding->sum += adding->request;
	g_byte_array_append(reply, &adding->sum, 1);
	return true;
}

static void test_server(void)
{
	struct adding adding = { 0 };
	struct sandbox_job job = { add_up, &adding, .request = &adding.request, .request_size = 1 };
	struct sandbox_server *server = sandbox_server_new(&job, NULL);
	// The sandbox keeps its sum until a request crashes it, and the next one starts afresh.
	const uint8_t requests[] = { 1, 2, 4, 0, 8, 16 }, sums[] = { 1, 3, 7, 0, 8, 24 };
	for (size_t i = 0; i < G_N_ELEMENTS(requests); i++) {
		g_autoptr(GError) error = NULL;
		adding.request = requests[i];
		g_autoptr(GBytes) reply = sandbox_server_ask(server, &error);
		if (requests[i])
			g_assert_cmpmem(g_bytes_get_data(reply, NULL), g_bytes_get_size(reply),
					&sums[i], 1);
		else
			g_assert_nonnull(strstr(error->message, "crashed"));
	}
	sandbox_server_free(server);
}

static void test_without_seccomp(void)
{
	if (!g_test_subprocess()) {
		g_test_trap_subprocess(NULL, 0, 0);
		g_test_trap_assert_passed();
		return;
	}
	// Stand in for a kernel that has no seccomp.
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
	seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(seccomp), 0);
	g_assert_cmpint(seccomp_load(filter), ==, 0);
	seccomp_release(filter);

	g_autoptr(Feedback) feedback = feedback_new(NULL, NULL);
	struct sandbox_job job = { reply_with_bytes, GSIZE_TO_POINTER(5) };
	for (int i = 0; i < 2; i++) {
		g_autoptr(GBytes) reply = sandbox_run(&job, feedback, NULL);
		g_assert_cmpuint(g_bytes_get_size(reply), ==, 5);
	}
	g_assert_cmpuint(feedback_notes(feedback)->len, ==, 1);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/sandbox/replies", test_replies);
	g_test_add_func("/sandbox/failures", test_failures);
	g_test_add_func("/sandbox/confinement", test_confinement);
	g_test_add_func("/sandbox/threads", test_threads);
	g_test_add_func("/sandbox/inherited-lock", test_inherited_lock);
	g_test_add_func("/sandbox/server", test_server);
	g_test_add_func("/sandbox/without-seccomp", test_without_seccomp);
	return g_test_run();
}
