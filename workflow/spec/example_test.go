package spec_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/millrace/millrace/stream"
	"github.com/millrace/millrace/workflow"
	"github.com/millrace/millrace/workflow/spec"
)

func Example() {
	type Greeting struct {
		Name string `json:"name"`
		Loud bool   `json:"loud,omitzero"`
	}
	greet := func(_ context.Context, g Greeting) (string, error) {
		if g.Loud {
			g.Name = strings.ToUpper(g.Name)
		}
		return "hello, " + g.Name, nil
	}
	loader, err := spec.NewLoader(spec.Action("greet", greet, spec.Describe("Greets someone.")))
	if err != nil {
		log.Fatal(err)
	}
	defer loader.Close()
	file, err := loader.Parse("hello.yaml", []byte(`
inputs: { name: { type: string } }
steps:
  - { id: hello, action: greet, params: { name: "${{ inputs.name }}", loud: true } }
outputs: { text: "${{ steps.hello.output }}" }`))
	if err != nil {
		log.Fatal(err)
	}

	ctx := context.Background()
	engine, err := workflow.Open(ctx, workflow.Memory(), loader.EngineOption(), workflow.Register(file))
	if err != nil {
		log.Fatal(err)
	}
	defer engine.Close()
	run, err := file.Start(ctx, engine, map[string]any{"name": "world"})
	if err == nil {
		err = run.Wait(ctx)
	}
	if err != nil {
		log.Fatal(err)
	}
	status, err := run.Status(ctx)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(string(status.Outputs))
	// Output: {"text":"hello, WORLD"}
}

func ExampleProblems() {
	loader, err := spec.NewLoader()
	if err != nil {
		log.Fatal(err)
	}
	_, err = loader.Parse("flow.yaml", []byte(`steps:
  - { id: a, action: http.gte }
  - { id: b, action: crypto.uuid, depends_on: [b] }`))
	fmt.Println(err)
	// Output:
	// flow.yaml:2:22: unknown action "http.gte"; did you mean "http.get"?
	// flow.yaml:3:48: step "b" cannot name itself in depends_on
}

func ExampleLoader_Restore() {
	ctx := context.Background()
	loader, err := spec.NewLoader()
	if err != nil {
		log.Fatal(err)
	}
	defer loader.Close()
	engine, err := workflow.Open(ctx, workflow.Memory(), loader.EngineOption())
	if err != nil {
		log.Fatal(err)
	}
	defer engine.Close()
	for _, description := range []string{"first draft", "second draft"} {
		file, err := loader.Parse("id.yaml", []byte("description: "+description+"\nsteps: [{ id: a, action: crypto.uuid }]"))
		if err == nil {
			_, err = engine.Define(ctx, file)
		}
		if err != nil {
			log.Fatal(err)
		}
	}

	versions, err := engine.Definitions(ctx, "id")
	if err != nil {
		log.Fatal(err)
	}
	for _, stored := range versions {
		file, err := loader.Restore(stored.Source)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(stored.Version, file.Description())
	}
	// Output:
	// 1 first draft
	// 2 second draft
}

func ExampleSource() {
	// squares is a stream.Source[square], and its fields are the connector's settings.
	loader, err := spec.NewLoader(spec.Stdio(nil, os.Stdout),
		spec.Source("squares", func(_ context.Context, settings squares) (stream.Source[square], error) { return settings, nil }))
	if err != nil {
		log.Fatal(err)
	}
	defer loader.Close()
	file, err := loader.Parse("squares.yaml", []byte(`
steps:
  - { id: list, type: stream, config: { from: { squares: { count: 3 } }, to: { jsonl: "-" } } }`))
	if err != nil {
		log.Fatal(err)
	}

	ctx := context.Background()
	engine, err := workflow.Open(ctx, workflow.Memory(), loader.EngineOption())
	if err != nil {
		log.Fatal(err)
	}
	defer engine.Close()
	run, err := file.Start(ctx, engine, nil)
	if err == nil {
		err = run.Wait(ctx)
	}
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// {"n":1,"square":1}
	// {"n":2,"square":4}
	// {"n":3,"square":9}
}
