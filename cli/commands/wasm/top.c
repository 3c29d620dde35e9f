// opar top, where there is neither a recorder nor a terminal's screen.
#include <stdlib.h>

#include "cli/commands/commands.h"
#include "cli/common/messages.h"

static int run(int argc, char **argv)
{
	cli_say("`opar top` needs Linux. Here, `opar report --since '10s ago' STORE` shows the "
		"same");
	return EXIT_FAILURE;
}

const struct command command_top = { "top", "Show the hottest functions, live", run };
