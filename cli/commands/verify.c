// opar verify: whether archives are complete and undamaged.
#include <inttypes.h>
#include <stdlib.h>

#include "archive/store/reader.h"
#include "base/quantity.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/common/messages.h"
#include "cli/common/output.h"
#include "cli/common/progress.h"
#include "cli/common/reading.h"

static const struct argp parser = {
	.args_doc = "[ARCHIVE|STORE...]",
	.doc = "Check that archives are complete, and that every member and stored file has its "
	       "checksum.\vThe exit status is 0 if all are sound, and otherwise 1.",
};

static void write_sums(const struct container_summary *result, FILE *out)
{
	fprintf(out, "%" PRIu64 " sample%s and %u file%s", result->nr_samples,
		result->nr_samples == 1 ? "" : "s", result->nr_files,
		result->nr_files == 1 ? "" : "s");
	quantity_text pieces;
	if (result->nr_pieces)
		fprintf(out, " in %s", quantity_counted(pieces, result->nr_pieces, "piece"));
	if (result->nr_unfinished)
		fprintf(out, ", %u of them unfinished", result->nr_unfinished);
	fputc('\n', out);
}

static bool is_sound(const char *path, FILE *out)
{
	g_autoptr(GError) error = NULL;
	progress_set_activity("checking");
	g_autoptr(Input) input = input_open(path, &error);
	struct container_summary result;
	if (!input || !(store_recognize(input) ? store_verify : container_verify)(
			      input, &result, cli_feedback(), &error)) {
		cli_fail(error);
		return false;
	}
	g_autofree char *name = text_clean(input->name);
	if (result.nr_faults) {
		fprintf(out, "%s: DAMAGED or incomplete; `opar report` shows what is whole\n",
			name);
	} else {
		fprintf(out, "%s: ok, ", name);
		write_sums(&result, out);
	}
	fflush(out);
	return !result.nr_faults;
}

static int run(int argc, char **argv)
{
	int first;
	argp_parse(&parser, argc, argv, 0, &first, NULL);
	g_autoptr(GError) error = NULL;
	g_auto(Output) output = { 0 };
	if (!output_open(&output, NULL, &error))
		return cli_fail(error);
	bool all_sound = first < argc || is_sound(DEFAULT_ARCHIVE, output.file);
	for (int i = first; i < argc; i++)
		all_sound &= is_sound(argv[i], output.file);
	if (!output_finish(&output, &error))
		return cli_fail(error);
	return all_sound ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command command_verify = { "verify", "Check that an archive is complete and undamaged",
					run };
