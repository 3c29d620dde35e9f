// The JVM's forms of names and numbers, turned into ours.
#pragma once

#include "base/cursor.h"

/** Returns UTF-8 for @size bytes of the JVM's variant of it, or NULL if they are not valid. */
char *hotspot_spell_text(const uint8_t *bytes, size_t size);

/** Cuts off what differs between runs in a class that the JVM has made: its address and number. */
void hotspot_settle_class_name(char *name);

/** Reads a number from a compressed stream, in which no byte is 0 from version 20 on. */
uint32_t hotspot_read_number(struct cursor *in, unsigned version);
