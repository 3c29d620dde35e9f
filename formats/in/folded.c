// Folded stacks: "outermost;...;leaf COUNT" on each line. Names are kept as they are.
#include "base/error.h"
#include "base/hash.h"
#include "formats/in/common/decimal.h"
#include "formats/in/common/importer.h"

// With fewer stacks than this, it may well be chance that every leaf's name ends in a number.
#define MANY_STACKS 3

struct folded {
	struct importer *importer;
	uint32_t series;
	unsigned nr_columns; // 2 in the output of difffolded
	int decimals;	     // counts are multiplied by this power of ten: 0, 3, 6 or 9
	bool is_rounded;
	GArray *frames;
	GHashTable *frame_of_name; // string id to frame id
};

/** Cuts the last word off @line if it is a number. */
static bool split_number(char *line, struct decimal *number)
{
	char *word = line + strlen(line);
	while (word > line && word[-1] != ' ' && word[-1] != '\t')
		word--;
	if (word == line || !decimal_parse(word, number))
		return false;
	word[-1] = '\0';
	g_strchomp(line);
	return true;
}

static bool is_comment(const char *line)
{
	return line[0] == '#' && (!line[1] || line[1] == ' ' || line[1] == '#');
}

static bool recognize(const struct input *input)
{
	g_auto(LineReader) lines = line_reader_of_head(input);
	struct decimal number;
	while (line_reader_next(&lines)) {
		if (is_comment(lines.line))
			continue;
		// One stack can be longer than the head.
		if (lines.unterminated && input->size > input->head_size)
			return strchr(lines.line, ';');
		return split_number(lines.line, &number);
	}
	return false;
}

/** Millionths will do for the endless fractions of a division, but not for the tiniest counts. */
static int decimals_for(struct decimal number)
{
	int64_t thousandths;
	if (number.exponent >= -6)
		return number.exponent >= 0 ? 0 : number.exponent >= -3 ? 3 : 6;
	return decimal_scale(number, 3, &thousandths) && !thousandths ? 9 : 6;
}

struct survey {
	size_t nr_stacks, nr_pairs; // a pair is a stack that ends in two numbers
	bool last_may_be_cut;	    // it is no pair, and has no line end
	int decimals[2];	    // of the last number, and of the one before it
};

static struct survey survey_counts(struct line_reader *lines)
{
	struct survey survey = { 0 };
	struct decimal number;
	while (line_reader_next(lines)) {
		if (is_comment(lines->line) || !split_number(lines->line, &number))
			continue;
		survey.nr_stacks++;
		survey.decimals[0] = MAX(survey.decimals[0], decimals_for(number));
		if (split_number(lines->line, &number) && *lines->line) {
			survey.nr_pairs++;
			survey.decimals[1] = MAX(survey.decimals[1], decimals_for(number));
		} else {
			survey.last_may_be_cut = lines->unterminated;
		}
	}
	line_reader_rewind(lines);
	return survey;
}

/** Returns the names of the frames that are not leaves. */
static GHashTable *gather_callers(struct line_reader *lines, bool *any_ends_in_number)
{
	GHashTable *callers = string_set_new();
	struct decimal number;
	while (line_reader_next(lines)) {
		char *rest = skip_spaces(lines->line);
		for (char *name; !is_comment(lines->line) && (name = strsep(&rest, ";")) && rest;) {
			string_set_keep(callers, name);
			*any_ends_in_number |= split_number(name, &number);
		}
	}
	line_reader_rewind(lines);
	return callers;
}

/** Every stack ends in two numbers. Returns how many of them are counts, or 0 if it cannot tell. */
static unsigned judge_pairs(struct line_reader *lines, size_t nr_pairs)
{
	bool callers_have_numbers = false, for_one = false, for_two = false;
	g_autoptr(GHashTable) callers = gather_callers(lines, &callers_have_numbers);
	g_autoptr(GHashTable) stacks = string_set_new();
	while (line_reader_next(lines)) {
		struct decimal last, first;
		char *stack = skip_spaces(lines->line);
		if (is_comment(lines->line) || !split_number(stack, &last))
			continue;
		const char *separator = strrchr(stack, ';'),
			   *leaf = separator ? separator + 1 : stack;
		bool numbered_leaf_calls = g_hash_table_contains(callers, leaf);
		if (!split_number(stack, &first))
			continue;
		// A difference lists each stack once, and also those that have gone.
		for_one |= !g_hash_table_add(stacks, g_strdup(stack)) || numbered_leaf_calls;
		for_two |= !last.digits || g_hash_table_contains(callers, leaf);
	}
	line_reader_rewind(lines);
	if (!for_one && !for_two)
		for_two = nr_pairs >= MANY_STACKS && g_hash_table_size(callers) &&
			  !callers_have_numbers;
	return for_one == for_two ? 0 : for_one ? 1 : 2;
}

/** Finds how many columns of counts there are, and how fine they are. */
static bool choose_columns(struct folded *folded, struct line_reader *lines, GError **error)
{
	struct importer *importer = folded->importer;
	struct survey survey = survey_counts(lines);
	folded->nr_columns = importer->options->nr_counts;
	if (!folded->nr_columns && survey.nr_pairs &&
	    survey.nr_pairs + survey.last_may_be_cut == survey.nr_stacks) {
		folded->nr_columns = judge_pairs(lines, survey.nr_pairs);
		if (!folded->nr_columns && !survey.last_may_be_cut)
			return fail(error, ERROR_INVALID,
				    "it is ambiguous, since every line ends in two numbers; give "
				    "--counts=two if both are counts, as from difffolded.pl, or "
				    "--counts=one if the first belongs to a name");
		if (folded->nr_columns && (folded->nr_columns == 2 || !survey.last_may_be_cut))
			feedback_note(importer->feedback,
				      "%s: every line ends in two numbers, and the first was taken "
				      "for %s; if that is wrong, give --counts=%s",
				      importer->input->name,
				      folded->nr_columns == 2 ? "a count" : "part of a name",
				      folded->nr_columns == 2 ? "one" : "two");
	}
	folded->nr_columns = folded->nr_columns ?: 1;
	folded->decimals = MAX(survey.decimals[0], survey.decimals[folded->nr_columns - 1]);
	return true;
}

static const char *unit_of(const struct folded *folded)
{
	static const char *const units[] = { "count", "thousandths", "millionths", "billionths" };
	return units[folded->decimals / 3];
}

static void add_series(struct folded *folded)
{
	struct importer *importer = folded->importer;
	struct series series = { .shape = SHAPE_STACKS };
	importer_add_value(importer, &series, "samples", unit_of(folded));
	if (folded->nr_columns == 2) {
		importer_add_value(importer, &series, "baseline", unit_of(folded));
		importer_add_remark(importer, "every stack has two counts: the first is the event "
					      "'baseline', the second 'samples'");
	}
	if (folded->decimals || folded->nr_columns == 2)
		series.flags = SERIES_UNCOUNTED;
	folded->series = importer_add_series(importer, series);
}

static uint32_t frame_of(struct folded *folded, const char *name)
{
	struct profile *profile = folded->importer->profile;
	struct function function = { .name = profile_add_string(profile, name) };
	void *key = GUINT_TO_POINTER(function.name);
	uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(folded->frame_of_name, key));
	if (id)
		return id;
	struct location location = { .function = profile_add_function(profile, &function) };
	id = profile_add_named_frame(profile, location);
	g_hash_table_insert(folded->frame_of_name, key, GUINT_TO_POINTER(id));
	return id;
}

static bool take_line(void *user, char *line, GError **error)
{
	struct folded *folded = user;
	if (is_comment(line))
		return true;
	int64_t values[2] = { 0 };
	for (unsigned i = 0; i < folded->nr_columns; i++) {
		struct decimal number;
		if (!split_number(line, &number) ||
		    !decimal_scale(number, folded->decimals, &values[i]))
			return fail(error, ERROR_INVALID, "it does not end in %s from 0 to 2^63",
				    i ? "two counts" : "a space and a count");
		folded->is_rounded |= number.exponent < -folded->decimals;
	}
	line = skip_spaces(line);
	g_array_set_size(folded->frames, 0);
	for (char *end = line + strlen(line); end > line;) {
		char *separator = memrchr(line, ';', end - line);
		const char *name = separator ? separator + 1 : line;
		if (*name)
			g_array_append_vals(folded->frames, &(uint32_t){ frame_of(folded, name) },
					    1);
		end = separator ?: line;
		*end = '\0';
	}
	struct sample sample = { .series = folded->series, .count = values[0], .values = values };
	if (!importer_add_stack(folded->importer, folded->frames, &sample.stack, error))
		return false;
	profile_add_sample(folded->importer->profile, &sample);
	return true;
}

static bool read_folded(struct importer *importer, GError **error)
{
	struct line_reader *lines = importer_open_lines(importer);
	g_autoptr(GArray) frames = g_array_new(false, false, sizeof(uint32_t));
	g_autoptr(GHashTable) frame_of_name = g_hash_table_new(NULL, NULL);
	struct folded folded = { importer, .frames = frames, .frame_of_name = frame_of_name };
	importer_add_source(importer, (struct source){ 0 }, "folded stacks", NULL);
	if (!choose_columns(&folded, lines, error))
		return false;
	add_series(&folded);
	if (!line_reader_each(lines, take_line, &folded, error))
		return false;
	if (folded.decimals)
		importer_remark(importer, "counts have fractions, so they are %s %s",
				folded.is_rounded ? "rounded to" : "given in", unit_of(&folded));
	importer_check_ending(importer);
	return true;
}

const struct import_format import_folded = {
	.name = "folded",
	.summary = "folded stacks, as flame graphs take them",
	.recognize = recognize,
	.read = read_folded,
};
