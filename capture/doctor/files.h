// Judges the files that a process maps. It parses them, so it must run without privileges.
#pragma once

#include "capture/doctor/doctor.h"
#include "capture/record/requests.h"

/** It asks for them and checks them just as a recording would. */
void doctor_examine_files(GPtrArray *findings, struct requests *requests, pid_t pid);
