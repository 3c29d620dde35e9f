// Copies one profile into another, for commands that rewrite an archive.
#pragma once

#include "archive/model/profile.h"

/**
 * Called once for each row that is about to be copied, with a scratch copy whose ids are still
 * those of the original. It may change the row, and add rows and strings to the original to refer
 * to. Returning false leaves the row out, and references to it become 0.
 */
typedef bool (*profile_edit_fn)(struct profile *from, enum table_id table, uint32_t id, void *row,
				void *user);

/**
 * Adds @from to @to. Strings, labels, blobs, functions and locations are copied only if a copied
 * row or sample refers to them, so what @edit removes leaves no trace. @edit may be NULL.
 */
void profile_copy(struct profile *to, struct profile *from, profile_edit_fn edit, void *user);

/**
 * Returns a profile with the objects of @from, under the same ids, and their files and symbols.
 * Further addresses can be named in it while @from stays as it is.
 */
struct profile *profile_copy_objects(const struct profile *from);

/** Copies single rows, with all that they refer to. Each is copied, and edited, once. */
struct row_copier;
struct row_copier *row_copier_new(struct profile *to, struct profile *from, profile_edit_fn edit,
				  void *user);
void row_copier_free(struct row_copier *copier);

/** Returns the id of the copy. */
uint32_t row_copier_copy(struct row_copier *copier, enum table_id table, uint32_t id);
