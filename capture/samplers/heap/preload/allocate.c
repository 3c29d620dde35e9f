// Nearly every call counts down or looks at one byte, and jumps to the real function. The rest go
// through enter_slowly(). Only xallocx has more than three arguments, so the rest have one type.
//
// The standard names are exported. But an allocator's extensions must not seem to be there without
// it, and a plug-in that is opened with RTLD_DEEPBIND looks in its own libraries first. So the real
// functions' symbols are also made to lead here.
#include "capture/samplers/heap/preload/allocate.h"

#include "capture/samplers/heap/functions.h"
#include "capture/samplers/heap/preload/blocks.h"
#include "capture/samplers/heap/preload/chance.h"
#include "capture/samplers/heap/preload/clock.h"
#include "capture/samplers/heap/preload/symbols.h"

typedef uintptr_t function_fn(uintptr_t, uintptr_t, uintptr_t);
typedef uintptr_t resize_fn(uintptr_t, uintptr_t, uintptr_t, uintptr_t);
typedef void fork_fn(void);

// Even behind another allocator, glibc's serves such plug-ins. So it has stand-ins of its own.
#define GLIBC "libc.so.6"
#define IN_GLIBC(name, shape) X(glibc_##name, #name, shape)
#define AS_NAMED(name, shape) X(name, #name, shape)
#define EXPORTED_FUNCTIONS HEAP_C_FUNCTIONS(AS_NAMED) HEAP_OPERATORS(AS_NAMED)
#define HIDDEN_FUNCTIONS HEAP_EXTENSIONS(AS_NAMED) HEAP_RESIZER(AS_NAMED) HEAP_C_FUNCTIONS(IN_GLIBC)

enum function {
#define X(id, name, shape) FUNCTION_##id,
	EXPORTED_FUNCTIONS HIDDEN_FUNCTIONS
#undef X
		NR_FUNCTIONS,
	NR_EXPORTED = FUNCTION_mallocx,
	FIRST_IN_GLIBC = FUNCTION_glibc_malloc,
};

#define X(id, name, shape) EXPORTED function_fn stand_in_##id __asm__(name);
EXPORTED_FUNCTIONS
#undef X
#define X(id, name, shape) static function_fn stand_in_##id;
HEAP_EXTENSIONS(AS_NAMED)
HEAP_C_FUNCTIONS(IN_GLIBC)
#undef X
static resize_fn stand_in_xallocx;

static const struct {
	const char *name;
	enum heap_shape shape;
	void *stand_in;
} functions[] = {
#define X(id, name, shape) { name, shape, stand_in_##id },
	EXPORTED_FUNCTIONS HIDDEN_FUNCTIONS
#undef X
};

/** What an operator new turns out to be. */
enum maker {
	MAKER_UNKNOWN,
	MAKER_STANDARD,	 // a call of malloc, which is made from here so that no stack ends in `new`
	MAKER_ALLOCATOR, // it has memory of its own
	MAKER_WRAPPER,	 // it calls another of these functions, which does the counting
};

static function_fn *real[NR_FUNCTIONS];
static uint8_t makers[NR_FUNCTIONS]; // enum maker
static bool is_resolved, has_started;
static bool is_bypassed; // by a malloc in the program itself
static bool is_layered;	 // malloc is an unknown one, which may call glibc's

// In some C libraries these functions call each other, and only the outermost is to count.
static PER_THREAD bool is_inside;

IMPORTED int glibc_atfork(fork_fn *, fork_fn *, fork_fn *, void *) __asm__("__register_atfork");
IMPORTED int other_atfork(fork_fn *, fork_fn *, fork_fn *) __asm__("pthread_atfork");

static bool is_operator(enum heap_shape shape)
{
	return shape == HEAP_NEW || shape == HEAP_ALIGNED_NEW || shape == HEAP_DELETE;
}

static bool is_aligned(enum function function)
{
	return text_find(functions[function].name, "align_val_t");
}

static bool is_standard(struct definition found)
{
	return !found.address || text_find(found.file, "libstdc++.") ||
	       text_find(found.file, "libc++.") || text_find(found.file, "libc++abi.");
}

/** Threads may race here. */
static void resolve(void)
{
	bool all_standard[2] = { true, true }; // the plain operators, and the aligned ones
	struct definition found[NR_EXPORTED];
	for (enum function i = 0; i < NR_EXPORTED; i++) {
		found[i] = symbols_find(functions[i].name);
		// Another thread has finished, and diverted it.
		if (found[i].address == functions[i].stand_in)
			return;
		if (is_operator(functions[i].shape))
			all_standard[is_aligned(i)] &= !found[i].earlier && is_standard(found[i]);
	}
	is_bypassed = found[FUNCTION_malloc].earlier;
	void *release = found[FUNCTION_free].earlier ?: found[FUNCTION_free].address;
	for (enum function i = 0; i < NR_EXPORTED; i++) {
		enum heap_shape shape = functions[i].shape;
		// Without a C++ library yet, one may come with a plug-in.
		bool is_plain =
			is_operator(shape) && (all_standard[is_aligned(i)] || !found[i].address);
		if (is_plain && shape != HEAP_DELETE) {
			const struct definition *maker =
				&found[shape == HEAP_NEW ? FUNCTION_malloc
							 : FUNCTION_posix_memalign];
			real[i] = maker->earlier ?: maker->address;
			makers[i] = MAKER_STANDARD;
		} else {
			real[i] = is_plain || (shape == HEAP_FREE && !found[i].address)
					  ? release
					  : found[i].address;
		}
	}
	__atomic_store_n(&is_resolved, true, __ATOMIC_RELEASE);
}

/** Makes the real functions' symbols lead to their stand-ins. Returns whether all do. */
static bool divert(void)
{
	const char *allocator = symbols_find("malloc").file;
	const char *glibc = symbols_find_in(GLIBC, "malloc").file;
	is_layered = glibc && glibc != allocator && symbols_find("mallocx").file != allocator &&
		     symbols_find("tc_malloc").file != allocator;
	struct diversion bound[FIRST_IN_GLIBC - NR_EXPORTED];
	size_t nr_bound = 0;
	bool is_whole = true;
	for (enum function i = 0; i < NR_FUNCTIONS; i++) {
		struct definition found =
			symbols_find_in(i < FIRST_IN_GLIBC ? NULL : GLIBC, functions[i].name);
		// It may lead here already, or be an operator that is passed over for malloc.
		if (!found.address || (i < NR_EXPORTED && found.address != real[i]) ||
		    (i >= FIRST_IN_GLIBC &&
		     found.address == functions[i - FIRST_IN_GLIBC].stand_in))
			continue;
		__atomic_store_n(&real[i], found.address, __ATOMIC_RELEASE);
		is_whole &= symbols_redefine(&found, functions[i].stand_in);
		if (i >= NR_EXPORTED && i < FIRST_IN_GLIBC)
			bound[nr_bound++] =
				(struct diversion){ found.address, functions[i].stand_in };
	}
	return (!nr_bound || symbols_rebind(bound, nr_bound)) && is_whole;
}

__attribute__((constructor)) void allocate_start(void)
{
	if (__atomic_load_n(&is_resolved, __ATOMIC_ACQUIRE))
		return;
	resolve();
	if (__atomic_exchange_n(&has_started, true, __ATOMIC_RELAXED))
		return;
	clock_open();
	post_open();
	struct mailbox *mailbox = post_mailbox();
	if (mailbox && !is_bypassed && !divert())
		mailbox->may_be_passed_by = true;
	post_brief(is_bypassed ? HEAP_RECORD_OWN_ALLOCATOR : HEAP_RECORD_HELLO, 0, clock_time());
}

static void begin_child(void)
{
	chance_forget();
	clock_begin_child();
}

// Not with the first allocation, which may come while the C library holds its lock on these.
__attribute__((constructor)) static void watch_forks(void)
{
	if (glibc_atfork)
		glibc_atfork(NULL, NULL, begin_child, NULL);
	else if (other_atfork)
		other_atfork(NULL, NULL, begin_child);
}

static inline uint64_t size_of(enum heap_shape shape, uintptr_t a, uintptr_t b, uintptr_t c)
{
	uint64_t product;
	if (shape == HEAP_CALLOC)
		return __builtin_mul_overflow(a, b, &product) ? 0 : product;
	return shape == HEAP_POSIX_MEMALIGN						 ? c
	       : shape == HEAP_REALLOC || shape == HEAP_RESIZE || shape == HEAP_MEMALIGN ? b
											 : a;
}

static inline uintptr_t call_inside(function_fn *function, uintptr_t a, uintptr_t b, uintptr_t c)
{
	bool was_inside = is_inside;
	is_inside = true;
	uintptr_t result = function(a, b, c);
	is_inside = was_inside;
	return result;
}

/** The real one calls the handler or throws. Its library may have come, and may go, at any time. */
static uintptr_t fail_to_make(enum function function, uintptr_t a, uintptr_t b, uintptr_t c)
{
	function_fn *make = symbols_find(functions[function].name).address;
	return make ? make(a, b, c) : 0;
}

/** An exception passes through here, so nothing may be left to undo. */
static uintptr_t call_new(enum function function, uintptr_t a, uintptr_t b, uintptr_t c,
			  bool *counts)
{
	if (makers[function] == MAKER_STANDARD) {
		uintptr_t block = 0;
		if (functions[function].shape == HEAP_NEW)
			block = call_inside(real[function], a ?: 1, 0, 0);
		else
			call_inside(real[function], (uintptr_t)&block,
				    b > sizeof(block) ? b : sizeof(block), a ?: 1);
		*counts &= block != 0;
		return block ?: fail_to_make(function, a, b, c);
	}
	uint64_t before = chance_countdown;
	uintptr_t block = real[function](a, b, c);
	if (!makers[function] && a && block)
		makers[function] = chance_countdown == before ? MAKER_ALLOCATOR : MAKER_WRAPPER;
	*counts &= makers[function] == MAKER_ALLOCATOR;
	return block;
}

static void keep(uintptr_t block, uint64_t size, struct heap_odds odds, const struct caller *caller)
{
	struct mailbox *mailbox = post_mailbox();
	if (!mailbox)
		return;
	blocks_remove(block); // it may have been freed in a way that is not seen here
	if (!blocks_add(block))
		__atomic_fetch_add(&mailbox->control.nr_lost_samples, 1, __ATOMIC_RELAXED);
	else if (!post_sample(block, size, odds, caller))
		blocks_remove(block);
}

uintptr_t call_slowly(uintptr_t a, uintptr_t b, uintptr_t c, enum function function,
		      const struct caller *caller);

uintptr_t call_slowly(uintptr_t a, uintptr_t b, uintptr_t c, enum function function,
		      const struct caller *caller)
{
	allocate_start();
	enum heap_shape shape = functions[function].shape;
	// A release is dated before the real one, after which another thread may get the address.
	bool releases = shape == HEAP_FREE || shape == HEAP_DELETE || shape == HEAP_REALLOC ||
			shape == HEAP_RESIZE;
	uint64_t released = releases && blocks_may_have(a) && blocks_remove(a) ? clock_time() : 0;
	if (shape == HEAP_FREE || shape == HEAP_DELETE) {
		if (released)
			post_brief(HEAP_RECORD_RELEASE, a, released);
		return real[function](a, b, c);
	}
	if (!real[function]) // as pvalloc in musl
		return 0;
	uint64_t size = size_of(shape, a, b, c);
	struct heap_odds odds;
	bool counts = chance_decide(size, &odds) && !is_inside && !is_bypassed;
	uintptr_t result = shape == HEAP_RESIZE ? a
			   : is_operator(shape) ? call_new(function, a, b, c, &counts)
						: call_inside(real[function], a, b, c);
	uintptr_t block = shape != HEAP_POSIX_MEMALIGN ? result : (int)result ? 0 : *(uintptr_t *)a;
	if (released && (block || !size))
		post_brief(HEAP_RECORD_RELEASE, a, released);
	else if (released)
		blocks_add(a);
	if (counts && block)
		keep(block, size, odds, caller);
	return shape == HEAP_RESIZE ? c : result;
}

// It is reached by a jump, so the registers are still those of the allocator's caller.
__attribute__((visibility("hidden"))) uintptr_t enter_slowly(uintptr_t a, uintptr_t b, uintptr_t c,
							     enum function function);
_Static_assert(sizeof(struct caller) == 112, "enter_slowly() lays it out");
__asm__(".pushsection .text\n"
	".globl enter_slowly\n"
	".hidden enter_slowly\n"
	".type enter_slowly, %function\n"
	".p2align 4\n"
	"enter_slowly:\n"
	".cfi_startproc\n"
#ifdef __x86_64__
	"sub $120, %rsp\n"
	".cfi_def_cfa_offset 128\n"
	"mov 120(%rsp), %rax; mov %rax, (%rsp)\n"
	"lea 128(%rsp), %rax; mov %rax, 8(%rsp)\n"
	"mov %rbx, 16(%rsp); mov %rbp, 24(%rsp)\n"
	"mov %r12, 32(%rsp); mov %r13, 40(%rsp); mov %r14, 48(%rsp); mov %r15, 56(%rsp)\n"
	"mov %rsp, %r8\n"
	"call call_slowly\n"
	"add $120, %rsp\n"
	".cfi_def_cfa_offset 8\n"
#else
	"mov x9, sp\n"
	"stp x29, x30, [sp, -128]!\n"
	".cfi_def_cfa_offset 128\n"
	".cfi_offset 29, -128\n"
	".cfi_offset 30, -120\n"
	"stp x30, x9, [sp, 16]\n"
	"stp x19, x20, [sp, 32]; stp x21, x22, [sp, 48]; stp x23, x24, [sp, 64]\n"
	"stp x25, x26, [sp, 80]; stp x27, x28, [sp, 96]; stp x29, xzr, [sp, 112]\n"
	"mov x29, sp\n"
	"add x4, sp, 16\n"
	"bl call_slowly\n"
	"ldp x29, x30, [sp], 128\n"
	".cfi_restore 29\n"
	".cfi_restore 30\n"
	".cfi_def_cfa_offset 0\n"
#endif
	"ret\n"
	".cfi_endproc\n"
	".size enter_slowly, . - enter_slowly\n"
	".popsection\n");

/** A thread has a countdown only once the functions are resolved. */
static inline __attribute__((always_inline)) uintptr_t
call(enum function function, enum heap_shape shape, uintptr_t a, uintptr_t b, uintptr_t c)
{
	function_fn *next = __atomic_load_n(&real[function], __ATOMIC_RELAXED);
	if (shape == HEAP_FREE || shape == HEAP_DELETE)
		return RARELY(blocks_may_have(a) || !next) ? enter_slowly(a, b, c, function)
							   : next(a, b, c);
	if (shape == HEAP_MALLOC && !is_layered)
		return chance_passes_over(a) ? next(a, b, c) : enter_slowly(a, b, c, function);
	if (shape == HEAP_NEW && makers[function] == MAKER_STANDARD) {
		if (RARELY(!a || !chance_passes_over(a)))
			return enter_slowly(a, b, c, function);
		// Only the forms without exceptions have a second argument, which is not read.
		return (is_layered ? call_inside(next, a, 0, 0) : next(a, 0, 0))
			       ?: fail_to_make(function, a, 0, 0);
	}
	if (is_operator(shape))
		return makers[function] == MAKER_WRAPPER || (makers[function] == MAKER_ALLOCATOR &&
							     chance_passes_over(a))
			       ? next(a, b, c)
			       : enter_slowly(a, b, c, function);
	if (RARELY(!next || (shape == HEAP_REALLOC && blocks_may_have(a)) ||
		   !chance_passes_over(size_of(shape, a, b, c))))
		return enter_slowly(a, b, c, function);
	return call_inside(next, a, b, c);
}

#define X(id, name, shape)                                                                         \
	uintptr_t stand_in_##id(uintptr_t a, uintptr_t b, uintptr_t c)                             \
	{                                                                                          \
		return call(FUNCTION_##id, shape, a, b, c);                                        \
	}
EXPORTED_FUNCTIONS
HEAP_EXTENSIONS(AS_NAMED)
HEAP_C_FUNCTIONS(IN_GLIBC)

/** It resizes in place and returns the size. A success counts as a realloc that is done already. */
uintptr_t stand_in_xallocx(uintptr_t block, uintptr_t size, uintptr_t extra, uintptr_t flags)
{
	resize_fn *resize = (void *)real[FUNCTION_xallocx];
	uintptr_t result = resize(block, size, extra, flags);
	if (result < size)
		return result;
	return enter_slowly(block, heap_resized(size, extra, result), result, FUNCTION_xallocx);
}
