// Reads, in the sandbox, all that merging, enrich and extract need to know of a stored ELF file.
#pragma once

#include "archive/elf/identity.h"
#include "archive/elf/split_dwarf.h"
#include "base/feedback.h"

struct elf_survey {
	struct elf_identity *identity; // without a time
	GArray *skeletons;	       // of struct skeleton
	GArray *dwo_ids;	       // of uint64_t
};

/** Returns NULL with @error set if the regular file @fd is not ELF, or ends the sandbox. */
struct elf_survey *elf_survey_read(int fd, struct feedback *feedback, GError **error);

/** The second half of that: checks the sandbox's @reply, which does not give the file's size. */
struct elf_survey *elf_survey_decode(GBytes *reply, GError **error);

void elf_survey_free(struct elf_survey *survey);
typedef struct elf_survey ElfSurvey;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ElfSurvey, elf_survey_free)
