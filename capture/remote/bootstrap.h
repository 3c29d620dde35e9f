// Turns the shell at the far end of a transport into opar-record's relay.
//
// The shell reads its script from the stream that then carries the program, and may read ahead. So
// each step is one compound command, and nothing follows it until it has answered. An answer is a
// line that begins with a random mark; anything else comes from start-up files or is an error.
// Nothing that the user typed is in the script.
#pragma once

#include "capture/remote/transport.h"

bool bootstrap(struct transport *transport, bool sudo, GError **error);
