#include "cli/common/arguments.h"

#include <inttypes.h>
#include <math.h>

#include "base/quantity.h"

static error_t parse_for_command(int key, char *text, struct argp_state *state)
{
	const struct command_line *line = state->input;
	if (key == ARGP_KEY_INIT) {
		void **input = state->child_inputs;
		if (line->argp->children)
			*input++ = line->request;
		for (int i = 0; i < MOST_SHARED_PARSERS; i++)
			if (line->shared[i])
				*input++ = line->shared_input;
	} else if (key == 'o') {
		*line->output = text;
		return 0;
	}
	state->input = line->request;
	return line->argp->parser ? line->argp->parser(key, text, state) : ARGP_ERR_UNKNOWN;
}

void command_line_parse(const struct command_line *line, int argc, char **argv)
{
	struct argp_child children[MOST_SHARED_PARSERS + 2] = { 0 }, *child = children;
	if (line->argp->children)
		*child++ = *line->argp->children;
	for (int i = 0; i < MOST_SHARED_PARSERS; i++)
		if (line->shared[i])
			child++->argp = line->shared[i];
	struct argp whole = *line->argp;
	whole.parser = parse_for_command;
	whole.children = children;
	argp_parse(&whole, argc, argv, line->flags, NULL, (void *)line);
}

uint64_t argument_number(struct argp_state *state, const char *text, uint64_t least, uint64_t most)
{
	guint64 number = least;
	if (!g_ascii_string_to_unsigned(text, 10, least, most, &number, NULL))
		argp_error(state, "'%s' is not a whole number from %" PRIu64 " to %" PRIu64, text,
			   least, most);
	return number;
}

int64_t argument_duration(struct argp_state *state, const char *text)
{
	int64_t nanoseconds = 0;
	if (!quantity_parse_duration(text, &nanoseconds) || !nanoseconds)
		argp_error(state, "'%s' is not a length of time, such as 1.5, 250ms, 10s or 5m",
			   text);
	return nanoseconds;
}

uint64_t argument_size(struct argp_state *state, const char *option, const char *text,
		       uint64_t least, uint64_t most)
{
	uint64_t bytes = 0;
	if (!quantity_parse_size(text, &bytes))
		argp_error(state, "'%s' is not a size, such as 4096, 32K or 1.5M", text);
	if (bytes < least || bytes > most)
		argp_error(state, "%s must be at %s %" PRIu64 " bytes", option,
			   bytes < least ? "least" : "most", bytes < least ? least : most);
	return bytes;
}

/** NAN if @text is none. */
static double read_percent(const char *text)
{
	char *end;
	double percent = g_ascii_strtod(text, &end);
	return end != text && (!*end || g_str_equal(end, "%")) && percent >= 0 ? percent : NAN;
}

double argument_percent(struct argp_state *state, const char *text)
{
	if (!(read_percent(text) <= 100))
		argp_error(state, "'%s' is not a percentage from 0 to 100", text);
	return read_percent(text);
}

double argument_growth(struct argp_state *state, const char *text)
{
	if (!isfinite(read_percent(text)))
		argp_error(state, "'%s' is not a percentage", text);
	return read_percent(text);
}

unsigned argument_choice(struct argp_state *state, const char *text, const char *const *choices,
			 unsigned nr_choices)
{
	g_autoptr(GString) all = g_string_new(NULL);
	for (unsigned i = 0; i < nr_choices; i++) {
		if (g_str_equal(text, choices[i]))
			return i;
		g_string_append_printf(all, "%s%s", i ? ", " : "", choices[i]);
	}
	argp_error(state, "'%s' is not one of %s", text, all->str);
	return 0;
}

void argument_append(char ***list, const char *text)
{
	guint length = *list ? g_strv_length(*list) : 0;
	*list = g_renew(char *, *list, length + 2);
	(*list)[length] = g_strdup(text);
	(*list)[length + 1] = NULL;
}

void argument_ids(struct argp_state *state, const char *list, pid_t **ids, unsigned *nr_ids)
{
	// Spaces and newlines too, as pidof and pgrep print them.
	g_auto(GStrv) words = g_strsplit_set(list, ", \n", 0);
	unsigned before = *nr_ids;
	*ids = g_renew(pid_t, *ids, before + g_strv_length(words));
	for (char **word = words; *word; word++)
		if (**word)
			(*ids)[(*nr_ids)++] = (pid_t)argument_number(state, *word, 1, INT32_MAX);
	if (*nr_ids == before)
		argp_error(state, "the list of processes or threads is empty");
}

void argument_own(struct argp_state *state, const char *text, char ***list)
{
	// A shell completes a folder as ./src/
	g_autofree char *glob = g_strdup(g_str_has_prefix(text, "./") ? text + 2 : text);
	if (g_str_has_suffix(glob, "/"))
		glob[strlen(glob) - 1] = '\0';
	if (!*text)
		argp_error(state, "--own= needs a glob, such as --own='src/*'");
	g_autofree char *here =
		!*glob || g_str_equal(glob, ".") ? g_canonicalize_filename(text, NULL) : NULL;
	argument_append(list, here ?: glob);
}

void argument_source_dir(struct argp_state *state, const char *text, char ***list)
{
	if (!g_file_test(text, G_FILE_TEST_IS_DIR))
		argp_error(state, "'%s' is not a folder", text);
	argument_append(list, text);
}

void argument_source_map(struct argp_state *state, const char *text, char ***list)
{
	if (!strchr(text, '='))
		argp_error(state, "'%s' is not FROM=TO", text);
	argument_append(list, text);
}

error_t target_arguments_parse(struct target_arguments *arguments, int key, char *text,
			       struct argp_state *state)
{
	struct target_options *target = arguments->target;
	if (key == 'p')
		argument_ids(state, text, &target->pids, &target->nr_pids);
	else if (key == 'a')
		target->all = true;
	else if (key == OPTION_CGROUP)
		target->cgroup = text;
	else if (key == 'C')
		target->cpus = text;
	else if (key == 'e')
		argument_append(&arguments->events, text);
	else if (key == ARGP_KEY_ARGS)
		target->command = state->argv + state->next;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

void target_arguments_clear(struct target_arguments *arguments)
{
	g_free(arguments->target->pids);
	g_strfreev(arguments->events);
}
