# The pprof codec, which sources include as "pprof.pb-c.h".
# Since protobuf-c 1.5.1 the generator may be only a plugin.
PROTOC_C ?= $(if $(shell command -v protoc-c),protoc-c,protoc)
GENERATED_HEADERS += $(BUILD)/generated/pprof.pb-c.h
GENERATED_OBJECTS += $(BUILD)/generated/pprof.pb-c.o

$(BUILD)/generated/%.pb-c.c $(BUILD)/generated/%.pb-c.h: schemas/%.proto | $(BUILD)/packages-installed
	@mkdir -p $(@D)
	@echo "  PROTO $<"
	@$(PROTOC_C) --proto_path=schemas --c_out=$(@D) $<

$(BUILD)/generated/pprof.pb-c.o: $(BUILD)/generated/pprof.pb-c.c
	@echo "  CC    $<"
	@$(COMPILE) -c -o $@ $<
