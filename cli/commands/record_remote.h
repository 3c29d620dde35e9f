// The options with which `opar record` records on another machine.
#pragma once

#include <argp.h>

#include "capture/remote/client.h"

/** A child parser, whose input is a zeroed struct remote_options. */
extern const struct argp remote_parser;

/** Sets the arguments for the box from our own @argv. g_strfreev() frees them. */
void remote_take_arguments(struct remote_options *remote, char **argv);
