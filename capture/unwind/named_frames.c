#include "capture/unwind/named_frames.h"

#include "base/hash.h"
#include "base/table.h"

#define OVERHEAD 48 // about what the allocator and a table add to each entry

// In both tables, the first rows stand for the languages' unnamed code, and have their numbers.

struct kept_function {
	const char *name, *linkage_name, *file, *md5;
	uint32_t line, language;
};

struct kept_place {
	uint32_t function, line, inlined_into;
};

struct place_rows {
	struct cached_id location, frame;
};

struct script_key {
	const char *file, *md5;
};

struct named_frames {
	const struct provider *provider;
	int32_t pid;
	uint64_t serial, memory;
	GHashTable *strings;
	struct table functions, places;
	GArray *rows;	       // of struct place_rows, by place
	struct table scripts;  // of struct script_key
	GArray *script_epochs; // by script: the profile that was last told of it
};

struct named_frames *named_frames_new(const struct provider *provider, int32_t pid)
{
	static int nr_made;
	struct named_frames *names = g_new(struct named_frames, 1);
	*names = (struct named_frames){
		.serial = (unsigned)g_atomic_int_add(&nr_made, 1),
		.provider = provider,
		.pid = pid,
		.script_epochs = g_array_new(false, true, sizeof(uint32_t)),
		.strings = string_set_new(),
		.rows = g_array_new(false, true, sizeof(struct place_rows)),
	};
	table_init(&names->functions, sizeof(struct kept_function));
	table_init(&names->scripts, sizeof(struct script_key));
	table_init(&names->places, sizeof(struct kept_place));
	for (uint32_t language = 1; language < NR_LANGUAGES; language++) {
		table_intern(&names->functions, &(struct kept_function){ .language = language });
		table_intern(&names->places, &(struct kept_place){ language });
	}
	return names;
}

void named_frames_free(struct named_frames *names)
{
	g_hash_table_unref(names->strings);
	table_clear(&names->functions);
	table_clear(&names->places);
	table_clear(&names->scripts);
	g_array_unref(names->script_epochs);
	g_array_unref(names->rows);
	g_free(names);
}

static bool is_full(const struct named_frames *names)
{
	return names->memory >= LIMIT_NAMED_MEMORY;
}

/** Points *@text at the table's copy. Returns false if there is no room for one. */
static bool keep_text(struct named_frames *names, const char **text)
{
	if (!*text)
		return true;
	if (!g_hash_table_contains(names->strings, *text)) {
		if (is_full(names))
			return false;
		names->memory += OVERHEAD + strlen(*text);
	}
	*text = string_set_keep(names->strings, *text);
	return true;
}

static uint32_t keep_row(struct named_frames *names, struct table *table, const void *row)
{
	if (is_full(names))
		return table_find(table, row);
	uint32_t len = table->len, id = table_intern(table, row);
	names->memory += (uint64_t)(table->len - len) * (OVERHEAD + table->row_size);
	return id;
}

uint32_t named_frames_function(struct named_frames *names, const struct named_function *function)
{
	struct kept_function kept = { function->name, function->linkage_name, function->file,
				      function->md5,  function->line,	      function->language };
	if (!kept.name || !*kept.name || !keep_text(names, &kept.name) ||
	    !keep_text(names, &kept.linkage_name) || !keep_text(names, &kept.file) ||
	    !keep_text(names, &kept.md5))
		return function->language;
	return keep_row(names, &names->functions, &kept) ?: function->language;
}

uint32_t named_frames_place(struct named_frames *names, uint32_t function, uint32_t line,
			    uint32_t inlined_into)
{
	const struct kept_function *kept = table_row(&names->functions, function);
	struct kept_place place = { function, line, inlined_into };
	if (!kept->name || (inlined_into && inlined_into < NR_LANGUAGES))
		return kept->language;
	return keep_row(names, &names->places, &place) ?: kept->language;
}

uint32_t named_frames_unnamed(enum language language)
{
	return language;
}

uint64_t named_frames_serial(const struct named_frames *names)
{
	return names->serial;
}

static struct place_rows *rows_of(struct named_frames *names, uint32_t place)
{
	if (names->rows->len <= place)
		g_array_set_size(names->rows, names->places.len);
	return &g_array_index(names->rows, struct place_rows, place);
}

static uint32_t object_row(struct profile *profile, enum language language)
{
	struct object object = { OBJECT_JIT,
				 profile_add_string(profile, language_object(language)) };
	return profile_add_object(profile, &object);
}

static void tell_of_script(struct named_frames *names, const struct kept_function *function,
			   uint32_t file, const struct output *output)
{
	const struct provider *provider = names->provider;
	uint32_t id = table_intern(&names->scripts,
				   &(struct script_key){ function->file, function->md5 });
	g_array_set_size(names->script_epochs, names->scripts.len);
	uint32_t *epoch = &g_array_index(names->script_epochs, uint32_t, id);
	if (*epoch == output->epoch || !provider || !provider->add_script)
		return;
	*epoch = output->epoch;
	struct script_use use = { names->pid, function->language,
				  object_row(output->profile, function->language), file,
				  function->md5 };
	provider->add_script(provider->user, &use, output->profile);
}

static uint32_t location_row(struct named_frames *names, uint32_t id, const struct output *output)
{
	uint32_t known = output_recall(output, rows_of(names, id)->location);
	if (known || id < NR_LANGUAGES)
		return known;
	const struct kept_place *place = table_row(&names->places, id);
	const struct kept_function *kept = table_row(&names->functions, place->function);
	struct profile *profile = output->profile;
	struct function function = { .name = profile_add_string(profile, kept->name) };
	function.linkage_name = profile_add_string(profile, kept->linkage_name);
	function.file = profile_add_string(profile, kept->file);
	function.line = kept->line;
	if (function.file)
		tell_of_script(names, kept, function.file, output);
	struct location location = { profile_add_function(profile, &function), function.file,
				     place->line };
	location.inlined_into = location_row(names, place->inlined_into, output);
	return output_remember(output, &rows_of(names, id)->location,
			       profile_add_location(profile, &location));
}

uint32_t named_frames_row(struct named_frames *names, uint32_t place, const struct output *output)
{
	uint32_t known = output_recall(output, rows_of(names, place)->frame);
	if (known)
		return known;
	const struct kept_place *kept = table_row(&names->places, place);
	const struct kept_function *function = table_row(&names->functions, kept->function);
	struct profile *profile = output->profile;
	struct frame frame = { .object = object_row(profile, function->language),
			       .kind = function->name ? FRAME_NAMED : FRAME_EXACT };
	frame.location = location_row(names, place, output);
	return output_remember(output, &rows_of(names, place)->frame,
			       profile_add_frame(profile, &frame));
}
