# The pprof codec, which sources include as "pprof.pb-c.h".
GENERATED_HEADERS += $(BUILD)/generated/pprof.pb-c.h
GENERATED_OBJECTS += $(BUILD)/generated/pprof.pb-c.o

$(BUILD)/generated/%.pb-c.c $(BUILD)/generated/%.pb-c.h: schemas/%.proto | $(BUILD)/packages-installed
	@mkdir -p $(@D)
	@echo "  PROTO $<"
	@protoc-c --proto_path=schemas --c_out=$(@D) $<

$(BUILD)/generated/pprof.pb-c.o: $(BUILD)/generated/pprof.pb-c.c
	@echo "  CC    $<"
	@$(COMPILE) -c -o $@ $<
