// Well-known files that opar does not read, so that a refusal can say what they are and what to do.
#pragma once

#include "archive/container/input.h"

/** Fails, with the format's name and the way out, if @input is one of them. */
bool unread_refuse(const struct input *input, GError **error);
