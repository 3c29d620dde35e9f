#include "base/hash.h"

#include <string.h>

// Inlined, so that keys of a known size skip the choice of a method.
#define XXH_INLINE_ALL
#include <xxhash.h>

// A whole secret, since with XXH3's public one some inputs collide under every seed.
static uint32_t secret[XXH3_SECRET_DEFAULT_SIZE / sizeof(uint32_t)];

// Before main(), so that threads and confined children find it ready.
__attribute__((constructor)) static void choose_secret(void)
{
	g_autoptr(GRand) random = g_rand_new();
	for (size_t i = 0; i < G_N_ELEMENTS(secret); i++)
		secret[i] = g_rand_int(random);
}

__attribute__((flatten)) unsigned hash_memory(const void *bytes, size_t size)
{
	return XXH3_64bits_withSecret(bytes, size, secret, sizeof(secret));
}

unsigned hash_string(const void *string)
{
	return hash_memory(string, strlen(string));
}

unsigned hash_gbytes(const void *bytes)
{
	size_t size;
	const void *data = g_bytes_get_data((GBytes *)bytes, &size);
	return hash_memory(data, size);
}

__attribute__((flatten)) unsigned hash_int64(const void *number)
{
	return hash_memory(number, sizeof(uint64_t));
}

__attribute__((flatten)) unsigned hash_direct(const void *number)
{
	return hash_memory(&number, sizeof(number));
}

GHashTable *string_map_new(GDestroyNotify free_value)
{
	return g_hash_table_new_full(hash_string, g_str_equal, g_free, free_value);
}

GHashTable *string_set_new(void)
{
	return string_map_new(NULL);
}

const char *string_set_keep(GHashTable *set, const char *string)
{
	char *kept = g_hash_table_lookup(set, string);
	if (!kept)
		g_hash_table_add(set, kept = g_strdup(string));
	return kept;
}
