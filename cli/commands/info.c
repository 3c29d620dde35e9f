// opar info: what an archive holds.
#include "formats/out/info.h"

#include "base/error.h"
#include "cli/commands/commands.h"
#include "cli/common/output.h"
#include "cli/common/reading.h"

struct info_request {
	struct reading reading;
	bool json, pieces;
};

enum {
	OPTION_JSON = 256,
	OPTION_PIECES,
};

static const struct argp_option options[] = {
	{ "json", OPTION_JSON, NULL, 0, "Write JSON" },
	{ "pieces", OPTION_PIECES, NULL, 0,
	  "Only list the pieces of a store, without reading them" },
	{ 0 },
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct info_request *request = state->input;
	request->json |= key == OPTION_JSON;
	request->pieces |= key == OPTION_PIECES;
	return key == OPTION_JSON || key == OPTION_PIECES ? 0 : ARGP_ERR_UNKNOWN;
}

static const struct argp parser = {
	options,
	parse_option,
	"[ARCHIVE|STORE...]",
	"Say what was recorded, where and when, how good its stacks are, and which binaries and "
	"debug files are present or missing and why.",
};

static bool show_info(struct info_request *request, GError **error)
{
	const struct reading *reading = &request->reading;
	g_auto(Output) output = { 0 };
	if (!reading_analyze(&request->reading, error) || !output_open(&output, NULL, error))
		return false;
	if (request->json)
		info_write_json(reading->analysis, &reading->summary, output.file);
	else
		info_write_text(reading->analysis, &reading->summary, output.style, output.file);
	return output_finish(&output, error);
}

static bool show_pieces(const struct info_request *request, GError **error)
{
	const struct reading *reading = &request->reading;
	g_autoptr(Input) input = input_open(reading->paths[0], error);
	if (!input)
		return false;
	if (reading->paths[1] || !store_recognize(input))
		return fail(error, ERROR_USAGE,
			    "--pieces needs one store, as `opar record --store` makes");
	g_autoptr(GArray) pieces =
		store_list_pieces(input, reading->options.selection.dates, error);
	g_auto(Output) output = { 0 };
	if (!pieces || !output_open(&output, NULL, error))
		return false;
	if (request->json)
		info_write_pieces_json(pieces, output.file);
	else
		info_write_pieces_text(pieces, output.style, output.file);
	return output_finish(&output, error);
}

static int run(int argc, char **argv)
{
	struct info_request request = { .reading.shows_quality = true };
	reading_parse(&parser, READING_INPUTS | READING_ANALYSIS, argc, argv, &request.reading,
		      &request);
	GError *error = NULL;
	if (request.pieces)
		show_pieces(&request, &error);
	else
		show_info(&request, &error);
	return reading_finish(&request.reading, error);
}

const struct command command_info = { "info", "Say what an archive holds", run };
