.PHONY: lint format

# FILES="..." narrows either to some files.
lint: $(GENERATED_HEADERS) | $(BUILD)/packages-installed
	@scripts/need-packages packages/lint.txt
	@C_FLAGS='$(LANGUAGE) $(WARNINGS)' scripts/lint $(FILES)

format:
	@scripts/lint --format $(FILES)
