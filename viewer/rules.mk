# The page is one file at run time: its style sheets and its modules are put in line, and the whole
# becomes an array in formats/out/viewers/html.c. Only checking the page needs node.

# Usage: $(call join_modules,FILES). They share one scope, so each comes after those that it needs
# while loading.
join_modules = sed -e '/^import .* from "\..*;$$/d' -e 's/^export //' $1
# Usage: sed $(call put_in_line,NAME,FOLDER). For the links to NAME.css and NAME.js, FOLDER's files.
put_in_line = -e '/href="$1.css"/{ s/<.*/<style>/; r $2/$1.css' -e 'a </style>' -e '}' \
	-e '/src="$1.js"/{ s/ src=.*/>/; r $2/$1.js' -e 'a </script>' -e '}'

PAGE := viewer/page
PAGE_MODEL := data analyzer exact own tree comparison search address store
PAGE_VIEWS := frames rows colours picture flame clock lanes waits timeline table functions changes \
	details listing advice code recording
PAGE_MODULES := $(patsubst %,$(PAGE)/%.js,dom format packed $(PAGE_MODEL:%=model/%) \
	$(PAGE_VIEWS:%=views/%) main)
PAGE_STYLES := $(patsubst %,$(PAGE)/styles/%.css,controls layout tables narrow)
GENERATED_HEADERS += $(BUILD)/generated/page.inc

$(BUILD)/generated/page.js: $(PAGE_MODULES)
	@mkdir -p $(@D)
	@$(call join_modules,$^) >$@

$(BUILD)/generated/page.css: $(PAGE_STYLES)
	@mkdir -p $(@D)
	@cat $^ >$@

$(BUILD)/generated/page.html: $(PAGE)/page.html $(BUILD)/generated/page.css $(BUILD)/generated/page.js
	@sed $(call put_in_line,page,$(@D)) $< >$@

$(BUILD)/generated/page.inc: $(BUILD)/generated/page.html
	@od -An -v -tu1 $< | sed 's/[0-9][0-9]*/&,/g' >$@

PAGE_SCRIPTS := $(addprefix viewer/,page app host node wasm eslint.config.js) tests/page tests/viewer
PAGE_TOOLS := viewer/node_modules/.bin
PRETTIER := $(PAGE_TOOLS)/prettier --config viewer/package.json --log-level warn

viewer/node_modules/.package-lock.json: viewer/package-lock.json
	@command -v npm >/dev/null || scripts/need-packages packages/npm.txt
	@cd viewer && npm ci --no-audit --no-fund --ignore-scripts --silent

.PHONY: page-tools lint-page format-page
page-tools: viewer/node_modules/.package-lock.json

lint-page: page-tools
	@$(PRETTIER) --check $(PAGE_SCRIPTS)
	@$(PAGE_TOOLS)/tsc -p viewer
	@$(PAGE_TOOLS)/tsc -p viewer/node
	@$(PAGE_TOOLS)/eslint --config viewer/eslint.config.js --max-warnings 0 $(PAGE_SCRIPTS)
	@$(PAGE_TOOLS)/stylelint $(PAGE_STYLES) viewer/app/app.css
	@$(PAGE_TOOLS)/html-validate $(PAGE)/page.html viewer/app/app.html

format-page: page-tools
	@$(PRETTIER) --write $(PAGE_SCRIPTS)

# Without npm, the tests of the page skip.
test bench: $(if $(shell command -v npm),page-tools)
ifndef FILES
lint: lint-page
format: format-page
endif
