#pragma once

#define OPAR_VERSION "0.1.0"

/** The newest archive format that this build reads, and the one that it writes. */
#define OPAR_FORMAT_VERSION 1
