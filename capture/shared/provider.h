// What the converter needs from the world outside its records: files, and facts about processes.
// The recorder answers from the running system, the perf.data reader from what the user gave it.
// Every call comes from the thread that is calling the converter.
#pragma once

#include "archive/model/language.h"
#include "archive/model/profile.h"
#include "capture/shared/mapping.h"
#include "capture/shared/open_wait.h"

/** A running process. */
typedef struct process_state {
	char *name;	  // NULL if it has gone
	GArray *tids;	  // of int32_t
	GArray *mappings; // of struct mapping, its executable first
	char *text;	  // that holds their paths
} ProcessState;

static inline void process_state_clear(struct process_state *state)
{
	g_free(state->name);
	g_clear_pointer(&state->tids, g_array_unref);
	g_clear_pointer(&state->mappings, g_array_unref);
	g_free(state->text);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ProcessState, process_state_clear)

/** A script, or a class's source, in which a process has named frames. */
struct script_use {
	int32_t pid;
	enum language language;
	uint32_t object, file; // in the profile
	const char *md5;       // of its text as it was loaded, or NULL
};

struct architecture;
struct code_question;
struct rule_query;
struct unwind_rule;

struct provider {
	void *user; // the first argument of every call

	/**
	 * Returns a reference to the file behind @mapping, never NULL even if the file is missing.
	 * Mappings of the same bytes should give the same pointer, since unwinding rules are cached
	 * by it. Called as soon as a record is added, ahead of its turn, for every kind of mapping
	 * but OBJECT_ANONYMOUS. The files of jitdump are not pinned: see open_jit_file.
	 */
	void *(*pin_file)(void *user, const struct mapping *mapping);

	/** Undoes one pin_file. A few recently used files stay pinned after their last mapping. */
	void (*unpin_file)(void *user, void *file);

	/**
	 * Adds the object row of @file to @profile and returns its id. Called once for each
	 * profile, when a frame first refers to the file: the moment to store it. It may be called
	 * again if the file has been unpinned and pinned in between.
	 */
	uint32_t (*add_object)(void *user, void *file, struct profile *profile);

	/**
	 * Returns a descriptor, which the converter closes, of the verified ROLE_BINARY or
	 * ROLE_DEBUGINFO of @file, or -1. Debuginfo is asked for only if the binary's rules leave
	 * out an address. It is read with pread().
	 */
	int (*open_file)(void *user, void *file, enum link_role role);

	// The rest may be NULL.

	/** Where @file begins in the one that was mapped, if it is only a part of that; else 0. */
	uint64_t (*file_start)(void *user, void *file);

	/**
	 * Returns a reference to whatever is kept about a process, or NULL. Called as soon as its
	 * fork or exec is added, ahead of its turn, or else when it is first met.
	 */
	void *(*pin_process)(void *user, int32_t pid);
	void (*unpin_process)(void *user, void *process);

	/**
	 * Fills in what records do not tell: start_time, namespace_pid, cgroup, arguments. Called
	 * for each profile in which the process has a sample, unless pin_process gave NULL.
	 */
	void (*describe_process)(void *user, void *process, struct profile *profile,
				 struct process *row);

	/**
	 * Opens the jitdump that a process mapped as @path or, if that is NULL, its perf map
	 * (/tmp/perf-PID.map as the process sees it). Returns a regular file that the converter
	 * closes, or -1. Only processes with samples in anonymous code are asked about. A perf map
	 * is asked for repeatedly, and once more after the exit, when a JVM has written its own.
	 * @process is what pin_process gave.
	 */
	int (*open_jit_file)(void *user, void *process, int32_t pid, const char *path);

	/**
	 * A kernel address lies in nothing known: the first one does, and so does one in a module
	 * that has just been loaded. The answer is to call converter_set_kallsyms(), and
	 * converter_add_mapping() for the kernel and each module. Called ever more rarely.
	 */
	void (*refresh_kernel)(void *user);

	/**
	 * Does what cfi_rule() would for the ROLE_BINARY or ROLE_DEBUGINFO of @file, where libdw
	 * must not read them in this process.
	 */
	struct unwind_rule *(*find_rule)(void *user, void *file, enum link_role role,
					 struct rule_query *query);

	/** Likewise for its instructions: returns what answer_encode() gave, or NULL. */
	GBytes *(*ask_code)(void *user, void *file, const struct architecture *architecture,
			    const struct code_question *question);

	// Only a provider that watches the running system has these.

	/** Warns whoever is recording, once for each text. */
	void (*tell)(void *user, const char *text);

	/** The present time, on the records' clock. */
	uint64_t (*now)(void *user);

	/** Copies what a process has at @address now, up to 32 KiB. Returns how much. */
	size_t (*read_memory)(void *user, int32_t pid, uint64_t address, void *bytes, size_t size);

	/** Returns a descriptor of that memory, which the converter closes, or -1. */
	int (*open_memory)(void *user, int32_t pid);

	/**
	 * Samples should come soon after they are taken, as frames are named from that memory. Each
	 * need that @begins is ended by a further call.
	 */
	void (*hurry)(void *user, bool begins);

	/** Opens a source file as a process sees it, or saw it. Returns a regular file, or -1. */
	int (*open_source)(void *user, int32_t pid, const char *path);

	/** Called once for each profile and process: the moment to check and store the script. */
	void (*add_script)(void *user, const struct script_use *use, struct profile *profile);

	/** Fills in @state, whose arrays are empty if the process has gone. */
	void (*read_process)(void *user, int32_t pid, struct process_state *state);

	/** Returns a struct open_wait for each. Only a source that tells whole waits has this. */
	GArray *(*list_waits)(void *user);

	/**
	 * The answer is to call converter_add_waiting_thread(), if the thread is in that @wait
	 * still. Of one that was not listed only the IDs are known, and then any wait will do.
	 */
	void (*read_waiting_thread)(void *user, const struct open_wait *wait);

	/** Gives the readings that enclose a stretch of time. False if they do not differ. */
	bool (*read_quota)(void *user, int32_t pid, uint64_t since, uint64_t until,
			   struct quota_reading *before, struct quota_reading *after);
};

/** Without a clock, whatever is read now is later than every record. */
static inline uint64_t provider_now(const struct provider *provider)
{
	return provider->now ? provider->now(provider->user) : UINT64_MAX;
}
