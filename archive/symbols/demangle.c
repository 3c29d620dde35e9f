#include "archive/symbols/demangle.h"

#include <glib.h>
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h> // Fedora and RHEL
#endif
#include <setjmp.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "archive/symbols/java_names.h"
#include "base/cursor.h"
#include "base/os/sandbox.h"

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

static bool is_d(const char *symbol)
{
	return g_str_has_prefix(symbol, "_D") &&
	       (g_ascii_isdigit(symbol[2]) || g_str_has_prefix(symbol + 2, "main"));
}

/** gcj mangles as C++ does, but for a J between a method's name and its types. */
static bool is_gcj(const char *symbol)
{
	if (!g_str_has_prefix(symbol, "_ZN"))
		return false;
	char *at = (char *)symbol + strlen("_ZN");
	while (g_ascii_isdigit(*at)) {
		uint64_t length = g_ascii_strtoull(at, &at, 10);
		at += strnlen(at, length);
	}
	return g_str_has_prefix(at, "EJ");
}

bool symbol_is_mangled(const char *symbol)
{
	return (symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R')) || is_d(symbol) ||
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
	if (is_d(symbol)) {
		char *name = strlen(symbol) <= MANGLED_MAX_LENGTH
				     ? dlang_demangle(symbol, DMGL_DLANG)
				     : NULL;
		if (name && strlen(name) <= DEMANGLED_MAX_LENGTH)
			g_string_append(output->text, name);
		free(name);
		return output->text->len;
	}
	// Rust first: its older symbols are also valid C++ ones.
	if (rust_demangle_callback(symbol, DMGL_NO_OPTS, append_piece, output))
		return true;
	g_string_truncate(output->text, 0);
	// The limit would refuse any symbol over 1024 bytes, which templates often pass.
	int options = DMGL_ANSI | DMGL_PARAMS | detail |
		      (strlen(symbol) <= MANGLED_MAX_LENGTH ? DMGL_NO_RECURSE_LIMIT : 0);
	if (is_gcj(symbol))
		options |= DMGL_JAVA;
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

char *symbol_demangle_ada(const char *symbol)
{
	char *plain = strlen(symbol) <= MANGLED_MAX_LENGTH ? ada_demangle(symbol, DMGL_GNAT) : NULL;
	// It puts what it does not understand in angle brackets.
	char *name = plain && *plain != '<' && strcmp(plain, symbol) != 0 ? g_strdup(plain) : NULL;
	free(plain);
	const char *last = g_strrstr(symbol, "__");
	if (!name || !last || !g_ascii_isdigit(last[2]))
		return name;
	g_autofree char *shared = name;
	return g_strdup_printf("%s#%.*s", shared, (int)strspn(last + 2, G_CSET_DIGITS "_"),
			       last + 2);
}

struct batch {
	const GPtrArray *symbols;
	char *(*spell)(const char *symbol, void *user);
	void *user;
};

static bool spell_batch(void *user, GByteArray *reply, GError **error)
{
	const struct batch *batch = user;
	for (size_t i = 0; i < batch->symbols->len; i++) {
		g_autofree char *name = batch->spell(batch->symbols->pdata[i], batch->user);
		g_byte_array_append(reply, (const void *)(name ?: ""), strlen(name ?: "") + 1);
	}
	return true;
}

GStrv symbols_demangle(const GPtrArray *symbols, char *(*spell)(const char *symbol, void *user),
		       void *user, struct feedback *feedback)
{
	struct batch batch = { symbols, spell, user };
	g_autoptr(GError) error = NULL;
	g_autoptr(GBytes) reply =
		sandbox_run(&(struct sandbox_job){ spell_batch, &batch }, feedback, &error);
	if (!reply) {
		feedback_note(feedback, "some names are left mangled: %s", error->message);
		return NULL;
	}
	struct cursor in = cursor_of_bytes(reply);
	GStrv names = g_new0(char *, symbols->len + 1);
	for (size_t i = 0; i < symbols->len; i++)
		names[i] = g_strdup(cursor_string(&in) ?: "");
	return names;
}
