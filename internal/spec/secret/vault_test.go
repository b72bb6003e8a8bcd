package secret

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/millrace/millrace/internal/testutil/check"
)

func saying(passphrase string) func() (string, error) {
	return func() (string, error) { return passphrase, nil }
}

func TestSetGetListRemove(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "vault.json")
	writer, reader := New(path, saying("caf\u00e9")), New(path, saying("cafe\u0301"))
	check.OK(t, writer.Set(t.Context(), "TOKEN", "first value"))
	check.OK(t, writer.Set(t.Context(), "OTHER", "other value"))
	check.OK(t, reader.Remove(t.Context(), "OTHER"))
	check.OK(t, writer.Set(t.Context(), "TOKEN", "second value"))
	if got, err := reader.Get("TOKEN"); got != "second value" || reader.Masker().Text(got) != Mask {
		t.Errorf("got %q, %v", got, err)
	}
	if names, err := writer.List(); !slices.Equal(names, []string{"TOKEN"}) {
		t.Errorf("listed %v, %v", names, err)
	}
	if _, err := reader.Get("TOKN"); !errors.Is(err, ErrNotFound) || !strings.Contains(err.Error(), `did you mean "TOKEN"`) {
		t.Errorf("a misspelt name gave %v", err)
	}
	for _, err := range []error{
		writer.Remove(t.Context(), "OTHER"), writer.Set(t.Context(), "a b", "x"),
		writer.Set(t.Context(), "A", ""), writer.Set(t.Context(), "A", "\xff"),
	} {
		if err == nil {
			t.Error("a bad change was accepted")
		}
	}
	stored, _ := os.ReadFile(path)
	if info, _ := os.Stat(path); strings.Contains(string(stored), "TOKEN") || runtime.GOOS != "windows" && info.Mode() != 0o600 {
		t.Errorf("the file has mode %v and holds %s", info.Mode(), stored)
	}
	if err := New(path, saying("wrong")).Set(t.Context(), "A", "x"); !errors.Is(err, ErrPassphrase) {
		t.Errorf("a wrong passphrase gave %v", err)
	}
	if after, _ := os.ReadFile(path); string(after) != string(stored) {
		t.Error("a wrong passphrase changed the file")
	}
}

func TestEachVaultHasItsOwnSalt(t *testing.T) {
	if newKDFParams().equal(newKDFParams()) {
		t.Error("two recipes are the same")
	}
}

func TestTheEnvironmentNeedsNoPassphrase(t *testing.T) {
	t.Setenv(PassphraseEnv, "")
	t.Setenv(EnvPrefix+"TOKEN", "from outside")
	v := New("testdata/v1.json", PassphraseFromEnv)
	if got, err := v.Get("TOKEN"); got != "from outside" || v.Masker().Text(got) != Mask {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := v.Get("OTHER"); err == nil || !strings.Contains(err.Error(), PassphraseEnv) {
		t.Errorf("with no passphrase: %v", err)
	}
	if _, err := New("", PassphraseFromEnv).Get("OTHER"); !errors.Is(err, ErrNotFound) {
		t.Errorf("with no file: %v", err)
	}
}

func TestWritersLoseNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "vault.json")
	var writers sync.WaitGroup
	for w := range 2 {
		v := New(path, saying("p"))
		writers.Go(func() {
			for i := range 10 {
				if err := v.Set(t.Context(), fmt.Sprintf("S%d_%d", w, i), "x"); err != nil {
					t.Error(err)
				}
			}
		})
	}
	writers.Wait()
	if names, err := New(path, saying("p")).List(); len(names) != 20 {
		t.Errorf("%d of 20 secrets are left: %v", len(names), err)
	}
}

func TestStoredFormat(t *testing.T) {
	if got, err := New("testdata/v1.json", saying("fixture")).Get("TOKEN"); got != "kept since format 1" {
		t.Errorf("got %q, %v", got, err)
	}
	good, err := os.ReadFile("testdata/v1.json")
	check.OK(t, err)
	for _, c := range []struct{ old, changed, want string }{
		{`"millrace_vault": 1`, `"millrace_vault": 2`, "upgrade"},
		{`"memory_kib": 65536`, `"memory_kib": 4000000000`, "not a vault file"},
		{`"lanes": 4`, `"lanes": 0`, "not a vault file"},
		{`"aes256gcm": "`, `"aes256gcm": "AAAA`, "damaged"},
		{"\n}", "", "not a vault file"},
	} {
		path := filepath.Join(t.TempDir(), "vault.json")
		check.OK(t, os.WriteFile(path, []byte(strings.Replace(string(good), c.old, c.changed, 1)), 0o600))
		if _, err := New(path, saying("fixture")).List(); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s gave %v, want %s", c.changed, err, c.want)
		}
	}
}
