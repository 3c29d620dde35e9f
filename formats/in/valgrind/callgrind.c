// The callgrind format, and cachegrind's, which is a subset: costs by line or instruction, and
// arcs with their calls and inclusive costs. Xdebug and other profilers write it too.
#include <inttypes.h>

#include "base/error.h"
#include "base/hash.h"
#include "formats/in/common/importer.h"

#define MAX_POSITIONS 3 // instr, bb, line

enum name_kind {
	NAME_OBJECT,
	NAME_FILE,
	NAME_FUNCTION,
	NR_NAME_KINDS
};

/** Names are string ids. */
struct context {
	uint32_t object, function;
	uint32_t function_file; // where the function is defined
	uint32_t file;		// of the code at hand, which may have been inlined from elsewhere
};

struct callgrind {
	struct importer *importer;
	struct line_reader *lines;
	GHashTable *names[NR_NAME_KINDS]; // the number in "(12)" to a string id

	// From the header.
	char *creator, *program;
	int32_t pid, tid;
	bool has_version;
	struct series events;
	unsigned nr_positions;
	int instr_column, line_column; // or -1

	// Of the part being read.
	uint32_t series, thread; // 0 until its first cost
	int64_t sums[LIMIT_SERIES_VALUES];
	bool has_totals;
	struct context here, callee;
	uint64_t position[MAX_POSITIONS];
	bool in_call; // the next line of costs is an arc's
	int64_t calls;
	uint32_t callee_frame;
};

static bool recognize(const struct input *input)
{
	g_auto(LineReader) lines = line_reader_of_head(input);
	while (line_reader_next(&lines)) {
		char *line = skip_spaces(lines.line);
		if (g_str_has_prefix(line, "# callgrind format") || scan_key(&line, "events:") ||
		    scan_prefix(&line, "creator: callgrind") ||
		    scan_prefix(&line, "desc: I1 cache"))
			return true;
		if (*line != '#' && *line != '=' &&
		    line[strspn(line, "abcdefghijklmnopqrstuvwxyz")] != ':')
			return false;
	}
	return false;
}

static bool at_word_end(const char *at)
{
	return !*at || *at == ' ' || *at == '\t';
}

static bool scan_number(char **at, uint64_t *number)
{
	return scan_digits(at, scan_prefix(at, "0x") ? 16 : 10, number) && at_word_end(*at);
}

/** Reads a position, whose columns may be relative to those in @position. */
static bool scan_position(const struct callgrind *reader, char **at, uint64_t *position,
			  GError **error)
{
	for (unsigned i = 0; i < reader->nr_positions; i++) {
		*at = skip_spaces(*at);
		char sign = **at;
		uint64_t number = 0;
		*at += sign == '+' || sign == '-' || sign == '*';
		if (sign == '*' ? !at_word_end(*at) : !scan_number(at, &number))
			return fail(error, ERROR_INVALID, "position %u is not a number", i + 1);
		if (sign == '-')
			position[i] -= number;
		else
			position[i] = sign == '+' || sign == '*' ? position[i] + number : number;
	}
	return true;
}

/** Costs that are left off are zero, and so is a dot. Differences have negative ones. */
static bool parse_costs(const struct callgrind *reader, char *at, int64_t *costs, GError **error)
{
	for (unsigned i = 0; *(at = skip_spaces(at)); i++) {
		if (i == reader->events.nr_values)
			return fail(error, ERROR_INVALID, "it has more costs than the %u events",
				    i);
		bool negative = *at == '-';
		uint64_t number = 0;
		at += negative;
		if (*at == '.' && at_word_end(at + 1))
			at++;
		else if (!scan_number(&at, &number) || number > INT64_MAX)
			return fail(error, ERROR_INVALID,
				    "cost %u is not a whole number below 2^63", i + 1);
		costs[i] = negative ? -(int64_t)number : (int64_t)number;
	}
	return true;
}

static uint32_t add_frame(struct callgrind *reader, const struct context *context,
			  const uint64_t *position)
{
	struct profile *profile = reader->importer->profile;
	struct frame frame = { .kind = FRAME_UNKNOWN, .object = context->object };
	if (context->function) {
		struct function function = { .name = context->function,
					     .file = context->function_file };
		uint64_t line = reader->line_column < 0 ? 0 : position[reader->line_column];
		struct location location = { .function = profile_add_function(profile, &function),
					     .file = context->file,
					     .line = line <= UINT32_MAX ? line : 0 };
		frame.kind = FRAME_NAMED;
		frame.location = profile_add_location(profile, &location);
	}
	uint64_t offset;
	if (reader->instr_column >= 0 && frame.object &&
	    importer_offset(reader->importer, frame.object, position[reader->instr_column],
			    &offset)) {
		frame.kind = FRAME_EXACT;
		frame.offset = offset;
	}
	return profile_add_frame(profile, &frame);
}

/** It has "desc:" lines only if it simulated the caches, which newer versions do on request. */
static bool is_cachegrind(const struct callgrind *reader)
{
	return !reader->creator && !reader->has_version && reader->program &&
	       reader->events.shape == SHAPE_FLAT;
}

static bool start_part(struct callgrind *reader, GError **error)
{
	struct importer *importer = reader->importer;
	if (!reader->events.nr_values)
		return fail(error, ERROR_INVALID, "no 'events:' line has come so far");
	if (!importer->source)
		importer_add_source(importer, (struct source){ 0 },
				    reader->creator
					    ?: is_cachegrind(reader) ? "cachegrind"
								     : "callgrind",
				    reader->program);
	reader->series = importer_add_series(importer, reader->events);
	if (reader->program || reader->pid != NUMBER_UNKNOWN)
		reader->thread =
			importer_add_thread(importer, reader->pid, reader->tid, reader->program);
	return true;
}

static void add_arcs(struct callgrind *reader, uint32_t caller, const int64_t *costs)
{
	for (uint32_t i = 0; i < reader->events.nr_values; i++) {
		struct arc arc = { .calls = reader->calls,
				   .count = MAX(costs[i], 0),
				   .value = costs[i],
				   .series = reader->series,
				   .value_index = i,
				   .caller = caller,
				   .callee = reader->callee_frame,
				   .thread = reader->thread,
				   .cpu = NUMBER_UNKNOWN,
				   .has = ARC_HAS_CALLS | ARC_HAS_COST };
		profile_add_arc(reader->importer->profile, &arc);
	}
}

/** Valgrind ends every part with its totals, so their absence shows that a file was cut. */
static bool expects_totals(const struct callgrind *reader)
{
	return is_cachegrind(reader) ||
	       (reader->creator && g_str_has_prefix(reader->creator, "callgrind-"));
}

static bool take_costs(struct callgrind *reader, char *line, GError **error)
{
	struct profile *profile = reader->importer->profile;
	int64_t costs[LIMIT_SERIES_VALUES] = { 0 };
	if (reader->lines->unterminated && expects_totals(reader))
		return fail(error, ERROR_INVALID, "it is cut short");
	if ((!reader->series && !start_part(reader, error)) ||
	    !scan_position(reader, &line, reader->position, error) ||
	    !parse_costs(reader, line, costs, error))
		return false;
	reader->has_totals = false;
	if (reader->in_call) {
		reader->in_call = false;
		if (profile_len(profile, TABLE_ARC) > LIMIT_ROWS - LIMIT_SERIES_VALUES)
			return fail(error, ERROR_LIMIT, "arcs are past the limit of %d",
				    LIMIT_ROWS);
		add_arcs(reader, add_frame(reader, &reader->here, reader->position), costs);
		return true;
	}
	// The source of a jump is a position alone.
	if (!*skip_spaces(line))
		return true;
	for (unsigned i = 0; i < reader->events.nr_values; i++)
		if (__builtin_add_overflow(reader->sums[i], costs[i], &reader->sums[i]))
			return fail(error, ERROR_LIMIT, "the costs add up to more than 2^63");
	uint32_t frame = add_frame(reader, &reader->here, reader->position);
	struct sample sample = { .series = reader->series,
				 .stack = profile_push_frame(profile, 0, frame),
				 .thread = reader->thread,
				 .count = MAX(costs[0], 0),
				 .values = costs };
	profile_add_sample(profile, &sample);
	return true;
}

#define INHERITED UINT32_MAX // in the callee's context: the same as the caller's

static bool take_call(struct callgrind *reader, char *value, GError **error)
{
	uint64_t target[MAX_POSITIONS];
	memcpy(target, reader->position, sizeof(target));
	if (!scan_count(&value, &reader->calls) || !at_word_end(value))
		return fail(error, ERROR_INVALID, "the number of calls is not a whole number");
	if (!*value)
		memset(target, 0, sizeof(target));
	else if (!scan_position(reader, &value, target, error))
		return false;
	struct context callee = reader->callee;
	if (callee.object == INHERITED)
		callee.object = reader->here.object;
	if (callee.file == INHERITED)
		callee.file = reader->here.file;
	callee.function_file = callee.file;
	reader->callee_frame = add_frame(reader, &callee, target);
	reader->callee.object = reader->callee.file = INHERITED;
	reader->in_call = true;
	return true;
}

/** Reads "name", "(12) name", which defines 12, or "(12)". Objects give their own ids. */
static bool parse_name(struct callgrind *reader, enum name_kind kind, char *text, uint32_t *id,
		       GError **error)
{
	char *name = text;
	int64_t number = 0;
	bool numbered =
		scan_prefix(&name, "(") && scan_count(&name, &number) && scan_prefix(&name, ")");
	name = numbered ? skip_spaces(name) : text;
	void *known;
	char stand_in[32];
	if (numbered && !*name) {
		if (g_hash_table_lookup_extended(reader->names[kind], &number, NULL, &known)) {
			*id = GPOINTER_TO_UINT(known);
			return true;
		}
		if (kind == NAME_FUNCTION)
			return fail(error, ERROR_INVALID, "the name %s was never defined", text);
		// Callgrind defines an empty name in the same way as it uses a known one.
		g_snprintf(stand_in, sizeof(stand_in), "[%s %" PRId64 "]",
			   kind == NAME_OBJECT ? "object" : "file", number);
		name = stand_in;
	}
	if (kind == NAME_OBJECT)
		*id = importer_add_object(reader->importer, name, NULL);
	else
		*id = g_str_equal(name, "???")
			      ? 0
			      : profile_add_string(reader->importer->profile, name);
	if (numbered)
		g_hash_table_insert(reader->names[kind], g_memdup2(&number, sizeof(number)),
				    GUINT_TO_POINTER(*id));
	return true;
}

static bool take_specification(struct callgrind *reader, const char *key, char *value,
			       GError **error)
{
	struct context *here = &reader->here, *callee = &reader->callee;
	uint32_t unused; // jumps are left out, but the names that they define are used later
	const struct {
		const char *key;
		enum name_kind kind;
		uint32_t *id;
	} names[] = {
		{ "fn", NAME_FUNCTION, &here->function },
		{ "fl", NAME_FILE, &here->function_file },
		{ "fi", NAME_FILE, &here->file },
		{ "fe", NAME_FILE, &here->file },
		{ "ob", NAME_OBJECT, &here->object },
		{ "cfn", NAME_FUNCTION, &callee->function },
		{ "cfi", NAME_FILE, &callee->file },
		{ "cfl", NAME_FILE, &callee->file },
		{ "cob", NAME_OBJECT, &callee->object },
		{ "jfi", NAME_FILE, &unused },
		{ "jfn", NAME_FUNCTION, &unused },
		{ "frfn", NAME_FUNCTION, &unused },
	};
	if (g_str_equal(key, "calls"))
		return take_call(reader, value, error);
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		if (!g_str_equal(key, names[i].key))
			continue;
		if (!parse_name(reader, names[i].kind, value, names[i].id, error))
			return false;
		if (g_str_equal(key, "fn") || g_str_equal(key, "fl"))
			here->file = here->function_file;
		return true;
	}
	return g_strv_contains((const char *[]){ "jump", "jcnd", "rec", NULL }, key) ||
	       fail(error, ERROR_INVALID, "'%s=' is not part of the format", key);
}

static bool take_events(struct callgrind *reader, char *value, GError **error)
{
	struct series *events = &reader->events;
	memset(events->values, 0, sizeof(events->values));
	memset(reader->sums, 0, sizeof(reader->sums));
	events->nr_values = 0;
	char *rest;
	for (char *name = strtok_r(value, " \t", &rest); name;
	     name = strtok_r(NULL, " \t", &rest)) {
		if (events->nr_values == LIMIT_SERIES_VALUES)
			return fail(error, ERROR_LIMIT,
				    "there are more events than the limit of %d",
				    LIMIT_SERIES_VALUES);
		importer_add_value(reader->importer, events, name, "count");
	}
	return events->nr_values || fail(error, ERROR_INVALID, "it names no event");
}

static bool take_positions(struct callgrind *reader, char *value, GError **error)
{
	reader->nr_positions = 0;
	reader->instr_column = reader->line_column = -1;
	char *rest;
	for (char *name = strtok_r(value, " \t", &rest); name;
	     name = strtok_r(NULL, " \t", &rest)) {
		if (reader->nr_positions == MAX_POSITIONS)
			return fail(error, ERROR_INVALID, "there are too many kinds of position");
		if (g_str_equal(name, "instr"))
			reader->instr_column = reader->nr_positions;
		else if (g_str_equal(name, "line"))
			reader->line_column = reader->nr_positions;
		else if (!g_str_equal(name, "bb"))
			return fail(error, ERROR_INVALID, "'%s' is not a kind of position", name);
		reader->nr_positions++;
	}
	return reader->nr_positions || fail(error, ERROR_INVALID, "it names no kind of position");
}

static bool take_totals(struct callgrind *reader, char *value, GError **error)
{
	int64_t totals[LIMIT_SERIES_VALUES] = { 0 };
	if ((!reader->series && !start_part(reader, error)) ||
	    !parse_costs(reader, value, totals, error))
		return false;
	for (unsigned i = 0; i < reader->events.nr_values; i++) {
		if (totals[i] == reader->sums[i])
			continue;
		if (reader->lines->unterminated)
			return fail(error, ERROR_INVALID, "it is cut short");
		importer_remark(
			reader->importer,
			"line %" PRIu64 " gives a total of %" PRId64
			" for %s, but the costs add up to %" PRId64,
			reader->lines->number, totals[i],
			profile_string(reader->importer->profile, reader->events.values[i].name),
			reader->sums[i]);
		break;
	}
	memset(reader->sums, 0, sizeof(reader->sums));
	reader->has_totals = true;
	return true;
}

static int32_t parse_id(char *text)
{
	int64_t id;
	return parse_count(text, &id) && id <= INT32_MAX ? id : NUMBER_UNKNOWN;
}

static bool take_header(struct callgrind *reader, const char *key, char *value, GError **error)
{
	// Callgrind's own summary comes first, and may hold more than the costs that follow.
	if (g_str_equal(key, is_cachegrind(reader) ? "summary" : "totals"))
		return take_totals(reader, value, error);
	reader->series = 0;
	if (g_str_equal(key, "events"))
		return take_events(reader, value, error);
	if (g_str_equal(key, "positions"))
		return take_positions(reader, value, error);
	if (g_str_equal(key, "version")) {
		reader->has_version = true;
		if (strtod(value, NULL) >= 2)
			return fail(error, ERROR_UNSUPPORTED, "version %s is not known", value);
	} else if (g_str_equal(key, "creator")) {
		g_free(reader->creator);
		reader->creator = g_strdup(value);
	} else if (g_str_equal(key, "cmd")) {
		g_free(reader->program);
		reader->program = command_program(value);
	} else if (g_str_equal(key, "pid")) {
		reader->pid = parse_id(value);
	} else if (g_str_equal(key, "thread")) {
		reader->tid = parse_id(value);
	}
	return true;
}

static bool take_line(void *user, char *line, GError **error)
{
	struct callgrind *reader = user;
	line = skip_spaces(line);
	if (g_ascii_isdigit(*line) || *line == '+' || *line == '-' || *line == '*')
		return take_costs(reader, line, error);
	// Xdebug puts a rule between the runs that it appends to one file.
	if (*line == '#' || g_str_has_prefix(line, "===="))
		return true;
	if (reader->in_call)
		return fail(error, ERROR_INVALID, "the costs of the call before it are missing");
	char *end = line;
	while (g_ascii_isalnum(*end) || *end == '_')
		end++;
	char separator = *end;
	if (separator != '=' && separator != ':')
		return fail(error, ERROR_INVALID, "expected costs, 'key=name' or 'key: value'");
	*end = '\0';
	if (separator == ':')
		return take_header(reader, line, skip_spaces(end + 1), error);
	if (reader->lines->unterminated)
		return fail(error, ERROR_INVALID, "no costs follow it");
	return take_specification(reader, line, skip_spaces(end + 1), error);
}

static bool read_lines(struct callgrind *reader, GError **error)
{
	struct line_reader *lines = reader->lines;
	if (!line_reader_each(lines, take_line, reader, error))
		return false;
	if (!reader->series && !start_part(reader, error)) {
		g_prefix_error(error, "line %" PRIu64 ", the last: ", lines->number);
		return false;
	}
	if (reader->in_call || (expects_totals(reader) && !reader->has_totals))
		lines->cut = true;
	if (lines->cut || !reader->has_totals)
		importer_check_ending(reader->importer);
	return true;
}

static bool read_callgrind(struct importer *importer, GError **error)
{
	struct line_reader *lines = importer_open_lines(importer);
	bool has_arcs = line_reader_holds(lines, "calls=");
	struct callgrind reader = {
		.importer = importer,
		.lines = lines,
		.pid = NUMBER_UNKNOWN,
		.tid = NUMBER_UNKNOWN,
		.events = { .shape = has_arcs ? SHAPE_ARCS : SHAPE_FLAT,
			    .flags = SERIES_UNCOUNTED | SERIES_EXACT },
		.nr_positions = 1,
		.instr_column = -1,
		.callee = { .object = INHERITED, .file = INHERITED },
	};
	for (int i = 0; i < NR_NAME_KINDS; i++)
		reader.names[i] = g_hash_table_new_full(hash_int64, g_int64_equal, g_free, NULL);
	bool ok = read_lines(&reader, error);
	for (int i = 0; i < NR_NAME_KINDS; i++)
		g_hash_table_unref(reader.names[i]);
	g_free(reader.creator);
	g_free(reader.program);
	return ok;
}

const struct import_format import_callgrind = {
	.name = "callgrind",
	.summary = "callgrind and cachegrind output, also of Xdebug",
	.recognize = recognize,
	.read = read_callgrind,
};
