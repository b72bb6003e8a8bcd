package jsontype

import (
	"reflect"
	"strings"
	"testing"
	"time"
)

type tree struct {
	Name     string
	Children []*tree
	Cache    func() `json:"-"`
}

type base struct{ ID int }

type writeOnly struct{ N int }

func (writeOnly) MarshalJSON() ([]byte, error) { return []byte("1"), nil }

func TestCheck(t *testing.T) {
	tests := []struct {
		value any
		want  string
	}{
		{tree{}, ""},
		{map[int]time.Time{}, ""},
		{map[string]any{}, ""},
		{struct{ base }{}, ""},
		{struct{}{}, ""},
		{[]struct{ total int }{{total: 1}}, "total is unexported"},
		{struct{ Err error }{}, "Err is the interface error"},
		{struct{ C chan int }{}, "C is a chan"},
		{map[float64]int{}, "keys of type float64"},
		{writeOnly{}, "cannot decode itself"},
		{struct {
			base
			ID string
		}{}, "same JSON name"},
	}
	for _, test := range tests {
		err := Check(reflect.TypeOf(test.value))
		if (err == nil) != (test.want == "") || err != nil && !strings.Contains(err.Error(), test.want) {
			t.Errorf("Check(%T) = %v, want %q", test.value, err, test.want)
		}
	}
}
