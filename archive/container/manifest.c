#include "archive/container/manifest.h"

#include <jansson.h>
#include <string.h>

#include "archive/model/object_facts.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/text.h"
#include "base/version.h"

// These keep a recording that runs for days within its memory, and the manifest within what a
// reader accepts. The link table still has every file.
#define MAX_LISTED_FILES 20000
#define MAX_LISTED_NAMES_SIZE (4 * MIB)

// jansson takes hundreds of bytes for a value that is spelt in three.
#define MAX_VALUES 1000000

static GBytes *json_to_text(const json_t *json)
{
	char *text = json_dumps(json, JSON_INDENT(1));
	GString *line = g_string_append_c(g_string_new(text), '\n');
	free(text);
	return g_string_free_to_bytes(line);
}

static json_t *text_to_json(GBytes *text)
{
	return json_loadb(g_bytes_get_data(text, NULL) ?: "", g_bytes_get_size(text), 0, NULL);
}

GBytes *header_encode(bool grows)
{
	json_auto_t *header = json_pack("{ss si ss}", "format", "opar", "version",
					OPAR_FORMAT_VERSION, "writer", "opar " OPAR_VERSION);
	if (grows)
		json_object_set_new(header, "growing", json_true());
	return json_to_text(header);
}

bool header_decode(struct header *header, GBytes *text, GError **error)
{
	json_auto_t *json = text_to_json(text);
	const char *format;
	json_int_t number;
	if (json_unpack(json, "{ss sI}", "format", &format, "version", &number) != 0 ||
	    !g_str_equal(format, "opar") || number < 1)
		return fail(error, ERROR_INVALID, "it does not give the format and version");
	if (number > OPAR_FORMAT_VERSION)
		return fail(error, ERROR_UNSUPPORTED,
			    "it is of format version %lld, and this opar reads up to version %d; "
			    "upgrade to a newer opar",
			    number, OPAR_FORMAT_VERSION);
	const json_t *growing = json_object_get(json, "growing");
	header->version = number;
	header->grows = json_is_true(growing);
	header->has_unknown_keys =
		json_object_size(json) > 2U + !!json_object_get(json, "writer") + !!growing;
	sha256_hex(g_bytes_get_data(text, NULL), g_bytes_get_size(text), header->sha256);
	return true;
}

static void release_json(void *json)
{
	json_decref(json);
}

void manifest_init(struct manifest *manifest)
{
	*manifest = (struct manifest){
		.nr_chunks = g_array_new(false, true, sizeof(uint32_t)),
		.files = string_map_new(release_json),
	};
}

void manifest_clear(struct manifest *manifest)
{
	g_clear_pointer(&manifest->nr_chunks, g_array_unref);
	g_clear_pointer(&manifest->files, g_hash_table_unref);
}

void manifest_add_link(struct manifest *manifest, const struct profile *profile,
		       const struct link *link)
{
	if (g_hash_table_size(manifest->files) == MAX_LISTED_FILES)
		return;
	const struct blob *blob = profile_blob(profile, link->blob);
	const char *sha256 = profile_string(profile, blob->sha256);
	g_autofree char *name = text_clean(profile_string(profile, link->name));
	if (manifest->names_size + strlen(name) > MAX_LISTED_NAMES_SIZE)
		return;
	bool is_new = g_hash_table_replace(manifest->files, g_strconcat(name, " ", sha256, NULL),
					   json_pack("{ss ss ss sI}", "name", name, "role",
						     link_role_name(link->role), "sha256", sha256,
						     "size", (json_int_t)blob->size));
	manifest->names_size += is_new ? strlen(name) : 0;
}

GBytes *manifest_encode(const struct manifest *manifest)
{
	json_t *chunks = json_array(), *files = json_array();
	for (uint32_t i = 0; i < manifest->nr_chunks->len; i++)
		json_array_append_new(
			chunks, json_integer(g_array_index(manifest->nr_chunks, uint32_t, i)));
	GList *keys = g_list_sort(g_hash_table_get_keys(manifest->files), (GCompareFunc)strcmp);
	for (GList *key = keys; key; key = key->next)
		json_array_append(files, g_hash_table_lookup(manifest->files, key->data));
	g_list_free(keys);
	json_auto_t *json = json_pack("{ss sb so so}", "header_sha256", manifest->header_sha256,
				      "inputs_incomplete", manifest->inputs_incomplete, "chunks",
				      chunks, "files", files);
	return json_to_text(json);
}

// An upper bound: each value but the first follows one of these.
static size_t count_values(GBytes *text)
{
	size_t size, count = 0;
	const char *bytes = g_bytes_get_data(text, &size);
	for (size_t i = 0; i < size; i++)
		count += bytes[i] == ',' || bytes[i] == '[' || bytes[i] == '{';
	return count;
}

bool manifest_decode(struct manifest *manifest, GBytes *text, GError **error)
{
	if (count_values(text) > MAX_VALUES)
		return fail(error, ERROR_LIMIT, "it has more values than the limit of %d",
			    MAX_VALUES);
	json_auto_t *json = text_to_json(text);
	const char *header_sha256;
	int inputs_incomplete;
	json_t *chunks;
	if (json_unpack(json, "{ss sb so}", "header_sha256", &header_sha256, "inputs_incomplete",
			&inputs_incomplete, "chunks", &chunks) != 0 ||
	    !json_is_array(chunks))
		return fail(error, ERROR_INVALID, "it lacks a key or is not JSON");
	g_strlcpy(manifest->header_sha256, header_sha256, sizeof(manifest->header_sha256));
	manifest->inputs_incomplete = inputs_incomplete;
	manifest->has_unknown_keys = json_object_size(json) > 3U + !!json_object_get(json, "files");
	for (size_t i = 0; i < json_array_size(chunks); i++) {
		uint32_t count = json_integer_value(json_array_get(chunks, i));
		g_array_append_val(manifest->nr_chunks, count);
	}
	return true;
}
