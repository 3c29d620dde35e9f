#include "analyze/rewrite/anonymize.h"

#include "archive/model/profile_copy.h"
#include "archive/model/waiting.h"
#include "base/hash.h"
#include "base/text.h"

// The folders in a text such as "parse /home/me/My app/x.js:12", "(lambda at ../a/b.cc:1:2)" or
// "run (app/x.py:3)". Neither "operator /", "net/http.Serve" nor "kworker/0:1" has any.
#define FOLDERS_PATTERN                                                                            \
	"(?<![^\\s:(=<\\[\"'@,])(?:~\\w*|\\.\\.?)?/(?![\\s(=])(?:.*/)?"                            \
	"|(?<=[ (])[^\\s(]*/(?=[^/\\s]+\\.\\w+[:)])"

struct anonymizer {
	struct profile *profile;
	GRegex *folders;
	GHashTable *replacements; // "KIND:ORIGINAL" to a string id
	GHashTable *uses;	  // how often each new name has been given out
	bool *stays_readable;	  // by label
	char *salt;
};

static unsigned count_use(struct anonymizer *anonymizer, const char *kind, const char *name)
{
	char *key = g_strconcat(kind, ":", name, NULL);
	unsigned uses = GPOINTER_TO_UINT(g_hash_table_lookup(anonymizer->uses, key)) + 1;
	g_hash_table_insert(anonymizer->uses, key, GUINT_TO_POINTER(uses));
	return uses;
}

typedef char *(*rename_fn)(struct anonymizer *anonymizer, const char *kind, const char *text);

static char *by_number(struct anonymizer *anonymizer, const char *kind, const char *text)
{
	return g_strdup_printf("%s-%u", kind, count_use(anonymizer, kind, ""));
}

static char *by_base_name(struct anonymizer *anonymizer, const char *kind, const char *path)
{
	const char *name = text_base_name(path), *after_backslash = strrchr(name, '\\');
	name = after_backslash ? after_backslash + 1 : name;
	unsigned uses = count_use(anonymizer, kind, name);
	return uses == 1 ? g_strdup(name) : g_strdup_printf("%u/%s", uses, name);
}

static char *without_folders(struct anonymizer *anonymizer, const char *kind, const char *text)
{
	char *rest = strchr(text, '/') ? g_regex_replace_literal(anonymizer->folders, text, -1, 0,
								 "", 0, NULL)
				       : g_strdup(text);
	rest = rest ?: g_strdup(text_base_name(text));
	unsigned uses = count_use(anonymizer, kind, rest);
	if (uses == 1)
		return rest;
	g_autofree char *taken = rest;
	return g_strdup_printf("%s [%u]", taken, uses);
}

// A plain hash could be checked against a guess.
static char *by_salted_hash(struct anonymizer *anonymizer, const char *kind, const char *text)
{
	return g_compute_hmac_for_string(G_CHECKSUM_SHA1, (const uint8_t *)anonymizer->salt,
					 strlen(anonymizer->salt), text, -1);
}

/** Replaces the string *@id, in the same way wherever it stands as a name of @kind. */
static void replace(struct anonymizer *anonymizer, uint32_t *id, const char *kind, rename_fn rename)
{
	if (!*id)
		return;
	const char *text = profile_string(anonymizer->profile, *id);
	g_autofree char *key = g_strconcat(kind, ":", text, NULL);
	void *known;
	if (!g_hash_table_lookup_extended(anonymizer->replacements, key, NULL, &known)) {
		g_autofree char *name = rename(anonymizer, kind, text);
		known = GUINT_TO_POINTER(profile_add_string(anonymizer->profile, name));
		g_hash_table_insert(anonymizer->replacements, g_steal_pointer(&key), known);
	}
	*id = GPOINTER_TO_UINT(known);
}

static void replace_text(struct anonymizer *anonymizer, uint32_t *id)
{
	replace(anonymizer, id, "text", without_folders);
}

static void replace_file(struct anonymizer *anonymizer, uint32_t *id)
{
	replace(anonymizer, id, "file", by_base_name);
}

static void edit_source(struct anonymizer *anonymizer, struct source *source)
{
	replace(anonymizer, &source->host, "host", by_number);
	replace(anonymizer, &source->target, "target", by_number);
	replace_text(anonymizer, &source->tool);
	source->attributes = 0;
}

static void edit_process(struct anonymizer *anonymizer, struct process *process)
{
	replace(anonymizer, &process->cgroup, "cgroup", by_number);
	replace_text(anonymizer, &process->name);
	process->arguments = 0;
}

/** Those that describe a series, and the recorder's own on waits, which hold names of code. */
static bool *find_readable_labels(const struct profile *profile)
{
	static const char *const of_waits[] = { LABEL_WOKE, LABEL_LOCK, LABEL_ENDED_BY, NULL };
	bool *readable = g_new0(bool, profile_len(profile, TABLE_LABEL));
	profile_for_each(profile, TABLE_LABEL, id)
		readable[id] = g_strv_contains(
			of_waits, profile_string(profile, profile_label(profile, id)->key));
	profile_for_each(profile, TABLE_SOURCE, id)
		for (uint32_t label = profile_source(profile, id)->labels; label;
		     label = profile_label(profile, label)->rest)
			readable[label] = false;
	profile_for_each(profile, TABLE_SERIES, id)
		for (uint32_t label = profile_series(profile, id)->attributes; label;
		     label = profile_label(profile, label)->rest)
			readable[label] = true;
	return readable;
}

static bool edit_row(struct profile *from, enum table_id table, uint32_t id, void *row, void *user)
{
	struct anonymizer *anonymizer = user;
	switch (table) {
	case TABLE_LABEL:
		if (anonymizer->stays_readable[id])
			replace_text(anonymizer, &((struct label *)row)->value);
		else
			replace(anonymizer, &((struct label *)row)->value, "value", by_number);
		break;
	case TABLE_SOURCE:
		edit_source(anonymizer, row);
		break;
	case TABLE_REMARK:
		replace_text(anonymizer, &((struct remark *)row)->text);
		break;
	case TABLE_SERIES:
		replace_text(anonymizer, &((struct series *)row)->name);
		replace_text(anonymizer, &((struct series *)row)->config);
		break;
	case TABLE_OBJECT:
		replace(anonymizer, &((struct object *)row)->path, "object", by_base_name);
		replace(anonymizer, &((struct object *)row)->instance, "instance", by_salted_hash);
		break;
	case TABLE_VERDICT:
		replace_text(anonymizer, &((struct verdict *)row)->reason);
		break;
	case TABLE_SYMBOL:
		replace_text(anonymizer, &((struct symbol *)row)->name);
		break;
	case TABLE_FUNCTION:
		replace_text(anonymizer, &((struct function *)row)->name);
		replace_text(anonymizer, &((struct function *)row)->linkage_name);
		replace_file(anonymizer, &((struct function *)row)->file);
		break;
	case TABLE_LOCATION:
		replace_file(anonymizer, &((struct location *)row)->file);
		break;
	case TABLE_CHECKSUM:
		replace_file(anonymizer, &((struct checksum *)row)->file);
		break;
	case TABLE_PROCESS:
		edit_process(anonymizer, row);
		break;
	case TABLE_THREAD:
		replace_text(anonymizer, &((struct thread *)row)->name);
		break;
	default:
		return table != TABLE_LINK;
	}
	return true;
}

struct profile *profile_anonymize(struct profile *profile)
{
	g_autoptr(GRegex) folders =
		g_regex_new(FOLDERS_PATTERN, G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL);
	g_autoptr(GHashTable) replacements = string_map_new(NULL);
	g_autoptr(GHashTable) uses = string_map_new(NULL);
	g_autofree char *salt = g_uuid_string_random();
	g_autofree bool *stays_readable = find_readable_labels(profile);

	struct profile *anonymous = profile_new();
	profile_copy(
		anonymous, profile, edit_row,
		&(struct anonymizer){ profile, folders, replacements, uses, stays_readable, salt });
	return anonymous;
}
