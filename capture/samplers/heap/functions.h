// The functions through which a program gets and returns memory, and what their arguments mean.
#pragma once

enum heap_shape {
	HEAP_MALLOC,	     // (size)
	HEAP_CALLOC,	     // (count, size)
	HEAP_REALLOC,	     // (block, size)
	HEAP_MEMALIGN,	     // (alignment, size)
	HEAP_POSIX_MEMALIGN, // (&block, alignment, size), and 0 for success
	HEAP_VALLOC,	     // (size), and it may call the others
	HEAP_FREE,	     // (block)
	HEAP_NEW,	     // (size)
	HEAP_ALIGNED_NEW,    // (size, alignment)
	HEAP_DELETE,	     // (block)
	NR_HEAP_SHAPES
};

#define HEAP_FUNCTIONS(X)                                                                          \
	X(malloc, HEAP_MALLOC)                                                                     \
	X(free, HEAP_FREE)                                                                         \
	X(calloc, HEAP_CALLOC)                                                                     \
	X(realloc, HEAP_REALLOC)                                                                   \
	X(memalign, HEAP_MEMALIGN)                                                                 \
	X(aligned_alloc, HEAP_MEMALIGN)                                                            \
	X(posix_memalign, HEAP_POSIX_MEMALIGN)                                                     \
	X(valloc, HEAP_VALLOC)                                                                     \
	X(pvalloc, HEAP_VALLOC)                                                                    \
	X(free_sized, HEAP_FREE)                                                                   \
	X(free_aligned_sized, HEAP_FREE)                                                           \
	X(sdallocx, HEAP_FREE)                                                                     \
	X(_Znwm, HEAP_NEW)                                                                         \
	X(_Znam, HEAP_NEW)                                                                         \
	X(_ZnwmRKSt9nothrow_t, HEAP_NEW)                                                           \
	X(_ZnamRKSt9nothrow_t, HEAP_NEW)                                                           \
	X(_ZnwmSt11align_val_t, HEAP_ALIGNED_NEW)                                                  \
	X(_ZnamSt11align_val_t, HEAP_ALIGNED_NEW)                                                  \
	X(_ZnwmSt11align_val_tRKSt9nothrow_t, HEAP_ALIGNED_NEW)                                    \
	X(_ZnamSt11align_val_tRKSt9nothrow_t, HEAP_ALIGNED_NEW)                                    \
	X(_ZdlPv, HEAP_DELETE)                                                                     \
	X(_ZdaPv, HEAP_DELETE)                                                                     \
	X(_ZdlPvm, HEAP_DELETE)                                                                    \
	X(_ZdaPvm, HEAP_DELETE)                                                                    \
	X(_ZdlPvRKSt9nothrow_t, HEAP_DELETE)                                                       \
	X(_ZdaPvRKSt9nothrow_t, HEAP_DELETE)                                                       \
	X(_ZdlPvSt11align_val_t, HEAP_DELETE)                                                      \
	X(_ZdaPvSt11align_val_t, HEAP_DELETE)                                                      \
	X(_ZdlPvmSt11align_val_t, HEAP_DELETE)                                                     \
	X(_ZdaPvmSt11align_val_t, HEAP_DELETE)                                                     \
	X(_ZdlPvSt11align_val_tRKSt9nothrow_t, HEAP_DELETE)                                        \
	X(_ZdaPvSt11align_val_tRKSt9nothrow_t, HEAP_DELETE)

// Programs take these for a sign of jemalloc, so only probes cover them.
#define HEAP_JEMALLOC_FUNCTIONS(X)                                                                 \
	X(mallocx, HEAP_MALLOC)                                                                    \
	X(rallocx, HEAP_REALLOC)                                                                   \
	X(dallocx, HEAP_FREE)

// Parts of the names of libraries that fail unless theirs is the first malloc.
#define HEAP_SANITIZERS(X)                                                                         \
	X("libasan.") X("libhwasan.") X("liblsan.") X("libtsan.") X("libclang_rt.")
