// As in a recording, the process with privileges only opens files, and a child without any parses
// them.
#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/hash.h"
#include "base/os/file.h"
#include "capture/doctor/files.h"
#include "capture/record/supervisor/routes.h"
#include "capture/target/maps.h"
#include "capture/target/clock.h"
#include "capture/target/tasks.h"

/** From the child. The first two kinds are answered, with a descriptor if there is one. */
struct errand {
	enum {
		ERRAND_OPEN_MAPPED,
		ERRAND_OPEN_NAMED,
		ERRAND_FINDING,
	} kind;
	unsigned index, route;
	bool is_ok;
	char topic[32], path[PATH_MAX], detail[512], remedy[128];
};

struct patient {
	pid_t pid;
	struct view *view;
	GArray *mappings;
	GHashTable *paths; // a set
	char *perf_map;
};

static int fetch(int channel, const struct errand *errand)
{
	int fd = -1;
	int cause = EPIPE;
	if (channel_send(channel, errand, sizeof(*errand), -1))
		channel_receive(channel, &cause, sizeof(cause), &fd);
	errno = cause;
	return fd;
}

static int fetch_mapped(unsigned index, unsigned route, void *channel)
{
	return fetch(*(int *)channel, &(struct errand){ ERRAND_OPEN_MAPPED, index, route });
}

static int fetch_named(const char *path, void *channel)
{
	struct errand errand = { ERRAND_OPEN_NAMED };
	g_strlcpy(errand.path, path, sizeof(errand.path));
	return fetch(*(int *)channel, &errand);
}

static G_GNUC_NORETURN void run_child(struct patient *patient, int channel)
{
	view_free(patient->view);
	if (!privileges_drop(NULL))
		_exit(EXIT_FAILURE);
	GPtrArray *findings = findings_new();
	struct file_access access = {
		patient->pid, patient->perf_map, { fetch_named, &channel }, fetch_mapped
	};
	doctor_examine_files(findings, patient->mappings, &access);
	for (unsigned i = 0; i < findings->len; i++) {
		const struct finding *finding = findings->pdata[i];
		struct errand errand = { ERRAND_FINDING, .is_ok = finding->is_ok };
		g_strlcpy(errand.topic, finding->topic, sizeof(errand.topic));
		g_strlcpy(errand.path, finding->subject ?: "", sizeof(errand.path));
		g_strlcpy(errand.detail, finding->detail, sizeof(errand.detail));
		g_strlcpy(errand.remedy, finding->remedy ?: "", sizeof(errand.remedy));
		channel_send(channel, &errand, sizeof(errand), -1);
	}
	_exit(EXIT_SUCCESS);
}

static int open_for(const struct patient *patient, const struct errand *errand)
{
	if (errand->kind == ERRAND_OPEN_NAMED)
		return view_open(patient->view, errand->path, NAME_FROM_FILE);
	if (errand->index >= patient->mappings->len)
		return -1;
	const struct mapping *mapping =
		&g_array_index(patient->mappings, struct mapping, errand->index);
	return route_open(errand->route,
			  &(struct mapped_place){ patient->pid, mapping->start, mapping->size,
						  mapping->path, patient->view });
}

#define TERMINATE(text) ((text)[sizeof(text) - 1] = '\0')

static void serve(const struct patient *patient, int channel, GPtrArray *findings)
{
	struct errand errand;
	while (channel_receive(channel, &errand, sizeof(errand), NULL) == sizeof(errand)) {
		TERMINATE(errand.topic);
		TERMINATE(errand.path);
		TERMINATE(errand.detail);
		TERMINATE(errand.remedy);
		if (errand.kind == ERRAND_FINDING) {
			findings_add(findings, errand.topic, errand.path, errand.is_ok,
				     errand.detail, errand.remedy);
			continue;
		}
		AUTO_CLOSE int fd = open_for(patient, &errand);
		channel_send(channel, &(int){ errno }, sizeof(int), fd);
	}
}

static bool examine_in_child(struct patient *patient, GPtrArray *findings, GError **error)
{
	AUTO_CLOSE int ours = -1;
	AUTO_CLOSE int theirs = -1;
	if (!channel_create(&ours, &theirs, error))
		return false;
	pid_t child = fork();
	if (child < 0)
		return fail_errno(error, "cannot start a process to read files");
	fd_clear(child ? &theirs : &ours);
	if (child == 0)
		run_child(patient, theirs);
	serve(patient, ours, findings);
	fd_clear(&ours);
	int status = 0;
	TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
	return !status || fail(error, ERROR_SYSTEM, "the reader of the files of process %d failed",
			       patient->pid);
}

static void take_mapping(const struct mapping *mapping, void *user)
{
	struct patient *patient = user;
	if ((mapping->kind != OBJECT_FILE && !mapping_is_jitdump(mapping->path)) ||
	    !g_hash_table_add(patient->paths, (char *)mapping->path))
		return;
	struct mapping timed = *mapping;
	timed.time = clock_now();
	g_array_append_val(patient->mappings, timed);
}

bool doctor_examine_process(GPtrArray *findings, pid_t pid, GError **error)
{
	pid = task_find_process(pid, error);
	if (!pid)
		return false;
	pid_t tid = task_find_live_thread(pid);
	g_autofree char *status = task_read(tid, "status", NULL);
	g_autofree char *maps = task_read(tid, "maps", NULL);
	if (!status)
		return fail(error, ERROR_NOT_FOUND, "process %d has exited", pid);
	struct view *view = maps ? view_observe(tid, status) : NULL;
	g_autofree char *remedy = g_strdup_printf("sudo opar record -p %d", pid);
	findings_add(findings, "process", NULL, view,
		     view ? "its mappings and files can be read"
			  : "it is another user's, or is protected",
		     geteuid() ? remedy : "docker run --cap-add SYS_PTRACE ...");
	if (!view)
		return true;

	g_autoptr(GArray) pids = task_status_numbers(status, "NStgid");
	g_autofree char *perf_map = g_strdup_printf(
		"/tmp/perf-%u.map",
		pids->len ? g_array_index(pids, uint32_t, pids->len - 1) : (uint32_t)pid);
	g_autoptr(GArray) mappings = g_array_new(false, false, sizeof(struct mapping));
	g_autoptr(GHashTable) paths = g_hash_table_new(hash_string, g_str_equal);
	struct patient patient = { pid, view, mappings, paths, perf_map };
	maps_for_each(maps, pid, take_mapping, &patient);
	bool is_examined = examine_in_child(&patient, findings, error);
	view_free(view);
	return is_examined;
}
