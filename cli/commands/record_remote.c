#include "cli/commands/record_remote.h"

#include "capture/target/clock.h"
#include "cli/common/arguments.h"

#define DEFAULT_TIMEOUT (60 * SECOND)

enum {
	OPTION_SSH = 256,
	OPTION_VIA,
	OPTION_SUDO,
	OPTION_LINK_TIMEOUT,
};

static const struct argp_option option_table[] = {
	{ "ssh", OPTION_SSH, "HOST", 0, "Record on HOST, through your ssh. It needs no opar" },
	{ "via", OPTION_VIA, "COMMAND", 0,
	  "Record through any command, such as 'kubectl exec -i POD --'" },
	{ "sudo", OPTION_SUDO, NULL, 0, "Run the recorder there, and its command, through sudo" },
	{ "link-timeout", OPTION_LINK_TIMEOUT, "TIME", 0,
	  "Take the connection for lost after this much silence (default: 60s)" },
	{ 0 },
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct remote_options *remote = state->input;
	switch (key) {
	case OPTION_SSH:
	case OPTION_VIA:
		if (remote_is_wanted(remote))
			argp_error(state, "give one box, with --ssh or with --via");
		*(key == OPTION_SSH ? &remote->host : &remote->via) = text;
		break;
	case OPTION_SUDO:
		remote->sudo = true;
		break;
	case OPTION_LINK_TIMEOUT:
		remote->timeout = argument_duration(state, text);
		if (remote->timeout < SECOND)
			argp_error(state, "--link-timeout must be at least 1s");
		break;
	case ARGP_KEY_SUCCESS:
		if (!remote_is_wanted(remote) && (remote->sudo || remote->timeout))
			argp_error(state, "--sudo and --link-timeout need --ssh or --via");
		remote->timeout = remote->timeout ?: DEFAULT_TIMEOUT;
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

const struct argp remote_parser = { option_table, parse_option };

// The recorder there parses the same words. The way to it is cut out, as it may hold a token.
void remote_take_arguments(struct remote_options *remote, char **argv)
{
	uintptr_t way = (uintptr_t)(remote->host ?: remote->via);
	remote->arguments = g_strdupv(argv);
	for (size_t i = 0; argv[i]; i++)
		if (way - (uintptr_t)argv[i] < strlen(argv[i]))
			remote->arguments[i][way - (uintptr_t)argv[i]] = '\0';
}
