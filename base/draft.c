#include "base/draft.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static const char *volatile unfinished_path;

static void remove_unfinished(int number)
{
	if (unfinished_path)
		unlink(unfinished_path);
	(void)raise(number);
}

static void remove_on_signal(const char *path)
{
	static const int signals[] = { SIGINT, SIGTERM, SIGHUP, SIGXFSZ };
	unfinished_path = path;
	for (size_t i = 0; i < G_N_ELEMENTS(signals); i++) {
		struct sigaction old;
		struct sigaction new = { .sa_handler = remove_unfinished,
					 .sa_flags = SA_RESETHAND };
		if (sigaction(signals[i], NULL, &old) == 0 && old.sa_handler == SIG_DFL)
			sigaction(signals[i], &new, NULL);
	}
}

int draft_open(struct draft *draft, const char *place, mode_t mode)
{
	g_autofree char *path = g_strconcat(place, ".part-XXXXXX", NULL);
	int fd = g_mkstemp_full(path, O_WRONLY | O_CLOEXEC, (int)mode);
	if (fd >= 0) {
		draft->path = g_steal_pointer(&path);
		remove_on_signal(draft->path);
	}
	return fd;
}

static void forget(struct draft *draft)
{
	unfinished_path = NULL;
	g_clear_pointer(&draft->path, g_free);
}

bool draft_rename(struct draft *draft, const char *place)
{
	if (rename(draft->path, place) != 0)
		return false;
	forget(draft);
	return true;
}

void draft_clear(struct draft *draft)
{
	if (!draft->path)
		return;
	unlink(draft->path);
	forget(draft);
}
