package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

func TestSaga(t *testing.T) {
	const asked = "reserved stock for 1\nAccept order 1 of 2500? Answer with -decide accept or -decide reject.\n"
	for _, c := range []struct {
		order        Order
		choice, want string
	}{
		{Order{"1", 10, "home"}, "", "reserved stock for 1\ncharged 10\nshipped to home\n"},
		{Order{"1", 2500, "home"}, "accept", asked + "charged 2500\nshipped to home\n"},
		{Order{"1", 2500, "home"}, "reject", asked + "released the stock\n" + `run order-1 failed at step "charge": the order was rejected`},
		{Order{"1", 10, ""}, "", "reserved stock for 1\ncharged 10\nrefunded the charge\nreleased the stock\n" +
			`run order-1 failed at step "ship": the order has no address`},
	} {
		var out strings.Builder
		db := filepath.Join(t.TempDir(), "saga.db")
		err := process(t.Context(), &out, db, c.order, "")
		if err == nil && c.choice != "" {
			err = process(t.Context(), &out, db, c.order, c.choice)
		}
		if err != nil {
			fmt.Fprint(&out, err)
		}
		if out.String() != c.want {
			t.Errorf("%v %s: got\n%s\nwant\n%s", c.order, c.choice, &out, c.want)
		}
	}
}
