#include "analyze/metrics/metric_labels.h"

#include "base/hash.h"

#define MAX_VALUE_LENGTH 200 // characters
#define DIGEST_LENGTH 12
#define PREFIX "label_"

static void append_digest(GString *text, char mark, const char *of)
{
	g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, of, -1);
	g_string_append_printf(text, "%c%.*s", mark, DIGEST_LENGTH, digest);
}

void metric_label_add(GString *list, const char *name, const char *value)
{
	bool is_long = g_utf8_strlen(value, -1) > MAX_VALUE_LENGTH;
	const char *end =
		is_long ? g_utf8_offset_to_pointer(value, MAX_VALUE_LENGTH - DIGEST_LENGTH - 1)
			: value + strlen(value);
	g_string_append_printf(list, "%s%s=\"", list->len ? "," : "", name);
	for (const char *at = value; at < end; at++) {
		if (*at == '"' || *at == '\\')
			g_string_append_c(list, '\\');
		g_string_append_c(list, *at);
	}
	// Two values that begin alike must stay two series.
	if (is_long)
		append_digest(list, '~', value);
	g_string_append_c(list, '"');
}

static GString *allowed_name(const char *key, const char *const *reserved)
{
	static const char *const of_histograms[] = { "le", "quantile", NULL };
	GString *name = g_string_new(NULL);
	for (const char *at = key; *at; at = g_utf8_next_char(at))
		g_string_append_c(name, g_ascii_isalnum(*at) ? *at : '_');
	if (!name->len || g_ascii_isdigit(*name->str) || g_str_has_prefix(name->str, "__") ||
	    g_strv_contains(reserved, name->str) || g_strv_contains(of_histograms, name->str))
		g_string_prepend(name, PREFIX);
	return name;
}

void metric_labels_add(GString *list, const GArray *labels, const char *const *reserved)
{
	// A key that needs no change keeps its name, whatever others would become.
	g_autoptr(GHashTable) taken = string_set_new();
	for (guint i = 0; i < labels->len; i++)
		string_set_keep(taken, g_array_index(labels, struct label_text, i).key);
	for (guint i = 0; i < labels->len; i++) {
		const struct label_text *label = &g_array_index(labels, struct label_text, i);
		if (!*label->value)
			continue;
		g_autoptr(GString) name = allowed_name(label->key, reserved);
		while (!g_str_equal(name->str, label->key) &&
		       g_hash_table_contains(taken, name->str))
			append_digest(name, '_', label->key);
		metric_label_add(list, string_set_keep(taken, name->str), label->value);
	}
}
