// Copies a thread's Python frames, as item.h lays them out. They change within microseconds, so
// this runs at the very moment of a sample: in the kernel, or while the thread is stopped.
//
// It is told nothing about the process, so it works from the first sample on. CPython keeps each
// thread's state under a key of the C library's. A value there is taken for one if it has the
// thread's own ID where some version has that, and leads to objects of that version's sizes. The
// worker accepts a copy only if the mapped interpreter is of that version.
//
// The includer defines PYTHON_READ(walk, to, size, address), which says whether it read them all.
// For the kernel's verifier, the work is done in steps and all that varies is in the walk.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "capture/runtimes/python/item.h"
#include "capture/runtimes/python/layout.h"

#define PYTHON_INLINE static inline __attribute__((always_inline))

#define PYTHON_STEP_SIZE                                                                           \
	(sizeof(struct python_item) + LIMIT_PYTHON_NAME + LIMIT_PYTHON_PATH + LIMIT_PYTHON_LINES)
#define PYTHON_NR_KEYS 32
#define PYTHON_MOST_STEPS (LIMIT_PYTHON_FRAMES + PYTHON_NR_KEYS * (NR_PYTHON_LAYOUTS + 1))

#ifdef __x86_64__
#define PYTHON_RUNS_ON_X86 true
#else
#define PYTHON_RUNS_ON_X86 false
#endif

#define PYTHON_LEAST_ADDRESS 4096
#define PYTHON_DESCRIPTOR_SIZE 4096 // more than lies between a pthread_t and the thread pointer
#define PYTHON_WINDOW_WORDS 96

// The verifier must see the bound on the very value that is used, and not on a copy of it.
#ifdef __bpf__
#define PYTHON_CLAMP(variable, most)                                                               \
	__asm__ volatile("if %0 <= %1 goto +1\n%0 = %1" : "+r"(variable) : "r"((uint64_t)(most)))
#else
#define PYTHON_CLAMP(variable, most) ((variable) = (variable) < (most) ? (variable) : (most))
#endif

enum python_phase {
	PYTHON_DONE,
	PYTHON_SEEKING,
	PYTHON_COPYING,
};

struct python_walk {
	void *reader; // for PYTHON_READ

	// Private.
	uint32_t phase;
	uint32_t key, key_stride, nr_tried; // layouts, on this key
	uint32_t layout_index;		    // outlasts a walk, as the first to try in the next
	uint32_t nr_frames, size;
	uint64_t thread_pointer, frame, code_type, last_file;
	struct python_layout layout;
	uint64_t known_slots; // a bit for each
	struct {
		uint64_t code;
		int64_t reach; // the last instruction whose line was copied
	} slots[PYTHON_NR_SLOTS];
	uint64_t words[PYTHON_WINDOW_WORDS];
	_Alignas(8) uint8_t object[UINT8_MAX + 1 + 8];
};

PYTHON_INLINE bool python_is_address(uint64_t word)
{
	return word >= PYTHON_LEAST_ADDRESS && word % 8 == 0 && !(word >> 56);
}

/** Returns 0 if it cannot be read. */
PYTHON_INLINE uint64_t python_read_word(struct python_walk *walk, uint64_t object, unsigned offset)
{
	uint64_t word = 0;
	return python_is_address(object) && PYTHON_READ(walk, &word, 8, object + offset) ? word : 0;
}

/** Reads no more than up to the word at @last, since the next page may be missing. */
PYTHON_INLINE bool python_load(struct python_walk *walk, uint64_t object, uint8_t last)
{
	return python_is_address(object) && PYTHON_READ(walk, walk->object, (last | 7) + 1, object);
}

PYTHON_INLINE uint64_t python_word(const struct python_walk *walk, uint8_t offset)
{
	uint64_t word;
	__builtin_memcpy(&word, __builtin_assume_aligned(walk->object + (offset & ~7), 8), 8);
	return word;
}

PYTHON_INLINE int32_t python_int(const struct python_walk *walk, uint8_t offset)
{
	int32_t number;
	__builtin_memcpy(&number, __builtin_assume_aligned(walk->object + (offset & ~3), 4), 4);
	return number;
}

/**
 * Reads the values of the thread's first keys. glibc has them in the thread's descriptor, each
 * after a counter, and then a pointer to them. musl's descriptor only points to them.
 */
PYTHON_INLINE bool python_load_keys(struct python_walk *walk, bool is_x86)
{
	enum {
		GLIBC_KEYS_SIZE = PYTHON_NR_KEYS * 16,
		MUSL_KEYS_SIZE = PYTHON_NR_KEYS * 8
	};
	uint64_t base = walk->thread_pointer, window = is_x86 ? base + 0x400 : base - 0x600;
	if (PYTHON_READ(walk, walk->words, sizeof(walk->words), window)) {
		uint64_t keys = window - GLIBC_KEYS_SIZE;
		for (unsigned i = 0; i < PYTHON_WINDOW_WORDS; i++, keys += 8) {
			if (walk->words[i] != keys)
				continue;
			walk->key_stride = 2;
			return PYTHON_READ(walk, walk->words, GLIBC_KEYS_SIZE, keys + 8);
		}
	}
	uint64_t self = is_x86 ? base : base - 200;
	if (python_read_word(walk, self, 0) != self)
		return false;
	uint64_t keys = python_read_word(walk, self, is_x86 ? 128 : 112);
	walk->key_stride = 1;
	return python_is_address(keys) && PYTHON_READ(walk, walk->words, MUSL_KEYS_SIZE, keys);
}

/** Returns the type of @object if its instances are of @size, or else 0. */
PYTHON_INLINE uint64_t python_type_of(struct python_walk *walk, uint64_t object, uint64_t size)
{
	uint64_t type = python_read_word(walk, object, PYTHON_OBJECT_TYPE);
	return python_read_word(walk, type, PYTHON_TYPE_SIZE) == size ? type : 0;
}

PYTHON_INLINE uint64_t python_code_type_of(struct python_walk *walk, uint64_t frame)
{
	uint64_t code = python_read_word(walk, frame, walk->layout.frame_code) & ~7ULL;
	return python_type_of(walk, code, walk->layout.code_size);
}

/** Begins to copy if @state leads to frames of the walk's layout. */
PYTHON_INLINE bool python_enter(struct python_walk *walk, uint64_t state)
{
	const struct python_layout *layout = &walk->layout;
	uint64_t frame = python_read_word(walk, state, layout->thread_frame);
	if (layout->minor == 11 || layout->minor == 12)
		frame = python_read_word(walk, frame, layout->cframe_frame);
	if (layout->frame_size && !python_type_of(walk, frame, layout->frame_size))
		return false;
	// The innermost may only mark an entry.
	walk->code_type =
		python_code_type_of(walk, frame)
			?: python_code_type_of(
				   walk, python_read_word(walk, frame, layout->frame_previous));
	if (!walk->code_type)
		return false;
	walk->frame = frame;
	walk->known_slots = walk->last_file = walk->nr_frames = 0;
	walk->phase = PYTHON_COPYING;
	return true;
}

/** Tries one layout on the value of one key. */
PYTHON_INLINE void python_seek(struct python_walk *walk)
{
	uint64_t state = walk->words[walk->key * walk->key_stride % (2 * PYTHON_NR_KEYS)];
	if (!python_is_address(state) || walk->nr_tried++ == NR_PYTHON_LAYOUTS) {
		walk->nr_tried = 0;
		if (++walk->key >= PYTHON_NR_KEYS)
			walk->phase = PYTHON_DONE;
		return;
	}
	uint64_t index = walk->layout_index % NR_PYTHON_LAYOUTS;
	PYTHON_CLAMP(index, NR_PYTHON_LAYOUTS - 1);
	walk->layout = python_layouts[index];
	uint64_t thread_id = python_read_word(walk, state, walk->layout.thread_id);
	if (walk->thread_pointer - thread_id >= PYTHON_DESCRIPTOR_SIZE ||
	    !python_enter(walk, state))
		walk->layout_index = index + 1;
}

/** Returns how many bytes of @string it has put at @out. */
PYTHON_INLINE uint64_t python_copy_text(struct python_walk *walk, uint64_t string, uint64_t most,
					uint8_t *out, struct python_text *text)
{
	if (!python_load(walk, string, PYTHON_STRING_STATE))
		return 0;
	uint8_t state = walk->object[PYTHON_STRING_STATE];
	uint64_t size = python_word(walk, PYTHON_OBJECT_LENGTH) * PYTHON_STRING_WIDTH(state);
	text->is_cut = size > most;
	PYTHON_CLAMP(size, most);
	string += state & PYTHON_STRING_IS_ASCII ? walk->layout.ascii_size
						 : walk->layout.compact_size;
	if (!(state & PYTHON_STRING_IS_COMPACT) || !PYTHON_READ(walk, out, size, string))
		return 0;
	text->width = PYTHON_STRING_WIDTH(state);
	text->size = size;
	return size;
}

/** Copies as much of @table as the item's instruction is likely to need, and says how much. */
PYTHON_INLINE uint64_t python_copy_lines(struct python_walk *walk, uint64_t table,
					 struct python_item *item, uint8_t *out)
{
	// Frames are worth more than lines.
	if (walk->size > LIMIT_PYTHON_COPY / 2 || !python_load(walk, table, PYTHON_OBJECT_LENGTH))
		return 0;
	uint64_t whole = python_word(walk, PYTHON_OBJECT_LENGTH);
	uint64_t size = 4 * (int64_t)item->offset + 128;
	size = size < whole ? size : whole;
	PYTHON_CLAMP(size, LIMIT_PYTHON_LINES);
	if (!PYTHON_READ(walk, out, size, table + PYTHON_BYTES_DATA))
		return 0;
	item->has_all_lines = size == whole;
	item->lines_size = size;
	return size;
}

/** Fills in @item for a frame in @code. Returns how many bytes it has put at @out. */
PYTHON_INLINE uint64_t python_copy_code(struct python_walk *walk, uint64_t code,
					struct python_item *item, uint8_t *out)
{
	const struct python_layout *layout = &walk->layout;
	uint64_t slot = (code * 0x9e3779b97f4a7c15 >> 32) % PYTHON_NR_SLOTS;
	item->slot = slot;
	if (walk->known_slots >> slot & 1 && walk->slots[slot].code == code &&
	    walk->slots[slot].reach >= item->offset) {
		item->flags |= PYTHON_REPEATS;
		return 0;
	}
	if (!python_load(walk, code, layout->code_size - 1) ||
	    python_word(walk, PYTHON_OBJECT_TYPE) != walk->code_type) {
		item->flags = PYTHON_IS_BROKEN;
		return 0;
	}
	uint64_t name = python_word(walk, layout->code_name);
	uint64_t file = python_word(walk, layout->code_file);
	uint64_t table = python_word(walk, layout->code_lines);
	item->first_line = python_int(walk, layout->code_first_line);
	item->flags |= PYTHON_HAS_CODE;

	struct python_text name_text = { 0 }, file_text = { 0 };
	uint64_t size = python_copy_text(walk, name, LIMIT_PYTHON_NAME, out, &name_text);
	if (file == walk->last_file)
		item->flags |= PYTHON_SAME_FILE;
	else
		size += python_copy_text(walk, file, LIMIT_PYTHON_PATH, out + size, &file_text);
	item->name = name_text;
	item->file = file_text;
	walk->last_file = file;
	size += python_copy_lines(walk, table, item, out + size);
	walk->known_slots |= 1ULL << slot;
	walk->slots[slot].code = code;
	walk->slots[slot].reach = item->has_all_lines ? INT32_MAX : item->offset;
	return size;
}

PYTHON_INLINE uint64_t python_copy_frame(struct python_walk *walk, uint8_t *out)
{
	const struct python_layout *layout = &walk->layout;
	struct python_item *item = (struct python_item *)out;
	*item = (struct python_item){ .minor = layout->minor };
	uint64_t size = sizeof(*item);
	if (!python_load(walk, walk->frame, layout->frame_entry ?: layout->frame_instruction)) {
		item->flags = PYTHON_IS_BROKEN;
		return size;
	}
	// The low bits of a reference are its tag, from 3.14 on.
	uint64_t code = python_word(walk, layout->frame_code) & ~7ULL;
	walk->frame = python_word(walk, layout->frame_previous);
	bool is_entry = walk->object[layout->frame_entry] >= layout->least_entry;
	item->flags = (is_entry ? PYTHON_IS_ENTRY : 0) | (walk->frame ? 0 : PYTHON_IS_OUTERMOST);
	if (is_entry && layout->minor >= 12) // it is there only to say so
		return size;
	if (layout->minor >= 11)
		item->offset = (int32_t)(python_word(walk, layout->frame_instruction) - code -
					 layout->code_size);
	else
		item->offset = (int32_t)((uint32_t)python_int(walk, layout->frame_instruction)
					 << (layout->minor == 10));
	return size + python_copy_code(walk, code, item, out + size);
}

/** @walk is zeroed, or as an earlier one has left it. */
PYTHON_INLINE void python_copy_begin(struct python_walk *walk, uint64_t thread_pointer, bool is_x86)
{
	walk->thread_pointer = thread_pointer;
	walk->key = walk->nr_tried = walk->size = 0;
	walk->phase = python_is_address(thread_pointer) && python_load_keys(walk, is_x86)
			      ? PYTHON_SEEKING
			      : PYTHON_DONE;
}

/** Likewise, for a thread whose @state is known. Returns whether that is one, and has frames. */
PYTHON_INLINE bool python_copy_begin_at(struct python_walk *walk,
					const struct python_layout *layout, uint64_t state)
{
	walk->layout = *layout;
	walk->size = 0;
	return python_enter(walk, state);
}

PYTHON_INLINE bool python_copy_is_done(const struct python_walk *walk)
{
	return walk->phase == PYTHON_DONE;
}

/** Of all steps so far. */
PYTHON_INLINE uint32_t python_copy_size(const struct python_walk *walk)
{
	return walk->size;
}

/** Returns how many bytes it has put at @out, which has room for PYTHON_STEP_SIZE. */
PYTHON_INLINE uint64_t python_copy_step(struct python_walk *walk, uint8_t *out)
{
	if (walk->phase == PYTHON_SEEKING) {
		python_seek(walk);
		return 0;
	}
	uint64_t size = python_copy_frame(walk, out);
	walk->size += size;
	if (((struct python_item *)out)->flags & (PYTHON_IS_OUTERMOST | PYTHON_IS_BROKEN) ||
	    ++walk->nr_frames == LIMIT_PYTHON_FRAMES ||
	    walk->size > LIMIT_PYTHON_COPY - PYTHON_STEP_SIZE)
		walk->phase = PYTHON_DONE;
	return size;
}

/** Takes all the steps, and returns their size. @out has room for LIMIT_PYTHON_COPY. */
PYTHON_INLINE uint32_t python_copy_rest(struct python_walk *walk, uint8_t *out)
{
	while (!python_copy_is_done(walk))
		python_copy_step(walk, out + walk->size);
	return walk->size;
}
