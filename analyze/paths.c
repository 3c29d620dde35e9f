#include "analyze/paths.h"

#include <string.h>

struct path_word {
	const char *text;
	size_t length;
};

void paths_init(struct paths *paths, const struct analysis *analysis, bool by_site)
{
	*paths = (struct paths){
		.analysis = analysis,
		.by_site = by_site,
		.of_stack = g_new0(uint32_t, profile_len(analysis->profile, TABLE_STACK)),
		.pending = g_array_new(false, false, sizeof(uint32_t)),
	};
	table_init(&paths->nodes, sizeof(struct path_node));
}

void paths_clear(struct paths *paths)
{
	table_clear(&paths->nodes);
	g_clear_pointer(&paths->of_stack, g_free);
	g_clear_pointer(&paths->pending, g_array_unref);
}

static uint32_t extend(struct paths *paths, uint32_t path, uint32_t site)
{
	uint32_t step = paths->by_site ? site : paths->analysis->sites[site].routine;
	return table_intern(&paths->nodes, &(struct path_node){ path, step });
}

uint32_t paths_add(struct paths *paths, uint32_t stack)
{
	const struct analysis *analysis = paths->analysis;
	if (!stack)
		return extend(paths, 0, analysis_leaf_site(analysis, 0));
	while (stack && !paths->of_stack[stack]) {
		g_array_append_val(paths->pending, stack);
		stack = profile_stack(analysis->profile, stack)->parent;
	}
	uint32_t path = paths->of_stack[stack];
	while (paths->pending->len) {
		stack = g_array_index(paths->pending, uint32_t, --paths->pending->len);
		const uint32_t *sites =
			&analysis->first_site[profile_stack(analysis->profile, stack)->frame];
		for (uint32_t site = sites[0]; site < sites[1]; site++)
			path = extend(paths, path, site);
		paths->of_stack[stack] = path;
	}
	return path;
}

void path_speller_init(struct path_speller *speller, const struct paths *paths, char separator,
		       bool by_name)
{
	const struct analysis *analysis = paths->analysis;
	*speller = (struct path_speller){ paths, separator,
					  g_new(struct path_word, analysis->nr_routines),
					  g_string_chunk_new(64 * KIB), g_string_new(NULL) };
	for (uint32_t i = 0; i < analysis->nr_routines; i++) {
		char number[16];
		g_snprintf(number, sizeof(number), "%u", i);
		char *text = g_string_chunk_insert(speller->bytes,
						   by_name ? analysis->routines[i].name : number);
		g_strdelimit(text, (char[]){ separator, '\0' }, ':');
		speller->words[i] = (struct path_word){ text, strlen(text) };
	}
}

void path_speller_clear(struct path_speller *speller)
{
	g_free(speller->words);
	g_string_chunk_free(speller->bytes);
	g_string_free(speller->text, true);
}

const char *path_spell(struct path_speller *speller, uint32_t path)
{
	const struct path_node *nodes = paths_node(speller->paths, 0);
	size_t size = 0;
	for (uint32_t id = path; id; id = nodes[id].parent)
		size += speller->words[nodes[id].step].length + 1;
	char *at = g_string_set_size(speller->text, size)->str + size;
	for (uint32_t id = path; id; id = nodes[id].parent) {
		const struct path_word *word = &speller->words[nodes[id].step];
		at -= word->length;
		memcpy(at, word->text, word->length);
		*--at = speller->separator;
	}
	return at + 1;
}
