// The box's end of a remote recording. It takes the arguments, runs the recorder in a child, and
// passes on its archive, its output and its status. It ends the recorder if the other end is gone.
#pragma once

#include "capture/record/recorder.h"

#define RELAY_OPTION "--relay" // opar-record's first argument; the second is the mark
#define RELAY_PROGRAM_FD 9     // by which the shell has run it

/** What the recorder in the child has of the relay. */
struct relay;

/** Runs in the child, and returns its exit status. argv[0] is the program's name. */
typedef int (*relay_record_fn)(int argc, char **argv, struct relay *relay);

/** Speaks on standard input and output. It exits by itself if the other end is gone. */
bool relay_serve(const char *mark, relay_record_fn run, GError **error);

/** Has a recording with @options go to the relay. */
void relay_take_output(struct relay *relay, struct record_options *options);

/** Tells that the archive is finished. */
void relay_report(struct relay *relay, const struct record_result *result);
