#include "archive/symbols/ambiguity.h"

uint32_t location_outermost_function(const struct profile *names, uint32_t location)
{
	while (profile_location(names, location)->inlined_into)
		location = profile_location(names, location)->inlined_into;
	return profile_location(names, location)->function;
}

uint32_t location_whole_function(struct profile *names, uint32_t location)
{
	struct location whole = { location_outermost_function(names, location) };
	return location ? profile_add_location(names, &whole) : 0;
}

static uint32_t add_alternatives(struct profile *names, uint32_t id, const char *alternatives)
{
	struct function function = *profile_function(names, id);
	g_autofree char *name = g_strconcat(profile_string(names, function.name), NAME_SEPARATOR,
					    alternatives, NULL);
	function.name = profile_add_string(names, name);
	return profile_add_function(names, &function);
}

uint32_t location_add_alternatives(struct profile *names, uint32_t location, const char *outer,
				   const char *inner)
{
	uint32_t chain[LIMIT_INLINE_DEPTH], depth = 0, copy = 0;
	for (uint32_t id = location; id; id = profile_location(names, id)->inlined_into)
		chain[depth++] = id;
	while (depth--) {
		struct location link = *profile_location(names, chain[depth]);
		link.function = add_alternatives(names, link.function, copy ? inner : outer);
		link.inlined_into = copy;
		copy = profile_add_location(names, &link);
	}
	return copy;
}
