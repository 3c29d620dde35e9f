// The converter's provider: its questions about files and processes, answered from the live system.
#pragma once

#include "capture/convert/converter.h"
#include "capture/record/worker/files/file_catalog.h"
#include "capture/record/worker/files/filer.h"
#include "capture/record/worker/files/scripts.h"
#include "capture/record/worker/kernel_watch.h"
#include "capture/record/worker/quotas.h"

struct answers {
	struct requests *requests;
	struct feedback *feedback;
	struct common_memory *common;
	struct file_catalog *catalog;
	struct quotas *quotas;
	struct filer *filer;
	struct scripts *scripts;
	struct volume *volume; // that the converter's present profile goes to
	struct converter *converter;
	struct kernel_watch kernel;
};

struct provider answers_provider(struct answers *answers);

/** Tells the converter of the threads and mappings that @pid had before its records. */
void answers_adopt_process(struct answers *answers, pid_t pid);

/** Likewise of its threads that are blocked now, which may never switch while we watch. */
void answers_adopt_waits(struct answers *answers, pid_t pid);
