#include "formats/in/oprofile/sample_path.h"

#include <string.h>

#include "archive/model/rows.h"
#include "base/text.h"

/** Ends @text at the first @mark and returns what followed it, or NULL. */
static char *cut_at(char *text, const char *mark)
{
	char *at = strstr(text, mark);
	if (!at)
		return NULL;
	*at = '\0';
	return at + strlen(mark);
}

/** Likewise at the last @mark. */
static char *cut_last(char *text, char mark)
{
	char *at = strrchr(text, mark);
	if (!at)
		return NULL;
	*at = '\0';
	return at + 1;
}

static bool parse_id(const char *text, int32_t *id)
{
	uint64_t number;
	// The daemon of old sessions wrote -1 for a task that it did not know.
	bool known = text_parse_number(text, INT32_MAX, &number);
	*id = known ? (int32_t)number : NUMBER_UNKNOWN;
	return known || g_strcmp0(text, "all") == 0 || g_strcmp0(text, "-1") == 0;
}

static bool parse_anonymous(char *text, struct image_name *image)
{
	char *range = cut_last(text, '/');
	if (!range || !g_str_has_suffix(text, "}"))
		return false;
	cut_last(text, '}');
	image->form = IMAGE_ANONYMOUS;
	image->name = g_strdup(cut_at(text, ":") ?: "anon");
	return text_parse_number(cut_last(range, '.'), UINT64_MAX, &image->last) &&
	       text_parse_number(cut_last(range, '.'), UINT64_MAX, &image->first) &&
	       parse_id(range, &image->tgid);
}

static bool parse_image(char *text, struct image_name *image)
{
	if (g_str_has_prefix(text, "{anon"))
		return parse_anonymous(text, image);
	if (!g_str_has_prefix(text, "{root}/") && !g_str_has_prefix(text, "{kern}/"))
		return false;
	image->form = g_str_has_prefix(text, "{root}") ? IMAGE_FILE : IMAGE_KERNEL;
	image->name = g_strdup(strchr(text, '/'));
	return true;
}

/** Reads from the right, because an event's name may hold dots. */
static bool parse_leaf(char *leaf, struct sample_path *parsed)
{
	uint64_t mask = 0;
	bool valid = parse_id(cut_last(leaf, '.'), &parsed->cpu) &&
		     parse_id(cut_last(leaf, '.'), &parsed->tid) &&
		     parse_id(cut_last(leaf, '.'), &parsed->tgid) &&
		     text_parse_number(cut_last(leaf, '.'), UINT32_MAX, &mask) &&
		     text_parse_number(cut_last(leaf, '.'), INT64_MAX, &parsed->count) && *leaf;
	parsed->mask = mask;
	parsed->event = g_strdup(leaf);
	return valid;
}

struct sample_path *sample_path_parse(const char *path)
{
	g_autoptr(SamplePath) parsed = g_new0(struct sample_path, 1);
	g_autofree char *app = g_strdup(path);
	char *leaf = cut_last(app, '/');
	char *image = leaf ? cut_at(app, "/{dep}/") : NULL;
	if (!image)
		return NULL;
	char *callee = cut_at(image, "/{cg}/");

	parsed->path = g_strdup(path);
	parsed->anonymous_folder = g_strconcat(app, "/{dep}/{anon:anon}", NULL);
	if (!parse_leaf(leaf, parsed) || !parse_image(app, &parsed->app) ||
	    !parse_image(image, &parsed->image) ||
	    (callee && !parse_image(callee, &parsed->callee)))
		return NULL;
	return g_steal_pointer(&parsed);
}

void sample_path_free(struct sample_path *parsed)
{
	g_free(parsed->path);
	g_free(parsed->app.name);
	g_free(parsed->image.name);
	g_free(parsed->callee.name);
	g_free(parsed->event);
	g_free(parsed->anonymous_folder);
	g_free(parsed);
}
