#include "archive/container/member_list.h"

#include "base/error.h"
#include "base/hash.h"
#include "base/limits.h"

struct member_list *member_list_new(void)
{
	struct member_list *list = g_new0(struct member_list, 1);
	list->places = string_map_new(g_free);
	return list;
}

void member_list_free(struct member_list *list)
{
	g_hash_table_unref(list->places);
	g_free(list);
}

void member_list_add(struct member_list *list, const char *name, struct member_place place)
{
	if (!member_is_name(name) ||
	    !g_hash_table_replace(list->places, g_strdup(name), g_memdup2(&place, sizeof(place))))
		list->has_others = true;
}

bool member_count(uint32_t *count, GError **error)
{
	return ++*count <= LIMIT_MEMBERS ||
	       fail(error, ERROR_LIMIT, "it has more members than the limit of %d", LIMIT_MEMBERS);
}
