// Finds the members of an archive, in a tar or in a folder, without reading their data.
#pragma once

#include "archive/member.h"

#define TAR_BLOCK 512

struct member_list {
	GHashTable *places;  // from name to struct member_place; only whole regular files
	uint32_t nr_members; // namesakes included
	bool cut;	     // the tar breaks off
	bool damaged;	     // a tar header cannot be read, so a member may have been passed over
	bool untidy; // a byte of padding or of the end mark is wrong; nothing is lost by that
};

bool member_list_read(struct member_list *list, const struct input *input, GError **error);
void member_list_clear(struct member_list *list);
typedef struct member_list MemberList;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MemberList, member_list_clear)
