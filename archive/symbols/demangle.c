#include "archive/symbols/demangle.h"

#include <glib.h>
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

#include "archive/symbols/java_names.h"

/** The length of @symbol before the last dot in its first @length bytes, or 0. */
static size_t before_dot(const char *symbol, size_t length)
{
	const char *dot = memrchr(symbol, '.', length);
	return dot ? dot - symbol : 0;
}

static bool is_clone_word(const char *word, size_t length)
{
	// Those with a dot count only before a number: a method in Go or Zig may be "List.clone".
	static const char *const words[] = { "cold",	   "part.",	   "isra",  "constprop",
					     "lto_priv",   "clone.",	   "llvm.", "__uniq",
					     "localalias", "specialized.", "__part" };
	for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
		if (strcspn(words[i], ".") == length && g_str_has_prefix(word, words[i]))
			return true;
	return false;
}

size_t symbol_stem_length(const char *symbol)
{
	// Numbers go only with the word before them, since "init.0" and "init.1" are two functions.
	size_t stem = strlen(symbol);
	for (size_t end = stem, dot; (dot = before_dot(symbol, end)); end = dot) {
		const char *word = symbol + dot + 1;
		size_t length = end - dot - 1;
		if (is_clone_word(word, length))
			stem = dot;
		else if (!length || strspn(word, "0123456789") != length)
			break;
	}
	return stem;
}

bool symbol_is_mangled(const char *symbol)
{
	return (symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R')) ||
	       java_is_method(symbol);
}

struct output {
	GString *text;
	jmp_buf too_long;
};

// Back-references let a short symbol spell a name of any length. The demanglers keep their state on
// the stack, so they can be left by a jump.
static void append_piece(const char *piece, size_t size, void *user)
{
	struct output *output = user;
	if (output->text->len + size > DEMANGLED_MAX_LENGTH)
		longjmp(output->too_long, 1);
	g_string_append_len(output->text, piece, size);
}

static bool demangle_into(const char *symbol, int detail, struct output *output)
{
	if (setjmp(output->too_long))
		return false;
	// Rust first: its older symbols are also valid C++ ones.
	if (rust_demangle_callback(symbol, DMGL_NO_OPTS, append_piece, output))
		return true;
	g_string_truncate(output->text, 0);
	// The limit would refuse any symbol over 1024 bytes, which templates often pass.
	int options = DMGL_ANSI | DMGL_PARAMS | detail |
		      (strlen(symbol) <= 8192 ? DMGL_NO_RECURSE_LIMIT : 0);
	return cplus_demangle_v3_callback(symbol, options, append_piece, output);
}

static char *demangle(const char *symbol, bool whole)
{
	if (!symbol_is_mangled(symbol))
		return NULL;
	if (java_is_method(symbol))
		return java_spell_method(symbol, whole);
	const char *tag = strchrnul(symbol, '@'); // a version, or "@plt"
	g_autofree char *bare = g_strndup(symbol, tag - symbol);
	if (!whole)
		bare[symbol_stem_length(bare)] = '\0';
	struct output output = { g_string_new(NULL) };
	bool understood = demangle_into(bare, whole ? 0 : DMGL_VERBOSE | DMGL_RET_DROP, &output) &&
			  output.text->len;
	if (g_str_has_suffix(tag, "@plt"))
		g_string_append(output.text, "@plt");
	return g_string_free(output.text, !understood);
}

char *symbol_demangle(const char *symbol)
{
	return demangle(symbol, false);
}

char *symbol_demangle_whole(const char *symbol)
{
	return demangle(symbol, true);
}
