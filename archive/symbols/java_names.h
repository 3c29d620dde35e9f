// Java methods as JVMTI agents name them: the class's type, the method's name and its descriptor,
// as in "Ljava/lang/String;indexOf(II)I". Section 4.3 of the JVM's specification has the grammar.
#pragma once

#include <stdbool.h>

bool java_is_method(const char *symbol);

/**
 * Returns "java.lang.String.indexOf(int, int)", which the caller frees, or NULL for another kind of
 * symbol. A @whole name has the return type too, and any suffix that tells compilations apart.
 */
char *java_spell_method(const char *symbol, bool whole);
