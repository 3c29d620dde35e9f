// As in a recording, the process with privileges only opens files, and a child without any asks for
// them and parses them.
#include <sys/wait.h>
#include <unistd.h>

#include "base/cursor.h"
#include "base/error.h"
#include "base/os/file.h"
#include "capture/doctor/files.h"
#include "capture/record/supervisor/lender.h"
#include "capture/target/tasks.h"

#define LIMIT_REPORT_SIZE (64 * MIB)

static bool write_findings(int report, const GPtrArray *findings)
{
	g_autoptr(GString) text = g_string_new(NULL);
	for (unsigned i = 0; i < findings->len; i++) {
		const struct finding *finding = findings->pdata[i];
		const char *fields[] = { finding->topic, finding->subject ?: "", finding->detail,
					 finding->remedy ?: "" };
		g_string_append_c(text, finding->is_ok);
		for (unsigned j = 0; j < G_N_ELEMENTS(fields); j++)
			g_string_append_len(text, fields[j], (gssize)strlen(fields[j]) + 1);
	}
	return fd_write_all(report, text->str, text->len);
}

static bool read_findings(int report, GPtrArray *findings)
{
	g_autoptr(GBytes) bytes = file_read_all(report, LIMIT_REPORT_SIZE, NULL);
	struct cursor in = cursor_of_bytes(bytes);
	while (!cursor_at_end(&in)) {
		bool is_ok = cursor_u8(&in);
		const char *topic = cursor_string(&in), *subject = cursor_string(&in);
		const char *detail = cursor_string(&in), *remedy = cursor_string(&in);
		if (cursor_failed(&in))
			return false;
		findings_add(findings, topic, subject, is_ok, detail, remedy);
	}
	return bytes;
}

static G_GNUC_NORETURN void run_child(pid_t pid, int channel, int report)
{
	if (!privileges_drop(NULL))
		_exit(EXIT_FAILURE);
	GPtrArray *findings = findings_new();
	doctor_examine_files(findings, requests_new(channel), pid);
	_exit(write_findings(report, findings) ? EXIT_SUCCESS : EXIT_FAILURE);
}

static int answer(void *roster, const struct request *request, struct reply *reply)
{
	return lender_answer(roster, &(struct record_options){ 0 }, request, reply);
}

static bool examine_in_child(struct roster *roster, pid_t pid, GPtrArray *findings, GError **error)
{
	AUTO_CLOSE int ours = -1;
	AUTO_CLOSE int theirs = -1;
	if (!channel_create(&ours, &theirs, error))
		return false;
	AUTO_CLOSE int report = fd_open_memory();
	pid_t child = report < 0 ? -1 : fork();
	if (child < 0)
		return fail_errno(error, "cannot start a process to read files");
	fd_clear(child ? &theirs : &ours);
	if (child == 0) {
		roster_free(roster); // which holds the target's root
		run_child(pid, theirs, report);
	}
	channel_serve(ours, answer, roster);
	fd_clear(&ours);
	int status = 0;
	TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
	return (!status && read_findings(report, findings)) ||
	       fail(error, ERROR_SYSTEM, "the reader of the files of process %d failed", pid);
}

bool doctor_examine_process(GPtrArray *findings, pid_t pid, GError **error)
{
	pid = task_find_process(pid, error);
	if (!pid)
		return false;
	pid_t tid = task_find_live_thread(pid);
	if (!tid)
		return fail(error, ERROR_NOT_FOUND, "process %d has exited", pid);
	g_autofree char *maps = task_read(tid, "maps", NULL);
	struct roster *roster = roster_new(false);
	roster_add(roster, pid);
	struct view *view = roster_view_of(roster, pid, 0);
	bool is_open = maps && view && !view->is_guess;
	roster_put_view(roster, view);
	g_autofree char *remedy = g_strdup_printf("sudo opar record -p %d", pid);
	findings_add(findings, "process", NULL, is_open,
		     is_open ? "its mappings and files can be read"
			     : "it is another user's, or is protected",
		     geteuid() ? remedy : "docker run --cap-add SYS_PTRACE ...");
	bool is_examined = !is_open || examine_in_child(roster, pid, findings, error);
	roster_free(roster);
	return is_examined;
}
