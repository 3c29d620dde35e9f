// Picks the command: by the name that the program was run under, or else by its first argument.
#include <argp.h>
#include <errno.h>
#include <glib.h>
#include <locale.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/nearest.h"
#include "base/version.h"
#include "cli/commands/commands.h"
#include "cli/common/messages.h"

#define X(name) &command_##name,
static const struct command *const opar_commands[] = { OPAR_COMMANDS(X) };
static const struct command *const oprofile_commands[] = { OPROFILE_COMMANDS(X) };
#undef X

static const struct command *find_command(const struct command *const *commands, size_t count,
					  const char *name)
{
	for (size_t i = 0; i < count; i++)
		if (g_str_equal(commands[i]->name, name))
			return commands[i];
	return NULL;
}

static void print_usage(FILE *out)
{
	fputs("Usage: opar COMMAND [OPTION...] [ARGUMENT...]\n"
	      "Profile programs into one portable archive, and report on it anywhere.\n\n"
	      "Commands:\n",
	      out);
	for (size_t i = 0; i < G_N_ELEMENTS(opar_commands); i++)
		fprintf(out, "  %-10s  %s\n", opar_commands[i]->name, opar_commands[i]->summary);
	fputs("\nOptions:\n"
	      "  -h, --help     Give this help; `opar COMMAND --help` gives a command's\n"
	      "  -V, --version  Give the versions of the program and of the archive format\n\n"
	      "Examples:\n"
	      "  opar record -o run.opar -- ./program\n"
	      "  opar report run.opar\n",
	      out);
}

static int refuse_command(const char *name)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	for (size_t i = 0; i < G_N_ELEMENTS(opar_commands); i++)
		g_ptr_array_add(names, (char *)opar_commands[i]->name);
	g_autofree char *hint = nearest_hint(name, names);
	if (*name == '-')
		cli_say("there is no command '%s': options follow the command. `opar --help` lists "
			"the commands",
			name);
	else if (!*hint && g_file_test(name, G_FILE_TEST_IS_REGULAR))
		cli_say("there is no command '%s'. To run or to read that file, put `record --` or "
			"`report` before it",
			name);
	else
		cli_say("there is no command '%s'%s. `opar --help` lists them", name, hint);
	return EXIT_USAGE;
}

static bool has_command_returned;

/** Commands check their own output, but argp exits by itself after the help or the version. */
static void check_help_output(void)
{
	if (has_command_returned || (!fflush(stdout) && !ferror(stdout)))
		return;
	cli_say("cannot write to standard output: %s", g_strerror(errno));
	_exit(EXIT_FAILURE);
}

static int run_command(const struct command *command, int argc, char **argv)
{
	int status = command->run(argc, argv);
	has_command_returned = true;
	return status;
}

static int run_subcommand(int argc, char **argv)
{
	const char *name = argv[0];
	bool wants_help = g_str_equal(name, "help") || g_str_equal(name, "--help") ||
			  g_str_equal(name, "-h") || g_str_equal(name, "-?");
	if (wants_help && argc > 1 && !g_str_equal(argv[1], "help")) {
		name = argv[1];
		argv[1] = "--help";
	} else if (wants_help) {
		print_usage(stdout);
		return EXIT_SUCCESS;
	} else if (g_str_equal(name, "--version") || g_str_equal(name, "-V")) {
		puts(OPAR_VERSION_TEXT);
		return EXIT_SUCCESS;
	}
	if (argc > 1 && g_str_equal(argv[1], "-h")) // argp has only -?
		argv[1] = "--help";
	const struct command *command =
		find_command(opar_commands, G_N_ELEMENTS(opar_commands), name);
	if (!command)
		return refuse_command(name);
	g_autofree char *title = g_strconcat("opar ", name, NULL);
	argv[0] = title;
	return run_command(command, argc, argv);
}

int main(int argc, char **argv)
{
	// For libarchive's file names. Numbers and messages stay the same in every locale.
	setlocale(LC_CTYPE, "C.UTF-8");
	const struct command *command = find_command(
		oprofile_commands, G_N_ELEMENTS(oprofile_commands), program_invocation_short_name);
	g_set_prgname(command ? command->name : "opar");
	atexit(check_help_output);
	if (command)
		return run_command(command, argc, argv);
	argp_err_exit_status = EXIT_USAGE;
	argp_program_version = OPAR_VERSION_TEXT;
	if (argc < 2) {
		print_usage(stderr);
		return EXIT_USAGE;
	}
	return run_subcommand(argc - 1, argv + 1);
}
