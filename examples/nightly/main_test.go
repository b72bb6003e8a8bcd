package main

import (
	"database/sql"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/millrace/millrace/internal/testutil/orders"
)

func TestADayIsLoadedOnce(t *testing.T) {
	const rows = 500
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		} else if err := orders.Write(w, rows, 1); err != nil {
			t.Error(err)
		}
	}))
	defer server.Close()

	in := Input{Day: "2026-03-01", From: server.URL, Dir: t.TempDir()}
	for range 2 {
		if got, err := loadDay(t.Context(), in); got != rows || err != nil {
			t.Fatalf("got %d rows and %v", got, err)
		}
	}
	warehouse, err := sql.Open("sqlite", filepath.Join(in.Dir, "warehouse.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer warehouse.Close()
	var stored int
	if err := warehouse.QueryRow("SELECT count(*) FROM orders").Scan(&stored); err != nil || stored != rows || requests.Load() != 2 {
		t.Errorf("%d rows after %d requests: %v", stored, requests.Load(), err)
	}
}
