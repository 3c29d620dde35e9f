// opar-record: `opar record` as a program of its own, without analyze/ and formats/.
#include <argp.h>
#include <glib.h>

#include "base/version.h"
#include "cli/commands/commands.h"
#include "cli/common/messages.h"

int main(int argc, char **argv)
{
	g_set_prgname("opar");
	argp_err_exit_status = EXIT_USAGE;
	argp_program_version = OPAR_VERSION_TEXT;
	argv[0] = "opar-record";
	if (argc > 1 && g_str_equal(argv[1], "-h")) // argp has only -?
		argv[1] = "--help";
	if (argc > 1 && g_str_equal(argv[1], "--doctor")) {
		argv[1] = "opar-record --doctor";
		return command_doctor.run(argc - 1, argv + 1);
	}
	return command_record.run(argc, argv);
}
