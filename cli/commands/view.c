// opar view: the page of `opar export --format html`, in the user's browser.
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/error.h"
#include "base/os/browser.h"
#include "base/os/path.h"
#include "cli/commands/commands.h"
#include "cli/common/exporting.h"
#include "cli/common/messages.h"

#define PAGE_LIFE (24 * 3600) // seconds

static const struct argp_option options[] = {
	{ "output", 'o', "FILE", 0, "Write the page to FILE, not to the cache" },
	{ 0 },
};

static const struct argp parser = {
	options,
	NULL,
	"[ARCHIVE...]",
	"Open a profile in the browser, and print the path of its page."
	"\vThe browser is the program that BROWSER names, or else the desktop's.",
};

static void remove_old_pages(const char *folder)
{
	g_autoptr(GDir) pages = g_dir_open(folder, 0, NULL);
	for (const char *name; pages && (name = g_dir_read_name(pages));) {
		g_autofree char *path = g_build_filename(folder, name, NULL);
		struct stat status;
		if (g_str_has_suffix(name, ".html") && lstat(path, &status) == 0 &&
		    status.st_mtime < time(NULL) - PAGE_LIFE)
			unlink(path);
	}
}

// Each has a name of its own, so that a tab that is reloaded shows the same profile.
static char *place_new_page(const char *input, GError **error)
{
	g_autofree char *folder = g_build_filename(g_get_user_cache_dir(), "opar-pages", NULL);
	if (g_mkdir_with_parents(folder, 0700))
		return fail_errno_null(error, "name the page with -o, since %s cannot be made",
				       folder);
	remove_old_pages(folder);
	g_autofree char *name = g_path_get_basename(input), *unique = g_uuid_string_random();
	g_strcanon(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "-.", '_');
	return g_strdup_printf("%s/%.64s-%.8s.html", folder, name, unique);
}

static void say_why_unopened(void)
{
	const char *chosen = g_getenv("BROWSER");
	if (chosen && *chosen)
		cli_say("cannot start '%s'; BROWSER must name one program, without arguments",
			chosen);
	else
		cli_say("there is no browser here to open it; copy it to a machine that has one");
}

static bool view(struct exporting *exporting, GError **error)
{
	struct reading *reading = &exporting->reading;
	if (reading->output && path_descriptor(reading->output) >= 0)
		return fail(
			error, ERROR_USAGE,
			"a browser needs a file; for standard output, use `opar export --format "
			"html`");
	g_autofree char *page =
		g_strdup(reading->output) ?: place_new_page(reading->paths[0], error);
	reading->output = page;
	if (!page || !exporting_write(exporting, error))
		return false;
	g_autofree char *path = g_canonicalize_filename(page, NULL);
	puts(path);
	fflush(stdout);
	if (!browser_open(path))
		say_why_unopened();
	return true;
}

static int run(int argc, char **argv)
{
	struct exporting exporting = { &export_html };
	exporting_parse(&exporting, &parser, argc, argv);
	GError *error = NULL;
	view(&exporting, &error);
	return exporting_finish(&exporting, error);
}

const struct command command_view = { "view", "Open a profile in the browser", run };
