// The converter's provider: its questions about files and processes, answered from the live system.
#pragma once

#include "capture/convert/converter.h"
#include "capture/record/worker/catalog.h"
#include "capture/record/worker/kernel_watch.h"
#include "capture/record/worker/store.h"

struct answers {
	struct requests *requests;
	struct catalog *catalog;
	struct store *store;
	struct volume *volume; // that the converter's present profile goes to
	struct converter *converter;
	struct kernel_watch kernel;
};

struct provider answers_provider(struct answers *answers);
