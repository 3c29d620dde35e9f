.PHONY: lint format

# FILES="..." narrows either to some files.
lint: $(GENERATED_HEADERS) | $(BUILD)/packages-installed
	@scripts/need-packages packages/lint.txt
	@C_FLAGS='$(LANGUAGE) $(WARNINGS)' scripts/lint $(FILES)

format:
	@scripts/lint --format $(FILES)

.PHONY: demo install uninstall deb rpm

$(BUILD)/demo/primes: examples/primes.c | $(BUILD)/packages-installed
	@mkdir -p $(@D)
	$(CC) -O2 -g -ffile-prefix-map=$(CURDIR)=. -o $@ $<

demo: $(BUILD)/packages-installed
	@$(MAKE) --no-print-directory $(PARALLEL) all $(BUILD)/demo/primes
	@examples/demo $(BUILD)/opar $(BUILD)/demo

BIN_DIR = $(DESTDIR)$(PREFIX)/bin
SHARE_DIR = $(DESTDIR)$(PREFIX)/share

install: all
	@{ command -v help2man && command -v python3; } >/dev/null || \
		scripts/need-packages packages/test-install.txt
	install -D $(BUILD)/opar '$(BIN_DIR)/opar'
	for name in $(OPROFILE_NAMES); do ln -sf opar '$(BIN_DIR)'/$$name; done
	umask 022 && scripts/make-manual $(BUILD) '$(SHARE_DIR)/man/man1'
	install -Dm644 scripts/completion.bash '$(SHARE_DIR)/bash-completion/completions/opar'
	find schemas -type f -exec install -Dm644 {} '$(SHARE_DIR)/opar/{}' ';'
	find README.md CHANGELOG.md LICENSE NOTICE docs -type f \
		-exec install -Dm644 {} '$(SHARE_DIR)/doc/opar/{}' ';'

uninstall:
	for name in opar $(OPROFILE_NAMES); do \
		rm -f '$(BIN_DIR)'/$$name '$(SHARE_DIR)'/man/man1/$$name.1.gz; done
	rm -rf '$(SHARE_DIR)'/man/man1/opar-*.1.gz '$(SHARE_DIR)/opar' '$(SHARE_DIR)/doc/opar' \
		'$(SHARE_DIR)/bash-completion/completions/opar'

DEB_DIR ?= $(BUILD)
deb: all
	@scripts/need-packages packages/test-install.txt
	@rm -rf '$(DEB_DIR)/deb-tree'
	@umask 022 && $(MAKE) -s install PREFIX=/usr DESTDIR='$(DEB_DIR)/deb-tree'
	@umask 022 && scripts/make-deb '$(DEB_DIR)/deb-tree' '$(DEB_DIR)'

# Debian's rpm knows of no installed package, so there BuildRequires cannot be checked.
RPM_DIR ?= $(BUILD)
rpm: all
	@scripts/need-packages packages/test-install.txt packages/test-rpm.txt
	@umask 022 && MAKEFLAGS= rpmbuild --quiet -bb --build-in-place \
		$$(rpm -q --quiet rpm || echo --nodeps) \
		--define "opar_version $$($(BUILD)/opar --version | cut -d ' ' -f 2)" \
		--define 'opar_build $(BUILD)' --define 'debug_package %{nil}' \
		--define '_topdir $(abspath $(RPM_DIR))/rpm-tree' --define '_rpmdir $(abspath $(RPM_DIR))' \
		--define '_build_name_fmt %%{NAME}-%%{VERSION}-%%{RELEASE}.%%{ARCH}.rpm' packages/opar.spec
	@ls '$(RPM_DIR)'/opar-*.rpm
