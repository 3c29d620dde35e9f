// opar view: the page of `opar export --format html`, in the user's browser.
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/error.h"
#include "base/os/browser.h"
#include "cli/commands/commands.h"
#include "cli/common/messages.h"
#include "cli/common/reading.h"

#define PAGE_LIFE (24 * 3600) // seconds
#define OPTION_OF_EXPORT 256

static const struct argp_option options[] = {
	{ "output", 'o', "FILE", 0, "Write the page to FILE, not to the cache" },
	{ "inverted", OPTION_OF_EXPORT, NULL, 0, "Start from the leaves" },
	{ "baseline", OPTION_OF_EXPORT, "ARCHIVE", 0, "Show what changed since ARCHIVE" },
	{ "title", OPTION_OF_EXPORT, "TEXT", 0, "The heading" },
	{ "top", OPTION_OF_EXPORT, "N", 0, "How many functions to annotate" },
	{ "source-dir", OPTION_OF_EXPORT, "DIR", 0, "Look for source files in DIR" },
	{ "source-map", OPTION_OF_EXPORT, "FROM=TO", 0,
	  "Look under TO for source files that were built under FROM" },
	{ 0 },
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	return key == OPTION_OF_EXPORT ? 0 : ARGP_ERR_UNKNOWN;
}

static const struct argp parser = {
	options,
	parse_option,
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

static int export_page(char **words, const char *page)
{
	g_autoptr(GPtrArray) all = g_ptr_array_new();
	const char *first[] = { words[0], "--format=html", "--output", page };
	for (size_t i = 0; i < G_N_ELEMENTS(first); i++)
		g_ptr_array_add(all, (char *)first[i]);
	while (*++words)
		g_ptr_array_add(all, *words);
	g_ptr_array_add(all, NULL);
	return command_export.run((int)all->len - 1, (char **)all->pdata);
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

static int run(int argc, char **argv)
{
	g_auto(GStrv) words = g_strdupv(argv);
	g_auto(Reading) reading = { 0 };
	reading_parse(&parser, READING_INPUTS | READING_ANALYSIS | READING_BASELINE, argc, argv,
		      &reading, NULL);
	g_autoptr(GError) error = NULL;
	if (g_strcmp0(reading.output, "-") == 0) {
		fail(&error, ERROR_USAGE,
		     "a browser needs a file; for standard output, use `opar export --format "
		     "html`");
		return cli_fail(error);
	}
	g_autofree char *page =
		g_strdup(reading.output) ?: place_new_page(reading.paths[0], &error);
	if (!page)
		return cli_fail(error);

	// Of several inputs, a bad one is passed over, and there is a page although the status
	// is 1.
	int status = export_page(words, page);
	if (status != EXIT_SUCCESS && (reading.output || access(page, F_OK)))
		return status;
	g_autofree char *path = g_canonicalize_filename(page, NULL);
	puts(path);
	fflush(stdout);
	if (!browser_open(path))
		say_why_unopened();
	return status;
}

const struct command command_view = { "view", "Open a profile in the browser", run };
