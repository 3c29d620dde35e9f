// Where a HotSpot keeps what we read, according to the tables that it publishes for debuggers.
#pragma once

#include "capture/unwind/process_memory.h"
#include "capture/unwind/runtime_file.h"

#define HOTSPOT_OLDEST 11
#define HOTSPOT_NEWEST 25

/** The variables that lead to the tables, and say where in an entry each column is. */
enum hotspot_export {
	EXPORT_FIELDS,
	EXPORT_FIELD_OWNER,
	EXPORT_FIELD_NAME,
	EXPORT_FIELD_TYPE,
	EXPORT_FIELD_IS_STATIC,
	EXPORT_FIELD_OFFSET,
	EXPORT_FIELD_ADDRESS,
	EXPORT_FIELD_STRIDE,
	EXPORT_TYPES,
	EXPORT_TYPE_NAME,
	EXPORT_TYPE_SIZE,
	EXPORT_TYPE_STRIDE,
	NR_EXPORTS
};

/** What a libjvm.so has, as addresses in the file. */
struct hotspot_library {
	bool is_readable; // as far as the file tells: only a running JVM says if it is too new
	uint64_t exports[NR_EXPORTS];
	uint64_t stub_list; // which only the full symbol table has; or 0
};

/** Returns NULL unless @file is one. The caller frees it. */
void *hotspot_library_read(struct runtime_file *file);

struct hotspot_field {
	uint64_t at;  // its offset or, if it is static, its address
	uint8_t size; // 0 if this version lacks it
};

struct hotspot_layout {
	unsigned version;

	// Static.
	struct hotspot_field major_version, release, heaps, call_stub_return, interpreter;
	struct hotspot_field flags, nr_flags, counters, java_heap;

	struct hotspot_field flag_name, flag_address, array_length, array_data;
	struct hotspot_field nr_counters, first_counter, counter_size, counter_name, counter_value;
	struct hotspot_field nr_collections;
	struct hotspot_field heap_memory, heap_map, heap_shift, space_low, space_end, block_is_used;
	struct hotspot_field queue_buffer, queue_end, codelet_size, codelet_description;

	struct hotspot_field blob_name, blob_size, frame_size, frame_complete;
	struct hotspot_field method, compile_id, original_pc, pcs_offset, stubs_offset,
		handler_offset;
	// Up to version 22, and from 23 on. Some offsets are in both.
	struct hotspot_field code_begin, verified_entry, deopt_begin, deopt_handle_begin;
	struct hotspot_field scopes_begin, dependencies_offset, metadata_offset;
	struct hotspot_field code_offset, verified_offset, deopt_offset, deopt_handle_offset;
	struct hotspot_field immutable_data, scopes_offset, data_offset, mutable_data;
	struct hotspot_field relocation_size;
	struct hotspot_field pc_offset, pc_scope;

	struct hotspot_field const_method, constants, method_flags, code_size;
	struct hotspot_field name_index, signature_index;
	struct hotspot_field pool_holder, pool_cache, pool_length, pool_source, class_source;
	struct hotspot_field class_name, symbol_length, symbol_body;
	struct hotspot_field entry_indices;				// up to version 21
	struct hotspot_field method_entries, entries_data, entry_index; // from 22 on

	// The sizes of types.
	uint32_t sizeof_flag, sizeof_block, sizeof_pc, sizeof_const_method, sizeof_pool;
	uint32_t sizeof_pool_cache, sizeof_entry;
};

/**
 * Fills in all that the tables have. Returns false if that is not enough, if the version is not
 * known, or if the library is still being loaded.
 */
bool hotspot_layout_read(struct hotspot_layout *layout, const struct hotspot_library *library,
			 struct process_memory *memory, uint64_t bias);

/** The unsigned value of @field in the object at @base, which is 0 for a static one; or else 0. */
static inline uint64_t hotspot_get(struct process_memory *memory, uint64_t base,
				   struct hotspot_field field)
{
	return field.size ? process_memory_number(memory, base + field.at, field.size) : 0;
}

/** Whether the boolean option @name is on. */
bool hotspot_flag_is_set(const struct hotspot_layout *layout, struct process_memory *memory,
			 const char *name);
