// Messages on a Unix socket, each of which may carry one descriptor. Nothing here allocates.
#pragma once

#include <stdbool.h>
#include <stddef.h>

/** Sends one message, with @fd unless that is negative. Returns false if the other end has gone. */
bool channel_send(int channel, const void *message, size_t size, int fd);

/** Waits for one message and returns its size, or 0 at the end. *@fd is -1 if none came along. */
size_t channel_receive(int channel, void *message, size_t capacity, int *fd);
