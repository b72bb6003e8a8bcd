package secret

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/base/sealed"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// process returns the sealer of a process that can read secrets, and has read some.
func process(secrets map[string]string, read ...string) *Sealer {
	v := New("", PassphraseFromEnv)
	lookup := func(name string) (string, error) {
		value, found := secrets[name]
		if !found {
			return "", ErrNotFound
		}
		v.masker.Add(name, value)
		return value, nil
	}
	for _, name := range read {
		_, _ = lookup(name)
	}
	return v.Sealer(lookup)
}

func sameJSON(a, b []byte) bool {
	x, errX := yamlnode.DecodeJSON(a)
	y, errY := yamlnode.DecodeJSON(b)
	return errX == nil && errY == nil && reflect.DeepEqual(x, y)
}

func TestSealedJSONComesBackInAnotherProcess(t *testing.T) {
	secrets := map[string]string{"DB": "postgres://app:postgres@db/shop", "PORT": "5432", "ODD": "é\"*<"}
	writer, reader := process(secrets, "DB", "PORT", "ODD"), process(secrets)
	parts := []string{"postgres", "5432", secrets["DB"], secrets["ODD"], "%C3%A9%22%2A%3C", "NTQzMg==", "*", Mask, "", "a", "é", "\\", "\n"}
	random := rand.New(rand.NewPCG(1, 2))
	text := func() (s string) {
		for range random.IntN(5) {
			s += parts[random.IntN(len(parts))]
		}
		return s
	}
	lookalike := string(writer.SealJSON([]byte(`"postgres"`)))
	values := []string{`154321`, `[-5432.0e1,"",7,"5432",true]`, `{"postgres":1,"5432":2,"***":3}`, `"\u0070ostgres"`, lookalike}
	for range 500 {
		data, _ := json.Marshal(map[string]any{text(): []any{text(), 54320 + random.IntN(20), text()}, text(): lookalike})
		values = append(values, string(data))
	}
	for _, value := range values {
		stored := writer.SealJSON([]byte(value))
		if shown := sealed.Shown(stored); !sameJSON(shown, writer.masker.JSON([]byte(value))) || bytes.Contains(shown, []byte("postgres")) {
			t.Fatalf("%s is shown as %s", value, shown)
		}
		nested, _ := json.Marshal([]json.RawMessage{stored, stored}) // which escapes HTML
		got, err := reader.OpenJSON(nested)
		if err != nil || !sameJSON(got, fmt.Appendf(nil, "[%s,%[1]s]", value)) {
			t.Fatalf("%s came back as %s, %v", value, got, err)
		}
	}
	for _, name := range []string{"plain", "a postgres", lookalike} {
		if got, err := reader.OpenName(writer.SealName(name)); got != name || err != nil {
			t.Errorf("the name %s came back as %s, %v", name, got, err)
		}
	}
}

func TestASecretThatCutsACharacterInTwo(t *testing.T) {
	s := process(map[string]string{"HALF": "\xa9"}, "HALF")
	if got, err := s.OpenJSON(s.SealJSON([]byte(`"aébé"`))); string(got) != `"aébé"` {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestALargeValueIsNotStoredTwice(t *testing.T) {
	value, _ := json.Marshal(strings.Repeat("1,postgres,some other text\n", 10_000))
	if stored := process(map[string]string{"A": "postgres"}, "A").SealJSON(value); len(stored) > len(value) {
		t.Errorf("%d bytes became %d", len(value), len(stored))
	}
}

func TestABoxNeedsEachSecretInItAndNoOther(t *testing.T) {
	secrets := map[string]string{"A": "first", "B": "second", "C": "third"}
	writer := process(secrets, "A", "B", "C")
	box := writer.Seal([]byte("first and second"))
	for want, later := range map[string]map[string]string{
		"first and second":                  {"A": "first", "B": "second"},
		`"B" or a part of it, and that has`: {"A": "first", "B": "rotated"},
		`"A" or a part of it, and cannot`:   {"B": "second"},
	} {
		got, err := process(later).Open(box)
		if string(got) != want && (!errors.Is(err, ErrSealed) || !strings.Contains(err.Error(), want)) {
			t.Errorf("with %v: got %q and %v, want %s", later, got, err, want)
		}
	}
	writer.masker.Add("B", "rotated")
	if got, err := writer.Open(box); string(got) != "first and second" {
		t.Errorf("the process that sealed it got %q, %v", got, err)
	}
	for size := range box {
		if _, err := writer.Open(box[:size]); !errors.Is(err, ErrSealed) {
			t.Errorf("the first %d bytes gave %v", size, err)
		}
	}
}

func TestAValueStoredInFormat1Opens(t *testing.T) {
	const stored = `{"\u0073ealed":"AW1L5WBMoT9mpOYROodZG38BAUGW37W8rj9oziQojqXzRj15NGnvHb0H9UfuevnvmZYJXSdjygkCFG9dA+Q1Rx98357UyQ==",` +
		`"shown":{"result":"a ***!"}}`
	got, err := process(map[string]string{"A": "hunter22"}).OpenJSON([]byte(stored))
	if string(got) != `{"result":"a hunter22!"}` {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestThePassphraseInDataComesBack(t *testing.T) {
	passphrase := func() (string, error) { return "open sesame", nil }
	first := New("", passphrase)
	if _, err := first.askPassphrase(); err != nil {
		t.Fatal(err)
	}
	box := first.Sealer(nil).Seal([]byte("say open sesame"))
	if got, err := New("", passphrase).Sealer(nil).Open(box); string(got) != "say open sesame" {
		t.Errorf("got %s, %v", got, err)
	}
}
