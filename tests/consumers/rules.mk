# `make test-consumers`: the programs that exports are for read them. Those that are servers are
# unpacked under build/consumers and not installed, so that no service is ever set up.
CONSUMERS := build/consumers
CONSUMER_TESTS ?= $(wildcard tests/consumers/*.bats)

.PHONY: test-consumers consumer-tools

$(CONSUMERS)/debian/done: packages/consumers.txt tests/consumers/rules.mk | $(BUILD)/packages-installed
	@scripts/need-packages packages/test.txt $<
	@rm -rf $(@D) && mkdir -p $(@D)
	@cd $(@D) && apt-get -qq -o APT::Sandbox::User=root download clickhouse-server \
		clickhouse-client prometheus prometheus-node-exporter && \
		for deb in *.deb; do dpkg -x $$deb . || exit; done
	@rm $(@D)/*.deb && touch $@

# Without micromamba, the tests that need DuckDB or Node 24 are skipped.
$(CONSUMERS)/conda/done:
	@if command -v micromamba >/dev/null; then \
		rm -rf $(@D) && mkdir -p $(CONSUMERS) && micromamba create -y -p $(abspath $(@D)) --override-channels \
			-c conda-forge duckdb-cli=1.5.1 nodejs=24 >$(CONSUMERS)/conda.log 2>&1 || { cat $(CONSUMERS)/conda.log; exit 1; }; \
		touch $@; fi

# Installing Grafana's panel would need git, and its data code needs none of that.
$(CONSUMERS)/npm/done: tests/consumers/package.json
	@rm -rf $(@D) && mkdir -p $(@D)/flamegraph && cp $< $(@D)
	@cd $(@D) && npm install --loglevel=error --ignore-scripts --no-audit --no-fund >/dev/null && \
		tar -xf "$$(npm pack --silent @grafana/flamegraph@13.0.1)" -C flamegraph \
			--strip-components=1
	@touch $@

consumer-tools: $(addprefix $(CONSUMERS)/,debian/done conda/done npm/done) page-tools
bench: $(CONSUMERS)/debian/done

test-consumers: $(BUILD)/packages-installed
	@scripts/need-packages packages/test.txt packages/test-page.txt packages/consumers.txt
	@$(MAKE) --no-print-directory -j$$(($$(nproc) + 3)) consumer-tools all \
		$(BUILD)/tests/support/generate
	@BUILD=$(BUILD) SANITIZE=$(SANITIZE) tests/run $(CONSUMER_TESTS)
