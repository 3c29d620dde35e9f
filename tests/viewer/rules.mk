# `make test-viewer`. VIEWER_TESTS="FILE.bats..." picks some.
.PHONY: test-viewer viewer-test-programs

$(BUILD)/wasm/jobs.wasm: $(BUILD)/wasm/tests/viewer/jobs.o $(BUILD)/wasm/linked.wasm
	@$(call wasm_link,$@.linked,$<)
	@node viewer/wasm/finish.js $@.linked $@

viewer-test-programs: viewer-files $(BUILD)/wasm/jobs.wasm

test-viewer: $(BUILD)/packages-installed static
	@scripts/need-packages $(wildcard packages/test*.txt)
	@$(MAKE) --no-print-directory wasm-libraries page-tools
	@$(MAKE) --no-print-directory $(PARALLEL) test-programs viewer-test-programs
	@BUILD=$(BUILD) tests/viewer/run $(PACKAGE_TARBALL) $(VIEWER_TESTS)

bench: $(if $(shell command -v emcc),viewer)
