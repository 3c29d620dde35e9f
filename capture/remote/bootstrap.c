#include "capture/remote/bootstrap.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <termios.h>
#include <unistd.h>

#include "base/error.h"
#include "base/os/file.h"
#include "capture/remote/recorders.h"
#include "capture/remote/relay.h"

#define MOST_CHATTER 1000 // the last bytes that are kept for a message

// clang-format off
static const char greet[] =
	"{ exec 2>&1\n"
	"say() { printf '\\n%s %s\\n' \"$opar_mark\" \"$*\"; }\n"
	"refuse() { say error \"$@\"; exit 1; }\n"
	"[ -t 0 ] || [ -t 1 ] && refuse 'the command gives the box a terminal, which would garble"
	" the archive; leave out its -t'\n"
	"for opar_tool in uname chmod rm head wc; do\n"
	"	opar_path=$(command -v $opar_tool) || refuse \"the box has no $opar_tool\"\n"
	"done\n"
	"[ \"$(uname -s)\" = Linux ] || refuse 'the box does not run Linux'\n"
	"[ -d /proc/self/fd ] || refuse 'the box has no /proc'\n"
	"say machine \"$(uname -m)\"; }\n";

// The file loses its name while it is still empty, so that no ending can leave it behind. Running
// it then tells of noexec, and filling it with spaces of a full disk. Every way out is an exit,
// since what is left of the program must not be read as a script.
#define PROGRAM "/proc/self/fd/" G_STRINGIFY(RELAY_PROGRAM_FD)
static const char install[] =
	"{ try_folder() {\n"
	"	opar_file=$1/.opar-$opar_mark\n"
	"	[ -d \"$1\" ] && (umask 077; set -C; : >\"$opar_file\") || return\n"
	"	chmod 700 \"$opar_file\" && exec " G_STRINGIFY(RELAY_PROGRAM_FD) "<\"$opar_file\"\n"
	"	rm -f \"$opar_file\" && (" PROGRAM ") && (printf \"%${opar_size}s\" '' >" PROGRAM ") &&\n"
	"		is_whole\n"
	"}\n"
	"is_whole() { [ $(wc -c <" PROGRAM ") = $opar_size ]; }\n"
	"try_folder \"$TMPDIR\" || try_folder /tmp || try_folder \"$XDG_RUNTIME_DIR\" ||\n"
	"	try_folder /var/tmp || try_folder /dev/shm || try_folder \"$HOME\" ||\n"
	"	try_folder /run || refuse 'no folder on the box can hold a program and run it; tried"
	" TMPDIR, /tmp, XDG_RUNTIME_DIR, /var/tmp, /dev/shm, HOME and /run'\n"
	"say send\n"
	"head -c $opar_size >" PROGRAM " && is_whole || exit\n"
	"[ \"$opar_sudo\" ] || exec " PROGRAM " " RELAY_OPTION " $opar_mark\n"
	// sudo closes descriptors, so this shell stays and holds the file.
	"sudo -S -p \"\n$opar_mark password\n\" /proc/$$/fd/" G_STRINGIFY(RELAY_PROGRAM_FD) " "
	RELAY_OPTION " $opar_mark\n"
	"exit; }\n";
// clang-format on

struct dialogue {
	struct transport *transport;
	char *mark;
	GString *chatter; // the other lines since the last answer
};

/** If the other end is gone, that is left for the next reading, which finds out why. */
static bool send_bytes(struct transport *transport, const char *data, size_t size, GError **error)
{
	for (size_t done = 0, part; done < size; done += part) {
		part = MIN(size - done, PIPE_BUF); // which a pipe that polls as writable takes
		if (!transport_wait(transport, transport->to, POLLOUT, error))
			return false;
		if (!fd_write_all(transport->to, data + done, part))
			break;
	}
	return true;
}

static void add_chatter(GString *chatter, char *line)
{
	if (!*g_strstrip(line))
		return;
	g_string_append_printf(chatter, "%s%s", chatter->len ? " / " : "", line);
	if (chatter->len > MOST_CHATTER)
		g_string_erase(chatter, 0, (gssize)(chatter->len - MOST_CHATTER));
}

static char *next_answer(struct dialogue *dialogue, GError **error)
{
	struct transport *transport = dialogue->transport;
	GString *chatter = g_string_truncate(dialogue->chatter, 0);
	do {
		for (char *line; (line = inbox_take_line(&transport->inbox)); g_free(line)) {
			if (!g_str_has_prefix(line, dialogue->mark)) {
				add_chatter(chatter, line);
				continue;
			}
			g_autofree char *answer = line;
			return g_strdup(g_strstrip(answer + strlen(dialogue->mark)));
		}
		if (!transport_wait(transport, transport->from, POLLIN, error))
			return NULL;
	} while (inbox_fill(&transport->inbox, transport->from));
	return fail_null(error, ERROR_SYSTEM,
			 "the connection ended before the recorder had started%s%s",
			 chatter->len ? "; the box said: " : "", chatter->str);
}

static bool fail_with_answer(const char *answer, GError **error)
{
	if (g_str_has_prefix(answer, "error "))
		return fail(error, ERROR_UNSUPPORTED, "%s", answer + strlen("error "));
	return fail(error, ERROR_INVALID,
		    "the box answered '%s'; opar-record must be of opar's release, " OPAR_VERSION,
		    answer);
}

/** Sends @script after the assignments @settings. Returns what follows @word in the answer. */
static char *run_step(struct dialogue *dialogue, const char *settings, const char *script,
		      const char *word, GError **error)
{
	g_autofree char *text = g_strconcat(settings, "\n", script, NULL);
	if (!send_bytes(dialogue->transport, text, strlen(text), error))
		return NULL;
	g_autofree char *answer = next_answer(dialogue, error);
	if (answer && g_str_has_prefix(answer, word))
		return g_strdup(answer + strlen(word));
	if (answer)
		fail_with_answer(answer, error);
	return NULL;
}

static bool pass_password(struct transport *transport, bool is_retry, GError **error)
{
	AUTO_CLOSE int terminal = open("/dev/tty", O_RDWR | O_CLOEXEC);
	struct termios usual;
	if (tcgetattr(terminal, &usual))
		return fail(error, ERROR_DENIED,
			    "sudo on the box wants a password, and there is no terminal to ask on");
	struct termios quiet = usual;
	quiet.c_lflag = (usual.c_lflag & ~ECHO) | ECHONL | ICANON;
	tcsetattr(terminal, TCSAFLUSH, &quiet);
	dprintf(terminal, "%sPassword for sudo on the box: ", is_retry ? "Refused. " : "");
	char line[PIPE_BUF];
	ssize_t size = 0;
	bool is_typed = transport_wait(transport, terminal, POLLIN, error);
	if (is_typed)
		size = read(terminal, line, sizeof(line));
	tcsetattr(terminal, TCSAFLUSH, &usual);
	bool is_sent = is_typed && (size > 0 && line[size - 1] == '\n'
					    ? send_bytes(transport, line, size, error)
					    : fail(error, ERROR_DENIED, "no password was given"));
	explicit_bzero(line, sizeof(line));
	return is_sent;
}

static bool await_relay(struct dialogue *dialogue, bool sudo, GError **error)
{
	for (bool is_retry = false;; is_retry = true) {
		g_autofree char *answer = next_answer(dialogue, error);
		if (!answer)
			return false;
		if (!sudo || !g_str_equal(answer, "password"))
			return g_str_equal(answer, RELAY_GREETING) ||
			       fail_with_answer(answer, error);
		if (!pass_password(dialogue->transport, is_retry, error))
			return false;
	}
}

bool bootstrap(struct transport *transport, bool sudo, GError **error)
{
	g_autofree char *mark = g_uuid_string_random();
	g_autoptr(GString) chatter = g_string_new(NULL);
	struct dialogue dialogue = { transport, mark, chatter };
	g_autofree char *marking = g_strconcat("opar_mark=", mark, NULL);
	g_autofree char *machine = run_step(&dialogue, marking, greet, "machine ", error);
	transport_end_login(transport);
	g_autoptr(GBytes) program = machine ? recorders_find(machine, error) : NULL;
	if (!program)
		return false;

	size_t size;
	const char *data = g_bytes_get_data(program, &size);
	g_autofree char *settings =
		g_strdup_printf("opar_size=%zu opar_sudo=%s", size, sudo ? "yes" : "");
	g_autofree char *ready = run_step(&dialogue, settings, install, "send", error);
	return ready && send_bytes(transport, data, size, error) &&
	       await_relay(&dialogue, sudo, error);
}
