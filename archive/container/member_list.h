// What was found of one archive: its members, and its faults.
#pragma once

#include "archive/container/source.h"
#include "archive/container/tar.h"

/** The members of one archive. */
struct member_list {
	GHashTable *places; // from name to struct member_place; only whole files with our names
	bool has_others;    // it holds something besides those

	bool cut;	  // the tar breaks off
	bool untidy;	  // a byte of padding or of the end mark is wrong; nothing is lost by that
	uint32_t nr_gaps; // stretches between members that cannot be read
	uint64_t gaps_size;
	struct member_place nameless; // a member that lost only its header, if that is the one gap

	uint64_t start, end; // in the tar, up to the next archive
	uint64_t last_data;  // where the data of the last member begins, whole or not
	uint64_t rest_size;  // of what follows the members and is no end mark
};

struct member_list *member_list_new(void);
void member_list_free(struct member_list *list);

/** Takes a member if @name is one of ours. */
void member_list_add(struct member_list *list, const char *name, struct member_place place);

/** Fails once *@count, which it raises, is past the limit. */
bool member_count(uint32_t *count, GError **error);
