// The names of `--demangle smart`.
#pragma once

/** Replaces *@name with one that lacks `std::` and default template arguments. */
void op_shorten_name(char **name);
