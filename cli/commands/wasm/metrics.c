// opar metrics, where there are no locks to keep two runs apart, or to tell which recorders live.
#include <stdlib.h>

#include "cli/commands/commands.h"
#include "cli/common/messages.h"

static int run(int argc, char **argv)
{
	cli_say("`opar metrics` needs Linux. Run the native opar on the box that has the store");
	return EXIT_FAILURE;
}

const struct command command_metrics = { "metrics", "Keep counters for Prometheus from a store",
					 run };
