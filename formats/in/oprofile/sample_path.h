// What the path of an OProfile sample file says:
//   APP/{dep}/IMAGE[/{cg}/CALLEE]/EVENT.COUNT.MASK.TGID.TID.CPU
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum image_form {
	IMAGE_NONE,
	IMAGE_FILE,	 // {root}/PATH
	IMAGE_KERNEL,	 // {kern}/NAME
	IMAGE_ANONYMOUS, // {anon:KIND}/TGID.0xFIRST.0xLAST
};

struct image_name {
	enum image_form form;
	char *name; // /PATH, /NAME or KIND
	int32_t tgid;
	uint64_t first, last;
};

struct sample_path {
	char *path;
	struct image_name app, image, callee; // a file of flat samples has no callee
	char *event;
	uint64_t count;
	uint32_t mask;
	int32_t tgid, tid, cpu; // or NUMBER_UNKNOWN
	char *anonymous_folder; // APP/{dep}/{anon:anon}, which holds the JIT symbols
};

/** @path is below the session's folder. Returns NULL if it is not that of a sample file. */
struct sample_path *sample_path_parse(const char *path);
void sample_path_free(struct sample_path *parsed);
typedef struct sample_path SamplePath;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SamplePath, sample_path_free)
