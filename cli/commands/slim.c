// opar slim: names instead of files.
#include "analyze/rewrite/slim.h"
#include "analyze/rewrite/anonymize.h"
#include "cli/commands/commands.h"
#include "cli/common/messages.h"
#include "cli/common/progress.h"
#include "cli/common/rewriting.h"

enum {
	OPTION_ANONYMIZE = 0x100
};

struct slim_request {
	struct rewriting rewriting;
	bool anonymize;
};

static const struct argp_option options[] = {
	{ "output", 'o', "ARCHIVE", 0, "Where to write (default: in place, keeping ARCHIVE.old)" },
	{ "anonymize", OPTION_ANONYMIZE, NULL, 0,
	  "Also drop the names of hosts, folders and cgroups, command lines and label values" },
	{ 0 },
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct slim_request *request = state->input;
	request->anonymize |= key == OPTION_ANONYMIZE;
	return key == OPTION_ANONYMIZE ? 0 : ARGP_ERR_UNKNOWN;
}

static const struct argp parser = {
	options,
	parse_option,
	"[ARCHIVE...]",
	"Resolve names, lines and inlined calls once, and drop the binaries, debuginfo and "
	"sources. The result gives the same reports, annotation aside.",
};

// Once the files are gone, nothing else would say why some names are doubtful or missing.
static void keep_as_remarks(struct profile *profile, const GPtrArray *notes, unsigned first)
{
	uint32_t source = profile_len(profile, TABLE_SOURCE) > 1;
	for (unsigned i = first; i < notes->len; i++)
		profile_remark_on(profile, source, notes->pdata[i]);
}

static bool slim(struct slim_request *request, GError **error)
{
	struct rewriting *rewriting = &request->rewriting;
	if (!rewriting_load(rewriting, error))
		return false;
	bool drops = request->anonymize || profile_len(rewriting->reading.profile, TABLE_BLOB) > 1;
	const GPtrArray *notes = feedback_notes(cli_feedback());
	unsigned first_note = notes->len;
	progress_set_activity("naming addresses");
	rewriting_advance(rewriting, profile_slim(rewriting->reading.profile, cli_feedback()));
	keep_as_remarks(rewriting->reading.profile, notes, first_note);
	if (request->anonymize)
		rewriting_advance(rewriting, profile_anonymize(rewriting->reading.profile));
	if (!rewriting_save(rewriting, drops ? REWRITING_DROPS : REWRITING_RECASTS, error))
		return false;
	if (request->anonymize && rewriting->file.kept)
		cli_say("%s is not anonymized; do not pass it on with the result",
			rewriting->file.kept);
	return true;
}

static int run(int argc, char **argv)
{
	struct slim_request request = { 0 };
	reading_parse(&parser, READING_INPUTS, argc, argv, &request.rewriting.reading, &request);
	GError *error = NULL;
	slim(&request, &error);
	return rewriting_finish(&request.rewriting, error);
}

const struct command command_slim = { "slim", "Keep an archive's names and drop its files", run };
