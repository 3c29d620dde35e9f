#include "archive/symbols/tables/dialects.h"

#include <string.h>

#include "archive/symbols/demangle.h"
#include "base/hash.h"
#include "base/text.h"

#define ADA_MAIN "_ada_"
#define OCAML "caml"

void dialects_init(struct dialects *dialects)
{
	*dialects = (struct dialects){ false, string_set_new(), string_set_new() };
	// The files of the run-time library have shortened names.
	static const char *const roots[] = { "ada", "gnat", "interfaces", "system" };
	for (size_t i = 0; i < G_N_ELEMENTS(roots); i++)
		string_set_keep(dialects->ada_roots, roots[i]);
}

void dialects_clear(struct dialects *dialects)
{
	g_hash_table_unref(dialects->ada_roots);
	g_hash_table_unref(dialects->ocaml_modules);
}

/** The first part of the qualified name in the @length bytes at @name. */
static char *ada_root(const char *name, size_t length)
{
	const char *separator = memmem(name, length, "__", 2);
	return g_strndup(name, separator ? (size_t)(separator - name) : length);
}

/** GNAT gives a unit a flag UNIT_E, and its binder the versions UNITB and UNITS. */
static void observe_ada(struct dialects *dialects, unsigned type, const char *name)
{
	dialects->has_gnat |= name[0] == '_' && g_str_has_prefix(name, "__gnat_");
	if (type == STT_FILE &&
	    (g_str_has_suffix(name, ".adb") || g_str_has_suffix(name, ".ads"))) {
		name = text_base_name(name);
		g_hash_table_add(dialects->ada_roots, g_strndup(name, strcspn(name, "-.")));
	} else if (type == STT_OBJECT && g_ascii_islower(*name)) {
		size_t length = strspn(name, G_CSET_a_2_z G_CSET_DIGITS "_");
		bool is_flag = g_str_equal(name + length - 1, "_E");
		if (is_flag || g_str_equal(name + length, "B") || g_str_equal(name + length, "S"))
			g_hash_table_add(dialects->ada_roots, ada_root(name, length - is_flag));
	}
}

/** The length of the separator at @at: "__" up to OCaml 5.0, and then "." or "$". */
static size_t ocaml_separator(const char *at)
{
	return g_str_has_prefix(at, "__") ? 2 : *at == '.' || *at == '$';
}

static void observe_ocaml(struct dialects *dialects, const char *name)
{
	static const char *const marks[] = { "__frametable", ".frametable", "$frametable" };
	if (name[0] != 'c' || !g_str_has_prefix(name, OCAML))
		return;
	for (size_t i = 0; i < G_N_ELEMENTS(marks); i++)
		if (g_str_has_suffix(name, marks[i]))
			g_hash_table_add(dialects->ocaml_modules,
					 g_strndup(name, strlen(name) - strlen(marks[i])));
}

void dialects_observe(struct dialects *dialects, const GElf_Sym *row, const char *name)
{
	observe_ada(dialects, GELF_ST_TYPE(row->st_info), name);
	observe_ocaml(dialects, name);
}

static bool is_ada(const struct dialects *dialects, const char *symbol)
{
	if (!dialects->has_gnat)
		return false;
	g_autofree char *root = ada_root(symbol, strlen(symbol));
	return g_str_has_prefix(symbol, ADA_MAIN) ||
	       (symbol[strlen(root)] && g_hash_table_contains(dialects->ada_roots, root));
}

/** The number at the end stays: it is all that tells a module's local and anonymous functions. */
static char *spell_ocaml(const char *symbol, size_t module_length)
{
	GString *name = g_string_new_len(symbol + strlen(OCAML), module_length - strlen(OCAML));
	g_string_replace(name, "__", ".", 0);
	g_string_append_c(name, '.');
	const char *at = symbol + module_length;
	for (at += ocaml_separator(at); *at; at++) {
		// An operator's characters are "$2b", or "$$2b" where "$" is the separator.
		const char *hex = at + 1 + (at[0] == '$' && at[1] == '$');
		int high = *at == '$' ? g_ascii_xdigit_value(hex[0]) : -1;
		int low = high > 0 ? g_ascii_xdigit_value(hex[1]) : -1;
		g_string_append_c(name, low < 0 ? *at : high << 4 | low);
		at = low < 0 ? at : hex + 1;
	}
	return g_string_free(name, false);
}

static char *demangle_ocaml(const struct dialects *dialects, const char *symbol)
{
	if (!g_str_has_prefix(symbol, OCAML) || strlen(symbol) > MANGLED_MAX_LENGTH)
		return NULL;
	g_autofree char *module = g_strdup(symbol);
	for (size_t length = strlen(symbol); length-- > strlen(OCAML);) {
		module[length] = '\0';
		if (ocaml_separator(symbol + length) &&
		    g_hash_table_contains(dialects->ocaml_modules, module))
			return spell_ocaml(symbol, length);
	}
	return NULL;
}

char *dialects_demangle(const struct dialects *dialects, const char *symbol)
{
	return symbol_demangle(symbol)
		       ?: is_ada(dialects, symbol) ? symbol_demangle_ada(symbol)
						   : demangle_ocaml(dialects, symbol);
}
