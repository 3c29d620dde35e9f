#pragma once

#define OPAR_VERSION "0.1.0"

/** The newest archive format that this build reads, and the one that it writes. */
#define OPAR_FORMAT_VERSION 1

/** What --version prints. */
#define OPAR_VERSION_TEXT                                                                          \
	"opar " OPAR_VERSION " (archive format " G_STRINGIFY(OPAR_FORMAT_VERSION) ")"
