#include "capture/runtimes/hotspot/layout.h"

#define MAX_ENTRIES 8192
#define MAX_WORD 128
#define MAX_OFFSET 4096

static const char *const export_names[NR_EXPORTS] = {
	[EXPORT_FIELDS] = "gHotSpotVMStructs",
	[EXPORT_FIELD_OWNER] = "gHotSpotVMStructEntryTypeNameOffset",
	[EXPORT_FIELD_NAME] = "gHotSpotVMStructEntryFieldNameOffset",
	[EXPORT_FIELD_TYPE] = "gHotSpotVMStructEntryTypeStringOffset",
	[EXPORT_FIELD_IS_STATIC] = "gHotSpotVMStructEntryIsStaticOffset",
	[EXPORT_FIELD_OFFSET] = "gHotSpotVMStructEntryOffsetOffset",
	[EXPORT_FIELD_ADDRESS] = "gHotSpotVMStructEntryAddressOffset",
	[EXPORT_FIELD_STRIDE] = "gHotSpotVMStructEntryArrayStride",
	[EXPORT_TYPES] = "gHotSpotVMTypes",
	[EXPORT_TYPE_NAME] = "gHotSpotVMTypeEntryTypeNameOffset",
	[EXPORT_TYPE_SIZE] = "gHotSpotVMTypeEntrySizeOffset",
	[EXPORT_TYPE_STRIDE] = "gHotSpotVMTypeEntryArrayStride",
};

void *hotspot_library_read(struct runtime_file *file)
{
	if (!runtime_file_symbol(file, SHT_DYNSYM, export_names[EXPORT_FIELDS]).st_value)
		return NULL;
	struct hotspot_library *library = g_new(struct hotspot_library, 1);
	// Nests came with the oldest version that is read.
	library->is_readable = runtime_file_machine(file) == EM_X86_64 &&
			       runtime_file_symbol(file, SHT_DYNSYM, "JVM_GetNestHost").st_value;
	for (size_t i = 0; i < NR_EXPORTS; i++)
		library->exports[i] =
			runtime_file_symbol(file, SHT_DYNSYM, export_names[i]).st_value;
	library->stub_list =
		runtime_file_symbol(file, SHT_SYMTAB, "_ZN12StubCodeDesc5_listE").st_value;
	return library;
}

#define REQUIRED(member, name)                                                                     \
	{                                                                                          \
		name, offsetof(struct hotspot_layout, member), true                                \
	}
#define OPTIONAL(member, name)                                                                     \
	{                                                                                          \
		name, offsetof(struct hotspot_layout, member), false                               \
	}

struct wanted {
	const char *name;
	size_t member;
	bool is_required; // a member that has been renamed is so under only one of its names
};

static const struct wanted fields[] = {
	REQUIRED(major_version, "Abstract_VM_Version::_vm_major_version"),
	REQUIRED(release, "Abstract_VM_Version::_s_vm_release"),
	REQUIRED(heaps, "CodeCache::_heaps"),
	REQUIRED(call_stub_return, "StubRoutines::_call_stub_return_address"),
	REQUIRED(interpreter, "AbstractInterpreter::_code"),
	OPTIONAL(flags, "JVMFlag::flags"),
	OPTIONAL(nr_flags, "JVMFlag::numFlags"),
	OPTIONAL(flag_name, "JVMFlag::_name"),
	OPTIONAL(flag_address, "JVMFlag::_addr"),
	REQUIRED(counters, "PerfMemory::_start"),
	REQUIRED(nr_counters, "PerfDataPrologue::num_entries"),
	REQUIRED(first_counter, "PerfDataPrologue::entry_offset"),
	REQUIRED(counter_size, "PerfDataEntry::entry_length"),
	REQUIRED(counter_name, "PerfDataEntry::name_offset"),
	REQUIRED(counter_value, "PerfDataEntry::data_offset"),
	REQUIRED(java_heap, "Universe::_collectedHeap"),
	REQUIRED(nr_collections, "CollectedHeap::_total_collections"),
	REQUIRED(array_length, "GrowableArrayBase::_len"),
	OPTIONAL(array_length, "GenericGrowableArray::_len"),
	REQUIRED(array_data, "GrowableArray<int>::_data"),
	REQUIRED(heap_memory, "CodeHeap::_memory"),
	REQUIRED(heap_map, "CodeHeap::_segmap"),
	REQUIRED(heap_shift, "CodeHeap::_log2_segment_size"),
	REQUIRED(space_low, "VirtualSpace::_low_boundary"),
	REQUIRED(space_end, "VirtualSpace::_high_boundary"),
	REQUIRED(block_is_used, "HeapBlock::Header::_used"),
	REQUIRED(queue_buffer, "StubQueue::_stub_buffer"),
	REQUIRED(queue_end, "StubQueue::_queue_end"),
	REQUIRED(codelet_size, "InterpreterCodelet::_size"),
	REQUIRED(codelet_description, "InterpreterCodelet::_description"),

	REQUIRED(blob_name, "CodeBlob::_name"),
	REQUIRED(blob_size, "CodeBlob::_size"),
	REQUIRED(frame_size, "CodeBlob::_frame_size"),
	REQUIRED(frame_complete, "CodeBlob::_frame_complete_offset"),
	OPTIONAL(code_begin, "CodeBlob::_code_begin"),
	OPTIONAL(code_offset, "CodeBlob::_code_offset"),
	OPTIONAL(data_offset, "CodeBlob::_data_offset"),
	OPTIONAL(mutable_data, "CodeBlob::_mutable_data"),
	OPTIONAL(relocation_size, "CodeBlob::_relocation_size"),
	REQUIRED(method, "nmethod::_method"),
	OPTIONAL(method, "CompiledMethod::_method"),
	OPTIONAL(deopt_begin, "CompiledMethod::_deopt_handler_begin"),
	OPTIONAL(deopt_handle_begin, "CompiledMethod::_deopt_mh_handler_begin"),
	OPTIONAL(scopes_begin, "CompiledMethod::_scopes_data_begin"),
	REQUIRED(compile_id, "nmethod::_compile_id"),
	REQUIRED(original_pc, "nmethod::_orig_pc_offset"),
	REQUIRED(stubs_offset, "nmethod::_stub_offset"),
	REQUIRED(handler_offset, "nmethod::_exception_offset"),
	REQUIRED(pcs_offset, "nmethod::_scopes_pcs_offset"),
	OPTIONAL(verified_entry, "nmethod::_verified_entry_point"),
	OPTIONAL(verified_offset, "nmethod::_verified_entry_offset"),
	OPTIONAL(dependencies_offset, "nmethod::_dependencies_offset"),
	OPTIONAL(metadata_offset, "nmethod::_metadata_offset"),
	OPTIONAL(deopt_offset, "nmethod::_deopt_handler_offset"),
	OPTIONAL(deopt_handle_offset, "nmethod::_deopt_mh_handler_offset"),
	OPTIONAL(immutable_data, "nmethod::_immutable_data"),
	OPTIONAL(scopes_offset, "nmethod::_scopes_data_offset"),
	REQUIRED(pc_offset, "PcDesc::_pc_offset"),
	REQUIRED(pc_scope, "PcDesc::_scope_decode_offset"),

	REQUIRED(const_method, "Method::_constMethod"),
	REQUIRED(constants, "ConstMethod::_constants"),
	REQUIRED(method_flags, "ConstMethod::_flags._flags"),
	OPTIONAL(method_flags, "ConstMethod::_flags"),
	REQUIRED(code_size, "ConstMethod::_code_size"),
	REQUIRED(name_index, "ConstMethod::_name_index"),
	REQUIRED(signature_index, "ConstMethod::_signature_index"),
	REQUIRED(pool_holder, "ConstantPool::_pool_holder"),
	REQUIRED(pool_cache, "ConstantPool::_cache"),
	REQUIRED(pool_length, "ConstantPool::_length"),
	OPTIONAL(pool_source, "ConstantPool::_source_file_name_index"),
	OPTIONAL(class_source, "InstanceKlass::_source_file_name_index"),
	REQUIRED(class_name, "Klass::_name"),
	REQUIRED(symbol_length, "Symbol::_length"),
	REQUIRED(symbol_body, "Symbol::_body"),
	OPTIONAL(entry_indices, "ConstantPoolCacheEntry::_indices"),
	OPTIONAL(method_entries, "ConstantPoolCache::_resolved_method_entries"),
	OPTIONAL(entries_data, "Array<ResolvedMethodEntry>::_data"),
	OPTIONAL(entry_index, "ResolvedMethodEntry::_cpool_index"),
};

static const struct wanted types[] = {
	OPTIONAL(sizeof_flag, "JVMFlag"),
	REQUIRED(sizeof_block, "HeapBlock"),
	REQUIRED(sizeof_pc, "PcDesc"),
	REQUIRED(sizeof_const_method, "ConstMethod"),
	REQUIRED(sizeof_pool, "ConstantPool"),
	REQUIRED(sizeof_pool_cache, "ConstantPoolCache"),
	REQUIRED(sizeof_entry, "ResolvedMethodEntry"),
	OPTIONAL(sizeof_entry, "ConstantPoolCacheEntry"),
};

static char *text_at(struct process_memory *memory, uint64_t pointer)
{
	uint64_t text = process_memory_word(memory, pointer);
	return text ? process_memory_string(memory, text, MAX_WORD) : NULL;
}

static void *member_named(struct hotspot_layout *layout, const struct wanted *list, size_t count,
			  const char *name)
{
	for (size_t i = 0; i < count; i++)
		if (g_str_equal(list[i].name, name))
			return (char *)layout + list[i].member;
	return NULL;
}

static uint8_t size_of_type(const char *type)
{
	static const struct {
		const char *name;
		uint8_t size;
	} narrow[] = { { "bool", 1 },	  { "u2", 2 },	    { "int16_t", 2 },
		       { "uint16_t", 2 }, { "short", 2 },   { "unsigned short", 2 },
		       { "int", 4 },	  { "jint", 4 },    { "u4", 4 },
		       { "uint", 4 },	  { "uint32_t", 4 } };
	for (size_t i = 0; i < G_N_ELEMENTS(narrow); i++)
		if (!g_strcmp0(type, narrow[i].name))
			return narrow[i].size;
	return sizeof(uint64_t);
}

static void read_fields(struct process_memory *memory, const uint64_t exports[NR_EXPORTS],
			struct hotspot_layout *layout)
{
	uint64_t entry = exports[EXPORT_FIELDS];
	for (unsigned i = 0; i < MAX_ENTRIES; i++, entry += exports[EXPORT_FIELD_STRIDE]) {
		g_autofree char *owner = text_at(memory, entry + exports[EXPORT_FIELD_OWNER]);
		g_autofree char *name = text_at(memory, entry + exports[EXPORT_FIELD_NAME]);
		if (!owner || !name)
			return;
		g_autofree char *whole = g_strconcat(owner, "::", name, NULL);
		struct hotspot_field *field =
			member_named(layout, fields, G_N_ELEMENTS(fields), whole);
		if (!field)
			continue;
		g_autofree char *type = text_at(memory, entry + exports[EXPORT_FIELD_TYPE]);
		bool is_static =
			process_memory_number(memory, entry + exports[EXPORT_FIELD_IS_STATIC], 4);
		uint64_t column = exports[is_static ? EXPORT_FIELD_ADDRESS : EXPORT_FIELD_OFFSET];
		field->at = process_memory_word(memory, entry + column);
		field->size = is_static || field->at < MAX_OFFSET ? size_of_type(type) : 0;
	}
}

static void read_types(struct process_memory *memory, const uint64_t exports[NR_EXPORTS],
		       struct hotspot_layout *layout)
{
	uint64_t entry = exports[EXPORT_TYPES];
	for (unsigned i = 0; i < MAX_ENTRIES; i++, entry += exports[EXPORT_TYPE_STRIDE]) {
		g_autofree char *name = text_at(memory, entry + exports[EXPORT_TYPE_NAME]);
		if (!name)
			return;
		uint32_t *member = member_named(layout, types, G_N_ELEMENTS(types), name);
		uint64_t size = process_memory_word(memory, entry + exports[EXPORT_TYPE_SIZE]);
		if (member && size < MAX_OFFSET)
			*member = size;
	}
}

static bool is_complete(const struct hotspot_layout *layout)
{
	const char *members = (const char *)layout;
	for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
		if (fields[i].is_required &&
		    !((const struct hotspot_field *)(members + fields[i].member))->size)
			return false;
	for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
		if (types[i].is_required && !*(const uint32_t *)(members + types[i].member))
			return false;
	bool has_addresses = layout->code_begin.size && layout->verified_entry.size &&
			     layout->deopt_begin.size && layout->scopes_begin.size &&
			     layout->dependencies_offset.size && layout->metadata_offset.size;
	bool has_offsets = layout->code_offset.size && layout->verified_offset.size &&
			   layout->deopt_offset.size && layout->scopes_offset.size &&
			   (layout->metadata_offset.size || layout->mutable_data.size);
	return (layout->immutable_data.size ? has_offsets : has_addresses) &&
	       (layout->entry_indices.size || layout->entries_data.size) &&
	       layout->sizeof_pc >=
		       MAX(layout->pc_offset.at, layout->pc_scope.at) + sizeof(int32_t);
}

bool hotspot_layout_read(struct hotspot_layout *layout, const struct hotspot_library *library,
			 struct process_memory *memory, uint64_t bias)
{
	uint64_t exports[NR_EXPORTS];
	for (size_t i = 0; i < NR_EXPORTS; i++)
		exports[i] = library->exports[i]
				     ? process_memory_word(memory, library->exports[i] + bias)
				     : 0;
	*layout = (struct hotspot_layout){ 0 };
	read_fields(memory, exports, layout);
	read_types(memory, exports, layout);
	layout->version = hotspot_get(memory, 0, layout->major_version);
	return layout->version >= HOTSPOT_OLDEST && layout->version <= HOTSPOT_NEWEST &&
	       is_complete(layout);
}

bool hotspot_flag_is_set(const struct hotspot_layout *layout, struct process_memory *memory,
			 const char *name)
{
	uint64_t flag = hotspot_get(memory, 0, layout->flags);
	uint64_t count = hotspot_get(memory, 0, layout->nr_flags);
	for (unsigned i = 0; i < MIN(count, MAX_ENTRIES); i++, flag += layout->sizeof_flag) {
		g_autofree char *found = process_memory_string(
			memory, hotspot_get(memory, flag, layout->flag_name), MAX_WORD);
		if (!g_strcmp0(found, name))
			return process_memory_number(
				memory, hotspot_get(memory, flag, layout->flag_address), 1);
	}
	return false;
}
