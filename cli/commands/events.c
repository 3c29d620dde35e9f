// opar events
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "capture/events/catalog.h"
#include "capture/events/event.h"
#include "cli/commands/commands.h"
#include "cli/common/arguments.h"
#include "cli/common/messages.h"
#include "cli/common/output.h"
#include "formats/out/encoders/json_stream.h"

enum {
	KEY_KIND = 256,
	KEY_UNAVAILABLE
};
enum {
	NAME_COLUMN = 34
};

struct arguments {
	char **patterns;
	unsigned kinds;
	bool json, unavailable;
};

static const struct argp_option options[] = {
	{ "kind", KEY_KIND, "KIND", 0,
	  "Only hardware, software, cache, pmu, model or tracepoint events; may be repeated" },
	{ "unavailable", KEY_UNAVAILABLE, NULL, 0, "Also those that do not open, with the reason" },
	{ "format", 'f', "FORMAT", 0, "text (default) or json" },
	{ 0 },
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	static const char *const formats[] = { "text", "json" };
	struct arguments *arguments = state->input;
	switch (key) {
	case KEY_KIND:
		arguments->kinds |=
			1U << argument_choice(state, arg, event_kind_names, NR_EVENT_KINDS);
		break;
	case KEY_UNAVAILABLE:
		arguments->unavailable = true;
		break;
	case 'f':
		arguments->json = argument_choice(state, arg, formats, G_N_ELEMENTS(formats));
		break;
	case ARGP_KEY_ARGS:
		arguments->patterns = state->argv + state->next;
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static const struct argp argp = {
	options,
	parse_option,
	"[PATTERN...]",
	"Lists the events that open on this machine, for this user. A PATTERN is part of a name, "
	"or a glob for all of it.",
};

static bool matches(char *const *patterns, const char *name)
{
	for (; *patterns; patterns++)
		if (strcasestr(name, *patterns) || fnmatch(*patterns, name, FNM_CASEFOLD) == 0)
			return true;
	return false;
}

static void print_text(const GPtrArray *catalog, FILE *out)
{
	for (unsigned i = 0; i < catalog->len; i++) {
		const struct catalog_entry *entry = catalog->pdata[i];
		g_autofree char *remark = g_strconcat(
			entry->counts ? entry->description : entry->refusal,
			!entry->counts || entry->samples ? ""
			: entry->shared			 ? " [count -a only]"
							 : " [count only]",
			entry->counts && entry->user_only ? " [user mode only]" : "", NULL);
		g_autofree char *name = text_clean(entry->name);
		g_autofree char *text = text_clean(remark);
		g_autofree char *line = g_strdup_printf("%-*s %-10s  %s", NAME_COLUMN, name,
							event_kind_names[entry->kind], text);
		fprintf(out, "%s\n", g_strchomp(line));
	}
}

static void print_json(const GPtrArray *catalog, FILE *out)
{
	struct json_stream json = json_stream_start(out, "opar.events/1");
	json_stream_open_array(&json, "events");
	for (unsigned i = 0; i < catalog->len; i++) {
		const struct catalog_entry *entry = catalog->pdata[i];
		json_stream_put(&json, NULL,
				json_pack("{so ss so sb sb sb sb so*}", "name",
					  json_clean(entry->name), "kind",
					  event_kind_names[entry->kind], "description",
					  json_clean(entry->description), "counts", entry->counts,
					  "samples", entry->samples, "user_only", entry->user_only,
					  "system_wide_only", entry->shared, "refusal",
					  json_clean(entry->refusal)));
	}
	json_stream_close(&json);
	json_stream_close(&json);
}

static GPtrArray *list_events(const struct arguments *arguments, GError **error)
{
	g_autoptr(GPtrArray) catalog =
		catalog_read(arguments->kinds ? arguments->kinds : ALL_EVENT_KINDS);
	for (unsigned i = catalog->len; arguments->patterns && i-- > 0;)
		if (!matches(arguments->patterns,
			     ((struct catalog_entry *)catalog->pdata[i])->name))
			g_ptr_array_remove_index(catalog, i);
	catalog_probe(catalog);

	g_autofree char *refusal = NULL;
	for (unsigned i = catalog->len; !arguments->unavailable && i-- > 0;) {
		struct catalog_entry *entry = catalog->pdata[i];
		if (entry->counts)
			continue;
		g_free(refusal);
		refusal = g_steal_pointer(&entry->refusal);
		g_ptr_array_remove_index(catalog, i);
	}
	if (catalog->len)
		return g_steal_pointer(&catalog);
	return fail_null(error, ERROR_NOT_FOUND, "%s",
			 refusal ? refusal
				 : "no such event is known here; tracepoints usually need root");
}

static int run(int argc, char **argv)
{
	struct arguments arguments = { 0 };
	argp_parse(&argp, argc, argv, 0, NULL, &arguments);

	g_autoptr(GError) error = NULL;
	g_autoptr(GPtrArray) catalog = list_events(&arguments, &error);
	g_auto(Output) output = { 0 };
	if (!catalog || !output_open(&output, NULL, &error))
		return cli_fail(error);
	(arguments.json ? print_json : print_text)(catalog, output.file);
	return output_finish(&output, &error) ? EXIT_SUCCESS : cli_fail(error);
}

const struct command command_events = { "events", "List the events that open here", run };
