package secret

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"sync"

	"golang.org/x/crypto/argon2"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/policy"
)

// boxVersion covers the layout of a box and of its contents, and the costs of deriving its keys.
const boxVersion = 1

// passphraseName is the name under which the passphrase is masked. No secret can have it.
const passphraseName = "the vault's passphrase"

// ErrSealed says that a stored value cannot be read, since its secret is no longer at hand.
var ErrSealed = errors.New("a value that this run stored earlier")

var errDamagedBox = policy.Permanent(fmt.Errorf("%w is damaged; start a new run", ErrSealed))

// A Sealer stores data that holds secrets so that it comes back exactly.
//
// The data is encrypted under the very secrets that are in it, in a box that
// names them. So there is no further key to keep or to hand to workers, and
// whoever can open a box knew its secrets already. It is safe for concurrent use.
type Sealer struct {
	masker *Masker
	lookup func(name string) (string, error)
	salt   [saltSize]byte

	mu      sync.Mutex
	derived map[saltedSecret]secretKey
	// byCheck lets the process open its boxes after their secrets were rotated.
	byCheck map[keyCheck]secretKey
}

type saltedSecret struct {
	salt  [saltSize]byte
	value string
}

// A keyCheck tells whether a secret is still the one that a box was sealed under.
type keyCheck [8]byte

type secretKey struct {
	key   [32]byte
	check keyCheck
}

// Sealer returns a sealer for what v's masker hides. Lookup must add its answers to that masker.
func (v *Vault) Sealer(lookup func(name string) (string, error)) *Sealer {
	s := &Sealer{masker: &v.masker, derived: map[saltedSecret]secretKey{}, byCheck: map[keyCheck]secretKey{}}
	_, _ = rand.Read(s.salt[:]) // never fails
	s.lookup = func(name string) (string, error) {
		if name == passphraseName {
			return v.askPassphrase()
		}
		return lookup(name)
	}
	return s
}

// Masker hides the secrets that s looks for.
func (s *Sealer) Masker() *Masker { return s.masker }

// Seal returns a box with data in it, or nil if data holds no secret.
func (s *Sealer) Seal(data []byte) []byte {
	names := s.masker.namesIn(data)
	if len(names) == 0 {
		return nil
	}
	return s.box(names, data)
}

func (s *Sealer) box(names []string, contents []byte) []byte {
	e := codec.NewEncoder(codec.Bin, nil)
	e.WriteUint8(boxVersion)
	e.WriteRaw(s.salt[:])
	e.WriteLen(len(names))
	var keys []byte
	for _, name := range names {
		k := s.derive(saltedSecret{s.salt, s.masker.latestOf(name)})
		e.WriteBytes([]byte(name))
		e.WriteRaw(k.check[:])
		keys = append(keys, k.key[:]...)
	}
	return cipherOf(keys).Seal(e.Bytes(), nil, contents, nil)
}

// Open returns what is in a box. It reads the secrets that the box names.
func (s *Sealer) Open(box []byte) ([]byte, error) {
	d := codec.NewDecoder(codec.Bin, box)
	version := d.ReadUint8()
	if version > boxVersion {
		return nil, policy.Permanent(fmt.Errorf("%w has format %d, and this Millrace reads %d; upgrade Millrace",
			ErrSealed, version, boxVersion))
	}
	var salt [saltSize]byte
	copy(salt[:], d.BorrowRaw(saltSize))
	var keys []byte
	for range d.ReadLen(1) {
		name := string(d.BorrowBytes())
		var check keyCheck
		copy(check[:], d.BorrowRaw(len(check)))
		if d.Err() != nil {
			return nil, errDamagedBox
		}
		k, err := s.find(name, salt, check)
		if err != nil {
			return nil, err
		}
		keys = append(keys, k.key[:]...)
	}
	contents, err := cipherOf(keys).Open(nil, nil, d.BorrowRaw(d.Remaining()), nil)
	if err != nil {
		return nil, errDamagedBox
	}
	return contents, nil
}

// find returns the key that a secret gave when a box was sealed.
func (s *Sealer) find(name string, salt [saltSize]byte, check keyCheck) (secretKey, error) {
	s.mu.Lock()
	k, known := s.byCheck[check]
	s.mu.Unlock()
	if known {
		return k, nil
	}
	if value := s.masker.latestOf(name); value != "" {
		k = s.derive(saltedSecret{salt, value})
		if k.check == check {
			return k, nil
		}
	}
	what := fmt.Sprintf("the secret %q", name)
	if name == passphraseName {
		what = name
	}
	value, err := s.lookup(name)
	if err != nil {
		return k, fmt.Errorf("%w holds %s or a part of it, and cannot be read without it: %w", ErrSealed, what, err)
	}
	k = s.derive(saltedSecret{salt, value})
	if k.check != check {
		const cure = "give it its earlier value and retry, or start a new run"
		return k, policy.Permanent(fmt.Errorf("%w holds %s or a part of it, and that has changed since; %s",
			ErrSealed, what, cure))
	}
	return k, nil
}

// derive is slow on purpose, since a box lets whoever has it test guesses at a secret.
func (s *Sealer) derive(secret saltedSecret) secretKey {
	const passes, memoryKiB, lanes = 2, 19 << 10, 1 // the least that OWASP gives for passwords
	s.mu.Lock()
	defer s.mu.Unlock()
	k, known := s.derived[secret]
	if known {
		return k
	}
	both := argon2.IDKey([]byte(secret.value), secret.salt[:], passes, memoryKiB, lanes, uint32(len(k.key)+len(k.check)))
	k = secretKey{key: [32]byte(both), check: keyCheck(both[len(k.key):])}
	s.derived[secret], s.byCheck[k.check] = k, k
	return k
}

// cipherOf returns a cipher that takes all of keys to undo.
func cipherOf(keys []byte) cipher.AEAD {
	key := sha256.Sum256(keys)
	block, _ := aes.NewCipher(key[:])             // the size is right
	gcm, _ := cipher.NewGCMWithRandomNonce(block) // and so is the cipher
	return gcm
}
