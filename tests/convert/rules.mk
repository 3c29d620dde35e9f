$(patsubst %.c,$(BUILD)/%,$(wildcard tests/convert/*_test.c)): $(BUILD)/tests/convert/bench.o

-include $(BUILD)/tests/convert/bench.d
