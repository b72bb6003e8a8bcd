package secret

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"golang.org/x/crypto/argon2"
	"golang.org/x/text/unicode/norm"
)

const (
	version  = 1
	saltSize = 16
)

var errNotVault = errors.New("this is not a vault file, or it is damaged; " +
	"restore it from a backup, or move it away and set the secrets again")

// file is what is stored. Names are encrypted along with the values.
type file struct {
	Version int       `json:"millrace_vault"`
	Key     kdfParams `json:"argon2id"`
	Secrets []byte    `json:"aes256gcm"` // nonce, then a JSON object encrypted, then tag
}

// kdfParams says how a passphrase becomes a key.
type kdfParams struct {
	Salt      []byte `json:"salt"`
	Passes    uint32 `json:"passes"`
	MemoryKiB uint32 `json:"memory_kib"`
	Lanes     uint8  `json:"lanes"`
}

// newKDFParams has a fresh salt and the costs that RFC 9106 gives for little memory.
func newKDFParams() kdfParams {
	salt := make([]byte, saltSize)
	_, _ = rand.Read(salt) // never fails
	return kdfParams{Salt: salt, Passes: 3, MemoryKiB: 64 << 10, Lanes: 4}
}

func (r kdfParams) equal(other kdfParams) bool {
	return bytes.Equal(r.Salt, other.Salt) && r.Passes == other.Passes &&
		r.MemoryKiB == other.MemoryKiB && r.Lanes == other.Lanes
}

// sane keeps a damaged file from taking all the memory or hours of work.
func (r kdfParams) sane() bool {
	return len(r.Salt) >= saltSize && r.Passes >= 1 && r.Passes <= 16 && r.MemoryKiB <= 1<<20 && r.Lanes >= 1
}

func parse(data []byte) (file, error) {
	var f file
	err := json.Unmarshal(data, &f) // fills in the version even if a later layout does not fit
	switch {
	case f.Version > version:
		return f, fmt.Errorf("it has format %d and this Millrace reads format %d; upgrade Millrace", f.Version, version)
	case err != nil || f.Version != version || !f.Key.sane():
		return f, errNotVault
	}
	return f, nil
}

type key struct {
	kdfParams kdfParams
	cipher    cipher.AEAD
}

func (r kdfParams) derive(passphrase string) (*key, error) {
	// Keyboards differ in how they compose an accented letter.
	secret := argon2.IDKey([]byte(norm.NFC.String(passphrase)), r.Salt, r.Passes, r.MemoryKiB, r.Lanes, 32)
	block, err := aes.NewCipher(secret)
	if err != nil {
		return nil, err
	}
	gcm, err := cipher.NewGCMWithRandomNonce(block)
	return &key{r, gcm}, err
}

func (k *key) open(f file) (map[string]string, error) {
	plain, err := k.cipher.Open(nil, nil, f.Secrets, nil)
	if err != nil {
		return nil, ErrPassphrase
	}
	var secrets map[string]string
	if json.Unmarshal(plain, &secrets) != nil || secrets == nil {
		return nil, errNotVault
	}
	return secrets, nil
}

func (k *key) seal(w io.Writer, secrets map[string]string) error {
	plain, err := json.Marshal(secrets)
	if err != nil {
		return err
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(file{version, k.kdfParams, k.cipher.Seal(nil, nil, plain, nil)})
}
