// Aligned columns of clean text, shortened to fit a terminal.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

struct text_style {
	unsigned width; // of the terminal; 0 to shorten nothing
	bool colour;
};

enum text_column_kind {
	COLUMN_NUMBER, // right-aligned, and never shortened
	COLUMN_NAME,   // without room, loses what is around its own name first
	COLUMN_PATH,   // loses its start
};

struct text_table;

struct text_table *text_table_new(void);
void text_table_free(struct text_table *table);
typedef struct text_table TextTable;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TextTable, text_table_free)

/** Columns come before the first cell. @group, unless NULL, is a heading above @title. */
void text_table_add_column(struct text_table *table, enum text_column_kind kind, const char *group,
			   const char *title);

/** Cells fill the rows from left to right. */
void text_table_add_cell(struct text_table *table, const char *format, ...) G_GNUC_PRINTF(2, 3);

/** Likewise, without the cost of formatting. */
void text_table_add_text(struct text_table *table, const char *text);

/** Leaves the next @count cells empty. */
void text_table_skip_cells(struct text_table *table, unsigned count);

void text_table_write(const struct text_table *table, struct text_style style, FILE *out);

/** Writes @text as lines that fit the terminal, broken at spaces, the later ones indented. */
void text_write_wrapped(const char *text, struct text_style style, FILE *out);

/** Sets @start and @end to a function's own name, with the separator that ends its scope. */
void text_find_own_name(const char *text, const char **start, const char **end);
