#include "archive/model/levels.h"

#include <inttypes.h>

#define KEY_LEDGER "ledger"
#define KEY_CHANGES "changes-since"
#define KEY_OPENING "balance-at"
#define KEY_STORE "of-store"

uint32_t level_attributes(struct profile *profile, struct level_piece piece)
{
	g_autofree char *since = g_strdup_printf("%" PRId64, piece.since);
	uint32_t rest = profile_push_label(profile, 0, KEY_LEDGER, piece.ledger);
	if (piece.is_of_store)
		rest = profile_push_label(profile, rest, KEY_STORE, "yes");
	return profile_push_label(profile, rest, piece.is_opening ? KEY_OPENING : KEY_CHANGES,
				  since);
}

struct level_piece level_piece_of(const struct profile *profile, uint32_t series)
{
	uint32_t attributes = profile_series(profile, series)->attributes;
	const char *opening = profile_find_label(profile, attributes, KEY_OPENING);
	const char *since = opening ?: profile_find_label(profile, attributes, KEY_CHANGES);
	const char *ledger = profile_find_label(profile, attributes, KEY_LEDGER);
	if (!since || !ledger)
		return (struct level_piece){ 0 };
	return (struct level_piece){ ledger, g_ascii_strtoll(since, NULL, 10), opening,
				     profile_find_label(profile, attributes, KEY_STORE) };
}

bool series_is_of_heap(const struct profile *profile, uint32_t series)
{
	const char *name = profile_string(profile, profile_series(profile, series)->name);
	return g_str_equal(name, EVENT_HEAP_LIVE) || g_str_equal(name, EVENT_HEAP_ALLOCATED);
}
