#include "analyze/tally/paths.h"

#include <string.h>

#include "base/prefetch.h"

#define SPELT_BUDGET (32 * MIB)
#define TYPICAL_SPELT_SIZE 384

struct path_word {
	const char *text;
	size_t length;
};

void paths_init(struct paths *paths, const struct analysis *analysis, enum path_step step)
{
	*paths = (struct paths){ .pending = g_array_new(false, false, sizeof(uint32_t)) };
	table_init(&paths->nodes, sizeof(struct path_node));
	paths_take_from(paths, analysis, NULL);
	for (uint32_t site = 0; step == STEP_SITE && site < analysis->nr_sites; site++)
		paths->steps[site] = site;
}

void paths_take_from(struct paths *paths, const struct analysis *analysis, const uint32_t *steps)
{
	paths->analysis = analysis;
	g_free(paths->of_stack);
	paths->of_stack = g_new0(uint32_t, profile_len(analysis->profile, TABLE_STACK));
	paths->steps = g_renew(uint32_t, paths->steps, analysis->nr_sites);
	for (uint32_t site = 0; site < analysis->nr_sites; site++) {
		uint32_t routine = analysis->sites[site].routine;
		paths->steps[site] = steps ? steps[routine] : routine;
	}
}

void paths_clear(struct paths *paths)
{
	table_clear(&paths->nodes);
	g_clear_pointer(&paths->steps, g_free);
	g_clear_pointer(&paths->of_stack, g_free);
	g_clear_pointer(&paths->pending, g_array_unref);
}

static uint32_t extend(struct paths *paths, uint32_t path, uint32_t site)
{
	if (paths->most_nodes && paths->nodes.len > paths->most_nodes)
		return path;
	return table_intern(&paths->nodes, &(struct path_node){ path, paths->steps[site] });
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
	*speller = (struct path_speller){
		.paths = paths,
		.separator = separator,
		.words = g_new(struct path_word, analysis->nr_routines),
		.bytes = g_string_chunk_new(64 * KIB),
		.text = g_string_new(NULL),
		.spelt = g_ptr_array_new(),
		.room = SPELT_BUDGET,
	};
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
	g_ptr_array_unref(speller->spelt);
}

const char *path_spell(struct path_speller *speller, uint32_t path)
{
	if (path >= speller->spelt->len)
		g_ptr_array_set_size(speller->spelt, speller->paths->nodes.len);
	if (speller->spelt->pdata[path])
		return speller->spelt->pdata[path];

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
	if (size <= speller->room) {
		speller->room -= size;
		speller->spelt->pdata[path] =
			g_string_chunk_insert_len(speller->bytes, at + 1, size - 1);
	}
	return at + 1;
}

void path_speller_prefetch(const struct path_speller *speller, uint32_t path)
{
	const char *text = path < speller->spelt->len ? speller->spelt->pdata[path] : NULL;
	if (text)
		prefetch(text, TYPICAL_SPELT_SIZE);
}
