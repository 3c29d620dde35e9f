#include "analyze/oprofile/spec.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"

static const struct {
	const char *prefix;
	bool is_list, is_number;
} tags[NR_TAGS] = {
	[TAG_ARCHIVE] = { "archive:" },
	[TAG_SESSION] = { "session:", .is_list = true },
	[TAG_SESSION_EXCLUDE] = { "session-exclude:", .is_list = true },
	[TAG_IMAGE] = { "image:", .is_list = true },
	[TAG_LIB_IMAGE] = { "lib-image:", .is_list = true },
	[TAG_IMAGE_EXCLUDE] = { "image-exclude:", .is_list = true },
	[TAG_EVENT] = { "event:" },
	[TAG_COUNT] = { "count:", .is_number = true },
	[TAG_UNIT_MASK] = { "unit-mask:", .is_number = true },
	[TAG_TGID] = { "tgid:", .is_list = true, .is_number = true },
	[TAG_TID] = { "tid:", .is_list = true, .is_number = true },
	[TAG_CPU] = { "cpu:", .is_list = true, .is_number = true },
	[TAG_BARE] = { "", .is_list = true },
};

void op_spec_clear(struct op_spec *spec)
{
	for (int tag = 0; tag < NR_TAGS; tag++)
		g_clear_pointer(&spec->values[tag], g_ptr_array_unref);
}

static void list_take(GPtrArray **list, char *value)
{
	if (!*list)
		*list = g_ptr_array_new_with_free_func(g_free);
	g_ptr_array_add(*list, value);
}

void op_list_split(GPtrArray **list, const char *text)
{
	g_autoptr(GString) part = g_string_new(NULL);
	for (const char *at = text;; at++) {
		if (at[0] == '\\' && at[1] == ',') {
			g_string_append_c(part, *++at);
		} else if (*at && *at != ',') {
			g_string_append_c(part, *at);
		} else if (part->len) {
			list_take(list, g_strdup(part->str));
			g_string_truncate(part, 0);
		}
		if (!*at)
			return;
	}
}

/** Users name a file from where they stand, or through a link, and samples bear its real path. */
static void add_real_paths(GPtrArray *patterns, unsigned from)
{
	for (unsigned i = from, len = patterns->len; i < len; i++) {
		g_autofree char *real = realpath(patterns->pdata[i], NULL);
		if (real)
			g_ptr_array_add(patterns, g_steal_pointer(&real));
	}
}

static bool add_word(struct op_spec *spec, const char *word, GError **error)
{
	int tag = 0;
	while (!g_str_has_prefix(word, tags[tag].prefix))
		tag++;
	const char *value = word + strlen(tags[tag].prefix);
	GPtrArray **list = &spec->values[tag];
	if (!tags[tag].is_list)
		g_clear_pointer(list, g_ptr_array_unref);

	unsigned before = *list ? (*list)->len : 0;
	if (tags[tag].is_list && tag != TAG_BARE)
		op_list_split(list, value);
	else if (*value)
		list_take(list, g_strdup(value));
	if (!*list || (*list)->len == before)
		return fail(error, ERROR_USAGE, "'%s' in the profile specification has no value",
			    word);

	for (unsigned i = before; tags[tag].is_number && i < (*list)->len; i++) {
		const char *number = (*list)->pdata[i];
		if (strcmp(number, "all") != 0 &&
		    !text_parse_number(number, INT64_MAX, &(uint64_t){ 0 }))
			return fail(error, ERROR_USAGE, "'%s' in '%s' is not a number", number,
				    word);
	}
	if (tag == TAG_IMAGE || tag == TAG_LIB_IMAGE || tag == TAG_IMAGE_EXCLUDE || tag == TAG_BARE)
		add_real_paths(*list, before);
	return true;
}

static bool braces_are_sound(char **words, unsigned *nr_groups)
{
	bool inside = false;
	for (; *words; words++) {
		bool opens = strcmp(*words, "{") == 0;
		if (!opens && strcmp(*words, "}") != 0)
			continue;
		if (opens == inside)
			return false;
		inside = opens;
		*nr_groups += opens;
	}
	return !inside && *nr_groups <= 2;
}

/** Adds the words of one pair of braces, or with @wanted -1 those outside any. */
static bool add_group(struct op_spec *spec, char **words, int wanted, GError **error)
{
	int group = -1, next = 0;
	for (; *words; words++) {
		if (strcmp(*words, "{") == 0)
			group = next++;
		else if (strcmp(*words, "}") == 0)
			group = -1;
		else if (group == wanted && !add_word(spec, *words, error))
			return false;
	}
	return true;
}

unsigned op_spec_parse(struct op_spec specs[2], char **words, GError **error)
{
	unsigned nr_groups = 0;
	if (!words)
		return 1;
	if (!braces_are_sound(words, &nr_groups))
		return fail(error, ERROR_USAGE,
			    "a differential is written { BEFORE } { AFTER }, with spaces around "
			    "each brace");
	unsigned nr_specs = MAX(nr_groups, 1);
	for (unsigned i = 0; i < nr_specs; i++)
		if (!add_group(&specs[i], words, -1, error) ||
		    !add_group(&specs[i], words, i, error))
			return 0;
	return nr_specs;
}

const char *op_spec_value(const struct op_spec *spec, enum op_tag tag)
{
	return spec->values[tag] ? spec->values[tag]->pdata[0] : NULL;
}

bool op_spec_lists(const struct op_spec *spec, enum op_tag tag, const char *text)
{
	return spec->values[tag] &&
	       g_ptr_array_find_with_equal_func(spec->values[tag], text, g_str_equal, NULL);
}

bool op_spec_takes_number(const struct op_spec *spec, enum op_tag tag, int64_t number)
{
	const GPtrArray *values = spec->values[tag];
	if (!values || op_spec_lists(spec, tag, "all"))
		return true;
	for (uint64_t i = 0, value; i < values->len; i++)
		if (text_parse_number(values->pdata[i], INT64_MAX, &value) &&
		    (int64_t)value == number)
			return true;
	return false;
}

static bool matches(const GPtrArray *patterns, const char *path)
{
	for (unsigned i = 0; patterns && i < patterns->len; i++) {
		const char *pattern = patterns->pdata[i];
		// The file may be gone, so a plain name must match without being resolved.
		const char *base = strrchr(path, '/');
		const char *plain = g_str_has_prefix(pattern, "./") ? pattern + 2 : pattern;
		if (strcmp(pattern, path) == 0 || fnmatch(pattern, path, 0) == 0 ||
		    (base && fnmatch(plain, base + 1, 0) == 0))
			return true;
	}
	return false;
}

bool op_spec_takes_image(const struct op_spec *spec, const char *app, const char *image)
{
	GPtrArray *const *values = spec->values;
	if (matches(values[TAG_IMAGE_EXCLUDE], app) || matches(values[TAG_IMAGE_EXCLUDE], image))
		return false;
	if (matches(values[TAG_BARE], app) || matches(values[TAG_BARE], image))
		return true;
	if (!values[TAG_IMAGE] && !values[TAG_LIB_IMAGE])
		return !values[TAG_BARE];
	return (!values[TAG_IMAGE] || matches(values[TAG_IMAGE], app)) &&
	       (!values[TAG_LIB_IMAGE] || matches(values[TAG_LIB_IMAGE], image));
}

bool op_spec_names_image(const struct op_spec *spec, const char *image)
{
	return matches(spec->values[TAG_BARE], image) || matches(spec->values[TAG_IMAGE], image) ||
	       matches(spec->values[TAG_LIB_IMAGE], image);
}

bool op_spec_takes_event(const struct op_spec *spec, const char *name, uint64_t count,
			 uint64_t mask)
{
	if (spec->values[TAG_EVENT] && !op_spec_lists(spec, TAG_EVENT, name)) {
		g_autofree char *token = text_token(name);
		if (!op_spec_lists(spec, TAG_EVENT, token))
			return false;
	}
	return op_spec_takes_number(spec, TAG_COUNT, count) &&
	       op_spec_takes_number(spec, TAG_UNIT_MASK, mask);
}

bool op_spec_selects_only_by(const struct op_spec *spec, enum op_tag allowed)
{
	for (enum op_tag tag = TAG_IMAGE; tag < NR_TAGS; tag++)
		if (tag != allowed && spec->values[tag])
			return false;
	return true;
}
