// Package secret keeps secrets in an encrypted file, finds others in the
// environment, masks those that it has handed out, and seals data that holds them.
//
//	v := vault.New(".millrace/vault.json", vault.PassphraseFromEnv)
//	token, err := v.Get("API_TOKEN") // $MILLRACE_SECRET_API_TOKEN, or else the file
//	safe := v.Masker().Text(output)
//
// Nothing is read, and no passphrase is asked for, until a secret is needed.
package secret

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/millrace/millrace/internal/base/fsx"

	"github.com/millrace/millrace/internal/base/suggest"
)

// The environment variables.
const (
	PassphraseEnv = "MILLRACE_PASSPHRASE"
	EnvPrefix     = "MILLRACE_SECRET_" // followed by a secret's name
)

// Errors, for errors.Is.
var (
	ErrNotFound   = errors.New("there is no secret")
	ErrNoFile     = errors.New("no vault file is configured")
	ErrPassphrase = errors.New("the passphrase is wrong, or the file is damaged")
)

var validName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// PassphraseFromEnv returns the value of [PassphraseEnv], or an error that asks for it.
func PassphraseFromEnv() (string, error) {
	if passphrase := os.Getenv(PassphraseEnv); passphrase != "" {
		return passphrase, nil
	}
	return "", fmt.Errorf("the vault needs its passphrase; set %s", PassphraseEnv)
}

// ChildEnv returns the environment without the passphrase and the secrets: what
// a child process may inherit.
func ChildEnv() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		entry = strings.ToUpper(entry) // Windows ignores case
		return strings.HasPrefix(entry, PassphraseEnv+"=") || strings.HasPrefix(entry, EnvPrefix)
	})
}

// Vault is a file of secrets. It is safe for concurrent use, also by several processes.
type Vault struct {
	path       string
	passphrase func() (string, error)
	masker     Masker

	mu  sync.Mutex
	key *key // the last that opened the file, since deriving one is slow on purpose
}

// New returns the vault at path, which need not exist. With an empty path,
// secrets come from the environment alone.
func New(path string, passphrase func() (string, error)) *Vault {
	return &Vault{path: path, passphrase: passphrase}
}

// Masker hides every secret that Get has returned.
func (v *Vault) Masker() *Masker { return &v.masker }

// Get returns a secret from the environment, or else from the file as it is now.
func (v *Vault) Get(name string) (string, error) {
	value, found := os.LookupEnv(EnvPrefix + name)
	if !found {
		secrets, _, err := v.read()
		if err != nil {
			return "", err
		}
		value, found = secrets[name]
		if !found {
			return "", fmt.Errorf("%w; store it with `millrace secret set %s`, or set %s%[2]s",
				notFound(name, secrets), name, EnvPrefix)
		}
	}
	v.masker.Add(name, value)
	return value, nil
}

// List returns the names of the secrets in the file, sorted.
func (v *Vault) List() ([]string, error) {
	secrets, _, err := v.read()
	return slices.Sorted(maps.Keys(secrets)), err
}

// Set stores a secret. The first one makes the file, and fixes its passphrase.
func (v *Vault) Set(ctx context.Context, name, value string) error {
	switch {
	case !validName.MatchString(name):
		return fmt.Errorf("%q cannot name a secret; use letters, digits and _, as in API_TOKEN", name)
	case value == "":
		return fmt.Errorf("the value for %s is empty; give one, or remove the secret", name)
	case !utf8.ValidString(value):
		return fmt.Errorf("the value for %s is not UTF-8 text; encode it as base64 first", name)
	}
	return v.update(ctx, func(secrets map[string]string) error {
		secrets[name] = value
		return nil
	})
}

// Remove deletes a secret from the file.
func (v *Vault) Remove(ctx context.Context, name string) error {
	return v.update(ctx, func(secrets map[string]string) error {
		if _, found := secrets[name]; !found {
			return notFound(name, secrets)
		}
		delete(secrets, name)
		return nil
	})
}

func notFound(name string, secrets map[string]string) error {
	if nearest := suggest.Nearest(name, slices.Sorted(maps.Keys(secrets))); nearest != "" {
		return fmt.Errorf("%w %q (did you mean %q?)", ErrNotFound, name, nearest)
	}
	return fmt.Errorf("%w %q", ErrNotFound, name)
}

// read returns the secrets and their key, which is nil if there is no file.
func (v *Vault) read() (map[string]string, *key, error) {
	data, err := os.ReadFile(v.path)
	if errors.Is(err, fs.ErrNotExist) {
		return map[string]string{}, nil, nil
	} else if err != nil {
		return nil, nil, err
	}
	file, err := parse(data)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot open %s: %w", v.path, err)
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	k := v.key
	if k == nil || !k.kdfParams.equal(file.Key) {
		k, err = v.derive(file.Key)
		if err != nil {
			return nil, nil, err
		}
	}
	secrets, err := k.open(file)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot open %s: %w", v.path, err)
	}
	v.key = k
	return secrets, k, nil
}

func (v *Vault) derive(r kdfParams) (*key, error) {
	passphrase, err := v.askPassphrase()
	if err != nil {
		return nil, err
	}
	return r.derive(passphrase)
}

func (v *Vault) askPassphrase() (string, error) {
	passphrase, err := v.passphrase()
	if err != nil {
		return "", err
	}
	if passphrase == "" {
		return "", errors.New("the passphrase is empty; the vault needs one")
	}
	v.masker.Add(passphraseName, passphrase)
	return passphrase, nil
}

func (v *Vault) update(ctx context.Context, change func(map[string]string) error) error {
	lock, err := v.lock(ctx, ".lock")
	if err != nil {
		return err
	}
	defer lock.Close()
	secrets, k, err := v.read()
	if err != nil {
		return err
	}
	if err := change(secrets); err != nil {
		return err
	}
	if k == nil {
		k, err = v.derive(newKDFParams())
		if err != nil {
			return err
		}
		v.mu.Lock()
		v.key = k
		v.mu.Unlock()
	}
	return fsx.WriteAtomic(v.path, 0o600, func(w io.Writer) error { return k.seal(w, secrets) })
}

// Reserve waits until no other caller, in any process, has reserved the name. It is for
// one who reads a secret, has it replaced elsewhere, and then stores the new one.
func (v *Vault) Reserve(ctx context.Context, name string) (release func(), _ error) {
	lock, err := v.lock(ctx, fmt.Sprintf(".%.4x.lock", sha256.Sum256([]byte(name))))
	if err != nil {
		return nil, err
	}
	return func() {
		_ = os.Remove(lock.Name()) // one that stays does no harm
		lock.Close()
	}, nil
}

// Stored returns a secret from the file alone, or "". The masker does not learn of it.
func (v *Vault) Stored(name string) (string, error) {
	secrets, _, err := v.read()
	return secrets[name], err
}

// lock waits until no other writer is between its read and its write.
func (v *Vault) lock(ctx context.Context, ending string) (*os.File, error) {
	if v.path == "" {
		return nil, ErrNoFile
	}
	if err := os.MkdirAll(filepath.Dir(v.path), 0o700); err != nil {
		return nil, err
	}
	for {
		lock, err := fsx.OpenLocked(v.path+ending, 0o600)
		if !errors.Is(err, fsx.ErrLocked) {
			return lock, err
		}
		select {
		case <-time.After(10 * time.Millisecond):
		case <-ctx.Done():
			return nil, fmt.Errorf("waiting for another writer of %s: %w", v.path, context.Cause(ctx))
		}
	}
}
