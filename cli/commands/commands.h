// The commands. Each is one file, and one entry in the tables of main.c.
#pragma once

struct command {
	const char *name;
	const char *summary; // for `opar --help`

	/** argv[0] is what to call the command in messages. Returns the exit status. */
	int (*run)(int argc, char **argv);
};

// clang-format off
#define OPAR_COMMANDS(X) \
	X(record) X(top) X(report) X(view) X(annotate) X(diff) X(export) X(metrics) X(import) X(info) \
	X(verify) X(enrich) X(slim) X(merge) X(extract) X(count) X(events) X(doctor)
// clang-format on

// Run under their own names, through links to opar.
// clang-format off
#define OPROFILE_COMMANDS(X) \
	X(operf) X(ocount) X(ophelp) X(opreport) X(opannotate) X(oparchive) X(opimport) \
	X(opgprof)
// clang-format on

#define X(name) extern const struct command command_##name;
OPAR_COMMANDS(X)
OPROFILE_COMMANDS(X)
#undef X
