$(BUILD)/tests/unwind/step_through: $(BUILD)/tests/unwind/tracee.o

-include $(BUILD)/tests/unwind/tracee.d
