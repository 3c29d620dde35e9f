// The functions through which a program gets and returns memory, and what their arguments mean.
#pragma once

enum heap_shape {
	HEAP_MALLOC,   // (size)
	HEAP_CALLOC,   // (count, size)
	HEAP_REALLOC,  // (block, size)
	HEAP_RESIZE,   // (block, size, extra) in place, and the new size, which is less for failure
	HEAP_MEMALIGN, // (alignment, size)
	HEAP_POSIX_MEMALIGN, // (&block, alignment, size), and 0 for success
	HEAP_VALLOC,	     // (size), and it may call the others
	HEAP_FREE,	     // (block)
	HEAP_NEW,	     // (size)
	HEAP_ALIGNED_NEW,    // (size, alignment)
	HEAP_DELETE,	     // (block)
	NR_HEAP_SHAPES
};

#define HEAP_C_FUNCTIONS(X)                                                                        \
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
	X(free_aligned_sized, HEAP_FREE)

#define HEAP_OPERATORS(X)                                                                          \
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

// Programs take these for a sign of jemalloc or tcmalloc, so the library must not export them.
#define HEAP_EXTENSIONS(X)                                                                         \
	X(mallocx, HEAP_MALLOC)                                                                    \
	X(rallocx, HEAP_REALLOC)                                                                   \
	X(dallocx, HEAP_FREE)                                                                      \
	X(sdallocx, HEAP_FREE)                                                                     \
	X(tc_malloc, HEAP_MALLOC)                                                                  \
	X(tc_malloc_skip_new_handler, HEAP_MALLOC)                                                 \
	X(tc_calloc, HEAP_CALLOC)                                                                  \
	X(tc_realloc, HEAP_REALLOC)                                                                \
	X(tc_memalign, HEAP_MEMALIGN)                                                              \
	X(tc_posix_memalign, HEAP_POSIX_MEMALIGN)                                                  \
	X(tc_valloc, HEAP_VALLOC)                                                                  \
	X(tc_pvalloc, HEAP_VALLOC)                                                                 \
	X(tc_free, HEAP_FREE)                                                                      \
	X(tc_cfree, HEAP_FREE)                                                                     \
	X(tc_free_sized, HEAP_FREE)                                                                \
	X(tc_new, HEAP_NEW)                                                                        \
	X(tc_newarray, HEAP_NEW)                                                                   \
	X(tc_new_nothrow, HEAP_NEW)                                                                \
	X(tc_newarray_nothrow, HEAP_NEW)                                                           \
	X(tc_new_aligned, HEAP_ALIGNED_NEW)                                                        \
	X(tc_newarray_aligned, HEAP_ALIGNED_NEW)                                                   \
	X(tc_new_aligned_nothrow, HEAP_ALIGNED_NEW)                                                \
	X(tc_newarray_aligned_nothrow, HEAP_ALIGNED_NEW)                                           \
	X(tc_delete, HEAP_DELETE)                                                                  \
	X(tc_deletearray, HEAP_DELETE)                                                             \
	X(tc_delete_sized, HEAP_DELETE)                                                            \
	X(tc_deletearray_sized, HEAP_DELETE)                                                       \
	X(tc_delete_nothrow, HEAP_DELETE)                                                          \
	X(tc_deletearray_nothrow, HEAP_DELETE)                                                     \
	X(tc_delete_aligned, HEAP_DELETE)                                                          \
	X(tc_deletearray_aligned, HEAP_DELETE)                                                     \
	X(tc_delete_sized_aligned, HEAP_DELETE)                                                    \
	X(tc_deletearray_sized_aligned, HEAP_DELETE)                                               \
	X(tc_delete_aligned_nothrow, HEAP_DELETE)                                                  \
	X(tc_deletearray_aligned_nothrow, HEAP_DELETE)

// One more of those, and the only function with a fourth argument.
#define HEAP_RESIZER(X) X(xallocx, HEAP_RESIZE)

// Parts of the names of libraries that fail unless theirs is the first malloc.
#define HEAP_SANITIZERS(X)                                                                         \
	X("libasan.") X("libhwasan.") X("liblsan.") X("libtsan.") X("libclang_rt.")
