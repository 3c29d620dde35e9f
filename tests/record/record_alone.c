// `opar record` as a program of its own, linked without analyze/ and formats/.
#include <glib.h>

#include "cli/commands/commands.h"

int main(int argc, char **argv)
{
	g_set_prgname("record_alone");
	return command_record.run(argc, argv);
}
