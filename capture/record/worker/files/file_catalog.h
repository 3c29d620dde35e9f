// The files that are mapped now, each verified once however many processes map it.
#pragma once

#include "capture/record/worker/files/mapped_file.h"
#include "capture/shared/provider.h"

struct file_catalog;

struct file_catalog *file_catalog_new(struct requests *requests);
void file_catalog_free(struct file_catalog *catalog);

/** Keeps a NOTICE_FILE, and takes its @fd, until its mapping is pinned. */
void file_catalog_offer(struct file_catalog *catalog, const struct notice *notice, int fd);

/** Closes what was offered before @time, and so will not be asked for. */
void file_catalog_expire_offers(struct file_catalog *catalog, int64_t time);

/** Returns the file of @mapping, which may be a missing one. */
struct mapped_file *file_catalog_pin(struct file_catalog *catalog, const struct mapping *mapping);
void file_catalog_unpin(struct file_catalog *catalog, struct mapped_file *file);
