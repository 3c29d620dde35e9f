.PHONY: soak

SOAK_SECONDS ?= 1200

soak: all
	@tests/soak/run $(BUILD)/opar $(SOAK_SECONDS)
