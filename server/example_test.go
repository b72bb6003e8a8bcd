package server_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/millrace/millrace/server"
	"github.com/millrace/millrace/workflow"
	"github.com/millrace/millrace/workflow/spec"
)

func Example() {
	greet := workflow.New[string]("greet")
	workflow.Step(greet, "say", func(_ context.Context, name string) (string, error) { return "hello, " + name, nil })

	loader, err := spec.NewLoader()
	if err != nil {
		log.Fatal(err)
	}
	engine, err := workflow.Open(context.Background(), workflow.Memory(), loader.EngineOption(), workflow.Register(greet))
	if err != nil {
		log.Fatal(err)
	}
	defer engine.Close()
	token := rand.Text()
	srv, err := server.New(engine, loader, token)
	if err != nil {
		log.Fatal(err)
	}
	defer srv.Close()
	mux := http.NewServeMux()
	mux.Handle("/jobs/", http.StripPrefix("/jobs", srv))

	request := httptest.NewRequest("POST", "http://localhost/jobs/api/v1/runs", strings.NewReader(`{"workflow": "greet", "id": "first", "inputs": "world"}`))
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Content-Type", "application/json")
	response := httptest.NewRecorder()
	mux.ServeHTTP(response, request)
	body, _ := io.ReadAll(response.Body)
	fmt.Println(response.Code, strings.TrimSpace(string(body)))
	// Output: 201 {"id":"first"}
}
