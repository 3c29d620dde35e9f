// What gnulib's configure script would define for argp.
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

#define _GL_CONFIG_H_INCLUDED 1
#define _GL_INLINE static inline
#define _GL_EXTERN_INLINE static inline
#define _GL_INLINE_HEADER_BEGIN
#define _GL_INLINE_HEADER_END
#define _GL_ATTRIBUTE_FORMAT(format)
#define _GL_ATTRIBUTE_PURE
#define _GL_ATTRIBUTE_MAYBE_UNUSED
#define _GL_ATTRIBUTE_DEALLOC(function, position)
#define _GL_UNUSED
#define _GL_CMP(a, b) (((a) > (b)) - ((a) < (b)))
