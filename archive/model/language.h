// The languages whose frames the recorder names. Each has one object, of kind OBJECT_JIT.
#pragma once

#include <stdint.h>

struct profile;

#define ANONYMOUS_FUNCTION "(anonymous)" // in JavaScript

enum language {
	LANGUAGE_NONE,
	LANGUAGE_PYTHON,
	LANGUAGE_JAVA,
	LANGUAGE_JAVASCRIPT,
	NR_LANGUAGES
};

/** The path of that object. */
static inline const char *language_object(enum language language)
{
	static const char *const paths[NR_LANGUAGES] = { "", "[python]", "[java]", "[javascript]" };
	return paths[language];
}

enum language language_of_object(const struct profile *profile, uint32_t object);
