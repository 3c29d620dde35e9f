// Folded stacks: "outermost;...;leaf COUNT" on each line. Names are kept as they are.
#include "base/error.h"
#include "formats/in/importer.h"

#define MAX_DECIMALS 6

struct folded {
	struct importer *importer;
	uint32_t series;
	unsigned nr_columns; // 2 in the output of difffolded
	unsigned decimals;   // the power of ten that makes every count whole
	GArray *frames;
	GHashTable *frame_of_name; // string id to frame id
};

struct number {
	int64_t whole;
	const char *fraction;
	size_t decimals; // without trailing zeros
};

/** Cuts the last word off @line if it is a number. */
static bool split_number(char *line, struct number *number)
{
	char *word = line + strlen(line);
	while (word > line && word[-1] != ' ' && word[-1] != '\t')
		word--;
	char *at = word;
	if (word == line || !scan_count(&at, &number->whole))
		return false;
	number->fraction = at + (*at == '.');
	number->decimals = strspn(number->fraction, "0123456789");
	if (number->fraction[number->decimals])
		return false;
	while (number->decimals && number->fraction[number->decimals - 1] == '0')
		number->decimals--;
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
	g_auto(LineReader) lines = { 0 };
	line_reader_open_head(&lines, input);
	struct number number;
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

/** Finds how many columns of counts there are, and how fine they are. */
static void survey(struct folded *folded, struct line_reader *lines)
{
	size_t nr_stacks = 0, nr_pairs = 0, decimals = 0, first_decimals = 0;
	bool nested = false;
	struct number number;
	while (line_reader_next(lines)) {
		if (is_comment(lines->line) || !split_number(lines->line, &number))
			continue;
		nr_stacks++;
		decimals = MAX(decimals, number.decimals);
		nested = nested || strchr(lines->line, ';');
		if (split_number(lines->line, &number)) {
			nr_pairs++;
			first_decimals = MAX(first_decimals, number.decimals);
		}
	}
	// A name may end in a number too, but hardly the leaf of every one of several stacks.
	folded->nr_columns = nested && nr_stacks > 2 && nr_pairs == nr_stacks ? 2 : 1;
	if (folded->nr_columns == 2)
		decimals = MAX(decimals, first_decimals);
	folded->decimals = decimals > 3 ? MAX_DECIMALS : decimals ? 3 : 0;
	line_reader_rewind(lines);
}

static void add_series(struct folded *folded)
{
	struct importer *importer = folded->importer;
	const char *unit = folded->decimals > 3 ? "millionths"
			   : folded->decimals	? "thousandths"
						: "count";
	struct series series = { .shape = SHAPE_STACKS };
	importer_add_value(importer, &series, "samples", unit);
	if (folded->decimals)
		importer_remark(importer, "counts have fractions, so they are given in %s", unit);
	if (folded->nr_columns == 2) {
		importer_add_value(importer, &series, "baseline", unit);
		importer_remark(importer, "every stack has two counts: the first was read as the "
					  "event 'baseline', the second as 'samples'");
	}
	if (folded->decimals || folded->nr_columns == 2)
		series.flags = SERIES_UNCOUNTED;
	folded->series = importer_add_series(importer, series);
}

static bool scale(const struct number *number, unsigned decimals, int64_t *value)
{
	*value = number->whole;
	for (unsigned i = 0; i < decimals; i++) {
		int digit = i < number->decimals ? number->fraction[i] - '0' : 0;
		if (__builtin_mul_overflow(*value, 10, value) ||
		    __builtin_add_overflow(*value, digit, value))
			return false;
	}
	return true;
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
	struct frame frame = { .kind = FRAME_NAMED,
			       .location = profile_add_location(profile, &location) };
	id = profile_add_frame(profile, &frame);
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
		struct number number;
		if (!split_number(line, &number) || !scale(&number, folded->decimals, &values[i]))
			return fail(error, ERROR_INVALID,
				    "it does not end in a space and a count from 0 to 2^63");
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
	survey(&folded, lines);
	add_series(&folded);
	if (!line_reader_each(lines, take_line, &folded, error))
		return false;
	importer_check_ending(importer);
	return true;
}

const struct import_format import_folded = {
	.name = "folded",
	.summary = "folded stacks, as flame graphs take them",
	.recognize = recognize,
	.read = read_folded,
};
