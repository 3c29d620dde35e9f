// One version of something that holds code, as the worker knows it: either a verified open file,
// or the reason why there is none. Counted by reference, and constant once it has been made but
// for its view and pins, which belong to the converter's thread.
#pragma once

#include <stdatomic.h>
#include <sys/stat.h>

#include "archive/elf/identity.h"
#include "capture/record/requests.h"

struct mapped_file {
	enum object_kind kind;
	char *path, *build_id, *instance; // as in its object row

	// For a locker, or -1. The kernel's files are looked for only when they are to be stored.
	int ticket;
	struct elf_identity *identity;
	enum verdict_kind verdict;
	char *reason;		// if it is missing
	struct held_view *view; // or NULL

	// If it lies inside the file that was mapped, the descriptor is of a copy.
	uint64_t start; // there; 0 for any other
	struct stat holder;

	// How it was when it was verified.
	struct stat info;
	char *name;
	_Atomic uint64_t checksum; // 0 until mapped_file_note_contents()

	char *key; // in the catalog
	unsigned nr_pins;
};

/** It starts as missing. */
struct mapped_file *mapped_file_new(enum object_kind kind, const char *path, const char *build_id);
struct mapped_file *mapped_file_ref(struct mapped_file *file);
void mapped_file_unref(struct mapped_file *file);

/** Takes @fd and @identity. @info must have been read before them. */
void mapped_file_set(struct mapped_file *file, int fd, const struct stat *info,
		     struct elf_identity *identity, enum verdict_kind verdict);

/** Returns a descriptor that the caller closes, or -1. */
int mapped_file_open(const struct mapped_file *file);

/** Reads the file through, so that it can be told later whether a change was only to its times. */
void mapped_file_note_contents(struct mapped_file *file);

/** Tells apart the files on this host, and the versions of each. The caller frees it. */
char *file_version(const struct stat *info);

/** An open descriptor does not keep a file from being overwritten in place. */
bool mapped_file_is_intact(const struct mapped_file *file);

uint32_t mapped_file_add_object(const struct mapped_file *file, struct profile *profile);
