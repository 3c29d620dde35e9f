// The files that are mapped now, each verified once however many processes map it.
#pragma once

#include "capture/record/worker/files/mapped_file.h"
#include "capture/shared/provider.h"

struct catalog;

struct catalog *catalog_new(struct requests *requests);
void catalog_free(struct catalog *catalog);

/** Keeps a NOTICE_FILE, and takes its @fd, until its mapping is pinned. */
void catalog_offer(struct catalog *catalog, const struct notice *notice, int fd);

/** Closes what was offered before @time, and so will not be asked for. */
void catalog_expire_offers(struct catalog *catalog, int64_t time);

/** Returns the file of @mapping, which may be a missing one. */
struct mapped_file *catalog_pin(struct catalog *catalog, const struct mapping *mapping);
void catalog_unpin(struct catalog *catalog, struct mapped_file *file);
