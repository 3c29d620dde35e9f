#include "cli/oprofile/tool.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/version.h"
#include "cli/common/messages.h"

static G_NORETURN void print_version(const struct argp_state *state)
{
	// Scripts take the third word for the version of OProfile's interface.
	printf("%s: oprofile 1.5.0 compatible, from opar %s\n", state->name, OPAR_VERSION);
	exit(EXIT_SUCCESS);
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	if (key == 'v')
		print_version(state);
	if (key == 'h' || key == 'u')
		argp_state_help(state, stdout,
				key == 'h' ? ARGP_HELP_STD_HELP
					   : ARGP_HELP_USAGE | ARGP_HELP_EXIT_OK);
	return ARGP_ERR_UNKNOWN;
}

static const struct argp_option version_options[] = {
	{ "version", 'v', NULL, 0, "Print the version", -1 },
	{ 0 },
};
static const struct argp version_argp = { version_options, parse_option };

static const struct argp_option help_options[] = {
	{ "help", 'h', NULL, 0, "Give this help list", -1 },
	{ "usage", 'u', NULL, 0, "Give a short usage message", -1 },
	{ 0 },
};
static const struct argp help_argp = { help_options, parse_option };

void tool_parse(struct command_line line, int argc, char **argv)
{
	argp_err_exit_status = EXIT_FAILURE;
	// Or argp would add its own -V, which here means verbose.
	argp_program_version = NULL;
	argp_program_version_hook = NULL;
	line.shared[MOST_SHARED_PARSERS - 1] = &version_argp;
	command_line_parse(&line, argc, argv);
}

void tool_parse_before_command(const struct argp *argp, int argc, char **argv, void *request)
{
	struct command_line line = { argp, request, .shared = { &help_argp },
				     .flags = ARGP_IN_ORDER | ARGP_NO_HELP };
	tool_parse(line, argc, argv);
}

void tool_say_how_to_stop(const char *activity)
{
	cli_say("press Ctrl-C or run `kill -SIGINT %d` to stop %s", getpid(), activity);
}

int tool_fail(const GError *error)
{
	cli_fail(error);
	return EXIT_FAILURE;
}

void tool_report_command(const char *name, int wait_status)
{
	if (wait_status == -1 || wait_status == 0)
		return;
	if (WIFSIGNALED(wait_status))
		cli_say("%s was ended by signal %d (%s)", name, WTERMSIG(wait_status),
			strsignal(WTERMSIG(wait_status)));
	else
		cli_say("%s exited with status %d", name, WEXITSTATUS(wait_status));
}
