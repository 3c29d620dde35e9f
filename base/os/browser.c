#include "base/os/browser.h"

#include <glib.h>
#include <unistd.h>

static bool is_set(const char *variable)
{
	return *(g_getenv(variable) ?: "");
}

// So that it outlives the terminal.
static void leave_session(void *unused)
{
	setsid();
}

bool browser_open(const char *path)
{
	// Without a desktop, xdg-open would start a browser for terminals, which cannot show a
	// page.
	bool has_desktop = is_set("DISPLAY") || is_set("WAYLAND_DISPLAY");
	const char *program = is_set("BROWSER") ? g_getenv("BROWSER")
			      : has_desktop	? "xdg-open"
						: NULL;
	return program &&
	       g_spawn_async(NULL, (char **)(const char *[]){ program, path, NULL }, NULL,
			     G_SPAWN_SEARCH_PATH | G_SPAWN_STDOUT_TO_DEV_NULL |
				     G_SPAWN_STDERR_TO_DEV_NULL,
			     leave_session, NULL, NULL, NULL);
}
