package cli

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/millrace/millrace/internal/app/service"
	"github.com/millrace/millrace/internal/base/charset"
)

// loadToken returns the server's token, which it makes if there is none.
func loadToken(path string) (string, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = createToken(path)
		if err == nil {
			info, err = os.Stat(path)
		}
	}
	if err != nil {
		return "", fmt.Errorf("the server's token: %w", err)
	}
	if runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0 {
		return "", fmt.Errorf("other users can open %s, whose token lets them run commands as you; "+
			"delete it to get a new one, or run `chmod 600` on it", path)
	}
	data, err := os.ReadFile(path)
	token := strings.TrimSpace(charset.TrimMark(string(data)))
	if err == nil && !service.ValidToken(token) { // the error of server.New could not name the file
		err = fmt.Errorf("%s must hold just a token of at least %d ASCII characters without spaces, saved as UTF-8; "+
			"delete it to get a new one", path, service.ShortestToken)
	}
	return token, err
}

// createToken links a whole file into place, so that two first starts agree.
func createToken(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	f, err := os.CreateTemp(filepath.Dir(path), ".token-*")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	_, err = fmt.Fprintln(f, rand.Text())
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := os.Link(f.Name(), path); err == nil || errors.Is(err, fs.ErrExist) {
		return nil
	}
	return os.Rename(f.Name(), path) // the file system has no links
}
