// Downloads files by build ID. libdebuginfod brings some thirty other libraries with it, so it is
// loaded only by the command that asks for it.
#pragma once

#include <glib.h>

#include "base/feedback.h"

struct debuginfod;

/** @urls is a list with spaces between; if NULL, DEBUGINFOD_URLS has it. */
struct debuginfod *debuginfod_new(const char *urls, struct feedback *feedback, GError **error);
void debuginfod_free(struct debuginfod *client);

// Each returns a descriptor of a file that is yet to be verified, or -1. @client may be NULL.
int debuginfod_open_binary(struct debuginfod *client, const char *id);
int debuginfod_open_debuginfo(struct debuginfod *client, const char *id);
int debuginfod_open_source(struct debuginfod *client, const char *id, const char *path);

/** Whether a request has failed for another reason than that no server has the file. */
gboolean debuginfod_failed(const struct debuginfod *client);
