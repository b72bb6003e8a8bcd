.PHONY: help build test race vet cross lint fmt example bench ci clean

help: ## list the targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / { printf "%-8s %s\n", $$1, $$2 }' Makefile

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

bench: ## time against peers and write docs/benchmarks.md
	@.ci/servers start postgres nats kafka
	@eval "$$(.ci/servers env)" && go -C bench run ./report; status=$$?; .ci/servers stop; exit $$status

ci: ## run every check
	@.ci/run

clean: ## remove bin/ and the example's outputs and journal
	.ci/servers clean
	rm -rf bin bench/results
	cd examples/orders && rm -rf .millrace paid.jsonl by-region.csv large.csv
