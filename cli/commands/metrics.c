// opar metrics: adds what is new in a store to counters for Prometheus.
#include <fcntl.h>
#include <stdlib.h>

#include "analyze/metrics/pieces.h"
#include "archive/store/reader.h"
#include "base/error.h"
#include "base/os/file.h"
#include "base/os/path.h"
#include "base/quantity.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/common/arguments.h"
#include "cli/common/messages.h"
#include "cli/common/output.h"
#include "formats/out/tables/accounts_text.h"

#define STATE_SCHEMA "opar.metrics-state/1"
#define DEFAULT_MAX_DELAY (10 * 60 * SECOND)
#define MAX_TOP 100000

struct request {
	const char *store, *output;
	uint32_t top;
	int64_t max_delay;
	struct analysis_options options;
};

/** What one run leaves to the next. */
typedef struct state {
	struct accounts *accounts;
	json_t *marks;	    // see struct store_feed
	json_int_t updated; // 0 if there was no run
	json_int_t since;   // nothing before it will count
} State;

static void state_clear(struct state *state)
{
	g_clear_pointer(&state->accounts, accounts_free);
	json_decref(state->marks);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(State, state_clear)

enum {
	OPTION_TOP = 256,
	OPTION_MAX_DELAY,
	OPTION_OWN,
};

static const struct argp_option options[] = {
	{ "output", 'o', "FILE", 0, "Replace FILE, and keep the counts in FILE.state" },
	{ "top", OPTION_TOP, "N", 0, "How many functions of each event get series (100)" },
	{ "max-delay", OPTION_MAX_DELAY, "TIME", 0,
	  "Leave out samples that are older, which would look like a spike (10m)" },
	{ "own", OPTION_OWN, "GLOB", 0,
	  "The files, programs or functions that are your own code (default: all but the system's "
	  "and packages')" },
	{ 0 },
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct request *request = state->input;
	switch (key) {
	case OPTION_TOP:
		request->top = argument_number(state, text, 1, MAX_TOP);
		return 0;
	case OPTION_MAX_DELAY:
		request->max_delay = argument_duration(state, text);
		return 0;
	case OPTION_OWN:
		argument_own(state, text, &request->options.own_globs);
		return 0;
	case ARGP_KEY_ARG:
		if (request->store)
			argp_error(state, "give one store; each needs a file of its own");
		request->store = text;
		return 0;
	case ARGP_KEY_END:
		if (!request->store)
			argp_error(state, "which store? Give the folder of `opar record --store`");
		if (!request->output || path_descriptor(request->output) >= 0)
			argp_error(state,
				   "counters last from run to run, so they need a file; give "
				   "-o, such as -o opar.prom");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp parser = {
	options,
	parse_option,
	"-o FILE STORE",
	"Add what is new in a store to counters for Prometheus.\vRun it as often as Prometheus "
	"scrapes, with FILE in the folder of the node exporter's textfile collector. The counters "
	"start from 0 at the first run.",
};

static bool load_state(struct state *state, const char *path, GError **error)
{
	g_autofree char *text = NULL;
	gsize size = 0;
	g_autoptr(GError) fault = NULL;
	if (!g_file_get_contents(path, &text, &size, &fault) && fault->code != G_FILE_ERROR_NOENT)
		return fail(error, ERROR_SYSTEM, "%s", fault->message);
	json_auto_t *saved = text ? json_loadb(text, size, 0, NULL) : NULL;
	json_t *accounts, *marks;
	const char *schema;
	if (!json_unpack(saved, "{ss sI sI so so}", "schema", &schema, "updated", &state->updated,
			 "since", &state->since, "pieces", &marks, "accounts", &accounts) &&
	    g_str_equal(schema, STATE_SCHEMA) && state->updated > 0 && state->since >= 0 &&
	    json_is_object(marks) && (state->accounts = accounts_restore(accounts))) {
		state->marks = json_incref(marks);
		return true;
	}
	feedback_note(cli_feedback(), "%s %s, so the counters start from 0", path,
		      text ? "is damaged" : "is new");
	*state = (struct state){ accounts_new(), json_object() };
	return true;
}

// If a crash brought back an older state, counters would fall, and rate() would take all that they
// then hold for new. So it is on the disk before they are shown.
static bool save_state(const struct state *state, const char *path, GError **error)
{
	json_auto_t *saved = json_pack("{ss sI sI sO so}", "schema", STATE_SCHEMA, "updated",
				       state->updated, "since", state->since, "pieces",
				       state->marks, "accounts", accounts_save(state->accounts));
	g_autofree char *text = json_dumps(saved, JSON_COMPACT);
	g_autoptr(GError) fault = NULL;
	return g_file_set_contents_full(
		       path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE,
		       0600, &fault) ||
	       fail(error, ERROR_SYSTEM, "%s", fault->message);
}

/** Whether the samples since the last run can pass for those of the present. */
static bool follows_on(const struct request *request, int64_t elapsed)
{
	quantity_text text;
	if (elapsed < 0)
		feedback_note(cli_feedback(),
			      "the clock was set back since the last run, so the time "
			      "between the two is not counted");
	else if (elapsed > request->max_delay)
		feedback_note(cli_feedback(),
			      "the last run was %s ago, more than --max-delay, so the time since "
			      "then is not counted",
			      quantity_duration(text, elapsed));
	return elapsed >= 0 && elapsed <= request->max_delay;
}

static bool update(const struct request *request, unsigned *nr_unreadable, GError **error)
{
	g_autoptr(Input) store = input_open(request->store, error);
	if (!store)
		return false;
	if (!store->is_folder || !store_recognize(store))
		return fail(
			error, ERROR_INVALID,
			"%s is not a store; for an archive, use `opar export --format openmetrics`",
			request->store);
	g_auto(Output) output = { 0 };
	if (!output_open(&output, request->output, error))
		return false;
	g_autofree char *state_path = g_strconcat(request->output, ".state", NULL);
	g_autofree char *lock_path = g_strconcat(request->output, ".lock", NULL);
	AUTO_CLOSE int lock = open(lock_path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
	if (lock < 0)
		return fail_errno(error, "cannot create %s", lock_path);
	if (!draft_lock(lock))
		return fail(error, ERROR_SYSTEM, "another run is updating %s", request->output);
	g_auto(State) state = { 0 };
	if (!load_state(&state, state_path, error))
		return false;

	int64_t now = g_get_real_time() * 1000;
	struct account_turn turn = { now, request->top,
				     state.updated && follows_on(request, now - state.updated) };
	accounts_cool(state.accounts, now - state.updated);
	// What was taken just before the last run may have been written just after it.
	state.since = turn.counts ? MAX(state.since, state.updated - request->max_delay) : now;
	// A run that counts nothing still learns from older samples what deserves a series.
	int64_t oldest = MAX(turn.counts ? state.since : now - request->max_delay, 1);
	struct store_feed from = { store, &request->options, cli_feedback(), state.marks, oldest };
	g_autoptr(GPtrArray) faults = accounts_feed_store(state.accounts, &from, error);
	if (!faults)
		return false;
	for (guint i = 0; i < faults->len; i++)
		cli_say("%s", (char *)faults->pdata[i]);
	*nr_unreadable = faults->len;
	accounts_turn(state.accounts, &turn);
	state.updated = now;

	g_autofree char *path = g_canonicalize_filename(request->store, NULL);
	g_autofree char *name = text_clean(path);
	if (!save_state(&state, state_path, error))
		return false;
	accounts_write(state.accounts, name, output.file);
	return output_finish(&output, error);
}

static int run(int argc, char **argv)
{
	struct request request = { .top = DEFAULT_ACCOUNT_FUNCTIONS,
				   .max_delay = DEFAULT_MAX_DELAY,
				   .options.symbolize.jobs = 1 };
	command_line_parse(&(struct command_line){ &parser, &request, &request.output }, argc,
			   argv);
	g_autoptr(GError) error = NULL;
	unsigned nr_unreadable = 0;
	update(&request, &nr_unreadable, &error);
	g_strfreev(request.options.own_globs);
	return error ? cli_fail(error) : nr_unreadable ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command command_metrics = { "metrics", "Keep counters for Prometheus from a store",
					 run };
