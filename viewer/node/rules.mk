# The npm package: build/viewer/package, and its tarball. Its modules are joined into one script for
# each thread, which Node starts sooner.
PACKAGE := $(BUILD)/viewer/package
PACKAGE_NAMES := opar opreport opannotate
PACKAGE_VERSION := $(shell sed -n 's/^\#define OPAR_VERSION "\(.*\)"/\1/p' base/version.h)
PACKAGE_TARBALL := $(BUILD)/viewer/opar-$(PACKAGE_VERSION).tgz
VIEWER_FILES += $(PACKAGE_TARBALL)

as_commonjs = sed -E -e '1i "use strict";' -e 's/^import (\* as )?(.*) from ("node:.*");$$/var \2 = require(\3);/' \
	-e '/^var /s/(\w+) as (\w+)/\1: \2/g'

$(PACKAGE)/lib/worker.js: $(BUILD)/viewer/host.js $(patsubst %,viewer/node/%.js,windows files link browser worker)
	@mkdir -p $(@D)
	@$(call join_modules,$^) | $(as_commonjs) >$@

$(PACKAGE)/lib/launch.js: viewer/host/memory.js viewer/node/link_server.js viewer/node/launch.js
	@mkdir -p $(@D)
	@{ $(call join_modules,$^) | $(as_commonjs) && echo 'module.exports = launch;'; } >$@

$(PACKAGE)/lib/opar.wasm: $(BUILD)/viewer/opar.wasm
	@install -Dm644 $< $@

$(PACKAGE)/bin/%.js: $(BUILD)/viewer/opar.wasm
	@mkdir -p $(@D)
	@printf '#!/usr/bin/env node\nrequire("../lib/launch.js")("%s", `$${__dirname}/..`, "%.16s");\n' \
		$* "$$(sha256sum <$<)" >$@
	@chmod +x $@

# It takes the recorders for `record --ssh` that have been built. `make dist` builds both first.
PACKAGE_RECORDERS = $(wildcard $(STATIC)/opar-record $(STATIC)/aarch64/opar-record)
$(PACKAGE_TARBALL): $(addprefix $(PACKAGE)/lib/,worker.js launch.js opar.wasm) \
		$(PACKAGE_NAMES:%=$(PACKAGE)/bin/%.js) $(PACKAGE_RECORDERS) viewer/node/manifest.json \
		viewer/node/pack $(BUILD)/viewer/licences NOTICE docs/reference/laptops.md
	@echo "  PACK  $@"
	@viewer/node/pack $(BUILD)/viewer $(PACKAGE_VERSION) $(PACKAGE_RECORDERS)
