#include "base/error.h"
#include "capture/remote/transport.h"

char **transport_command(const char *host, const char *via, GError **error)
{
	// One plain word means the same to every login shell, and to a command that uses none.
	const char *shell = "sh";
	if (host && (!*host || *host == '-'))
		return fail_null(
			error, ERROR_USAGE,
			"'%s' is not a host; for options of ssh, use --via 'ssh OPTION... HOST'",
			host);
	if (host)
		return g_strdupv((char **)(const char *[]){ "ssh", "-T", "-oRemoteCommand=none",
							    "-oClearAllForwardings=yes", "--", host,
							    shell, NULL });
	int count;
	char **words;
	g_autoptr(GError) cause = NULL;
	if (!g_shell_parse_argv(via, &count, &words, &cause))
		return fail_null(error, ERROR_USAGE, "--via needs a command: %s", cause->message);
	words = g_renew(char *, words, count + 2);
	words[count] = g_strdup(shell);
	words[count + 1] = NULL;
	return words;
}
