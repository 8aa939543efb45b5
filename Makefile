PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
COLLECTION := .venv/collections/ansible_collections/meshfleet/compute
# The lab makes namespaces and mounts, which takes root.
AS_ROOT := $(if $(filter 0,$(shell id -u)),,sudo --preserve-env env "PATH=$(PATH):/usr/sbin:/sbin")
LAB := $(AS_ROOT) "$(BIN)/python" -m tests.lab
# ansible-core 2.19 imports a key type that cryptography has deprecated, which every command would print.
QUIET := import warnings; warnings.filterwarnings("ignore", "DSA is deprecated")
SCENARIOS := default tailscale ray roce batch llm
DRILLS := ray_changes ray_healing ray_upgrades ray_queue ray_sleep ray_workloads slurm_site science \
	every_day monitor guides storage storage_tune whole_fleet release_upgrade ansible_versions lived_in lan other_hosts diagnose \
	llm_changes llm_upgrade llm_rollback llm_supply llm_vllm llm_containers llm_cuda \
	roce_faults roce_shapes roce_vendor roce_five

export PATH := $(BIN):$(PATH)

.PHONY: up down setup lint lint-docs lint-galaxy test-unit test drills bench lab lab-build lab-model test-without-model

up: setup
	"$(BIN)/ansible-playbook" -i inventories/local site.yml playbooks/batch.yml

down: setup
	"$(BIN)/ansible-playbook" -i inventories/local playbooks/teardown.yml

setup: .venv/setup.done .venv/bin/meshfleet

.venv/bin/meshfleet: | .venv/setup.done
	ln -sf ../../bin/meshfleet $@

.venv/setup.done: requirements.txt requirements-local.txt
	@$(PYTHON) -c 'import sys; (3, 11) <= sys.version_info < (3, 15) or sys.exit("Python 3.11 to 3.14 is needed: make PYTHON=python3.12")'
	test -x .venv/bin/pip || $(PYTHON) -m venv .venv
	"$(BIN)/python" -m pip install --quiet --requirement requirements.txt
	"$(BIN)/python" -m pip download --quiet --dest .venv/wheelhouse --requirement requirements-local.txt
	echo '$(QUIET)' > "$$("$(BIN)/python" -c 'import site; print(site.getsitepackages()[0])')/quiet.pth"
	mkdir -p $(dir $(COLLECTION))
	ln -sfn ../../../.. $(COLLECTION)
	touch $@

.venv/dev.done: .venv/setup.done requirements-dev.txt | .venv/bin/meshfleet
	"$(BIN)/python" -m pip install --quiet --requirement requirements.txt --requirement requirements-dev.txt
	touch $@

lint: .venv/dev.done
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/ansible-lint"
	"$(BIN)/antsibull-changelog" lint
	"$(BIN)/antsibull-changelog" lint-changelog-yaml changelogs/changelog.yaml
	$(MAKE) lint-docs

# antsibull-docs copies the collection, so it gets one without the virtual environment.
lint-docs: .venv/dev.done
	ANSIBLE_COLLECTIONS_PATH=.venv/installed "$(BIN)/ansible-galaxy" collection install --force --no-deps .
	"$(BIN)/antsibull-docs" lint-collection-docs --plugin-docs --validate-collection-refs=dependent \
		--disallow-unknown-collection-refs --skip-rstcheck .venv/installed/ansible_collections/meshfleet/compute

# Before a release. galaxy-importer pins an older ansible-lint, so it has a virtual environment of its own.
lint-galaxy: setup
	test -x .venv/galaxy/bin/pip || $(PYTHON) -m venv .venv/galaxy
	.venv/galaxy/bin/python -m pip install --quiet 'galaxy-importer>=0.4.44,<0.5'
	rm -f .venv/galaxy/*.tar.gz
	"$(BIN)/ansible-galaxy" collection build --output-path .venv/galaxy
	cd .venv/galaxy && PATH="$$PWD/bin:$$PATH" bin/python -m galaxy_importer.main *.tar.gz

test-unit: .venv/dev.done
	"$(BIN)/pytest" tests/unit

lab-build: .venv/dev.done
	$(LAB) build

scenarios = set -e; for scenario in $(1); do $(LAB) run molecule test --scenario-name $$scenario; done

# llama.cpp takes longest to build and is needed last, so it gets the CPU that the other tests leave.
test: lint
	$(LAB) build tools
	$(MAKE) --jobs=2 test-without-model lab-model
	$(LAB) run pytest tests/integration/llm_plans
	$(call scenarios,$(filter llm,$(SCENARIOS)))

test-without-model: test-unit
	$(LAB) build hosts
	$(AS_ROOT) "$(BIN)/pytest" tests/integration/test_lab_cleanup.py tests/integration/marker
	$(call scenarios,$(filter-out llm,$(SCENARIOS)))

lab-model:
	nice $(LAB) build model

drills: lab-build
	$(LAB) build-drills
	$(call scenarios,$(DRILLS))

bench: lab-build
	$(LAB) build-serving
	$(LAB) run python -m tests.bench $(BENCHMARKS)

lab: lab-build
	$(LAB) shell
