PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --prefer-binary --editable

.PHONY: run test chaos lint bench papers

run: .venv/installed
	$(BIN)/unmingle serve

test: .venv/installed-test
	$(BIN)/pytest --numprocesses 2 --dist loadfile

chaos: .venv/installed-test
	$(BIN)/python -m tests.chaos
	$(BIN)/python -m tests.chaos --lease 20 --kinds kill_worker --faults 1 --jobs 4

lint: .venv/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-bench
	$(if $(CORPUS),,$(error Name the corpus: make bench CORPUS=FOLDER))
	$(BIN)/python -m benchmarks.formats "$(CORPUS)"
	$(BIN)/python -m benchmarks.quality "$(CORPUS)"
	$(BIN)/python -m benchmarks.alignment "$(CORPUS)"
	$(BIN)/python -m benchmarks.clocks "$(CORPUS)"
	$(BIN)/python "$(CORPUS)/../tools/conversations.py" render build/suites
	$(BIN)/python -m benchmarks.meetings build/suites/conversations
	$(BIN)/python -m benchmarks.meetings build/suites/changes --runs auto mask
	$(BIN)/python -m benchmarks.meetings build/suites/changes --runs auto --equalised
	$(BIN)/python -m benchmarks.trust "$(CORPUS)" build/suites/conversations build/suites/changes
	$(BIN)/python -m benchmarks.podcasts build/suites/conversations
	$(BIN)/python -m benchmarks.clips "$(CORPUS)"
	$(BIN)/python -m benchmarks.page "$(CORPUS)"
	$(BIN)/python -m benchmarks.talkers scenes "$(CORPUS)" build/suites/conversations
	$(BIN)/python -m benchmarks.speed "$(CORPUS)"
	$(BIN)/python -m benchmarks.features "$(CORPUS)"
	$(if $(AGAINST),$(BIN)/python -m benchmarks.release "$(CORPUS)" "$(AGAINST)")
	$(BIN)/python -m benchmarks.frontier "$(CORPUS)"
	$(BIN)/python -m benchmarks.scoring "$(CORPUS)"
	$(BIN)/python -m benchmarks.service "$(CORPUS)/scenes/sisec/dev1_female3_liverec_130ms_1m/mixture.flac"
	$(BIN)/python -m benchmarks.scaling
	$(BIN)/python -m benchmarks.long "$(CORPUS)"
	$(BIN)/python -m benchmarks.twelve "$(CORPUS)"
	$(BIN)/python -m benchmarks.load memory
	$(BIN)/python -m benchmarks.load uploads
	$(BIN)/python -m benchmarks.load polling
	$(BIN)/python -m benchmarks.workers
	$(BIN)/python -m benchmarks.rows
	$(BIN)/python -m benchmarks.backlog
	$(BIN)/python -m benchmarks.memory

papers: .venv/installed-bench
	$(if $(SPEECH),,$(error Name a folder of dry speech: make papers SPEECH=FOLDER))
	$(BIN)/python -m experiments "$(SPEECH)" $(if $(CORPUS),--corpus "$(CORPUS)")

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(INSTALL) .
	@touch $@

# With one of pyproject.toml's extras.
.venv/installed-%: pyproject.toml | $(BIN)/pip
	$(INSTALL) ".[$*]"
	@touch $@
