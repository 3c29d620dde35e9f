// opar doctor. opar-record has it too, so it uses nothing of analyze/ or formats/.
#include "capture/doctor/doctor.h"

#include <jansson.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/text.h"
#include "capture/kernel/features.h"
#include "cli/commands/commands.h"
#include "cli/common/arguments.h"
#include "cli/common/messages.h"

enum {
	KEY_JSON = 256
};

struct arguments {
	pid_t pid;
	bool json;
};

static const struct argp_option options[] = {
	{ "pid", 'p', "PID", 0, "Also examine this process: debuginfo, unwinding rules, runtime" },
	{ "json", KEY_JSON, NULL, 0, "Write JSON" },
	{ 0 },
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct arguments *arguments = state->input;
	if (key == 'p')
		arguments->pid = (pid_t)argument_number(state, arg, 1, INT32_MAX);
	else if (key == KEY_JSON)
		arguments->json = true;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static const struct argp argp = {
	options,
	parse_option,
	NULL,
	"Says what this machine allows this user to record, why not, and the command that would "
	"change it. Nothing is changed, and no process is sampled.",
};

static json_t *setting(long value)
{
	return value == LONG_MIN ? json_null() : json_integer(value);
}

static json_t *describe_kernel(void)
{
	const struct kernel_features *kernel = kernel_features();
	g_autofree char *release = text_clean(kernel->system.release);
	return json_pack("{ss ss so so sI si sb sb sb sb}", "release", release, "machine",
			 kernel->system.machine, "perf_event_paranoid", setting(kernel->paranoid),
			 "kptr_restrict", setting(kernel->kptr_restrict), "max_sample_rate",
			 (json_int_t)kernel->max_sample_rate, "max_stack", kernel->max_stack,
			 "perf_events", kernel->has_perf_events, "counts_lost_records",
			 kernel->counts_lost, "build_id_records", kernel->has_safe_build_ids,
			 "generated_code_records", kernel->has_safe_ksymbols);
}

static void print_text(const GPtrArray *findings)
{
	json_auto_t *kernel = describe_kernel();
	const char *key;
	json_t *value;
	puts("Kernel");
	json_object_foreach(kernel, key, value)
	{
		char *text = json_dumps(value, JSON_ENCODE_ANY);
		printf("  %-24s%s\n", key, json_string_value(value) ?: text);
		free(text);
	}
	putchar('\n');
	for (unsigned i = 0; i < findings->len; i++) {
		const struct finding *finding = findings->pdata[i];
		printf("%-4s%-15s%s%s%s\n", finding->is_ok ? "yes" : "NO", finding->topic,
		       finding->subject ?: "", finding->subject ? ": " : "", finding->detail);
		if (finding->remedy)
			printf("%19s$ %s\n", "", finding->remedy);
	}
}

static void print_json(const GPtrArray *findings, pid_t pid)
{
	json_t *list = json_array();
	for (unsigned i = 0; i < findings->len; i++) {
		const struct finding *finding = findings->pdata[i];
		json_array_append_new(list, json_pack("{ss ss* sb ss ss*}", "topic", finding->topic,
						      "subject", finding->subject, "ok",
						      finding->is_ok, "detail", finding->detail,
						      "remedy", finding->remedy));
	}
	json_auto_t *all = json_pack("{ss so* so so}", "schema", "opar.doctor/1", "pid",
				     pid ? json_integer(pid) : NULL, "kernel", describe_kernel(),
				     "findings", list);
	json_dumpf(all, stdout, JSON_INDENT(2));
	putchar('\n');
}

static int run(int argc, char **argv)
{
	struct arguments arguments = { 0 };
	argp_parse(&argp, argc, argv, 0, NULL, &arguments);

	g_autoptr(GError) error = NULL;
	g_autoptr(GPtrArray) findings = findings_new();
	doctor_examine_box(findings, arguments.pid);
	if (arguments.pid && !doctor_examine_process(findings, arguments.pid, &error))
		return cli_fail(error);
	if (arguments.json)
		print_json(findings, arguments.pid);
	else
		print_text(findings);
	if (!fflush(stdout) && !ferror(stdout))
		return EXIT_SUCCESS;
	fail_errno(&error, "cannot write to standard output");
	return cli_fail(error);
}

const struct command command_doctor = { "doctor", "Say what this machine allows, and why not",
					run };
