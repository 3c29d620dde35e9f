// Options and their values, as users type them. A bad one ends the program through argp_error().
#pragma once

#include <argp.h>
#include <glib.h>
#include <stdint.h>

#include "capture/target/target.h"

#define MOST_SHARED_PARSERS 4

/** A command's options, and where they go. */
struct command_line {
	const struct argp *argp; // its own, with at most one child
	void *request;		 // the input of both their parsers
	const char **output;	 // takes what follows -o, which each command words in its own way
	const struct argp *shared[MOST_SHARED_PARSERS]; // further children, any of them NULL
	void *shared_input;
	unsigned flags; // of argp_parse()
};

void command_line_parse(const struct command_line *line, int argc, char **argv);

uint64_t argument_number(struct argp_state *state, const char *text, uint64_t least, uint64_t most);

/** "1.5" (seconds), "250ms", "10s", "5m", "2h" or "1d", in nanoseconds. More than 0. */
int64_t argument_duration(struct argp_state *state, const char *text);

/** "4096", "32K", "1.5M" or "2GiB", in bytes. Multiples are of 1024. @option is for messages. */
uint64_t argument_size(struct argp_state *state, const char *option, const char *text,
		       uint64_t least, uint64_t most);

/** "0.5" or "0.5%", from 0 to 100. */
double argument_percent(struct argp_state *state, const char *text);

/** Likewise, but unlike a share it may be above 100. */
double argument_growth(struct argp_state *state, const char *text);

/** The index of @text among @nr_choices names. */
unsigned argument_choice(struct argp_state *state, const char *text, const char *const *choices,
			 unsigned nr_choices);

/** Adds a copy of @text to a NULL-terminated list, which may be NULL. g_strfreev() frees it. */
void argument_append(char ***list, const char *text);

/** Adds process or thread ids, with commas or white space between, to an array for g_free(). */
void argument_ids(struct argp_state *state, const char *list, pid_t **ids, unsigned *nr_ids);

/** Adds the glob of --own to a list. */
void argument_own(struct argp_state *state, const char *text, char ***list);

/** Adds the value of --source-dir, which must be a folder, to a list. */
void argument_source_dir(struct argp_state *state, const char *text, char ***list);

/** Adds the FROM=TO of --source-map to a list. */
void argument_source_map(struct argp_state *state, const char *text, char ***list);

/** What the commands that record or count a target are all told. */
struct target_arguments {
	struct target_options *target;
	char **events;
};

#define OPTION_CGROUP 0x1000 // above the keys of the commands' own options

/** Takes -p, -a, --cgroup, -C, -e and a command. Returns what an argp parser does. */
error_t target_arguments_parse(struct target_arguments *arguments, int key, char *text,
			       struct argp_state *state);
void target_arguments_clear(struct target_arguments *arguments);
