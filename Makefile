.PHONY: help build test race vet cross lint fmt example bench bench-render compare api dist ci clean

help: ## list the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "%-13s %s\n", $$1, $$2 }' Makefile

build: ## build bin/millrace
	CGO_ENABLED=0 go build -o bin/ ./cmd/millrace

test: ## run the tests
	@.ci/run test

race: ## run the tests under the race detector
	@.ci/run race

vet: ## run go vet
	@.ci/run vet

cross: ## compile for every supported platform
	@for os in linux darwin windows; do for arch in amd64 arm64; do \
		echo $$os/$$arch; CGO_ENABLED=0 GOOS=$$os GOARCH=$$arch go build ./... || exit; done; done

lint: ## run golangci-lint, which is installed on first use
	@.ci/run lint

fmt: ## format the Go files
	gofmt -w .

example: build ## run the orders example
	cd examples/orders && ../../bin/millrace run orders.yaml && cat by-region.csv

# The servers that the chosen sections of bench/ need.
needed = $(if $(SECTIONS),$(SECTIONS),formats sql brokers temporal)
servers = $(if $(filter formats,$(needed)),s3) $(if $(filter sql incremental,$(needed)),postgres mysql) $(if $(filter brokers,$(needed)),nats kafka) $(filter temporal,$(needed))

bench: ## time against peers and write docs/benchmarks.md; SECTIONS="streams hot" times only those
	@.ci/with-servers $(servers) -- go -C bench run ./report $(SECTIONS)

bench-render: ## write docs/benchmarks.md and the README's table again, without timing
	@go -C bench run ./report -render

compare: ## fail if the working tree is over 15% slower than REV; SECTIONS and FILTER pick benchmarks
	@test -n "$$REV" || { echo "name a revision, as in: make compare REV=HEAD SECTIONS=streams FILTER=MapFilter" >&2; exit 2; }
	@.ci/with-servers $(servers) -- go -C bench run ./report -against "$$REV" -bench "$$FILTER" $(SECTIONS)

api: ## record additions to the API in api/v1.txt
	go test ./internal/app/cli -count 1 -run '^TestAPI$$' -record-api

dist: ## build the release archives in dist/; PLATFORMS=linux/amd64 builds only that
	@.ci/dist $(PLATFORMS)

ci: ## run every check
	@.ci/run

clean: ## remove bin/, dist/, stored samples and the example's outputs and journal
	.ci/servers clean
	rm -rf bin dist bench/results
	cd examples/orders && rm -rf .millrace paid.jsonl by-region.csv large.csv
