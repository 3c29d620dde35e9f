// Short names in each language, and what is kept to tell two apart.
#include "analyze/names/short_names.h"

struct spelling {
	const char *full, *brief; // NULL if it stays
};

static const struct spelling alone[] = {
	{ "std::map<int, std::less<int> >::operator[](int&&)", "std::map<…>::operator[]" },
	{ "std::__cxx11::basic_string<char>::size() const", "std::basic_string<…>::size" },
	{ "(anonymous namespace)::name[abi:cxx11](int)", "name" },
	{ "std::operator<< <std::char_traits<char> >(A&, char)", "std::operator<< <…>" },
	{ "A<(1>2)>::operator<(A const&) const &", "A<…>::operator<" },
	{ "A<&B::operator> >::operator->()", "A<…>::operator->" },
	{ "A::operator+=(int)", "A::operator+=" },
	{ "operator new[](unsigned long)", "operator new[]" },
	{ "A::operator bool() const", "A::operator bool" },
	{ "f(int)::{lambda(char)#1}::operator()(char) const", "f::{lambda#1}::operator()" },
	{ "spread(int) [clone ._omp_fn.0]", "spread [clone ._omp_fn.0]" },
	{ "a<int>(int) or b(char) or 3 more", "a<…> or b or 3 more" },
	{ "<alloc::vec::Vec<u8> as core::ops::drop::Drop>::drop", "<Vec<…> as Drop>::drop" },
	{ "core::ptr::drop_in_place::<fn() -> u8>", "core::ptr::drop_in_place::<…>" },
	{ "java.util.HashMap$Node.find(int, java.lang.Object)", "HashMap$Node.find" },
	{ "a.b.C.<init>(int)", "C.<init>" },
	{ "github.com/a/b.(*Tree[go.shape.int]).Put", "b.(*Tree[…]).Put" },
	{ "main.Server.Run" },
	{ "py::run:/srv/app.py" },
	{ "JS:*work /srv/app.js:1:2" },
	{ "[unnamed in libz.so.1]" },
	{ "(below main)" },
	{ "broken<(" },
};

static const struct spelling together[] = {
	{ "add(int, int)", "add(…, int)" },
	{ "add(int, long)", "add(…, long)" },
	{ "get()", "get()" },
	{ "get() const", "get() const" },
	{ "S<A, P<B, int>, C>::f(int)", "S<…, P<…, int>, …>::f" },
	{ "S<A, P<B, char>, C>::f(char)", "S<…, P<…, char>, …>::f" },
	{ "S<A, P<B, char>, C>::f(char)", "S<…, P<…, char>, …>::f" },
	{ "S<A, P<B, char>, C>::g(char)", "S<…>::g" },
	{ "a.Item.run(int)", "a.Item.run" },
	{ "b.Item.run(int)", "b.Item.run" },
};

static void test_alone(void)
{
	for (size_t i = 0; i < G_N_ELEMENTS(alone); i++) {
		g_autofree char *brief = name_shorten(alone[i].full);
		g_assert_cmpstr(brief, ==, alone[i].brief ?: alone[i].full);
	}
}

static void test_together(void)
{
	const char *names[G_N_ELEMENTS(together)];
	for (size_t i = 0; i < G_N_ELEMENTS(together); i++)
		names[i] = together[i].full;
	g_autoptr(GStringChunk) texts = g_string_chunk_new(64);
	names_shorten(names, G_N_ELEMENTS(names), texts);
	for (size_t i = 0; i < G_N_ELEMENTS(together); i++)
		g_assert_cmpstr(names[i], ==, together[i].brief);
}

static void test_random_names_stay_apart(void)
{
	static const char *const tokens[] = { "a",	  "B",	  "<",	    ">", "(", ")",
					      ", ",	  "::",	  "[",	    "]", ".", "/",
					      "operator", " or ", " const", "…" };
	enum {
		COUNT = 20000
	};
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	g_autoptr(GStringChunk) texts = g_string_chunk_new(64);
	g_autoptr(GHashTable) distinct = g_hash_table_new(g_str_hash, g_str_equal);
	g_autofree const char **names = g_new(const char *, COUNT);
	for (size_t i = 0; i < COUNT; i++) {
		g_autoptr(GString) name = g_string_new("f");
		for (int left = g_rand_int_range(random, 0, 9); left; left--)
			g_string_append(name,
					tokens[g_rand_int_range(random, 0, G_N_ELEMENTS(tokens))]);
		names[i] = g_string_chunk_insert(texts, name->str);
		g_hash_table_add(distinct, (char *)names[i]);
	}
	guint nr_full = g_hash_table_size(distinct);
	g_hash_table_remove_all(distinct);
	names_shorten(names, COUNT, texts);
	for (size_t i = 0; i < COUNT; i++)
		g_hash_table_add(distinct, (char *)names[i]);
	g_assert_cmpuint(g_hash_table_size(distinct), ==, nr_full);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/short_names/alone", test_alone);
	g_test_add_func("/short_names/together", test_together);
	g_test_add_func("/short_names/random_names_stay_apart", test_random_names_stay_apart);
	return g_test_run();
}
