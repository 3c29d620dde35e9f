// opimport: one sample file in this machine's layout. Our own commands need no such step.
#include <stdlib.h>
#include <unistd.h>

#include "archive/container/input.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/common/messages.h"
#include "cli/common/output.h"
#include "cli/oprofile/tool.h"
#include "formats/in/oprofile/sample_file.h"

struct request {
	const char *input, *output, *abi;
	bool verbose;
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct request *request = state->input;
	switch (key) {
	case 'a':
		request->abi = arg;
		return 0;
	case 'f':
		return 0;
	case 'V':
		request->verbose = true;
		return 0;
	case ARGP_KEY_ARG:
		if (request->input)
			argp_error(state, "give one sample file at a time");
		request->input = arg;
		return 0;
	case ARGP_KEY_END:
		if (!request->input || !request->output)
			argp_error(state, "give a sample file and --output");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_option option_table[] = {
	{ "output", 'o', "FILE", 0, "Write to FILE" },
	{ "abi", 'a', "FILE", 0, "Not needed: a sample file shows its own layout" },
	{ "force", 'f', NULL, 0, "Not needed: the file is always converted" },
	{ "verbose", 'V', NULL, 0, "Say what layout was found" },
	{ 0 },
};

static const struct argp argp = {
	option_table,
	parse_option,
	"FILE",
	"Converts an OProfile sample file to version 0x13 in this machine's layout.",
};

/** A session's reader passes over names that begin with a dot. */
static bool keep_original(const char *path, GError **error)
{
	g_autofree char *real = realpath(path, NULL);
	if (!real)
		return fail_errno(error, "cannot find %s", path);
	g_autofree char *folder = g_path_get_dirname(real);
	g_autofree char *kept = g_strdup_printf("%s/.%s.old", folder, text_base_name(real));
	g_autofree char *bytes = NULL;
	size_t size;
	if (g_file_test(kept, G_FILE_TEST_EXISTS))
		return fail(error, ERROR_USAGE, "%s is in the way of keeping the original", kept);
	g_autoptr(GError) fault = NULL;
	if (!g_file_get_contents(real, &bytes, &size, &fault) ||
	    !g_file_set_contents(kept, bytes, size, &fault))
		return fail(error, ERROR_INVALID, "cannot keep the original: %s", fault->message);
	cli_say("the original is kept as %s", kept);
	return true;
}

static bool convert(const struct request *request, GError **error)
{
	if (request->abi && access(request->abi, R_OK) < 0)
		return fail_errno(error, "cannot read %s", request->abi);
	g_autoptr(Input) input = input_open(request->input, error);
	if (input && (input->is_folder || input->size > LIMIT_SAMPLE_FILE_SIZE))
		return fail(error, ERROR_INVALID,
			    "%s is not one sample file; opreport reads a foreign session as it is",
			    input->name);
	g_autoptr(GBytes) bytes = input ? input_map(input, error) : NULL;
	if (!bytes)
		return false;
	struct sample_file file;
	if (!sample_file_parse(&file, bytes, error)) {
		g_prefix_error(error, "cannot convert %s: ", input->name);
		return false;
	}
	if (request->verbose)
		cli_say("%s has version %#x, %s-endian numbers and a header of %u bytes",
			input->name, file.version, file.nodes.big_endian ? "big" : "little",
			file.header_size);

	// Version 0x13 has no number for an older file's CPU model, so only that loses anything.
	if (file.version < 0x13 && output_is_same_file(request->input, request->output) &&
	    !keep_original(request->input, error))
		return false;

	g_autoptr(GBytes) native = sample_file_to_native(&file);
	g_auto(Output) output = { 0 };
	if (!output_open(&output, request->output, error))
		return false;
	fwrite(g_bytes_get_data(native, NULL), 1, g_bytes_get_size(native), output.file);
	return output_finish(&output, error);
}

static int run(int argc, char **argv)
{
	struct request request = { 0 };
	tool_parse((struct command_line){ &argp, &request, &request.output }, argc, argv);
	g_autoptr(GError) error = NULL;
	return convert(&request, &error) ? EXIT_SUCCESS : tool_fail(error);
}

const struct command command_opimport = { "opimport", "convert a foreign OProfile sample file",
					  run };
