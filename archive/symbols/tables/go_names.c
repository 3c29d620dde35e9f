#include "archive/symbols/tables/go_names.h"

#include "archive/elf/go_table.h"
#include "archive/symbols/tables/elf_symbols.h"

struct go_names {
	struct go_table table;
	struct cursor function_data;
	struct go_scope scopes[LIMIT_INLINE_DEPTH];
};

struct go_names *go_names_read(const struct elf_image *binary)
{
	struct go_module module;
	struct go_table table;
	if (!go_module_find(binary->elf, &module))
		return NULL;
	struct cursor file = cursor_over(binary->bytes, binary->size);
	struct cursor bytes = cursor_slice(&file, module.table_offset, module.table_size);
	if (cursor_failed(&bytes) || !go_table_open(&table, &module, bytes.at))
		return NULL;
	struct go_names *go = g_new(struct go_names, 1);
	go->table = table;
	struct cursor data = elf_image_bytes_at(binary, module.function_data);
	go->function_data = cursor_take(&data, cursor_left(&data));
	return go;
}

void go_names_add_symbols(const struct go_names *go, GArray *symbols)
{
	struct go_function function;
	for (uint32_t i = 0; go && go_table_function(&go->table, i, &function); i++) {
		struct elf_symbol symbol = { function.start, function.end - function.start,
					     function.name, .type = STT_FUNC };
		if (*symbol.name && symbol.size)
			g_array_append_val(symbols, symbol);
	}
}

uint32_t go_names_add_location(struct go_names *go, uint64_t address, struct profile *names)
{
	struct go_function function;
	if (!go || !go_table_find(&go->table, address, &function))
		return 0;
	// A //line directive changes the file within a function, which is still one function.
	unsigned count = go_table_scopes(&go->table, &function, function.start, go->function_data,
					 go->scopes);
	const char *home = count ? go->scopes[count - 1].file : NULL;
	if (!home)
		return 0; // C, which Go's own linker lists too

	uint32_t location = 0;
	count = go_table_scopes(&go->table, &function, address, go->function_data, go->scopes);
	while (count--) {
		const struct go_scope *scope = &go->scopes[count];
		uint32_t file = profile_add_string(names, scope->file);
		struct function row = { profile_add_string(names, scope->name),
					.file = location ? file : profile_add_string(names, home),
					.line = scope->start_line };
		location = profile_add_location(
			names, &(struct location){ profile_add_function(names, &row), file,
						   scope->line, location });
	}
	return location;
}
